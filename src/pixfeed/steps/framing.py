"""The steps that pad or crop by a rule of the image's own size."""

import dataclasses
from dataclasses import KW_ONLY, dataclass
from typing import Self

from pixfeed._util import checks
from pixfeed._util.checks import Size
from pixfeed._util.names import CropRounding
from pixfeed.ops.conventions import convention
from pixfeed.ops.sizes import CROP_ROUNDINGS
from pixfeed.steps.base import Step, one_or_each


@dataclass(frozen=True, repr=False, kw_only=True)
class PadToSquare(Step):
    """Pad the short side to the long one, as LLaVA does. Without `center` the padding is at the bottom or right."""

    fill: float | tuple[float, ...] = 0
    center: bool = True

    def __post_init__(self) -> None:
        self._store(fill=one_or_each("fill", self.fill), center=checks.flag("center", self.center))


@dataclass(frozen=True, repr=False)
class PadToMultiple(Step):
    """Pad to a multiple of one number or of (height, width): at the bottom and right, or with `center` all round."""

    multiple: int | Size
    _: KW_ONLY
    fill: float | tuple[float, ...] = 0
    center: bool = False

    def __post_init__(self) -> None:
        self._store(
            multiple=checks.size("multiple", self.multiple),
            fill=one_or_each("fill", self.fill),
            center=checks.flag("center", self.center),
        )


@dataclass(frozen=True, repr=False)
class CenterCropFraction(Step):
    """The middle of the image, with sides that are a fraction of its short side, rounded down: one, or (height, width).

    `rounding` is as for CenterCrop. A fraction above 1 pads with 0.
    """

    fraction: float | tuple[float, float]
    _: KW_ONLY
    rounding: CropRounding | None = None

    def __post_init__(self) -> None:
        checks.choice("rounding", self.rounding, (*CROP_ROUNDINGS, None))
        given = (self.fraction,) * 2 if checks.is_scalar(self.fraction) else self.fraction
        pair = tuple(
            checks.number("fraction", each)
            for each in checks.items("fraction", given, 2, "a number or (height, width)")
        )
        if min(pair) <= 0:
            raise ValueError(f"fraction must be above zero, got {checks.shown(self.fraction)}")
        self._store(fraction=pair)

    def _resolved(self, like: str) -> Self:
        return dataclasses.replace(self, rounding=self.rounding or convention(like).crop_rounding)
