"""The large files that hold a dataset, on a disk or at a URL, and the patterns that name them."""

import io
import os
import stat
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, BinaryIO, TypeVar

from pixfeed._util.urls import is_http, is_url, shown_url
from pixfeed.datasets.paths import Paths, expand_paths
from pixfeed.datasets.storage.read_pool import ReadPool
from pixfeed.datasets.storage.remote import CONCURRENT_REQUESTS, Store
from pixfeed.errors import DecodeError

INDEX_SUFFIX = ".pfidx"
_REMOTE_BUFFER = 8 << 20
_MOST_EXTRA_BYTES = 1 << 16

_T = TypeVar("_T")


@dataclass(frozen=True, slots=True)
class DataFile:
    path: str  # absolute, or a URL
    size: int
    version: str  # changes with the contents
    store: Store | None  # None for a local file

    @classmethod
    def at(cls, path: str, store: Store) -> "DataFile":
        return cls(path, *store.stat(path), store) if is_url(path) else cls.local(path)

    @classmethod
    def local(cls, path: str) -> "DataFile":
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            raise ValueError(f"{path}: expected an ordinary file, not a folder, pipe or device")
        return cls(os.path.abspath(path), status.st_size, f"{status.st_mtime_ns} {status.st_ctime_ns}", None)

    @property
    def name(self) -> str:
        return shown_url(self.path)

    def beside(self, name: str) -> "DataFile | None":
        """Another file of the same folder, if there is one that may be read. `name` may use {} for this file's."""
        path = self.path.partition("?")[0] if is_http(self.path) else self.path
        own = path.rpartition("/")[2] if self.store else os.path.basename(path)
        other = path.removesuffix(own) + name.format(own) + self.path.removeprefix(path)
        try:
            return DataFile.at(other, self.store) if self.store else DataFile.local(other)
        except (FileNotFoundError, PermissionError):
            return None

    def read(self, offset: int, size: int) -> bytes:
        if self.store:
            return self.store.read(self.path, offset, size)
        with open(self.path, "rb") as file:
            file.seek(offset)
            data = file.read(size)
        if len(data) < size:
            raise DecodeError(self.name, "the file was cut short after the dataset was opened")
        return data

    def open(self) -> BinaryIO:
        """For reading from start to end."""
        return io.BufferedReader(RangeReader(self), _REMOTE_BUFFER) if self.store else open(self.path, "rb")


class RangeReader(io.RawIOBase):
    """A seekable file. Each request takes a little more than was asked, for small columns that follow a large one."""

    def __init__(self, file: DataFile) -> None:
        self._file, self._position = file, 0
        self._first, self._fetched = 0, memoryview(b"")

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._file.size)[whence]
        return self._position

    def read(self, size: int = -1) -> Any:
        start, left = self._position, max(0, self._file.size - self._position)
        size = left if size < 0 else min(size, left)
        self._position += size
        if not self._first <= start <= self._first + len(self._fetched) - size:
            more = min(size // 16, _MOST_EXTRA_BYTES, left - size)
            self._first, self._fetched = start, memoryview(self._file.read(start, size + more))
        return self._fetched[start - self._first :][:size]

    def readinto(self, buffer: Any) -> int:
        data = self.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)


def open_each(
    paths: Paths, extension: str, storage_options: Mapping[str, Any] | None, examine: Callable[[DataFile], _T]
) -> Iterator[tuple[DataFile, _T]]:
    """The files that `paths` names, in order, each with `examine(file)`. Remote ones are examined several at once."""
    from tqdm import tqdm  # slow to import, and most loaders never come here

    if not isinstance(storage_options, Mapping | None):
        raise TypeError(f"storage_options must be a dict for fsspec, got a {type(storage_options).__name__}")
    store = Store(storage_options or {})
    if not (found := list(expand_paths(paths, (extension,), store=store, shallow=True))):
        raise ValueError("paths must be a path, URL or pattern, or a list of them, got an empty list")

    def opened(path: str) -> tuple[DataFile, _T]:
        file = DataFile.at(path, store)
        return file, examine(file)

    with ReadPool(CONCURRENT_REQUESTS) as pool:
        results = (pool.map if any(map(is_url, found)) else map)(opened, found)
        yield from tqdm(results, "indexing", len(found), leave=False, unit=" files", disable=None, delay=3)


def shown_files(files: Sequence[DataFile]) -> str:
    return files[0].name + (f" and {len(files) - 1} more" if len(files) > 1 else "")
