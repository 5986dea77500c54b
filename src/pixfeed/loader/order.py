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

from pixfeed._util import checks
from pixfeed._util.checks import Array
from pixfeed.datasets.samplers import EndlessSampler, shuffled
from pixfeed.datasets.storage.block_cache import ReadAhead
from pixfeed.datasets.storage.blocks import Blocks
from pixfeed.loader.failure_limit import ALWAYS_ENOUGH
from pixfeed.loader.ranks import Sharding
from pixfeed.loader.user_samplers import keeps_ranks_apart

_HEAD = 64
_REPLAY_CHUNK = 65536
_DRAWS_PER_RANK = 2**44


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
    repeats: int = 1  # each index comes this often in a row, and the epoch keeps its length

    @property
    def kind(self) -> str:
        """A position means the same only in orders of one kind."""
        if self.sampler is not None or not self.shuffle:
            kind = "sequential" if self.sampler is None else "sampler"
        else:
            kind = f"shuffled in blocks {self.blocks.digest()}" if self.blocks else "shuffled"
        return kind if self.repeats == 1 else f"{kind} with {self.repeats} repeats"

    def sequence(self, epoch: int) -> Array:
        """A whole epoch, where there is no sampler."""
        places = np.arange(self.length) // self.repeats
        if not self.shuffle:
            # With repeats an epoch reaches only a part of the dataset, and the next goes on from there.
            reach, length = -(-self.length // self.repeats), max(self.length, 1)
            return (places + epoch * reach % length) % length
        order = self.blocks.shuffled(self.seed, epoch) if self.blocks else shuffled(self.length, self.seed, epoch)
        return order[places]

    def sampled(self, position: int = 0) -> Iterator[Any]:
        """An epoch of the sampler. Only an EndlessSampler can start at a later position."""
        first, offset = divmod(position, self.repeats)
        sampler: Any = self.sampler
        indices: Iterator[Any] = sampler._from(first) if isinstance(sampler, EndlessSampler) else iter(sampler)
        if self.repeats == 1:
            return indices
        repeated = itertools.chain.from_iterable(map(itertools.repeat, indices, itertools.repeat(self.repeats)))
        if not isinstance(self.sampler, Sized):
            return itertools.islice(repeated, offset, None)
        # The sampler is read to its end, so that its generator is left as a replay of this epoch would leave it.
        unused = itertools.compress(indices, itertools.repeat(False))
        return itertools.chain(itertools.islice(repeated, len(self.sampler)), unused)

    @property
    def first_draw(self) -> int:
        """Where each rank has its own sampler, another rank may have the same sample, and must crop it otherwise."""
        if self.sampler is None or self.sharding.parts > 1 or keeps_ranks_apart(self.sampler):
            return 0
        rank = getattr(self.sampler, "rank", None)
        return (rank if isinstance(rank, int) else self.sharding.rank) * _DRAWS_PER_RANK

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
            raise TypeError(f"this loader has no len(), because its sampler has none: {checks.shown(self.sampler)}")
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
        start_size = ALWAYS_ENOUGH * order.sharding.parts if order.sharding.in_step else head_size
        if order.sampler is None:
            self._whole = order.sequence(number)
            self._start = self._whole[:start_size]
        elif isinstance(order.sampler, EndlessSampler):
            self._start = self._take(order.sampled(), start_size)
            self._rest = order.sampled(position)
        else:
            rest = order.sampled()
            self._start = self._take(rest, start_size)
            self._rest = itertools.chain(self._start.tolist(), rest)
            self._seen = np.zeros(order.length, bool)
            self._position = 0
            while self._position < position and len(self._next(min(_REPLAY_CHUNK, position - self._position))):
                pass
        self.head = self._start[:head_size]

    def spares(self) -> tuple[Array, Array]:
        """Indices that a resumed pass also knows: the head, and as many of this rank's first as may fail."""
        return self.head, self._start[self._order.sharding.part :: self._order.sharding.parts]

    def batches(self) -> Iterator[Array]:
        """This rank's samples from each round. A dataset that is read in blocks fetches them ahead.

        Each row is (index in the dataset, index of its random draws). They differ only where a sample comes again
        within an epoch, or may come on another rank, and must not repeat its crop.
        """
        blocks, sharding = self._order.blocks, self._order.sharding
        if blocks and self._whole is not None:
            own = self._whole[self._position + sharding.part :: sharding.parts]
            self._read_ahead = blocks.read_ahead(own)
        first_draw = self._order.first_draw
        for samples in self._rounds():
            samples[:, 1] += first_draw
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
                draws = repeated if order.repeats == 1 else order.length + self._position + np.arange(missing)
                samples = np.concatenate([samples, np.stack([repeated, draws], axis=1)])
            own = samples[sharding.part :: sharding.parts]
            if len(own) == order.batch_size or (len(own) and not order.drop_last):
                yield own

    def _next(self, count: int) -> Array:
        """Up to `count` more samples of the sequence, one to a row."""
        start = self._position
        self._position += count
        if self._whole is not None:
            indices = self._whole[start : start + count]
            if self._order.repeats == 1:
                return indices[:, None].repeat(2, axis=1)
            places = start + np.arange(len(indices))
            draws = np.where(places % self._order.repeats, self._order.length + places, indices)
            return np.stack([indices, draws], axis=1)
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
            raise TypeError(f"sampler must give one integer at a time, got {checks.shown(taken)}") from None
        length = self._order.length
        if indices and not 0 <= min(indices) <= max(indices) < length:
            outside = next(index for index in indices if not 0 <= index < length)
            raise IndexError(f"sampler gave index {outside}, outside a dataset of {length} samples")
        return np.array(indices, np.int64)
