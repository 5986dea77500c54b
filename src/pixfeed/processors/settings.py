"""A processor's settings, checked as they are read."""

import enum
import functools
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from pixfeed._util import checks
from pixfeed._util.checks import Size
from pixfeed._util.configs import PILLOW_FILTERS
from pixfeed._util.names import Interpolation

Values = dict[str, Any]

# For functions of a Settings, which never changes. Recipes read theirs again for each request.
remembered = functools.lru_cache(maxsize=256)

_SIZE_FORMS = {
    "exact": ("height", "width"),
    "short": ("shortest_edge",),
    "long": ("longest_edge",),
    "both": ("shortest_edge", "longest_edge"),
    "within": ("max_height", "max_width"),
    "area": ("min_pixels", "max_pixels"),
}


class Filter(NamedTuple):
    interpolation: Interpolation
    antialias: bool | None = None


def as_json(value: Any, depth: int = 4) -> Any:
    """The value as a config file would hold it, with 32.0 as 32."""
    if isinstance(value, enum.Enum):
        value = value.value
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return int(value)
    if depth and isinstance(value, Mapping):
        return {key: as_json(each, depth - 1) for key, each in value.items()}
    if depth and isinstance(value, list | tuple):
        return [as_json(each, depth - 1) for each in value]
    return value


def _levels(name: str, levels: Iterable[Any]) -> tuple[int, ...]:
    return tuple(checks.integer(name, level, least=0, most=255) for level in levels)


class Settings:
    """`like` is "torch" for transformers' torchvision back end, or a version of Pillow for its PIL back end."""

    def __init__(self, values: Values, like: str) -> None:
        self.values, self.like = values, like
        self.on_tensors = like == "torch"

    def __getitem__(self, name: str) -> Any:
        return self.values.get(name)

    @remembered
    def flag(self, name: str) -> bool:
        if self[name] not in (True, False, None):
            raise ValueError(f"{name} must be true or false, got {checks.shown(self[name])}")
        return bool(self[name])

    @remembered
    def integer(self, name: str, *, least: int = 1, most: int = checks.MAX_SIDE) -> int:
        return checks.integer(name, self[name], least=least, most=most)

    def optional(self, name: str, *, least: int = 1) -> int | None:
        return None if self[name] is None else self.integer(name, least=least)

    def number(self, name: str) -> float:
        return checks.number(name, self[name])

    def require(self, name: str, *allowed: Any) -> None:
        """Refuses the values of a setting that pixfeed does not follow. Null counts as false."""
        if (False if self[name] is None else self[name]) not in allowed:
            raise ValueError(
                f"{name}={checks.shown(self[name])} is not supported; pass {name}={allowed[0]!r} if the model allows, "
                "or use pixfeed.transformers.wrap, which leaves this to transformers"
            )

    @remembered
    def size_form(self, name: str, *forms: str) -> tuple[str, tuple[int, ...]]:
        """Which of the `forms` a size has, and its numbers."""
        value = self[name]
        if not isinstance(value, dict):
            height, width = checks.size(name, value)
            short = name == "size" and isinstance(value, int) and not self.flag("default_to_square")
            value = {"shortest_edge": height} if short else {"height": height, "width": width}
        given = {key for key, each in value.items() if each is not None}
        for form in forms:
            if given == set(_SIZE_FORMS[form]):
                most = 2**53 if form in ("both", "area") else checks.MAX_SIDE  # these may count pixels
                return form, tuple(checks.integer(name, value[key], least=1, most=most) for key in _SIZE_FORMS[form])
        wanted = ", or ".join(" and ".join(_SIZE_FORMS[form]) for form in forms)
        raise ValueError(f"{name} must give {wanted}; got {checks.shown(self[name])}")

    def pair(self, name: str, form: str = "exact") -> Size:
        first, second = self.size_form(name, form)[1]
        return first, second

    def edge(self, name: str, form: str) -> int:
        return self.size_form(name, form)[1][0]

    def square(self, name: str, form: str = "exact") -> int:
        height, width = self.pair(name, form)
        if height != width:
            raise ValueError(f"{name} must be square, got {checks.shown(self[name])}")
        return height

    @remembered
    def sizes(self, name: str) -> list[Size]:
        if not isinstance(self[name], list) or not self[name]:
            raise ValueError(f"{name} must be a list of [height, width], got {checks.shown(self[name])}")
        return [checks.size(name, checks.items(name, each, 2, "a list of [height, width]")) for each in self[name]]

    def colour(self, name: str) -> tuple[int, ...]:
        return _levels(name, checks.items(name, self[name], 3, "[red, green, blue]"))

    def mean_colour(self) -> tuple[int, ...]:
        means = checks.items("image_mean", self["image_mean"], 3, "one number for each of red, green and blue")
        return _levels("image_mean", [int(checks.number("image_mean", mean) * 255) for mean in means])

    @remembered
    def filter(self, name: str = "resample") -> Filter:
        number = self.integer(name, least=0, most=max(PILLOW_FILTERS))
        interpolation = PILLOW_FILTERS[number]
        if self.on_tensors and interpolation in ("box", "hamming"):
            raise ValueError(
                f"{name} {number} ({interpolation}) exists only in transformers' PIL back end; pass like='pillow'"
            )
        return Filter("nearest-exact" if self.on_tensors and interpolation == "nearest" else interpolation)
