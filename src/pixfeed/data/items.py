"""What a dataset's items look like, and how their labels become a batch."""

import operator
import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from pixfeed import _checks
from pixfeed._checks import Array
from pixfeed.io.source import Source
from pixfeed.pipeline.sources import is_hub_image, unwrapped

Fetched = tuple[Source, Any, str]  # the source, the label, and what to call the sample in an error

_NUMBERS = (int, float, np.number, np.bool_)
_IMAGE_COLUMNS = ("image", "img", "jpg", "jpeg", "png", "webp")
_LABEL_COLUMNS = ("label", "labels", "cls")


def sample_index(index: Any, length: int) -> int:
    """An index into a dataset, counted from the start."""
    try:
        position = operator.index(index)
    except TypeError:
        raise TypeError(f"a dataset's index must be an integer, got {_checks.shown(index)}") from None
    if not -length <= position < length:
        raise IndexError(f"index {position} is outside a dataset of {length} samples")
    return position % length


def fetch(dataset: Any, index: int) -> Fetched:
    item = dataset[index]
    if isinstance(item, tuple | list) and len(item) == 2:
        source, label = item
    elif isinstance(item, Mapping):
        source, label = _columns(item, index)
    else:
        raise TypeError(f"dataset[{index}] must be (source, label), got {_checks.shown(item)}")
    return unwrapped(source), label, sample_name(source, index)


def sample_name(source: Any, index: int) -> str:
    file_name = getattr(source, "filename", None) or getattr(source, "name", None)
    if is_hub_image(source):
        file_name, source = source.get("path"), unwrapped(source)
    if isinstance(source, str | os.PathLike):
        return os.fsdecode(source)
    return f"dataset[{index}] ({file_name})" if file_name else f"dataset[{index}]"


def take(dataset: Any, indices: Array) -> tuple[list[Any], Array | list[Any]] | None:
    """The sources and labels of a whole batch, where they can be had at once and without blocking."""
    if type(dataset) in (list, tuple):
        items = list(map(dataset.__getitem__, indices.tolist()))
        if set(map(type, items)) <= {tuple, list} and set(map(len, items)) == {2}:
            sources, labels = zip(*items, strict=True)
            return list(sources), list(labels)
    # A subclass that gives other items must be indexed.
    owner = next((kind for kind in type(dataset).__mro__ if "__getitem__" in vars(kind)), object)
    return dataset._take(indices) if "_take" in vars(owner) and owner.__module__.startswith("pixfeed.") else None


def _columns(row: Mapping[str, Any], index: int) -> tuple[Any, Any]:
    image = next((name for name in _IMAGE_COLUMNS if name in row), None)
    label = next((name for name in _LABEL_COLUMNS if name in row), None)
    if len(row) == 2 and (image or label):
        first, second = row
        image, label = (first, second) if image == first or label == second else (second, first)
    if image is None or label is None:
        raise TypeError(
            f"dataset[{index}] must be (source, label) or have the columns 'image' and 'label', but it has "
            f"{_checks.shown(list(row))}; rename or select its columns"
        )
    return row[image], row[label]


def collate_labels(labels: list[Any]) -> Array | list[Any]:
    """Numbers as an array, anything else as a list."""
    are_plain = set(map(type, labels)) <= {int, float}  # the usual case, without a Python call for each
    if are_plain or all(isinstance(label, _NUMBERS) or getattr(label, "shape", None) == () for label in labels):
        numbers = np.array(labels)
        if numbers.dtype.kind in "biuf":
            return numbers
    return labels
