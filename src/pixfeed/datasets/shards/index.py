"""Where a shard's samples lie. An index comes from the cache, from beside the shard, or from reading the shard."""

import contextlib
import hashlib
import itertools
import json
import math
import os
import re
import warnings
import zlib
from array import array
from dataclasses import dataclass

import numpy as np

from pixfeed._util.checks import Array
from pixfeed._util.files import cache_folder, replacing
from pixfeed._util.pickling import part
from pixfeed.datasets.shards import tar
from pixfeed.datasets.shards.members import NO_NUMBER, holds_integer, integer_in
from pixfeed.datasets.storage.data_files import INDEX_SUFFIX, DataFile
from pixfeed.errors import DecodeError

VERSION = 1
_MAGIC = b"pixfeed shard index\n"
_KEYS_PER_CHUNK = 256
_MAX_CHUNK_BYTES = 1 << 28
_MAX_NUMBER_BYTES = 64
_FIELDS = 5
_SIGNATURE = re.compile(r"(?:^|&)(?:x-(?:amz|goog)-[^=]*|sig|s[et]|sk\w+|signature|expires|policy|token)=[^&]*", re.I)
# The key ends at the first dot of the file's name. Hidden files and webdataset's __metadata__ are no samples.
_MEMBER = re.compile(rb"(?!__[^/]*__(?:/|\Z)|__[^/]*__\Z|__MACOSX/)((?:.*/)?[^./]+)\.([^/]*)", re.DOTALL)


@part
@dataclass(frozen=True, slots=True)
class Keys:
    """The names of a shard's samples. Only errors need them, so they stay compressed."""

    chunks: list[bytes]

    def __getitem__(self, sample: int) -> str:
        chunk, place = divmod(sample, _KEYS_PER_CHUNK)
        return os.fsdecode(zlib.decompressobj().decompress(self.chunks[chunk], _MAX_CHUNK_BYTES).split(b"\0")[place])


@dataclass(frozen=True)
class TarIndex:
    """The arrays have an entry for each member, in the archive's order."""

    suffixes: list[str]
    keys: Keys
    sample: Array
    suffix: Array  # the place in `suffixes`
    record: Array  # the offset of the data, in tar records
    size: Array
    number: Array  # the value of a member such as "cls"; otherwise NO_NUMBER

    def __len__(self) -> int:
        return int(self.sample[-1]) + 1 if len(self.sample) else 0

    def to_bytes(self, stamp: str) -> bytes:
        """The magic line, a line of JSON, the deflated arrays, the chunks of keys, and a CRC-32 of all that."""
        steps = np.diff(self.sample, prepend=0), np.diff(self.record, prepend=0)
        table = np.array([*steps, self.suffix, self.size, self.number], "<i8")
        # Bytes of equal weight deflate best side by side.
        parts = [zlib.compress(table.view(np.uint8).reshape(-1, 8).T.tobytes(), 3), *self.keys.chunks]
        header = {"version": VERSION, "stamp": stamp, "members": len(self.sample), "suffixes": self.suffixes}
        data = b"".join([_MAGIC, json.dumps(header | {"parts": list(map(len, parts))}).encode(), b"\n", *parts])
        return data + zlib.crc32(data).to_bytes(4, "little")

    @classmethod
    def from_bytes(cls, data: bytes, stamp: str, shard_size: int) -> "TarIndex | None":
        """None if it is damaged, of another version, or for other contents."""
        if not data.startswith(_MAGIC) or zlib.crc32(data[:-4]).to_bytes(4, "little") != data[-4:]:
            return None
        line, _, body = data[len(_MAGIC) : -4].partition(b"\n")
        with contextlib.suppress(ValueError, KeyError, TypeError, zlib.error):
            header = json.loads(line)
            count = header["members"]
            if header["version"] != VERSION or header["stamp"] != stamp or not 0 <= count <= shard_size // tar.RECORD:
                return None
            bounds = itertools.pairwise(itertools.accumulate(header["parts"], initial=0))
            packed, *chunks = (body[start:end] for start, end in bounds)
            planes = np.frombuffer(zlib.decompressobj().decompress(packed, 8 * _FIELDS * count + 1), np.uint8)
            table = np.ascontiguousarray(planes.reshape(8, _FIELDS * count).T).view("<i8").reshape(_FIELDS, count)
            sample, record = np.cumsum(table[:2], axis=1)
            suffix, size, number = table[2:]
            in_range = (table[0] <= 1) & (suffix < len(header["suffixes"])) & (size <= shard_size - record * tar.RECORD)
            if in_range.all() and (table[:4] >= 0).all():
                return cls(header["suffixes"], Keys(chunks), sample, suffix, record, size, number)
        return None


def scan(file: DataFile) -> TarIndex:
    """As in webdataset, a sample is a run of members whose names agree up to the first dot."""
    rows, chunks = array("q"), []
    keys: list[bytes] = []
    known: dict[bytes, tuple[int, bool]] = {}
    seen: set[int] = set()
    sample, current = -1, None
    with file.open() as stream:
        for name, offset, size in tar.members(stream, file.size, file.name):
            if not (match := _MEMBER.fullmatch(name)):
                continue
            key, suffix = match[1], match[2].lower()
            if key != current:
                if len(keys) == _KEYS_PER_CHUNK:
                    chunks.append(zlib.compress(b"\0".join(keys)))
                    keys.clear()
                keys.append(key)
                sample, current, seen = sample + 1, key, set()
            if suffix not in known:
                known[suffix] = len(known), holds_integer(os.fsdecode(suffix))
            place, is_integer = known[suffix]
            if place in seen:
                raise DecodeError(file.name, f"sample {os.fsdecode(key)} has {os.fsdecode(name)} twice")
            seen.add(place)
            number = integer_in(stream.read(size)) if is_integer and size <= _MAX_NUMBER_BYTES else NO_NUMBER
            rows.extend((sample, place, offset // tar.RECORD, size, number))
    chunks.append(zlib.compress(b"\0".join(keys)))
    columns = np.frombuffer(rows, np.int64).reshape(-1, _FIELDS).T
    return TarIndex(list(map(os.fsdecode, known)), Keys(chunks), *columns)


def portable_stamp(file: DataFile) -> str:
    """What a copy keeps. The first header holds a member's date, or in a packed shard a digest of all the members."""
    return f"{file.size} {hashlib.sha256(file.read(0, min(file.size, 2 * tar.RECORD))).hexdigest()[:16]}"


def index_of(file: DataFile) -> TarIndex:
    portable = portable_stamp(file)
    stamp = f"{portable} {file.version.tag or file.version.modified}"
    # Whoever signs a URL anew still means the same file, but the rest of a query may choose the file.
    address = file.name + _SIGNATURE.sub("", file.path.partition("?")[2]) if file.store else file.name
    cached = cache_folder() / "shards" / (hashlib.sha256(os.fsencode(address)).hexdigest()[:32] + INDEX_SUFFIX)
    has_version = file.version.tag or file.version.modified
    with contextlib.suppress(OSError):
        if has_version and (index := TarIndex.from_bytes(cached.read_bytes(), stamp, file.size)) is not None:
            return index
    index = _index_beside(file, portable)
    if index is not None and not file.store:
        return index
    index = scan(file) if index is None else index
    try:
        cached.parent.mkdir(parents=True, exist_ok=True)
        with replacing(cached) as output:
            output.write(index.to_bytes(stamp))
    except OSError as error:
        message = f"shard indexes cannot be kept in {cached.parent} ({error.strerror}); set PIXFEED_CACHE to a folder"
        warnings.warn(message, stacklevel=1)
    return index


def _index_beside(file: DataFile, stamp: str) -> TarIndex | None:
    if (beside := file.beside("{}" + INDEX_SUFFIX)) is None or beside.size > file.size:
        return None
    # An edit may keep the size and the first header.
    if (file.version.modified or 0) > (beside.version.modified or math.inf):
        if file.store:
            message = "an index that is older than its shard is not used, so the shard is read whole once"
            warnings.warn(f"{message}; upload the {INDEX_SUFFIX} files after the shards", stacklevel=1)
        return None
    return TarIndex.from_bytes(beside.read(0, beside.size), stamp, file.size)
