"""`info`, and the general route of `read`."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, cast

import numpy as np

from pixfeed._util import checks
from pixfeed._util.checks import Array
from pixfeed._util.names import Layout, SourceChannels
from pixfeed._util.pickling import public
from pixfeed.io import encoded
from pixfeed.io.failures import NamingErrors
from pixfeed.io.opening import check_source_channels, open_source
from pixfeed.io.options import ReadOptions
from pixfeed.io.pixels.convert import packed, to_grey, upright, upright_size, without_alpha
from pixfeed.io.pixels.eight_bits import eight_bit_colours, profile_name
from pixfeed.io.pixels.in_memory import ArrayImage, PillowImage, band_array
from pixfeed.io.pixels.pixel_format import PixelFormat, channels_of
from pixfeed.io.pixels.stored import StoredImage
from pixfeed.io.sources.file_range import FileRange
from pixfeed.io.sources.source import SourceLike, resolve
from pixfeed.io.sources.yuv import frame_size, is_frame

DEFAULTS = ReadOptions()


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


def read_as(source: SourceLike, mode: str, options: ReadOptions, source_channels: str, source_layout: str) -> Array:
    """`read`, for any source and options."""
    if mode in ("native", "index"):
        options.check_keeps_samples(mode)
    image = open_source(resolve(source, source_layout), options, source_channels)
    stored = image.stored(mode)
    with NamingErrors(image.name):
        pixels, channels = _in_mode(stored, mode, options)
    pixels = upright(pixels, image.orientation)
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
