"""The conventions that `like` names: the filters that each offers, and its defaults for the other steps.

Their arithmetic is chosen for each image, in csrc/plan/conventions.cpp, and sizes in sizes.cpp.
What a name means never changes.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple, cast, get_args

from pixfeed._util import checks
from pixfeed._util.names import Arithmetic, CropRounding, Interpolation, Like, OneSideSizing, TwoSideSizing

# The values of `antialias` that a filter takes, its default first.
_ALWAYS, _NEVER = (True,), (False,)
_ON_BY_DEFAULT, _OFF_BY_DEFAULT = (True, False), (False, True)


class Convention(NamedTuple):
    interpolations: Mapping[str, tuple[bool, ...]]  # the first is the default
    crop_rounding: CropRounding
    normalize_arithmetic: Arithmetic
    float_results: bool = False  # a filter's result stays float32 instead of returning to the image's dtype


_NEAREST = {"nearest": _NEVER, "nearest-exact": _NEVER}
_PILLOW = {**dict.fromkeys(["bilinear", "bicubic", "lanczos", "box", "hamming"], _ALWAYS), "nearest": _NEVER}
_TORCH = {"bilinear": _ON_BY_DEFAULT, "bicubic": _ON_BY_DEFAULT, "lanczos": _ALWAYS, **_NEAREST}
_OPENCV = {**dict.fromkeys(["bilinear", "linear-exact", "bicubic"], _NEVER), **_NEAREST, "area": _ALWAYS}
_TENSORFLOW = {**dict.fromkeys(["bilinear", "bicubic", "lanczos"], _OFF_BY_DEFAULT), "area": _ALWAYS, "nearest": _NEVER}

CONVENTIONS: dict[Like, Convention] = {
    "pillow": Convention(_PILLOW, "even", "divide"),
    "pillow-12": Convention(_PILLOW, "even", "divide"),
    "torch": Convention(_TORCH, "even", "multiply"),
    "torch-v1": Convention(_TORCH, "even", "divide"),
    "opencv": Convention(_OPENCV, "floor", "divide"),
    "tensorflow": Convention(_TENSORFLOW, "floor", "multiply", float_results=True),
    "stb": Convention({"bicubic": _ALWAYS}, "floor", "double"),
    "hasktorch": Convention({"nearest": _NEVER}, "floor", "divide"),
}

_OTHER_SPELLINGS = {"linear": "bilinear", "cubic": "bicubic", "lanczos3": "lanczos", "bilinear-exact": "linear-exact"}
INTERPOLATIONS = tuple(dict.fromkeys(name for each in CONVENTIONS.values() for name in each.interpolations))
# By the values of OpenCV's INTER_ constants.
OPENCV_FILTERS = ("nearest", "bilinear", "bicubic", "area", "lanczos", "linear-exact", "nearest-exact")
CROP_ROUNDINGS = get_args(CropRounding)
_FOR_ONE_SIDE, _FOR_TWO_SIDES = get_args(OneSideSizing), get_args(TwoSideSizing)


class Unstated(str):
    """The default "bilinear", told apart from a stated one so that a convention with one filter can supply its own."""


BILINEAR = cast(Interpolation, Unstated("bilinear"))


class ResizeRule(NamedTuple):
    like: Like
    interpolation: str
    antialias: bool

    @property
    def blends(self) -> bool:
        return not self.interpolation.startswith("nearest")


def convention(like: Any) -> Convention:
    return CONVENTIONS[checks.choice("like", like, CONVENTIONS)]


def resize_rule(like: Any, interpolation: Any, antialias: Any) -> ResizeRule:
    """The checked combination, with the convention's defaults filled in."""
    supported = convention(like).interpolations
    name = next(iter(supported)) if isinstance(interpolation, Unstated) else usual_spelling(interpolation)
    name = checks.choice(f"interpolation with like={like!r}", name, supported)
    allowed = supported[name]
    stated = allowed[0] if antialias is None else checks.flag("antialias", antialias)
    if stated not in allowed and not name.startswith(("nearest", "area")):  # the libraries ignore it for these
        offered = ", ".join(f"{each} ({' or '.join(map(str, values))})" for each, values in supported.items())
        raise ValueError(f"like={like!r} has no {name} with antialias={stated}; it supports, with antialias: {offered}")
    return ResizeRule(like, name, stated if stated in allowed else allowed[0])


def usual_spelling(interpolation: Any) -> Any:
    given = getattr(interpolation, "value", interpolation)  # torchvision's InterpolationMode
    if not isinstance(given, str):
        return interpolation
    name = given.replace("_", "-")
    return _OTHER_SPELLINGS.get(name, name)


def checked_sizing(size: Any, max_size: Any, rule: Any = None, *, optional: bool = False) -> dict[str, Any]:
    """How a resize finds its output size, as `Resize` documents it. With `optional`, neither size need be given."""
    limit = None if max_size is None else checks.side("max_size", max_size)
    if not checks.is_scalar(size) and not (size is None and (limit or optional)):
        if limit:
            raise ValueError(f"max_size needs size to be the short side or None, got size={checks.shown(size)}")
        size, rule = checks.size("size", size), checks.choice("sizing", rule or "exact", _FOR_TWO_SIDES)
    else:
        size = None if size is None else checks.side("size", size)
        rule = checks.choice("sizing", rule or "short-side", _FOR_ONE_SIDE)
        if size and limit and limit < size:
            raise ValueError(f"max_size must be at least size ({size}), got {limit}")
    return {"size": size, "max_size": limit, "sizing": rule}
