"""A picture's steps as the engine's program."""

import functools

from pixfeed import _core
from pixfeed.ops.programs import Settings, compile_steps
from pixfeed.steps.base import Step
from pixfeed.steps.fixed import Normalize, Resize


@functools.lru_cache(maxsize=1024)
def program(steps: tuple[Step, ...], like: str, channels: int, dtype: str | None, pixel_limit: int) -> _core.Program:
    """With dtype "uint8", rescaling and normalising are left out."""
    if dtype == "uint8":
        first = next((place for place, step in enumerate(steps) if isinstance(step, Normalize)), len(steps))
        if any(isinstance(step, Resize) for step in steps[first:]):
            raise ValueError("dtype 'uint8' cannot hold the pixels of this processor, which resizes floats")
        steps = tuple(step for step in steps if not isinstance(step, Normalize))
    return compile_steps(
        [_settings(step, like) for step in steps], channels=channels, dtype=dtype, max_pixels=pixel_limit
    )


@functools.lru_cache(maxsize=1024)
def _settings(step: Step, like: str) -> Settings:
    return step._resolved(like)._settings()
