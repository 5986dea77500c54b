"""What every container's reader provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from pixfeed._util.checks import Array
from pixfeed.io.convert import to_colours
from pixfeed.io.failures import PastLimit, Unreadable
from pixfeed.io.pixel_format import PixelFormat, bits_of, channels_of

_BANDS_IN_A_PIXEL = 8
_BAND_PIXELS = 2**15  # NumPy widens indices to 8 bytes, which should stay in the cache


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
    reducible = False
    packed_bits = 8  # fewer for a TIFF whose samples are stretched to 0..255
    has_colours = True  # False if it is not known which bands make up the picture

    read_inner_header: Callable[[bytes], "StoredImage"]  # for a file that holds other image files
    data = b""  # the whole file
    pad = False  # whether a file that is cut short gives what it has

    @property
    def bands(self) -> int:
        return channels_of(self.pixel_format)

    @property
    def dtype(self) -> np.dtype[Any]:
        bits = bits_of(self.pixel_format)
        return np.dtype(np.float32 if bits is None else np.min_scalar_type(2**bits - 1))

    @property
    def warnings(self) -> list[str]:
        """What decoding found doubtful. Readers append to it; the caller, who knows the file's name, warns."""
        found: list[str] = vars(self).setdefault("_warnings", [])
        return found

    def icc(self) -> bytes:
        """The embedded colour profile, if there is one."""
        return b""

    @abstractmethod
    def samples(self) -> Array:
        """(height, width, bands) of `dtype`, with any strides, perhaps read-only."""

    def colours(self, alpha: bool, reduce: int = 1) -> Array:
        """uint8 grey or RGB, perhaps followed by alpha, which may be left out unless `alpha` is set."""
        return to_colours(self.samples(), self.pixel_format)

    def arranged(self, mode: str) -> Array | None:
        """The pixels in mode "RGB", "BGR" or "RGBA", where the decoder can write that at no cost."""
        return None

    def indices(self) -> Array:
        """(height, width, 1) positions in the palette."""
        raise Unreadable(
            f"mode 'index' needs an image with a palette, but this one holds {self.pixel_format}; "
            "mode 'native' gives its stored values"
        )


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
    pixels = np.empty((*indices.shape[:2], 4), np.uint8)
    rows = max(1, _BAND_PIXELS // indices.shape[1])
    for top in range(0, len(pixels), rows):
        band = np.s_[top : top + rows]
        np.take(table.view(np.uint32), indices[band], out=pixels[band].view(np.uint32), mode="wrap")
    return pixels[:, :, :3] if alphas is None else pixels
