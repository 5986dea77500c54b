"""Checks of what the drawing functions are given: points, boxes and lists of labels."""

import math
from collections.abc import Iterable, Mapping, Set
from numbers import Integral
from typing import Any

from pixfeed._util import checks

Point = tuple[int, int]
Box = tuple[int, int, int, int]


def plain(value: Any) -> Any:
    """An array or a tensor of any framework as Python lists and numbers."""
    return value.tolist() if hasattr(value, "tolist") else value


def _coordinates(name: str, value: Any, count: int, form: str) -> list[float]:
    values = map(plain, checks.items(name, plain(value), count, form))
    # Integers stay integers: as floats, distant ends would lose the digits that place a line in the image.
    return [checks.integer(name, v) if isinstance(v, Integral) else checks.number(name, v) for v in values]


def _nearest(coordinate: float) -> int:
    return coordinate if isinstance(coordinate, int) else math.floor(coordinate + 0.5)


def point(name: str, value: Any) -> Point:
    x, y = _coordinates(name, value, 2, "(x, y)")
    return _nearest(x), _nearest(y)


def box(name: str, value: Any) -> Box:
    x1, y1, x2, y2 = _coordinates(name, value, 4, "(x1, y1, x2, y2)")
    if x2 < x1 or y2 < y1:
        raise ValueError(
            f"{name} must be (x1, y1, x2, y2) with x1 <= x2 and y1 <= y2, got {checks.shown((x1, y1, x2, y2))}"
        )
    return _nearest(x1), _nearest(y1), _nearest(x2), _nearest(y2)


def listed(name: str, value: Any) -> list[Any]:
    values = plain(value)
    if isinstance(values, str | bytes | Mapping | Set) or not isinstance(values, Iterable):
        raise TypeError(f"{name} must be a list or an array, got {checks.shown(value)}")
    return [plain(each) for each in values]


def one_each(name: str, value: Any, count: int, owner: str) -> list[Any]:
    """One entry for each of `count` owners. None gives None for all."""
    values = [None] * count if value is None else listed(name, value)
    if len(values) != count:
        raise ValueError(f"{name} must have one entry per {owner} ({count}), got {len(values)}")
    return values
