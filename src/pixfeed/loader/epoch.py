"""One pass over an order: this rank's batch from each round of the epoch's sequence."""

import collections
import dataclasses
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pixfeed._util.checks import Array
from pixfeed.datasets.storage.block_cache import ReadAhead
from pixfeed.loader.order import Order
from pixfeed.loader.progress import Place
from pixfeed.loader.sequences import HEAD, EpochSequence, Listed, Sampled


class Round(NamedTuple):
    samples: Array  # this rank's
    remainder: int  # if the round is not full, the samples of all ranks without padding; otherwise 0
    next_place: Place


class Epoch:
    """`pending` has the round of each batch that `batches` has given and the loader has not yet handed over."""

    def __init__(self, order: Order, place: Place) -> None:
        self._order, self.number = order, place.number
        self._sequence: EpochSequence = Listed(order, place) if order.sampler is None else Sampled(order, place)
        self.place = dataclasses.replace(place, sampler_head=self._sequence.head_digest)
        self.pending: collections.deque[Round] = collections.deque()
        self._read_ahead: ReadAhead | None = None

    def batches(self) -> Iterator[Array]:
        """Rows of (index in the dataset, index of its draws). A dataset that is read in blocks fetches them ahead."""
        order, rounds = self._order, self._rounds()
        if order.blocks and order.sampler is None and (listed := list(rounds)):
            self._read_ahead = order.blocks.read_ahead(np.concatenate([each.samples[:, 0] for each in listed]))
            rounds = iter(listed)
        first_draw = np.array([0, order.first_draw])
        for each in rounds:
            if self._read_ahead:
                self._read_ahead.announce(len(each.samples))
            self.pending.append(each)
            yield each.samples + first_draw

    def spares(self) -> tuple[Array, Array]:
        """Indices that a resumed pass also knows: the epoch's first, and then as many as may fail on all ranks."""
        start = self._sequence.start
        indices = (np.concatenate(start) if isinstance(start, list) else start)[:, 0]
        return indices[:HEAD], indices[HEAD:]

    def close(self) -> None:
        """Lets go of the blocks. They outlive `batches`, whose last samples are still to be read when it ends."""
        if self._read_ahead:
            self._read_ahead.close()

    def _rounds(self) -> Iterator[Round]:
        place, size = self.place, self._order.round_size
        while len(entries := self._sequence.take(size)):
            if isinstance(entries, list):
                own, total = self._own_batch(entries), sum(map(len, entries))
            else:
                own, total = self._own_samples(entries, place.position), len(entries)
            details = self._sequence.details()
            place = Place(place.epoch, place.cycle, place.position + size, place.sampler_head, details)
            if own is not None and len(own):
                yield Round(own, total if len(entries) < size else 0, place)

    def _own_batch(self, batches: list[Array]) -> Array | None:
        sharding, start = self._order.sharding, self._sequence.start
        if sharding.part < len(batches):
            return batches[sharding.part]
        return start[(sharding.part - len(batches)) % len(start)] if sharding.pads else None

    def _own_samples(self, samples: Array, position: int) -> Array | None:
        order, sharding, size = self._order, self._order.sharding, self._order.entries_per_batch
        in_turn, missing = order.interleaves, 0
        if len(samples) < order.round_size:
            if in_turn:
                size = -(-len(samples) // sharding.parts)
            elif not position and not sharding.is_gathered:
                size = min(size, len(samples))
            if order.drop_last and not (in_turn and size == order.batch_size):
                return None
            missing = size * sharding.parts - len(samples) if sharding.pads else 0
        if missing:
            padding = np.resize(self._sequence.start, (missing, 2))
            if order.repeats > 1:
                padding[:, 1] = order.length + position + order.round_size + np.arange(missing)
            samples = np.concatenate([samples, padding])
        # accelerate cuts the padding off the end of the ranks' batches, so it must not be spread among them.
        if in_turn and not (missing > 1 and sharding.is_gathered):
            return samples[sharding.part :: sharding.parts]
        return samples[sharding.part * size : (sharding.part + 1) * size]
