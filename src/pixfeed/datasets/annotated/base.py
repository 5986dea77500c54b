"""What the annotated datasets share."""

import os
from collections.abc import Collection, Iterable
from typing import Any

from pixfeed._util import checks
from pixfeed._util.checks import Size
from pixfeed.datasets.base import Dataset
from pixfeed.datasets.items import sample_index
from pixfeed.datasets.splits import chosen, other_words, split_of
from pixfeed.datasets.strings import Strings
from pixfeed.io import info
from pixfeed.targets import Target


class SeveralSplitsError(ValueError):
    names: Collection[str] = ()


class AnnotatedImages(Dataset):
    root: str
    _names: Strings  # of the images, relative to the root
    _orient: bool | None = None
    _faults: list[tuple[str, str]] | None = None  # `pixfeed check` sets a list, to see every one

    def __len__(self) -> int:
        return len(self._names)

    def __getitem__(self, index: int) -> tuple[str, Target]:
        index = sample_index(index, len(self._names))
        path = self._path(index)
        return path, self._target(index, path)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.root!r}: {len(self._names)} images>"

    def _path(self, index: int) -> str:
        return os.path.join(self.root, self._names[index])

    def _mask_path(self, index: int) -> str | None:
        return None

    def _target(self, index: int, path: str) -> Target:
        raise NotImplementedError

    def _recorded_size(self, path: str, size: Size) -> Size:
        """Some tools show the upright picture but record the stored size, so a stated `orient` overrules it."""
        if self._orient is not None:
            header = info(path, orient=self._orient)
            if header.orientation > 4 and size == (header.width, header.height):
                return header.height, header.width
        return size

    def _refuse(self, where: str, cause: object, kind: type[Exception] = ValueError) -> None:
        """For one faulty annotation. If this returns, the caller leaves it out and goes on."""
        if self._faults is None:
            raise kind(f"{where}: {cause}") from None
        self._faults.append((where, str(cause)))


def checked_path(name: str, value: Any) -> str:
    if not isinstance(value, str | os.PathLike):
        raise TypeError(f"{name} must be a path, got {checks.shown(value)}")
    return os.path.abspath(os.path.expanduser(os.fsdecode(value)))


def existing_folder(name: str, value: Any) -> str:
    if not os.path.isdir(folder := checked_path(name, value)):
        error = NotADirectoryError if os.path.exists(folder) else FileNotFoundError
        raise error(f"{name} must be a folder, but there is none at {folder}")
    return folder


def checked_orient(orient: Any) -> bool | None:
    return None if orient is None else checks.flag("orient", orient)


def chosen_split(names: Collection[str], split: str | None, where: str) -> str:
    """The one of `names` that is `split`, or spells it another way, as "valid" does "val"."""
    found = sorted(names) if split is None else chosen(sorted(names), split, where)
    if split is None or len(found) > 1:
        example = min(found, key=lambda name: (split_of(name) != "train", name))
        advice = f"choose one, as in split={example!r}"
        error = SeveralSplitsError(f"{where} holds the splits {checks.shown(found)}; {advice}")
        error.names = found
        raise error
    return found[0]


def own_split(folder: str) -> str | None:
    """The split that a folder is, as `valid` and Darknet's `obj_train_data` are, and `my_test_project` is not."""
    return split_of(folder) if other_words(folder) in ((), ("obj",)) else None


def rows_of_split(splits: list[str | None], split: str | None, where: str) -> list[int]:
    """`splits` has each sample's, or None. Without `split`, they must all be of one kind."""
    names = set(filter(None, splits))
    if split is None and len({split_of(name) or name for name in names}) < 2:
        return list(range(len(splits)))
    wanted = chosen_split(names, split, where)
    return [row for row, name in enumerate(splits) if name == wanted]


def splits_of_paths(names: Iterable[str]) -> list[str | None]:
    """For each relative path, its first folder that is named as a split."""
    folders = list(map(os.path.dirname, names))
    found = {folder: next(filter(split_of, folder.replace(os.sep, "/").split("/")), None) for folder in set(folders)}
    return [found[folder] for folder in folders]
