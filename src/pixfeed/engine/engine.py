"""The one way to run pipelines, for `Pipeline`, `Views`, the loader, the classifier and the processors."""

import itertools
from collections import deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np

from pixfeed import _core
from pixfeed._util.checks import Array, Size
from pixfeed.engine.compiled import Compiled, Shape, ValueTable
from pixfeed.engine.jobs import UNFETCHED, Allocate, Batching, Filled, Jobs, JobsType
from pixfeed.engine.partial_batch import Forms, Part, PartialBatch
from pixfeed.engine.sources import Decoded, Loaded, Reader, name_of
from pixfeed.engine.workers import Workers
from pixfeed.io.options import ReadOptions
from pixfeed.ops.programs import NUMPY_DTYPES, image_error

__all__ = [
    "UNFETCHED",
    "Allocate",
    "Batching",
    "Decoded",
    "Engine",
    "Filled",
    "Jobs",
    "Reader",
    "Shape",
    "ValueTable",
    "engine_of",
    "in_groups",
]

_Item = TypeVar("_Item")

_BATCHES_AHEAD = 2


class Engine:
    """Programs that share one decode of each source. It never changes, so threads may share it."""

    def __init__(self, programs: Sequence[Compiled | Part], options: ReadOptions) -> None:
        self.parts = [each if isinstance(each, Part) else Part(each, each) for each in programs]
        self.programs = [part.compiled for part in self.parts]
        self.options = options
        self.is_random = any(each.is_random for each in self.programs)
        self._usual_reader = Reader(options, self.programs[0], "RGB", "HWC")

    def reader(self, source_channels: str = "RGB", source_layout: str = "HWC") -> Reader:
        if (source_channels, source_layout) == ("RGB", "HWC"):
            return self._usual_reader
        return Reader(self.options, self.programs[0], source_channels, source_layout)

    def leaving_uint8(self) -> "Engine":
        """An engine that stops at uint8 where it can. The `table` of each of its parts does the rest."""
        splits = [(each, each.split_at_values()) for each in self.programs]
        return Engine([Part(split[0], each, split[1]) if split else each for each, split in splits], self.options)

    def empty_batch(self, pad_to_multiple: int | None) -> list[Array]:
        return [np.empty(*part.whole.empty_batch_form(pad_to_multiple)) for part in self.parts]

    def check_geometry_known(self) -> None:
        for each in self.programs:
            each.check_geometry_known()

    def try_alone(self, source: Any, key: str, reader: Reader) -> tuple[Array | None, Any]:
        """The only program's result, if the job needs no Python. If it does: None, and the source to give to `fill`."""
        compiled, made = self.programs[0], []

        def allocate(size: Size, channels: int, dtype: _core.Dtype) -> Array:
            made.append(np.empty(compiled.shape(size, channels), NUMPY_DTYPES[dtype]))
            return compiled.as_rgb_hwc(made[0])

        try:
            is_done, data = _core.run_alone(reader.native, compiled.program, source, key, allocate)
        except (ValueError, OverflowError) as error:
            raise image_error(name_of(source), error) from None
        return made[0] if is_done else None, source if data is None else Loaded(data, name_of(source))

    def fill(self, jobs: JobsType, reader: Reader, batching: Batching) -> Filled[JobsType]:
        """A single batch. The caller's own thread is one of those that work on it."""
        if batching.geometry:
            self.check_geometry_known()
        workers = Workers(min(batching.threads, len(jobs.sources)) - 1)
        try:
            workers.start(batch := PartialBatch(workers.pool, jobs, self.parts, reader, batching, []))
            workers.wait(work=True)
            return batch.collect()
        finally:
            workers.stop()

    def fill_ahead(
        self, groups: Iterable[JobsType], reader: Reader, batching: Batching
    ) -> Generator[Filled[JobsType], None, None]:
        """One batch for each group, in order, made on threads ahead of its use. Closing the generator ends them.

        `groups` is read on the caller's thread, two beyond the batch handed over, or as many small ones as keep the
        threads busy.
        """
        workers = Workers(batching.threads)
        pending: deque[PartialBatch[JobsType]] = deque()
        remaining: Iterator[JobsType] | None = iter(groups)
        source_error: Exception | None = None
        forms: Forms = []
        try:
            while True:
                while remaining and _has_room(pending, batching.threads):
                    try:
                        pending.append(PartialBatch(workers.pool, next(remaining), self.parts, reader, batching, forms))
                    except Exception as error:
                        # The batches before the failure are good, so they are handed over first.
                        remaining, source_error = None, None if isinstance(error, StopIteration) else error
                    else:
                        workers.start(pending[-1])
                if not pending:
                    break
                workers.wait()
                forms = pending[0].forms
                yield pending.popleft().collect()
            if source_error:
                raise source_error
        finally:
            workers.stop()
            pending.clear()


def _has_room(pending: deque[PartialBatch[Any]], threads: int) -> bool:
    return len(pending) <= _BATCHES_AHEAD or sum(len(each.jobs.sources) for each in pending) < 2 * threads


def engine_of(pipe: Any) -> Engine:
    """Of a Pipeline or Views."""
    engine: Engine = pipe._engine
    return engine


def in_groups(items: Iterable[_Item], size: int) -> Iterator[list[_Item]]:
    remaining = iter(items)
    while group := list(itertools.islice(remaining, size)):
        yield group
