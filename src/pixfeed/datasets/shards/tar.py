"""The members of a tar archive. tarfile takes ten times as long, and is silent about one cut between two members."""

import contextlib
import os
import zlib
from collections.abc import Iterator
from typing import BinaryIO

from pixfeed.errors import DecodeError

RECORD = 512
_ZEROS = bytes(RECORD)
_FILES = b"0\x007"  # type flags; the others are folders, links, devices and extensions
_WITHOUT_DATA = b"123456"
_EXTENSIONS = b"xXL"
_MAX_EXTENSION = 1 << 20
_COMPRESSED = {b"\x1f\x8b": "gzip", b"BZh": "bzip2", b"\xfd7zXZ": "xz", b"\x28\xb5\x2f\xfd": "zstd"}
_ADLER_MODULUS = 65521


def members(file: BinaryIO, size: int, name: str) -> Iterator[tuple[bytes, int, int]]:
    """The name, offset and size of each ordinary file. `file` stands at that member's data, and may be read."""
    position, zeros, last = 0, 0, b""
    extended: dict[bytes, bytes] = {}
    while position + RECORD <= size:
        file.seek(position)
        header = file.read(RECORD)
        start = position + RECORD
        # Archives that were joined go on after the zeros that end each of them.
        if header == _ZEROS:
            position, zeros = start, zeros + 1
            continue
        try:
            length = _checked_size(header)
            if (kind := header[156]) in _EXTENSIONS:
                if length > _MAX_EXTENSION:
                    raise ValueError
                if start + length <= size:
                    data = file.read(length)
                    extended |= {b"path": data.partition(b"\0")[0]} if kind == ord("L") else _pax_records(data)
            elif extended and (length := int(extended.get(b"size", length))) < 0:
                raise ValueError
        except (ValueError, IndexError):
            if zeros > 1 and last and not _holds_more(file):
                return
            raise DecodeError(name, _damage(header, position, last)) from None
        zeros = 0
        if kind in _WITHOUT_DATA or (kind == 0 and _name(header).endswith(b"/")):
            length = 0  # whatever its header says
        elif kind in _FILES:
            last = extended.get(b"path") or _name(header)
            if start + length > size:
                raise DecodeError(name, f"the file is cut short: it ends inside {os.fsdecode(last)}")
            yield last, start, length
        if extended and kind not in _EXTENSIONS:
            extended = {}
        position = start + (length + RECORD - 1) // RECORD * RECORD
    if not zeros:
        file.seek(0)
        if not position and (head := file.read(RECORD)):
            raise DecodeError(name, _damage(head, 0, last))
        where = f"after {os.fsdecode(last)}" if last else "before its first member"
        raise DecodeError(name, f"the file is cut short: it ends {where}, without the zeros that end a tar archive")


def _holds_more(file: BinaryIO) -> bool:
    """Whether a header or another end marker lies ahead. Then the zeros before were damage, and not the end."""
    ending = b""
    while record := file.read(RECORD):
        ending = ending[-RECORD:] + record
        with contextlib.suppress(ValueError, IndexError):
            return _checked_size(record) >= 0
    return ending == 2 * _ZEROS


def _checked_size(header: bytes) -> int:
    # The checksum is the sum of the bytes, with spaces in its own place. Adler-32 holds such a sum, plus one.
    total = (zlib.adler32(header) & 0xFFFF) - (zlib.adler32(header[148:156]) & 0xFFFF) + 8 * ord(" ")
    if (total - int(header[148:156].partition(b"\0")[0], 8)) % _ADLER_MODULUS:
        raise ValueError
    if header[124] == 0x80:  # GNU's form for sizes of 8 GiB and more
        return int.from_bytes(header[125:136])
    if (size := int(header[124:136].partition(b"\0")[0] or b"0", 8)) < 0:
        raise ValueError
    return size


def _name(header: bytes) -> bytes:
    name = header[:100].partition(b"\0")[0]
    if header[345] and header[257:263] == b"ustar\0":
        return header[345:500].partition(b"\0")[0] + b"/" + name
    return name


def _pax_records(data: bytes) -> dict[bytes, bytes]:
    """Each record is its own length, a space, key=value and a line feed."""
    records, start = {}, 0
    while start < len(data) and data[start]:
        space = data.index(b" ", start)
        if (end := start + int(data[start:space])) <= space:
            raise ValueError
        key, _, value = data[space + 1 : end - 1].partition(b"=")
        records[key], start = value, end
    return records


def _damage(header: bytes, position: int, last: bytes) -> str:
    if position:
        return f"the tar header at byte {position} is damaged" + (f", after {os.fsdecode(last)}" if last else "")
    for magic, method in _COMPRESSED.items():
        if header.startswith(magic):
            return f"it is compressed with {method}, so its samples cannot be reached one by one; decompress it"
    return "not a tar archive"
