"""The steps that differ from sample to sample. They draw their numbers first, then fold like any other."""

import math
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

from pixfeed import _checks
from pixfeed._checks import Size
from pixfeed.ops.plan import Plan
from pixfeed.pipeline.rng import Draws
from pixfeed.pipeline.steps import Resizing, Step, as_size, as_tuple, one_or_each

_ATTEMPTS = 10


def _bounds(name: str, value: Any, *, zero_allowed: bool) -> tuple[float, float]:
    low, high = (_checks.number(name, each) for each in _checks.items(name, value, 2, "(least, most)"))
    if not 0 <= low <= high <= 1e9 or high == 0 or (low < 1e-9 and not zero_allowed):
        raise ValueError(f"{name} must be (least, most) with 0 < least <= most, got {_checks.shown(value)}")
    return low, high


@dataclass(frozen=True, repr=False)
class RandomResizedCrop(Resizing):
    """A random part of the image, resized to `size`, with torchvision's distribution.

    `scale` bounds the part's share of the area, and `ratio` its width over its height.
    """

    _is_random: ClassVar[bool] = True
    size: int | Size
    _: KW_ONLY
    scale: tuple[float, float] = (0.08, 1.0)
    ratio: tuple[float, float] = (3 / 4, 4 / 3)

    def __post_init__(self) -> None:
        super().__post_init__()
        self._store(
            size=_checks.size("size", self.size),
            scale=_bounds("scale", self.scale, zero_allowed=True),
            ratio=_bounds("ratio", self.ratio, zero_allowed=False),
        )

    def _fold(self, plan: Plan, draws: Draws) -> None:
        plan.reframe(*self._window(*plan.size, draws))
        plan.resize(as_size(self.size), self._rule)

    def _window(self, height: int, width: int, draws: Draws) -> tuple[Size, Size]:
        narrowest, widest = self.ratio
        for _ in range(_ATTEMPTS):
            area = height * width * draws.uniform(*self.scale)
            ratio = narrowest * (widest / narrowest) ** draws.uniform()
            rows, columns = round(math.sqrt(area / ratio)), round(math.sqrt(area * ratio))
            if 0 < rows <= height and 0 < columns <= width:
                return (draws.below(height - rows + 1), draws.below(width - columns + 1)), (rows, columns)
        rows = max(round(width / narrowest), 1) if width / height < narrowest else height
        columns = max(round(height * widest), 1) if width / height > widest else width
        return ((height - rows) // 2, (width - columns) // 2), (rows, columns)


@dataclass(frozen=True, repr=False)
class RandomCrop(Step):
    """A window of `size` at a uniformly random place. Put a Pad before it for torchvision's `padding`.

    A smaller image is an error, unless `pad_if_needed` lets it land anywhere on a canvas of `fill`.
    """

    _is_random: ClassVar[bool] = True
    size: int | Size
    _: KW_ONLY
    pad_if_needed: bool = False
    fill: float | tuple[float, ...] = 0

    def __post_init__(self) -> None:
        self._store(
            size=_checks.size("size", self.size),
            pad_if_needed=_checks.flag("pad_if_needed", self.pad_if_needed),
            fill=one_or_each("fill", self.fill),
        )

    def _fold(self, plan: Plan, draws: Draws) -> None:
        size = as_size(self.size)
        spare_rows, spare_columns = plan.size[0] - size[0], plan.size[1] - size[1]
        if min(spare_rows, spare_columns) < 0 and not self.pad_if_needed:
            raise ValueError(f"RandomCrop of {size} is larger than the image, {plan.size}; pass pad_if_needed=True")
        top = min(spare_rows, 0) + draws.below(abs(spare_rows) + 1)
        left = min(spare_columns, 0) + draws.below(abs(spare_columns) + 1)
        plan.reframe((top, left), size, as_tuple(self.fill))


@dataclass(frozen=True, repr=False)
class RandomFlip(Step):
    """Exchange left and right with probability `p`."""

    _is_random: ClassVar[bool] = True
    p: float = 0.5

    def __post_init__(self) -> None:
        self._store(p=_checks.number("p", self.p))
        if not 0 <= self.p <= 1:
            raise ValueError(f"p must be from 0 to 1, got {self.p}")

    def _fold(self, plan: Plan, draws: Draws) -> None:
        if draws.uniform() < self.p:
            plan.flip()
