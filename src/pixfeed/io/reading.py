"""`read` and `info`."""

from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, cast

import numpy as np

from pixfeed._util import checks
from pixfeed._util.checks import Array
from pixfeed._util.names import Layout, SourceChannels, Truncated
from pixfeed.io import encoded, profiles
from pixfeed.io.convert import packed, to_grey, without_alpha
from pixfeed.io.eight_bits import eight_bit_colours
from pixfeed.io.file_range import FileRange
from pixfeed.io.in_memory import ArrayImage, PillowImage, band_array, image_array
from pixfeed.io.opening import NamingErrors, check_source_channels, frame_pixels, issue_warnings, open_stored
from pixfeed.io.options import ReadOptions
from pixfeed.io.orientation import upright, upright_size
from pixfeed.io.pixel_format import PixelFormat, channels_of
from pixfeed.io.source import Source, resolve
from pixfeed.io.stored import StoredImage, check_size
from pixfeed.io.yuv import frame_size, is_frame

__all__ = ["ImageInfo", "info", "read"]

_MODES = ("RGB", "BGR", "RGBA", "L", "native", "index")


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
    """

    height: int
    width: int
    pixel_format: PixelFormat
    container: str | None
    orientation: int
    _: KW_ONLY
    bands: int = 0
    profile: str | None = None

    def __post_init__(self) -> None:
        vars(self)["bands"] = self.bands or channels_of(PixelFormat(self.pixel_format))


def read(
    source: Source,
    mode: Literal["RGB", "BGR", "RGBA", "L", "native", "index"] = "RGB",
    *,
    orient: bool = True,
    background: int | tuple[int, int, int] | None = None,
    truncated: Truncated = "raise",
    max_pixels: int = checks.MAX_PIXELS,
    containers: Iterable[str] | None = None,
    source_channels: SourceChannels = "RGB",
    value_range: tuple[float, float] | None = None,
    color: Literal["srgb"] | None = None,
    source_layout: Layout = "HWC",
) -> Array:
    """An image as a new (height, width, channels) array. An animation gives its first frame.

    Args:
        source: A path, encoded bytes, a binary file object, an array or CPU tensor, a Pillow image, a data URL, or
            Hugging Face's {"bytes", "path"}.
        mode: "RGB", "BGR", "RGBA" or "L" (grey) give uint8: deeper integers keep their 8 highest bits, and floats
            go from 0..1 to 0..255. "native" gives every stored band, and "index" a palette image's indices.
        orient: Apply the EXIF orientation of an encoded source.
        background: A grey level or an RGB colour to composite transparent pixels over. None drops alpha,
            or in mode "RGBA" keeps it.
        truncated: "pad" returns what there is of a file that is cut short, instead of raising.
        max_pixels: A larger image raises LimitError before it is decoded.
        containers: The containers to accept, such as ("JPEG", "PNG"). None accepts all.
        source_channels: "BGR" for an array in OpenCV's order.
        value_range: The stored values (low, high) that become 0 and 255, for data that does not fill its type's range.
        color: "srgb" applies the embedded colour profile, if there is one.
        source_layout: "CHW" for an array or tensor with its channels first.

    Raises:
        DecodeError: The file is missing, damaged or not an image.
    """
    checks.choice("mode", mode, _MODES)
    check_source_channels(source_channels)
    options = ReadOptions(
        orient, cast(Any, background), truncated, max_pixels, cast(Any, containers), value_range, color
    )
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
        stored = ArrayImage(image_array(source, source_channels, True, any_integer=value_range is not None))
    with NamingErrors(name):
        check_size(stored.height, stored.width, options.max_pixels)
        pixels, channels = _in_mode(stored, mode, options)
    issue_warnings(name, stored)
    pixels = upright(pixels, stored.orientation if options.orient else 1)
    if channels == list(range(pixels.shape[2])):
        channels = None
    is_ours = pixels.flags.owndata and pixels.flags.writeable and pixels.flags.c_contiguous
    return pixels if is_ours and channels is None else packed(pixels, channels)


def _in_mode(stored: StoredImage, mode: str, options: ReadOptions) -> tuple[Array, list[int | None] | None]:
    """Pixels, and which of their channels make up `mode`, so that one copy can arrange both them and the rows."""
    if mode == "native":
        return stored.samples(), None
    if mode == "index":
        return stored.indices(), None
    background = options.background
    is_as_decoded = background is None and not options.changes_values and stored.dtype == np.uint8
    if mode != "L" and is_as_decoded and (pixels := stored.arranged(mode)) is not None:
        return pixels, None
    pixels = eight_bit_colours(stored, options, mode == "RGBA" or background is not None)
    if mode != "RGBA" or background is not None:
        pixels = without_alpha(pixels, background)
    if mode == "L":
        return to_grey(pixels), None
    count = pixels.shape[2]
    colour: list[int | None] = [0, 0, 0] if count < 3 else [2, 1, 0] if mode == "BGR" else [0, 1, 2]
    return pixels, [*colour, None if count % 2 else count - 1] if mode == "RGBA" else colour


def info(
    source: Source, *, orient: bool = True, source_channels: SourceChannels = "RGB", source_layout: Layout = "HWC"
) -> ImageInfo:
    """An image's size, pixel format, container, orientation and profile, from its header. Pixels are not checked.

    Raises:
        DecodeError: The file is missing, is not an image or has a damaged header.
    """
    orient = checks.flag("orient", orient)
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
                encoded.read_header(source.load() if isinstance(source, FileRange) else source)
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
        profile=profiles.description(stored.icc()),
    )
