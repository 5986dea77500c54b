"""Albumentations' crops."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

from pixfeed._util import checks
from pixfeed._util.checks import Size
from pixfeed.ops.programs import Settings
from pixfeed.steps.albumentations.base import Flag, UnitRange, integer, limit, number, optional, pair, span
from pixfeed.steps.albumentations.spatial import (
    CONSTANT,
    LINEAR,
    NEAREST,
    AreaFor,
    BorderMode,
    Fill,
    Position,
    ResizeFilter,
    Side,
    SpatialTransform,
)
from pixfeed.steps.augment.base import Range

Sides = Annotated[Size, pair(checks.side, "(height, width)")]
Share = Annotated[float, number(0, 1)]


class _Padding(SpatialTransform):
    """A crop that may pad first."""

    pad_if_needed: bool
    pad_position: str

    @property
    def _draws(self) -> bool:  # type: ignore[override]
        return self.pad_if_needed and self.pad_position == "random"

    def _room_for(self, size: Size, **settings: Any) -> Settings:
        refusal = "" if self.pad_if_needed else f"give {type(self).__name__} pad_if_needed=True"
        return self._pad_to(size, self.pad_position, refusal=refusal, **settings)


@dataclass(frozen=True, repr=False)
class _SizedCrop(_Padding):
    height: Side
    width: Side
    pad_if_needed: Flag = False
    pad_position: Position = "center"
    border_mode: BorderMode = CONSTANT
    fill: Fill = 0
    fill_mask: Fill = 0
    p: float = 1.0

    def _crop(self, **settings: Any) -> list[Settings]:
        size = self.height, self.width
        return [self._room_for(size), {"size": size, "fill": 0, **settings}]


@dataclass(frozen=True, repr=False)
class CenterCrop(_SizedCrop):
    """The middle. A smaller image is an error, unless `pad_if_needed`."""

    def _moves(self) -> list[Settings]:
        return self._crop(kind="CenterCrop", rounding="floor")


@dataclass(frozen=True, repr=False)
class RandomCrop(_SizedCrop):
    """A window anywhere. A smaller image is an error, unless `pad_if_needed`."""

    _draws: ClassVar[bool] = True

    def _moves(self) -> list[Settings]:
        return self._crop(kind="RandomCrop")


@dataclass(frozen=True, repr=False)
class Crop(_Padding):
    """This box. One that reaches outside the image is an error, unless `pad_if_needed`."""

    x_min: Annotated[int, integer(0)] = 0
    y_min: Annotated[int, integer(0)] = 0
    x_max: Side = 1024
    y_max: Side = 1024
    pad_if_needed: Flag = False
    pad_position: Position = "center"
    border_mode: BorderMode = CONSTANT
    fill: Fill = 0
    fill_mask: Fill = 0
    p: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        for axis, low, high in (("x", self.x_min, self.x_max), ("y", self.y_min, self.y_max)):
            if low >= high:
                raise ValueError(f"{axis}_max must be more than {axis}_min, got {high} and {low}")

    def _moves(self) -> list[Settings]:
        box = self.x_min, self.y_min, self.x_max, self.y_max
        return [self._room_for((self.y_max, self.x_max), all_after=True), {"kind": "Crop", "box": box}]


@dataclass(frozen=True, repr=False)
class RandomResizedCrop(SpatialTransform):
    """A window with a share `scale` of the area and a width `ratio` times its height, resized to `size`."""

    size: Sides
    scale: UnitRange = (0.08, 1.0)
    ratio: Annotated[Range, span(1e-9)] = (3 / 4, 4 / 3)
    interpolation: ResizeFilter = LINEAR
    mask_interpolation: ResizeFilter = NEAREST
    area_for_downscale: AreaFor = None
    p: float = 1.0

    def _moves(self) -> list[Settings]:
        window = {"kind": "RandomWindow", "scale": self.scale, "ratio": self.ratio}
        return [window, self._resize("ScaleToSize", size=self.size)]


@dataclass(frozen=True, repr=False)
class RandomSizedCrop(SpatialTransform):
    """A window with a height from `min_max_height` and a width `w2h_ratio` times that, resized to `size`."""

    min_max_height: Annotated[tuple[int, int], limit(1, other=lambda _: 1, whole=True)]
    size: Sides
    w2h_ratio: Annotated[float, number(1e-9)] = 1.0
    interpolation: ResizeFilter = LINEAR
    mask_interpolation: ResizeFilter = NEAREST
    area_for_downscale: AreaFor = None
    p: float = 1.0

    def _moves(self) -> list[Settings]:
        window = {"kind": "SizedCrop", "heights": self.min_max_height, "shape": self.w2h_ratio}
        return [window, self._resize("ScaleToSize", size=self.size)]


@dataclass(frozen=True, repr=False)
class BBoxSafeRandomCrop(SpatialTransform):
    """A window that holds every box. Of the box round several, it may cut a share `erosion_rate` of each side."""

    _needs_boxes: ClassVar[bool] = True
    erosion_rate: Share = 0.0
    p: float = 1.0

    def _moves(self) -> list[Settings]:
        return [{"kind": "BoxSafeCrop", "erosion": self.erosion_rate}]


@dataclass(frozen=True, repr=False)
class RandomSizedBBoxSafeCrop(SpatialTransform):
    """BBoxSafeRandomCrop, then a resize to `height` and `width`."""

    _needs_boxes: ClassVar[bool] = True
    height: Side
    width: Side
    erosion_rate: Share = 0.0
    interpolation: ResizeFilter = LINEAR
    mask_interpolation: ResizeFilter = NEAREST
    p: float = 1.0

    def _moves(self) -> list[Settings]:
        window = {"kind": "BoxSafeCrop", "erosion": self.erosion_rate}
        return [window, self._resize("ScaleToSize", size=(self.height, self.width))]


def _integers(name: str, value: Any) -> tuple[int, ...]:
    if not isinstance(value, list | tuple):
        raise TypeError(f"{name} must be a list of integers, got {checks.shown(value)}")
    return tuple(checks.integer(name, each) for each in value)


@dataclass(frozen=True, repr=False)
class CropNonEmptyMaskIfExists(SpatialTransform):
    """A window that holds a random pixel where the mask is not 0 or ignored; if it has none, a window anywhere."""

    _needs_mask: ClassVar[bool] = True
    height: Side
    width: Side
    ignore_values: Annotated[Sequence[int] | None, optional(_integers)] = None
    ignore_channels: Annotated[Sequence[int] | None, optional(_integers)] = None
    p: float = 1.0

    def _moves(self) -> list[Settings]:
        size = self.height, self.width
        ignored = {"values": self.ignore_values or (), "channels": self.ignore_channels or ()}
        room = self._pad_to(size, "center", refusal="put PadIfNeeded before CropNonEmptyMaskIfExists")
        return [room, {"kind": "MaskCrop", "size": size, **ignored}]
