"""The forms of a dataset's items, and how each is divided into a source and a label."""

import operator
import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Number
from typing import Any

import numpy as np

from pixfeed import _core
from pixfeed._util import checks
from pixfeed._util.checks import Array
from pixfeed._util.pickling import part
from pixfeed._util.urls import shown_url
from pixfeed.io.sources.source import is_hub_image

# One column; a list of columns, each under its own name; or a dict from names to columns.
Columns = str | Sequence[str] | Mapping[str, str]

_IMAGE_COLUMNS = ("image", "img", "jpg", "jpeg", "png", "webp", "video")
_LABEL_COLUMNS = ("label", "labels", "cls")


def sample_index(index: Any, length: int) -> int:
    """An index into a dataset, counted from the start."""
    try:
        position = operator.index(index)
    except TypeError:
        raise TypeError(f"a dataset's index must be an integer, got {checks.shown(index)}") from None
    if not -length <= position < length:
        raise IndexError(f"index {position} is outside a dataset of {length} samples")
    return position % length


def sample_indices(indices: Any, length: int) -> Array:
    """Several indices, counted from the start: a list of them, a mask or a slice."""
    rows = np.arange(*indices.indices(length)) if isinstance(indices, slice) else np.asarray(indices)
    if rows.dtype == bool and rows.shape == (length,):
        return np.flatnonzero(rows)
    if rows.size and rows.dtype.kind not in "iu":
        raise TypeError(f"indices must be integers, or a mask of {length}; got {checks.shown(indices)}")
    if rows.size:
        sample_index(rows.min(), length), sample_index(rows.max(), length)
    return rows.astype(np.int64) % max(length, 1)


def default_name(source: Any, index: int) -> str:
    """What to call a sample in an error, if its dataset does not say."""
    if type(source) is str:
        return shown_url(source)
    file_name = getattr(source, "filename", None) or getattr(source, "name", None)
    if is_hub_image(source):
        file_name = source.get("path")
        source = file_name if source.get("bytes") is None else None
    if isinstance(source, str | os.PathLike):
        return shown_url(os.fsdecode(source))
    return f"dataset[{index}] ({shown_url(str(file_name))})" if file_name else f"dataset[{index}]"


def checked_columns(argument: str, columns: Any) -> str | dict[str, str] | None:
    """One column as it is, and several as a dict from names to columns."""
    if isinstance(columns, str | None):
        return columns
    names = checks.names(argument, columns)
    if not isinstance(columns, Mapping):
        return dict(zip(names, names, strict=True))
    checks.names(argument, list(dict.fromkeys(columns.values())))
    return dict(columns)


def column_names(columns: str | dict[str, str] | None) -> list[str]:
    if isinstance(columns, dict):
        return list(dict.fromkeys(columns.values()))
    return [] if columns is None else [columns]


def picked(row: Mapping[str, Any], columns: str | dict[str, str] | None) -> Any:
    if isinstance(columns, dict):
        return {name: row[column] for name, column in columns.items()}
    return None if columns is None else row[columns]


def picked_rows(values: Mapping[str, list[Any]], columns: str | dict[str, str]) -> list[Any]:
    """`picked` for each row, given a list for each column."""
    if isinstance(columns, str):
        return values[columns]
    rows = zip(*map(values.__getitem__, columns.values()), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in rows]


@part
@dataclass(frozen=True)
class Selection:
    """Which entries of a row are its source and its label. None stands for the usual ones."""

    image: str | dict[str, str] | None = None
    label: str | dict[str, str] | None = None
    source_names: tuple[str, ...] = ()  # the pictures that the pipeline takes, if it takes a dict
    orients: bool = field(default=True, compare=False)  # whether the pipeline turns files upright

    @property
    def is_given(self) -> bool:
        return bool(self.image or self.label)

    def divide(self, item: Any, index: int) -> tuple[Any, Any]:
        if isinstance(item, Mapping):
            if not self.is_given and is_hub_image(item) and item.keys() <= {"bytes", "path"}:
                return item, None
            image, label = self.columns(item, index)
            return picked(item, image), picked(item, label)
        if self.is_given:
            raise TypeError(f"image= and label= choose from a dict, but dataset[{index}] is {checks.shown(item)}")
        if isinstance(item, tuple | list) and item:
            return item[0], item[1] if len(item) == 2 else tuple(item[1:]) or None
        if isinstance(item, tuple | list | Number | None):
            raise TypeError(f"dataset[{index}] must be (source, label) or a source, got {checks.shown(item)}")
        return item, None

    def divide_all(self, items: list[Any], indices: list[int]) -> tuple[list[Any], Array | list[Any]]:
        if len(items) != len(indices):
            raise ValueError(f"__getitems__ must give an item for each of {len(indices)} indices, got {len(items)}")
        if not self.is_given and (pairs := _core.take_pairs(items, np.arange(len(items)))):
            return pairs
        items = list(map(self.divide, items, indices))
        return [item[0] for item in items], [item[1] for item in items]  # zip's iterators would set off the collector

    def columns(self, row: Collection[str], index: int) -> tuple[str | dict[str, str], str | dict[str, str] | None]:
        """The image and label columns of a row that has the columns `row`."""
        for argument, columns in ("image", self.image), ("label", self.label):
            if missing := [name for name in column_names(columns) if name not in row]:
                raise ValueError(f"dataset[{index}] has no {missing[0]!r}; {argument}= must be among {list(row)}")
        image = self.image
        if not image and self.source_names and all(name in row for name in self.source_names):
            image = {name: name for name in self.source_names}
        is_chosen = bool(image)
        rest = [name for name in row if name not in column_names(image) + column_names(self.label)]
        image = image or next((name for name in _IMAGE_COLUMNS if name in rest), None)
        label = self.label or next((name for name in _LABEL_COLUMNS if name in rest), None)
        rest = [name for name in rest if name not in (image, label)]
        if len(rest) == 1 and bool(image) != bool(label):
            image, label = image or rest[0], label or rest[0]
        if image is None or (label is None and rest and not is_chosen):
            raise TypeError(
                f"dataset[{index}] must be (source, label) or have the columns 'image' and 'label', but it has "
                f"{list(row)[:30]}; choose among them with the Loader's image= and label="
            )
        return image, label


USUAL = Selection()
