"""The class of every sample of a dataset."""

from typing import Any

import numpy as np

from pixfeed._util import checks
from pixfeed._util.checks import Array
from pixfeed.datasets.adapters import labels_of


def class_numbers(dataset: Any, purpose: str) -> Array:
    """The classes that occur, numbered from 0 in sorted order."""
    labels = labels_of(dataset)
    if isinstance(labels, np.ndarray) and labels.ndim == 1:
        is_whole = labels.dtype.kind in "biuUS" or (labels.dtype.kind == "f" and (labels == labels.round()).all())
        if is_whole:
            return np.unique(labels, return_inverse=True)[1]
    if all(isinstance(label, str) for label in labels):
        number_of = {name: number for number, name in enumerate(sorted(set(labels)))}
        return np.fromiter(map(number_of.__getitem__, labels), np.int64, len(labels))
    if all(label is None for label in labels):
        raise TypeError(f"{purpose} needs one class for each sample, but this dataset has no labels")
    first = labels[:3].tolist() if isinstance(labels, np.ndarray) else labels[:3]
    raise TypeError(
        f"{purpose} needs one class for each sample, an integer or a string; the labels begin {checks.shown(first)}"
    )
