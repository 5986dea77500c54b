"""Albumentations' flips, resizes and padding."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

from pixfeed._util import checks
from pixfeed.ops.effects import choice
from pixfeed.ops.programs import Settings
from pixfeed.steps.albumentations.base import limit, optional, pair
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

OptionalSide = Annotated[int | None, optional(checks.side)]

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

    def _moves(self) -> list[Settings]:
        options = [[_SYMMETRIES[letter] for letter in option] for option in self._options]
        return [choice(options)] if self._draws else options[0]


@dataclass(frozen=True, repr=False)
class HorizontalFlip(_Symmetry, options="h"):
    """Exchange left and right."""

    p: float = 0.5


@dataclass(frozen=True, repr=False)
class VerticalFlip(_Symmetry, options="v"):
    """Exchange top and bottom."""

    p: float = 0.5


@dataclass(frozen=True, repr=False)
class Transpose(_Symmetry, options="t"):
    """Exchange rows and columns."""

    p: float = 0.5


@dataclass(frozen=True, repr=False)
class RandomRotate90(_Symmetry, options=",tv,hv,th"):
    """Turn by 0, 1, 2 or 3 quarters."""

    p: float = 1.0


@dataclass(frozen=True, repr=False)
class D4(_Symmetry, options=",tv,hv,th,v,hvt,h,t"):
    """One of the eight symmetries of a square."""

    p: float = 1.0


@dataclass(frozen=True, repr=False)
class SquareSymmetry(D4):
    """Another name for D4."""


@dataclass(frozen=True, repr=False)
class Resize(SpatialTransform):
    """Resize to `height` and `width`. `area_for_downscale` shrinks the "image", or "image_mask", with INTER_AREA."""

    _draws: ClassVar[bool] = False
    height: Side
    width: Side
    interpolation: ResizeFilter = LINEAR
    mask_interpolation: ResizeFilter = NEAREST
    area_for_downscale: AreaFor = None
    p: float = 1.0

    def _moves(self) -> list[Settings]:
        return [self._resize("ScaleToSize", size=(self.height, self.width))]


def _sides(name: str, value: Any) -> int | tuple[int, ...]:
    if isinstance(value, list | tuple) and value:
        return tuple(checks.side(name, each) for each in value)
    return checks.side(name, value)


@dataclass(frozen=True, repr=False)
class _MaxSize(SpatialTransform):
    _covers: ClassVar[bool] = False
    max_size: Annotated[int | Sequence[int] | None, optional(_sides)] = None
    max_size_hw: Annotated[tuple[int | None, int | None] | None, optional(pair(optional(checks.side)))] = None
    interpolation: ResizeFilter = LINEAR
    mask_interpolation: ResizeFilter = NEAREST
    area_for_downscale: AreaFor = None
    p: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.max_size is None) != any(self.max_size_hw or ()):
            raise ValueError(f"give one of max_size and max_size_hw, got {self.max_size} and {self.max_size_hw}")

    @property
    def _draws(self) -> bool:  # type: ignore[override]
        return isinstance(self.max_size, tuple)

    def _moves(self) -> list[Settings]:
        sides = self.max_size if isinstance(self.max_size, tuple) else [self.max_size]
        pairs = [side or 0 for side in self.max_size_hw] if self.max_size_hw else [(side, side) for side in sides]
        return [self._resize("ScaleToFit", sides=pairs, covers=self._covers)]


@dataclass(frozen=True, repr=False)
class LongestMaxSize(_MaxSize):
    """Scale the long side to `max_size`, or to one drawn from a list; or scale to fit inside `max_size_hw`."""


@dataclass(frozen=True, repr=False)
class SmallestMaxSize(_MaxSize):
    """Scale the short side to `max_size`, or to one drawn from a list; or scale to cover `max_size_hw`."""

    _covers: ClassVar[bool] = True


@dataclass(frozen=True, repr=False)
class RandomScale(SpatialTransform):
    """Resize by 1 plus a number drawn from `scale_limit`."""

    scale_limit: Annotated[float | Range, limit(-1)] = (-0.1, 0.1)
    interpolation: ResizeFilter = LINEAR
    mask_interpolation: ResizeFilter = NEAREST
    area_for_downscale: AreaFor = None
    p: float = 0.5

    def _moves(self) -> list[Settings]:
        return [self._resize("ScaleByFactor", limits=self.scale_limit)]


@dataclass(frozen=True, repr=False)
class PadIfNeeded(SpatialTransform):
    """Pad each side to its minimum or, without one, to a multiple of its divisor. The picture is at `position`."""

    min_height: OptionalSide = 1024
    min_width: OptionalSide = 1024
    pad_height_divisor: OptionalSide = None
    pad_width_divisor: OptionalSide = None
    position: Position = "center"
    border_mode: BorderMode = CONSTANT
    fill: Fill = 0
    fill_mask: Fill = 0
    p: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        for side in ("height", "width"):
            least, divisor = getattr(self, f"min_{side}"), getattr(self, f"pad_{side}_divisor")
            if (least is None) == (divisor is None):
                raise ValueError(f"one of min_{side} and pad_{side}_divisor must be None, got {least} and {divisor}")

    @property
    def _draws(self) -> bool:  # type: ignore[override]
        return self.position == "random"

    def _moves(self) -> list[Settings]:
        multiple = self.pad_height_divisor or 1, self.pad_width_divisor or 1
        return [self._pad_to((self.min_height or 0, self.min_width or 0), self.position, multiple=multiple)]
