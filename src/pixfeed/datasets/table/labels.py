"""A table's labels, from its cells."""

from typing import Any

import numpy as np

from pixfeed._util import checks
from pixfeed.datasets.base import Labels
from pixfeed.datasets.class_names import check_spellings, class_names
from pixfeed.datasets.labels import collate_labels
from pixfeed.datasets.table.cells import Cells, composed
from pixfeed.errors import LimitError

MAX_MULTI_HOT = 2**29  # rows times classes


def labels_in(
    columns: list[Cells], label: Any, classes: Any, separator: str | None, count: int
) -> tuple[Labels, list[str] | None]:
    """The labels, and the class names if they are numbered names. The arguments are Table's."""
    if classes is not None and not (isinstance(label, str) or (columns and callable(classes))):
        raise ValueError(f"classes needs label= to name one column, got label={checks.shown(label)}")
    if separator is not None:
        if not (separator and isinstance(separator, str) and isinstance(label, str)) or callable(classes):
            rule = "separator must be a string such as ' ', with label= one column and classes= no function"
            raise ValueError(f"{rule}; got {checks.shown(separator)}")
        return _multi_hot(columns[0], classes, separator)
    if label is None:
        return [None] * count, None
    return _one_column(columns[0], classes) if isinstance(label, str) else (_several_columns(columns, classes), None)


def _one_column(column: Cells, classes: Any) -> tuple[Labels, list[str] | None]:
    if callable(classes):
        return collate_labels(column.converted(classes)), None
    column.check_filled()
    if not column.is_text:  # a frame's own lists and dicts stay as they are
        if classes is not None:
            raise column.fault(column.cells[0], "which is no name; for lists of classes, pass separator=' '")
        return column.cells, None
    if classes is None and (numbers := column.numbers()) is not None:
        return numbers, None
    return _numbered(column, classes)


def _numbered(column: Cells, classes: Any) -> tuple[Any, list[str]]:
    if classes is None:
        classes = sorted(set(map(composed, set(column.cells))))
        advice = "pass classes= a function that gives both one label, a list that has both, or str for captions"
        check_spellings(f"{column.where}, column {column.name!r}", classes, advice)
    names = class_names(classes)
    position = {composed(name): label for label, name in enumerate(names)}
    label_of = {cell: position.get(composed(cell), -1) for cell in dict.fromkeys(column.cells)}
    if unknown := next((cell for cell, label in label_of.items() if label < 0), None):
        raise column.fault(unknown, "which is not in classes")
    return np.fromiter(map(label_of.__getitem__, column.cells), np.int64, len(column.cells)), names


def _multi_hot(column: Cells, classes: Any, separator: str) -> tuple[Labels, list[str] | None]:
    """An empty cell has no class. Whole numbers are the classes' own numbers."""
    listed = [_entries(cell, separator) for cell in column.cells]
    rows = [row for row, names in enumerate(listed) for _ in names]
    entries = column.of_rows(rows)
    entries.cells = [name for names in listed for name in names]
    if bracketed := next((name for name in entries.cells if name.startswith("[")), None):
        raise entries.fault(bracketed, f"which starts a list; write the names alone, parted by {separator!r}")
    if classes is None and all(name.isdecimal() and len(name) < 10 for name in entries.cells):
        numbers, names = np.array(list(map(int, entries.cells)), np.int64), None
    else:
        numbers, names = _numbered(entries, classes)
    width = int(numbers.max(initial=0)) + 1 if names is None else len(names)
    if len(listed) * width > MAX_MULTI_HOT:
        size = f"{len(listed)} rows of {width} classes"
        raise LimitError(column.where, f"{size} are past the limit of {MAX_MULTI_HOT}; see classes= and separator=")
    labels = np.zeros((len(listed), width), np.float32)
    labels[rows, numbers] = 1
    return labels, names


def _entries(cell: Any, separator: str) -> list[str]:
    parts = map(str, cell) if isinstance(cell, list) else str(cell).split(separator)
    return list(filter(None, map(str.strip, parts)))


def _several_columns(columns: list[Cells], convert: Any) -> Labels:
    values: list[Any] = []
    for column in columns:
        if convert:
            values.append(collate_labels(column.converted(convert)))
        else:
            column.check_filled()
            values.append(column.cells if not column.is_text or (numbers := column.numbers()) is None else numbers)
    if all(isinstance(each, np.ndarray) for each in values):
        return np.stack(values, axis=1, dtype=np.float32)
    lists = (each.tolist() if isinstance(each, np.ndarray) else each for each in values)
    return [dict(zip((column.name for column in columns), row, strict=True)) for row in zip(*lists, strict=True)]
