"""Which samples make up each batch.

An epoch is one sequence of indices, the same on every rank. It is cut into rounds of one batch for each rank, and
rank r takes every world_size-th index of a round, starting at r. A position counts indices of the whole sequence,
so it stays meaningful under another batch size or number of ranks.
"""

import itertools
import operator
from collections.abc import Iterable, Iterator, Sized
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pixfeed import _checks
from pixfeed._checks import Array
from pixfeed.data.block_cache import ReadAhead
from pixfeed.data.blocks import Blocks
from pixfeed.data.samplers import EndlessSampler, shuffled
from pixfeed.data.sharding import Sharding

_HEAD = 64
_REPLAY_CHUNK = 65536


@dataclass(frozen=True)
class Order:
    length: int  # of the dataset
    batch_size: int
    seed: int = 0
    shuffle: bool = False
    drop_last: bool = False
    sampler: Iterable[Any] | None = None
    sharding: Sharding = field(default_factory=Sharding)
    blocks: Blocks | None = None  # of a dataset that is read in blocks

    @property
    def kind(self) -> str:
        """A position means the same only in orders of one kind."""
        if self.sampler is not None:
            return "sampler"
        if not self.shuffle:
            return "sequential"
        return f"shuffled in blocks {self.blocks.digest()}" if self.blocks else "shuffled"

    def sequence(self, epoch: int) -> Array:
        """A whole epoch, where there is no sampler."""
        if not self.shuffle:
            return np.arange(self.length)
        return self.blocks.shuffled(self.seed, epoch) if self.blocks else shuffled(self.length, self.seed, epoch)

    @property
    def round_size(self) -> int:
        return self.batch_size * self.sharding.parts

    def samples_per_rank(self) -> int | None:
        """None if the sampler has no length."""
        if self.sampler is not None and not isinstance(self.sampler, Sized):
            return None
        total = self.length if self.sampler is None else len(self.sampler)
        first = self.sharding.part if self.sharding.mode == "exact" else 0
        return len(range(first, total, self.sharding.parts))

    def batch_count(self) -> int:
        if (samples := self.samples_per_rank()) is None:
            raise TypeError(f"this loader has no len(), because its sampler has none: {_checks.shown(self.sampler)}")
        return samples // self.batch_size if self.drop_last else -(-samples // self.batch_size)


class Epoch:
    """One pass over an order. `head` is the start of its sequence, wherever the pass begins."""

    def __init__(self, order: Order, number: int, position: int = 0) -> None:
        self._order = order
        self.number = number
        self._position = position
        head_size = max(_HEAD, order.sharding.parts)
        self._whole: Array | None = None
        self._seen: Array | None = None
        self._read_ahead: ReadAhead | None = None
        if order.sampler is None:
            self._whole = order.sequence(number)
            self.head = self._whole[:head_size].copy()
        elif isinstance(order.sampler, EndlessSampler):
            self.head = self._take(iter(order.sampler), head_size)
            self._rest = order.sampler._from(position)
        else:
            rest = iter(order.sampler)
            self.head = self._take(rest, head_size)
            self._rest = itertools.chain(self.head.tolist(), rest)
            self._seen = np.zeros(order.length, bool)
            self._position = 0
            while self._position < position and len(self._next(min(_REPLAY_CHUNK, position - self._position))):
                pass

    def batches(self) -> Iterator[Array]:
        """This rank's samples from each round. A dataset that is read in blocks fetches them ahead.

        Each row is (index in the dataset, index of its random draws). They differ only where a sampler repeats a sample
        within an epoch, which must not repeat its crop.
        """
        blocks, sharding = self._order.blocks, self._order.sharding
        if blocks and self._whole is not None:
            own = self._whole[self._position + sharding.part :: sharding.parts]
            self._read_ahead = blocks.read_ahead(own)
        for samples in self._rounds():
            if self._read_ahead:
                self._read_ahead.announce(len(samples))
            yield samples

    def close(self) -> None:
        """Lets go of the blocks. They outlive `batches`, whose last samples are still to be read when it ends."""
        if self._read_ahead:
            self._read_ahead.close()

    def _rounds(self) -> Iterator[Array]:
        order, sharding = self._order, self._order.sharding
        while len(samples := self._next(order.round_size)):
            if sharding.mode == "pad" and (missing := -len(samples) % sharding.parts):
                repeated = np.resize(self.head, missing)
                samples = np.concatenate([samples, np.stack([repeated, repeated], axis=1)])
            own = samples[sharding.part :: sharding.parts]
            if len(own) == order.batch_size or (len(own) and not order.drop_last):
                yield own

    def _next(self, count: int) -> Array:
        """Up to `count` more samples of the sequence, one to a row."""
        start = self._position
        self._position += count
        if self._whole is not None:
            indices = self._whole[start : start + count]
            return np.stack([indices, indices], axis=1)
        indices = self._take(self._rest, count)
        draws = self._order.length + start + np.arange(len(indices))
        if self._seen is not None:
            distinct, first = np.unique(indices, return_index=True)
            new = first[~self._seen[distinct]]
            draws[new] = indices[new]
            self._seen[distinct] = True
        return np.stack([indices, draws], axis=1)

    def _take(self, values: Iterator[Any], count: int) -> Array:
        taken = list(itertools.islice(values, count))
        try:
            indices = list(map(operator.index, taken))
        except TypeError:
            raise TypeError(f"sampler must give one integer at a time, got {_checks.shown(taken)}") from None
        length = self._order.length
        if indices and not 0 <= min(indices) <= max(indices) < length:
            outside = next(index for index in indices if not 0 <= index < length)
            raise IndexError(f"sampler gave index {outside}, outside a dataset of {length} samples")
        return np.array(indices, np.int64)
