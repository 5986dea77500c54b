"""Augmentation as the engine takes it: effects whose strength is a distribution, and choices among them.

Also the argument checks that the functions and the steps share.
"""

import math
from collections.abc import Iterable, Sequence
from enum import Enum
from typing import Any, Literal, NamedTuple, get_args

from pixfeed._util import checks
from pixfeed._util.checks import FAR, Array, within
from pixfeed.ops.programs import UINT8, Settings

WarpFilter = Literal["nearest", "bilinear", "bicubic"]
AnyWarpFilter = WarpFilter | int | Enum  # or Pillow's constant, or torchvision's InterpolationMode

MOST_SIGMA = 1e4
_OTHER_NAMES = {0: "nearest", 2: "bilinear", 3: "bicubic", "nearest-exact": "nearest"}


class Amount(NamedTuple):
    """`offset + level * slope`, kept from `least` to `most`, for a level drawn from `levels`."""

    levels: Sequence[float] = (0,)
    is_range: bool = False  # the level is uniform between two bounds, instead of one of the list
    deviation: float = 0  # of a normal noise on the level, which then stays at or above zero
    highest_level: float = math.inf
    slope: float = 1
    signed: bool = False  # the product is negated half the time
    whole: bool = False  # the product is truncated
    offset: float = 0
    least: float = -math.inf
    most: float = math.inf
    down_to: float = 0  # if above zero, the result is drawn again, uniformly between this and itself


def between(bounds: Any) -> Amount:
    return Amount(bounds, is_range=True)


def effect(function: str, amount: Amount | float = 0, *, p: float = 1, **settings: Any) -> Settings:
    """One of the public functions, or "matrix_entry", applied with probability `p`."""
    spread = amount if isinstance(amount, Amount) else Amount((amount,))
    return {"kind": "Effect", "function": function, "amount": spread._asdict(), "p": p, **settings}


def choice(
    options: Sequence[Sequence[Settings]],
    weights: Sequence[float] | None = None,
    *,
    count: int = 1,
    replace: bool = True,
) -> Settings:
    """`count` of the options in turn, each a list of steps. Taking all without replacement shuffles them."""
    return {
        "kind": "Choice",
        "options": [{"steps": list(steps)} for steps in options],
        "weights": [1] * len(options) if weights is None else list(weights),
        "count": count,
        "replace": replace,
    }


def branch(options: Iterable[Sequence[Settings]], weights: Sequence[float] | None = None, **how: Any) -> Settings:
    """Like `choice`, but each step draws for itself, and may be one that runs in Python.

    `how` is for Selection in csrc/plan/program.h.
    """
    return {**choice(list(options), weights), "kind": "Branch", **how}


def checked_filter(name: str, value: Any) -> WarpFilter:
    """A name, torchvision's InterpolationMode or Pillow's constant."""
    given = getattr(value, "value", value)
    usual: Any = _OTHER_NAMES.get(given, given) if type(given) in (int, str) else given
    checked: WarpFilter = checks.choice(name, usual, get_args(WarpFilter))
    return checked


def checked_center(name: str, value: Any) -> tuple[float, ...]:
    return tuple(within(name, each, -FAR) for each in checks.items(name, value, 2, "(x, y)"))


def both(value: Any) -> Any:
    """A pair of one number, which torchvision also takes as a list of one. Anything else stays as it is."""
    if isinstance(value, list | tuple) and len(value) == 1:
        return value * 2
    return (value, value) if checks.is_scalar(value) else value


def checked_kernel_size(name: str, value: Any) -> int | tuple[int, int]:
    sides = checks.items(name, both(value), 2, "an odd integer or (width, height)")
    width, height = (checks.integer(name, side, least=1, most=9999) for side in sides)
    if width % 2 == 0 or height % 2 == 0:
        raise ValueError(f"{name} must be odd, got {checks.shown(value)}")
    return width if width == height else (width, height)


def blur(sigma: Amount | float, kernel_size: int | tuple[int, int] | None) -> Settings:
    return effect("gaussian_blur", sigma, kernel=kernel_size[::-1] if isinstance(kernel_size, tuple) else kernel_size)


def check_uint8(pixels: Array) -> Array:
    if pixels.dtype != UINT8:
        raise TypeError(f"image must be uint8, got {pixels.dtype}")
    return pixels
