"""A directory of a TIFF file or an EXIF block, and the orientation in metadata that may be broken.

Pillow's reader parses every tag and warns about each broken one. Only a few integer tags matter here.
"""

import contextlib
import io
import re
import struct
from typing import BinaryIO

import numpy as np

from pixfeed._util.checks import Array
from pixfeed.io.failures import Unreadable, cut_short

ORIENTATION_TAG = 274

_INTEGER_TYPES = {1: "u1", 3: "u2", 4: "u4", 6: "i1", 7: "u1", 8: "i2", 9: "i4", 13: "u4", 16: "u8", 17: "i8"}
_TYPE_SIZES = {kind: int(dtype[1]) for kind, dtype in _INTEGER_TYPES.items()} | {2: 1, 5: 8, 10: 8, 11: 4, 12: 8}
_MOST_ENTRIES = 2**16 - 1


class Directory:
    """`entries` holds each tag's entry as it is stored. Values are read on request. By default, the first directory."""

    def __init__(self, file: BinaryIO, start: int | None = None) -> None:
        self._file = file
        self.file_size = file.seek(0, 2)
        file.seek(0)
        head = file.read(16)
        if head[:2] not in (b"II", b"MM"):
            raise Unreadable("the TIFF header names no byte order")
        self._order = "<" if head[:2] == b"II" else ">"
        self._is_big = 43 in head[2:4]
        self._offset = struct.Struct(self._order + ("Q" if self._is_big else "I"))
        self._count = struct.Struct(self._order + ("Q" if self._is_big else "H"))
        self._entry = struct.Struct(self._order + ("HHQ8s" if self._is_big else "HHI4s"))

        self.start = start or int(self._offset.unpack_from(head, self._offset.size)[0])
        if self.start + self._count.size > self.file_size:
            raise cut_short("its directory lies past the end")
        file.seek(self.start)
        (count,) = self._count.unpack(file.read(self._count.size))
        step = self._entry.size
        table = file.read(min(count, _MOST_ENTRIES) * step)
        self.is_whole, self.entry_count = len(table) == count * step, len(table) // step
        self.next_start = int(self._offset.unpack(file.read(self._offset.size).ljust(self._offset.size, b"\0"))[0])
        self.entries: dict[int, bytes] = {}
        for at in range(0, len(table) - step + 1, step):
            self.entries.setdefault(self._entry.unpack_from(table, at)[0], table[at : at + step])

    def integers(self, tag: int) -> Array:
        """Empty if the tag is absent or holds something else."""
        kind, stored = self._stored(tag) if tag in self.entries else (0, b"")
        if kind not in _INTEGER_TYPES:
            return np.empty(0, np.int64)
        return np.frombuffer(stored, self._order + _INTEGER_TYPES[kind]).astype(np.int64)

    def octets(self, tag: int, most: int) -> bytes:
        """The tag's values as they are stored. Empty if they are absent, out of reach or more than `most` bytes."""
        with contextlib.suppress(KeyError, Unreadable):
            _, kind, count, _ = self._entry.unpack(self.entries[tag])
            return self._stored(tag)[1] if count * _TYPE_SIZES.get(kind, 0) <= most else b""
        return b""

    def _stored(self, tag: int) -> tuple[int, bytes]:
        _, kind, count, stored = self._entry.unpack(self.entries[tag])
        size = count * _TYPE_SIZES.get(kind, 0)
        if size <= len(stored):
            return kind, stored[:size]
        (start,) = self._offset.unpack(stored)
        if start + size > self.file_size:
            raise cut_short(f"the values of tag {tag} lie past the end")
        self._file.seek(start)
        return kind, self._file.read(size)

    def integer(self, tag: int, default: int) -> int:
        values = self.integers(tag)
        return int(values[0]) if len(values) else default

    def keeping(self, tags: frozenset[int], replaced: dict[int, Array], data: bytes) -> bytes:
        """The file `data` with a new first directory, its only one, that holds `tags` and the `replaced` integers."""
        kept = {}
        for tag in tags & self.entries.keys():
            self._stored(tag)  # values past the end would otherwise be read from the new directory
            kept[tag] = self.entries[tag]
        size, appended = self._offset.size, bytes(len(data) % 2)
        for tag, values in replaced.items():
            stored = values.astype(f"{self._order}u{size}").tobytes()
            place = stored if len(values) == 1 else self._offset.pack(len(data) + len(appended))
            kept[tag] = self._entry.pack(tag, 16 if self._is_big else 4, len(values), place)
            appended += stored
        head = data[:size] + self._offset.pack(len(data) + len(appended))
        directory = [self._count.pack(len(kept)), *(kept[tag] for tag in sorted(kept)), self._offset.pack(0)]
        return b"".join([head, memoryview(data)[len(head) :], appended, *directory])


def valid_orientation(orientation: int) -> int:
    return orientation if 1 <= orientation <= 8 else 1


def orientation_in(exif: bytes, xmp: bytes = b"") -> int:
    """The orientation that Pillow's `exif_transpose` would apply: EXIF's, else XMP's, else 1."""
    if exif:
        with contextlib.suppress(Unreadable, struct.error):
            directory = Directory(io.BytesIO(exif.removeprefix(b"Exif\0\0").removeprefix(b"Exif\0\0")))
            if ORIENTATION_TAG in directory.entries:
                return valid_orientation(directory.integer(ORIENTATION_TAG, 1))
    match = re.search(rb'tiff:Orientation(?:="|>)(\d)', xmp) if xmp else None
    return valid_orientation(int(match[1])) if match else 1
