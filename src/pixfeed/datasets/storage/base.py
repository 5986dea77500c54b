"""What the datasets that lie in a few large files share."""

import contextlib
import functools
import os
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar

from pixfeed._util.thread_pool import ThreadPool
from pixfeed._util.urls import is_url
from pixfeed.datasets.base import Dataset
from pixfeed.datasets.paths import Paths, expand_paths
from pixfeed.datasets.splits import Split, files_of_split
from pixfeed.datasets.storage.blocks import Blocks
from pixfeed.datasets.storage.clients import CONCURRENT_REQUESTS
from pixfeed.datasets.storage.data_files import DataFile
from pixfeed.datasets.storage.remote import Store

_T = TypeVar("_T")


class FileDataset(Dataset):
    _files: list[DataFile]
    _blocks: Blocks | None
    _takes_copies = False  # whether `_holds_same` is strict enough to vouch for a file with another date

    def __iter__(self) -> Iterator[tuple[Any, Any]]:
        return self._blocks.cache.in_order(self.__getitem__) if self._blocks else super().__iter__()

    @property
    def paths(self) -> list[str]:
        return [file.path for file in self._files]

    def check_unchanged(self) -> None:
        for file in self._files:
            if not file.store:
                with contextlib.suppress(FileNotFoundError):  # it is reported with its samples
                    file.check(os.stat(file.name), may_be_copy=self._takes_copies)

    def get_blocks(self) -> Blocks | None:
        return self._blocks

    @property
    def _where(self) -> str:
        return self._files[0].name + (f" and {len(self._files) - 1} more" if len(self._files) > 1 else "")

    def _holds_same(self, number: int, file: DataFile) -> bool:
        """Whether a new version of one of its files has the samples where they were."""
        raise NotImplementedError

    def _open(
        self,
        paths: Paths,
        extensions: tuple[str, ...],
        split: Split,
        storage_options: Mapping[str, Any] | None,
        examine: Callable[[DataFile], _T],
    ) -> Iterator[tuple[DataFile, _T]]:
        """Adds the files that `paths` names, and gives each with `examine(file)`. Remote ones go several at once."""
        from tqdm import tqdm  # slow to import, and most loaders never come here

        if not isinstance(storage_options, Mapping | None):
            raise TypeError(f"storage_options must be a dict for fsspec, got a {type(storage_options).__name__}")
        store = Store(storage_options or {})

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

        self._files = []
        with ThreadPool(CONCURRENT_REQUESTS) as pool:
            results = (pool.map if any(map(is_url, found)) else map)(opened, found)
            for file, result in tqdm(
                results, "indexing", len(found), leave=False, unit=" files", disable=None, delay=3
            ):
                file.holds_same = functools.partial(self._holds_same, len(self._files))
                self._files.append(file)
                yield file, result
