"""The steps of detection and segmentation recipes, with the arguments and distributions of torchvision's v2."""

from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

from pixfeed._util import checks
from pixfeed._util.checks import Array
from pixfeed.ops.effects import between, choice, effect, within
from pixfeed.ops.programs import Settings
from pixfeed.steps.apply import PythonStep
from pixfeed.steps.augment.base import Range, TorchvisionStep, checked_range, probability
from pixfeed.steps.base import Step, one_or_each
from pixfeed.steps.fixed import Resizing

__all__ = [
    "ConvertBoundingBoxFormat",
    "RandomIoUCrop",
    "RandomPhotometricDistort",
    "RandomResize",
    "RandomShortestSize",
    "RandomZoomOut",
    "SanitizeBoundingBoxes",
    "ScaleJitter",
]


@dataclass(frozen=True, repr=False)
class RandomShortestSize(Resizing):
    """Resize the short side to one of the lengths in `min_size`, or less if the long side would pass `max_size`."""

    _is_random: ClassVar[bool] = True
    min_size: int | Sequence[int]
    _: KW_ONLY
    max_size: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._store(
            min_size=tuple(checks.side("min_size", each) for each in _options("min_size", self.min_size)),
            max_size=None if self.max_size is None else checks.side("max_size", self.max_size),
        )


@dataclass(frozen=True, repr=False)
class RandomResize(Resizing):
    """Resize the short side to a uniformly random length from `min_size` up to, but not including, `max_size`."""

    _is_random: ClassVar[bool] = True
    min_size: int
    max_size: int

    def __post_init__(self) -> None:
        super().__post_init__()
        least = checks.side("min_size", self.min_size)
        self._store(
            min_size=least, max_size=checks.integer("max_size", self.max_size, least=least, most=checks.MAX_SIDE)
        )


@dataclass(frozen=True, repr=False)
class ScaleJitter(Resizing):
    """Fit the image inside `target_size`, then scale it by a uniformly random factor from `scale_range`.

    `target_size` is one number or, as torchvision orders it here, (width, height).
    """

    _is_random: ClassVar[bool] = True
    target_size: int | tuple[int, int]
    _: KW_ONLY
    scale_range: Range = (0.1, 2.0)

    def __post_init__(self) -> None:
        super().__post_init__()
        self._store(
            target_size=checks.size("target_size", self.target_size),
            scale_range=checked_range("scale_range", self.scale_range, 1e-9),
        )


@dataclass(frozen=True, repr=False)
class RandomZoomOut(Step):
    """With probability `p`, put the image anywhere on a canvas of `fill` that is `side_range` times as large."""

    _is_random: ClassVar[bool] = True
    fill: float | tuple[float, ...] = 0
    _: KW_ONLY
    side_range: Range = (1.0, 4.0)
    p: float = 0.5

    def __post_init__(self) -> None:
        self._store(
            fill=one_or_each("fill", self.fill),
            side_range=checked_range("side_range", self.side_range, 1),
            p=probability(self.p),
        )


@dataclass(frozen=True, repr=False)
class RandomIoUCrop(Step):
    """SSD's crop: a window that overlaps one of the target's boxes by at least a share drawn from `sampler_options`.

    A share of 1 leaves the image whole, and so does a target with no objects. Each side of the window is from
    `min_scale` to `max_scale` of the image's. Objects whose centre is outside it are dropped.
    """

    _is_random: ClassVar[bool] = True
    _needs_boxes: ClassVar[bool] = True
    min_scale: float = 0.3
    _: KW_ONLY
    max_scale: float = 1.0
    min_aspect_ratio: float = 0.5
    max_aspect_ratio: float = 2.0
    sampler_options: Sequence[float] | None = (0.0, 0.1, 0.3, 0.5, 0.7, 0.9, 1.0)
    trials: int = 40

    def __post_init__(self) -> None:
        least, narrowest = (
            within("min_scale", self.min_scale, 0, 1),
            within("min_aspect_ratio", self.min_aspect_ratio, 0),
        )
        shares = RandomIoUCrop.sampler_options if self.sampler_options is None else self.sampler_options
        self._store(
            min_scale=least,
            max_scale=within("max_scale", self.max_scale, least, 1),
            min_aspect_ratio=narrowest,
            max_aspect_ratio=within("max_aspect_ratio", self.max_aspect_ratio, narrowest),
            sampler_options=tuple(within("sampler_options", each, 0) for each in _options("sampler_options", shares)),
            trials=checks.integer("trials", self.trials, least=1, most=10_000),
        )


@dataclass(frozen=True, repr=False)
class RandomPhotometricDistort(TorchvisionStep):
    """SSD's colour changes: brightness, contrast, saturation, hue and the order of the channels, each with chance `p`.

    The factors are uniform within their (least, most). Contrast comes before saturation or after hue, equally often.
    """

    brightness: Range = (0.875, 1.125)
    _: KW_ONLY
    contrast: Range = (0.5, 1.5)
    saturation: Range = (0.5, 1.5)
    hue: Range = (-0.05, 0.05)
    p: float = 0.5

    def __post_init__(self) -> None:
        super().__post_init__()
        factors = {
            name: checked_range(name, getattr(self, name), 0) for name in ("brightness", "contrast", "saturation")
        }
        self._store(**factors, hue=checked_range("hue", self.hue, -0.5, 0.5), p=probability(self.p))

    def _effects(self) -> Settings:
        brightness, contrast, saturation, hue = (
            effect(f"adjust_{name}", between(getattr(self, name)), p=self.p)
            for name in ("brightness", "contrast", "saturation", "hue")
        )
        shuffle = {"kind": "ShuffleChannels", "p": self.p}
        return choice(
            [[brightness, contrast, saturation, hue, shuffle], [brightness, saturation, hue, contrast, shuffle]]
        )


@dataclass(frozen=True, repr=False)
class SanitizeBoundingBoxes(Step):
    """Drop the objects whose box, at this step, has a side under `min_size` or an area under `min_area`.

    Objects with no area left are dropped without it. It changes no pixel.
    """

    min_size: float = 1.0
    _: KW_ONLY
    min_area: float = 1.0

    def __post_init__(self) -> None:
        self._store(min_size=within("min_size", self.min_size, 0), min_area=within("min_area", self.min_area, 0, 1e18))


def _options(name: str, value: Any) -> list[Any]:
    options = list(value) if isinstance(value, Iterable) and not checks.is_scalar(value) else [value]
    if not options:
        raise ValueError(f"{name} must hold at least one number, got {checks.shown(value)}")
    return options


@dataclass(frozen=True, repr=False)
class ConvertBoundingBoxFormat(PythonStep):
    """Have the target's `to_torchvision()` give its boxes as "XYXY", "XYWH" or "CXCYWH". Its `boxes` stay corners."""

    _is_random: ClassVar[bool] = False
    _takes_any_form: ClassVar[bool] = True
    _takes_target = True
    format: str

    def __post_init__(self) -> None:
        name = str(getattr(self.format, "name", self.format)).upper()
        self._store(format=checks.choice("format", name, ("XYXY", "XYWH", "CXCYWH")))

    def _run(self, image: Array, target: Any, seed: int, native: bool) -> tuple[Array, Any]:
        return image, target._with(_box_format=self.format)
