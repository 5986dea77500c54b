"""A dataset listed in a CSV or TSV file."""

import functools
import os
import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from pixfeed._util import checks
from pixfeed._util.checks import Array
from pixfeed._util.files import PathLike
from pixfeed._util.pickling import public
from pixfeed.datasets.base import Batch, Dataset, Labels
from pixfeed.datasets.fingerprints import digest
from pixfeed.datasets.folders import class_names
from pixfeed.datasets.items import sample_index
from pixfeed.datasets.labels import collate_labels
from pixfeed.datasets.spreadsheet import TextColumn, composed, read_columns
from pixfeed.datasets.strings import Strings

_FILES_TRIED = 8


@public()
class Table(Dataset):
    """The images that a CSV or TSV file lists, in its order. `dataset[i]` is `(path, label)`.

    Args:
        path: The table. Its first row that has the column `image` is the header.
        image: The column of file names.
        label: The column of labels: numbers stay numbers, and names are numbered in sorted order. A list of columns
            of numbers gives a float32 array, such as a multi-hot row; any other list gives a dict. None gives None.
        root: The folder that the file names start from. By default, the table's own.
        classes: A list of names gives each its position as its label. A function from a cell's text gives its label:
            `str` keeps captions as they are.
        extension: Added to every file name, for a table of bare ids.

    Attributes:
        classes: The name of each label, or None if the labels are not numbered names.
        labels: Every sample's label.
    """

    def __init__(
        self,
        path: PathLike,
        *,
        image: str,
        label: str | Sequence[str] | None = None,
        root: PathLike | None = None,
        classes: Iterable[str] | Callable[[str], Any] | None = None,
        extension: str = "",
    ) -> None:
        for name, value in ("image", image), ("extension", extension):
            if not isinstance(value, str):
                raise TypeError(f"{name} must be a string, got {checks.shown(value)}")
        names = checks.names("label", label)
        if classes is not None and not (isinstance(label, str) or (names and callable(classes))):
            raise ValueError(f"classes needs label= to name one column, got label={checks.shown(label)}")
        self.path = os.path.expanduser(os.fsdecode(path))
        self.root = os.path.abspath(os.path.dirname(self.path) if root is None else os.path.expanduser(root))
        self._prefix = os.path.join(self.root, "")
        files, *columns = read_columns(self.path, [image, *names])
        files.check_filled()
        ending = f".{extension.lstrip('.')}" if extension else ""
        self._names = Strings(self._file_name(cell + ending) for cell in files.cells)
        self._has_absolute = any(map(os.path.isabs, files.cells))
        self.classes: list[str] | None = None
        self.labels: Labels
        if label is None:
            self.labels = [None] * len(files.cells)
        elif isinstance(label, str):
            self.labels, self.classes = _one_column(columns[0], classes)
        else:
            self.labels = _several_columns(names, columns, classes)
        tried = self._paths(np.linspace(0, len(self._names) - 1, _FILES_TRIED).astype(np.int64))
        if not any(map(os.path.exists, tried)):
            advice = "root= names the images' folder, and extension= adds an ending"
            warnings.warn(f"{self.path}: its files, such as {tried[0]}, do not exist; {advice}", stacklevel=2)

    def __len__(self) -> int:
        return len(self._names)

    def __getitem__(self, index: int) -> tuple[str, Any]:
        index = sample_index(index, len(self._names))
        label = self.labels[index]
        if isinstance(self.labels, np.ndarray):
            label = label.copy() if label.ndim else label.item()
        return os.path.join(self.root, self._names[index]), label

    def __repr__(self) -> str:
        return f"<Table {self.path!r}: {len(self)} images>"

    @functools.cached_property
    def class_to_idx(self) -> dict[str, int]:
        return {name: label for label, name in enumerate(self.classes or ())}

    def get_batch(self, indices: Array) -> Batch:
        if isinstance(self.labels, list):
            return self._paths(indices), list(map(self.labels.__getitem__, indices.tolist()))
        labels = self.labels[indices]
        return self._paths(indices), labels if labels.ndim == 1 else list(labels)

    def fingerprint(self) -> str:
        """Of the names without their folders, which may move, and the labels that are numbers."""
        names = "\0".join(map(os.path.basename, self._names.take(np.arange(len(self._names)))))
        return digest(names, self.labels.astype("<f8") if isinstance(self.labels, np.ndarray) else "")

    def _paths(self, indices: Array) -> list[str]:
        if self._has_absolute:
            return [os.path.join(self.root, name) for name in self._names.take(indices)]
        return self._names.take(indices, self._prefix)

    def _file_name(self, cell: str) -> str:
        """A table made on Windows has backslashes."""
        return cell.replace("\\", os.sep) if "\\" in cell and not os.path.lexists(self._prefix + cell) else cell


def _one_column(column: TextColumn, classes: Any) -> tuple[Labels, list[str] | None]:
    if callable(classes):
        return collate_labels(column.converted(classes)), None
    column.check_filled()
    if classes is None and (numbers := column.numbers()) is not None:
        return numbers, None
    names = column.distinct_names() if classes is None else class_names(classes)
    position = {composed(name): label for label, name in enumerate(names)}
    label_of = {cell: position.get(composed(cell), -1) for cell in dict.fromkeys(column.cells)}
    if unknown := next((cell for cell, label in label_of.items() if label < 0), None):
        raise column.fault(unknown, "which is not in classes")
    return np.fromiter(map(label_of.__getitem__, column.cells), np.int64, len(column.cells)), names


def _several_columns(names: list[str], columns: list[TextColumn], convert: Any) -> Labels:
    values: list[Any] = []
    for column in columns:
        if convert:
            values.append(collate_labels(column.converted(convert)))
        else:
            column.check_filled()
            values.append(column.cells if (numbers := column.numbers()) is None else numbers)
    if all(isinstance(each, np.ndarray) for each in values):
        return np.stack(values, axis=1, dtype=np.float32)
    lists = (each.tolist() if isinstance(each, np.ndarray) else each for each in values)
    return [dict(zip(names, row, strict=True)) for row in zip(*lists, strict=True)]
