"""The blocks of a dataset that are in memory: those a pass will soon need, and those lately asked for out of turn."""

import collections
import contextlib
import copy
import os
import threading
import weakref
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future
from typing import Any

import numpy as np

from pixfeed._util.checks import Array
from pixfeed._util.pickling import part
from pixfeed._util.thread_pool import ThreadPool
from pixfeed._util.threads import usable_cores
from pixfeed.datasets.storage.clients import CONCURRENT_REQUESTS
from pixfeed.errors import DecodeError

Item = tuple[Any, Any]
Block = list[Item | DecodeError]  # for each sample, its source and label, or what is wrong with it

# A loader is never this far behind the batches it has asked for. Older ones were passed over, and hold nothing back.
_MOST_WAITING_BATCHES, _MOST_WAITING_SAMPLES = 32, 2048
_ITERATION_STEP = 16
_MOST_LOCAL_THREADS = 8

_caches: "weakref.WeakSet[BlockCache]" = weakref.WeakSet()


def owned(source: Any) -> Any:
    """A source that does not keep its whole block alive."""
    if isinstance(source, dict):
        return {name: owned(each) for name, each in source.items()}
    return bytes(source) if isinstance(source, memoryview) else source


@part
class BlockCache:
    """Block b holds the samples from `starts[b]` up to `starts[b + 1]`, takes `sizes[b]` bytes and is `load(b)`."""

    def __init__(
        self, load: Callable[[int], Block], starts: Array, sizes: Array, *, window_bytes: int, is_remote: bool
    ) -> None:
        self.load, self.starts, self.sizes, self.window_bytes = load, starts, sizes, window_bytes
        self.threads = CONCURRENT_REQUESTS if is_remote else min(usable_cores(), _MOST_LOCAL_THREADS)
        self.ahead_bytes = window_bytes // (2 if is_remote else 4)
        self._empty()

    def _empty(self) -> None:
        self.lock = threading.RLock()  # the garbage collector may close a pass on a thread that holds it
        self.passes: tuple[ReadAhead, ...] = ()
        self._recent: dict[int, Future[Block]] = {}
        _caches.add(self)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("lock", "passes", "_recent")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._empty()

    def block_of(self, indices: Any) -> Any:
        return self.starts.searchsorted(indices, "right") - 1

    def read_ahead(self, sequence: Array, margin: int = 0, by_sample: bool = False) -> "ReadAhead":
        reader = ReadAhead(self, sequence, margin, by_sample)
        with self.lock:
            self._recent.clear()
            self.passes = (reader, *self.passes)
        return reader

    def take(self, indices: Array) -> tuple[list[Any], list[Any]] | None:
        """Sources and labels, if all have arrived and are sound. Never waits."""
        blocks = self.block_of(indices)
        numbers, loaded = blocks.tolist(), {}
        for number in set(numbers):
            if (future := self._planned(number)) is None or not future.done() or future.cancelled():
                return None
            if future.exception():
                return None
            loaded[number] = future.result()
        rows = (indices - self.starts[blocks]).tolist()
        items: list[Any] = [loaded[number][row] for number, row in zip(numbers, rows, strict=True)]
        if set(map(type, items)) != {tuple}:
            return None
        self._served(indices.tolist())
        return [source for source, _ in items], [label for _, label in items]

    def planned_item(self, index: int) -> Item | None:
        """Waits for the sample's block, if a pass is fetching it."""
        number = int(self.block_of(index))
        future = self._planned(number)
        try:
            return None if future is None else self._row(future, number, index)
        except CancelledError:
            return None
        finally:
            self._served([index])

    def loaded_item(self, index: int) -> Item:
        """Loads the sample's block on this thread, unless it is among the last used."""
        number = int(self.block_of(index))
        with self.lock:
            known = self._recent.pop(number, None)
            self._recent[number] = future = known or Future()
            while not known and len(self._recent) > 2 and self.sizes[list(self._recent)].sum() > self.window_bytes:
                del self._recent[next(iter(self._recent))]
        if not known:
            try:
                future.set_result(self.load(number))
            except BaseException as error:
                with self.lock:
                    self._recent.pop(number, None)
                future.set_exception(error)
        return self._row(future, number, index)

    def in_order(self, get: Callable[[int], Item]) -> Iterator[Item]:
        """`get(index)` for every sample, with blocks fetched ahead."""
        length = int(self.starts[-1])
        with contextlib.closing(self.read_ahead(np.arange(length))) as reader:
            for index in range(length):
                if index % _ITERATION_STEP == 0:
                    reader.announce(_ITERATION_STEP)
                yield get(index)

    def _row(self, future: Future[Block], number: int, index: int) -> Item:
        # Each sample gets an error of its own, which its reader may add notes to.
        if isinstance(error := future.exception(), OSError):
            raise copy.copy(error) from error.__cause__
        if isinstance(item := future.result()[int(index - self.starts[number])], DecodeError):
            raise type(item)(item.name, item.cause)
        return item

    def _planned(self, number: int) -> Future[Block] | None:
        return next(filter(None, (reader.held.get(number) for reader in self.passes)), None)

    def _served(self, indices: list[int]) -> None:
        with self.lock:
            for reader in self.passes:
                reader.served(set(indices))


class ReadAhead:
    """One pass over a known sequence. Each block is fetched shortly before its first use and dropped after its last."""

    def __init__(self, cache: BlockCache, sequence: Array, margin: int, by_sample: bool) -> None:
        """A block is also held for `margin` samples before and after, for those that they are combined with.

        With `by_sample`, a block's samples are copied out of it, and each is replaced by None after its own last use.
        """
        self.held: dict[int, Future[Any]] = {}
        self._uses_left = np.bincount(sequence, minlength=cache.starts[-1]) if by_sample else None
        self._cache, self._sequence = cache, sequence
        blocks, places = cache.block_of(sequence), np.arange(len(sequence))
        first, last = np.full(len(cache.sizes), len(sequence)), np.full(len(cache.sizes), -1)
        np.minimum.at(first, blocks, places)
        np.maximum.at(last, blocks, places)
        used = np.flatnonzero(last >= 0)
        self._to_fetch, self._to_drop = used[first[used].argsort()], used[last[used].argsort()]
        self._first_uses, self._last_uses = first[self._to_fetch] - margin, last[self._to_drop] + margin
        self._bytes_before = np.concatenate([[0], np.cumsum(cache.sizes[self._to_fetch])])
        self._fetched = self._dropped = self._announced = self._finished = 0
        self._waiting: collections.deque[tuple[int, set[int]]] = collections.deque()  # a batch's end, and its unread
        self._pool = ThreadPool(cache.threads)

    def announce(self, count: int) -> None:
        """The next `count` samples of the sequence are about to be read."""
        with self._cache.lock:
            if self not in self._cache.passes:  # closed, or started before a fork
                return
            start, self._announced = self._announced, self._announced + count
            self._waiting.append((self._announced, set(self._sequence[start : self._announced].tolist())))
            needed = self._first_uses.searchsorted(self._announced)
            ahead = self._bytes_before.searchsorted(self._bytes_before[needed] + self._cache.ahead_bytes)
            for number in self._to_fetch[self._fetched : max(ahead, needed + 1)].tolist():
                self.held[number] = self._pool.submit(self._load, number)
                self._fetched += 1
            self.served(set())

    def served(self, indices: set[int]) -> None:
        for _, unread in self._waiting:
            found = indices & unread
            unread -= found
            indices -= found
        while self._waiting and (not self._waiting[0][1] or self._is_overdue(self._waiting[0][0])):
            start, self._finished = self._finished, self._waiting.popleft()[0]
            self._drop_samples(self._sequence[start : self._finished])
            finished = int(self._last_uses.searchsorted(self._finished))
            for number in self._to_drop[self._dropped : finished].tolist():
                self.held.pop(number, None)
            self._dropped = finished

    def close(self) -> None:
        with self._cache.lock:
            self._cache.passes = tuple(reader for reader in self._cache.passes if reader is not self)
            self.held, self._waiting = {}, collections.deque()
        self._pool.shutdown()

    def _load(self, number: int) -> list[Any]:
        block: list[Any] = self._cache.load(number)
        if self._uses_left is None:
            return block
        pairs = zip(block, self._uses_left[self._cache.starts[number] :], strict=False)
        return [
            None if not uses else (owned(each[0]), each[1]) if type(each) is tuple else each for each, uses in pairs
        ]

    def _drop_samples(self, indices: Array) -> None:
        if self._uses_left is None:
            return
        np.subtract.at(self._uses_left, indices, 1)
        for index in indices[self._uses_left[indices] == 0]:
            future = self.held.get(number := int(self._cache.block_of(index)))
            if future and future.done() and not future.exception():
                future.result()[index - self._cache.starts[number]] = None

    def _is_overdue(self, end: int) -> bool:
        return len(self._waiting) > _MOST_WAITING_BATCHES and self._announced - end > _MOST_WAITING_SAMPLES


def _forget_other_threads() -> None:
    for cache in list(_caches):
        cache._empty()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_other_threads)
