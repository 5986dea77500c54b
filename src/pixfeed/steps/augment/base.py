"""What the augmentation steps share."""

from typing import Annotated, Any, ClassVar, Literal

from pixfeed._util import checks
from pixfeed.ops.effects import AnyWarpFilter, checked_filter
from pixfeed.ops.programs import Settings
from pixfeed.steps.base import Step
from pixfeed.steps.fields import Fill, byte_fill


class Augmentation(Step):
    """A random step that works on 8-bit values, so it comes before Normalize."""

    _is_random = True
    _takes_bands: ClassVar[bool] = False  # it only moves pixels, so native bands keep their depth through it

    def _needs_bytes(self, native: bool) -> bool:
        return not (native and self._takes_bands)


class TorchvisionStep(Augmentation, kw_only=True):
    """torchvision gives a Pillow image to Pillow, and has its own `arithmetic` for a "tensor" of bytes or floats."""

    arithmetic: Literal["pillow", "tensor"] = "pillow"

    def _needs_bytes(self, native: bool) -> bool:
        return self.arithmetic == "pillow" and super()._needs_bytes(native)

    def _effects(self) -> Settings:
        return super()._settings()

    def _settings(self) -> Settings:
        return _on_tensors(self._effects()) if self.arithmetic == "tensor" else self._effects()


def _on_tensors(settings: Any) -> Any:
    if isinstance(settings, dict):
        return {"tensor": True} | {name: _on_tensors(value) for name, value in settings.items()}
    return list(map(_on_tensors, settings)) if isinstance(settings, list) else settings


class Warping(TorchvisionStep, kw_only=True):
    """The settings shared by the steps that may rotate, shear or shift the image.

    With a tensor's arithmetic, a bilinear edge fades twice towards a `fill`, and once towards 0 with `fill=None`.
    """

    interpolation: Annotated[AnyWarpFilter, checked_filter] = "nearest"
    fill: Fill | None = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.arithmetic == "pillow":
            self._store(fill=byte_fill("fill", self.fill))
        else:
            checks.choice("interpolation", self.interpolation, ("nearest", "bilinear"))

    def _style(self) -> dict[str, Any]:
        return {"interpolation": self.interpolation, "fill": self.fill}
