"""Albumentations' flips, resizes and padding."""

from collections.abc import Sequence
from typing import Annotated, Any, ClassVar

from pixfeed._util import checks
from pixfeed.ops.effects import choice
from pixfeed.ops.programs import Settings
from pixfeed.steps.albumentations.base import limit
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
from pixfeed.steps.base import optional
from pixfeed.steps.fields import Fill, Range, Share, Side, pair

_SYMMETRIES: dict[str, Settings] = {
    "h": {"kind": "Flip", "direction": "horizontal"},
    "v": {"kind": "Flip", "direction": "vertical"},
    "t": {"kind": "Transpose"},
}


class _Symmetry(SpatialTransform):
    _options: ClassVar[tuple[str, ...]]  # equally likely; each is a row of _SYMMETRIES' letters

    def __init_subclass__(cls, options: str = "") -> None:
        super().__init_subclass__()
        cls._options = tuple(options.split(",")) if options else cls._options
        cls._draws = len(cls._options) > 1

    def _engine_steps(self, settings: Settings) -> list[Settings]:
        options = [[_SYMMETRIES[letter] for letter in option] for option in self._options]
        return [choice(options)] if self._draws else options[0]


class HorizontalFlip(_Symmetry, options="h"):
    """Exchange left and right."""

    p: Share = 0.5


class VerticalFlip(_Symmetry, options="v"):
    """Exchange top and bottom."""

    p: Share = 0.5


class Transpose(_Symmetry, options="t"):
    """Exchange rows and columns."""

    p: Share = 0.5


class RandomRotate90(_Symmetry, options=",tv,hv,th"):
    """Turn by 0, 1, 2 or 3 quarters."""

    p: Share = 1.0


class D4(_Symmetry, options=",tv,hv,th,v,hvt,h,t"):
    """One of the eight symmetries of a square."""

    p: Share = 1.0


class SquareSymmetry(D4):
    """Another name for D4."""


class Resize(SpatialTransform):
    """Resize to `height` and `width`. `area_for_downscale` shrinks the "image", or "image_mask", with INTER_AREA."""

    _moves = ("ScaleToSize",)
    _draws = False
    height: Side
    width: Side
    interpolation: ResizeFilter = LINEAR
    mask_interpolation: ResizeFilter = NEAREST
    area_for_downscale: AreaFor = None
    p: Share = 1.0


def _sides(name: str, value: Any) -> int | tuple[int, ...]:
    if isinstance(value, list | tuple) and value:
        return tuple(checks.side(name, each) for each in value)
    return checks.side(name, value)


class _MaxSize(SpatialTransform):
    _moves = ("ScaleToFit",)
    _covers: ClassVar[bool] = False
    max_size: Annotated[int | Sequence[int], _sides] | None = None
    max_size_hw: Annotated[tuple[int | None, int | None], pair(optional(checks.side))] | None = None
    interpolation: ResizeFilter = LINEAR
    mask_interpolation: ResizeFilter = NEAREST
    area_for_downscale: AreaFor = None
    p: Share = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.max_size is None) != any(self.max_size_hw or ()):
            raise ValueError(f"give one of max_size and max_size_hw, got {self.max_size} and {self.max_size_hw}")

    @property
    def _draws(self) -> bool:  # type: ignore[override]
        return isinstance(self.max_size, tuple)

    def _derived(self) -> Settings:
        sides = self.max_size if isinstance(self.max_size, tuple) else [self.max_size]
        pairs = [self.max_size_hw] if self.max_size_hw else [(side, side) for side in sides]
        return {"max_size_hw": [side or 0 for each in pairs for side in each], "covers": self._covers}


class LongestMaxSize(_MaxSize):
    """Scale the long side to `max_size`, or to one drawn from a list; or scale to fit inside `max_size_hw`."""


class SmallestMaxSize(_MaxSize):
    """Scale the short side to `max_size`, or to one drawn from a list; or scale to cover `max_size_hw`."""

    _covers = True


class RandomScale(SpatialTransform):
    """Resize by 1 plus a number drawn from `scale_limit`."""

    _moves = ("ScaleByFactor",)
    scale_limit: Annotated[float | Range, limit(-1)] = (-0.1, 0.1)
    interpolation: ResizeFilter = LINEAR
    mask_interpolation: ResizeFilter = NEAREST
    area_for_downscale: AreaFor = None
    p: Share = 0.5


class PadIfNeeded(SpatialTransform):
    """Pad each side to its minimum or, without one, to a multiple of its divisor. The picture is at `position`."""

    _moves = ("PadIfNeeded",)
    min_height: Side | None = 1024
    min_width: Side | None = 1024
    pad_height_divisor: Side | None = None
    pad_width_divisor: Side | None = None
    position: Position = "center"
    border_mode: BorderMode = CONSTANT
    fill: Fill = 0
    fill_mask: Fill = 0
    p: Share = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        for side in ("height", "width"):
            least, divisor = getattr(self, f"min_{side}"), getattr(self, f"pad_{side}_divisor")
            if (least is None) == (divisor is None):
                raise ValueError(f"one of min_{side} and pad_{side}_divisor must be None, got {least} and {divisor}")

    @property
    def _draws(self) -> bool:  # type: ignore[override]
        return self.position == "random"

    def _derived(self) -> Settings:
        multiple = self.pad_height_divisor or 1, self.pad_width_divisor or 1
        return {"size": (self.min_height or 0, self.min_width or 0), "multiple": multiple}
