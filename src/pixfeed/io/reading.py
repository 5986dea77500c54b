"""`read` and `info`."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from pixfeed import _checks
from pixfeed._checks import Array
from pixfeed.io import encoded
from pixfeed.io.convert import packed, to_grey, without_alpha
from pixfeed.io.in_memory import ArrayImage, PillowImage
from pixfeed.io.options import ReadOptions
from pixfeed.io.orientation import upright, upright_size
from pixfeed.io.pixel_format import PixelFormat
from pixfeed.io.source import NamingErrors, Source, check_kind, check_source_channels, open_stored, source_name
from pixfeed.io.stored import StoredImage, check_size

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
    """

    height: int
    width: int
    pixel_format: PixelFormat
    container: str | None
    orientation: int


def read(
    source: Source,
    mode: str = "RGB",
    *,
    orient: bool = True,
    background: int | tuple[int, int, int] | None = None,
    truncated: str = "raise",
    max_pixels: int = _checks.MAX_PIXELS,
    containers: Iterable[str] | None = None,
    source_channels: str = "RGB",
) -> Array:
    """An image as a new (height, width, channels) array. An animation gives its first frame.

    Args:
        source: A path, encoded bytes, a binary file object, an image array or a Pillow image.
        mode: "RGB", "BGR", "RGBA" or "L" (grey) give uint8: deeper integers keep their 8 highest bits, and floats
            go from 0..1 to 0..255. "native" gives the stored samples, and "index" the indices of a palette image.
        orient: Apply the EXIF orientation of an encoded source.
        background: A grey level or an RGB colour to composite transparent pixels over. None drops alpha,
            or in mode "RGBA" keeps it.
        truncated: "pad" returns what there is of a file that is cut short, instead of raising.
        max_pixels: A larger image raises LimitError before it is decoded.
        containers: The containers to accept, such as ("JPEG", "PNG"). None accepts all.
        source_channels: "BGR" for an array in OpenCV's order.

    Raises:
        DecodeError: The file is missing, damaged or not an image.
    """
    _checks.choice("mode", mode, _MODES)
    check_source_channels(source_channels)
    options = ReadOptions(orient, cast(Any, background), truncated, max_pixels, cast(Any, containers))
    if background is not None and mode in ("native", "index"):
        raise ValueError(f"background must be None in mode {mode!r}, which keeps the stored values; got {background}")
    name = source_name(source)
    stored = (
        ArrayImage(source, source_channels) if isinstance(source, np.ndarray) else open_stored(source, name, options)
    )
    with NamingErrors(name):
        check_size(stored.height, stored.width, options.max_pixels)
        pixels, channels = _in_mode(stored, mode, options.background)
    pixels = upright(pixels, stored.orientation if options.orient else 1)
    if channels == list(range(pixels.shape[2])):
        channels = None
    is_ours = pixels.flags.owndata and pixels.flags.writeable and pixels.flags.c_contiguous
    return pixels if is_ours and channels is None else packed(pixels, channels)


def _in_mode(
    stored: StoredImage, mode: str, background: tuple[int, int, int] | None
) -> tuple[Array, list[int | None] | None]:
    """Pixels, and which of their channels make up `mode`, so that one copy can arrange both them and the rows."""
    if mode == "native":
        return stored.samples(), None
    if mode == "index":
        return stored.indices(), None
    if mode != "L" and background is None and (pixels := stored.arranged(mode)) is not None:
        return pixels, None
    pixels = stored.colours(mode == "RGBA" or background is not None)
    if mode != "RGBA" or background is not None:
        pixels = without_alpha(pixels, background)
    if mode == "L":
        return to_grey(pixels), None
    count = pixels.shape[2]
    colour: list[int | None] = [0, 0, 0] if count < 3 else [2, 1, 0] if mode == "BGR" else [0, 1, 2]
    return pixels, [*colour, None if count % 2 else count - 1] if mode == "RGBA" else colour


def info(source: Source, *, orient: bool = True, source_channels: str = "RGB") -> ImageInfo:
    """An image's size, pixel format, container and orientation, from its header. The pixels are not checked.

    Raises:
        DecodeError: The file is missing, is not an image or has a damaged header.
    """
    orient = _checks.flag("orient", orient)
    check_source_channels(source_channels)
    stored: StoredImage
    if isinstance(source, np.ndarray):
        stored = ArrayImage(source, "RGB")
    else:
        is_encoded = check_kind(source)
        with NamingErrors(source_name(source)):
            stored = encoded.read_header(source) if is_encoded else PillowImage(cast(Any, source))
    height, width = upright_size(stored.height, stored.width, stored.orientation if orient else 1)
    return ImageInfo(height, width, stored.pixel_format, stored.container, stored.orientation)
