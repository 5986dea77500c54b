"""Which directories of a TIFF hold pictures. The first may be a thumbnail, as it is in most camera raw files."""

import contextlib
import re
import struct
from collections.abc import Iterator
from typing import BinaryIO

from pixfeed.io.containers.ifd import Directory
from pixfeed.io.failures import Unreadable, cut_short
from pixfeed.io.sniff import CAMERA_RAW

_SUBFILE_FLAGS, _SUBFILE_KIND, _WIDTH, _COMPRESSION, _PHOTOMETRIC, _MAKE = 254, 255, 256, 259, 262, 271
_CHILDREN, _MOSAIC_PATTERN, _DNG_VERSION = 330, 33422, 50706
_SENSOR_COLOURS = (32803, 34892)  # a colour filter array; linear raw
_RAW_COMPRESSIONS = (32767, 32769, 32770, 34713, 65000, 65535)  # of Sony, Epson, Samsung, Nikon, Kodak and Pentax
_HEIGHT, _DESCRIPTION, _DEPTH = 257, 270, 32997
_MOST_DIRECTORIES, _MOST_PAGES = 32, 2**16


class Pages:
    """The picture's directory, and those after it that are not marked as reduced copies. Each is read when needed."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self.first = file, _main_directory(file)
        # ImageJ describes only the first picture of a large stack, and a volume has its slices in one directory.
        stack = re.match(rb"ImageJ=.*?\nimages=(\d{1,9})", self.first.octets(_DESCRIPTION, 2**16), re.DOTALL)
        self.stated = max(int(stack[1]) if stack else 1, self.first.integer(_DEPTH, 1))

    def __iter__(self) -> Iterator[Directory]:
        """Up to any damage, since what follows the first picture may be only broken metadata."""
        yield (tags := self.first)
        seen, entries_left = {0, tags.start}, 64 * _MOST_PAGES
        with contextlib.suppress(Unreadable, struct.error, OverflowError):
            while tags.next_start not in seen and len(seen) <= _MOST_PAGES and entries_left > 0:
                seen.add(tags.next_start)
                tags = Directory(self._file, tags.next_start)
                entries_left -= tags.entry_count
                if tags.is_whole and not _is_stand_in(tags):
                    yield tags

    def has_several_of_full_size(self) -> bool:
        """Some programs leave thumbnails and the levels of a pyramid unmarked."""
        areas = (tags.integer(_HEIGHT, 0) * tags.integer(_WIDTH, 0) for tags in self)
        first = next(areas)
        return self.stated > 1 or any(2 * area > first for area in areas)


def _main_directory(file: BinaryIO) -> Directory:
    """The first directory that is not marked as a reduced copy of another."""
    file.seek(8)
    is_raw = file.read(4) in (b"CR\2\0", b"IIII", b"MMMM")  # Canon; Phase One
    first = Directory(file)
    if not first.is_whole:
        raise cut_short("it ends inside its directory")
    if is_raw or _is_raw(first):
        raise Unreadable(CAMERA_RAW)
    if not _is_stand_in(first):
        return first
    others: list[Directory] = []
    starts = _linked(first)
    while starts and len(others) < _MOST_DIRECTORIES:
        others.append(Directory(file, starts.pop(0)))
        starts += _linked(others[-1])
    if any(map(_is_raw, others)):
        raise Unreadable(CAMERA_RAW)
    for directory in others:
        if not directory.is_whole:
            raise cut_short("it ends inside a directory")
        if not _is_stand_in(directory):
            return directory
    if _MAKE in first.entries and (others or _is_mostly_unused(first, file)):
        raise Unreadable(CAMERA_RAW)
    if any(other.integer(_WIDTH, 0) > first.integer(_WIDTH, 0) for other in others):
        return max(others, key=lambda other: other.integer(_WIDTH, 0))
    return first  # a level of a pyramid that was saved by itself


def _is_stand_in(tags: Directory) -> bool:
    is_reduced_or_mask = tags.integer(_SUBFILE_FLAGS, 0) & 5 or tags.integer(_SUBFILE_KIND, 1) == 2
    return bool(is_reduced_or_mask) or _WIDTH not in tags.entries


def _is_raw(tags: Directory) -> bool:
    return (
        _DNG_VERSION in tags.entries
        or _MOSAIC_PATTERN in tags.entries
        or tags.integer(_PHOTOMETRIC, 0) in _SENSOR_COLOURS
        or tags.integer(_COMPRESSION, 1) in _RAW_COMPRESSIONS
    )


def _is_mostly_unused(tags: Directory, file: BinaryIO) -> bool:
    """Some cameras keep the sensor's data where only their maker notes point."""
    return file.seek(0, 2) > 2**20 + 16 * tags.integer(_WIDTH, 0) ** 2


def _linked(tags: Directory) -> list[int]:
    return [start for start in [*tags.integers(_CHILDREN)[:_MOST_DIRECTORIES].tolist(), tags.next_start] if start > 0]
