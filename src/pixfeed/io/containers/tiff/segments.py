"""Where the strips or tiles of a TIFF lie, whether they are all there, and how much work they may ask for."""

import io
import zlib
from collections import Counter
from collections.abc import Callable

import numpy as np

from pixfeed._util.checks import Array
from pixfeed.io.containers.ifd import Directory
from pixfeed.io.failures import PastLimit, Unreadable, cut_short
from pixfeed.io.pixels.stored import StoredImage

UNCOMPRESSED = 1

_STRIP_STARTS, _STRIP_ROWS, _STRIP_LENGTHS = 273, 278, 279
TILE_WIDTH, _TILE_HEIGHT, _TILE_STARTS, _TILE_LENGTHS, _JPEG_TABLES = 322, 323, 324, 325, 347
SHAPE_TAGS = (_STRIP_ROWS, TILE_WIDTH, _TILE_HEIGHT)

# What a whole file may ask for beyond the needs of its pixels. Strips can share their data, so none has its own share.
_SPARE_BYTES = 2**22  # some writers fill the last strip past the end of the image
_SPARE_PIXELS = 2**24  # a tile is decoded whole, however small the image
_TABLE_BYTES = 2048  # of a JPEG strip


class Segments:
    """`places` holds their starts and lengths by tag, corrected. `is_sparse` says that some stand for zeros."""

    def __init__(self, tags: Directory, height: int, width: int, bits: int, planes: int, compression: int) -> None:
        self._tags, self._compression = tags, compression
        is_tiled = TILE_WIDTH in tags.entries
        columns = tags.integer(TILE_WIDTH, width)
        rows = tags.integer(_TILE_HEIGHT, 0) if is_tiled else min(tags.integer(_STRIP_ROWS, height) or height, height)
        if rows < 1 or columns < 1:
            raise Unreadable("the TIFF header is damaged: its strips or tiles have no size")
        down, across = -(-height // rows), -(-width // columns)
        # Tiles of the usual sizes overhang a narrow image by no more than this.
        most_pixels = _SPARE_PIXELS + 4 * height * width + 512 * min(height + width, 2**16)
        count, row_bytes = down * across * planes, (columns * bits + 7) // 8
        self._pixels, self._size = count * rows * columns, count * rows * row_bytes
        if self._pixels > most_pixels * planes or self._size > 32 * most_pixels + height * width * planes * bits:
            raise PastLimit(f"the TIFF's tiles, {rows} high and {columns} wide, are far larger than the image")

        self._starts = tags.integers(_TILE_STARTS if _TILE_STARTS in tags.entries else _STRIP_STARTS)[:count]
        lengths = tags.integers(_TILE_LENGTHS if _TILE_LENGTHS in tags.entries else _STRIP_LENGTHS)[:count]
        if len(self._starts) < count:
            raise cut_short("some of its strips or tiles were never written")
        lengths = np.pad(lengths, (0, count - len(lengths)))
        is_blank = self._starts <= 0
        # A writer that stops before it fills in the table leaves every entry blank, and the pixel data behind.
        if lengths[is_blank].any() or (is_blank.all() and tags.file_size > 2**12 + 16 * count):
            raise cut_short("some of its strips or tiles were never written")
        if compression == UNCOMPRESSED:  # some writers get the lengths wrong
            heights = np.full(count, rows)
            if not is_tiled:
                heights[down - 1 :: down] = height - rows * (down - 1)
            lengths = heights * row_bytes
        elif (lengths <= 0).any():  # some leave them out
            lengths = np.where(lengths > 0, lengths, self._room_after_starts())
        self._lengths, self.is_sparse = np.where(is_blank, 0, lengths), bool(is_blank.any())
        place_tags = (_TILE_STARTS, _TILE_LENGTHS) if is_tiled else (_STRIP_STARTS, _STRIP_LENGTHS)
        self.places = dict(zip(place_tags, (self._starts.clip(0), self._lengths), strict=True))

    def _room_after_starts(self) -> Array:
        ends = np.unique(np.append(self._starts, [self._tags.start, self._tags.file_size, 2**62]))
        return np.asarray(ends[np.searchsorted(ends[:-1], self._starts, "right")] - self._starts)

    def whole(self, data: bytes, pad: bool) -> bytes:
        """The file, if it reaches as far as its pixels do, or with `pad` if zeros can stand in for the rest."""
        end, total = int((self._starts + self._lengths.astype(float)).max()), self._lengths.sum(dtype=float)
        can_pad = self._compression == UNCOMPRESSED and end <= len(data) + 2 * total
        if end > len(data) and not (pad and can_pad):
            raise cut_short(can_pad=can_pad)
        if total > _SPARE_BYTES + len(data) + 2 * self._size:
            raise PastLimit("the TIFF's strips or tiles overlap, and add up to far more than the file and its pixels")
        return data.ljust(end, b"\0")

    def check_deflated(self, data: bytes) -> None:
        """libtiff stops when a strip is full, which damage can bring about before the checksum is reached."""
        left = self._size + _SPARE_BYTES
        for (start, length), uses in self._distinct():
            inflater = zlib.decompressobj()
            try:
                left -= uses * len(inflater.decompress(memoryview(data)[start : start + length], left + 1))
            except zlib.error as error:
                raise Unreadable(f"the TIFF's pixel data is corrupt ({str(error).rpartition(': ')[2]})") from None
            if left < 0:
                raise Unreadable("the TIFF's pixel data is corrupt: there is more of it than the image holds")

    def check_jpegs(self, data: bytes) -> None:
        """libtiff fills a JPEG strip that is cut short with grey."""
        from pixfeed.io.containers.jpeg import JpegImage

        tables = self._tags.integers(_JPEG_TABLES).astype(np.uint8).tobytes()
        if (len(tables) - _TABLE_BYTES) * len(self._starts) > _SPARE_BYTES:
            raise PastLimit("the TIFF's JPEG tables are far larger than any strip needs")
        pixels_left, passes_left = self._pixels + _SPARE_PIXELS, self._pixels + _SPARE_PIXELS
        for (start, length), uses in self._distinct():
            stream = tables[:-2] + data[start + 2 : start + length] if tables else data[start : start + length]
            jpeg = JpegImage(io.BytesIO(stream))
            pixels_left -= uses * jpeg.height * jpeg.width
            passes_left -= uses * jpeg.height * jpeg.width * stream.count(b"\xff\xda") // 32
            if min(pixels_left, passes_left) < 0:
                raise PastLimit("the TIFF's JPEG strips hold far more than the image does")
            jpeg.data = stream
            jpeg.colours(8 if jpeg.reducible else 1)

    def check_sizes(self, data: bytes, read_header: Callable[[bytes], StoredImage]) -> None:
        """A strip that is an image file of its own is decoded at the size that its own header gives."""
        left = self._pixels + _SPARE_PIXELS
        for (start, length), uses in self._distinct():
            header = read_header(data[start : start + length])
            left -= uses * header.height * header.width
            if left < 0:
                raise PastLimit("the TIFF's strips hold far more than the image does")

    def _distinct(self) -> list[tuple[tuple[int, int], int]]:
        """Start and length of each run of data, and how many strips use it."""
        places = Counter(zip(self._starts.tolist(), self._lengths.tolist(), strict=True))
        return [(place, uses) for place, uses in places.items() if place[1]]
