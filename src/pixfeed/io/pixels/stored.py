"""What every container's reader provides."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, BinaryIO

import numpy as np

from pixfeed import _core
from pixfeed._util.checks import Array
from pixfeed.io.failures import NeedsOption, PastLimit, Unreadable
from pixfeed.io.pixels.convert import through_pillow, to_8_bits
from pixfeed.io.pixels.pixel_format import PixelFormat, bits_of, channels_of, layout_of

LARGEST_METADATA = 2**20  # bytes searched for an orientation
LARGEST_PROFILE = 2**24  # bytes; the most that a JPEG can hold

_BANDS_IN_A_PIXEL = 8


class StoredImage(ABC):
    """An image whose header has been read. Sizes and pixels are as stored, before any orientation.

    A container's reader is constructed from a seekable file, of which it reads as little as it can, and which it does
    not keep. `data` and `pad` are set before any pixels are asked for.
    """

    container: str | None = None
    height: int
    width: int
    pixel_format: PixelFormat
    orientation = 1
    pages = 1  # more for a TIFF with several of full size, unless one was chosen
    reducible = False
    packed_bits = 8  # fewer for a TIFF whose samples are stretched to 0..255
    is_lossy = False  # for a container that has both kinds of compression
    has_colours = True  # False if it is not known which bands make up the picture
    _icc = b""

    read_inner_header: Callable[[bytes], "StoredImage"]  # for a file that holds other image files
    data = b""  # the whole file
    pad = False  # whether a file that is cut short gives what it has
    is_irregular = False  # whether a native decoder has declined its pixel data

    @property
    def bands(self) -> int:
        return channels_of(self.pixel_format)

    @property
    def dtype(self) -> np.dtype[Any]:
        """Pillow's 32-bit integers are signed. TIFF and arrays say which they hold."""
        bits = bits_of(self.pixel_format)
        return np.dtype(np.float32 if bits is None else np.int32 if bits == 32 else np.min_scalar_type(2**bits - 1))

    def icc(self) -> bytes:
        """The embedded colour profile, if there is one."""
        return self._icc

    @abstractmethod
    def samples(self) -> Array:
        """(height, width, bands) of `dtype`, with any strides, perhaps read-only."""

    def colours(self, reduce: int = 1) -> Array:
        """uint8 grey or RGB, followed by any alpha."""
        return to_colours(self.samples(), self.pixel_format)

    def rgb_samples(self) -> Array:
        """For a YCbCr image: its colours at their own depth."""
        return self.colours()

    def arranged(self, mode: str, background: tuple[int, int, int] | None) -> Array | None:
        """The pixels in mode "RGB", "BGR" or "RGBA", where the decoder can write that at no cost.

        Without "RGBA", alpha is composited or dropped, and a picture that this may have lost gives None.
        """
        return None

    def indices(self) -> Array:
        """(height, width, 1) positions in the palette."""
        raise Unreadable(
            f"mode 'index' needs an image with a palette, but this one holds {self.pixel_format}; "
            "mode 'native' gives its stored values"
        )


def to_colours(samples: Array, pixel_format: PixelFormat) -> Array:
    """uint8 grey or RGB, with alpha if there is one."""
    pixels = to_8_bits(samples[:, :, : channels_of(pixel_format)], bits_of(pixel_format))
    layout = layout_of(pixel_format)
    if layout == "CMYKA":
        return np.dstack([through_pillow(pixels[:, :, :4], "CMYK", "RGB"), pixels[:, :, 4]])
    return through_pillow(pixels, layout, "RGB") if layout in ("CMYK", "YCbCr", "LAB") else pixels


def check_size(height: int, width: int, max_pixels: int, bands: int = 1) -> None:
    if bands > _BANDS_IN_A_PIXEL and height * width * bands > max_pixels * _BANDS_IN_A_PIXEL:
        raise PastLimit(
            f"the image is {height} high and {width} wide with {bands} bands, which is past the limit "
            f"max_pixels={max_pixels}, where every {_BANDS_IN_A_PIXEL} samples count as a pixel"
        )
    if height * width > max_pixels:
        raise PastLimit(
            f"the image is {height} high and {width} wide, {height * width} pixels, "
            f"which is past the limit max_pixels={max_pixels}"
        )


def check_is_first_page(page: int | None) -> None:
    if page:
        raise NeedsOption(f"page must be 0 or None for anything but a TIFF file, got {page}")


def check_inner_size(stated: tuple[int, int], height: int, width: int, margin: int = 0) -> None:
    """Only the outer header has passed `max_pixels`, but a coded picture inside it is decoded at its own size."""
    if height * width > (stated[0] + margin) * (stated[1] + margin):
        raise PastLimit(
            f"it holds a picture {height} high and {width} wide, which is past the limit of "
            f"the size in its header, {stated[0]} high and {stated[1]} wide"
        )


def named_format(layout: str, depth: int | str) -> PixelFormat:
    try:
        return PixelFormat(f"{layout}{depth}")
    except ValueError:
        raise Unreadable(f"its pixel format, {layout}{depth}, is not supported") from None


def look_up(indices: Array, palette: bytes, alphas: bytes | None) -> Array:
    """RGB, or RGBA if there are `alphas`. As in Pillow, entries that are missing are opaque black."""
    table = np.empty((256, 4), np.uint8)
    table[:, :3] = np.frombuffer(palette.ljust(768, b"\0"), np.uint8, 768).reshape(256, 3)
    table[:, 3] = np.frombuffer((alphas or b"").ljust(256, b"\xff"), np.uint8, 256)
    pixels = np.empty((*indices.shape[:2], 3 if alphas is None else 4), np.uint8)
    _core.look_up(np.ascontiguousarray(indices, np.uint8), table, pixels)
    return pixels


def find(file: BinaryIO, marker: re.Pattern[bytes], position: int) -> int:
    """Where a `marker` of up to four bytes next starts, or -1: the way back into a file whose structure is lost."""
    while True:
        file.seek(position)
        block = file.read(4096)
        if found := marker.search(block):
            return position + found.start()
        if len(block) < 4096:
            return -1
        position += len(block) - 4
