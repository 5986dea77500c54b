"""Albumentations' warps and distortions."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pixfeed._util import checks
from pixfeed._util.checks import FAR
from pixfeed.ops.effects import MOST_SIGMA
from pixfeed.ops.programs import Settings
from pixfeed.steps.albumentations.base import Limit, limit
from pixfeed.steps.albumentations.spatial import CONSTANT, LINEAR, NEAREST, BorderMode, SpatialTransform, WarpFilter
from pixfeed.steps.base import Check, as_tuple
from pixfeed.steps.fields import Fill, Range, Share, Side, number

PerAxis = float | Range | Mapping[str, float | Range] | tuple[Range, Range]
RotateMethod = Literal["largest_box", "ellipse"]
PointMethod = Literal["direct", "mask"]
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


class Affine(SpatialTransform):
    """Scale, turn anticlockwise and shear (both in degrees) about the middle, then shift.

    Each amount is a number or a range; all but `rotate` may be a dict of those for "x" and "y". `fit_output` makes room
    for the whole picture, and `balanced_scale` makes shrinking and enlarging equally likely.
    """

    _moves = ("AffineWarp",)
    scale: Annotated[PerAxis, _per_axis(1)] = (1.0, 1.0)
    translate_percent: Annotated[PerAxis, _per_axis(0)] | None = None
    translate_px: Annotated[PerAxis, _per_axis(0)] | None = None
    rotate: Annotated[float | Range, _fixed_or_range] = 0.0
    shear: Annotated[PerAxis, _per_axis(1)] = (0.0, 0.0)
    interpolation: WarpFilter = LINEAR
    mask_interpolation: WarpFilter = NEAREST
    fit_output: bool = False
    keep_ratio: bool = False
    rotate_method: RotateMethod = "largest_box"
    balanced_scale: bool = False
    border_mode: BorderMode = CONSTANT
    fill: Fill = 0
    fill_mask: Fill = 0
    p: Share = 0.5

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.translate_percent and self.translate_px:
            raise ValueError("give one of translate_percent and translate_px, not both")
        x, y = _x_and_y(self.scale)
        if self.keep_ratio and x != y:
            raise ValueError(f"scale must be the same for x and y with keep_ratio=True, got {x} and {y}")
        if (0, 0) in (x, y):
            raise ValueError(f"scale must not be 0, got {self.scale}")

    def _derived(self) -> Settings:
        pixels = [int(each) for bounds in _x_and_y(self.translate_px or (0, 0)) for each in bounds]
        return {"translate": self.translate_percent or pixels, "in_pixels": not self.translate_percent}


class Rotate(SpatialTransform):
    """Turn anticlockwise by degrees drawn from `limit`. `crop_border` keeps only a window that the picture fills."""

    _moves = ("AffineWarp",)
    limit: Limit = (-90, 90)
    interpolation: WarpFilter = LINEAR
    border_mode: BorderMode = CONSTANT
    rotate_method: RotateMethod = "largest_box"
    crop_border: bool = False
    mask_interpolation: WarpFilter = NEAREST
    fill: Fill = 0
    fill_mask: Fill = 0
    p: Share = 0.5

    def _derived(self) -> Settings:
        return {"rotate": self.limit, "scale": 1, "translate": 0, "shear": 0}


class ShiftScaleRotate(SpatialTransform):
    """An Affine that shifts by a share of each side, scales each axis by 1 plus a number, and turns."""

    _moves = ("AffineWarp",)
    shift_limit: UnitLimit = (-0.0625, 0.0625)
    scale_limit: Annotated[float | Range, limit(-1)] = (-0.1, 0.1)
    rotate_limit: Limit = (-45, 45)
    interpolation: WarpFilter = LINEAR
    border_mode: BorderMode = CONSTANT
    shift_limit_x: UnitLimit | None = None
    shift_limit_y: UnitLimit | None = None
    rotate_method: RotateMethod = "largest_box"
    mask_interpolation: WarpFilter = NEAREST
    fill: Fill = 0
    fill_mask: Fill = 0
    p: Share = 0.5

    def _derived(self) -> Settings:
        shifts = self.shift_limit_x or self.shift_limit, self.shift_limit_y or self.shift_limit
        scales = [1 + each for each in as_tuple(self.scale_limit)]
        return {"rotate": self.rotate_limit, "scale": scales, "translate": shifts, "shear": 0}


class Perspective(SpatialTransform):
    """Move each corner inwards by a normal share of the sides, whose deviation is drawn from `scale`, and stretch."""

    _moves = ("PerspectiveWarp",)
    scale: Annotated[float | Range, limit(0, other=lambda _: 0)] = (0.05, 0.1)
    keep_size: bool = True
    fit_output: bool = False
    interpolation: WarpFilter = LINEAR
    mask_interpolation: WarpFilter = NEAREST
    border_mode: BorderMode = CONSTANT
    fill: Fill = 0
    fill_mask: Fill = 0
    p: Share = 0.5


class ElasticTransform(SpatialTransform):
    """Displace pixels by `alpha` times a noise that is blurred by `sigma`; with `approximate`, over 17 pixels only."""

    _moves = ("ElasticWarp",)
    alpha: Annotated[float, number(0, FAR)] = 1
    sigma: Annotated[float, number(1, MOST_SIGMA)] = 50
    interpolation: WarpFilter = LINEAR
    approximate: bool = False
    same_dxdy: bool = False
    mask_interpolation: WarpFilter = NEAREST
    noise_distribution: Literal["gaussian", "uniform"] = "gaussian"
    keypoint_remapping_method: PointMethod = "mask"
    border_mode: BorderMode = CONSTANT
    fill: Fill = 0
    fill_mask: Fill = 0
    p: Share = 0.5


class GridDistortion(SpatialTransform):
    """Cut each axis into `num_steps` cells, and stretch each by itself. `normalized` keeps it all in view."""

    _moves = ("GridWarp",)
    num_steps: Side = 5
    distort_limit: UnitLimit = (-0.3, 0.3)
    interpolation: WarpFilter = LINEAR
    normalized: bool = True
    mask_interpolation: WarpFilter = NEAREST
    keypoint_remapping_method: PointMethod = "mask"
    p: Share = 0.5
    border_mode: BorderMode = CONSTANT
    fill: Fill = 0
    fill_mask: Fill = 0


class OpticalDistortion(SpatialTransform):
    """The barrel or pincushion of a "camera" or a "fisheye" lens, with a coefficient drawn from `distort_limit`."""

    _moves = ("LensWarp",)
    distort_limit: Limit = (-0.05, 0.05)
    interpolation: WarpFilter = LINEAR
    mask_interpolation: WarpFilter = NEAREST
    mode: Literal["camera", "fisheye"] = "camera"
    keypoint_remapping_method: PointMethod = "mask"
    p: Share = 0.5
    border_mode: BorderMode = CONSTANT
    fill: Fill = 0
    fill_mask: Fill = 0
