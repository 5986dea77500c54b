"""Has the engine make a request's pictures, each in its place, from one decode of each image."""

import functools
from collections import defaultdict
from typing import Any

import numpy as np

from pixfeed import _core
from pixfeed._util.tensors import dtype_name
from pixfeed._util.threads import thread_count
from pixfeed.engine.compiled import Compiled
from pixfeed.engine.engine import Engine, Entry
from pixfeed.engine.keys import Key
from pixfeed.engine.running import run_batch
from pixfeed.engine.samples import BatchOptions, Samples
from pixfeed.engine.sources import Reader
from pixfeed.errors import DecodeError
from pixfeed.io.options import ReadOptions
from pixfeed.ops.programs import image_error
from pixfeed.processors.blocks import FLOAT32, UINT8, Write
from pixfeed.processors.sources import Opened, decoded, for_files

_KEY = Key()
_name = functools.cache(dtype_name)  # NumPy takes microseconds to name a dtype


class _Images(Samples):
    """Each row is an image, with all that is made of it."""

    def __init__(self, tasks: list[tuple[Opened, list[Write]]]) -> None:
        self._images = [image for image, _ in tasks]
        sources = [None if callable(image.source) else image.source for image in self._images]
        super().__init__(sources, _KEY, [0] * len(tasks))
        self.outputs = [[(each.program(_name(view.dtype)), view) for each, view in writes] for _, writes in tasks]

    def note(self, row: int) -> str:
        return ""

    def name(self, row: int) -> str:
        return self._images[row].name

    def fetch(self, row: int) -> Any:
        return self._images[row].loaded()


def run(
    opened: list[Opened], writes: list[Write], options: ReadOptions, threads: int | None, skips: bool = False
) -> dict[int, DecodeError]:
    """Pictures that others are made from come first, in a round of their own.

    It returns the errors that it `skips`, by the image's number.
    """
    engine = _engine(options)
    if len(opened) == 1 and not skips and not any(write.picture.base for write in writes):
        if _run_alone(engine, source := opened[0].loaded(), opened[0].name, writes):
            return {}
        opened = [opened[0]._replace(source=source)]

    bases: dict[int, Any] = {}
    by_image: dict[int, list[Write]] = defaultdict(list)
    later = []
    for write in writes:
        number = write.picture.origin.number
        if (base := write.picture.base) is None:
            by_image[number].append(write)
            continue
        if id(base) not in bases:
            bases[id(base)] = np.empty((base.channels, *base.size), FLOAT32 if base.floats else UINT8).transpose(
                1, 2, 0
            )
            by_image[number].append(Write(base, bases[id(base)]))
        later.append((opened[number]._replace(source=decoded(bases[id(base)])), [write]))

    order = sorted(by_image, key=lambda number: (opened[number].turn, number))
    for tasks in filter(None, ([(opened[number], by_image[number]) for number in order], later)):
        how = BatchOptions(thread_count(threads) if len(tasks) > 1 else 1, on_error="skip" if skips else "raise")
        if failures := run_batch(engine, _Images(tasks), how).failures:
            return {tasks[row][1][0].picture.origin.number: error for row, error in failures}
    return {}


def _run_alone(engine: Engine, source: Any, name: str, writes: list[Write]) -> bool:
    """Without the cost of a pool and a batch. False if the source needs Python."""
    programs, remaining = [each.program(_name(view.dtype)) for each, view in writes], iter(writes)
    reader = engine.entries[0].reader.native
    try:
        return _core.run_alone(reader, programs, source, _KEY, lambda _: next(remaining).view, None)[0]
    except (ValueError, OverflowError) as error:
        raise image_error(name, error) from None


@functools.lru_cache(maxsize=8)
def _engine(options: ReadOptions) -> Engine:
    """It has no columns, since each image brings its own outputs."""
    return Engine([Entry(Reader(for_files(options), Compiled([])))], [])
