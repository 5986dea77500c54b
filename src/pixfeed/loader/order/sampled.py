"""An epoch's sequence from the dataset's own order, a shuffle or a sampler."""

import hashlib
import itertools
import operator
from collections.abc import Iterable, Iterator, Sized
from typing import Any

import numpy as np

from pixfeed._util import checks
from pixfeed._util.checks import Array
from pixfeed.datasets.fingerprints import digest
from pixfeed.datasets.samplers import EndlessSampler, shuffled
from pixfeed.engine.keys import Key
from pixfeed.loader.failure_limit import MOST_FAILURES
from pixfeed.loader.order import user_samplers
from pixfeed.loader.order.order import Order
from pixfeed.loader.order.progress import Place
from pixfeed.loader.order.sequence import Entries, EpochSequence, as_samples, order_changed

_HEAD = 64  # the first indices, whose digest is in a state
_CHUNK = 65536


class Listed(EpochSequence):
    """The dataset's own order, or a shuffle of it."""

    def __init__(self, order: Order, place: Place) -> None:
        self._order, self._position, length = order, place.position, order.length
        if not order.shuffle:
            self._indices = _repeated(np.arange(length), order.repeats, place.number)
        elif order.blocks:
            self._indices = _repeated(order.blocks.shuffled(order.seed, place.number), order.repeats)
        else:
            self._indices = _repeated(shuffled(length, order.seed, place.number), order.repeats)
        self.start = as_samples(self._indices[: _start_size(order)])

    def take(self, count: int) -> Array:
        first, self._position = self._position, self._position + count
        samples = as_samples(self._indices[first : self._position])
        if self._order.repeats > 1:
            places = first + np.arange(len(samples))
            samples[:, 1] = np.where(places % self._order.repeats, self._order.length + places, samples[:, 0])
        return samples


class Sampled(EpochSequence):
    """What a sampler or batch sampler gives. To resume, it is read again up to the position, and compared."""

    def __init__(self, order: Order, place: Place) -> None:
        self._order, self._start_size = order, _start_size(order)
        self._sizes = np.empty(0, np.int64)  # of the entries that are read but not yet taken
        self._samples = as_samples(self._sizes)
        self._first_entries: list[Any] = []
        self._read = self._samples_read = 0
        self._hashes, self._digest = (hashlib.sha256(), hashlib.sha256()), ""
        self._seen: Array | None = np.zeros(order.length, bool)
        self._entries = self._opened(place)
        if isinstance(order.sampler, EndlessSampler):
            self._read_to(self._start_size)
            first, offset = divmod(place.position, order.repeats)
            self._entries = itertools.islice(_each_repeated(order.sampler._from(first), order.repeats), offset, None)
            self._samples, self._sizes = self._samples[:0], self._sizes[:0]
            self._seen, self._samples_read = None, place.position
        else:
            self._replay(place)
        indices, sizes = self._checked(self._first_entries)
        self.start, self.head_digest = self._as_entries(as_samples(indices), sizes), _digest(indices[:_HEAD])
        if not self._read and isinstance(order.sampler, Iterator):
            raise ValueError(f"{order.source} is an iterator and is used up; for several epochs pass another iterable")
        # Version 1 digests an index for each rank, where there are more ranks than `_HEAD`.
        heads = "", self.head_digest, _digest(indices[: max(_HEAD, order.sharding.parts)])
        if (place.position or place.details) and place.sampler_head not in heads:
            raise self._changed(place)

    def take(self, count: int) -> Entries:
        self._read_to(self._read + count - len(self._sizes))
        sizes, self._sizes = self._sizes[:count], self._sizes[count:]
        total = len(sizes) if self._order.batch_size else sizes.sum()
        samples, self._samples = self._samples[:total], self._samples[total:]
        return self._as_entries(samples, sizes)

    def details(self) -> dict[str, Any]:
        return {} if self._seen is None else {"entries_read": self._read, "entries_digest": self._digest}

    def _opened(self, place: Place) -> Iterator[Any]:
        order = self._order
        # A sampler's own generator advances once in each epoch, however many cycles that has.
        key = Key(order.seed, place.number, order.own_rank)
        if place.is_version_1:  # which began with torch's global generator, if the sampler lacks its own
            entries = iter(order.sampler)
        else:
            entries = iter(user_samplers.seeded(order.sampler, key, replace_own=place.cycle > 0))
        if not order.batch_size:
            # A copy of each, since a batch sampler may fill one list again and again.
            return (list(each) if isinstance(each, Iterable) else each for each in entries)
        if order.repeats == 1 or not isinstance(order.sampler, Sized):
            return entries if order.repeats == 1 else _each_repeated(entries, order.repeats)
        # Asking for one more ends the sampler's pass, so that its generator is left as a replay would leave it.
        indices = self._checked(list(itertools.islice(entries, len(order.sampler) + 1))[: len(order.sampler)])[0]
        takes_turns = not (place.is_version_1 or user_samplers.is_shuffled(order.sampler))
        return map(int, _repeated(indices, order.repeats, place.number if takes_turns else 0))

    def _replay(self, place: Place) -> None:
        order, saved = self._order, place.details or {}
        # Reading it whole lets a state vouch for the rest of the epoch too. Some samplers only claim to end.
        if isinstance(order.sampler, Sized):
            self._read_to(min(len(order.sampler) + 1, 4 * order.length + _CHUNK))
        left = place.position
        while left > 0 and len(self.take(min(left, _CHUNK))):
            left -= _CHUNK
        if "entries_read" in saved:
            self._read_to(checks.integer("state['details']['entries_read']", saved["entries_read"]))
            if any(saved.get(name) != value for name, value in self.details().items()):
                raise self._changed(place)
        self._read_to(self._start_size)

    def _read_to(self, total: int) -> None:
        parts = [(self._samples, self._sizes)]
        while total > self._read:
            if not (entries := list(itertools.islice(self._entries, min(total - self._read, _CHUNK)))):
                break
            indices, sizes = self._checked(entries)
            parts.append((self._with_draws(indices), sizes))
            self._first_entries += entries[: self._start_size - len(self._first_entries)]
            self._read += len(entries)
            for hashed, values in zip(self._hashes, (indices, sizes), strict=True):
                hashed.update(values.astype("<i8").data)
        if len(parts) > 1:
            self._samples, self._sizes = map(np.concatenate, zip(*parts, strict=True))
            self._digest = digest(*(each.digest() for each in self._hashes))

    def _with_draws(self, indices: Array) -> Array:
        """A sample draws by its index when it first comes, and later by its position."""
        draws = self._order.length + self._samples_read + np.arange(len(indices))
        self._samples_read += len(indices)
        if self._seen is not None:
            distinct, first = np.unique(indices, return_index=True)
            new = first[~self._seen[distinct]]
            draws[new] = indices[new]
            self._seen[distinct] = True
        return np.stack([indices, draws], axis=1)

    def _checked(self, entries: list[Any]) -> tuple[Array, Array]:
        """The indices of these entries, and how many each has."""
        order = self._order
        try:
            sizes = np.ones(len(entries), np.int64) if order.batch_size else np.array(list(map(len, entries)), np.int64)
            indices = list(map(operator.index, entries if order.batch_size else itertools.chain.from_iterable(entries)))
        except TypeError:
            wanted = (
                "one integer at a time (for lists, pass batch_sampler=)" if order.batch_size else "lists of integers"
            )
            raise TypeError(f"{order.source} must give {wanted}, got {checks.shown(entries)}") from None
        if not sizes.all():
            raise ValueError("batch_sampler gave an empty batch")
        if indices and not 0 <= min(indices) <= max(indices) < order.length:
            outside = next(index for index in indices if not 0 <= index < order.length)
            raise IndexError(f"{order.source} gave index {outside}, outside a dataset of {order.length} samples")
        return np.array(indices, np.int64), sizes

    def _as_entries(self, rows: Array, sizes: Array) -> Entries:
        return rows if self._order.batch_size else np.split(rows, sizes.cumsum())[:-1]

    def _changed(self, place: Place) -> ValueError:
        return order_changed(f"the {self._order.source}'s order is not the one", place, "seed it as before")


def _start_size(order: Order) -> int:
    """Enough to pad a round, and to replace as many files as may fail on each rank."""
    per_rank = max(MOST_FAILURES, order.entries_per_batch) if order.sharding.in_step else 1
    return max(_HEAD, per_rank * order.sharding.parts)


def _repeated(indices: Array, repeats: int, turn: int = 0) -> Array:
    """As many indices, each `repeats` times. They reach only a part of the given ones, and each turn takes the next."""
    if repeats == 1 or not (length := len(indices)):
        return indices
    reach = -(-length // repeats)
    part: Array = indices[(np.arange(length) // repeats + turn * reach % length) % length]
    return part


def _each_repeated(indices: Iterable[Any], repeats: int) -> Iterator[Any]:
    return itertools.chain.from_iterable(map(itertools.repeat, indices, itertools.repeat(repeats)))


def _digest(indices: Array) -> str:
    return digest(indices.astype("<i8").tobytes())
