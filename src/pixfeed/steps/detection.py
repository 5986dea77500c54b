"""The steps of detection and segmentation recipes, with the arguments and distributions of torchvision's v2."""

from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY
from typing import Annotated, Any

from pixfeed._util import checks
from pixfeed._util.checks import Array, within
from pixfeed.ops.effects import between, choice, effect
from pixfeed.ops.programs import Settings
from pixfeed.steps.apply import PythonStep
from pixfeed.steps.augment.base import TorchvisionStep
from pixfeed.steps.base import Check, Step
from pixfeed.steps.fields import Fill, Range, Share, Side, Sides, integer, number, span
from pixfeed.steps.fixed import Resizing

_OVERLAPS = (0.0, 0.1, 0.3, 0.5, 0.7, 0.9, 1.0)
_Least = Annotated[float, number(0)]
_Factors = Annotated[Range, span(0)]


def _one_or_more(check: Check) -> Check:
    def check_each(name: str, value: Any) -> tuple[Any, ...]:
        options = list(value) if isinstance(value, Iterable) and not checks.is_scalar(value) else [value]
        if not options:
            raise ValueError(f"{name} must hold at least one number, got {checks.shown(value)}")
        return tuple(check(name, each) for each in options)

    return check_each


class RandomShortestSize(Resizing):
    """Resize the short side to one of the lengths in `min_size`, or less if the long side would pass `max_size`."""

    _is_random = True
    min_size: Annotated[int | Sequence[int], _one_or_more(checks.side)]
    _: KW_ONLY
    max_size: Side | None = None


class RandomResize(Resizing):
    """Resize the short side to a uniformly random length from `min_size` up to, but not including, `max_size`."""

    _is_random = True
    min_size: Side
    max_size: Side

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.integer("max_size", self.max_size, least=self.min_size)


class ScaleJitter(Resizing):
    """Fit the image inside `target_size`, then scale it by a uniformly random factor from `scale_range`.

    `target_size` is one number or, as torchvision orders it here, (width, height).
    """

    _is_random = True
    target_size: Sides
    _: KW_ONLY
    scale_range: Annotated[Range, span(1e-9)] = (0.1, 2.0)


class RandomZoomOut(Step):
    """With probability `p`, put the image anywhere on a canvas of `fill` that is `side_range` times as large."""

    _is_random = True
    fill: Fill = 0
    _: KW_ONLY
    side_range: Annotated[Range, span(1)] = (1.0, 4.0)
    p: Share = 0.5


class RandomIoUCrop(Step):
    """SSD's crop: a window that overlaps one of the target's boxes by at least a share drawn from `sampler_options`.

    A share of 1 leaves the image whole, and so does a target with no objects. Each side of the window is from
    `min_scale` to `max_scale` of the image's. Objects whose centre is outside it are dropped.
    """

    _is_random = True
    _needs_boxes = True
    min_scale: Share = 0.3
    _: KW_ONLY
    max_scale: Share = 1.0
    min_aspect_ratio: _Least = 0.5
    max_aspect_ratio: _Least = 2.0
    sampler_options: Annotated[Sequence[float], _one_or_more(number(0))] | None = _OVERLAPS
    trials: Annotated[int, integer(1, 10_000)] = 40

    def __post_init__(self) -> None:
        super().__post_init__()
        within("max_scale", self.max_scale, self.min_scale, 1)
        within("max_aspect_ratio", self.max_aspect_ratio, self.min_aspect_ratio)
        self._store(sampler_options=self.sampler_options or _OVERLAPS)


class RandomPhotometricDistort(TorchvisionStep):
    """SSD's colour changes: brightness, contrast, saturation, hue and the order of the channels, each with chance `p`.

    The factors are uniform within their (least, most). Contrast comes before saturation or after hue, equally often.
    """

    brightness: _Factors = (0.875, 1.125)
    _: KW_ONLY
    contrast: _Factors = (0.5, 1.5)
    saturation: _Factors = (0.5, 1.5)
    hue: Annotated[Range, span(-0.5, 0.5)] = (-0.05, 0.05)
    p: Share = 0.5

    def _effects(self) -> Settings:
        brightness, contrast, saturation, hue = (
            effect(f"adjust_{name}", between(getattr(self, name)), p=self.p)
            for name in ("brightness", "contrast", "saturation", "hue")
        )
        shuffle = {"kind": "ShuffleChannels", "p": self.p}
        return choice(
            [[brightness, contrast, saturation, hue, shuffle], [brightness, saturation, hue, contrast, shuffle]]
        )


class SanitizeBoundingBoxes(Step):
    """Drop the objects whose box, at this step, has a side under `min_size` or an area under `min_area`.

    Objects with no area left are dropped without it. It changes no pixel.
    """

    min_size: _Least = 1.0
    _: KW_ONLY
    min_area: Annotated[float, number(0, 1e18)] = 1.0


class ConvertBoundingBoxFormat(PythonStep):
    """Have the target's `to_torchvision()` give its boxes as "XYXY", "XYWH" or "CXCYWH". Its `boxes` stay corners."""

    _is_random = False
    _takes_any_form = True
    _takes_target = True
    format: str

    def __post_init__(self) -> None:
        name = str(getattr(self.format, "name", self.format)).upper()
        self._store(format=checks.choice("format", name, ("XYXY", "XYWH", "CXCYWH")))

    def _run(self, image: Array, target: Any, seed: int, native: bool) -> tuple[Array, Any]:
        return image, target._with(_box_format=self.format)
