"""What a dataset and its items look like."""

import operator
import os
import sys
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from pixfeed._util import checks
from pixfeed._util.checks import Array
from pixfeed.engine.sources import is_picture
from pixfeed.io.file_range import FileRange
from pixfeed.io.source import Source, is_hub_image, unwrapped

Fetched = tuple[Source, Any, str]  # the source, the label, and what to call the sample in an error

_ENCODED = (str, os.PathLike, bytes, bytearray, memoryview, FileRange)
_IMAGE_COLUMNS = ("image", "img", "jpg", "jpeg", "png", "webp")
_LABEL_COLUMNS = ("label", "labels", "cls")


def check_indexed(dataset: Any) -> None:
    is_indexed = hasattr(dataset, "__len__") and hasattr(dataset, "__getitem__")
    # torch's IterableDataset inherits a __getitem__ that only raises.
    unindexed = getattr(getattr(sys.modules.get("torch.utils.data"), "IterableDataset", None), "__getitem__", None)
    if isinstance(dataset, Iterable) and (not is_indexed or getattr(type(dataset), "__getitem__", 0) is unindexed):
        raise TypeError(
            f"dataset must have a len() and an index, but {checks.shown(dataset)} can only be iterated; read tar "
            "files with Shards and Hugging Face files with Parquet, or batch any iterable in order with pipe.stream"
        )
    if isinstance(dataset, str | bytes) or not is_indexed:
        raise TypeError(
            "dataset must have a len() and items of (source, label), as ImageFolder(root) does; "
            f"got {checks.shown(dataset)}"
        )


def check_unchanged(dataset: Any) -> None:
    if hasattr(type(dataset), "_check_unchanged"):
        dataset._check_unchanged()


def sample_index(index: Any, length: int) -> int:
    """An index into a dataset, counted from the start."""
    try:
        position = operator.index(index)
    except TypeError:
        raise TypeError(f"a dataset's index must be an integer, got {checks.shown(index)}") from None
    if not -length <= position < length:
        raise IndexError(f"index {position} is outside a dataset of {length} samples")
    return position % length


def fetch(dataset: Any, index: int) -> Fetched:
    item = dataset[index]
    if isinstance(item, tuple | list) and len(item) == 2:
        source, label = item
    elif _is_source(item):
        source, label = item, None
    elif isinstance(item, Mapping):
        source, label = _columns(item, index)
    else:
        raise TypeError(f"dataset[{index}] must be (source, label) or a source, got {checks.shown(item)}")
    return unwrapped(source), label, sample_name(source, index)


def _is_source(item: Any) -> bool:
    if isinstance(item, Mapping):
        return is_hub_image(item) and item.keys() <= {"bytes", "path"}
    return isinstance(item, _ENCODED) or is_picture(item) or hasattr(item, "read") or getattr(item, "ndim", 0) > 1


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
        kinds = set(map(type, items))
        if all(issubclass(kind, _ENCODED) or kind is np.ndarray for kind in kinds):
            return items, [None] * len(items)
        if kinds <= {tuple, list} and set(map(len, items)) == {2}:
            sources, labels = zip(*items, strict=True)
            return list(sources), list(labels)
    # A subclass that gives other items must be indexed.
    owner = next((kind for kind in type(dataset).__mro__ if "__getitem__" in vars(kind)), object)
    return dataset._take(indices) if "_take" in vars(owner) and owner.__module__.startswith("pixfeed.") else None


def _columns(row: Mapping[str, Any], index: int) -> tuple[Any, Any]:
    image = next((name for name in _IMAGE_COLUMNS if name in row), None)
    label = next((name for name in _LABEL_COLUMNS if name in row), None)
    if len(row) == 1 and image:
        return row[image], None
    if len(row) == 2 and (image or label):
        first, second = row
        image, label = (first, second) if image == first or label == second else (second, first)
    if image is None or label is None:
        raise TypeError(
            f"dataset[{index}] must be (source, label) or have the columns 'image' and 'label', but it has "
            f"{checks.shown(list(row))}; rename or select its columns"
        )
    return row[image], row[label]
