"""Random crops and flips."""

from dataclasses import KW_ONLY, field
from typing import Annotated, Any

from pixfeed._util import checks
from pixfeed.ops.padding import Direction
from pixfeed.ops.programs import Settings
from pixfeed.steps.base import Check, Step
from pixfeed.steps.fields import Fill, Range, Share, Sides, integer, pair
from pixfeed.steps.fixed import Resizing


def _bounds(least: float) -> Check:
    def check(name: str, value: Any) -> Range:
        low, high = pair(checks.number, "(least, most)")(name, value)
        if not least <= low <= high <= 1e9 or high == 0:
            raise ValueError(f"{name} must be (least, most) with 0 < least <= most, got {checks.shown(value)}")
        return low, high

    return check


class RandomResizedCrop(Resizing):
    """A random part of the image, resized to `size`, with torchvision's distribution.

    `scale` bounds the part's share of the area, and `ratio` its width over its height.
    """

    _is_random = True
    _shares_draws = True
    size: Sides
    _: KW_ONLY
    scale: Annotated[Range, _bounds(0)] = (0.08, 1.0)
    ratio: Annotated[Range, _bounds(1e-9)] = (3 / 4, 4 / 3)


class RandomCrop(Step):
    """A window of `size` at a uniformly random place. Put a Pad before it for torchvision's `padding`.

    A smaller image is an error, unless `pad_if_needed` lets it land anywhere on a canvas of `fill`.
    With a `cat_max_ratio` below 1, as in mmsegmentation, it draws again, up to ten times, until every class of the
    target's class map has less than that share of the window. Padding and `ignore_index` do not count.
    """

    _is_random = True
    _shares_draws = True
    _second_number_hint = " For torchvision's padding, put a Pad before it."
    size: Sides
    _: KW_ONLY
    pad_if_needed: bool = False
    fill: Fill = 0
    cat_max_ratio: Share = 1.0
    ignore_index: Annotated[int, integer(-(2**24), 2**24)] = 255

    @property
    def _needs_mask(self) -> bool:  # type: ignore[override]
        return self.cat_max_ratio < 1


class RandomFlip(Step):
    """Exchange left and right, or with `direction="vertical"` top and bottom, with probability `p`."""

    _is_random = True
    p: Share = 0.5
    direction: Direction = field(default="horizontal", kw_only=True)

    def _settings(self) -> Settings:
        return {**super()._settings(), "shares_draws": self.direction == "horizontal"}
