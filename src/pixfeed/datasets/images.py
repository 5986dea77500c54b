"""A dataset of images without labels."""

import functools
import glob
import os
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from pixfeed._util import checks
from pixfeed._util.checks import Array
from pixfeed._util.files import PathLike
from pixfeed.datasets.base import Batch, Dataset, Labels
from pixfeed.datasets.fingerprints import digest, label_text
from pixfeed._util.pickling import public
from pixfeed.datasets.items import sample_index
from pixfeed.datasets.strings import Strings
from pixfeed.io.listing import IMAGE_EXTENSIONS, walk_images


@public()
class Images(Dataset):
    """Images without labels. `dataset[i]` is `(path, None)`.

    Args:
        folder_or_paths: A folder, searched at any depth in sorted order; a glob pattern; or a list of files and
            folders, whose order is kept.

    Attributes:
        paths: The files.
    """

    def __init__(self, folder_or_paths: PathLike | Iterable[PathLike]) -> None:
        if isinstance(folder_or_paths, str | os.PathLike):
            where = os.path.abspath(os.path.expanduser(os.fsdecode(folder_or_paths)))
            self._prefix = os.path.join(where, "") if os.path.isdir(where) else ""
            self._names = Strings(path.removeprefix(self._prefix) for path in _found_at(where))
        elif isinstance(folder_or_paths, Iterable) and not isinstance(folder_or_paths, bytes | set | frozenset):
            where, self._prefix = "the list", ""
            self._names = Strings(_listed(folder_or_paths))
        else:
            raise TypeError(f"folder_or_paths must be a folder or a list of paths, got {checks.shown(folder_or_paths)}")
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


def _found_at(where: str) -> Iterable[str]:
    if os.path.isdir(where):
        return walk_images(where)
    found = [where] if os.path.exists(where) else sorted(glob.glob(where, recursive=True))
    return (path for path in found if path.lower().endswith(IMAGE_EXTENSIONS))


def _listed(paths: Iterable[Any]) -> Iterator[str]:
    here = os.path.join(os.getcwd(), "")
    for each in paths:
        if not isinstance(each, str | os.PathLike):
            raise TypeError(f"folder_or_paths must hold paths, got {checks.shown(each)}")
        path = os.path.expanduser(os.fsdecode(each))
        path = path if os.path.isabs(path) else os.path.join(here, path)
        # Asking the disk about each of a million files would take long.
        if not path.lower().endswith(IMAGE_EXTENSIONS) and os.path.isdir(path):
            yield from walk_images(path)
        else:
            yield path
