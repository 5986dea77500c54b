"""Random crops and flips."""

from dataclasses import KW_ONLY, dataclass, field
from typing import Any, ClassVar, get_args

from pixfeed._util import checks
from pixfeed._util.checks import Size
from pixfeed.ops.effects import within
from pixfeed.ops.padding import Direction
from pixfeed.ops.programs import Settings
from pixfeed.steps.base import Step, one_or_each
from pixfeed.steps.fixed import Resizing


def _bounds(name: str, value: Any, *, zero_allowed: bool) -> tuple[float, float]:
    low, high = (checks.number(name, each) for each in checks.items(name, value, 2, "(least, most)"))
    if not 0 <= low <= high <= 1e9 or high == 0 or (low < 1e-9 and not zero_allowed):
        raise ValueError(f"{name} must be (least, most) with 0 < least <= most, got {checks.shown(value)}")
    return low, high


@dataclass(frozen=True, repr=False)
class RandomResizedCrop(Resizing):
    """A random part of the image, resized to `size`, with torchvision's distribution.

    `scale` bounds the part's share of the area, and `ratio` its width over its height.
    """

    _is_random: ClassVar[bool] = True
    _shares_draws: ClassVar[bool] = True
    size: int | Size
    _: KW_ONLY
    scale: tuple[float, float] = (0.08, 1.0)
    ratio: tuple[float, float] = (3 / 4, 4 / 3)

    def __post_init__(self) -> None:
        super().__post_init__()
        self._store(
            size=checks.size("size", self.size),
            scale=_bounds("scale", self.scale, zero_allowed=True),
            ratio=_bounds("ratio", self.ratio, zero_allowed=False),
        )


@dataclass(frozen=True, repr=False)
class RandomCrop(Step):
    """A window of `size` at a uniformly random place. Put a Pad before it for torchvision's `padding`.

    A smaller image is an error, unless `pad_if_needed` lets it land anywhere on a canvas of `fill`.
    With a `cat_max_ratio` below 1, as in mmsegmentation, it draws again, up to ten times, until every class of the
    target's class map has less than that share of the window. Padding and `ignore_index` do not count.
    """

    _is_random: ClassVar[bool] = True
    _shares_draws: ClassVar[bool] = True
    _second_number_hint: ClassVar[str] = " For torchvision's padding, put a Pad before it."
    size: int | Size
    _: KW_ONLY
    pad_if_needed: bool = False
    fill: float | tuple[float, ...] = 0
    cat_max_ratio: float = 1.0
    ignore_index: int = 255

    def __post_init__(self) -> None:
        self._store(
            size=checks.size("size", self.size),
            pad_if_needed=checks.flag("pad_if_needed", self.pad_if_needed),
            fill=one_or_each("fill", self.fill),
            cat_max_ratio=within("cat_max_ratio", self.cat_max_ratio, 0, 1),
            ignore_index=checks.integer("ignore_index", self.ignore_index, least=-(2**24), most=2**24),
        )

    @property
    def _needs_mask(self) -> bool:  # type: ignore[override]
        return self.cat_max_ratio < 1


@dataclass(frozen=True, repr=False)
class RandomFlip(Step):
    """Exchange left and right, or with `direction="vertical"` top and bottom, with probability `p`."""

    _is_random: ClassVar[bool] = True
    p: float = 0.5
    direction: Direction = field(default="horizontal", kw_only=True)

    def __post_init__(self) -> None:
        self._store(p=checks.number("p", self.p))
        if not 0 <= self.p <= 1:
            raise ValueError(f"p must be from 0 to 1, got {self.p}")
        checks.choice("direction", self.direction, get_args(Direction))

    def _settings(self) -> Settings:
        return {**super()._settings(), "shares_draws": self.direction == "horizontal"}
