"""A stage: all that can be done to an image in one native call."""

import functools
import math
from typing import Any

import numpy as np

from pixfeed import _core
from pixfeed._checks import Array
from pixfeed._core import Arithmetic, Sampling
from pixfeed.ops.conventions.base import FLOAT32, UINT8, Resampling, native_method
from pixfeed.ops.padding import checked_fill
from pixfeed.ops.values import Values, mapped, value_table

COPY = Resampling(Sampling.identity)

# The fill, the dtype of the image when it was padded, and how many of the stage's values had been applied by then.
Fill = tuple[tuple[float, ...], np.dtype[Any], int]


class Axis:
    """`length` source pixels from `start` (more exactly, `extent` from `start + origin`) are resized to `resized`.

    Of those, `count` from `first` survive. They land at `place` on a canvas `room` long.
    """

    __slots__ = ("count", "extent", "first", "length", "origin", "place", "resized", "room", "start")

    def __init__(self, length: int) -> None:
        self.start = self.first = self.place = 0
        self.length = self.resized = self.count = self.room = length
        self.origin: float = 0
        self.extent: float = length

    def resize(self, wanted: int, extent: int, resized: int) -> None:
        self.start, self.length = self.start + self.first, self.count
        self.extent, self.resized = extent, resized
        self.first, self.count, self.room = 0, wanted, wanted

    def reframe(self, offset: int, room: int, mirrored: bool) -> None:
        """Keep `room` pixels of the canvas from `offset`, which may reach outside it."""
        begin, end = max(offset, self.place), min(offset + room, self.place + self.count)
        if begin < end:
            self.first += self.place + self.count - end if mirrored else begin - self.place
            self.count, self.place = end - begin, begin - offset
        else:
            self.count = self.place = 0
        self.room = room

    def reduce(self, factor: int, lead: int) -> None:
        """Read the same part of a source decoded at 1/factor scale, which starts `lead` before the image."""
        self.start, within = divmod(self.start + lead, factor)
        self.origin, self.extent = within / factor, self.length / factor
        self.length = math.ceil(self.origin + self.extent)

    def native(self) -> tuple[int, int, float, float, int, int, int, int]:
        return self.start, self.length, self.origin, self.extent, self.resized, self.first, self.count, self.place


class Stage:
    """Crop, resize, crop or pad, flip and normalise, in that order."""

    __slots__ = ("_native", "bytes_out", "dtype", "fill", "mirror", "resampling", "values", "x", "y")

    def __init__(self, height: int, width: int, bytes_in: bool) -> None:
        self.y, self.x = Axis(height), Axis(width)
        self.resampling = COPY
        self.bytes_out = bytes_in  # whether the resize gives uint8; anything else is float32
        self.mirror = False
        self.fill: Fill | None = None
        self.values: Values = ()

    def is_padded(self) -> bool:
        return self.y.count != self.y.room or self.x.count != self.x.room

    def only_crops(self) -> bool:
        return self.resampling is COPY and not (self.mirror or self.values or self.is_padded())

    def filters(self) -> bool:
        return self.resampling.arithmetic is not Arithmetic.pick

    def finish(self, channels: int, dtype: np.dtype[Any], max_pixels: int) -> None:
        """Fix the dtype of the canvas. The stage does not change after this, so threads may share it."""
        self.dtype = dtype
        table = formulas = fill = b""
        if self.bytes_out and (self.values or dtype != UINT8):
            table, formulas = value_table(self.values, channels, dtype)
        if self.fill and self.is_padded():
            fill = _fill_bytes(self.fill, self.values, channels, dtype if self.bytes_out else FLOAT32)
        method = native_method(self.resampling)
        self._native = _core.Stage(
            method, self.y.native(), self.x.native(), self.mirror, table, formulas, fill, max_pixels
        )

    def run(self, source: Array, canvas: Array) -> None:
        """Both are (height, width, channels), with any strides."""
        work = self._workspace(canvas)
        self._native.run(source if source.dtype == UINT8 else source.astype(FLOAT32, copy=False), work)
        self._complete(work, canvas)

    def run_jpeg(self, file: _core.JpegFile, reduce: int, orientation: int, canvas: Array) -> bool:
        """False if the file is left to the library decoder."""
        work = self._workspace(canvas)
        if not self._native.run_jpeg(file, reduce, orientation, work):
            return False
        self._complete(work, canvas)
        return True

    def _workspace(self, canvas: Array) -> Array:
        return canvas if self.bytes_out or canvas.dtype == FLOAT32 else np.empty_like(canvas, FLOAT32)

    def _complete(self, work: Array, canvas: Array) -> None:
        """No table covers float32, so its values are mapped where they lie."""
        if self.bytes_out:
            return
        content = work[self.y.place : self.y.place + self.y.count, self.x.place : self.x.place + self.x.count]
        for each in self.values:
            each.apply(content)
        if work is not canvas:
            np.copyto(canvas, work, casting="unsafe")


@functools.lru_cache(maxsize=256)
def _fill_bytes(fill: Fill, values: Values, channels: int, dtype: np.dtype[Any]) -> bytes:
    colour, image_dtype, applied = fill
    return mapped(checked_fill(colour, channels, image_dtype)[None], values[applied:], dtype).tobytes()
