"""Seeded orders of a dataset's indices. Stored loader states rely on them: they must never change."""

import itertools
from collections.abc import Iterator, Sized
from typing import Any

import numpy as np

from pixfeed._util import checks
from pixfeed._util.checks import Array
from pixfeed._util.pickling import public
from pixfeed.datasets.adapters import labels_of
from pixfeed.engine.keys import random_words, resolve_seed

_BLOCK = 1024


def shuffled(length: int, seed: int, epoch: int) -> Array:
    return random_order(length, (seed, epoch, 0), "shuffle")


def random_order(length: int, key: tuple[int, ...], purpose: str) -> Array:
    """A uniform permutation: the order of independent 64-bit keys."""
    return np.argsort(random_words(key, purpose, length), kind="stable")


@public()
class BalancedSampler:
    """As many indices as the dataset has samples, with every class equally often, in a new order each epoch.

    Within an epoch a class repeats a sample only once it has used all the others.

    Args:
        dataset: Its labels must be integers or strings. They come from `labels` or `targets`, or else from its items.
        seed: It must be the same on every rank. None draws a fresh one.
    """

    def __init__(self, dataset: Any, *, seed: int | None = 0) -> None:
        if isinstance(dataset, str | bytes) or not isinstance(dataset, Sized) or not len(dataset):
            raise TypeError(f"dataset must be a dataset with samples, got {checks.shown(dataset)}")
        self._classes = class_numbers(dataset, "BalancedSampler")
        self.seed = resolve_seed(seed)
        self.epoch = 0

    def set_epoch(self, epoch: int) -> None:
        """A loader calls this itself."""
        self.epoch = checks.integer("epoch", epoch, least=0)

    def __len__(self) -> int:
        return len(self._classes)

    def __iter__(self) -> Iterator[int]:
        key, length, counts = (self.seed, self.epoch, 0), len(self._classes), np.bincount(self._classes)
        by_class = random_order(length, key, "balanced samples")
        by_class = by_class[np.argsort(self._classes[by_class], kind="stable")]
        turns, places = np.divmod(random_order(length, key, "balanced order"), len(counts))
        classes = random_order(len(counts), key, "balanced classes")[places]
        indices = by_class[(np.cumsum(counts) - counts)[classes] + turns % counts[classes]]
        return itertools.chain.from_iterable(indices[at : at + _BLOCK].tolist() for at in range(0, length, _BLOCK))

    def __repr__(self) -> str:
        return f"<BalancedSampler: {len(self)} samples of {self._classes.max() + 1} classes, seed={self.seed}>"


@public()
class EndlessSampler:
    """Uniform indices with replacement, for ever. A loader resumes it at any step without replaying it.

    Args:
        dataset: The dataset, or its length.
        seed: None draws a fresh one.
    """

    def __init__(self, dataset: Sized | int, *, seed: int | None = 0) -> None:
        length = len(dataset) if isinstance(dataset, Sized) else dataset
        self._length = checks.integer("the dataset's length", length, least=1, most=2**63 - 1)
        self.seed = resolve_seed(seed)
        self.epoch = 0

    def set_epoch(self, epoch: int) -> None:
        """Each epoch is another endless sequence."""
        self.epoch = checks.integer("epoch", epoch, least=0)

    def __iter__(self) -> Iterator[int]:
        return self._from(0)

    def __repr__(self) -> str:
        return f"EndlessSampler({self._length}, seed={self.seed})"

    def _from(self, position: int) -> Iterator[int]:
        first, offset = divmod(position, _BLOCK)
        seed, epoch, length = self.seed, self.epoch, np.uint64(self._length)
        # The remainder's bias is length / 2**64.
        blocks = (random_words((seed, epoch, block), "endless", _BLOCK) % length for block in itertools.count(first))
        return itertools.islice(itertools.chain.from_iterable(map(np.ndarray.tolist, blocks)), offset, None)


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
