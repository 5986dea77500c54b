"""One pass over an order: this rank's batch from each round of the epoch's sequence."""

import collections
import dataclasses
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from pixfeed._util.checks import Array
from pixfeed.loader.order.order import Order
from pixfeed.loader.order.progress import Place
from pixfeed.loader.order.sampled import Listed, Sampled
from pixfeed.loader.order.sequence import EpochSequence, order_changed
from pixfeed.loader.order.streams import Streamed

if TYPE_CHECKING:
    from pixfeed.datasets.storage.block_cache import ReadAhead


class Round(NamedTuple):
    samples: Array  # this rank's
    remainder: int  # if the round is not full, the samples of all ranks without padding; otherwise 0
    next_place: Place


class Epoch:
    """`pending` has the round of each batch that `batches` has given and the loader has not yet finished."""

    def __init__(self, order: Order, place: Place) -> None:
        order = dataclasses.replace(order, is_version_1=True) if place.is_version_1 else order
        self._order, self.number = order, place.number
        self._sequence = _sequence(order, place)
        self.stream_items = self._sequence.stream_items
        self.place = place._replace(sampler_head=self._sequence.head_digest)
        self.pending: collections.deque[Round] = collections.deque()
        self._read_ahead: ReadAhead | None = None

    def batches(self, margin: int = 0) -> Iterator[Array]:
        """Rows of (index in the dataset, index of its draws). A dataset that is read in blocks fetches them ahead."""
        order, rounds = self._order, self._rounds()
        if order.blocks and order.sampler is None and (listed := list(rounds)):
            indices = np.concatenate([each.samples[:, 0] for each in listed])
            # A sample of a rare bucket waits long, and must not keep its whole block in memory.
            self._read_ahead = order.blocks.read_ahead(indices, margin, by_sample=bool(order.buckets) and not margin)
            rounds = iter(listed)
        first_draw = np.array([0, order.first_draw])
        for each in rounds:
            if self._read_ahead:
                self._read_ahead.announce(len(each.samples))
            self.pending.append(each)
            yield each.samples + first_draw

    def finish_batch(self) -> Round:
        """The round of the oldest batch, which has been made."""
        done = self.pending.popleft()
        self._sequence.release(done.samples)
        return done

    def spares(self, size: int) -> Iterator[Array]:
        """The epoch's first samples, in groups that can each be a batch."""
        start, size = self._sequence.start, 1 if self._order.buckets else size
        samples = np.concatenate(start) if isinstance(start, list) else start
        return (samples[first : first + size] for first in range(0, len(samples), size))

    def close(self) -> None:
        """Lets go of the blocks. They outlive `batches`, whose last samples are still to be read when it ends."""
        if self._read_ahead:
            self._read_ahead.close()

    def _rounds(self) -> Iterator[Round]:
        place, size, digest = self.place, self._order.round_size, self._order.bucket_digest
        while len(entries := self._sequence.take(size)):
            if isinstance(entries, list):
                own, total = self._own_batch(entries), sum(map(len, entries))
            else:
                own, total = self._own_samples(entries, place.position), len(entries)
            if self.stream_items is not None and self._order.sharding.parts > 1:
                taken = np.concatenate(entries) if isinstance(entries, list) else entries
                self._sequence.release(taken if own is None else taken[~np.isin(taken[:, 0], own[:, 0])])
            details = self._sequence.details() | ({"buckets": digest} if digest else {})
            place = Place(
                place.epoch, place.cycle, place.position + size, place.sampler_head, details, place.is_version_1
            )
            if own is not None and len(own):
                yield Round(own, total if len(entries) < size else 0, place)

    def _own_batch(self, batches: list[Array]) -> Array | None:
        sharding, padding = self._order.sharding, self._sequence.padding(batches)
        if self._order.drop_last and len(batches) < sharding.parts:
            return None
        if sharding.part < len(batches):
            return batches[sharding.part]
        return padding[(sharding.part - len(batches)) % len(padding)] if sharding.pads else None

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
            padding = np.resize(self._sequence.padding(samples), (missing, 2))
            if order.repeats > 1:
                padding[:, 1] = order.length + position + order.round_size + np.arange(missing)
            samples = np.concatenate([samples, padding])
        # accelerate cuts the padding off the end of the ranks' batches, so it must not be spread among them.
        if in_turn and not (missing > 1 and sharding.is_gathered):
            return samples[sharding.part :: sharding.parts]
        return samples[sharding.part * size : (sharding.part + 1) * size]


def _sequence(order: Order, place: Place) -> EpochSequence:
    if place.position and place.details is not None and place.details.get("buckets") != order.bucket_digest:
        raise order_changed("the buckets, image sizes or batch size are not those", place, "restore them")
    first = place._replace(position=0) if order.buckets else place
    samples: EpochSequence
    if order.stream:
        # Buckets hold samples back, which the stream's own state would count as done.
        samples = Streamed(order.stream, first, may_use_state=not order.buckets, keeps_start=order.sharding.in_step)
    else:
        samples = Listed(order, first) if order.sampler is None else Sampled(order, first)
    if not order.buckets:
        return samples
    return order.buckets.sequence(samples, order, place.position)
