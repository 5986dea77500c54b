"""Random erasing, as torchvision and timm do it."""

from dataclasses import KW_ONLY
from typing import Annotated, Any, Literal, get_args

from pixfeed._util import checks
from pixfeed.steps.base import Step
from pixfeed.steps.fields import Range, Share, colour_or, integer, pair, span

_Paint = Literal["random", "random-color"]


def _count(name: str, value: Any) -> Any:
    fewest, most = pair(integer(1, 1000), "(least, most)")(name, (value, value) if checks.is_scalar(value) else value)
    if fewest > most:
        raise ValueError(f"{name} must be (least, most) with least <= most, got {checks.shown(value)}")
    return most if fewest == most else (fewest, most)


class RandomErasing(Step):
    """With probability `p`, paint over a random box. It usually comes after Normalize.

    `scale` bounds the box's share of the area, and `ratio` its height over its width. `value` is one number or one for
    each channel, "random" (noise; timm's "pixel" mode) or "random-color" (timm's "rand"). Random values are standard
    normal on floats and uniform on uint8. `count`, one number or (least, most), shares the area among several boxes, as
    in timm. `inplace` is there for torchvision's sake and changes nothing.
    """

    _is_random = True
    p: Share = 0.5
    _: KW_ONLY
    scale: Annotated[Range, span(0, 1)] = (0.02, 0.33)
    ratio: Annotated[Range, span(1e-9)] = (0.3, 3.3)
    value: Annotated[float | tuple[float, ...] | _Paint, colour_or(*get_args(_Paint))] = 0
    count: Annotated[int | tuple[int, int], _count] = 1
    inplace: bool = False

    def _check_channels(self, channels: int) -> None:
        if isinstance(self.value, tuple) and len(self.value) != channels and len(set(self.value)) > 1:
            raise ValueError(f"value must be one number or one for each of the {channels} channels, got {self.value}")
