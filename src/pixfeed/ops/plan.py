"""Folds operations into as few stages as give the same values as doing them one by one. No pixel is touched."""

from typing import Any, NamedTuple

import numpy as np

from pixfeed import _checks
from pixfeed._checks import Array, Size
from pixfeed._core import Arithmetic, Sampling
from pixfeed.errors import LimitError
from pixfeed.ops import sizes
from pixfeed.ops.conventions import CONVENTIONS, ResizeRule, hasktorch
from pixfeed.ops.conventions.base import FLOAT32, UINT8, UINT16, Request
from pixfeed.ops.moves import Framed, Mirrored, Move, Scaled
from pixfeed.ops.padding import Box, Sides, check_box_inside, check_pixel_count, pad
from pixfeed.ops.stage import Stage
from pixfeed.ops.values import Normalization, Rounded

_WHITE = {UINT8: 255, UINT16: 65535}
# A reduced decode leaves the real filter at least this much to shrink, which hides the decoder's rougher filter.
_LEFT_TO_FILTER = 2


class Border(NamedTuple):
    """Padding that copies pixels, which comes between two stages."""

    sides: Sides
    mode: str


class Plan:
    """Starts as an image's size and dtype. Call the operations in order, then `finish`; after that it never changes."""

    def __init__(self, size: Size, channels: int, dtype: np.dtype[Any], max_pixels: int = _checks.MAX_PIXELS) -> None:
        self.source = self.size = size
        self.channels = channels
        self.dtype = dtype
        self.white = _WHITE.get(dtype)  # None for floats of unknown range
        self.moves: list[Move] = []
        self.reduce = 1  # the source is to be decoded at this fraction of its size
        self.first = self._stage = Stage(size[0], size[1], dtype == UINT8)
        self._later: list[Stage | Border] = []
        self._first_resize: tuple[str, Request] | None = None
        self._max_pixels = min(max_pixels, 2**62)

    def resize(self, size: Size, rule: ResizeRule, ratio: Size | None = None) -> None:
        """`ratio` scales both axes by (source length, output length), in place of their own sizes."""
        before = self.size
        convention = CONVENTIONS[rule.like]
        if size == before and convention.copies_same_size and ratio is None:
            return
        if max(size) > _checks.MAX_SIDE:
            raise LimitError("output", f"resizing to {size[0]}x{size[1]} is past the limit of 2**31 pixels a side")
        if not self._stage.only_crops():
            self._next_stage()
        stage = self._stage
        request = Request(rule.interpolation, rule.antialias, before, size, self.channels, self.dtype)
        stage.resampling = convention.resampling(request)
        if stage is self.first:
            self._first_resize = rule.like, request
        ratios = (ratio, ratio) if ratio else ((before[0], size[0]), (before[1], size[1]))
        if ratio:
            # A multiple of the ratio gives the same picks, and is at least as long as either axis.
            times = -(-max(size) // ratio[1])
            ratios = ((ratio[0] * times, ratio[1] * times),) * 2
        stage.y.resize(size[0], *ratios[0])
        stage.x.resize(size[1], *ratios[1])
        filters = stage.filters()
        if filters and convention.float_results:
            self.dtype, stage.bytes_out = FLOAT32, False
        elif self.dtype == UINT16 and stage.resampling.arithmetic is Arithmetic.singles:
            stage.values = (Rounded(65535),)
        self.moves.append(Scaled(before, size, ratios, Sampling.pillow_nearest if filters else stage.resampling[0]))
        self.size = size

    def reframe(self, offset: Size, size: Size, fill: tuple[float, ...] = (0.0,)) -> None:
        """The window of `size` at (top, left). Where it reaches outside the image, it is filled."""
        before = self.size
        if min(offset) < 0 or offset[0] + size[0] > before[0] or offset[1] + size[1] > before[1]:
            if self._stage.is_padded() and self._stage.fill != (fill, self.dtype, len(self._stage.values)):
                self._next_stage()
            self._stage.fill = fill, self.dtype, len(self._stage.values)
        stage = self._stage
        stage.y.reframe(offset[0], size[0], False)
        stage.x.reframe(offset[1], size[1], stage.mirror)
        self.moves.append(Framed(before, size, offset, "constant"))
        self.size = size

    def crop(self, box: Box) -> None:
        check_box_inside(box, *self.size)
        self.reframe((box[1], box[0]), (box[3] - box[1], box[2] - box[0]))

    def center_crop(self, size: Size, rounding: str, fill: tuple[float, ...]) -> None:
        top = sizes.centre_offset(self.size[0], size[0], rounding)
        self.reframe((top, sizes.centre_offset(self.size[1], size[1], rounding)), size, fill)

    def pad(self, sides: Sides, fill: tuple[float, ...], mode: str) -> None:
        left, top, right, bottom = sides
        size = top + self.size[0] + bottom, left + self.size[1] + right
        if mode == "constant":
            self.reframe((-top, -left), size, fill)
            return
        check_pixel_count(*size, self._max_pixels)
        self.moves.append(Framed(self.size, size, (-top, -left), mode))
        self._next_stage(Border(sides, mode), size)

    def letterbox(
        self, target: Size, rule: ResizeRule, fill: tuple[float, ...], stride: int | None, upscale: bool
    ) -> None:
        size = sizes.letterbox_size(self.size, target, upscale)
        place, ratio = None, None
        if rule.like == "hasktorch" and (upscale or size != self.size):
            size, place, ratio = hasktorch.letterbox(self.size, target)
        spare = target[0] - size[0], target[1] - size[1]
        if stride:
            place, spare = None, (spare[0] % stride, spare[1] % stride)
        top, left = place or (spare[0] // 2, spare[1] // 2)
        if min(size) == 0:  # Hasktorch can leave no row at all
            self.reframe((self.size[0], self.size[1]), (size[0] + spare[0], size[1] + spare[1]), fill)
            return
        self.resize(size, rule, ratio)
        self.reframe((-top, -left), (size[0] + spare[0], size[1] + spare[1]), fill)

    def flip(self) -> None:
        stage = self._stage
        stage.mirror = not stage.mirror
        stage.x.place = stage.x.room - stage.x.place - stage.x.count
        self.moves.append(Mirrored(self.size, self.size))

    def normalize(self, normalization: Normalization) -> None:
        self._stage.values += (normalization.fitted(self.channels, self.white),)
        self.dtype, self.white = FLOAT32, None

    def finish(self, dtype: np.dtype[Any] | None = None, *, shrink: tuple[bool, bool] | None = None) -> None:
        """Fix the output's dtype (None: what the operations left).

        `shrink` allows a reduced decode, and says whether the rows and the columns are stored last to first.
        """
        if dtype is not None and dtype != self.dtype:
            if dtype == UINT8:
                if self.white != 255:
                    raise ValueError(f"dtype uint8 cannot hold these {self.dtype} values; choose a float dtype")
                if self._stage.is_padded():
                    self._next_stage()
                self._stage.values += (Rounded(255),)
            self.dtype = dtype
        check_pixel_count(*self.size, self._max_pixels)
        if shrink and self._first_resize and self.first.filters():
            self._shrink_on_load(*self._first_resize, shrink)
        for stage in self.first, *self._later:
            if isinstance(stage, Stage):
                stage.finish(self.channels, self.dtype if stage is self._stage else stage.dtype, self._max_pixels)

    def first_canvas(self, canvas: Array) -> Array:
        """What the first stage writes into, on the way to `canvas`."""
        return self._canvas_of(self.first, canvas)

    def run_later_stages(self, image: Array, canvas: Array) -> None:
        for stage in self._later:
            if isinstance(stage, Border):
                image = pad(image, *stage.sides, mode=stage.mode)
            else:
                source, image = image, self._canvas_of(stage, canvas)
                stage.run(source, image)

    def run(self, source: Array, canvas: Array) -> None:
        """Both are (height, width, channels). A source with one channel fills every channel."""
        image = self.first_canvas(canvas)
        self.first.run(source, image)
        self.run_later_stages(image, canvas)

    def _canvas_of(self, stage: Stage, canvas: Array) -> Array:
        return canvas if stage is self._stage else np.empty((stage.y.room, stage.x.room, self.channels), stage.dtype)

    def _next_stage(self, border: Border | None = None, size: Size | None = None) -> None:
        check_pixel_count(*self.size, self._max_pixels)
        self._stage.dtype = UINT8 if self.dtype == UINT8 else FLOAT32
        self.size = size or self.size
        self._stage = Stage(*self.size, self.dtype == UINT8)
        self._later += [border, self._stage] if border else [self._stage]

    def _shrink_on_load(self, like: str, request: Request, backwards: tuple[bool, bool]) -> None:
        y, x = self.first.y, self.first.x
        spare = min(y.length / y.resized, x.length / x.resized) / _LEFT_TO_FILTER
        self.reduce = next(factor for factor in (8, 4, 2, 1) if factor <= spare or factor == 1)
        if self.reduce > 1:
            # The last stored pixel of a reduced decode reaches past the image. Turning the image can put it first.
            for axis, side, is_backwards in zip((y, x), self.source, backwards, strict=True):
                axis.reduce(self.reduce, -side % self.reduce if is_backwards else 0)
            self.first.resampling = CONVENTIONS[like].resampling(request._replace(source=(y.length, x.length)))
            if request.interpolation == "area" or self.first.resampling.arithmetic is Arithmetic.block_mean:
                for axis in y, x:  # these rules count whole pixels
                    axis.origin, axis.extent = 0, axis.length
