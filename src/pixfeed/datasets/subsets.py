"""Splitting a dataset in two."""

import contextlib
from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np

from pixfeed._util import checks
from pixfeed._util.checks import Array
from pixfeed.datasets.adapters import Subset, check_indexed
from pixfeed.datasets.base import Dataset
from pixfeed.datasets.samplers import class_numbers, random_order
from pixfeed.datasets.shards.shards import Shards
from pixfeed.engine.keys import resolve_seed


def split(
    dataset: Any, fraction: float, *, seed: int | None = 0, stratify: bool | None = None, groups: Any = None
) -> tuple[Subset, Subset]:
    """Two random parts of a dataset, `(rest, held_out)`, each in the dataset's order and with its `indices`.

    Args:
        dataset: Anything that a loader takes.
        fraction: The share that is held out, or as an integer the number of samples.
        seed: The same seed gives the same parts, on every machine. None draws a fresh one.
        stratify: Hold out the same share of each class. None does so if the dataset is a list or has `labels` or
            `targets`, and they are integers or strings.
        groups: A value for each sample, such as its patient, or the name of such a column. Samples with one value
            stay together, so the parts have only about the sizes asked for.
    """
    check_indexed(dataset)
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
    if groups is None:
        is_held = _held_samples(classes, held, seed)
    else:
        is_held = _held_groups(_group_numbers(dataset, groups), classes, held, seed)
    return Subset(dataset, np.flatnonzero(~is_held)), Subset(dataset, np.flatnonzero(is_held))


def _held_samples(classes: Array, held: int, seed: int) -> Array:
    length, counts = len(classes), np.bincount(classes)
    quotas, remainders = np.divmod(counts * held, length)
    ties = random_order(len(counts), (seed, 0, 0), "split ties")
    quotas[np.lexsort((ties, -remainders))[: held - quotas.sum()]] += 1
    order = random_order(length, (seed, 0, 0), "split")
    order = order[np.argsort(classes[order], kind="stable")]
    is_held = np.zeros(length, bool)
    is_held[order] = np.arange(length) < np.repeat(np.cumsum(counts) - counts + quotas, counts)
    return is_held


def _held_groups(groups: Array, classes: Array, held: int, seed: int) -> Array:
    """Each class's groups are spread over 0..1 by size, in a random order, and those below one point are held out."""
    _, firsts, sizes = np.unique(groups, return_index=True, return_counts=True)
    if len(sizes) < 2:
        raise ValueError("groups must have at least two different values, since a group is never divided")
    order = random_order(len(sizes), (seed, 0, 0), "split groups")
    by_class = order[np.argsort(classes[firsts][order], kind="stable")]
    own = classes[firsts][by_class]
    totals, places = np.bincount(own, sizes[by_class]), np.empty(len(sizes))
    middles = np.cumsum(sizes[by_class]) - sizes[by_class] / 2
    places[by_class] = (middles - (totals.cumsum() - totals)[own]) / totals[own]
    order = order[np.argsort(places[order], kind="stable")]
    count = np.abs(np.cumsum(sizes[order])[:-1] - held).argmin() + 1
    return np.isin(groups, order[:count])


def _group_numbers(dataset: Any, groups: Any) -> Array:
    """Numbered in the order of their first samples."""
    values = _column(dataset, groups) if isinstance(groups, str) else groups
    if not hasattr(values, "__len__") or isinstance(values, set | Mapping) or len(values) != len(dataset):
        raise ValueError(f"groups must have a value for each of {len(dataset)} samples, got {checks.shown(groups)}")
    numbers: dict[str, int] = {}
    # As text, since a tensor's or Arrow's scalars are not equal by value, nor is one NaN equal to another.
    return np.array([numbers.setdefault(str(value), len(numbers)) for value in values], np.int64)


def _column(dataset: Any, name: str) -> Any:
    if isinstance(dataset, Subset):
        return list(map(_column(dataset.dataset, name).__getitem__, dataset.indices.tolist()))
    if hasattr(dataset, "column_names"):
        return dataset[name][:]
    if not hasattr(dataset, "column"):
        raise TypeError(f"groups={name!r} needs a dataset with columns; give a value for each sample")
    return dataset.column(name)


def _strata(dataset: Any, stratify: bool | None) -> Array:
    if stratify is not None and checks.flag("stratify", stratify):
        return class_numbers(dataset, "stratify=True")
    if stratify is None and _lists_labels(dataset):
        with contextlib.suppress(TypeError):
            return class_numbers(dataset, "")
    return np.zeros(len(dataset), np.int64)


def _lists_labels(dataset: Any) -> bool:
    """Whether its labels can be had without reading its images."""
    if isinstance(dataset, Subset):
        return _lists_labels(dataset.dataset)
    if isinstance(dataset, Shards):
        return dataset._indexed_labels(slice(None)) is not None
    if isinstance(dataset, Dataset) and type(dataset).all_labels is not Dataset.all_labels:
        return True
    return isinstance(dataset, list | tuple) or hasattr(dataset, "labels") or hasattr(dataset, "targets")
