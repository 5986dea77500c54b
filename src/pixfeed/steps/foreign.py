"""Another library's transform as a step, for what an importer cannot convert."""

import contextlib
import os
import threading
from collections.abc import Callable
from dataclasses import KW_ONLY
from importlib import import_module
from typing import Any, Literal

import numpy as np

from pixfeed._util import checks, tensors
from pixfeed._util.checks import Array
from pixfeed.io.sources.source import is_picture
from pixfeed.steps import bands
from pixfeed.steps.apply import PythonStep, as_pillow

Form = Literal["pil", "tensor", "array"]

_LOCKS: dict[int, threading.RLock] = {}  # by process, because one may be held at a fork


class ApplyTransform(PythonStep):
    """Run `transform(image)`, as a torchvision Compose would, on a Pillow image, a CHW "tensor" or an HWC "array".

    It may return any of the three, in any dtype, so it may stand after Normalize. The transforms in `then` run on its
    result as it is. `channels` says how many the last result has, if that changes. It draws from its own generators,
    which no seed of pixfeed's reaches, and is called from several threads at once unless `locked`. With `crops`, it is
    given the image in a "tuple" or a "stack" of one, as after FiveCrop.
    """

    _takes_any_form = True
    moves_pixels = True
    transform: Callable[[Any], Any]
    _: KW_ONLY
    input: Form = "pil"
    channels: int | None = None
    crops: Literal["tuple", "stack"] | None = None
    then: tuple[Callable[[Any], Any], ...] = ()
    locked: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if not callable(self.transform):
            raise TypeError(f"transform must be callable as transform(image), got {checks.shown(self.transform)}")
        self._store(_channels_out=self.channels and checks.integer("channels", self.channels, least=1))

    def _called(self, images: list[Array]) -> Any:
        """With all the images as crops, or else with the first."""
        given = [as_pillow(each) if self.input == "pil" else each for each in images]
        if self.input == "tensor":
            given = [tensors.handed_over(np.ascontiguousarray(each.transpose(2, 0, 1)), "torch") for each in images]
        result: Any = tuple(given) if self.crops else given[0]
        if self.crops == "stack":
            result = (import_module("torch") if self.input == "tensor" else np).stack(given)
        with _LOCKS.setdefault(os.getpid(), threading.RLock()) if self.locked else contextlib.nullcontext():
            for transform in self.transform, *self.then:
                result = transform(result)
        return result

    def _run(self, image: Array, target: Any, seed: int, native: bool) -> tuple[Array, Any]:
        result = self._called([image])
        return as_pixels(result[0] if self.crops else result, self.transform)[0], target


def as_pixels(result: Any, transform: Any) -> tuple[Array, Form]:
    """What a transform returned as (height, width, channels), and the form that it had."""
    form: Form = "pil" if is_picture(result) else "tensor" if tensors.is_torch(result) else "array"
    if form == "pil":
        result = np.asarray(result.convert("RGB") if result.mode in ("1", "P") else result)
    elif form == "tensor":
        result = tensors.as_array("the result", result.detach())
        result = result.transpose(1, 2, 0) if result.ndim == 3 else result
    pixels = checks.image(f"the result of {name_of(transform)}", result)
    return pixels if pixels.dtype in bands.DTYPES else pixels.astype(np.float32), form


def name_of(transform: Any) -> str:
    return str(getattr(transform, "__name__", type(transform).__name__))
