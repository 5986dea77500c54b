"""The first page of a TIFF, through Pillow or tifffile.

Both are shown only the tags that describe pixels, so that broken metadata draws no error or warning.
"""

import io
from enum import IntEnum
from typing import Any, BinaryIO

import numpy as np
from PIL import Image, TiffImagePlugin

from pixfeed._checks import Array
from pixfeed.io.containers import libtiff
from pixfeed.io.containers.pillow_plugin import decode_tiles
from pixfeed.io.containers.tiff_segments import PLACE_TAGS, SHAPE_TAGS, TILE_WIDTH, UNCOMPRESSED, Segments
from pixfeed.io.failures import Unreadable, codec, cut_short
from pixfeed.io.ifd import Directory
from pixfeed.io.in_memory import PillowImage
from pixfeed.io.orientation import ORIENTATION_TAG, valid
from pixfeed.io.pixel_format import PixelFormat, channels_of, layout_of
from pixfeed.io.profiles import LARGEST_PROFILE
from pixfeed.io.stored import StoredImage, named_format

_WIDTH, _HEIGHT, _BITS, _COMPRESSION, _PHOTOMETRIC, _FILL_ORDER = 256, 257, 258, 259, 262, 266
_SAMPLES, _PLANAR, _PREDICTOR, _EXTRA_SAMPLES, _SAMPLE_FORMAT, _PROFILE = 277, 284, 317, 338, 339, 34675
_SINGLE_VALUES = frozenset(
    {_WIDTH, _HEIGHT, _COMPRESSION, _PHOTOMETRIC, _FILL_ORDER, _SAMPLES, _PLANAR, _PREDICTOR, *SHAPE_TAGS}
)
_CODING_TAGS = (292, 293, 320, 347, *range(512, 533), 50674)  # fax options, the palette, JPEG, YCbCr and LERC
_PIXEL_TAGS = _SINGLE_VALUES | {_BITS, _EXTRA_SAMPLES, _SAMPLE_FORMAT, *PLACE_TAGS, *_CODING_TAGS}

_NOT_ALPHA, _PREMULTIPLIED, _STRAIGHT = 0, 1, 2  # what the first extra sample is
_UNSIGNED, _SIGNED, _FLOAT = 1, 2, 3

_JPEG = 7
_DEFLATE = (8, 32946)
_BYTE_STREAMS = (*_DEFLATE, 5, 32773, 34925, 50000)  # also LZW, PackBits, LZMA and Zstandard
_PILLOW_COMPRESSIONS = (UNCOMPRESSED, 2, 3, 4, 32771, 32809, 6, _JPEG, *_BYTE_STREAMS)  # also fax and the old JPEG


class _Colours(IntEnum):
    ZERO_IS_WHITE, GREY, RGB, PALETTE, CMYK, YCBCR, LAB = 0, 1, 2, 3, 5, 6, 8


class TiffImage(StoredImage):
    def __init__(self, file: BinaryIO) -> None:
        tags = Directory(file)
        if not tags.is_whole:
            raise cut_short("it ends inside its directory")
        if any(len(tags.integers(tag)) != 1 for tag in _SINGLE_VALUES if tag in tags.entries):
            raise Unreadable("the TIFF header is damaged: a tag that should hold one integer does not")
        self.width, self.height = tags.integer(_WIDTH, 0), tags.integer(_HEIGHT, 0)
        self.orientation = valid(tags.integer(ORIENTATION_TAG, 1))
        self._bits, self._count = tags.integer(_BITS, 1), tags.integer(_SAMPLES, 1)
        self._compression = tags.integer(_COMPRESSION, UNCOMPRESSED)
        self._number = tags.integer(_SAMPLE_FORMAT, _UNSIGNED)
        self._colours = tags.integer(_PHOTOMETRIC, _Colours.ZERO_IS_WHITE)
        self._is_planar = tags.integer(_PLANAR, 1) == 2 and self._count > 1
        self._is_tiled = TILE_WIDTH in tags.entries
        self._alpha = tags.integer(_EXTRA_SAMPLES, _STRAIGHT)
        if self._number > _FLOAT or len(set(tags.integers(_BITS)[: self._count])) > 1:
            raise Unreadable("TIFF with complex samples, or with channels of different depths, is not supported")
        depth = "F" if self._number == _FLOAT else 8 if self._colours == _Colours.PALETTE else max(8, self._bits)
        self.pixel_format = named_format(self._layout(), depth)
        self._icc = tags.octets(_PROFILE, LARGEST_PROFILE)

    @property
    def bands(self) -> int:
        return super().bands if self._colours == _Colours.PALETTE else self._count

    @property
    def dtype(self) -> np.dtype[Any]:
        if self._number == _UNSIGNED or self._colours == _Colours.PALETTE or self._bits not in (8, 16, 32, 64):
            return super().dtype
        return np.dtype(f"{'f' if self._number == _FLOAT else 'i'}{self._bits // 8}")

    def icc(self) -> bytes:
        return self._icc

    def check_has_colours(self) -> None:
        if self._has_only_bands():
            raise Unreadable(
                f"the TIFF has {self._count} bands and does not say which are colours; "
                "mode 'native' or output_channels='native' gives them all"
            )

    def _has_only_bands(self) -> bool:
        return self._colours in (_Colours.ZERO_IS_WHITE, _Colours.GREY) and self._count > 3

    def _layout(self) -> str:
        if self._has_only_bands():
            return "Y"
        match self._colours:
            case _Colours.ZERO_IS_WHITE | _Colours.GREY | _Colours.YCBCR if self._count < 3:
                layout, count = "Y", 1
            case _Colours.PALETTE:
                layout, count = "RGB", 1
            case _Colours.YCBCR if self._compression == UNCOMPRESSED:
                layout, count = "YCbCr", 3
            case _Colours.GREY | _Colours.RGB | _Colours.YCBCR:  # libtiff converts compressed YCbCr
                layout, count = "RGB", 3
            case _Colours.CMYK:
                layout, count = "CMYK", 4
            case _Colours.LAB:
                layout, count = "LAB", 3
            case _:
                raise Unreadable(f"TIFF with photometric interpretation {self._colours} is not supported")
        if self._count < count:
            raise Unreadable(f"{layout} TIFF with {self._count} samples in each pixel is not supported")
        return layout + "A" * (self._count > count and self._alpha != _NOT_ALPHA)

    def samples(self) -> Array:
        if not self._suits_pillow(deepest_colour=8) or self.bands > channels_of(self.pixel_format):
            return self._with_tifffile()
        if self._has_plain_rows():  # Pillow would decompress them a second time, only to copy them
            rows = np.empty((self.height, self.width, self._count), f"u{self._bits // 8}")
            if libtiff.decompress(self._without_metadata(), False, rows):
                return rows
        samples = self._with_pillow().samples()
        if self._number != _FLOAT and self._bits in (8, 16, 32):  # Pillow has no unsigned 32 bits, nor signed 8 or 16
            return samples.astype(f"{'i' if self._number == _SIGNED else 'u'}{self._bits // 8}", copy=False)
        return samples

    def colours(self, alpha: bool, reduce: int = 1) -> Array:
        is_whole = self._suits_pillow(deepest_colour=8) and self.bands == channels_of(self.pixel_format)
        if not is_whole and self._suits_pillow(deepest_colour=16):
            return self._with_pillow().colours(alpha)
        return super().colours(alpha)

    def indices(self) -> Array:
        return self._with_pillow().indices() if self._colours == _Colours.PALETTE else super().indices()

    def _has_plain_rows(self) -> bool:
        """Whether the strips, once decompressed, are the samples."""
        return (
            self._compression in _BYTE_STREAMS
            and self._colours in (_Colours.GREY, _Colours.RGB, _Colours.CMYK)
            and self._bits in (8, 16)
            and self._number == _UNSIGNED
            and self._count == len(layout_of(self.pixel_format))
            and not (self._is_planar or self._is_tiled or self._alpha == _PREMULTIPLIED)
        )

    def _suits_pillow(self, deepest_colour: int) -> bool:
        """Whether Pillow gives the right values, if need be at 8 bits. With many a deep file it gives wrong ones."""
        if self._colours in (_Colours.PALETTE, _Colours.YCBCR, _Colours.LAB):
            return self._bits <= 8
        if self._compression not in _PILLOW_COMPRESSIONS:
            return False
        if self._bits <= 8 and self._count == 1:
            return True
        if self._count == 1:
            if (self._bits, self._number) == (16, _UNSIGNED):
                return self._colours == _Colours.GREY
            is_known = self._bits == 32 or (self._bits, self._number) == (16, _SIGNED)
            return is_known and self._colours == _Colours.GREY and self.data.startswith(b"II")
        if (
            self._number != _UNSIGNED
            or self.pixel_format.startswith("CMYKA")
            or self._colours == _Colours.ZERO_IS_WHITE
        ):
            return False
        if self._colours == _Colours.GREY:
            return self.pixel_format == PixelFormat.YA8 and self._alpha == _STRAIGHT and not self._is_planar
        is_plain = self._count == len(layout_of(self.pixel_format)) and self._alpha != _PREMULTIPLIED
        if self._bits == 8:
            return is_plain or (self._count == 4 and not self._is_planar)
        return self._bits == deepest_colour and is_plain and not self._is_planar

    def _without_metadata(self) -> bytes:
        tags = Directory(io.BytesIO(self.data))
        planes = self._count if self._is_planar else 1
        segments = Segments(
            tags, self.height, self.width, self._bits * self._count // planes, planes, self._compression
        )
        data = segments.whole(self.data, self.pad)
        if self._compression == _JPEG and not self.pad:
            segments.check_jpegs(data)
        elif self._compression in _DEFLATE and tags.integer(_FILL_ORDER, 1) == 1:
            segments.check_deflated(data)
        return tags.keeping(_PIXEL_TAGS, data)

    def _with_pillow(self) -> PillowImage:
        data = self._without_metadata()
        if self._compression != UNCOMPRESSED:  # a trial, so that Pillow meets no error
            libtiff.decompress(data, self._compression == _JPEG, None)
        picture: Any = TiffImagePlugin.TiffImageFile(io.BytesIO(data))
        picture.im = Image.new(picture.mode, picture.size).im  # or the plugin would apply Pillow's own limit
        decode_tiles(picture, pad=False)
        return PillowImage(picture)

    def _with_tifffile(self) -> Array:
        purpose = f"this TIFF ({self.pixel_format})"
        with codec("tifffile", purpose) as tifffile, codec("imagecodecs", purpose):
            if self._colours in (_Colours.PALETTE, _Colours.YCBCR, _Colours.LAB) or self._bits < 8:
                raise Unreadable(f"TIFF with {self._bits} bits in these colours is not supported")
            file = io.BytesIO(self._without_metadata())
            try:
                planes = tifffile.TiffFile(file).pages.first.asarray(squeeze=False, maxworkers=1)[:, 0]
            except (RuntimeError, tifffile.TiffFileError) as error:
                raise Unreadable(f"the TIFF's pixel data is corrupt ({error})") from None
        layout = layout_of(self.pixel_format)
        samples: Array = planes[..., 0].transpose(1, 2, 0) if self._is_planar else planes[0]
        brightest = 1 if self._number == _FLOAT else 2 ** (self._bits - (self._number == _SIGNED)) - 1
        if self._colours == _Colours.ZERO_IS_WHITE:
            samples[:, :, 0] = brightest - samples[:, :, 0]
        if layout.endswith("A") and self._alpha == _PREMULTIPLIED:
            _divide_by_alpha(samples[:, :, : len(layout)], brightest)
        return samples


def _divide_by_alpha(samples: Array, brightest: int) -> None:
    alpha = samples[:, :, -1]
    for channel in range(samples.shape[2] - 1):
        scaled = samples[:, :, channel] * np.float64(brightest)
        straight = np.divide(scaled, alpha, out=np.zeros_like(scaled), where=alpha > 0)
        samples[:, :, channel] = straight if samples.dtype.kind == "f" else np.minimum(straight, brightest)
