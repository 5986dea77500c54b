"""What the augmentation steps share."""

from dataclasses import dataclass
from typing import Any, ClassVar

from pixfeed._util import checks
from pixfeed.ops.effects import FAR, AnyWarpFilter, Fill, checked_byte_fill, checked_filter, within
from pixfeed.steps.base import Step, walk

Range = tuple[float, float]


@dataclass(frozen=True, repr=False)
class Augmentation(Step):
    """A random step that works on 8-bit values, so it comes before Normalize."""

    _is_random: ClassVar[bool] = True
    _takes_bands: ClassVar[bool] = False  # it only moves pixels, so native bands keep their depth through it


@dataclass(frozen=True, repr=False, kw_only=True)
class Warping(Augmentation):
    """The settings shared by the steps that may rotate, shear or shift the image."""

    interpolation: AnyWarpFilter = "nearest"
    fill: Fill = 0

    def __post_init__(self) -> None:
        self._store(interpolation=checked_filter(self.interpolation), fill=checked_byte_fill(self.fill))

    def _style(self) -> dict[str, Any]:
        return {"interpolation": self.interpolation, "fill": self.fill}


def works_on_bytes(step: Step, native: bool) -> str | None:
    """The name of this step, or of the first inside it, that needs 8-bit values."""
    found = (each for each in walk([step]) if isinstance(each, Augmentation) and not (native and each._takes_bands))
    return next((type(each).__name__ for each in found), None)


def probability(value: Any) -> float:
    return within("p", value, 0, 1)


def checked_range(name: str, value: Any, least: float = -FAR, most: float = FAR) -> Range:
    low, high = (within(name, each, least, most) for each in checks.items(name, value, 2, "(least, most)"))
    if low > high:
        raise ValueError(f"{name} must be (least, most) with least <= most, got {checks.shown(value)}")
    return low, high


def either_way(name: str, value: Any, most: float = FAR) -> Range:
    """A range, or one number that reaches as far below zero as above."""
    if not checks.is_scalar(value):
        return checked_range(name, value, -most, most)
    reach = within(name, value, 0, most)
    return 0 - reach, reach
