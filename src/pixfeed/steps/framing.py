"""The other steps that frame every image alike: letterboxing, padding, crops and the flip."""

from dataclasses import KW_ONLY
from typing import Annotated, Any, Self, cast

from pixfeed._util import checks
from pixfeed._util.names import CropRounding, PadMode
from pixfeed.ops.conventions import convention
from pixfeed.ops.padding import Box, Direction, checked_box, checked_sides
from pixfeed.steps.base import Step
from pixfeed.steps.fields import Fill, Side, Sides, pair
from pixfeed.steps.fixed import Resizing


class Letterbox(Resizing):
    """Fit the image inside `size`, keeping its aspect ratio, and centre it on `fill` (one value, or R, G, B).

    With `stride`, the padding is cut to the least that keeps each side's remainder, as in Ultralytics' `auto`.
    `upscale=False` leaves a small image at its own size. With `scale_fill`, `fill` is on 0..255 whatever the depth.
    """

    size: Sides
    _: KW_ONLY
    fill: Fill = 0
    stride: Side | None = None
    upscale: bool = True
    scale_fill: bool = False


class Crop(Step):
    """The pixel box (x1, y1, x2, y2), far edges excluded. It must lie inside the image."""

    box: Annotated[Box, lambda _, box: checked_box(box)]


_AS_LEFT = cast(int, None)


class Pad(Step):
    """Add a border in mode "constant", "edge" or "reflect". One number pads all four sides.

    After a Normalize, `fill` is a normalised value.
    """

    left: int
    top: int = _AS_LEFT
    right: int = _AS_LEFT
    bottom: int = _AS_LEFT
    _: KW_ONLY
    fill: Fill = 0
    mode: PadMode = "constant"

    def __post_init__(self) -> None:
        super().__post_init__()
        left, top, right, bottom = checked_sides(self.left, self.top, self.right, self.bottom)
        self._store(left=left, top=top, right=right, bottom=bottom)


class PadTo(Step):
    """Pad at the bottom and right to reach `size`, as detectors of the DETR family do. A larger image is an error."""

    size: Sides
    _: KW_ONLY
    fill: Fill = 0


class Flip(Step, kw_only=True):
    """Exchange left and right, or with `direction="vertical"` top and bottom."""

    direction: Direction = "horizontal"


class PadToSquare(Step, kw_only=True):
    """Pad the short side to the long one, as LLaVA does. Without `center` the padding is at the bottom or right."""

    fill: Fill = 0
    center: bool = True


class PadToMultiple(Step):
    """Pad to a multiple of one number or of (height, width): at the bottom and right, or with `center` all round."""

    multiple: Sides
    _: KW_ONLY
    fill: Fill = 0
    center: bool = False


def _fractions(name: str, value: Any) -> Any:
    both = pair(checks.number, "a number or (height, width)")(
        name, (value, value) if checks.is_scalar(value) else value
    )
    if min(both) <= 0:
        raise ValueError(f"{name} must be above zero, got {checks.shown(value)}")
    return both


class CenterCropFraction(Step):
    """The middle of the image, with sides that are a fraction of its short side, rounded down: one, or (height, width).

    `rounding` is as for CenterCrop. A fraction above 1 pads with 0.
    """

    fraction: Annotated[float | tuple[float, float], _fractions]
    _: KW_ONLY
    rounding: CropRounding | None = None

    def _resolved(self, like: str) -> Self:
        return self._with(rounding=self.rounding or convention(like).crop_rounding)
