"""A Target inside a label: alone, or in a tuple or dict beside what concerns the whole image."""

import operator
from collections.abc import Mapping
from itertools import chain, compress, repeat
from typing import Any

import numpy as np

from pixfeed._util.checks import Array
from pixfeed.targets.target import Target

DEPTH = 3  # as in (label, {"objects": [target]})
SCALARS = frozenset((int, float, bool, str, bytes, type(None), np.int64))
_LOOKED_AT = 16  # of a list's entries; a long one holds tokens or numbers
_VALUES, _FIRST_ENTRIES = operator.methodcaller("values"), operator.itemgetter(slice(_LOOKED_AT))


def nested_entries(value: Any) -> list[tuple[Any, Any]]:
    """The keys or positions, and the values, of a dict or of the start of a tuple or list."""
    if isinstance(value, Mapping):
        return list(value.items())
    return list(enumerate(value[:_LOOKED_AT])) if isinstance(value, list | tuple) else []


def _target_paths(label: Any, depth: int = DEPTH) -> list[tuple[Any, ...]]:
    """The keys that lead to each Target."""
    if isinstance(label, Target):
        return [()]
    if not depth or SCALARS.issuperset(map(type, label.values() if type(label) is dict else [label])):
        return []
    entries = ((key, entry) for key, entry in nested_entries(label) if type(entry) not in SCALARS)
    return [(key, *path) for key, entry in entries for path in _target_paths(entry, depth - 1)]


def hold_targets(labels: list[Any]) -> bool:
    """Whether any label holds one. It goes level by level, so that no Python runs for each."""
    for _ in range(DEPTH + 1):
        kinds, nested = list(map(type, labels)), list[Any]()
        for kind in set(kinds):
            if issubclass(kind, Target):
                return True
            if issubclass(kind, Mapping | list | tuple):
                entries = _VALUES if issubclass(kind, Mapping) else _FIRST_ENTRIES
                nested += chain.from_iterable(map(entries, compress(labels, map(operator.is_, kinds, repeat(kind)))))
        labels = nested
    return False


def target_in(label: Any) -> Target | None:
    if isinstance(label, Target):
        return label
    if len(paths := _target_paths(label)) > 1:
        raise ValueError(f"a label may hold one Target, got {len(paths)}; put all of an image's annotations in one")
    for key in paths[0] if paths else ():
        label = label[key]
    return label if paths else None


def with_target(label: Any, target: Target) -> Any:
    """A copy of a label that holds a Target, with this one in its place."""
    if isinstance(label, Target):
        return target
    key = _target_paths(label)[0][0]
    entry = with_target(label[key], target)
    if isinstance(label, Mapping):
        return {**label, key: entry}
    return getattr(label, "_make", type(label))([*label[:key], entry, *label[key + 1 :]])


def stacked_class_maps(targets: list[Target]) -> Array:
    """As losses take them: int64, unless they hold floats. One that was never read, in a failed sample, is empty."""
    maps = [each.class_map if isinstance(each.class_map, np.ndarray) else np.zeros((0, 0), int) for each in targets]
    return np.stack(maps, dtype=None if any(each.dtype.kind == "f" for each in maps) else np.int64, casting="unsafe")
