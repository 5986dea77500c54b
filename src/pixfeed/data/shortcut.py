"""The usual training steps, done natively from a path to the finished row, with the same values.

Opening and planning an image in Python holds the GIL for an eighth of its time, which would stop a loader from using
more than a few cores. The native code takes only regular JPEG files and cached pixels, and declines the rest.
"""

import os

from pixfeed import _core
from pixfeed._checks import Array
from pixfeed.errors import LimitError
from pixfeed.io.source import Source
from pixfeed.ops.conventions import CONVENTIONS
from pixfeed.ops.conventions.base import UINT8, Request, native_method
from pixfeed.ops.values import value_table
from pixfeed.pipeline import Normalize, Pipeline, RandomFlip, RandomResizedCrop
from pixfeed.pipeline.batching import Destination
from pixfeed.pipeline.rng import Key, _stream

# On uint8, these choose their arithmetic without regard to the crop's size, but for Pillow 13's order of passes.
_CONVENTIONS = ("pillow", "pillow-12", "torch")
_PATHS = (str, os.PathLike)


def first_draws(key: Key) -> bytes:
    """The words that `Draws(key)` starts with."""
    return _stream(key, "sample 0", 128)


class Shortcut:
    """Each method returns False where the sample must take the ordinary route."""

    def __init__(self, pipe: Pipeline, crop: RandomResizedCrop, flip: float) -> None:
        runner, options = pipe._runner, pipe._runner.options
        (plan,) = runner.rehearse((1, 1), (0, 0, 0))
        self._shape, self._dtype = runner.shape(plan.size), plan.dtype
        request = Request(crop.interpolation, bool(crop.antialias), plan.size, plan.size, runner.channels, UINT8)
        tables = (b"", b"") if plan.dtype == UINT8 else value_table(plan.first.values, runner.channels, plan.dtype)
        self._native = _core.TrainingCrop(
            crop.scale,
            crop.ratio,
            flip,
            native_method(CONVENTIONS[str(crop.like)].resampling(request)),
            crop.like == "pillow" and crop.interpolation != "nearest",
            *tables,
            planar=pipe.layout == "CHW",
            backwards=pipe.output_channels == "BGR",
            orient=options.orient,
            most_pixels=min(options.max_pixels, 2**62),
        )
        self._takes_jpeg = os.environ.get("PIXFEED_FAST_JPEG") != "0" and "JPEG" in (options.containers or ["JPEG"])

    @classmethod
    def of(cls, pipe: Pipeline) -> "Shortcut | None":
        """None unless the steps are a RandomResizedCrop and then at most one RandomFlip and any Normalize."""
        crop, *rest = tuple(pipe.steps) or [None]
        flips = [step.p for step in rest if type(step) is RandomFlip]
        if type(crop) is not RandomResizedCrop or crop.like not in _CONVENTIONS or pipe.shrink_on_load:
            return None
        if len(flips) > 1 or any(type(step) not in (RandomFlip, Normalize) for step in rest):
            return None
        try:
            return cls(pipe, crop, sum(flips))
        except LimitError:
            return None

    def from_file(self, source: Source, draws: bytes, name: str, destination: Destination) -> bool:
        if not self._takes_jpeg:
            return False
        if isinstance(source, _PATHS):
            return self._native.from_path(source, draws, destination(name, self._shape, self._dtype))
        if isinstance(source, bytes):
            return self._native.from_bytes(source, draws, destination(name, self._shape, self._dtype))
        return False

    def from_pixels(self, pixels: Array, draws: bytes, name: str, destination: Destination) -> bool:
        """`pixels` is upright, C-contiguous uint8 in the pipeline's colour mode."""
        return self._native.from_pixels(pixels, draws, destination(name, self._shape, self._dtype))
