"""The steps that nearly every pipeline has: a resize, a centre crop and normalising."""

import functools
from collections.abc import Sequence
from dataclasses import KW_ONLY
from typing import Annotated, Any, Literal, Self, cast

from pixfeed._util import checks
from pixfeed._util.checks import Size
from pixfeed._util.names import Arithmetic, CropRounding, Interpolation, Like, OneSideSizing, TwoSideSizing
from pixfeed.ops.conventions import (
    BILINEAR,
    INTERPOLATIONS,
    ResizeRule,
    Unstated,
    checked_sizing,
    convention,
    resize_rule,
    usual_spelling,
)
from pixfeed.ops.programs import Settings
from pixfeed.ops.values import Normalization
from pixfeed.steps.base import Step, one_or_each
from pixfeed.steps.fields import Fill, Side, Sides


def _filter(name: str, value: Any) -> Any:
    return value if isinstance(value, Unstated) else checks.choice(name, usual_spelling(value), INTERPOLATIONS)


def _area(name: str, value: Any) -> float:
    if (area := checks.number(name, value)) <= 0:
        raise ValueError(f"{name} must be above zero, got {checks.shown(value)}")
    return int(area) if area.is_integer() else area


def _side_or_size(name: str, value: Any) -> int | Size:
    return checks.side(name, value) if checks.is_scalar(value) else checks.size(name, value)


class Resizing(Step, kw_only=True):
    """The settings shared by the steps that resample."""

    interpolation: Annotated[Interpolation, _filter] = BILINEAR
    antialias: bool | None = None
    like: Like | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.like is not None:
            resize_rule(self.like, self.interpolation, self.antialias)

    def _resolved(self, like: str) -> Self:
        return self._with(**resize_rule(self.like or like, self.interpolation, self.antialias)._asdict())

    @functools.cached_property
    def _rule(self) -> ResizeRule:
        return ResizeRule(cast(Like, self.like), self.interpolation, bool(self.antialias))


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
    multiple: Annotated[int | Size, _side_or_size] | None = None
    rounding: Literal["nearest", "up", "down"] | None = None
    min_size: Side | None = None
    min_pixels: Annotated[float, _area] | None = None
    max_pixels: Annotated[float, _area] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.rounding and not self.multiple:
            raise ValueError(
                f"rounding says how a side goes to a multiple, so rounding={self.rounding!r} needs multiple="
            )
        self._store(size=self._sizing["size"], max_size=self._sizing["max_size"])

    @functools.cached_property
    def _sizing(self) -> Settings:
        adjusts = any((self.multiple, self.min_size, self.min_pixels, self.max_pixels))
        return checked_sizing(self.size, self.max_size, self.sizing, optional=adjusts)

    def _settings(self) -> Settings:
        return {**super()._settings(), **self._sizing}


class CenterCrop(Step):
    """The middle of the image, padded with `fill` where the image is too small.

    `rounding` settles an odd margin: "even" (torchvision and timm), "floor" (transformers), or "floor-pad-ceil"
    (transformers' PIL back end, which puts an odd pixel of padding first).
    """

    size: Sides
    _: KW_ONLY
    rounding: CropRounding | None = None
    fill: Fill = 0

    def _resolved(self, like: str) -> Self:
        return self._with(rounding=self.rounding or convention(like).crop_rounding)


class Normalize(Step):
    """(value * scale - mean) / std in float32, with `mean` and `std` in RGB order.

    Without a `scale`, integers go to 0..1; float images must state theirs. `arithmetic` is the order of operations,
    which decides the last bit: "divide" (ToTensor: value / 255), "multiply" (torchvision v2, TensorFlow), "fused"
    (transformers: the scale is folded into mean and std), "double-scale" (its PIL back end: the product is float64),
    "double" (all in float64) or "reciprocal" (Albumentations: as "fused", but it multiplies by 1 / std).
    """

    mean: Annotated[float | Sequence[float], one_or_each] = 0.0
    std: Annotated[float | Sequence[float], one_or_each] = 1.0
    _: KW_ONLY
    scale: Annotated[float, checks.number] | None = None
    arithmetic: Arithmetic | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._store(_rule=self._rule)  # checks the statistics now

    @functools.cached_property
    def _rule(self) -> Normalization:
        return Normalization.checked(self.mean, self.std, self.scale, self.arithmetic or "divide")

    def _resolved(self, like: str) -> Self:
        return self._with(arithmetic=self.arithmetic or convention(like).normalize_arithmetic)
