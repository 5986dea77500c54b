"""Splitting a dataset in two."""

import contextlib
from numbers import Integral
from typing import Any

import numpy as np

from pixfeed._util import checks
from pixfeed._util.checks import Array
from pixfeed.datasets.adapters import Subset
from pixfeed.datasets.base import Dataset
from pixfeed.datasets.classes import class_numbers
from pixfeed.datasets.samplers import random_order
from pixfeed.datasets.shards.shards import Shards
from pixfeed.engine.keys import resolve_seed


def split(
    dataset: Any, fraction: float, *, seed: int | None = 0, stratify: bool | None = None
) -> tuple[Subset, Subset]:
    """Two random parts of a dataset, `(rest, held_out)`, each in the dataset's order and with its `indices`.

    Args:
        dataset: Anything that a loader takes.
        fraction: The share that is held out, or as an integer the number of samples.
        seed: The same seed gives the same parts, on every machine. None draws a fresh one.
        stratify: Hold out the same share of each class. None does so if the dataset is a list or has `labels` or
            `targets`, and they are integers or strings.
    """
    if isinstance(dataset, str | bytes) or not (hasattr(dataset, "__len__") and hasattr(dataset, "__getitem__")):
        raise TypeError(f"dataset must have a len() and items, as ImageFolder(root) does; got {checks.shown(dataset)}")
    length = len(dataset)
    is_count = isinstance(fraction, Integral)
    share = checks.number("fraction", fraction)
    held = int(share) if is_count else round(min(max(share, 0), 1) * length)
    if not 0 < held < length:
        raise ValueError(
            f"fraction must be a share between 0 and 1, or a number of samples, that leaves some of the {length} "
            f"samples in each part; got {fraction!r}"
        )
    seed = resolve_seed(seed)
    classes = _strata(dataset, stratify)
    counts = np.bincount(classes)
    quotas, remainders = np.divmod(counts * held, length)
    ties = random_order(len(counts), (seed, 0, 0), "split ties")
    quotas[np.lexsort((ties, -remainders))[: held - quotas.sum()]] += 1
    order = random_order(length, (seed, 0, 0), "split")
    order = order[np.argsort(classes[order], kind="stable")]
    is_held = np.zeros(length, bool)
    is_held[order] = np.arange(length) < np.repeat(np.cumsum(counts) - counts + quotas, counts)
    return Subset(dataset, np.flatnonzero(~is_held)), Subset(dataset, np.flatnonzero(is_held))


def _strata(dataset: Any, stratify: bool | None) -> Array:
    if stratify is None:
        whole = dataset
        while isinstance(whole, Subset):
            whole = whole.dataset
        if _lists_labels(whole):
            with contextlib.suppress(TypeError):
                return class_numbers(dataset, "")
    elif checks.flag("stratify", stratify):
        return class_numbers(dataset, "stratify=True")
    return np.zeros(len(dataset), np.int64)


def _lists_labels(dataset: Any) -> bool:
    """Whether its labels can be had without reading its images."""
    if isinstance(dataset, Shards):
        return dataset._indexed_labels(slice(None)) is not None
    if isinstance(dataset, Dataset) and type(dataset).all_labels is not Dataset.all_labels:
        return True
    return isinstance(dataset, list | tuple) or hasattr(dataset, "labels") or hasattr(dataset, "targets")
