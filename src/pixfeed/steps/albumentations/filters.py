"""Albumentations' blurs, and its other transforms that spoil detail."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pixfeed._util import checks
from pixfeed.ops.conventions import OPENCV_FILTERS, resize_rule
from pixfeed.ops.programs import Settings
from pixfeed.steps.albumentations.base import Transform, UnitRange, limit
from pixfeed.steps.fields import Range, Share, integer, number, pair, span

_WIDEST = 999


def _odd_sides(name: str, value: Any) -> tuple[int, int]:
    """As in Albumentations, a side goes up to 3 and to an odd number, and the least comes down to the most."""
    given = pair(number(0, _WIDEST), "a side or (least, most)")(name, (3, value) if checks.is_scalar(value) else value)
    least, most = (max(int(side), 3) | 1 for side in given)
    return min(least, most), most


def _interpolation_pair(name: str, value: Any) -> dict[str, int]:
    if not isinstance(value, Mapping) or set(value) != {"downscale", "upscale"}:
        raise ValueError(f'{name} must be a dict of "downscale" and "upscale", got {checks.shown(value)}')
    return {way: integer(0, len(OPENCV_FILTERS) - 1)(name, code) for way, code in value.items()}


_Sides = Annotated[int | tuple[int, int], _odd_sides]


class Blur(Transform):
    """The mean of a square whose side is an odd number from `blur_limit`."""

    blur_limit: _Sides = (3, 7)
    p: Share = 0.5


class MedianBlur(Blur):
    """The median of a square whose side is an odd number from `blur_limit`."""


class GaussianBlur(Transform):
    """A Gaussian blur. A kernel's side of 0, from `blur_limit`, means one that reaches 3.5 sigmas."""

    blur_limit: Annotated[int | tuple[int, int], limit(0, _WIDEST, other=lambda _: 0, whole=True)] = 0
    sigma_limit: Annotated[float | Range, limit(0, _WIDEST, other=lambda _: 0)] = (0.5, 3.0)
    p: Share = 0.5


class MotionBlur(Transform):
    """The mean along a line at an angle in degrees. A direction of -1 or 1 keeps only one half of the line."""

    blur_limit: _Sides = (3, 7)
    allow_shifted: bool = True
    angle_range: Annotated[Range, span(0, 360)] = (0, 360)
    direction_range: Annotated[Range, span(-1, 1)] = (-1.0, 1.0)
    p: Share = 0.5


class Sharpen(Transform):
    """Blend in `alpha` of a sharpened copy: by a 3x3 "kernel", or by the difference from a "gaussian" blur."""

    alpha: Annotated[Range, pair(number(0, 1))] = (0.2, 0.5)
    lightness: Annotated[Range, pair(number(0, 1000))] = (0.5, 1.0)
    method: Literal["kernel", "gaussian"] = "kernel"
    kernel_size: Annotated[int, integer(3, _WIDEST)] = 5
    sigma: Annotated[float, number(1e-6)] = 1.0
    p: Share = 0.5

    def _steps(self) -> list[Settings]:
        radius = self.kernel_size // 2
        heights = [math.exp(-0.5 * (distance / self.sigma) ** 2) for distance in range(-radius, radius + 1)]
        return [{**super()._steps()[0], "gaussian": [each / math.fsum(heights) for each in heights]}]


class GaussNoise(Transform):
    """Add normal noise whose deviation and mean are shares of white. A `noise_scale_factor` below 1 makes it coarse."""

    std_range: UnitRange = (0.2, 0.44)
    mean_range: Annotated[Range, span(-1, 1)] = (0.0, 0.0)
    per_channel: bool = True
    noise_scale_factor: Annotated[float, number(1e-9, 1)] = 1
    p: Share = 0.5


class Downscale(Transform):
    """Shrink the image and enlarge it again, with OpenCV's interpolations. Masks are left as they are."""

    scale_range: UnitRange = (0.25, 0.25)
    interpolation_pair: Annotated[Mapping[str, int], _interpolation_pair] = dataclasses.field(
        default_factory=lambda: {"upscale": 0, "downscale": 0}, hash=False
    )
    p: Share = 0.5

    def _steps(self) -> list[Settings]:
        codes = self.interpolation_pair
        rules = {way: resize_rule("opencv", OPENCV_FILTERS[codes[way]], None)._asdict() for way in codes}
        return [{**super()._steps()[0], **rules}]
