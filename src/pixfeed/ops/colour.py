"""Colour operations, blurs and erasing. On uint8 each gives Pillow's bytes, as torchvision and timm call it."""

import secrets
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from pixfeed._util import checks
from pixfeed._util.checks import Array, within
from pixfeed._util.tensors import numpy_bfloat16
from pixfeed.ops.effects import MOST_SIGMA, blur, check_uint8, checked_kernel_size, effect
from pixfeed.ops.padding import Box, box_index, check_box_inside, checked_box, checked_fill
from pixfeed.ops.programs import FLOAT32, UINT8, Settings, run_steps

_DTYPES = ("uint8", "float16", "bfloat16", "float32", "float64")
_SEED_BITS = 53  # the engine's settings are doubles


def _run(image: Array, step: Settings) -> Array:
    return run_steps([step], check_uint8(checks.image("image", image))).reshape(image.shape)


def adjust_brightness(image: Array, factor: float) -> Array:
    """Multiply the values by `factor`: 0 gives black, and 1 changes nothing."""
    return _run(image, effect("adjust_brightness", within("factor", factor, 0)))


def adjust_contrast(image: Array, factor: float) -> Array:
    """Scale each value's distance from the image's mean grey by `factor`."""
    return _run(image, effect("adjust_contrast", within("factor", factor, 0)))


def adjust_saturation(image: Array, factor: float) -> Array:
    """Scale each pixel's distance from its own grey by `factor`."""
    return _run(image, effect("adjust_saturation", within("factor", factor, 0)))


def adjust_sharpness(image: Array, factor: float) -> Array:
    """Scale the distance from a smoothed copy by `factor`: 0 smooths, 1 changes nothing and 2 sharpens."""
    return _run(image, effect("adjust_sharpness", within("factor", factor, 0)))


def adjust_hue(image: Array, factor: float) -> Array:
    """Turn the hue by `factor` of a circle, from -0.5 to 0.5. It goes through 8-bit HSV, so even 0 rounds colours."""
    return _run(image, effect("adjust_hue", within("factor", factor, -0.5, 0.5)))


def grayscale(image: Array, *, channels: Literal[1] | None = None) -> Array:
    """The luma in every channel, or with `channels=1` as (height, width, 1)."""
    grey = _run(image, effect("grayscale"))
    if channels is None:
        return grey
    return np.atleast_3d(grey)[:, :, : checks.integer("channels", channels, least=1, most=1)].copy()


def invert(image: Array) -> Array:
    """255 minus each value."""
    return _run(image, effect("invert"))


def autocontrast(image: Array) -> Array:
    """Stretch each channel to run from 0 to 255."""
    return _run(image, effect("autocontrast"))


def equalize(image: Array) -> Array:
    """Flatten each channel's histogram."""
    return _run(image, effect("equalize"))


def posterize(image: Array, bits: int) -> Array:
    """Keep the highest `bits` of each value, from 0 to 8."""
    return _run(image, effect("posterize", checks.integer("bits", bits, least=0, most=8)))


def solarize(image: Array, threshold: float) -> Array:
    """Invert the values from `threshold` up."""
    return _run(image, effect("solarize", within("threshold", threshold, 0, 256)))


def solarize_add(image: Array, add: int, threshold: float = 128) -> Array:
    """Add `add` to the values below `threshold`, up to 255, as timm does."""
    amount = checks.integer("add", add, least=0, most=255)
    return _run(image, effect("solarize_add", amount, threshold=within("threshold", threshold, 0, 256)))


def gaussian_blur(image: Array, sigma: float, *, kernel_size: int | tuple[int, int] | None = None) -> Array:
    """Pillow's GaussianBlur, or with an odd `kernel_size` or (width, height) torchvision's, to within 1."""
    kernel = None if kernel_size is None else checked_kernel_size("kernel_size", kernel_size)
    return _run(image, blur(within("sigma", sigma, 1e-6 if kernel else 0, MOST_SIGMA), kernel))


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


def permute_channels(image: Array, order: Sequence[int]) -> Array:
    """A copy of an image of any dtype whose channel c is channel `order[c]`. (2, 1, 0) turns RGB into BGR."""
    pixels = checks.image("image", image)
    form = f"the numbers from 0 to {pixels.shape[2] - 1} in any order"
    indices = [checks.integer("order", each) for each in checks.items("order", order, pixels.shape[2], form)]
    if sorted(indices) != list(range(len(indices))):
        raise ValueError(f"order must be {form}, got {checks.shown(order)}")
    return pixels.take(indices, 2).reshape(image.shape)


def astype(image: Array, dtype: Any) -> Array:
    """A copy in another dtype, as a pipeline's `dtype` makes it: nothing is scaled, and uint8 rounds and clamps."""
    image = checks.array("image", image)
    name = checks.choice("dtype", dtype if isinstance(dtype, str) else np.dtype(dtype).name, _DTYPES)
    if name == "uint8" and image.dtype != np.uint8:
        image = np.rint(image.astype(np.float32)).clip(0, 255)
    return image.astype(numpy_bfloat16() if name == "bfloat16" else name)
