"""Albumentations' warps and distortions."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any

from pixfeed._util import checks
from pixfeed.ops.effects import FAR, MOST_SIGMA
from pixfeed.ops.programs import Settings
from pixfeed.steps.albumentations.base import Check, Flag, Limit, limit, number, one_of, optional
from pixfeed.steps.albumentations.spatial import (
    CONSTANT,
    LINEAR,
    NEAREST,
    BorderMode,
    Fill,
    Side,
    SpatialTransform,
    WarpFilter,
)
from pixfeed.steps.augment.base import Range

PerAxis = float | Range | Mapping[str, float | Range] | tuple[Range, Range]
RotateMethod = Annotated[str, one_of("largest_box", "ellipse")]
PointMethod = Annotated[str, one_of("direct", "mask")]
UnitLimit = Annotated[float | Range, limit(-1, 1)]

_fixed_or_range = limit(other=lambda x: x)


def _per_axis(missing: float) -> Check:
    """A number, a range, or a dict of those for "x" and "y". It is kept as one range, or as x's and y's."""

    def check(name: str, value: Any) -> Any:
        if isinstance(value, Mapping):
            if not value or value.keys() - {"x", "y"}:
                raise ValueError(f'{name} must have the keys "x", "y" or both, got {checks.shown(value)}')
            value = [_fixed_or_range(name, value.get(axis, missing)) for axis in "xy"]
        has_two = isinstance(value, list | tuple) and len(value) == 2 and isinstance(value[0], list | tuple)
        x, y = (_fixed_or_range(name, each) for each in (value if has_two else [value] * 2))
        return x if x == y else (x, y)

    return check


def _x_and_y(ranges: Any) -> Any:
    return ranges if isinstance(ranges[0], tuple) else (ranges, ranges)


class _Warp(SpatialTransform):
    fill: Any

    def _affine(self, **settings: Any) -> list[Settings]:
        still = {"scale": [1] * 4, "translate": [0] * 4, "shear": [0] * 4}
        return [self._filling("AffineWarp", **still | settings)]

    def _distortion(self, kind: str, **settings: Any) -> list[Settings]:
        return [self._filling(kind, fills_first_only=not isinstance(self.fill, tuple), **settings)]


@dataclass(frozen=True, repr=False)
class Affine(_Warp):
    """Scale, turn anticlockwise and shear (both in degrees) about the middle, then shift.

    Each amount is a number or a range; all but `rotate` may be a dict of those for "x" and "y". `fit_output` makes room
    for the whole picture, and `balanced_scale` makes shrinking and enlarging equally likely.
    """

    scale: Annotated[PerAxis, _per_axis(1)] = (1.0, 1.0)
    translate_percent: Annotated[PerAxis | None, optional(_per_axis(0))] = None
    translate_px: Annotated[PerAxis | None, optional(_per_axis(0))] = None
    rotate: Annotated[float | Range, _fixed_or_range] = 0.0
    shear: Annotated[PerAxis, _per_axis(1)] = (0.0, 0.0)
    interpolation: WarpFilter = LINEAR
    mask_interpolation: WarpFilter = NEAREST
    fit_output: Flag = False
    keep_ratio: Flag = False
    rotate_method: RotateMethod = "largest_box"
    balanced_scale: Flag = False
    border_mode: BorderMode = CONSTANT
    fill: Fill = 0
    fill_mask: Fill = 0
    p: float = 0.5

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.translate_percent and self.translate_px:
            raise ValueError("give one of translate_percent and translate_px, not both")
        x, y = _x_and_y(self.scale)
        if self.keep_ratio and x != y:
            raise ValueError(f"scale must be the same for x and y with keep_ratio=True, got {x} and {y}")
        if (0, 0) in (x, y):
            raise ValueError(f"scale must not be 0, got {self.scale}")

    def _moves(self) -> list[Settings]:
        pixels = [int(each) for bounds in _x_and_y(self.translate_px or (0, 0)) for each in bounds]
        translate = _x_and_y(self.translate_percent) if self.translate_percent else pixels
        return self._affine(
            **{name: getattr(self, name) for name in ("rotate", "fit_output", "keep_ratio", "balanced_scale")},
            scale=_x_and_y(self.scale),
            shear=_x_and_y(self.shear),
            translate=translate,
            in_pixels=not self.translate_percent,
        )


@dataclass(frozen=True, repr=False)
class Rotate(_Warp):
    """Turn anticlockwise by degrees drawn from `limit`. `crop_border` keeps only a window that the picture fills."""

    limit: Limit = (-90, 90)
    interpolation: WarpFilter = LINEAR
    border_mode: BorderMode = CONSTANT
    rotate_method: RotateMethod = "largest_box"
    crop_border: Flag = False
    mask_interpolation: WarpFilter = NEAREST
    fill: Fill = 0
    fill_mask: Fill = 0
    p: float = 0.5

    def _moves(self) -> list[Settings]:
        return self._affine(rotate=self.limit, crop_border=self.crop_border)


@dataclass(frozen=True, repr=False)
class ShiftScaleRotate(_Warp):
    """An Affine that shifts by a share of each side, scales each axis by 1 plus a number, and turns."""

    shift_limit: UnitLimit = (-0.0625, 0.0625)
    scale_limit: Annotated[float | Range, limit(-1)] = (-0.1, 0.1)
    rotate_limit: Limit = (-45, 45)
    interpolation: WarpFilter = LINEAR
    border_mode: BorderMode = CONSTANT
    shift_limit_x: Annotated[float | Range | None, optional(limit(-1, 1))] = None
    shift_limit_y: Annotated[float | Range | None, optional(limit(-1, 1))] = None
    rotate_method: RotateMethod = "largest_box"
    mask_interpolation: WarpFilter = NEAREST
    fill: Fill = 0
    fill_mask: Fill = 0
    p: float = 0.5

    def _moves(self) -> list[Settings]:
        shifts = self.shift_limit_x or self.shift_limit, self.shift_limit_y or self.shift_limit
        scales = [1 + each for bounds in _x_and_y(self.scale_limit) for each in bounds]
        return self._affine(rotate=self.rotate_limit, scale=scales, translate=shifts)


@dataclass(frozen=True, repr=False)
class Perspective(_Warp):
    """Move each corner inwards by a normal share of the sides, whose deviation is drawn from `scale`, and stretch."""

    scale: Annotated[float | Range, limit(0, other=lambda _: 0)] = (0.05, 0.1)
    keep_size: Flag = True
    fit_output: Flag = False
    interpolation: WarpFilter = LINEAR
    mask_interpolation: WarpFilter = NEAREST
    border_mode: BorderMode = CONSTANT
    fill: Fill = 0
    fill_mask: Fill = 0
    p: float = 0.5

    def _moves(self) -> list[Settings]:
        return self._distortion(
            "PerspectiveWarp", scale=self.scale, keep_size=self.keep_size, fit_output=self.fit_output
        )


@dataclass(frozen=True, repr=False)
class ElasticTransform(_Warp):
    """Displace pixels by `alpha` times a noise that is blurred by `sigma`; with `approximate`, over 17 pixels only."""

    alpha: Annotated[float, number(0, FAR)] = 1
    sigma: Annotated[float, number(1, MOST_SIGMA)] = 50
    interpolation: WarpFilter = LINEAR
    approximate: Flag = False
    same_dxdy: Flag = False
    mask_interpolation: WarpFilter = NEAREST
    noise_distribution: Annotated[str, one_of("gaussian", "uniform")] = "gaussian"
    keypoint_remapping_method: PointMethod = "mask"
    border_mode: BorderMode = CONSTANT
    fill: Fill = 0
    fill_mask: Fill = 0
    p: float = 0.5

    def _moves(self) -> list[Settings]:
        radius = 8 if self.approximate else round(8 * self.sigma + 1) // 2
        noise = {"uniform": self.noise_distribution == "uniform", "same_dxdy": self.same_dxdy}
        return self._distortion("ElasticWarp", alpha=self.alpha, sigma=self.sigma, radius=radius, **noise)


@dataclass(frozen=True, repr=False)
class GridDistortion(_Warp):
    """Cut each axis into `num_steps` cells, and stretch each by itself. `normalized` keeps it all in view."""

    num_steps: Side = 5
    distort_limit: UnitLimit = (-0.3, 0.3)
    interpolation: WarpFilter = LINEAR
    normalized: Flag = True
    mask_interpolation: WarpFilter = NEAREST
    keypoint_remapping_method: PointMethod = "mask"
    p: float = 0.5
    border_mode: BorderMode = CONSTANT
    fill: Fill = 0
    fill_mask: Fill = 0

    def _moves(self) -> list[Settings]:
        return self._distortion(
            "GridWarp", num_steps=self.num_steps, limits=self.distort_limit, normalized=self.normalized
        )


@dataclass(frozen=True, repr=False)
class OpticalDistortion(_Warp):
    """The barrel or pincushion of a "camera" or a "fisheye" lens, with a coefficient drawn from `distort_limit`."""

    distort_limit: Limit = (-0.05, 0.05)
    interpolation: WarpFilter = LINEAR
    mask_interpolation: WarpFilter = NEAREST
    mode: Annotated[str, one_of("camera", "fisheye")] = "camera"
    keypoint_remapping_method: PointMethod = "mask"
    p: float = 0.5
    border_mode: BorderMode = CONSTANT
    fill: Fill = 0
    fill_mask: Fill = 0

    def _moves(self) -> list[Settings]:
        return self._distortion("LensWarp", limits=self.distort_limit, fisheye=self.mode == "fisheye")
