"""Table, which joins a table's columns of files and of labels."""

import contextlib
import copy
import functools
import os
import re
import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from pixfeed._util import checks
from pixfeed._util.checks import Array
from pixfeed._util.files import PathLike
from pixfeed._util.pickling import public
from pixfeed._util.urls import is_url
from pixfeed.datasets import items
from pixfeed.datasets.base import Batch, Dataset
from pixfeed.datasets.class_names import check_numbering
from pixfeed.datasets.fingerprints import digest, file_name
from pixfeed.datasets.items import Columns, sample_index
from pixfeed.datasets.labels import taken
from pixfeed.datasets.paths import local_path
from pixfeed.datasets.sizes import confirmed_sizes
from pixfeed.datasets.splits import Split, chosen, merged_error, split_of, training_twin
from pixfeed.datasets.strings import Strings
from pixfeed.datasets.table.cells import Cells
from pixfeed.datasets.table.columns import read_columns
from pixfeed.datasets.table.labels import labels_in

_FILES_TRIED = 8
_SPLIT_COLUMNS = ("split", "set", "subset", "partition", "data set", "dataset")
_TOTAL = re.compile(r"(grand |sub ?)?(totals?|sum|average|mean|count)\s*:?", re.IGNORECASE)


@public()
class Table(Dataset):
    """The images that a table lists, in its order. `dataset[i]` is `(path, label)`.

    A list of indices, a mask or a slice gives a Table of those rows.

    Args:
        path: A CSV, TSV or JSON Lines file, or a pandas, polars or Arrow frame.
        image: The column of file names. A list of columns, or a dict from names to columns, gives a dict of paths.
        label: The column of labels: numbers stay numbers, and names are numbered in sorted order. A list of columns
            of numbers gives a float32 array, such as a multi-hot row; any other list gives a dict. None gives None.
        root: The folder that the file names start from. By default the table's own, or for a frame the current one.
        classes: A list of names gives each its position as its label. A function from a cell's text gives its label:
            `str` keeps captions as they are.
        extension: Added to every file name, for a table of bare ids.
        separator: Each cell lists classes, parted by this, and the label is a multi-hot float32 array.
        split: Keeps the rows whose column "split" has this value, or one of a list of them.

    Attributes:
        classes: The name of each label, or None if the labels are not numbered names.
        labels: Every sample's label.
    """

    def __init__(
        self,
        path: PathLike | Any,
        *,
        image: Columns = "file_name",
        label: str | Sequence[str] | None = None,
        root: PathLike | None = None,
        classes: Iterable[str] | Callable[[str], Any] | None = None,
        extension: str = "",
        separator: str | None = None,
        split: Split = None,
    ) -> None:
        if not isinstance(extension, str):
            raise TypeError(f"extension must be a string, got {checks.shown(extension)}")
        self._image = items.checked_columns("image", image) or ""
        images, names = items.column_names(self._image), checks.names("label", label)
        self._label_columns = names
        self.path = local_path(path, "path") if isinstance(path, str | bytes | os.PathLike) else None
        self._table = copy.copy(path) if self.path is None else os.path.abspath(self.path)
        self.root = os.path.abspath(os.path.dirname(self.path or "") if root is None else local_path(root, "root"))
        columns = read_columns(self._table, [*images, *names], _SPLIT_COLUMNS)
        ending = f".{extension.lstrip('.')}" if extension else ""
        rows = [row for row, cell in enumerate(columns[images[0]].cells) if not self._is_total(cell, ending)]
        columns = {name: column.of_rows(rows) for name, column in columns.items()}
        self._rows = np.array(rows, np.int64)  # each sample's place in the table
        self._sources = {name: self._files(columns[name], ending) for name in images}
        self.labels, self.classes = labels_in([columns[name] for name in names], label, classes, separator, len(rows))
        if self.path and self.classes and classes is None:
            _check_against_training(self.path, images, names[0], separator, self.classes)
        others = [columns[name] for name in _SPLIT_COLUMNS if name in columns and name not in names]
        if (kept := _rows_of_split(others, split, self.path or "the frame")) is not None:
            vars(self).update(vars(self[kept]))
        self._warn_if_absent(images[0])

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, index: Any) -> Any:
        if not isinstance(index, int) and (isinstance(index, slice) or np.ndim(index)):
            return self._part(items.sample_indices(index, len(self._rows)))
        index = sample_index(index, len(self._rows))
        label = self.labels[index]
        if isinstance(self.labels, np.ndarray):
            label = label.copy() if label.ndim else label.item()
        row = {name: self._source(sources[index]) for name, sources in self._sources.items()}
        return items.picked(row, self._image), label

    def __repr__(self) -> str:
        return f"<Table{f' {self.path!r}' if self.path else ''}: {len(self)} images>"

    @functools.cached_property
    def class_to_idx(self) -> dict[str, int]:
        return {name: label for label, name in enumerate(self.classes or ())}

    def column(self, name: str) -> list[Any]:
        """The text of any of the table's columns, for each sample."""
        if self._table is None:
            raise ValueError(
                "this Table is from an earlier release's pickle, which has no other columns; open it again"
            )
        return read_columns(self._table, [*self._sources, name])[name].of_rows(self._rows.tolist()).cells

    def get_batch(self, indices: Array) -> Batch:
        columns = {name: self._take(name, indices) for name in self._sources}
        return items.picked_rows(columns, self._image), taken(self.labels, indices)

    def image_sizes(self) -> Array | None:
        columns = {} if self._table is None else read_columns(self._table, list(self._sources), ("height", "width"))
        sides = [columns[side].of_rows(self._rows.tolist()).cells for side in ("height", "width") if side in columns]
        return confirmed_sizes(self, sides)

    def fingerprint(self) -> str:
        """Of the names without their folders, which may move, and the labels that are numbers."""
        names = ("\0".join(map(file_name, self._take(name, np.arange(len(self._rows))))) for name in self._sources)
        return digest(*names, self.labels.astype("<f8", "C") if isinstance(self.labels, np.ndarray) else "")

    def _part(self, indices: Array) -> "Table":
        part = copy.copy(self)
        part._rows, part.labels = self._rows[indices], taken(self.labels, indices)
        part._sources = {
            name: Strings(each.take(indices)) if isinstance(each, Strings) else list(taken(each, indices))
            for name, each in self._sources.items()
        }
        return part

    def _source(self, cell: Any) -> Any:
        return os.path.join(self.root, cell) if isinstance(cell, str) else cell

    def _take(self, name: str, indices: Array) -> list[Any]:
        if isinstance(sources := self._sources[name], Strings):
            return sources.take(indices, os.path.join(self.root, ""))
        return list(map(self._source, taken(sources, indices)))

    def _is_total(self, cell: Any, ending: str) -> bool:
        """A spreadsheet's row of sums is no sample."""
        is_named_so = isinstance(cell, str) and _TOTAL.fullmatch(cell) is not None
        return is_named_so and not os.path.lexists(self._source(cell + ending))

    def _files(self, column: Cells, ending: str) -> Strings | list[Any]:
        """Names below the root are packed. A frame may also hold the images themselves."""
        column.check_filled()
        if not column.is_text:
            return column.cells
        if url := next((cell for cell in column.cells if "://" in cell and is_url(cell)), None):
            raise column.fault(url, "but a URL is not fetched; download the files, and list their paths")
        names = [cell + ending for cell in column.cells]
        # A table made on Windows has backslashes.
        names = [n.replace("\\", os.sep) if "\\" in n and not os.path.lexists(self._source(n)) else n for n in names]
        return names if any(map(os.path.isabs, names)) else Strings(names)

    def _warn_if_absent(self, name: str) -> None:
        tried = self._take(name, np.linspace(0, len(self._rows) - 1, _FILES_TRIED).astype(np.int64))
        if isinstance(tried[0], str) and not any(map(os.path.exists, tried)):
            advice = "root= names the images' folder, and extension= adds an ending"
            message = f"{self.path or 'the frame'}: its files, such as {tried[0]}, do not exist; {advice}"
            warnings.warn(message, stacklevel=3)


def _rows_of_split(columns: list[Cells], split: Split, where: str) -> list[bool] | None:
    """None for all rows. Of the columns with a fitting name, only "split" may have values of any spelling."""
    for column in (each for each in columns if each.is_text):
        values = sorted(set(column.cells))
        splits = set(filter(None, map(split_of, values)))
        if split is None and len(splits) > 1:
            raise merged_error(f"{where}, column {column.name!r},", values, "To read several, give split= a list")
        if split is not None and (splits or column.name == "split"):
            return list(map(set(chosen(values, split, where)).__contains__, column.cells))
    if split is not None:
        raise ValueError(f"split={split!r} needs a column named 'split', but {where} has none")
    return None


def _check_against_training(path: str, images: list[str], label: str, separator: Any, classes: list[str]) -> None:
    others = None
    if twin := training_twin(path):
        with contextlib.suppress(ValueError, IsADirectoryError):  # it may be of another kind
            column = read_columns(twin, [*images, label])[label]
            column = column.of_rows([row for row, cell in enumerate(column.cells) if cell != ""])
            others = labels_in([column], label, None, separator, len(column.cells))[1]
    advice = "pass classes= the training table's .classes"
    check_numbering(path, classes, twin or "", others or (), advice)
