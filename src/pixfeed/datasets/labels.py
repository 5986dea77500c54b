"""How the labels of a batch's samples become one value."""

import operator
from collections.abc import Callable, Mapping
from typing import Any, Literal

import numpy as np

from pixfeed._util import checks
from pixfeed._util.checks import Array
from pixfeed._util.tensors import as_array
from pixfeed.targets.labels import stacked_class_maps, target_in
from pixfeed.targets.target import Target

Collate = Literal["stack", "yolo"] | Callable[[list[Any]], Any] | None

_NUMBERS = (int, float, np.number, np.bool_)


def check_collate(collate: Any) -> None:
    if not (collate is None or callable(collate) or (isinstance(collate, str) and collate in ("stack", "yolo"))):
        kind = ValueError if isinstance(collate, str) else TypeError
        raise kind(f"collate must be 'stack', 'yolo' or a function of the list of labels, got {checks.shown(collate)}")


def collated(labels: Array | list[Any], collate: Collate, name: Callable[[int], str]) -> Any:
    """`name` gives the sample of a row, for errors."""
    if callable(collate):
        if isinstance(labels, np.ndarray):  # the function gets what indexing the dataset gives
            labels = labels.tolist() if labels.ndim == 1 else list(labels)
        return collate(list(labels))
    if collate == "yolo":
        from pixfeed.targets.joining import yolo_batch

        return yolo_batch(list(map(target_in, labels)), name)
    if isinstance(labels, np.ndarray):
        return labels
    return _stacked(labels, name, "label") if collate else collate_labels(labels)


def with_rows_stacked(labels: Any) -> Any:
    """A list of float32 rows of one length, as a table's numeric columns give, as one array."""
    if not (isinstance(labels, list) and set(map(type, labels)) == {np.ndarray}):
        return labels
    are_rows = {(row.dtype, row.shape) for row in labels} == {(np.dtype(np.float32), (labels[0].size,))}
    return np.array(labels) if are_rows else labels


def taken(values: Array | list[Any], indices: Array) -> Array | list[Any]:
    return values[indices] if isinstance(values, np.ndarray) else list(map(values.__getitem__, indices.tolist()))


def without_rows(labels: Any) -> Any:
    """Collated labels of the same form, for no samples."""
    if isinstance(labels, dict):
        return {key: without_rows(each) for key, each in labels.items()}
    return tuple(map(without_rows, labels)) if isinstance(labels, tuple) else labels[:0]


def collate_labels(labels: list[Any]) -> Array | list[Any]:
    """Numbers as an array, anything else as a list."""
    are_plain = set(map(type, labels)) <= {int, float, bool, np.int64}  # the usual case, without a Python call for each
    if are_plain or all(isinstance(label, _NUMBERS) or getattr(label, "shape", None) == () for label in labels):
        numbers = np.array(labels)
        if numbers.dtype.kind in "biuf":
            return numbers
    return labels


def _stacked(values: list[Any], name: Callable[[int], str], path: str) -> Any:
    """Numbers, arrays and lists of numbers as one array; dicts and tuples entry by entry; anything else as a list.

    Targets that have class maps give those, as one array.
    """
    first, kinds = values[0], set(map(type, values))
    if isinstance(first, Target) and any(getattr(value, "class_map", None) is not None for value in values):
        if len(set(map(_form, values))) > 1:
            raise _unlike(values, name, path)
        return stacked_class_maps(values)
    if isinstance(first, Mapping) or (isinstance(first, tuple) and not all(isinstance(v, _NUMBERS) for v in first)):
        keys = list(first) if isinstance(first, Mapping) else range(len(first))
        try:
            columns = {key: list(map(operator.itemgetter(key), values)) for key in keys}
            are_alike = set(map(len, values)) == {len(keys)}
        except (LookupError, TypeError):
            are_alike = False
        if not are_alike:
            raise _unlike(values, name, path)
        stacked = {key: _stacked(column, name, f"{path}[{key!r}]") for key, column in columns.items()}
        return stacked if isinstance(first, Mapping) else tuple(stacked.values())
    if any(hasattr(kind, "__dlpack__") and kind is not np.ndarray for kind in kinds):
        values = [as_array(path, value) for value in values]
    if not any(map(_holds_numbers, dict(zip(map(type, values), values, strict=True)).values())):
        return values
    try:
        array = np.array(values)
    except ValueError:
        raise _unlike(values, name, path) from None
    if array.dtype.kind in "OSU":
        raise _unlike(values, name, path)
    return array


def _holds_numbers(value: Any) -> bool:
    while isinstance(value, list | tuple) and value:
        value = value[0]
    return value.dtype.kind not in "OSU" if isinstance(value, np.ndarray) else isinstance(value, _NUMBERS)


def _form(value: Any) -> str:
    if isinstance(value, Target):
        return "has no class map" if value.class_map is None else f"has a class map of {np.shape(value.class_map)}"
    if isinstance(value, Mapping):
        return f"has the keys {sorted(map(str, value))}"
    if isinstance(value, list | tuple):
        return f"has {len(value)} entries"
    if isinstance(value, np.ndarray):
        return f"has the shape {value.shape}"
    return "is a number" if isinstance(value, _NUMBERS) else f"is a {type(value).__name__}"


def _unlike(values: list[Any], name: Callable[[int], str], path: str) -> ValueError:
    forms = list(map(_form, values))
    other = next((row for row, form in enumerate(forms) if form != forms[0]), None)
    cause = (
        f"it is {checks.shown(values[0])} in {name(0)}, and not all are numbers in rows of one length"
        if other is None
        else f"it {forms[0]} in {name(0)} and {forms[other]} in {name(other)}"
    )
    return ValueError(f"cannot stack {path}: {cause}; make them alike, or give collate= a function that does")
