"""Every image's size: as a dataset states it, or from its header and then kept in the cache folder."""

import contextlib
import functools
import hashlib
import os
import sys
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from pixfeed._util.checks import Array, Size
from pixfeed._util.files import cache_folder, replacing
from pixfeed._util.thread_pool import ThreadPool
from pixfeed.datasets.adapters import blocks_of
from pixfeed.datasets.base import Dataset
from pixfeed.datasets.fingerprints import digest
from pixfeed.errors import DecodeError
from pixfeed.io import info
from pixfeed.io.sources.file_range import FileRange
from pixfeed.io.sources.source import is_hub_image

UNKNOWN = (0, 0)

_CHUNK = 256
_COMPARED = 5
_QUIET_SECONDS = 2  # before the progress bar appears in a log


def size_or_unknown(size_of: Callable[[Any], Size], source: Any) -> Size:
    """UNKNOWN for a bad file, which is reported when a loader comes to it."""
    try:
        return UNKNOWN if source is None else size_of(source)
    except DecodeError:
        return UNKNOWN


def read_source(dataset: Dataset, index: int) -> Any:
    """None if the dataset cannot read it."""
    try:
        return dataset.read_sample(index)[0]
    except (ConnectionError, TimeoutError):
        raise
    except (DecodeError, OSError):
        return None


def image_sizes(dataset: Dataset, size_of: Callable[[Any], Size], reading: str, threads: int) -> Array:
    """A row of (height, width) for each sample. `reading` names the options that `size_of` depends on."""
    if (stated := dataset.image_sizes()) is not None or not len(dataset):
        return np.ascontiguousarray([] if stated is None else stated, np.int32).reshape(len(dataset), 2)
    from tqdm import tqdm

    scan = _Scan(dataset, size_of, reading)
    delay = 0 if sys.stderr and sys.stderr.isatty() else _QUIET_SECONDS
    bar = tqdm(desc="Reading image sizes", total=len(dataset), unit=" images", leave=False, delay=delay, mininterval=1)
    with bar, ThreadPool(threads) as pool:
        for count in pool.map(scan.read_chunk, range(0, len(dataset), _CHUNK)):
            bar.update(count)
    scan.save()
    return scan.sizes


def confirmed_sizes(dataset: Dataset, columns: list[Any]) -> Array | None:
    """Heights and widths as an (N, 2) array, if a few headers agree. They may be a box's, or an original's."""
    try:
        sizes = np.array(columns, np.float64).T
    except (TypeError, ValueError):
        return None
    if sizes.shape != (len(dataset), 2) or not ((sizes >= 1) & (sizes < 2**31)).all():
        return None
    for index in np.linspace(0, len(sizes) - 1, _COMPARED).astype(int).tolist():
        with contextlib.suppress(DecodeError):
            source = dataset.read_sample(index)[0]
            header = info(next(iter(source.values())) if type(source) is dict and not is_hub_image(source) else source)
            if [header.height, header.width] != sizes[index].tolist():
                return None
    return sizes.astype(np.int32)


class _Scan:
    """The cache file holds sorted keys and their sizes. A key changes with its file, and 0 stands for none."""

    def __init__(self, dataset: Dataset, size_of: Callable[[Any], Size], reading: str) -> None:
        self._dataset, self._size_of, self._has_news = dataset, size_of, False
        self._keys, self.sizes = np.zeros(len(dataset), np.uint64), np.zeros((len(dataset), 2), np.int32)
        # Samples that are stored in blocks are slow to reach, so they are known by their index.
        blocks = blocks_of(dataset)
        self._identity = digest(dataset.fingerprint(), blocks.cache.sizes.astype("<i8")) if blocks else ""
        first = self._identity or _path_of(next(self._sources(range(1)))) or ""
        self._path = cache_folder() / "sizes" / f"{digest(reading, first)}.npy"
        try:
            self._kept_keys, packed = np.load(self._path)
            self._kept_sizes = packed.view(np.int32).reshape(-1, 2)
        except (OSError, ValueError, EOFError):
            self._kept_keys, self._kept_sizes = np.zeros(1, np.uint64), np.zeros((1, 2), np.int32)

    def read_chunk(self, start: int) -> int:
        indices, stat = range(start, min(start + _CHUNK, len(self._keys))), functools.cache(os.stat)
        for index, source in zip(indices, self._sources(indices), strict=True):
            key = np.uint64(_key(self._identity, index) if self._identity else _file_key(source, stat))
            place = self._kept_keys[:-1].searchsorted(key)
            if key and self._kept_keys[place] == key:
                self._keys[index], self.sizes[index] = key, self._kept_sizes[place]
                continue
            size = size_or_unknown(self._size_of, read_source(self._dataset, index) if self._identity else source)
            self.sizes[index] = size
            if key and size != UNKNOWN:
                self._keys[index], self._has_news = key, True
        return len(indices)

    def save(self) -> None:
        """A cache that cannot be written costs only time."""
        del self._kept_keys, self._kept_sizes
        if self._has_news:
            table = np.stack([self._keys, self.sizes.view(np.uint64)[:, 0]]).take(self._keys.argsort(), axis=1)
            with contextlib.suppress(OSError):
                self._path.parent.mkdir(parents=True, exist_ok=True)
                with replacing(self._path) as file:
                    np.save(file, table)

    def _sources(self, indices: range) -> Iterator[Any]:
        """One at a time, where each may hold pixels."""
        if self._identity:
            return iter([None] * len(indices))
        batch = self._dataset.get_batch(np.array(indices))
        return iter(batch[0]) if batch else (read_source(self._dataset, index) for index in indices)


def _path_of(source: Any) -> str | None:
    if isinstance(source, FileRange):
        return source.path
    return os.path.abspath(source) if isinstance(source, str | os.PathLike) else None


def _file_key(source: Any, stat: Callable[[str], os.stat_result]) -> int:
    if (path := _path_of(source)) is None:
        return 0
    try:
        status = stat(path)
    except (OSError, ValueError):
        return 0
    return _key(path, getattr(source, "offset", 0), status.st_size, status.st_mtime_ns)


def _key(*parts: Any) -> int:
    return int.from_bytes(hashlib.blake2b(ascii(parts).encode(), digest_size=8).digest())
