"""One page of a TIFF, through Pillow, or through tifffile where Pillow is wrong or declines.

Both are shown only the tags that describe pixels, so that broken metadata draws no error or warning.
"""

import contextlib
import io
import itertools
import warnings
from collections.abc import Callable
from enum import IntEnum
from typing import Any, BinaryIO

import numpy as np
from PIL import TiffImagePlugin

from pixfeed._util.checks import Array
from pixfeed.errors import DecodeWarning
from pixfeed.io.containers.ifd import ORIENTATION_TAG, Directory, valid_orientation
from pixfeed.io.containers.pillow import load
from pixfeed.io.containers.tiff import libtiff
from pixfeed.io.containers.tiff.pages import Pages
from pixfeed.io.containers.tiff.segments import SHAPE_TAGS, TILE_WIDTH, UNCOMPRESSED, Segments
from pixfeed.io.failures import NeedsCodecs, NeedsOption, Unreadable, Unsupported, codec, refusal
from pixfeed.io.pixels.in_memory import PillowImage
from pixfeed.io.pixels.pixel_format import PixelFormat, channels_of, layout_of
from pixfeed.io.pixels.stored import LARGEST_PROFILE, StoredImage, look_up, named_format, to_colours

_WIDTH, _HEIGHT, _BITS, _COMPRESSION, _PHOTOMETRIC, _FILL_ORDER = 256, 257, 258, 259, 262, 266
_SAMPLES, _PLANAR, _PREDICTOR, _EXTRA_SAMPLES, _SAMPLE_FORMAT, _PROFILE = 277, 284, 317, 338, 339, 34675
_PALETTE = 320
_SINGLE_VALUES = frozenset(
    {_WIDTH, _HEIGHT, _COMPRESSION, _PHOTOMETRIC, _FILL_ORDER, _SAMPLES, _PLANAR, _PREDICTOR, *SHAPE_TAGS}
)
_CODING_TAGS = (292, 293, _PALETTE, 347, *range(512, 533), 42113, 50674)  # for fax, JPEG, YCbCr, blank tiles and LERC
_INTEGER_TAGS = _SINGLE_VALUES | {_BITS, _EXTRA_SAMPLES, _SAMPLE_FORMAT}

_NOT_ALPHA, _PREMULTIPLIED, _STRAIGHT = 0, 1, 2  # what the first extra sample is
_UNSIGNED, _SIGNED, _FLOAT, _UNSTATED = 1, 2, 3, 4
_DTYPE_KINDS = {_UNSIGNED: "u", _FLOAT: "f"}

_JPEG = 7
_DEFLATE = (8, 32946)
_BYTE_STREAMS = (*_DEFLATE, 5, 32773, 34925, 50000)  # also LZW, PackBits, LZMA and Zstandard
_PICTURE_CODECS = (6, _JPEG, 34892, 33007)  # tifffile gives their YCbCr as RGB
_BIG_ENDIAN_BIGTIFF = b"MM\0+"
_OTHER_CONTAINERS = (33003, 33004, 33005, 34712, 34892, 34927, 34933, 50001)  # JPEG 2000, JPEG, WebP and PNG strips
_FAX = (2, 3, 4, 32771)
_PILLOW_COMPRESSIONS = (UNCOMPRESSED, 32809, 6, _JPEG, *_FAX, *_BYTE_STREAMS)  # also ThunderScan and the old JPEG

_Reader = Callable[[bytes], Array]


class _Colours(IntEnum):
    ZERO_IS_WHITE, GREY, RGB, PALETTE, CMYK, YCBCR, LAB = 0, 1, 2, 3, 5, 6, 8


class TiffImage(StoredImage):
    def __init__(self, file: BinaryIO, page: int | None = None) -> None:
        pages = Pages(file)
        if (tags := next(itertools.islice(pages, min(page or 0, 2**31), None), None)) is None:
            if (page or 0) < pages.stated:
                raise Unsupported("only page 0 is supported of a TIFF whose pages have no directories of their own")
            raise NeedsOption(f"page must be below {sum(1 for _ in pages)}, the number of its pages; got {page}")
        if page is None and pages.has_several_of_full_size():
            self.pages = max(pages.stated, sum(1 for _ in pages))
        self._directory_start = tags.start
        if any(len(tags.integers(tag)) != 1 for tag in _SINGLE_VALUES if tag in tags.entries):
            raise Unreadable("the TIFF header is damaged: a tag that should hold one integer does not")
        self.width, self.height = tags.integer(_WIDTH, 0), tags.integer(_HEIGHT, 0)
        self.orientation = valid_orientation(tags.integer(ORIENTATION_TAG, 1))
        self._bits, self._count = tags.integer(_BITS, 1), tags.integer(_SAMPLES, 1)
        self.packed_bits = min(self._bits, 8)
        self._compression = tags.integer(_COMPRESSION, UNCOMPRESSED)
        self.is_lossy = self._compression in _PICTURE_CODECS
        number = tags.integer(_SAMPLE_FORMAT, _UNSIGNED)
        self._number = _UNSIGNED if number == _UNSTATED else number
        self._colours = tags.integer(_PHOTOMETRIC, _Colours.ZERO_IS_WHITE)
        self._is_planar = tags.integer(_PLANAR, 1) == 2 and self._count > 1
        is_second_band = self._count == 2 and tags.integer(_EXTRA_SAMPLES, _NOT_ALPHA) == _NOT_ALPHA
        is_grey = self._colours in (_Colours.ZERO_IS_WHITE, _Colours.GREY)
        self.has_colours = not is_grey or (self._count <= 3 and not is_second_band)
        self._is_tiled = TILE_WIDTH in tags.entries
        self._alpha = tags.integer(_EXTRA_SAMPLES, _STRAIGHT)
        if self._number > _FLOAT or any(
            len(set(tags.integers(tag)[: self._count])) > 1 for tag in (_BITS, _SAMPLE_FORMAT)
        ):
            raise Unreadable("TIFF with complex samples, or with channels of different depths, is not supported")
        depth = "F" if self._number == _FLOAT else 8 if self._colours == _Colours.PALETTE else max(8, self._bits)
        self.pixel_format = named_format(self._layout(), depth)
        self._icc = tags.octets(_PROFILE, LARGEST_PROFILE)

    @property
    def bands(self) -> int:
        return super().bands if self._colours == _Colours.PALETTE else self._count

    @property
    def dtype(self) -> np.dtype[Any]:
        if self._colours == _Colours.PALETTE or self._bits not in (8, 16, 32, 64):
            return super().dtype
        return np.dtype(f"{_DTYPE_KINDS.get(self._number, 'i')}{self._bits // 8}")

    def _layout(self) -> str:
        if not self.has_colours:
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
        is_whole = self.bands == channels_of(self.pixel_format)
        if is_whole and self._suits_pillow(deepest_colour=8):
            return self._first_of(self._samples_by_pillow, self._samples_by_tifffile)
        return self._first_of(None, self._samples_by_tifffile)

    def colours(self, reduce: int = 1) -> Array:
        is_whole = self.bands == channels_of(self.pixel_format) and self._suits_pillow(deepest_colour=8)
        if is_whole or not self._suits_pillow(deepest_colour=16):
            return super().colours()
        return self._first_of(
            lambda data: self._with_pillow(data).colours(),
            lambda data: to_colours(self._samples_by_tifffile(data), self.pixel_format),
        )

    def indices(self) -> Array:
        if self._colours != _Colours.PALETTE:
            return super().indices()
        by_pillow = (lambda data: self._with_pillow(data).indices()) if self._suits_pillow(deepest_colour=8) else None
        return self._first_of(by_pillow, lambda data: self._with_tifffile(data)[:, :, :1])

    def _first_of(self, by_pillow: _Reader | None, by_tifffile: _Reader) -> Array:
        """Pillow's result, unless it declines. Its finding of damage stands, since tifffile might pass over that."""
        data, is_sparse = self._without_metadata()
        if by_pillow and not is_sparse:
            with contextlib.suppress(Unsupported):
                return by_pillow(data)
        return by_tifffile(data)

    def _samples_by_pillow(self, data: bytes) -> Array:
        if self._has_plain_rows():  # Pillow would decompress them a second time, only to copy them
            rows = np.empty((self.height, self.width, self._count), self.dtype)
            if libtiff.decompress(data, False, rows):
                return rows
        return self._with_pillow(data).samples().astype(self.dtype, copy=False)  # it has few of the integer types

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
        if self._compression not in _PILLOW_COMPRESSIONS or self.data.startswith(_BIG_ENDIAN_BIGTIFF):
            return False
        if self._compression == _JPEG and self._bits != 8:
            return False
        if self._colours in (_Colours.PALETTE, _Colours.YCBCR, _Colours.LAB):
            return self._bits <= 8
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

    def _without_metadata(self) -> tuple[bytes, bool]:
        """The file with only the tags that describe pixels, and whether it is sparse."""
        tags = Directory(io.BytesIO(self.data), self._directory_start)
        planes = self._count if self._is_planar else 1
        segments = Segments(
            tags, self.height, self.width, self._bits * self._count // planes, planes, self._compression
        )
        data = segments.whole(self.data, self.pad)
        if self._compression == _JPEG and not self.pad:
            segments.check_jpegs(data)
        elif self._compression in _DEFLATE and tags.integer(_FILL_ORDER, 1) == 1:
            segments.check_deflated(data)
        elif self._compression in _OTHER_CONTAINERS:
            segments.check_sizes(data, self.read_inner_header)
        # Rewritten as they were read here, so that neither library can take them differently.
        integers = {tag: values for tag in _INTEGER_TAGS if len(values := tags.integers(tag)[: self._count])}
        integers[_PLANAR] = np.array([1 + self._is_planar])
        return tags.keeping(frozenset(_CODING_TAGS), integers | segments.places, data), segments.is_sparse

    def _with_pillow(self, data: bytes) -> PillowImage:
        try:
            picture = TiffImagePlugin.TiffImageFile(io.BytesIO(data))
        except (SyntaxError, ValueError) as error:
            raise Unsupported(str(error)) from None
        # A trial, so that Pillow meets no error. It prints each, and after a fax's it still returns a picture.
        is_checked = self._compression == UNCOMPRESSED or libtiff.decompress(data, self._compression == _JPEG, None)
        if not is_checked and self._compression in _FAX:
            warnings.warn(
                "with this build of Pillow, damage to a fax-coded TIFF cannot be detected", DecodeWarning, stacklevel=1
            )
        try:
            load(picture, pad=False)
        except (Unreadable, ValueError) as error:
            if is_checked:
                raise Unsupported(str(error)) from None
            raise
        return PillowImage(picture)

    def _with_tifffile(self, data: bytes) -> Array:
        """The bands as they are stored."""
        purpose = f"this TIFF ({self.pixel_format})"
        with codec("tifffile", purpose) as tifffile, codec("imagecodecs", purpose):
            try:
                planes = tifffile.TiffFile(io.BytesIO(data)).pages.first.asarray(squeeze=False, maxworkers=1)[:, 0]
            except ImportError as error:  # imagecodecs can be built without a codec
                raise NeedsCodecs(f"{purpose} has a compression that is not supported here ({error})") from None
            except (ValueError, NotImplementedError, tifffile.TiffFileError) as error:
                raise refusal("the TIFF's pixel data", error) from None
        samples: Array = planes[..., 0].transpose(1, 2, 0) if self._is_planar else planes[0]
        return samples.astype(np.uint8) if samples.dtype == bool else samples

    def _samples_by_tifffile(self, data: bytes) -> Array:
        layout = layout_of(self.pixel_format)
        is_converted = self._colours == _Colours.YCBCR and layout == "RGB" and self._compression not in _PICTURE_CODECS
        if is_converted or self._colours == _Colours.LAB or (self._colours == _Colours.PALETTE and self._bits > 8):
            raise Unsupported(f"{_Colours(self._colours).name} TIFF of this depth and compression is not supported")
        samples = self._with_tifffile(data)
        if self._colours == _Colours.PALETTE:
            palette = Directory(io.BytesIO(data)).integers(_PALETTE).reshape(3, -1).T >> 8
            colours = look_up(samples[:, :, :1], palette.astype(np.uint8).tobytes(), None)
            return np.dstack([colours, samples[:, :, 1]]) if layout == "RGBA" else colours
        brightest = 1 if self._number == _FLOAT else 2 ** (self._bits - (self._number == _SIGNED)) - 1
        if self._colours == _Colours.ZERO_IS_WHITE:
            grey = samples[:, :, :1] if self.has_colours else samples
            grey[...] = brightest - grey
        if layout.endswith("A") and self._alpha == _PREMULTIPLIED:
            _divide_by_alpha(samples[:, :, : len(layout)], brightest)
        return (samples * np.uint16(255) // brightest).astype(np.uint8) if self._bits < 8 else samples


def _divide_by_alpha(samples: Array, brightest: int) -> None:
    alpha = samples[:, :, -1]
    for channel in range(samples.shape[2] - 1):
        scaled = samples[:, :, channel] * np.float64(brightest)
        straight = np.divide(scaled, alpha, out=np.zeros_like(scaled), where=alpha > 0)
        samples[:, :, channel] = straight if samples.dtype.kind == "f" else np.minimum(straight, brightest)
