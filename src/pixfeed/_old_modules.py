"""The modules that pickles from 0.1 and 0.2 name. Later pickles name only public classes."""

import sys
from collections.abc import Callable
from importlib import import_module
from types import ModuleType
from typing import Any

# What they held is public in pixfeed. The packages above a module are imported too, so they are listed.
_MODULES = """
    io.pixel_format
    data data.mix pipeline.apply pipeline.steps pipeline.detection_steps pipeline.framing_steps pipeline.random_steps
    pipeline.augment pipeline.augment.colour_steps pipeline.augment.containers pipeline.augment.erasing
    pipeline.augment.policies pipeline.augment.timm_policies pipeline.augment.warp_steps
    pipeline.geometry pipeline.pipeline
    pipeline.processors pipeline.processors.processor pipeline.targets pipeline.targets.target
"""


def _pipeline(steps: Any, **options: Any) -> Any:
    options = import_module("pixfeed.pipeline.storage").with_earlier_defaults(options)
    return import_module("pixfeed").Pipeline(steps, **options)


def _apply(function: Callable[..., Any], kind: str, moves_pixels: bool) -> Any:
    return import_module("pixfeed").Apply(function, input=kind, moves_pixels=moves_pixels)


def _processor(version: int, name: str, settings: dict[str, Any], like: str, dtype: Any, pixel_limit: int) -> Any:
    processor = object.__new__(import_module("pixfeed").Processor)
    processor.__setstate__(
        {"name": name, "settings": settings, "like": like, "dtype": dtype, "pixel_limit": pixel_limit}
    )
    return processor


_FUNCTIONS = {"Pipeline": _pipeline, "_rebuilt": _apply, "_unpickled": _processor}


class _OldModule(ModuleType):
    def __getattr__(self, name: str) -> object:
        if name.startswith("__"):  # asked by tools that go through every loaded module
            raise AttributeError(name)
        return _FUNCTIONS.get(name) or getattr(import_module("pixfeed"), name)


for _name in _MODULES.split():
    sys.modules[f"pixfeed.{_name}"] = _OldModule(f"pixfeed.{_name}")
