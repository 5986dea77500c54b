"""PNG and APNG. The chunks are read here, so that checksums on pixels count and metadata cannot get in the way.

Pillow inflates and unfilters the rows. It keeps only the high bytes of 16-bit colour; imagecodecs gives all.
"""

import contextlib
import re
import struct
import zlib
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np
from PIL import Image

from pixfeed._util.checks import Array
from pixfeed.io.containers.ifd import orientation_in
from pixfeed.io.containers.pillow import decode_stream
from pixfeed.io.containers.png_writer import SIGNATURE, chunk
from pixfeed.io.failures import Unreadable, codec, cut_short
from pixfeed.io.pixels.in_memory import as_array
from pixfeed.io.pixels.stored import LARGEST_METADATA, LARGEST_PROFILE, StoredImage, find, look_up, named_format

_GREY, _COLOUR, _PALETTE, _GREY_ALPHA, _COLOUR_ALPHA = 0, 2, 3, 4, 6
_LAYOUTS = {_GREY: "Y", _COLOUR: "RGB", _PALETTE: "RGB", _GREY_ALPHA: "YA", _COLOUR_ALPHA: "RGBA"}

# (colour type, depth): the Pillow mode to decode into, and the unpacker that fills it
_PILLOW_MODES = {
    (_GREY, 1): ("P", "P;1"),
    (_GREY, 2): ("P", "P;2"),
    (_GREY, 4): ("P", "P;4"),
    (_GREY, 8): ("L", "L"),
    (_GREY, 16): ("I;16", "I;16B"),
    (_COLOUR, 8): ("RGB", "RGB"),
    (_COLOUR, 16): ("RGB", "RGB;16B"),
    (_PALETTE, 1): ("P", "P;1"),
    (_PALETTE, 2): ("P", "P;2"),
    (_PALETTE, 4): ("P", "P;4"),
    (_PALETTE, 8): ("P", "P"),
    (_GREY_ALPHA, 8): ("LA", "LA"),
    (_GREY_ALPHA, 16): ("RGBA", "LA;16B"),
    (_COLOUR_ALPHA, 8): ("RGBA", "RGBA"),
    (_COLOUR_ALPHA, 16): ("RGBA", "RGBA;16B"),
}
# left, top, and the steps across and down
_INTERLACED_PASSES = ((0, 0, 8, 8), (4, 0, 8, 8), (0, 4, 4, 8), (2, 0, 4, 4), (0, 2, 2, 4), (1, 0, 2, 2), (0, 1, 1, 2))
_NEEDED_CHUNK = re.compile(b"PLTE|tRNS|IDAT")
_UNTOUCHED = 0xA7  # marks rows that the decoder has not written


class PngImage(StoredImage):
    def __init__(self, file: BinaryIO) -> None:
        self._small: dict[bytes, bytes] = {}
        self._pixel_chunks: list[tuple[int, int]] = []
        self._profile_chunk = b""
        metadata: dict[bytes, bytes] = {}
        unread = {b"XML:com.adobe.xmp", b"Raw profile type exif"}
        for kind, start, length in _chunks(file):
            if kind == b"IDAT":
                self._pixel_chunks.append((start, length))
            elif kind == b"tRNS":
                self._small.setdefault(kind, file.read(min(length, 768) + 4))
            elif kind in (b"IHDR", b"PLTE") and not self._pixel_chunks and length <= 768:
                self._small.setdefault(kind, file.read(length + 4))
            elif kind == b"CgBI":
                raise Unreadable("PNG files as Xcode rewrites them for iOS (CgBI) are not supported")
            elif kind == b"iCCP" and not self._profile_chunk:
                self._profile_chunk = file.read(min(length, LARGEST_PROFILE))
            elif kind == b"eXIf":
                metadata.setdefault(b"exif", file.read(min(length, LARGEST_METADATA)))
            elif kind in (b"tEXt", b"zTXt", b"iTXt"):
                with contextlib.suppress(ValueError, IndexError, zlib.error):
                    metadata = _read_text(file, kind, length, unread) | metadata
        self._read_header()
        self.orientation = orientation_in(metadata.get(b"exif", b""), metadata.get(b"xmp", b""))

    def _read_header(self) -> None:
        if b"IHDR" not in self._small:
            raise cut_short("the PNG header (IHDR) is missing")
        fields = struct.unpack(">IIBBBBB", self._body(b"IHDR"))
        self.width, self.height, self._depth, self._type, compression, filtering, self._interlace = fields
        if (self._type, self._depth) not in _PILLOW_MODES or compression or filtering or self._interlace > 1:
            raise Unreadable(f"the PNG header is not valid (colour type {self._type}, {self._depth} bits)")
        layout = _LAYOUTS[self._type]
        self._channels = 1 if self._type == _PALETTE else len(layout)
        key_length = len(self._body(b"tRNS")) if b"tRNS" in self._small and "A" not in layout else 0
        self._has_key = key_length >= (1 if self._type == _PALETTE else 2 * self._channels)
        self.pixel_format = named_format(layout + "A" * self._has_key, max(8, self._depth))

    def _body(self, kind: bytes) -> bytes:
        stored = self._small[kind]
        if chunk(kind, stored[:-4])[8:] != stored:
            raise Unreadable(f"the PNG data is cut short or corrupt: bad checksum (CRC) in {kind.decode()}")
        return stored[:-4]

    def icc(self) -> bytes:
        try:
            return zlib.decompressobj().decompress(self._profile_chunk.partition(b"\0")[2][1:], LARGEST_PROFILE)
        except zlib.error:
            return self._profile_chunk  # a damaged profile, not an absent one

    def samples(self) -> Array:
        if self._type == _PALETTE:
            if b"PLTE" not in self._small:
                raise Unreadable("the PNG's palette (PLTE) is missing")
            return look_up(self._unfiltered(), self._body(b"PLTE"), self._body(b"tRNS") if self._has_key else None)
        samples = self._deep_colour() if self._depth == 16 and self._type != _GREY else self._unfiltered()
        levels = samples * (255 // (2**self._depth - 1)) if self._depth < 8 else samples
        if not self._has_key:
            return levels
        key = np.frombuffer(self._body(b"tRNS"), ">u2", self._channels) & (2**self._depth - 1)
        is_opaque = (samples != key).any(axis=2)
        return np.dstack([levels, is_opaque.astype(levels.dtype) * np.iinfo(levels.dtype).max])

    def colours(self, reduce: int = 1) -> Array:
        if self._type in (_GREY, _PALETTE) or self._has_key:
            return super().colours()
        return self._unfiltered()

    def indices(self) -> Array:
        return self._unfiltered() if self._type == _PALETTE else super().indices()

    def _unfiltered(self) -> Array:
        mode, unpacker = _PILLOW_MODES[self._type, self._depth]
        stream = self._stream()
        # Pillow stops at the last row or at the stream's end, whichever is first, and is content with both. Given one
        # row too many, it has to reach the stream's end, where zlib tests the checksum; the rows show where that was.
        if not self._interlace and len(stream) * 1032 >= self._inflated_size():  # 1032 is deflate's best ratio
            picture = Image.new(mode, (self.width, self.height + 1), (_UNTOUCHED,) * Image.getmodebands(mode))
            if decode_stream(picture, stream, "zip", unpacker) == "whole":
                rows = as_array(picture)
                if (rows[-1] == _UNTOUCHED).all() and not (rows[-2] == _UNTOUCHED).all():
                    return rows[:-1]
        stream = self._verified(stream)
        picture = Image.new(mode, (self.width, self.height))
        if decode_stream(picture, stream, "zip", unpacker, self._interlace) != "whole":
            raise Unreadable("the PNG's pixel data is corrupt: a row has an unknown filter")
        return as_array(picture)

    def _deep_colour(self) -> Array:
        with codec("imagecodecs", "16-bit colour PNG at its full depth") as imagecodecs:
            stream = self._verified(self._stream())
            pieces = [chunk(b"IDAT", stream[start : start + 2**20]) for start in range(0, len(stream), 2**20)]
            plain = b"".join([SIGNATURE, chunk(b"IHDR", self._body(b"IHDR")), *pieces, chunk(b"IEND", b"")])
            samples: Array = imagecodecs.png_decode(plain)
        return samples

    def _stream(self) -> bytes:
        """The deflated rows, from chunks whose checksums hold."""
        if not self._pixel_chunks:
            raise cut_short("the PNG has no pixel data (IDAT)")
        data, pieces = memoryview(self.data), []
        for start, length in self._pixel_chunks:
            end = start + length
            if zlib.crc32(data[start - 4 : end]) != int.from_bytes(data[end : end + 4]):
                end_marker = self.data.find(b"\0\0\0\0IEND", start, end + 11)
                if end_marker < 0 and end + 4 <= len(data):
                    raise Unreadable("the PNG's pixel data is corrupt: bad checksum (CRC) in IDAT")
                pieces.append(data[start : end if end_marker < 0 else min(end, end_marker)])
                if self.pad or end <= len(data) < end + 4:
                    break
                raise cut_short(can_pad=True)
            pieces.append(data[start:end])
        return b"".join(pieces)

    def _verified(self, stream: bytes) -> bytes:
        """A stream that holds exactly the image's rows."""
        size = self._inflated_size()
        inflater = zlib.decompressobj()
        try:
            rows = inflater.decompress(stream, size + 2**20)
        except zlib.error as error:
            cause = "bad checksum (Adler-32)" if "data check" in str(error) else str(error).rpartition(": ")[2]
            raise Unreadable(f"the PNG's pixel data is corrupt: {cause}") from None
        if len(rows) > size and not inflater.eof:
            raise Unreadable("the PNG's pixel data is corrupt: there is far more of it than the image holds")
        # If a chunk is lost near the end, the bytes of the checksum are taken for pixels and may fill the image.
        if (len(rows) < size or not inflater.eof) and not self.pad:
            raise cut_short(can_pad=True)
        whole = start = 0
        for count, length in self._passes():
            whole += min(count, max(0, len(rows) - start) // length) * length
            start += count * length
        return zlib.compress(rows[:whole].ljust(size, b"\0"), 0)

    def _passes(self) -> Iterator[tuple[int, int]]:
        """The number of rows in each pass, and the bytes in each row."""
        for left, top, across, down in _INTERLACED_PASSES if self._interlace else [(0, 0, 1, 1)]:
            if columns := len(range(left, self.width, across)):
                yield len(range(top, self.height, down)), 1 + (columns * self._channels * self._depth + 7) // 8

    def _inflated_size(self) -> int:
        return sum(count * length for count, length in self._passes())


def _chunks(file: BinaryIO) -> Iterator[tuple[bytes, int, int]]:
    """Kind, start and length of each chunk's body, with the file at that start."""
    position = last_body = len(SIGNATURE)
    has_pixels = False
    while position >= 0:
        file.seek(position)
        head = file.read(8)
        length, kind = int.from_bytes(head[:4]), head[4:]
        if kind == b"IEND":
            return
        if not has_pixels and 0 < length <= 256 and kind != b"tRNS":
            if (stored := file.read(length + 4)) == chunk(b"tRNS", stored[:-4])[8:] and len(stored) > 4:
                raise Unreadable("the PNG's transparency (tRNS) is corrupt: the chunk's name is damaged")
            file.seek(position + 8)
        if len(kind) == 4 and kind.isalpha():
            last_body = position + 8
            yield kind, last_body, length
            position, has_pixels = last_body + length + 4, has_pixels or kind == b"IDAT"
        else:  # before the pixels, metadata whose length is wrong; after them, whatever follows a missing end
            position = -1 if has_pixels else find(file, _NEEDED_CHUNK, last_body + 4) - 4


def _read_text(file: BinaryIO, kind: bytes, length: int, unread: set[bytes]) -> dict[bytes, bytes]:
    """The EXIF or XMP in a text chunk, if its keyword is still `unread`: a file gets to inflate each only once."""
    start = file.read(min(length, 24))
    keyword = start.partition(b"\0")[0]
    if keyword not in unread:
        return {}
    unread.remove(keyword)
    text = (start + file.read(min(length - len(start), LARGEST_METADATA)))[len(keyword) + 1 :]
    is_deflated = kind == b"zTXt" or (kind == b"iTXt" and text[0])
    text = text[1:] if kind == b"zTXt" else text[2:].split(b"\0", 2)[2] if kind == b"iTXt" else text
    if is_deflated:
        text = zlib.decompressobj().decompress(text, LARGEST_METADATA)
    if keyword.startswith(b"XML"):
        return {b"xmp": text}
    return {b"exif": bytes.fromhex(text.split(b"\n", 3)[3].decode())}
