"""A dataset of images without labels."""

import functools
import os
from collections.abc import Iterable

import numpy as np

from pixfeed._util.checks import Array
from pixfeed._util.files import PathLike
from pixfeed._util.pickling import public
from pixfeed.datasets.base import Batch, Dataset
from pixfeed.datasets.fingerprints import digest
from pixfeed.datasets.items import sample_index
from pixfeed.datasets.paths import expand_paths
from pixfeed.datasets.strings import Strings


@public()
class Images(Dataset):
    """Images without labels. `dataset[i]` is `(path, None)`.

    Args:
        folder_or_paths: A folder, searched at any depth in sorted order; a pattern such as "*.{jpg,png}"; or a
            list of files, folders and patterns, whose order is kept.

    Attributes:
        paths: The files.
    """

    def __init__(self, folder_or_paths: PathLike | Iterable[PathLike]) -> None:
        here = os.path.join(os.getcwd(), "")
        found = expand_paths(folder_or_paths, argument="folder_or_paths")
        where, self._prefix = "the list", ""
        if isinstance(folder_or_paths, str | os.PathLike):
            where = os.path.abspath(os.path.expanduser(folder_or_paths))
            self._prefix = os.path.join(where, "") if os.path.isdir(where) else ""
            found = expand_paths(where) if self._prefix else map(os.path.abspath, filter(os.path.lexists, found))
        self._names = Strings(os.path.join(here, path).removeprefix(self._prefix) for path in found)
        if not len(self._names):
            raise FileNotFoundError(f"no images found in {where}")

    def __len__(self) -> int:
        return len(self._names)

    def __getitem__(self, index: int) -> tuple[str, None]:
        return self._prefix + self._names[sample_index(index, len(self._names))], None

    def __repr__(self) -> str:
        return f"<Images: {len(self)} files>"

    @functools.cached_property
    def paths(self) -> list[str]:
        return self._names.take(np.arange(len(self._names)), self._prefix)

    def get_batch(self, indices: Array) -> Batch:
        return self._names.take(indices, self._prefix), [None] * len(indices)

    def fingerprint(self) -> str:
        return digest("\0".join(map(os.path.basename, self._names.take(np.arange(len(self._names))))))
