"""Has the engine make a request's pictures, each in its place, from one decode of each image."""

import functools
from collections import defaultdict
from typing import Any

import numpy as np

from pixfeed._util.checks import Array
from pixfeed._util.tensors import dtype_name
from pixfeed._util.threads import thread_count
from pixfeed.engine.compiled import Compiled
from pixfeed.engine.engine import Engine, Entry
from pixfeed.engine.keys import Key
from pixfeed.engine.running import run_batch
from pixfeed.engine.samples import BatchOptions, Samples
from pixfeed.engine.sources import Decoded, Reader
from pixfeed.errors import DecodeError
from pixfeed.io.options import ReadOptions
from pixfeed.processors.blocks import FLOAT32, UINT8, Write
from pixfeed.processors.sources import Opened, for_files

_Task = tuple[Any, list[Write]]  # a file's bytes or what gives pixels, and what is made of it


class _Images(Samples):
    def __init__(self, tasks: list[_Task], opened: list[Opened]) -> None:
        super().__init__(
            [source if isinstance(source, bytes) else None for source, _ in tasks], Key(), [0] * len(tasks)
        )
        self._tasks, self._opened = tasks, opened
        self.outputs = [[(each.program(_name(view.dtype)), view) for each, view in writes] for _, writes in tasks]

    def note(self, row: int) -> str:
        return ""

    def name(self, row: int) -> str:
        # The picture may have been described for an earlier image of this size, and have its name.
        return self._opened[self._tasks[row][1][0].picture.origin.number].picture.origin.name

    def fetch(self, row: int) -> Any:
        pixels = self._tasks[row][0]()
        return Decoded(pixels, pixels.shape[:2]) if isinstance(pixels, np.ndarray) else pixels


_name = functools.cache(dtype_name)  # NumPy takes microseconds to name a dtype


def run(
    opened: list[Opened], writes: list[Write], options: ReadOptions, threads: int | None, skips: bool = False
) -> dict[int, DecodeError]:
    """Pictures that others are made from come first, in a round of their own.

    It returns the errors that it `skips`, by the image's number.
    """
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

    engine = _engine(options)
    order = sorted(by_image, key=lambda number: (opened[number].turn, number))
    for tasks in [(opened[number].source, by_image[number]) for number in order], later:
        if tasks:
            batch_options = BatchOptions(
                thread_count(threads) if len(tasks) > 1 else 1, on_error="skip" if skips else "raise"
            )
            if failures := run_batch(engine, _Images(tasks, opened), batch_options).failures:
                return {tasks[row][1][0].picture.origin.number: error for row, error in failures}
    return {}


@functools.lru_cache(maxsize=8)
def _engine(options: ReadOptions) -> Engine:
    """It has no columns, since each image brings its own outputs."""
    return Engine([Entry(Reader(for_files(options), Compiled([])))], [])
