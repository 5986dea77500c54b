"""Albumentations' crops."""

from collections.abc import Sequence
from typing import Annotated, Any

from pixfeed._util import checks
from pixfeed._util.checks import Size
from pixfeed.ops.programs import Settings
from pixfeed.steps.albumentations.base import UnitRange, limit
from pixfeed.steps.albumentations.spatial import (
    CONSTANT,
    LINEAR,
    NEAREST,
    AreaFor,
    BorderMode,
    Position,
    ResizeFilter,
    SpatialTransform,
)
from pixfeed.steps.fields import Fill, Range, Share, Side, integer, number, pair, span

Sides = Annotated[Size, pair(checks.side, "(height, width)")]


class _Padding(SpatialTransform):
    """A crop that may pad first."""

    @property
    def _draws(self) -> bool:  # type: ignore[override]
        return bool(vars(self)["pad_if_needed"] and vars(self)["pad_position"] == "random")

    def _derived(self) -> Settings:
        refusal = None if vars(self)["pad_if_needed"] else f"give {type(self).__name__} pad_if_needed=True"
        return {"position": vars(self)["pad_position"], "refusal": refusal}


class _SizedCrop(_Padding):
    height: Side
    width: Side
    pad_if_needed: bool = False
    pad_position: Position = "center"
    border_mode: BorderMode = CONSTANT
    fill: Fill = 0
    fill_mask: Fill = 0
    p: Share = 1.0


class CenterCrop(_SizedCrop):
    """The middle. A smaller image is an error, unless `pad_if_needed`."""

    _moves = ("PadIfNeeded", "CenterCrop")

    def _derived(self) -> Settings:
        return {**super()._derived(), "rounding": "floor"}


class RandomCrop(_SizedCrop):
    """A window anywhere. A smaller image is an error, unless `pad_if_needed`."""

    _moves = ("PadIfNeeded", "RandomCrop")
    _draws = True


class Crop(_Padding):
    """This box. One that reaches outside the image is an error, unless `pad_if_needed`."""

    _moves = ("PadIfNeeded", "Crop")
    x_min: Annotated[int, integer(0)] = 0
    y_min: Annotated[int, integer(0)] = 0
    x_max: Side = 1024
    y_max: Side = 1024
    pad_if_needed: bool = False
    pad_position: Position = "center"
    border_mode: BorderMode = CONSTANT
    fill: Fill = 0
    fill_mask: Fill = 0
    p: Share = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        for axis, low, high in (("x", self.x_min, self.x_max), ("y", self.y_min, self.y_max)):
            if low >= high:
                raise ValueError(f"{axis}_max must be more than {axis}_min, got {high} and {low}")

    def _derived(self) -> Settings:
        box = self.x_min, self.y_min, self.x_max, self.y_max
        return {**super()._derived(), "size": (self.y_max, self.x_max), "all_after": True, "box": box}


class RandomResizedCrop(SpatialTransform):
    """A window with a share `scale` of the area and a width `ratio` times its height, resized to `size`."""

    _moves = ("RandomWindow", "ScaleToSize")
    size: Sides
    scale: UnitRange = (0.08, 1.0)
    ratio: Annotated[Range, span(1e-9)] = (3 / 4, 4 / 3)
    interpolation: ResizeFilter = LINEAR
    mask_interpolation: ResizeFilter = NEAREST
    area_for_downscale: AreaFor = None
    p: Share = 1.0


class RandomSizedCrop(SpatialTransform):
    """A window with a height from `min_max_height` and a width `w2h_ratio` times that, resized to `size`."""

    _moves = ("SizedCrop", "ScaleToSize")
    min_max_height: Annotated[tuple[int, int], limit(1, other=lambda _: 1, whole=True)]
    size: Sides
    w2h_ratio: Annotated[float, number(1e-9)] = 1.0
    interpolation: ResizeFilter = LINEAR
    mask_interpolation: ResizeFilter = NEAREST
    area_for_downscale: AreaFor = None
    p: Share = 1.0


class BBoxSafeRandomCrop(SpatialTransform):
    """A window that holds every box. Of the box round several, it may cut a share `erosion_rate` of each side."""

    _moves = ("BoxSafeCrop",)
    _needs_boxes = True
    erosion_rate: Share = 0.0
    p: Share = 1.0


class RandomSizedBBoxSafeCrop(SpatialTransform):
    """BBoxSafeRandomCrop, then a resize to `height` and `width`."""

    _moves = ("BoxSafeCrop", "ScaleToSize")
    _needs_boxes = True
    height: Side
    width: Side
    erosion_rate: Share = 0.0
    interpolation: ResizeFilter = LINEAR
    mask_interpolation: ResizeFilter = NEAREST
    p: Share = 1.0


def _integers(name: str, value: Any) -> tuple[int, ...]:
    if not isinstance(value, list | tuple):
        raise TypeError(f"{name} must be a list of integers, got {checks.shown(value)}")
    return tuple(checks.integer(name, each) for each in value)


class CropNonEmptyMaskIfExists(SpatialTransform):
    """A window that holds a random pixel where the mask is not 0 or ignored; if it has none, a window anywhere."""

    _moves = ("PadIfNeeded", "MaskCrop")
    _needs_mask = True
    height: Side
    width: Side
    ignore_values: Annotated[Sequence[int], _integers] | None = None
    ignore_channels: Annotated[Sequence[int], _integers] | None = None
    p: Share = 1.0

    def _derived(self) -> Settings:
        return {"position": "center", "refusal": "put PadIfNeeded before CropNonEmptyMaskIfExists"}
