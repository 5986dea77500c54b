"""What the annotated datasets share."""

import os
from collections.abc import Iterator
from typing import Any

from pixfeed._util import checks
from pixfeed.datasets.items import sample_index
from pixfeed.datasets.strings import Strings
from pixfeed.targets import Target


class AnnotatedImages:
    root: str
    _names: Strings  # of the images, relative to the root

    def __len__(self) -> int:
        return len(self._names)

    def __getitem__(self, index: int) -> tuple[str, Target]:
        index = sample_index(index, len(self._names))
        path = os.path.join(self.root, self._names[index])
        return path, self._target(index, path)

    def __iter__(self) -> Iterator[tuple[str, Target]]:
        return map(self.__getitem__, range(len(self._names)))

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.root!r}: {len(self._names)} images>"

    def _target(self, index: int, path: str) -> Target:
        raise NotImplementedError


def existing_folder(name: str, value: Any) -> str:
    if not isinstance(value, str | os.PathLike):
        raise TypeError(f"{name} must be the path of a folder, got {checks.shown(value)}")
    folder = os.path.abspath(os.path.expanduser(os.fsdecode(value)))
    if not os.path.isdir(folder):
        error = NotADirectoryError if os.path.exists(folder) else FileNotFoundError
        raise error(f"{name} must be a folder, but there is none at {folder}")
    return folder
