"""Where the strips or tiles of a TIFF lie, and whether they are all there."""

import io
import zlib

import numpy as np

from pixfeed.io.failures import PastLimit, Unreadable, cut_short
from pixfeed.io.ifd import Directory

UNCOMPRESSED = 1

_STRIP_STARTS, _STRIP_ROWS, _STRIP_LENGTHS = 273, 278, 279
TILE_WIDTH, _TILE_HEIGHT, _TILE_STARTS, _TILE_LENGTHS, _JPEG_TABLES = 322, 323, 324, 325, 347
SHAPE_TAGS = (_STRIP_ROWS, TILE_WIDTH, _TILE_HEIGHT)
PLACE_TAGS = (_STRIP_STARTS, _STRIP_LENGTHS, _TILE_STARTS, _TILE_LENGTHS)

_SPARE_BYTES = 2**22  # some writers fill the last strip past the end of the image
_LARGEST_SPARE_TILE = 2**24  # pixels; a tile is decoded whole, however small the image


class Segments:
    def __init__(self, tags: Directory, height: int, width: int, bits: int, planes: int, compression: int) -> None:
        self._tags, self._compression = tags, compression
        is_tiled = TILE_WIDTH in tags.entries
        columns = tags.integer(TILE_WIDTH, width)
        rows = tags.integer(_TILE_HEIGHT, 0) if is_tiled else min(tags.integer(_STRIP_ROWS, height), height)
        if rows < 1 or columns < 1:
            raise Unreadable("the TIFF header is damaged: its strips or tiles have no size")
        self._most_pixels = max(_LARGEST_SPARE_TILE, 4 * height * width)
        if rows * columns > self._most_pixels:
            raise PastLimit(f"the TIFF's tiles, {rows} high and {columns} wide, are far larger than the image")
        down = -(-height // rows)
        count = down * -(-width // columns) * planes
        self._starts = tags.integers(_TILE_STARTS if _TILE_STARTS in tags.entries else _STRIP_STARTS)[:count]
        if len(self._starts) < count or (self._starts <= 0).any():
            raise cut_short("some of its strips or tiles were never written")
        row_bytes = (columns * bits + 7) // 8
        self._full_size = rows * row_bytes
        self._lengths = tags.integers(_TILE_LENGTHS if _TILE_LENGTHS in tags.entries else _STRIP_LENGTHS)[:count]
        if compression == UNCOMPRESSED:  # some writers get the lengths wrong
            heights = np.full(count, rows)
            if not is_tiled:
                heights[down - 1 :: down] = height - rows * (down - 1)
            self._lengths = heights * row_bytes
        elif len(self._lengths) < count or (self._lengths <= 0).any():
            raise cut_short("some of its strips or tiles were never written")

    def whole(self, data: bytes, pad: bool) -> bytes:
        """The file, if it reaches as far as its pixels do, or with `pad` if zeros can stand in for the rest."""
        end = int((self._starts + self._lengths).max())
        can_pad = pad and self._compression == UNCOMPRESSED and end <= len(data) + 2 * int(self._lengths.sum())
        if end > len(data) and not can_pad:
            raise cut_short()
        return data.ljust(end, b"\0")

    def check_deflated(self, data: bytes) -> None:
        """libtiff stops when a strip is full, which damage can bring about before the checksum is reached."""
        for start, end in zip(self._starts, self._starts + self._lengths, strict=True):
            inflater = zlib.decompressobj()
            try:
                size = len(inflater.decompress(memoryview(data)[start:end], self._full_size + _SPARE_BYTES))
            except zlib.error as error:
                raise Unreadable(f"the TIFF's pixel data is corrupt ({str(error).rpartition(': ')[2]})") from None
            if size > self._full_size and not inflater.eof:
                raise Unreadable("the TIFF's pixel data is corrupt: there is more of it than the image holds")

    def check_jpegs(self, data: bytes) -> None:
        """libtiff fills a JPEG strip that is cut short with grey."""
        from pixfeed.io.containers.jpeg import JpegImage

        tables = self._tags.integers(_JPEG_TABLES).astype(np.uint8).tobytes()
        for start, end in zip(self._starts, self._starts + self._lengths, strict=True):
            stream = tables[:-2] + data[start + 2 : end] if tables else data[start:end]
            jpeg = JpegImage(io.BytesIO(stream))
            if jpeg.height * jpeg.width > self._most_pixels:
                raise Unreadable("the TIFF's pixel data is corrupt: a strip is far larger than the image")
            jpeg.data = stream
            jpeg.colours(False, 8 if jpeg.reducible else 1)
