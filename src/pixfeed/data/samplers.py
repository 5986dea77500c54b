"""Seeded orders of a dataset's indices. Stored loader states rely on them: they must never change."""

import itertools
from collections.abc import Iterator, Sized

import numpy as np

from pixfeed import _checks
from pixfeed._checks import Array
from pixfeed.pipeline.rng import random_words, resolve_seed

_BLOCK = 1024


def shuffled(length: int, seed: int, epoch: int) -> Array:
    """A uniform permutation: the order of independent 64-bit keys."""
    return np.argsort(random_words((seed, epoch, 0), "shuffle", length), kind="stable")


class EndlessSampler:
    """Uniform indices with replacement, for ever. A loader resumes it at any step without replaying it.

    Args:
        dataset: The dataset, or its length.
        seed: None draws a fresh one.
    """

    def __init__(self, dataset: Sized | int, *, seed: int | None = 0) -> None:
        length = len(dataset) if isinstance(dataset, Sized) else dataset
        self._length = _checks.integer("the dataset's length", length, least=1, most=2**63 - 1)
        self.seed = resolve_seed(seed)
        self.epoch = 0

    def set_epoch(self, epoch: int) -> None:
        """Each epoch is another endless sequence."""
        self.epoch = _checks.integer("epoch", epoch, least=0)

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
