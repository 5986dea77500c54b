"""Fills batches on a bounded pool of threads, ahead of their use and in order. All batching goes through here."""

import functools
import itertools
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar, cast

import numpy as np

from pixfeed._checks import Array
from pixfeed.pipeline.workers import Workers

Item = TypeVar("Item")
Result = TypeVar("Result")
Shape = tuple[int, ...]

# (shape of the whole batch, dtype) -> a new C-contiguous array. Called on a worker thread, normally once per batch.
Allocate = Callable[[Shape, np.dtype[Any]], Array]
# (name of the source, shape of one image, dtype) -> the array to write that image into
Destination = Callable[[str, Shape, np.dtype[Any]], Array]


@dataclass
class Filled(Generic[Item, Result]):
    """One batch. Row k of `images` came from `items[k]`, for which the render function returned `results[k]`."""

    images: Array | None  # None if every item failed
    items: list[Item]
    results: list[Result]
    failures: list[tuple[Item, Exception]]  # left out of the rows


def in_groups(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    remaining = iter(items)
    while group := list(itertools.islice(remaining, size)):
        yield group


def unequal_shapes(one: tuple[str, Array], other: tuple[str, Array]) -> ValueError:
    both = " and ".join(f"{name} gives {image.dtype} {image.shape}" for name, image in (one, other))
    return ValueError(
        f"a batch needs images of one shape and dtype, but {both}; "
        "give the pipeline a step of fixed size, such as CenterCrop, Letterbox or Resize((height, width))"
    )


def fill_batches(
    groups: Iterable[Sequence[Item]],
    render: Callable[[Item, Destination], Result],
    *,
    threads: int,
    allocate: Allocate = np.empty,
    tolerate: tuple[type[Exception], ...] = (),
    ahead: int = 2,
) -> Generator[Filled[Item, Result], None, None]:
    """One batch for each group of items (none empty).

    `render(item, destination)` runs on a worker thread. It asks `destination` for its row and writes it, and may ask
    again to replace a failed source. An error of a tolerated type drops the row; any other is raised in its turn.
    `groups` is read on the caller's thread, at most `ahead` groups beyond the batch handed over, or as many small
    ones as keep the threads busy. Closing the generator ends the threads.
    """
    workers = Workers(threads)
    pending: deque[_Filling[Item, Result]] = deque()
    remaining = iter(groups)
    exhausted = False
    source_error: Exception | None = None
    try:
        while True:
            workers.check_alive()
            while not exhausted and (len(pending) <= ahead or sum(len(each.items) for each in pending) < 2 * threads):
                try:
                    filling = _Filling(next(remaining), render, allocate, tolerate)
                except Exception as error:
                    # The batches before the failure are good, so they are handed over first.
                    exhausted, source_error = True, None if isinstance(error, StopIteration) else error
                    break
                pending.append(filling)
                filling.start(workers, threads)
                del filling
            if not pending:
                break
            pending[0].wait(workers)
            yield pending.popleft().collect()
        if source_error:
            raise source_error
    finally:
        workers.stop()


def fill_batch(
    items: Sequence[Item], render: Callable[[Item, Destination], Result], *, threads: int, allocate: Allocate
) -> Filled[Item, Result]:
    """A single batch. One thread means the caller's own."""
    if threads > 1 and len(items) > 1:
        (filled,) = fill_batches([items], render, threads=threads, allocate=allocate)
        return filled
    filling = _Filling(items, render, allocate, ())
    filling.work(None)
    return filling.collect()


class _Filling(Generic[Item, Result]):
    """A batch in the making. Threads claim its items in order, so the first error in order is always found."""

    def __init__(
        self,
        items: Sequence[Item],
        render: Callable[[Item, Destination], Result],
        allocate: Allocate,
        tolerate: tuple[type[Exception], ...],
    ) -> None:
        self.items = items
        self._render, self._allocate, self._tolerate = render, allocate, tolerate
        self._unclaimed = iter(range(len(items)))
        self._lock = threading.Lock()
        self._finished = threading.Semaphore(0)
        self._tasks = 0
        self._images: Array | None = None
        self._rows: dict[int, tuple[str, Array]] = {}
        self._results: dict[int, Result] = {}
        self._errors: dict[int, BaseException] = {}
        self._forms: set[tuple[Shape, np.dtype[Any]]] = set()
        self._doomed = False

    def start(self, workers: Workers, threads: int) -> None:
        self._tasks = min(threads, len(self.items))
        for _ in range(self._tasks):
            workers.submit(functools.partial(self.work, workers))

    def wait(self, workers: Workers) -> None:
        for _ in range(self._tasks):
            # The timeout lets Ctrl-C through on Windows, and notices a fork made by a signal handler.
            while not self._finished.acquire(timeout=0.25):
                workers.check_alive()
        workers.check_alive()

    def work(self, workers: Workers | None) -> None:
        while not self._doomed and not (workers and workers.stopping):
            if (index := next(self._unclaimed, None)) is None:
                break
            try:
                self._results[index] = self._render(self.items[index], functools.partial(self._row, index))
                row = self._rows[index][1]
                self._forms.add((row.shape, row.dtype))
                if len(self._forms) > 1:
                    self._doomed = True
            except self._tolerate as error:
                # A traceback would keep the file's bytes alive for as long as the error is kept.
                error.__context__ = error.__cause__ = None
                self._errors[index] = error.with_traceback(None)
            except BaseException as error:
                self._errors[index] = error
                self._doomed = True
        self._finished.release()

    def _row(self, index: int, name: str, shape: Shape, dtype: np.dtype[Any]) -> Array:
        with self._lock:
            if self._images is None:
                self._images = self._allocate((len(self.items), *shape), dtype)
        row: Array = self._images[index]
        if row.shape != shape or row.dtype != dtype:
            # Not an error yet: the image that set the batch's shape may still turn out to be damaged.
            row = np.empty(shape, dtype)
        self._rows[index] = name, row
        return row

    def collect(self) -> Filled[Item, Result]:
        kept: list[int] = []
        failures: list[tuple[Item, Exception]] = []
        for index, item in enumerate(self.items):
            error = self._errors.get(index)
            if error is None:
                if len(self._forms) > 1 and kept:
                    self._check_alike(kept[0], index)
                kept.append(index)
            elif isinstance(error, self._tolerate):
                failures.append((item, error))
            else:
                raise error
        images = self._packed(kept) if kept else None
        return Filled(images, [self.items[i] for i in kept], [self._results[i] for i in kept], failures)

    def _check_alike(self, first: int, second: int) -> None:
        (name_a, a), (name_b, b) = self._rows[first], self._rows[second]
        if (a.shape, a.dtype) != (b.shape, b.dtype):
            raise unequal_shapes((f"item {first} ({name_a})", a), (f"item {second} ({name_b})", b))

    def _packed(self, kept: list[int]) -> Array | None:
        rows = [self._rows[index][1] for index in kept]
        # The rows lie elsewhere if the source that set the batch's shape failed and was replaced.
        if len(kept) == len(self.items) and np.may_share_memory(rows[0], cast(Array, self._images)):
            return self._images
        return np.stack(rows, out=self._allocate((len(rows), *rows[0].shape), rows[0].dtype))
