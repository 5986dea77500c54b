"""Images with more than 8-bit colour: what a pipeline's steps say about them, and the dtypes that they run in."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pixfeed._util.checks import Array
from pixfeed.errors import DecodeError
from pixfeed.steps.base import Step, as_tuple, walk
from pixfeed.steps.fixed import Normalize

DTYPES = tuple(map(np.dtype, ("uint8", "uint16", "int16", "float32")))

_REMEDY = "pass output_channels='native' to keep every band at its depth"
_PAST_8_BITS = 300  # recipes for 8 bits divide by as much as 256


def stated_count(steps: Sequence[Step]) -> int:
    """The bands for which the first step that lists a value for each has one, or 0."""
    values = (getattr(step, name, None) for step in walk(steps) for name in ("mean", "std", "fill"))
    return next((len(each) for each in values if isinstance(each, tuple)), 0)


def check_statistics(step: Normalize, channels: int) -> None:
    """Three equal values may stand for one, but two or four of them mean that other bands were expected."""
    for name in "mean", "std":
        if (count := len(as_tuple(getattr(step, name)))) not in (1, 3):
            raise ValueError(f"{name} has {count} values, but the image has {channels} channel(s); {_REMEDY}")


def expects_deep_values(steps: Sequence[Step]) -> bool:
    """Whether the first Normalize is made for values well past 255."""
    first = next((step for step in walk(steps) if isinstance(step, Normalize)), None)
    if first is None or first.scale is None:
        return False
    statistics = map(abs, (*as_tuple(first.mean), *as_tuple(first.std)))
    return max(1, *statistics) > _PAST_8_BITS * abs(first.scale)


def depth_lost(name: str, dtype: np.dtype[Any]) -> ValueError:
    return ValueError(
        f"{name}: Normalize is set for values past 255, but this {dtype} image would first be cut to 8 bits; {_REMEDY}"
    )


def bands_lost(count: int) -> ValueError:
    return ValueError(
        f"an array has {count} bands, which Albumentations would keep, but this pipeline reads colours; to keep them, "
        "use compose.pipeline.replace(output_channels='native'), and if the last is alpha, give a Pillow image"
    )


def in_working_dtype(pixels: Array, name: str) -> Array:
    """A file's samples in one of DTYPES. Any other type becomes float32, which must hold its integers exactly."""
    if pixels.dtype in DTYPES:
        return pixels.view(pixels.dtype.type)  # the engine refuses a byte order that is spelled out, even its own
    if pixels.dtype.kind in "iu" and max(-int(pixels.min()), int(pixels.max())) > 2**24:
        raise DecodeError(name, f"its {pixels.dtype} values pass 2**24, so float32 cannot hold them; use pf.read")
    own_order = pixels.dtype.newbyteorder("=")
    return pixels.astype(own_order.type if own_order in DTYPES else np.int16 if own_order == np.int8 else np.float32)
