"""What the augmentation steps share."""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from pixfeed._util import checks
from pixfeed.ops.effects import FAR, AnyWarpFilter, Fill, checked_byte_fill, checked_filter, within
from pixfeed.ops.programs import Settings
from pixfeed.steps.base import Step, one_or_each, walk

Range = tuple[float, float]


@dataclass(frozen=True, repr=False)
class Augmentation(Step):
    """A random step that works on 8-bit values, so it comes before Normalize."""

    _is_random: ClassVar[bool] = True
    _takes_bands: ClassVar[bool] = False  # it only moves pixels, so native bands keep their depth through it


@dataclass(frozen=True, repr=False, kw_only=True)
class TorchvisionStep(Augmentation):
    """torchvision gives a Pillow image to Pillow, and has its own `arithmetic` for a "tensor" of bytes or floats."""

    arithmetic: Literal["pillow", "tensor"] = "pillow"

    def __post_init__(self) -> None:
        checks.choice("arithmetic", self.arithmetic, ("pillow", "tensor"))

    def _effects(self) -> Settings:
        raise NotImplementedError

    def _settings(self) -> Settings:
        return _on_tensors(self._effects()) if self.arithmetic == "tensor" else self._effects()


def _on_tensors(settings: Any) -> Any:
    if isinstance(settings, dict):
        return {"tensor": True} | {name: _on_tensors(value) for name, value in settings.items()}
    return list(map(_on_tensors, settings)) if isinstance(settings, list) else settings


@dataclass(frozen=True, repr=False, kw_only=True)
class Warping(TorchvisionStep):
    """The settings shared by the steps that may rotate, shear or shift the image.

    With a tensor's arithmetic, a bilinear edge fades twice towards a `fill`, and once towards 0 with `fill=None`.
    """

    interpolation: AnyWarpFilter = "nearest"
    fill: Fill | None = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        self._store(interpolation=checked_filter(self.interpolation))
        if self.arithmetic == "pillow":
            self._store(fill=checked_byte_fill(self.fill))
            return
        checks.choice("interpolation", self.interpolation, ("nearest", "bilinear"))
        self._store(fill=None if self.fill is None else one_or_each("fill", self.fill))

    def _style(self) -> dict[str, Any]:
        return {"interpolation": self.interpolation, "fill": self.fill}


def works_on_bytes(step: Step, native: bool) -> str | None:
    """The name of this step, or of the first inside it, that needs 8-bit values."""
    found = (each for each in walk([step]) if isinstance(each, Augmentation) and not (native and each._takes_bands))
    return next((type(each).__name__ for each in found if getattr(each, "arithmetic", None) != "tensor"), None)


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
