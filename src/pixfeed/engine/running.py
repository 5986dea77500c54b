"""The one way to run an engine: on one picture, on one batch, or on batches made ahead of their use."""

import itertools
import threading
import time
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from typing import Any, TypeVar

import numpy as np

from pixfeed import _core
from pixfeed._util import threads
from pixfeed._util.checks import Array
from pixfeed.engine.batch import PendingBatch
from pixfeed.engine.compiled import Form
from pixfeed.engine.engine import Engine
from pixfeed.engine.keys import Key
from pixfeed.engine.samples import BatchOptions, BatchResult, SamplesType
from pixfeed.io.sources.source import Source, source_name
from pixfeed.ops.programs import NUMPY_DTYPES, image_error

_Item = TypeVar("_Item")

_BATCHES_AHEAD = 2
# A batch with this many bytes for each thread takes long enough that waiting once for the GIL does not show.
_LARGE_SHARE = 8 << 20
_THREAD_NAME = "pixfeed-worker"
# How long stopping waits for threads. One that is blocked in a read or in a user's code ends when that returns.
_PATIENCE_SECONDS = 0.5


def run_alone(engine: Engine, source: Any, key: Key, moves: list[Any] | None = None) -> tuple[Array | None, Any]:
    """The only column's result, if it needs no Python. If it does: None, and the source to give to `run_batch`.

    The records of the result's moves are added to `moves`.
    """
    compiled, made = engine.columns[0].compiled, []

    def allocate(form: Form) -> Array:
        made.append(np.empty(compiled.shape(form[0], form[1]), NUMPY_DTYPES[form[2]]))
        return compiled.as_rgb_hwc(made[0])

    try:
        is_done, data = _core.run_alone(
            engine.entries[0].reader.native, [compiled.program], source, key, allocate, moves
        )
    except (ValueError, OverflowError) as error:
        raise image_error(source_name(source), error) from None
    return made[0] if is_done else None, source if data is None else Source(data, source_name(source))


def run_batch(engine: Engine, samples: SamplesType, options: BatchOptions) -> BatchResult[SamplesType]:
    """The caller's own thread is one of those that work on it."""
    with _Workers(min(options.threads, len(samples.sources)) - 1) as workers:
        workers.start(engine, samples, options)
        return workers.collect(work=True)


def run_ahead(
    engine: Engine, groups: Iterable[SamplesType], options: BatchOptions
) -> Generator[BatchResult[SamplesType], None, None]:
    """One batch for each group, in order, made on threads ahead of its use. Closing the generator ends them.

    `groups` is read on the caller's thread, two beyond the batch handed over, or as many small ones as keep the
    threads busy.
    """
    remaining: Iterator[SamplesType] | None = iter(groups)
    source_error: Exception | None = None

    def start_up_to(count: int) -> None:
        nonlocal remaining, source_error
        while remaining and workers.has_room(count):
            try:
                workers.start(engine, next(remaining), options)
            except Exception as error:
                # The batches before the failure are good, so they are handed over first.
                remaining, source_error = None, None if isinstance(error, StopIteration) else error

    with _Workers(options.threads) as workers:
        start_up_to(_BATCHES_AHEAD)
        while workers.pending:
            result = workers.collect(work=False)
            start_up_to(_BATCHES_AHEAD)
            yield result
            # A large batch is started only as another is handed over, so that it reuses the one that the caller drops.
            start_up_to(0 if workers.are_large else _BATCHES_AHEAD + 1)
    if source_error:
        raise source_error


class _Workers:
    """The threads that are lent to one pool, and its batches. They end promptly, however their owner ends."""

    def __init__(self, most_threads: int) -> None:
        self.pending: deque[PendingBatch[Any]] = deque()
        self._pool, self._most_threads = _core.Pool(), most_threads
        self._threads: list[threading.Thread] = []
        self._last_forms: list[Form] = []
        self._pending_rows = 0
        self.are_large = False

    def has_room(self, count: int) -> bool:
        return len(self.pending) < count or self._pending_rows < 2 * self._most_threads

    def start(self, engine: Engine, samples: SamplesType, options: BatchOptions) -> None:
        # Without a guess it is allocated when its turn comes, and can reuse the batch that the caller still holds now.
        guess = [] if self.are_large else self._last_forms
        self.pending.append(PendingBatch(self._pool, engine, samples, options, guess))
        self._pending_rows += len(samples.sources)
        for _ in range(min(self._most_threads - len(self._threads), len(samples.sources))):
            self._threads.append(threads.start(self._pool.work, _THREAD_NAME, self._pool.close, _PATIENCE_SECONDS))

    def collect(self, *, work: bool) -> BatchResult[Any]:
        """The oldest batch, once it is done."""
        result = self.pending[0].result(work)
        self._last_forms = self.pending[0].forms
        self._pending_rows -= len(result.samples.sources)
        if not work:
            self.are_large = sum(each.nbytes for each in result.images) >= _LARGE_SHARE * self._most_threads
        self.pending.popleft().close()
        return result

    def __enter__(self) -> "_Workers":
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.close()
        while self.pending:
            self.pending.pop().close()
        # The collector can close an abandoned iterator on a worker, which may hold a lock that the others need.
        if self._threads and threading.current_thread().name != _THREAD_NAME:
            deadline = time.monotonic() + _PATIENCE_SECONDS
            for thread in self._threads:
                thread.join(max(deadline - time.monotonic(), 0))


def in_groups(items: Iterable[_Item], size: int) -> Iterator[list[_Item]]:
    remaining = iter(items)
    while group := list(itertools.islice(remaining, size)):
        yield group
