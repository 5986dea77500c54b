"""Painting over a box."""

import secrets
from typing import Any

import numpy as np

from pixfeed._util import checks
from pixfeed._util.checks import Array
from pixfeed.ops.padding import Box, box_index, check_box_inside, checked_box, checked_fill
from pixfeed.ops.programs import FLOAT32, UINT8, run_steps

_SEED_BITS = 53  # the engine's settings are doubles


def erase(image: Array, box: Box, *, fill: Any = 0, seed: int | None = None) -> Array:
    """A copy with the pixel box (x1, y1, x2, y2) set to `fill`: one value, one for each channel, or "noise".

    Noise is drawn from `seed`. It is standard normal for floats, and uniform for uint8.
    """
    result = checks.image("image", image).copy()
    box = checked_box(box)
    check_box_inside(box, *result.shape[:2])
    part = result[box_index(box, 0)]
    if not isinstance(fill, str):
        part[...] = checked_fill(fill, part.shape[2], part.dtype)
        return result.reshape(image.shape)
    checks.choice("fill", fill, ("noise",))
    if part.dtype != UINT8 and part.dtype.kind != "f":
        raise TypeError(f"image must be uint8 or floats to be erased with noise, got {part.dtype}")
    number = secrets.randbits(_SEED_BITS) if seed is None else checks.integer("seed", seed) % 2**_SEED_BITS
    blank = np.zeros(part.shape, UINT8 if part.dtype == UINT8 else FLOAT32)
    part[...] = run_steps([{"kind": "Noise", "seed": number}], blank)
    return result.reshape(image.shape)
