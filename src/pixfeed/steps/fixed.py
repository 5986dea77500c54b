"""The steps that do the same to every image. A step holds settings; csrc/plan does the work."""

import dataclasses
import functools
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Literal, Self, cast, get_args

from pixfeed._util import checks
from pixfeed._util.checks import Size
from pixfeed._util.names import Arithmetic, CropRounding, Interpolation, Like, OneSideSizing, PadMode, TwoSideSizing
from pixfeed.ops.conventions import (
    BILINEAR,
    INTERPOLATIONS,
    ResizeRule,
    Unstated,
    convention,
    resize_rule,
    usual_spelling,
)
from pixfeed.ops.padding import PAD_MODES, Box, Direction, checked_box, checked_sides
from pixfeed.ops.programs import Settings
from pixfeed.ops.sizes import CROP_ROUNDINGS, Sizing, checked_adjustments
from pixfeed.ops.values import Normalization
from pixfeed.steps.base import Step, one_or_each


@dataclass(frozen=True, repr=False, kw_only=True)
class Resizing(Step):
    """The settings shared by the steps that resample."""

    interpolation: Interpolation = BILINEAR
    antialias: bool | None = None
    like: Like | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.interpolation, Unstated):
            self._store(
                interpolation=checks.choice("interpolation", usual_spelling(self.interpolation), INTERPOLATIONS)
            )
        if self.antialias is not None:
            self._store(antialias=checks.flag("antialias", self.antialias))
        if self.like is not None:
            resize_rule(self.like, self.interpolation, self.antialias)

    def _resolved(self, like: str) -> Self:
        return dataclasses.replace(self, **resize_rule(self.like or like, self.interpolation, self.antialias)._asdict())

    @functools.cached_property
    def _rule(self) -> ResizeRule:
        return ResizeRule(cast(Like, self.like), self.interpolation, bool(self.antialias))


@dataclass(frozen=True, repr=False)
class Resize(Resizing):
    """Resize to (height, width), or make the short side an integer and keep the aspect ratio.

    `max_size` caps the long side; with `size=None` it is the long side. `like` overrides the pipeline's convention.
    `sizing` picks another library's rule for the size. With an integer: "short-side" (the default) or
    "short-side-rounded" (transformers, when capped). With (height, width): "exact" (the default), or, keeping the
    aspect ratio, "cover", "contain" (both rounded, as in timm) or "contain-floor" (transformers).
    `upscale=False` never makes a side longer, so a small image is left alone.

    Then each side goes to a `multiple`, by `rounding` (by default "nearest"), and is at least `min_size`. If the area
    is now outside `min_pixels` to `max_pixels`, both sides are scaled to bring it within, as in Qwen2-VL. With any of
    these, `size=None` by itself starts from the image's own size. The guide to processors has more `sizing` rules.
    """

    size: int | Size | None
    _: KW_ONLY
    max_size: int | None = None
    sizing: OneSideSizing | TwoSideSizing | None = None
    upscale: bool = True
    multiple: int | Size | None = None
    rounding: Literal["nearest", "up", "down"] | None = None
    min_size: int | None = None
    min_pixels: float | None = None
    max_pixels: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._store(
            size=self._sizing.size,
            max_size=self._sizing.max_size,
            upscale=checks.flag("upscale", self.upscale),
            **checked_adjustments(self.multiple, self.rounding, self.min_size, self.min_pixels, self.max_pixels),
        )

    @functools.cached_property
    def _sizing(self) -> Sizing:
        adjusts = any(each is not None for each in (self.multiple, self.min_size, self.min_pixels, self.max_pixels))
        return Sizing.checked(self.size, self.max_size, self.sizing, optional=adjusts)

    def _settings(self) -> Settings:
        return {**super()._settings(), "sizing": self._sizing.rule}


@dataclass(frozen=True, repr=False)
class Letterbox(Resizing):
    """Fit the image inside `size`, keeping its aspect ratio, and centre it on `fill` (one value, or R, G, B).

    With `stride`, the padding is cut to the least that keeps each side's remainder, as in Ultralytics' `auto`.
    `upscale=False` leaves a small image at its own size. With `scale_fill`, `fill` is on 0..255 whatever the depth.
    """

    size: int | Size
    _: KW_ONLY
    fill: float | tuple[float, ...] = 0
    stride: int | None = None
    upscale: bool = True
    scale_fill: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        self._store(
            size=checks.size("size", self.size),
            fill=one_or_each("fill", self.fill),
            stride=None if self.stride is None else checks.side("stride", self.stride),
            upscale=checks.flag("upscale", self.upscale),
            scale_fill=checks.flag("scale_fill", self.scale_fill),
        )


@dataclass(frozen=True, repr=False)
class CenterCrop(Step):
    """The middle of the image, padded with `fill` where the image is too small.

    `rounding` settles an odd margin: "even" (torchvision and timm), "floor" (transformers), or "floor-pad-ceil"
    (transformers' PIL back end, which puts an odd pixel of padding first).
    """

    size: int | Size
    _: KW_ONLY
    rounding: CropRounding | None = None
    fill: float | tuple[float, ...] = 0

    def __post_init__(self) -> None:
        checks.choice("rounding", self.rounding, (*CROP_ROUNDINGS, None))
        self._store(size=checks.size("size", self.size), fill=one_or_each("fill", self.fill))

    def _resolved(self, like: str) -> Self:
        return dataclasses.replace(self, rounding=self.rounding or convention(like).crop_rounding)


@dataclass(frozen=True, repr=False)
class Crop(Step):
    """The pixel box (x1, y1, x2, y2), far edges excluded. It must lie inside the image."""

    box: Box

    def __post_init__(self) -> None:
        self._store(box=checked_box(self.box))


_AS_LEFT = cast(int, None)


@dataclass(frozen=True, repr=False)
class Pad(Step):
    """Add a border in mode "constant", "edge" or "reflect". One number pads all four sides.

    After a Normalize, `fill` is a normalised value.
    """

    left: int
    top: int = _AS_LEFT
    right: int = _AS_LEFT
    bottom: int = _AS_LEFT
    _: KW_ONLY
    fill: float | tuple[float, ...] = 0
    mode: PadMode = "constant"

    def __post_init__(self) -> None:
        left, top, right, bottom = checked_sides(self.left, self.top, self.right, self.bottom)
        checks.choice("mode", self.mode, PAD_MODES)
        self._store(left=left, top=top, right=right, bottom=bottom, fill=one_or_each("fill", self.fill))


@dataclass(frozen=True, repr=False)
class PadTo(Step):
    """Pad at the bottom and right to reach `size`, as detectors of the DETR family do. A larger image is an error."""

    size: int | Size
    _: KW_ONLY
    fill: float | tuple[float, ...] = 0

    def __post_init__(self) -> None:
        self._store(size=checks.size("size", self.size), fill=one_or_each("fill", self.fill))


@dataclass(frozen=True, repr=False)
class Flip(Step):
    """Exchange left and right, or with `direction="vertical"` top and bottom."""

    direction: Direction = dataclasses.field(default="horizontal", kw_only=True)

    def __post_init__(self) -> None:
        checks.choice("direction", self.direction, get_args(Direction))


@dataclass(frozen=True, repr=False)
class Normalize(Step):
    """(value * scale - mean) / std in float32, with `mean` and `std` in RGB order.

    Without a `scale`, integers go to 0..1; float images must state theirs. `arithmetic` is the order of operations,
    which decides the last bit: "divide" (ToTensor: value / 255), "multiply" (torchvision v2, TensorFlow), "fused"
    (transformers: the scale is folded into mean and std), "double-scale" (its PIL back end: the product is float64),
    "double" (all in float64) or "reciprocal" (Albumentations: as "fused", but it multiplies by 1 / std).
    """

    mean: float | Sequence[float] = 0.0
    std: float | Sequence[float] = 1.0
    _: KW_ONLY
    scale: float | None = None
    arithmetic: Arithmetic | None = None

    def __post_init__(self) -> None:
        rule = self._rule
        self._store(mean=one_or_each("mean", rule.mean), std=one_or_each("std", rule.std), scale=rule.scale)

    @functools.cached_property
    def _rule(self) -> Normalization:
        return Normalization.checked(self.mean, self.std, self.scale, self.arithmetic or "divide")

    def _resolved(self, like: str) -> Self:
        return dataclasses.replace(self, arithmetic=self.arithmetic or convention(like).normalize_arithmetic)
