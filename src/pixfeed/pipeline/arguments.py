"""Checks of the arguments that a Pipeline takes."""

import math
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from pixfeed._util import checks
from pixfeed._util.checks import Array, Size
from pixfeed._util.tensors import as_array, dtype_name
from pixfeed.engine.keys import MOST, Key, resolve_seed
from pixfeed.ops.padding import Box, check_fill_count
from pixfeed.steps import bands
from pixfeed.steps.base import Step, as_tuple, walk
from pixfeed.steps.fixed import Normalize

DTYPES = ("uint8", "float16", "bfloat16", "float32", "float64")


def checked_steps(steps: Any) -> tuple[Step, ...]:
    if not isinstance(steps, Iterable) or isinstance(steps, str):
        raise TypeError(f"steps must be a list of steps, got {checks.shown(steps)}")
    checks.not_expanding("steps", checked := tuple(steps))
    for index, step in enumerate(checked):
        if not isinstance(step, Step):
            raise TypeError(
                f"steps[{index}] must be a pixfeed step, got {checks.shown(step)}; "
                "wrap a function in Apply, or convert a torchvision transform with Pipeline.from_torchvision"
            )
    return checked


def check_order(steps: Sequence[Step], channels: int | None, dtype: str | None) -> None:
    """Refuse what no image could pass. `channels` is None for native bands."""
    normalized = False
    for step in walk(steps):
        channels = channels and (getattr(step, "_channels_out", None) or channels)
        if normalized and channels and step._kind() == "Apply":
            raise ValueError("steps has an Apply after a Normalize, but Apply works on the uint8 image")
        if normalized and step._needs_bytes(False):
            raise ValueError(f"steps has {type(step).__name__} after a Normalize, but it works on the uint8 image")
        if isinstance(step, Normalize):
            if channels:
                bands.check_statistics(step, channels)
                step._rule.fitted(channels, None if normalized else 255)
            normalized = True
        if channels:
            step._check_channels(channels)
            check_fill_count(as_tuple(getattr(step, "fill", 0)), channels)
    if normalized and dtype == "uint8":
        raise ValueError("dtype must be a float type after a Normalize, got 'uint8'")


def checked_dtype(dtype: Any) -> str | None:
    if dtype is None:
        return None
    try:
        name = str(dtype).removeprefix("torch.")
        name = name if name in DTYPES else np.dtype(dtype).name
    except (TypeError, ValueError, SyntaxError):
        name = checks.shown(dtype)
    return checks.choice("dtype", name, DTYPES)


def checked_sources(name: str, sources: Any, layout: str = "HWC", channels: int = 3) -> Iterable[Any]:
    """One source is iterable too, and would be taken apart into nonsense. `channels` is the pipeline's, or 0."""
    sources = as_array(name, sources)
    single = isinstance(sources, str | bytes | bytearray | memoryview | os.PathLike) or hasattr(sources, "readinto")
    single = (
        single or isinstance(sources, Mapping) or (isinstance(sources, np.ndarray) and _is_one_image(sources, layout))
    )
    if single or not isinstance(sources, Iterable):
        raise TypeError(f"{name} must be a list of sources or an (N, H, W, C) array, got {checks.shown(sources)}")
    planes = len(sources) if isinstance(sources, np.ndarray) and sources.ndim == 3 else 0
    if channels != 1 and planes in (3, 4, channels or 3):
        raise TypeError(
            f"{name} must be a list of sources or an (N, H, W, C) array, got {checks.shown(sources)}; for one CHW "
            "image, pass [image] and source_layout='CHW', and for a stack of grey ones, stack[..., None]"
        )
    return sources


def _is_one_image(array: Array, layout: str) -> bool:
    return array.dtype.kind in "uif" and (array.ndim < 3 or (array.ndim == 3 and array.shape[layout.index("C")] <= 4))


def check_one_source(source: Any, may_be_clip: bool) -> None:
    is_lazy_list = isinstance(source, Iterator) and not hasattr(source, "read")  # a file is an iterator too
    if is_lazy_list or (not may_be_clip and (type(source) in (list, tuple) or getattr(source, "ndim", None) == 4)):
        raise (ValueError if isinstance(source, np.ndarray) else TypeError)(
            f"source must be one image, as a path, bytes or a (height, width, channels) array, got "
            f"{checks.shown(source)}; for several, use batch, and for a clip, Frames"
        )


def skips_errors(on_error: Any) -> bool:
    return bool(checks.choice("on_error", on_error, ("raise", "skip")) == "skip")


def checked_multiple(pad_to_multiple: Any) -> int | None:
    return None if pad_to_multiple is None else checks.side("pad_to_multiple", pad_to_multiple)


def sample_key(seed: Any) -> Key:
    """For a `seed` argument."""
    if isinstance(seed, tuple | list):
        base, index = checks.items("seed", seed, 2, "an integer or (seed, index)")
        return Key(checks.integer("seed", base), 0, checks.integer("the index in seed", index, least=0, most=MOST))
    return Key(resolve_seed(seed))


def output_array(out: Any, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
    """`out`, if it can stand in for a new array."""
    if not isinstance(out, np.ndarray):
        raise TypeError(f"out must be a NumPy array or a CPU tensor, got {type(out).__name__}")
    if out.shape != shape or out.dtype != dtype:
        raise ValueError(f"out must have shape {shape} and dtype {dtype_name(dtype)}, got {checks.shown(out)}")
    if not out.flags.c_contiguous:
        raise ValueError(f"out must be C-contiguous, got strides {out.strides}")
    if not out.flags.writeable:
        raise ValueError("out must be writable, got a read-only array")
    return out


def pixel_boxes(boxes: Any, size: Size) -> list[Box]:
    corners = checks.numbers("boxes", boxes)
    if corners.shape != (0,) and (corners.ndim != 2 or corners.shape[1] != 4):
        raise ValueError(f"boxes must have shape (N, 4), as (x1, y1, x2, y2), got {checks.shown(corners)}")
    whole = []
    for index, box in enumerate(corners.tolist()):
        x1, y1, x2, y2 = box
        if not (all(map(math.isfinite, box)) and max(x1, 0) < min(x2, size[1]) and max(y1, 0) < min(y2, size[0])):
            raise ValueError(
                f"boxes[{index}] must be (x1, y1, x2, y2) with some area inside the image, "
                f"which is {size[1]} wide and {size[0]} high, got {tuple(box)}"
            )
        left, top = min(max(round(x1), 0), size[1] - 1), min(max(round(y1), 0), size[0] - 1)
        whole.append((left, top, max(min(round(x2), size[1]), left + 1), max(min(round(y2), size[0]), top + 1)))
    return whole
