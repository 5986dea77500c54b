"""The steps that make one picture of several samples, and the rest of YOLO's training recipe."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import ClassVar

from pixfeed._util import checks
from pixfeed._util.checks import Size
from pixfeed.ops.effects import Fill, checked_byte_fill, within
from pixfeed.steps.apply import PythonStep
from pixfeed.steps.augment.base import Augmentation, Range, checked_range, probability
from pixfeed.steps.base import Step, walk
from pixfeed.steps.clips import ClipStep
from pixfeed.steps.fixed import Resizing


@dataclass(frozen=True, repr=False)
class Mosaic(Resizing):
    """A first step: four samples, with long sides of `size`, meet at a random point of a canvas twice that size.

    A loader draws the other three; `pipe.transform` takes lists of four. With probability 1 - `p` the sample lies
    alone in the middle of the canvas. `grid=True` is DEIM's: the short sides become `size`, each picture lies in the
    corner of one of four equal cells, and a sample that is alone stays as it is.
    """

    _is_random: ClassVar[bool] = True
    size: int
    _: KW_ONLY
    p: float = 1.0
    fill: Fill = 114
    grid: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        self._store(
            size=checks.side("size", self.size),
            p=probability(self.p),
            fill=checked_byte_fill(self.fill),
            grid=checks.flag("grid", self.grid),
        )


@dataclass(frozen=True, repr=False, kw_only=True)
class DetectionMixUp(Augmentation):
    """With probability `p`, put another sample through the steps before this one, blend the two, and keep all objects.

    The shares come from Beta(`alpha`, `alpha`). The sample itself has the larger, and gives the class map.
    """

    p: float = 1.0
    alpha: int = 32

    def __post_init__(self) -> None:
        self._store(p=probability(self.p), alpha=checks.integer("alpha", self.alpha, least=1, most=1000))


@dataclass(frozen=True, repr=False)
class YOLOAffine(Augmentation):
    """YOLO's random warp: scale the picture about its centre, and put that near the centre of an output of `size`.

    `scale` is a range, or one number for 1 - scale to 1 + scale. The others reach either way: `translate` as a share of
    `size`, and `degrees` and `shear` in degrees. An object is dropped if its box has a side of 2 pixels or less, is 100
    times as long as wide, or shows no more than `min_visibility` of its area.
    """

    _takes_bands: ClassVar[bool] = True
    size: int | Size
    _: KW_ONLY
    scale: float | Range = 0.5
    translate: float = 0.1
    degrees: float = 0.0
    shear: float = 0.0
    perspective: float = 0.0
    fill: Fill = 114
    min_visibility: float = 0.1

    def __post_init__(self) -> None:
        limits = {"translate": 1, "degrees": 180, "shear": 40, "perspective": 0.01, "min_visibility": 1}
        reach = within("scale", self.scale, 0, 1) if checks.is_scalar(self.scale) else None
        self._store(
            size=checks.size("size", self.size),
            scale=checked_range("scale", self.scale if reach is None else (1 - reach, 1 + reach), 0),
            fill=checked_byte_fill(self.fill),
            **{name: within(name, getattr(self, name), 0, most) for name, most in limits.items()},
        )


@dataclass(frozen=True, repr=False, kw_only=True)
class RandomHSV(Augmentation):
    """YOLO's colour gains, in OpenCV's 8-bit HSV.

    Hue turns by up to `hue` of a full turn either way. Saturation and value are multiplied by 1 plus or minus up to
    `saturation` and `value`.
    """

    hue: float = 0.015
    saturation: float = 0.7
    value: float = 0.4

    def __post_init__(self) -> None:
        self._store(**{name: within(name, getattr(self, name), 0, 1) for name in ("hue", "saturation", "value")})


def uncombined(steps: Sequence[Step]) -> list[Step]:
    return [replace(step, p=0) if isinstance(step, Mosaic | DetectionMixUp) else step for step in steps]


def combining_steps(steps: Sequence[Step]) -> tuple[Mosaic | None, DetectionMixUp | None]:
    """Those that a pipeline has, if they stand where they can work."""
    mosaic = steps[0] if steps and isinstance(steps[0], Mosaic) else None
    place = next((place for place, step in enumerate(steps) if isinstance(step, DetectionMixUp)), None)
    for step in walk(step for index, step in enumerate(steps) if index not in (place, 0 if mosaic else None)):
        if isinstance(step, Mosaic | DetectionMixUp):
            rule = "be a Pipeline's first step" if isinstance(step, Mosaic) else "be a Pipeline's own step"
            raise ValueError(f"{type(step).__name__} must {rule}, and come once; for only some samples, give it p=")
        if (mosaic or place is not None) and (isinstance(step, ClipStep) or step._needs_mask):
            cause = "it draws from one picture's mask" if step._needs_mask else "they take pictures, not clips"
            raise ValueError(f"this {type(step).__name__} does not go with Mosaic or DetectionMixUp, because {cause}")
    if any(isinstance(step, PythonStep) for step in walk(steps[: place or 0])):
        raise ValueError("an Apply must come after DetectionMixUp, which repeats the steps before it in compiled code")
    return mosaic, next((step for step in steps if isinstance(step, DetectionMixUp)), None)
