"""Albumentations' transforms that end a recipe: they change the values' scale, or their form."""

import functools
from collections.abc import Sequence
from typing import Annotated, Any, ClassVar, Literal, Self

from pixfeed._util import checks
from pixfeed.ops.programs import Settings
from pixfeed.ops.values import IMAGENET_MEAN, IMAGENET_STD, Normalization
from pixfeed.steps import fixed
from pixfeed.steps.albumentations.base import Transform
from pixfeed.steps.base import one_or_each
from pixfeed.steps.fields import number


def _one(name: str, value: Any) -> Any:
    if value != 1:
        raise ValueError(f"{name} must be 1, because every sample must come out in one form; got {value!r}")
    return checks.number(name, value)


class _Scaling(Transform, fixed.Normalize):
    """Pipelines know it for a Normalize, but it has none of that step's fields."""

    _draws = False
    mean: ClassVar[Any] = 0.0  # type: ignore[misc]
    std: ClassVar[Any] = 1.0  # type: ignore[misc]
    scale: ClassVar[None] = None  # type: ignore[misc]
    arithmetic: ClassVar[None] = None  # type: ignore[misc]

    def _resolved(self, like: str) -> Self:
        return self


class Normalize(_Scaling):
    """(value - mean * max_pixel_value) / (std * max_pixel_value) in float32. A grey image takes the first of each.

    Another `normalization` takes each image's own statistics: "image" and "image_per_channel" its mean and standard
    deviation, "min_max" and "min_max_per_channel" its range.
    """

    mean: Annotated[float | Sequence[float], one_or_each] = IMAGENET_MEAN  # type: ignore[misc]
    std: Annotated[float | Sequence[float], one_or_each] = IMAGENET_STD  # type: ignore[misc]
    max_pixel_value: Annotated[float, number(1e-9, 1e20)] = 255.0
    normalization: Literal["standard", "image", "image_per_channel", "min_max", "min_max_per_channel"] = "standard"
    p: Annotated[float, _one] = 1.0

    @functools.cached_property
    def _rule(self) -> Normalization:
        return Normalization.checked(self.mean, self.std, 1 / self.max_pixel_value, "reciprocal")


class ToFloat(_Scaling):
    """Divide by `max_value`, or by the most that the dtype holds, giving float32. Floats stay as they are."""

    max_value: Annotated[float, number(1e-9, 1e20)] | None = None
    p: Annotated[float, _one] = 1.0

    @functools.cached_property
    def _rule(self) -> Normalization:
        return Normalization.checked(0, 1, 1 / (self.max_value or 255), "divide")


class ToTensorV2(Transform):
    """At the end of a Compose: give torch tensors, the image as (channels, height, width).

    `transpose_mask` puts the channels of a three-dimensional mask first too.
    """

    _draws = False
    transpose_mask: bool = False
    p: Annotated[float, _one] = 1.0

    def _steps(self) -> list[Settings]:
        return []
