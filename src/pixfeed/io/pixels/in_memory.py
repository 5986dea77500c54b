"""Sources that need no decoding of ours: arrays and Pillow images."""

from typing import TYPE_CHECKING, Any

import numpy as np

from pixfeed._util import checks
from pixfeed._util.checks import Array
from pixfeed._util.locks import lock_for
from pixfeed.io.failures import Unreadable, refusal
from pixfeed.io.pixels.convert import packed
from pixfeed.io.pixels.pixel_format import LAYOUTS, PixelFormat
from pixfeed.io.pixels.stored import StoredImage

if TYPE_CHECKING:
    from PIL import Image

_COLOUR_DTYPES = ("uint8", "uint16")

_PILLOW_FORMATS = {
    "L": PixelFormat.Y8,
    "LA": PixelFormat.YA8,
    "RGB": PixelFormat.RGB8,
    "RGBA": PixelFormat.RGBA8,
    "CMYK": PixelFormat.CMYK8,
    "YCbCr": PixelFormat.YCbCr8,
    "LAB": PixelFormat.LAB8,
    "I": PixelFormat.Y32,
    "F": PixelFormat.YF,
    **dict.fromkeys(["I;16", "I;16L", "I;16B", "I;16N"], PixelFormat.Y16),
}
_EXPANDED_MODES = {"1": "L", "La": "LA", "P": "RGB", "PA": "RGBA", "RGBa": "RGBA", "RGBX": "RGB", "HSV": "RGB"}


def image_array(source: Array, source_channels: str, *, any_integer: bool = False) -> Array:
    """Grey or RGB, with any alpha. A view wherever one can be."""
    pixels = checks.image("source", source)
    if pixels.shape[2] > 4:
        raise ValueError(
            f"source must be (height, width, channels) with 1 to 4 channels, got {checks.shown(source)}; "
            "for (channels, height, width), pass source_layout='CHW' or use chw_to_hwc; "
            "to keep many bands, ask for 'native'"
        )
    if not (any_integer and pixels.dtype.kind in "iu"):
        pixels = _in_known_dtype(pixels, _COLOUR_DTYPES, "convert it with astype, or give value_range=")
    return _in_rgb_order(pixels) if source_channels == "BGR" else pixels


def band_array(source: Array, source_channels: str) -> Array:
    """Any number of bands at any depth that the steps can keep."""
    pixels = _in_known_dtype(checks.image("source", source), (*_COLOUR_DTYPES, "int16"), "convert it with astype")
    if source_channels == "BGR" and pixels.shape[2] > 4:
        raise ValueError(f"source_channels must be 'RGB' for more than 4 bands, got 'BGR' for {checks.shown(source)}")
    return _in_rgb_order(pixels) if source_channels == "BGR" else pixels


def _in_known_dtype(pixels: Array, integers: tuple[str, ...], remedy: str) -> Array:
    if pixels.dtype == np.uint8:
        return pixels
    if pixels.dtype.kind == "f":
        return pixels.astype(np.float32, copy=False)
    if pixels.dtype.name not in integers:
        raise TypeError(f"source must be a {', '.join(integers)} or float array, got {checks.shown(pixels)}; {remedy}")
    return pixels.astype(pixels.dtype.name, copy=False)  # in this machine's byte order


def _in_rgb_order(pixels: Array) -> Array:
    if pixels.shape[2] < 3:
        return pixels
    return packed(pixels, [2, 1, 0, 3]) if pixels.shape[2] == 4 else pixels[:, :, 2::-1]


class ArrayImage(StoredImage):
    """The result of `image_array` or `band_array`."""

    def __init__(self, pixels: Array) -> None:
        self._pixels = pixels
        self.height, self.width, channels = pixels.shape
        depth = "F" if pixels.dtype.kind == "f" else min(32, 8 * pixels.itemsize)
        self.pixel_format = PixelFormat(f"{LAYOUTS.get(channels, 'Y')}{depth}")

    @property
    def bands(self) -> int:
        return int(self._pixels.shape[2])

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._pixels.dtype

    def samples(self) -> Array:
        return self._pixels[...]  # a view, so that it is never mistaken for memory of our own


class PillowImage(StoredImage):
    """A Pillow image, which may not be loaded yet."""

    def __init__(self, picture: "Image.Image") -> None:
        self._picture = picture
        self.width, self.height = picture.size
        self._mode = _EXPANDED_MODES.get(picture.mode, picture.mode)
        if self._mode in ("L", "RGB") and picture.has_transparency_data:
            self._mode += "A"
        if self._mode not in _PILLOW_FORMATS:
            raise Unreadable(f"Pillow's mode {picture.mode!r} is not supported")
        self.pixel_format = _PILLOW_FORMATS[self._mode]
        if self._mode == "I" and picture.format in ("PPM", "PNG"):  # Pillow widens their 16 bits to 32
            self.pixel_format = PixelFormat.Y16

    def icc(self) -> bytes:
        icc = self._picture.info.get("icc_profile")
        return icc if isinstance(icc, bytes) else b""

    def samples(self) -> Array:
        picture = self.loaded()
        if picture.mode in ("1", "L") and self._mode == "LA":  # only the way through RGBA applies a transparent grey
            picture = picture.convert("RGBA")
        if picture.mode != self._mode:
            picture = picture.convert(self._mode)
        samples = as_array(picture)
        return samples.astype(np.uint16, copy=False) if self.pixel_format == PixelFormat.Y16 else samples

    def indices(self) -> Array:
        return as_array(self.loaded())[:, :, :1] if self._picture.mode in ("P", "PA") else super().indices()

    def loaded(self) -> "Image.Image":
        with lock_for(self._picture):
            if getattr(self._picture, "tile", None):  # not loaded yet
                if self._picture.format == "EPS":
                    raise Unreadable("EPS is not read, because its decoder starts an outside program")
                if getattr(self._picture, "fp", True) is None:
                    raise Unreadable("its file was closed before Pillow had loaded the pixels")
            try:
                self._picture.load()
            except RuntimeError as error:
                if self._picture.format not in ("AVIF", "HEIF"):  # whose decoders say this of bad data
                    raise
                raise refusal("the pixel data", error) from None
        return self._picture


def as_array(picture: Any) -> Array:
    """A read-only (height, width, channels) copy of a loaded Pillow image."""
    return np.asarray(picture).reshape(picture.height, picture.width, -1)
