"""The large files that hold a dataset, on a disk or at a URL, and the patterns that name them."""

import contextlib
import io
import os
import stat
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, BinaryIO, TypeVar

from pixfeed._util.thread_pool import ThreadPool
from pixfeed._util.urls import is_url, shown_url
from pixfeed.datasets.paths import Paths, expand_paths
from pixfeed.datasets.splits import Split, files_of_split
from pixfeed.datasets.storage.clients import CONCURRENT_REQUESTS, Version
from pixfeed.datasets.storage.remote import Store
from pixfeed.datasets.storage.secret import Secret, public_options
from pixfeed.io.sources.file_range import Identity, identity_of, replaced

INDEX_SUFFIX = ".pfidx"
_REMOTE_BUFFER = 8 << 20
_MOST_EXTRA_BYTES = 1 << 16

_T = TypeVar("_T")


@dataclass(frozen=True, slots=True)
class DataFile:
    """One version of a file. Every read makes sure that it is still that version."""

    name: str  # an absolute path, or a URL without its secrets
    size: int
    version: Version
    store: Store | None = None  # None for a local file
    url: Secret | None = None
    identity: Identity | None = None  # of a local file. Unlike its version, a new link or owner does not change it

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
                self.check_unchanged(file.fileno())

    def check_unchanged(self, descriptor: int | None = None) -> None:
        """Of a local file."""
        if identity_of(os.stat(self.name if descriptor is None else descriptor)) != self.identity:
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


def open_each(
    paths: Paths,
    extensions: tuple[str, ...],
    split: Split,
    storage_options: Mapping[str, Any] | None,
    examine: Callable[[DataFile], _T],
) -> Iterator[tuple[DataFile, _T]]:
    """The files that `paths` names, in order, each with `examine(file)`. Remote ones are examined several at once."""
    from tqdm import tqdm  # slow to import, and most loaders never come here

    if not isinstance(storage_options, Mapping | None):
        raise TypeError(f"storage_options must be a dict for fsspec, got a {type(storage_options).__name__}")
    store = Store(Secret(dict(storage_options or {}), public_options(storage_options or {})))

    def choose(matches: list[str]) -> list[str]:
        """Several splits may be listed, but a wildcard or a folder must not merge them."""
        known = set(matches)
        matches = [path for path in matches if os.path.splitext(path)[0] not in known]  # a.tar.gz beside a.tar
        return matches if split else files_of_split(matches, None)

    if not (found := list(expand_paths(paths, extensions, store=store, shallow=True, choose=choose))):
        raise ValueError("paths must be a path, URL or pattern, or a list of them, got an empty list")
    found = found if split is None else files_of_split(found, split)

    def opened(path: str) -> tuple[DataFile, _T]:
        file = DataFile.at(path, store)
        return file, examine(file)

    with ThreadPool(CONCURRENT_REQUESTS) as pool:
        results = (pool.map if any(map(is_url, found)) else map)(opened, found)
        yield from tqdm(results, "indexing", len(found), leave=False, unit=" files", disable=None, delay=3)


def shown_files(files: Sequence[DataFile]) -> str:
    return files[0].name + (f" and {len(files) - 1} more" if len(files) > 1 else "")
