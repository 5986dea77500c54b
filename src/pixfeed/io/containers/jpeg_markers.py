"""The structure of a JPEG file: what its header says, where its scans lie, and whether they are all there."""

import copy
import re
import struct
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

import numpy as np

from pixfeed.io.failures import PastLimit, Unreadable, cut_short
from pixfeed.io.pixels.stored import find

SOI, EOI, SOS, DQT, DRI, DHT, DAC = 0xD8, 0xD9, 0xDA, 0xDB, 0xDD, 0xC4, 0xCC
APP0, APP1, APP2, APP13, APP14, DNL, COM = 0xE0, 0xE1, 0xE2, 0xED, 0xEE, 0xDC, 0xFE
_TABLES = (DQT, DHT, DAC, DRI)
_FRAMES = frozenset(range(0xC0, 0xD0)) - {DHT, 0xC8, DAC}
_SEGMENTS = _FRAMES | {*_TABLES, SOS, DNL, COM, *range(APP0, APP0 + 16)}

_MOST_SCANS = 500  # each is a pass over the whole image, and ten bytes make one
_XMP = b"http://ns.adobe.com/xap/1.0/\0"
_MARKER = re.compile(rb"\xff[\xc0-\xfe]")
_END, _LINE_COUNT = re.compile(b"\xff\xd9"), re.compile(b"\xff\xdc\0\4")
RESTART = re.compile(rb"\xff(?<!\xff\xff)\xff*+[\xd0-\xd7]")  # with any fill bytes before it


class Scan(NamedTuple):
    lead: bytes  # the tables before it, and its own header
    coded: memoryview
    restart_interval: int
    units: int  # what the restart interval counts


class Header:
    """Everything before the first scan."""

    precision: int
    height: int
    width: int

    def __init__(self, file: BinaryIO) -> None:
        if not self._read(file, 2):
            self._check_is_no_thumbnail(file)
        if not self.height:
            file.seek(max(0, find(file, _LINE_COUNT, self._first_scan)))
            if not _LINE_COUNT.match(segment := file.read(6)):
                raise Unreadable("the JPEG's header leaves its height to a DNL marker, which is missing")
            self.height = int.from_bytes(segment[4:])

    def _read(self, file: BinaryIO, position: int) -> bool:
        """Whether the segments followed one another plainly, none of them ending inside a thumbnail."""
        is_plain = position == 2
        self.exif = self.xmp = b""
        self.icc_parts: dict[int, bytes] = {}
        self.kind = 0  # the frame's marker
        self._jfif = False
        self._adobe_transform: int | None = None
        self._tables: list[tuple[int, int]] = []
        for marker, start, end in _header_segments(file, position):
            is_plain, position = is_plain and start == position, end
            if marker in _FRAMES and not self.kind:
                self._read_frame(marker, file.read(end - start - 4))
                self._tables.append((start, end))
            elif marker in _TABLES:
                self._tables.append((start, end))
            elif marker in (APP0, APP1, APP2, APP13, APP14):
                self._read_metadata(marker, body := file.read(end - start - 4))
                is_plain = is_plain and body.rfind(b"\xff\xd8") <= body.rfind(b"\xff\xd9")
            elif marker == SOS:
                self._first_scan = start
                self.has_one_scan = (
                    not self.is_progressive and bool(self.kind) and (end - start - 8) // 2 == len(self.sampling)
                )
                break
        else:
            raise cut_short("it ends before any pixel data")
        if not self.kind:
            raise Unreadable("the JPEG header is damaged: it does not give the image's size")
        return is_plain

    def _check_is_no_thumbnail(self, file: BinaryIO) -> None:
        """A thumbnail's end is followed by the rest of the real header, with a larger frame."""
        end, rest = find(file, _END, self._first_scan), copy.copy(self)
        try:
            rest._read(file, end + 2 if end > 0 else -1)
        except (Unreadable, struct.error):
            return
        if rest.height * rest.width > self.height * self.width:
            raise Unreadable("the JPEG header is damaged: it leads to the thumbnail instead of the picture")

    @property
    def is_progressive(self) -> bool:
        return self.kind & 3 == 2

    @property
    def is_lossless(self) -> bool:
        return self.kind & 3 == 3

    @property
    def is_arithmetic(self) -> bool:
        return bool(self.kind & 8)

    @property
    def colour_space(self) -> str:
        """As libjpeg decides it."""
        if len(self.sampling) == 1:
            return "Y"
        if len(self.sampling) == 4:
            return "YCCK" if self._adobe_transform else "CMYK"
        if self._jfif or self._adobe_transform:
            return "YCbCr"
        return "RGB" if self._adobe_transform == 0 or self._ids == b"RGB" or self.is_lossless else "YCbCr"

    def _read_frame(self, marker: int, body: bytes) -> None:
        self.kind = marker
        self.precision, self.height, self.width, count = struct.unpack_from(">BHHB", body)
        self._ids = body[6::3][:count]
        self.sampling = [divmod(factors, 16) for factors in body[7::3][:count]]
        if count not in (1, 3, 4) or marker & 4:
            raise Unreadable(f"{'hierarchical JPEG' if marker & 4 else f'JPEG with {count} channels'} is not supported")
        if len(self.sampling) < count or not all(1 <= factor <= 4 for pair in self.sampling for factor in pair):
            raise Unreadable("the JPEG header is damaged: its list of channels is not valid")

    def _read_metadata(self, marker: int, body: bytes) -> None:
        if marker == APP0 and body.startswith(b"JFIF\0") and len(body) >= 14:
            self._jfif = True
        elif marker == APP14 and body.startswith(b"Adobe") and len(body) >= 12:
            self._adobe_transform = body[11]
        elif marker == APP1 and body.startswith(b"Exif\0\0"):
            self.exif = self.exif or body
        elif marker == APP1 and body.startswith(_XMP):
            self.xmp = body
        elif marker == APP2 and body.startswith(b"ICC_PROFILE\0") and len(body) > 14:
            self.icc_parts.setdefault(body[12], body[14:])

    def scans(self, data: bytes) -> tuple[list[Scan], bool]:
        """The scans with nothing but their tables between them, and whether they give every coefficient in full."""
        transform = {"YCbCr": 1, "YCCK": 2}.get(self.colour_space, 0)
        lead = [b"\xff\xd8\xff\xee\0\x0eAdobe\0\x64\0\0\0\0%c" % transform]
        for start, end in self._tables:
            table = data[start:end]  # libjpeg needs the height in the frame, even where a DNL marker gave it
            lead.append(table[:5] + self.height.to_bytes(2) + table[7:] if table[1] in _FRAMES else table)
        # Each scan is a pass over its channels, however few bytes it has. Encoders make about ten.
        blocks_left = 2**22 + 64 * len(data) + 32 * sum(self._units([channel]) for channel in range(len(self._ids)))
        missing = [2**64 - 1] * len(self._ids)  # a bit for each coefficient of each channel
        scans: list[Scan] = []
        scan_ends = _scan_ends(data)
        position, restart_interval = self._first_scan, 0
        while any(missing) and (found := _MARKER.search(data, position)) and data[found.start() + 1] != EOI:
            start, marker = found.start(), data[found.start() + 1]
            length = int.from_bytes(data[start + 2 : start + 4]) if marker in _SEGMENTS else 0
            position = start + 2 + length
            if position > len(data) or marker in _FRAMES or marker == SOI:
                break
            if marker in _TABLES:
                lead.append(data[start:position])
            elif marker == SOS and length >= 8:
                if len(scans) == _MOST_SCANS:
                    raise PastLimit(f"the JPEG has more than {_MOST_SCANS} scans, which is past the limit")
                intervals = [int.from_bytes(table[4:6]) for table in lead if table[1] == DRI]
                restart_interval = intervals[-1] if intervals else restart_interval
                header, channels = self._tally(data[start:position], missing)
                blocks_left -= sum(self._units([channel]) for channel in channels)
                if blocks_left < 0:
                    raise PastLimit("the JPEG has far more scans than its size and its data call for")
                start, position = position, scan_ends.index(True, position)
                coded = memoryview(data)[start:position]
                scans.append(Scan(b"".join([*lead, header]), coded, restart_interval, self._units(channels)))
                lead = []
        return scans, not any(missing)

    def _tally(self, header: bytes, missing: list[int]) -> tuple[bytes, list[int]]:
        """Strike off what a scan gives. Returns its header, corrected, and its channels."""
        first, last, precision = header[-3:]
        if not self.is_progressive:
            first, last, precision = 0, 63, 0
            if not self.is_lossless:  # some encoders write zeros here, which only draws a warning
                header = header[:-3] + bytes([first, last, precision])
        ids = header[5:-3:2]
        channels = [channel for channel, identifier in enumerate(self._ids) if identifier in ids]
        if not channels:
            raise Unreadable("the JPEG data is damaged: a scan belongs to none of the image's channels")
        if precision & 15 == 0:
            for channel in channels:
                missing[channel] &= ~((2 << last) - (1 << first))
        return header, channels

    def _units(self, channels: list[int]) -> int:
        side = 1 if self.is_lossless else 8
        across, down = self.sampling[channels[0]] if len(channels) == 1 else (1, 1)
        most_across, most_down = (max(pair[axis] for pair in self.sampling) for axis in (0, 1))
        return -(-self.width * across // (side * most_across)) * -(-self.height * down // (side * most_down))


def _scan_ends(data: bytes) -> bytes:
    """True at each marker that is not part of coded data, and at the end. A regular expression is ten times slower."""
    octets = np.frombuffer(data, np.uint8)
    second = octets[1:]
    is_end = (octets[:-1] == 0xFF) & (second + 1 > 1) & (second & 0xF8 != 0xD0)  # not 0, 0xFF or a restart
    return b"".join([is_end.data, b"\0\1"])


def _header_segments(file: BinaryIO, position: int) -> Iterator[tuple[int, int, int]]:
    """Marker, start and end of each segment, with the file just past its length. Stray bytes are passed over."""
    is_astray = position != 2
    while position >= 0:
        file.seek(position)
        head = file.read(4)
        if len(head) < 4:
            return
        marker, end = head[1], position + 2 + max(2, int.from_bytes(head[2:]))
        if head[0] == 0xFF and marker in _SEGMENTS and (not is_astray or _is_believable(file, position, end)):
            file.seek(position + 4)
            yield marker, position, end
            position, is_astray = end, False
        elif head[:2] == b"\xff\xd8" and not is_astray:
            position += 2
        elif head[:3] == b"\xff\xd8\xff":  # the thumbnail of a metadata segment whose length is wrong
            position = find(file, _END, position)
        elif head[:2] == b"\xff\xff":  # a fill byte
            position += 1
        else:
            position, is_astray = find(file, _MARKER, position + 1), True


def _is_believable(file: BinaryIO, start: int, end: int) -> bool:
    """Whether what looks like a marker among stray bytes is one: another follows it, or it starts a scan."""
    file.seek(start)
    head = file.read(5)
    if head[1] == SOS:
        return len(head) == 5 and end - start == 8 + 2 * head[4]
    if (head[1] in _TABLES and end - start < 1024) or (head[1] in _FRAMES and end - start <= 22):
        return True
    file.seek(end)
    return _MARKER.match(file.read(2)) is not None
