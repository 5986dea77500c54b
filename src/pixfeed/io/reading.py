"""`read` and `info`."""

import io
import os
from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, cast

import numpy as np

from pixfeed._util import checks
from pixfeed._util.checks import Array
from pixfeed._util.names import Layout, SourceChannels, Truncated
from pixfeed._util.pickling import public
from pixfeed.io import encoded
from pixfeed.io.containers.webp import WebpImage
from pixfeed.io.failures import DATA_ERRORS
from pixfeed.io.native import FORMS, decode_native, open_native
from pixfeed.io.opening import NamingErrors, check_source_channels, encoded_bytes, frame_pixels, open_stored
from pixfeed.io.options import WHITE, Background, ReadOptions
from pixfeed.io.pixels.convert import packed, to_grey, upright, upright_size, without_alpha
from pixfeed.io.pixels.eight_bits import eight_bit_colours, profile_name
from pixfeed.io.pixels.in_memory import ArrayImage, PillowImage, band_array, image_array
from pixfeed.io.pixels.pixel_format import PixelFormat, channels_of
from pixfeed.io.pixels.stored import StoredImage, check_is_first_page, check_size
from pixfeed.io.sources.file_range import FileRange
from pixfeed.io.sources.source import Source, SourceLike, resolve
from pixfeed.io.sources.yuv import frame_size, is_frame

__all__ = ["ImageInfo", "info", "read"]

_MODES = ("RGB", "BGR", "RGBA", "L", "native", "index")
_DEFAULTS = ReadOptions()
_USUAL_READING = _DEFAULTS.for_core(3)


@public()
@dataclass(frozen=True)
class ImageInfo:
    """What an image's header says.

    Attributes:
        height, width: The size that `read` returns with the same `orient`.
        pixel_format: What `read(source, "native")` returns.
        container: "JPEG", "PNG" and so on, by content. None for an array or a Pillow image.
        orientation: The file's EXIF orientation, 1 to 8, whether or not it is applied. 1 is upright.
        bands: The number of channels in mode "native". A TIFF may have more than its pixel format names.
        profile: The name of the embedded colour profile, such as "Display P3", or None.
        pages: More than 1 for a TIFF that needs `page=`. Without that, the other fields are those of the first page.
    """

    height: int
    width: int
    pixel_format: PixelFormat
    container: str | None
    orientation: int
    _: KW_ONLY
    bands: int = 0
    profile: str | None = None
    pages: int = 1

    def __post_init__(self) -> None:
        vars(self)["bands"] = self.bands or channels_of(PixelFormat(self.pixel_format))


def read(
    source: SourceLike,
    mode: Literal["RGB", "BGR", "RGBA", "L", "native", "index"] = "RGB",
    *,
    orient: bool = True,
    background: Background = "auto",
    truncated: Truncated = "raise",
    max_pixels: int = checks.MAX_PIXELS,
    containers: Iterable[str] | None = None,
    source_channels: SourceChannels = "RGB",
    value_range: tuple[float, float] | None = None,
    color: Literal["srgb"] | None = None,
    page: int | None = None,
    source_layout: Layout = "HWC",
) -> Array:
    """An image as a new (height, width, channels) array. An animation gives its first frame.

    Args:
        source: A path, encoded bytes, a binary file object, an array or CPU tensor, a Pillow image, a data URL, or
            Hugging Face's {"bytes", "path"}.
        mode: "RGB", "BGR", "RGBA" or "L" (grey) give uint8: deeper integers keep their 8 highest bits, and floats
            go from 0..1 to 0..255. "native" gives every stored band, and "index" a palette image's indices.
        orient: Apply the EXIF orientation of an encoded source.
        background: A grey level or an RGB colour to composite transparent pixels over. "auto" is white, but keeps
            alpha in the modes that have it. None drops alpha, as Pillow does, or in mode "RGBA" keeps it.
        truncated: "pad" returns what there is of a file that is cut short, instead of raising.
        max_pixels: A larger image raises LimitError before it is decoded.
        containers: The containers to accept, such as ("JPEG", "PNG"). None accepts all.
        source_channels: "BGR" for an array in OpenCV's order.
        value_range: The stored values (low, high) that become 0 and 255, for data that does not fill its type's range.
        color: "srgb" applies the embedded colour profile, if there is one.
        page: Which picture of a TIFF to read, from 0. A file with several of full size needs it.
        source_layout: "CHW" for an array or tensor with its channels first.

    Raises:
        DecodeError: The file is missing, damaged or not an image.
        ValueError: The picture would be lost or incomplete without `background`, `value_range` or `page`.
    """
    # Checking the options would take longer than decoding a small file.
    is_usual = (
        orient is True
        and background is _DEFAULTS.background
        and truncated is _DEFAULTS.truncated
        and max_pixels is checks.MAX_PIXELS
        and (containers is None and value_range is None and color is None and page is None)
        and (source_channels, source_layout) == ("RGB", "HWC")
    )
    data = source
    checks.choice("mode", mode, _MODES)
    if is_usual and isinstance(source, str | os.PathLike):
        path = resolve(source)
        source = Source(data := encoded_bytes(path, _DEFAULTS), path.name)  # a pipe can be read only once
    if is_usual and type(data) is bytes and mode in FORMS and (pixels := _read_upright(data, mode)) is not None:
        return pixels
    check_source_channels(source_channels)
    given = orient, background, truncated, max_pixels, cast(Any, containers), value_range, color, page
    options = _DEFAULTS if is_usual else ReadOptions(*given)
    if mode in ("native", "index"):
        options.check_keeps_samples(mode)
    source, name = resolved = resolve(source, source_layout)
    if is_frame(source):
        source, source_channels = frame_pixels(resolved, options), "RGB"
    stored: StoredImage
    if not isinstance(source, np.ndarray):
        stored = open_stored(resolved, options)
    elif mode == "native":
        stored = ArrayImage(band_array(source, source_channels))
    else:
        stored = ArrayImage(image_array(source, source_channels, any_integer=value_range is not None))
    with NamingErrors(name):
        check_size(stored.height, stored.width, options.max_pixels)
        check_is_first_page(page if stored.container is None else None)
        pixels, channels = _in_mode(stored, mode, options)
    pixels = upright(pixels, stored.orientation if options.orient else 1)
    if channels == list(range(pixels.shape[2])):
        channels = None
    is_ours = pixels.flags.owndata and pixels.flags.writeable and pixels.flags.c_contiguous
    return pixels if is_ours and channels is None else packed(pixels, channels)


def _read_upright(data: bytes, mode: str) -> Array | None:
    """With the default options, a regular file that needs no turning."""
    if (file := open_native(data)) and file.orientation == 1 and _USUAL_READING.takes(file):
        return decode_native(file, FORMS[mode], 1, WHITE)
    if data[8:15] == b"WEBPVP8" and data.startswith(b"RIFF"):
        try:
            webp = WebpImage(io.BytesIO(data))
            webp.data = data
            if webp.orientation == 1 and 0 < webp.height * webp.width <= checks.MAX_PIXELS:
                return webp.arranged(mode, WHITE)
        except DATA_ERRORS:
            pass  # the general route names the fault
    return None


def _in_mode(stored: StoredImage, mode: str, options: ReadOptions) -> tuple[Array, list[int | None] | None]:
    """Pixels, and which of their channels make up `mode`, so that one copy can arrange both them and the rows."""
    if mode == "native":
        return stored.samples(), None
    if mode == "index":
        return stored.indices(), None
    keeps_alpha = mode == "RGBA" and options.background in (None, "auto")
    is_as_decoded = (keeps_alpha or mode in ("RGB", "BGR")) and not options.changes_values and stored.dtype == np.uint8
    if is_as_decoded and (pixels := stored.arranged(mode, options.background_colour)) is not None:
        return pixels, None
    pixels = eight_bit_colours(stored, options)
    if not keeps_alpha:
        pixels = without_alpha(pixels, options.background_colour)
    if mode == "L":
        return to_grey(pixels), None
    count = pixels.shape[2]
    colour: list[int | None] = [0, 0, 0] if count < 3 else [2, 1, 0] if mode == "BGR" else [0, 1, 2]
    return pixels, [*colour, None if count % 2 else count - 1] if mode == "RGBA" else colour


def info(
    source: SourceLike,
    *,
    orient: bool = True,
    page: int | None = None,
    source_channels: SourceChannels = "RGB",
    source_layout: Layout = "HWC",
) -> ImageInfo:
    """An image's size, pixel format, container, orientation and profile, from its header. Pixels are not checked.

    Raises:
        DecodeError: The file is missing, is not an image or has a damaged header.
    """
    orient = checks.flag("orient", orient)
    page = None if page is None else checks.integer("page", page, least=0)
    check_source_channels(source_channels)
    source, name = resolved = resolve(source, source_layout)
    stored: StoredImage
    if is_frame(source):
        stored = ArrayImage(np.broadcast_to(np.uint8(0), (*frame_size(source, orient), 3)))
    elif isinstance(source, np.ndarray):
        stored = ArrayImage(band_array(source, "RGB"))
    else:
        with NamingErrors(name):
            stored = (
                encoded.read_header(source.load() if isinstance(source, FileRange) else source, page)
                if resolved.is_encoded
                else PillowImage(cast(Any, source))
            )
    return described(stored, orient)


def described(stored: StoredImage, orient: bool = True) -> ImageInfo:
    return ImageInfo(
        *upright_size(stored.height, stored.width, stored.orientation if orient else 1),
        stored.pixel_format,
        stored.container,
        stored.orientation,
        bands=stored.bands,
        profile=profile_name(stored.icc()),
        pages=stored.pages,
    )
