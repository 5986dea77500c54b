"""The options that `read` and pipelines share."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal, cast

from pixfeed import _core
from pixfeed._util import checks
from pixfeed._util.names import Background as Background
from pixfeed._util.names import Colour
from pixfeed.io.native import WHITE
from pixfeed.io.sniff import CONTAINERS

_OTHER_NAMES = {"JPG": "JPEG", "MPO": "JPEG", "APNG": "PNG", "TIF": "TIFF", "HEIC": "HEIF", "JP2": "JPEG2000"}


@dataclass(frozen=True)
class ReadOptions:
    """Checked on construction, and kept as plain values so that they can be hashed and stored as JSON."""

    orient: bool = True
    background: Background = "auto"  # white, wherever alpha is not kept
    truncated: str = "raise"
    max_pixels: int = checks.MAX_PIXELS
    containers: tuple[str, ...] | None = None
    value_range: tuple[float, float] | None = None
    color: Literal["srgb"] | None = None
    page: int | None = None
    ycbcr: bool = False  # a "native" pipeline leaves such a file's samples as they are

    def __post_init__(self) -> None:
        vars(self).update(
            orient=checks.flag("orient", self.orient),
            background=_background(self.background),
            truncated=checks.choice("truncated", self.truncated, ("raise", "pad")),
            max_pixels=checks.integer("max_pixels", self.max_pixels, least=1),
            containers=None if self.containers is None else _containers(self.containers),
            value_range=None if self.value_range is None else _value_range(self.value_range),
            color=checks.choice("color", self.color, (None, "srgb")),
            page=None if self.page is None else checks.integer("page", self.page, least=0),
            ycbcr=checks.flag("ycbcr", self.ycbcr),
        )

    @property
    def changes_values(self) -> bool:
        """Whether a decoder's rows are not yet the pixels, so that they must come from `OpenImage.pixels`."""
        return self.value_range is not None or self.color is not None

    @property
    def background_colour(self) -> Colour | None:
        return WHITE if self.background == "auto" else cast(Colour | None, self.background)

    def for_core(self, channels: int, keeps_samples: bool = False) -> _core.Reading:
        """The options that the native decoders follow. Under the others they are allowed no container."""
        is_plain = self.value_range is None and not self.page and not keeps_samples
        return _core.Reading(
            channels=channels,
            orient=self.orient,
            background=self.background_colour,
            applies_profile=self.color is not None,
            containers=self.containers or CONTAINERS if is_plain else (),
            max_pixels=min(self.max_pixels, 2**60),
        )

    def check_keeps_samples(self, mode: str) -> None:
        for name in "background", "value_range", "color":
            if (value := getattr(self, name)) not in (None, "auto"):
                raise ValueError(f"{name} must be None in mode {mode!r}, which keeps the stored values; got {value!r}")


def _value_range(value: Any) -> tuple[float, float]:
    low, high = (checks.number("value_range", each) for each in checks.items("value_range", value, 2, "(low, high)"))
    if not 0 < high - low < math.inf:
        raise ValueError(f"value_range must be (low, high) with low below high, got {checks.shown(value)}")
    return low, high


def _background(value: Any) -> Any:
    if value is None or (isinstance(value, str) and value == "auto"):
        return value
    form = "a grey level or (red, green, blue), from 0 to 255, or None"
    levels = (value,) * 3 if isinstance(value, Real) else checks.items("background", value, 3, form)
    return tuple(checks.integer("background", level, least=0, most=255) for level in levels)


def _containers(value: Any) -> tuple[str, ...]:
    names = [value] if isinstance(value, str) or not isinstance(value, Iterable) else list(value)
    if not all(isinstance(name, str) for name in names):
        raise TypeError(f"containers must be names such as ('JPEG', 'PNG'), got {checks.shown(value)}")
    if not names:
        raise ValueError(f"containers must name at least one container, or be None for all; got {value!r}")
    known = set()
    for name in names:
        usual = _OTHER_NAMES.get(name.upper(), name.upper())
        known.add(checks.choice("containers", usual if usual in CONTAINERS else name, CONTAINERS))
    return tuple(sorted(known))
