"""Which other samples a mosaic or a blend takes: a function of the sample's key, so a resumed run takes the same."""

from collections.abc import Collection, Sequence

import numpy as np

from pixfeed._util.checks import Array
from pixfeed.engine.keys import Key, random_words
from pixfeed.loader.order.order import Order

_CANDIDATES = 48
_LEAST_REACH = 4
_BATCHES_AHEAD = 4  # that the engine has been given, and may not have read yet
# Any other sampler may leave samples out on purpose, such as a validation set, so these must not come in as partners.
_SAMPLERS_OF_ALL = {"RandomSampler", "SequentialSampler", "DistributedSampler", "BalancedSampler", "EndlessSampler"}


class Partners:
    """For one epoch. They come from the whole dataset, or from the samples that a sampler lists.

    In a dataset that is read in blocks they come from nearby in the sample's own lane, and `margin` says how much
    longer to keep each block. With a stream, or a sampler that has no list, they come from the sample's own batch.
    """

    def __init__(self, order: Order, epoch: int) -> None:
        self._pool: Sequence[int] | Array | None = None
        self._places: Array | None = None
        self.margin, listed = 0, getattr(order.sampler, "indices", order.sampler)
        if order.blocks and order.sampler is None:
            self._pool = order.blocks.shuffled(order.seed, epoch) if order.shuffle else np.arange(order.length)
            self._places, self._lanes = np.argsort(self._pool), order.blocks.lanes if order.shuffle else 1
            self._reach = max(_LEAST_REACH, order.length // len(order.blocks.starts) // 2) * self._lanes
            self.margin = self._reach // order.sharding.parts + _BATCHES_AHEAD * (order.batch_size or 1)
        elif not (order.blocks or order.stream) and order.batch_size:
            if order.sampler is None or type(order.sampler).__name__ in _SAMPLERS_OF_ALL:
                # One of torch's may have been made over only the dataset's first samples.
                covered = getattr(order.sampler, "data_source", getattr(order.sampler, "dataset", range(order.length)))
                self._pool = range(min(len(covered), order.length))
            elif isinstance(listed, list | tuple | range | np.ndarray):
                self._pool = np.array(listed)

    def draw(self, index: int, key: Key, count: int, batch: Sequence[int], bad: Collection[int]) -> list[int]:
        """`count` indices, all different if there are enough. One that is `bad` is replaced, and the others stay."""
        pool = batch if self._pool is None else self._pool
        if self._places is not None:
            place = int(self._places[index])
            pool = pool[max(place - self._reach, place % self._lanes) : place + self._reach + 1 : self._lanes]
        # A shorter draw is the start of a longer one, and is nearly always enough.
        for length in count, _CANDIDATES:
            drawn = [int(pool[word % len(pool)]) for word in random_words(key, "partners", length).tolist()]
            others = list(dict.fromkeys([index, *drawn]))[1:]
            if len(others) >= count and not bad:
                return others[:count]
        spares = (each for each in others[count : count + 2 * len(bad)] if each not in bad)
        return [next(spares, index) if each in bad else each for each in ([*others, index] * count)[:count]]
