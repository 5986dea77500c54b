"""The strips or tiles of a TIFF, checked before a library sees them.

The libtiff in Pillow prints its errors to the terminal, through a handler that is global, and carries on after some.
"""

import io
import lzma
import zlib
from collections.abc import Iterator

import numpy as np
from PIL import Image

from pixfeed.io.failures import PastLimit, Unreadable, cut_short
from pixfeed.io.ifd import Directory

UNCOMPRESSED, _LZW, _JPEG, _DEFLATE, _PACKBITS, _OLD_DEFLATE, _LZMA, _ZSTD = 1, 5, 7, 8, 32773, 32946, 34925, 50000
BYTE_STREAMS = (_LZW, _DEFLATE, _PACKBITS, _OLD_DEFLATE, _LZMA, _ZSTD)

_FILL_ORDER, _STRIP_STARTS, _STRIP_ROWS, _STRIP_LENGTHS = 266, 273, 278, 279
_TILE_WIDTH, _TILE_HEIGHT, _TILE_STARTS, _TILE_LENGTHS, _JPEG_TABLES = 322, 323, 324, 325, 347
_LARGEST_SPARE_TILE = 2**24  # pixels; a tile is decoded whole, however small the image

_CLEAR, _END = 256, 257
_CODE_WIDTHS = np.repeat([9, 10, 11, 12], [254, 512, 1024, 3330])  # of each code after a clear code
_CODE_ENDS = np.cumsum(_CODE_WIDTHS)
_HIGHEST_CODES = np.arange(len(_CODE_WIDTHS)) + _END


class Segments:
    def __init__(self, tags: Directory, height: int, width: int, bits: int, planes: int, compression: int) -> None:
        self._tags, self._compression = tags, compression
        is_tiled = _TILE_WIDTH in tags.entries
        columns = tags.integer(_TILE_WIDTH, width)
        rows = tags.integer(_TILE_HEIGHT, 0) if is_tiled else min(tags.integer(_STRIP_ROWS, height), height)
        if rows < 1 or columns < 1:
            raise Unreadable("the TIFF header is damaged: its strips or tiles have no size")
        if rows * columns > max(_LARGEST_SPARE_TILE, 4 * height * width):
            raise PastLimit(f"the TIFF's tiles, {rows} high and {columns} wide, are far larger than the image")
        down = -(-height // rows)
        count = down * -(-width // columns) * planes
        self._starts = tags.integers(_TILE_STARTS if _TILE_STARTS in tags.entries else _STRIP_STARTS)[:count]
        if len(self._starts) < count or (self._starts <= 0).any():
            raise cut_short("some of its strips or tiles were never written")
        self._row_bytes = (columns * bits + 7) // 8
        self._rows = np.full(count, rows)
        if not is_tiled:
            self._rows[down - 1 :: down] = height - rows * (down - 1)

        self._lengths = tags.integers(_TILE_LENGTHS if _TILE_LENGTHS in tags.entries else _STRIP_LENGTHS)[:count]
        if compression == UNCOMPRESSED:  # some writers get the lengths wrong
            self._lengths = self._rows * self._row_bytes
        elif len(self._lengths) < count or (self._lengths <= 0).any():
            raise cut_short("some of its strips or tiles were never written")

    def whole(self, data: bytes, pad: bool) -> bytes:
        """The file, if it reaches as far as its pixels do, or with `pad` if zeros can stand in for the rest."""
        end = int((self._starts + self._lengths).max())
        can_pad = pad and self._compression == UNCOMPRESSED and end <= len(data) + 2 * int(self._lengths.sum())
        if end > len(data) and not can_pad:
            raise cut_short()
        return data.ljust(end, b"\0")

    def check_coding(self, data: bytes) -> None:
        if self._compression == UNCOMPRESSED or self._tags.integer(_FILL_ORDER, 1) != 1:
            return
        tables = bytes(self._tags.integers(_JPEG_TABLES).astype(np.uint8))
        for start, length, rows in zip(self._starts.tolist(), self._lengths.tolist(), self._rows.tolist(), strict=True):
            coded = data[start : start + length]
            if self._compression == _JPEG:
                _check_jpeg(tables[:-2] + coded[2:] if tables else coded, rows * self._row_bytes)
            elif not self._fills(coded, rows):
                raise Unreadable("the TIFF's pixel data is corrupt")

    def _fills(self, coded: bytes, rows: int) -> bool:
        size = rows * self._row_bytes
        try:
            if self._compression in (_DEFLATE, _OLD_DEFLATE):
                return len(zlib.decompressobj().decompress(coded, size + 1)) >= size
            if self._compression == _LZMA:
                return len(lzma.LZMADecompressor().decompress(coded, size + 1)) >= size
            if self._compression == _PACKBITS:
                Image.frombytes("L", (size, 1), coded, "packbits", "L")
        except (zlib.error, lzma.LZMAError, ValueError):
            return False
        is_old_style = coded[0] == 0 and any(byte & 1 for byte in coded[1:2])  # packed the other way round
        if self._compression != _LZW or is_old_style:
            return True
        for length in _lzw_lengths(coded):
            if (size := size - length) <= 0:
                return True
        return False


def _check_jpeg(stream: bytes, most_pixels: int) -> None:
    from pixfeed.io.containers.jpeg import JpegImage

    jpeg = JpegImage(io.BytesIO(stream))
    if jpeg.height * jpeg.width > max(most_pixels, _LARGEST_SPARE_TILE):
        raise Unreadable("the TIFF's pixel data is corrupt: a strip is larger than the image")
    jpeg.data = stream
    jpeg.colours(False, 8 if jpeg.reducible else 1)


def _lzw_lengths(coded: bytes) -> Iterator[int]:
    """How many bytes each run of codes between clear codes stands for, up to the end or the first wrong code."""
    words = np.ndarray(len(coded), ">u4", coded + bytes(3), strides=1)
    if int(words[0]) >> 23 != _CLEAR:
        return
    position = 9
    while count := int(np.searchsorted(_CODE_ENDS, 8 * len(coded) - position, "right")):
        widths = _CODE_WIDTHS[:count]
        starts = position + _CODE_ENDS[:count] - widths
        codes = words[starts >> 3] >> (32 - widths - (starts & 7)) & ((1 << widths) - 1)
        stops = np.flatnonzero((codes >> 1 == _CLEAR >> 1) | (codes > _HIGHEST_CODES[:count]))
        run = codes[: stops[0] if len(stops) else count]
        # A code above _END stands for an earlier one's bytes and one more. Chains are followed by doubling.
        lengths, earlier = np.append(np.ones_like(run), 0), np.append(np.where(run > _END, run - _END - 1, -1), -1)
        while (earlier >= 0).any():
            lengths, earlier = lengths + lengths[earlier], earlier[earlier]
        yield int(lengths.sum())
        if not len(stops) or codes[stops[0]] != _CLEAR:
            return
        position += int(_CODE_ENDS[stops[0]])
