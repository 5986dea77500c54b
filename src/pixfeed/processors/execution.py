"""Has the engine make a request's pictures, each in its place, from one decode of each image."""

import functools
from collections import defaultdict
from typing import Any

import numpy as np

from pixfeed import _core
from pixfeed._util.checks import Array
from pixfeed._util.tensors import dtype_name
from pixfeed._util.threads import usable_cores
from pixfeed.engine.compiled import Compiled
from pixfeed.engine.engine import UNFETCHED, Batching, Decoded, Engine, Jobs
from pixfeed.processors.blocks import FLOAT32, UINT8, Write
from pixfeed.processors.programs import program
from pixfeed.processors.sources import Opened, read_options

_Task = tuple[Any, list[Write]]  # a file's bytes or what gives pixels, and what is made of it


class _PlacedJobs(Jobs):
    layout = _core.Layout.separate

    def __init__(self, tasks: list[_Task], opened: list[Opened]) -> None:
        super().__init__([source if isinstance(source, bytes) else UNFETCHED for source, _ in tasks], "")
        self._tasks, self._opened = tasks, opened

    def name(self, row: int) -> str:
        # The picture may have been described for an earlier image of this size, and have its name.
        return self._opened[self._tasks[row][1][0].picture.origin.number].picture.origin.name

    def fetch(self, row: int) -> Decoded:
        pixels = self._tasks[row][0]()
        return Decoded(pixels, pixels.shape[:2], 0, self.name(row))

    def prepare(self, batch: _core.Batch) -> None:
        for row, (_, writes) in enumerate(self._tasks):
            programs = [
                program(each.steps, each.origin.like, each.channels, _name(view.dtype), each.origin.pixel_limit)
                for each, view in writes
            ]
            batch.set_programs(row, programs, [write.view for write in writes])


_name = functools.cache(dtype_name)  # NumPy takes microseconds to name a dtype


def run(opened: list[Opened], writes: list[Write], threads: int | None) -> None:
    """Pictures that others are made from come first, in a round of their own."""
    bases: dict[int, Array] = {}
    by_image: dict[int, list[Write]] = defaultdict(list)
    later: list[_Task] = []
    for write in writes:
        if (base := write.picture.base) is None:
            by_image[write.picture.origin.number].append(write)
            continue
        if id(base) not in bases:
            planes = np.empty((base.channels, *base.size), FLOAT32 if base.floats else UINT8)
            bases[id(base)] = planes.transpose(1, 2, 0)
            by_image[base.origin.number].append(Write(base, bases[id(base)]))
        later.append((bases[id(base)].view, [write]))

    engine = _engine(opened[0].picture.origin.pixel_limit)
    for tasks in [(opened[number].source, by_image[number]) for number in sorted(by_image)], later:
        if tasks:
            count = threads or (usable_cores() if len(tasks) > 1 else 1)
            engine.fill(_PlacedJobs(tasks, opened), engine.reader(), Batching(count))


@functools.lru_cache(maxsize=8)
def _engine(pixel_limit: int) -> Engine:
    """Its own program is never run, since every job brings its own."""
    return Engine([Compiled([])], read_options(pixel_limit))
