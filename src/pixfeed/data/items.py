"""What a dataset's items look like, and how their labels become a batch."""

import operator
from typing import Any

import numpy as np

from pixfeed import _checks
from pixfeed._checks import Array


def sample_index(index: Any, length: int) -> int:
    """An index into a dataset, counted from the start."""
    try:
        position = operator.index(index)
    except TypeError:
        raise TypeError(f"a dataset's index must be an integer, got {_checks.shown(index)}") from None
    if not -length <= position < length:
        raise IndexError(f"index {position} is outside a dataset of {length} samples")
    return position % length


def collate_labels(labels: list[Any]) -> Array | list[Any]:
    """Numbers as an array, anything else as a list."""
    if all(isinstance(label, int | float | np.number | np.bool_) for label in labels):
        return np.array(labels)
    return labels
