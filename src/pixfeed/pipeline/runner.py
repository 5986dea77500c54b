"""Plans and renders one image at a time. This is the per-image path, and it holds the GIL: keep it short."""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np

from pixfeed._checks import Array, Size
from pixfeed.errors import DecodeError, LimitError
from pixfeed.io.orientation import reversed_axes
from pixfeed.io.source import OpenImage, ReadOptions
from pixfeed.ops.conventions import convention
from pixfeed.ops.conventions.base import FLOAT32, UINT8
from pixfeed.ops.moves import Move
from pixfeed.ops.plan import Plan
from pixfeed.ops.values import value_table
from pixfeed.pipeline.apply import Apply
from pixfeed.pipeline.batching import Destination, Shape
from pixfeed.pipeline.geometry import Geometry
from pixfeed.pipeline.rng import Draws, Key
from pixfeed.pipeline.steps import Normalize, Resizing, Step

_Shrink = tuple[bool, bool] | None  # as in Plan.finish

_PLANS_KEPT = 512
_NO_DRAWS = cast(Draws, None)  # only random steps look at their draws


class Runner:
    """A pipeline's resolved steps, cut at each Apply into runs that fold into one plan."""

    def __init__(
        self,
        steps: Sequence[Step],
        options: ReadOptions,
        *,
        layout: str,
        output_channels: str,
        dtype: str | None,
        shrink_on_load: bool,
    ) -> None:
        self.options = options
        self.mode = "L" if output_channels == "L" else "RGB"  # what to ask of OpenImage.pixels
        self.channels = 1 if output_channels == "L" else 3
        self.is_random = any(step._is_random for step in steps)
        self._steps = steps
        self._applies = [step for step in steps if isinstance(step, Apply)]
        self._runs: list[list[Step]] = [[]]
        for step in steps:
            if isinstance(step, Apply):
                self._runs.append([])
            else:
                self._runs[-1].append(step)
        self._planar, self._backwards = layout == "CHW", output_channels == "BGR"
        self._dtype = None if dtype is None else np.dtype(dtype)
        self._shrink = shrink_on_load
        self._plans: dict[tuple[Size, np.dtype[Any], _Shrink], Plan] = {}

    def render(self, image: OpenImage, key: Key, destination: Destination) -> list[Plan]:
        """Write the result into the array that `destination` gives. `geometry` takes what this returns."""
        draws = Draws(key) if self.is_random else _NO_DRAWS
        # Files are uint8, and their pixels may never be needed whole. Only an array's own dtype can differ.
        pixels = None if image.reducible or image.fast_jpeg else image.pixels(self.mode)
        size, dtype = ((image.height, image.width), UINT8) if pixels is None else (pixels.shape[:2], pixels.dtype)
        shrink = reversed_axes(image.orientation) if self._shrink and image.reducible else None
        plans = []
        for run, steps in enumerate(self._runs):
            try:
                plan = self._plan(steps, size, dtype, draws, None if run else shrink)
            except LimitError as error:
                raise LimitError(image.name, f"the result of {error.cause}") from None
            except ValueError as error:
                raise DecodeError(image.name, str(error)) from None
            plans.append(plan)
            if run < len(self._applies):
                canvas = np.empty((*plan.size, self.channels), UINT8)
            else:
                canvas = self.as_rgb_hwc(destination(image.name, self.shape(plan.size), plan.dtype))
            try:
                if pixels is None:
                    self._run_file(plan, image, canvas)
                else:
                    plan.run(pixels.copy() if np.may_share_memory(pixels, canvas) else pixels, canvas)
            except OverflowError as error:
                raise LimitError(image.name, str(error)) from None
            if run < len(self._applies):
                pixels = self._applies[run]._run(canvas, draws.word())
                size, dtype = pixels.shape[:2], UINT8
        return plans

    def rehearse(self, size: Size, key: Key, dtype: np.dtype[Any] = UINT8) -> list[Plan]:
        """The plans for an image of this size, taking each Apply to keep the size."""
        draws = Draws(key)
        plans: list[Plan] = []
        for steps in self._runs:
            if plans:
                draws.word()
            plans.append(self._plan(steps, size, dtype, draws, None))
            size = plans[-1].size
        return plans

    def empty_batch_form(self) -> tuple[Shape, np.dtype[Any]]:
        """The shape and dtype of a batch of no images. A size that depends on the source is given as 0."""
        try:
            one, other = (self.rehearse(size, (0, 0, 0))[-1] for size in ((4096, 4099), (4111, 4102)))
        except ValueError:
            unstated = FLOAT32 if any(isinstance(step, Normalize) for step in self._steps) else UINT8
            return (0, *self.shape((0, 0))), unstated if self._dtype is None else self._dtype
        return (0, *self.shape(one.size if one.size == other.size else (0, 0))), one.dtype

    def check_geometry_known(self) -> None:
        if any(step.moves_pixels for step in self._applies):
            raise ValueError("an Apply step may move pixels, so there is no geometry; if not, pass moves_pixels=False")

    def geometry(self, plans: list[Plan]) -> Geometry:
        moves: list[Move] = [move for plan in plans for move in plan.moves]
        return Geometry(plans[0].source, moves)

    def shape(self, size: Size) -> Shape:
        return (self.channels, *size) if self._planar else (*size, self.channels)

    def as_rgb_hwc(self, tensor: Array) -> Array:
        """A view of one output, or a batch, with the channels last and in RGB order."""
        if self._planar:
            tensor = tensor.swapaxes(-3, -2).swapaxes(-2, -1)
        return tensor[..., ::-1] if self._backwards else tensor

    def split_values(self) -> tuple[int, Array] | None:
        """For uint8 sources: how many steps leave uint8, and the (channels, 256) table, in output order, for the rest.

        None where other steps come after a Normalize, or the resize gives floats.
        """
        count = next((i for i, step in enumerate(self._steps) if isinstance(step, Normalize)), len(self._steps))
        if not all(isinstance(step, Normalize) for step in self._steps[count:]):
            return None
        if any(isinstance(step, Resizing) and convention(step.like).float_results for step in self._steps):
            return None
        plan = Plan((1, 1), self.channels, UINT8)
        for step in self._steps[count:]:
            step._fold(plan, _NO_DRAWS)
        plan.finish(self._dtype)
        table = np.frombuffer(value_table(plan.first.values, self.channels, plan.dtype)[0], plan.dtype).reshape(-1, 256)
        return count, (table[::-1] if self._backwards else table).copy()

    def _plan(self, steps: list[Step], size: Size, dtype: np.dtype[Any], draws: Draws, shrink: _Shrink) -> Plan:
        if not self.is_random and (known := self._plans.get((size, dtype, shrink))):
            return known
        plan = Plan(size, self.channels, dtype, self.options.max_pixels)
        for step in steps:
            step._fold(plan, draws)
        last = steps is self._runs[-1]
        if not last and plan.white != 255:
            raise ValueError(f"Apply works on uint8 images, got {plan.dtype}; put it before Normalize")
        plan.finish(self._dtype if last else UINT8, shrink=shrink)
        if not self.is_random:
            if len(self._plans) >= _PLANS_KEPT:
                self._plans.clear()
            self._plans[size, dtype, shrink] = plan
        return plan

    def _run_file(self, plan: Plan, image: OpenImage, canvas: Array) -> None:
        file = image.fast_jpeg
        if file is not None and file.channels <= self.channels:
            first = plan.first_canvas(canvas)
            if plan.first.run_jpeg(file, plan.reduce, image.orientation, first):
                plan.run_later_stages(first, canvas)
                return
        plan.run(image.pixels(self.mode, plan.reduce), canvas)
