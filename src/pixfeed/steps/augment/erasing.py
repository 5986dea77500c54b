"""Random erasing, as torchvision and timm do it."""

from dataclasses import KW_ONLY, dataclass
from typing import ClassVar, Literal

from pixfeed._util import checks
from pixfeed.ops.programs import Settings
from pixfeed.steps.augment.base import Range, checked_range, probability
from pixfeed.steps.base import Step, one_or_each


@dataclass(frozen=True, repr=False)
class RandomErasing(Step):
    """With probability `p`, paint over a random box. It usually comes after Normalize.

    `scale` bounds the box's share of the area, and `ratio` its height over its width. `value` is one number or one for
    each channel, "random" (noise; timm's "pixel" mode) or "random-color" (timm's "rand"). Random values are standard
    normal on floats and uniform on uint8. `count`, one number or (least, most), shares the area among several boxes, as
    in timm. `inplace` is there for torchvision's sake and changes nothing.
    """

    _is_random: ClassVar[bool] = True
    p: float = 0.5
    _: KW_ONLY
    scale: Range = (0.02, 0.33)
    ratio: Range = (0.3, 3.3)
    value: float | tuple[float, ...] | Literal["random", "random-color"] = 0
    count: int | tuple[int, int] = 1
    inplace: bool = False

    def __post_init__(self) -> None:
        fewest, most = self._counts()
        if fewest > most:
            raise ValueError(f"count must be (least, most) with least <= most, got {checks.shown(self.count)}")
        if isinstance(self.value, str):
            checks.choice("value", self.value, ("random", "random-color"))
        self._store(
            p=probability(self.p),
            scale=checked_range("scale", self.scale, 0, 1),
            ratio=checked_range("ratio", self.ratio, 1e-9),
            value=self.value if isinstance(self.value, str) else one_or_each("value", self.value),
            count=most if fewest == most else (fewest, most),
            inplace=checks.flag("inplace", self.inplace),
        )

    def _counts(self) -> list[int]:
        given = self.count
        pair = (given, given) if checks.is_scalar(given) else checks.items("count", given, 2, "(least, most)")
        return [checks.integer("count", each, least=1, most=1000) for each in pair]

    def _check_value(self, channels: int) -> None:
        if isinstance(self.value, tuple) and len(self.value) != channels and len(set(self.value)) > 1:
            raise ValueError(f"value must be one number or one for each of the {channels} channels, got {self.value}")

    def _settings(self) -> Settings:
        paint, value = (self.value, 0) if isinstance(self.value, str) else ("constant", self.value)
        settings = {"p": self.p, "scale": self.scale, "ratio": self.ratio, "count": self._counts()}
        return {"kind": "RandomErasing", "paint": paint, "value": value, **settings}
