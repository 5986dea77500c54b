"""What the importers share: Pillow's filter numbers, and the rule for settings that they do not know."""

import re
from collections.abc import Collection
from typing import Any

from pixfeed import _checks
from pixfeed.pipeline.steps import Normalize

Settings = dict[str, Any]

PILLOW_FILTERS = {0: "nearest", 1: "lanczos", 2: "bilinear", 3: "bicubic", 4: "box", 5: "hamming"}

_ABOUT_PIXELS = re.compile(
    "^do_|size|resampl|interpol|filter|alias|crop|pad|scal|norm|mean|std|flip|rotat|colou?r|channel|rgb|bgr|mode$"
    "|pixel|transform|layout"
)


def refuse_unknown(settings: Settings, known: Collection[str]) -> None:
    """An unknown setting passes only if it is off, private, or a remark: text under a name that is not about pixels."""
    unknown = [
        f"{name!r} ({_checks.shown(value)})"
        for name, value in settings.items()
        if name not in known
        and not (value is None or value is False or name.startswith("_"))
        and (not isinstance(value, str) or _ABOUT_PIXELS.search(name.lower()))
    ]
    if unknown:
        raise ValueError(f"unknown setting that may change pixels: {', '.join(unknown)}")


def section(settings: Settings, name: str) -> Settings:
    """The object under `name`; an empty one if it is missing or null."""
    value = settings.get(name)
    if not isinstance(value, dict | None):
        raise ValueError(f"{name} must be a JSON object, got {_checks.shown(value)}")
    return value or {}


def crop_share(name: str, value: Any) -> float:
    """The part of the resized image that a centre crop keeps. Above 1, the crop pads."""
    share = _checks.number(name, value)
    if share < 1e-6:
        raise ValueError(f"{name} must be above zero, got {value}")
    return share


def unit_normalize(mean: Any, std: Any, arithmetic: str | None = None) -> Normalize:
    """Statistics that apply on the 0..1 scale, even where a mean above 1 makes them look as if they did not."""
    scale = 1 / 255 if max(_checks.per_channel("mean", mean)) > 1 else None
    return Normalize(mean, std, scale=scale, arithmetic=arithmetic)
