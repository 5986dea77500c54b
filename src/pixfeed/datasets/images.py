"""A dataset of images without labels."""

import itertools
import os
from collections.abc import Iterator

import numpy as np

from pixfeed._util import checks
from pixfeed._util.checks import Array
from pixfeed._util.files import read_text
from pixfeed._util.pickling import public
from pixfeed.datasets.base import Batch, Dataset, read_only
from pixfeed.datasets.fingerprints import digest
from pixfeed.datasets.items import sample_index
from pixfeed.datasets.paths import Paths, expand_paths, local_path
from pixfeed.datasets.splits import Split, chosen, merged_error, split_folders
from pixfeed.datasets.strings import Strings
from pixfeed.errors import DecodeError
from pixfeed.io import listing


@public()
class Images(Dataset):
    """Images without classes. `dataset[i]` is `(path, None)`, or `(path, caption)`.

    Args:
        folder_or_paths: A folder, searched at any depth in sorted order; a pattern such as "*.{jpg,png}"; or a
            list of files, folders and patterns, whose order is kept.
        captions: The extension of a text file beside each image, such as ".txt". Its stripped text is the label.
        split: For a folder whose subfolders are splits: one of them, or a list.

    Attributes:
        paths: The files.
    """

    _captions: str | None = None

    def __init__(self, folder_or_paths: Paths, *, captions: str | None = None, split: Split = None) -> None:
        if not isinstance(captions, str | None) or captions == "":
            raise TypeError(f"captions must be an extension such as '.txt', got {checks.shown(captions)}")
        found = expand_paths(folder_or_paths, argument="folder_or_paths", choose=_of_one_split)
        where, self._prefix = "the list", ""
        if isinstance(folder_or_paths, str | os.PathLike):
            where = os.path.abspath(local_path(folder_or_paths, "folder_or_paths"))
            self._prefix = os.path.join(where, "") if os.path.isdir(where) else ""
            found = _in_folder(where, split) if self._prefix else map(os.path.abspath, filter(os.path.lexists, found))
        if split is not None and not self._prefix:
            raise ValueError(f"split={split!r} chooses among the subfolders of a folder, but {where} is none")
        here = os.path.join(os.getcwd(), "")
        paths = (path if os.path.isabs(path) else here + path for path in found)
        self._names = Strings(path.removeprefix(self._prefix) for path in paths)
        if not len(self._names):
            raise FileNotFoundError(f"no images found in {where}")
        self._captions = captions and (captions if captions[0] in "._-" else f".{captions}")
        if self._captions:
            self._check_captions()

    def __len__(self) -> int:
        return len(self._names)

    def __getitem__(self, index: int) -> tuple[str, str | None]:
        path = self._prefix + self._names[sample_index(index, len(self._names))]
        return path, self._caption(path) if self._captions else None

    def __repr__(self) -> str:
        return f"<Images: {len(self)} files>"

    @read_only
    def paths(self) -> list[str]:
        return self._names.take(np.arange(len(self._names)), self._prefix)

    def get_batch(self, indices: Array) -> Batch | None:
        return None if self._captions else (self._names.take(indices, self._prefix), [None] * len(indices))

    def fingerprint(self) -> str:
        return digest("\0".join(map(os.path.basename, self._names.take(np.arange(len(self._names))))))

    def _caption_file(self, path: str) -> str:
        return f"{os.path.splitext(path)[0]}{self._captions}"

    def _caption(self, path: str) -> str:
        try:
            return read_text(file := self._caption_file(path)).replace("\r\n", "\n").strip()
        except ValueError as error:
            raise DecodeError(file, str(error).removeprefix(f"{file}: ")) from None

    def _check_captions(self) -> None:
        files = (self._caption_file(self._prefix + self._names[index]) for index in range(len(self._names)))
        if missing := [file for file in files if not os.path.isfile(file)]:
            raise FileNotFoundError(
                f"{len(missing)} of {len(self._names)} images have no caption file, such as {missing[0]}; add it, "
                "empty if need be, or pass captions= the files' own extension"
            )


def _in_folder(folder: str, split: Split) -> Iterator[str]:
    if split is not None:
        names = chosen(listing.ClassFolders(folder).names, split, folder)
        return expand_paths([os.path.join(folder, name) for name in names])
    found = {each: names for each, names in listing.walk_folders(folder) if names}
    _of_one_split([os.path.join(each, "") for each in found])
    return itertools.chain.from_iterable(itertools.starmap(listing.paths, found.items()))


def _of_one_split(paths: list[str]) -> list[str]:
    """The same paths. An error if the folders at which they part are splits."""
    folders = set(map(os.path.abspath, set(map(os.path.dirname, paths))))
    top = os.path.commonpath(folders or ["."])
    names = sorted({folder[len(top) :].lstrip(os.sep).partition(os.sep)[0] for folder in folders} - {""})
    if len(names) > 1 and (splits := split_folders(top, names)):
        raise merged_error(top, splits, "split= goes with that folder alone, and also takes a list")
    return paths
