"""The large files that hold a dataset, on a disk or at a URL."""

import contextlib
import io
import os
import stat
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, BinaryIO

from pixfeed._util.pickling import part
from pixfeed._util.urls import is_url, shown_url
from pixfeed.datasets.storage.clients import Version
from pixfeed.datasets.storage.remote import Secret, Store
from pixfeed.io.sources.file_range import Identity, identity_of, replaced

INDEX_SUFFIX = ".pfidx"
_REMOTE_BUFFER = 8 << 20
_MOST_EXTRA_BYTES = 1 << 16


@part
@dataclass(eq=False, slots=True)
class DataFile:
    """One version of a file. Every read makes sure that it is still that version."""

    name: str  # an absolute path, or a URL without its secrets
    size: int
    version: Version
    store: Store | None = None  # None for a local file
    url: Secret | None = None
    identity: Identity | None = None  # of a local file
    holds_same: Callable[["DataFile"], bool] | None = None  # whether another version has what its dataset noted of it

    @classmethod
    def at(cls, path: str, store: Store | None) -> "DataFile":
        if not (store and is_url(path)):
            return cls.local(path)
        version = store.stat(path)
        return cls(shown_url(path), version.size or 0, version, store, Secret(path, shown_url(path)))

    @classmethod
    def local(cls, path: str) -> "DataFile":
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            raise ValueError(f"{path}: expected an ordinary file, not a folder, pipe or device")
        version = Version(status.st_size, f"{status.st_mtime_ns} {status.st_ctime_ns}", status.st_mtime)
        return cls(os.path.abspath(path), status.st_size, version, identity=identity_of(status))

    @property
    def path(self) -> str:
        return str(self.url.value) if self.url else self.name

    def beside(self, name: str) -> "DataFile | None":
        """Another file of the same folder, if there is one that may be read. `name` may use {} for this file's."""
        path = self.path.partition("?")[0] if self.store else self.path
        own = path.rpartition("/")[2] if self.store else os.path.basename(path)
        try:
            return DataFile.at(path.removesuffix(own) + name.format(own) + self.path.removeprefix(path), self.store)
        except (FileNotFoundError, PermissionError):
            return None

    def read(self, offset: int, size: int) -> bytes:
        if not self.store:
            with self.open() as file:
                file.seek(offset)
                return file.read(size)
        try:
            data = self.store.read(self.path, offset, size, self.version)
        except ConnectionError as error:
            if self.store.options.is_lost or (self.url and self.url.is_lost):
                advice = "a pickle holds no keys or signatures; open the dataset again, with its storage_options"
                raise ConnectionError(f"{error}; {advice}") from None
            raise
        if data is None:
            raise replaced(self.name)
        return data

    @contextlib.contextmanager
    def open(self, opener: Callable[[str, str], Any] = open) -> Iterator[BinaryIO]:
        """For reading from start to end. A local file is checked afterwards, since it may be written meanwhile."""
        if self.store:
            yield io.BufferedReader(RangeReader(self), _REMOTE_BUFFER)
            return
        with opener(self.name, "rb") as file:
            try:
                yield file
            finally:
                self.check(os.stat(self.name))  # by name, since pyarrow's files may have no fileno

    def check(self, status: os.stat_result, *, may_be_copy: bool = False) -> None:
        """Raises unless a local file with this status is still the same.

        A new mode or link looks like a write that restored the size and date, so the contents decide between them.
        """
        if self.identity is None or (identity := identity_of(status)) == self.identity:
            return
        if identity[:3] != self.identity[:3] and not may_be_copy:
            raise replaced(self.name) from None
        if self.holds_same:
            now = DataFile.local(self.name)
            with contextlib.suppress(ValueError):  # it is no longer sound
                if self.holds_same(now):
                    self.size, self.version, self.identity = now.size, now.version, now.identity
                    return
            raise replaced(self.name) from None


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
