"""The conventions that `like` names. What a name means never changes."""

from typing import Any, NamedTuple

from pixfeed import _checks
from pixfeed.ops.conventions.base import Convention
from pixfeed.ops.conventions.hasktorch import HASKTORCH
from pixfeed.ops.conventions.opencv import OPENCV
from pixfeed.ops.conventions.pillow import PILLOW, PILLOW_12
from pixfeed.ops.conventions.stb import STB
from pixfeed.ops.conventions.tensorflow import TENSORFLOW
from pixfeed.ops.conventions.torch import TORCH, TORCH_V1

CONVENTIONS: dict[str, Convention] = {
    "pillow": PILLOW,
    "pillow-12": PILLOW_12,
    "torch": TORCH,
    "torch-v1": TORCH_V1,
    "opencv": OPENCV,
    "tensorflow": TENSORFLOW,
    "stb": STB,
    "hasktorch": HASKTORCH,
}

_OTHER_SPELLINGS = {"linear": "bilinear", "cubic": "bicubic", "lanczos3": "lanczos", "bilinear-exact": "linear-exact"}
INTERPOLATIONS = tuple(dict.fromkeys(name for each in CONVENTIONS.values() for name in each.interpolations))


class Unstated(str):
    """The default "bilinear", told apart from a stated one so that a convention with one filter can supply its own."""


BILINEAR = Unstated("bilinear")


class ResizeRule(NamedTuple):
    like: str
    interpolation: str
    antialias: bool

    @property
    def blends(self) -> bool:
        return not self.interpolation.startswith("nearest")


def convention(like: Any) -> Convention:
    return CONVENTIONS[_checks.choice("like", like, CONVENTIONS)]


def resize_rule(like: str, interpolation: Any, antialias: Any) -> ResizeRule:
    """The checked combination, with the convention's defaults filled in."""
    supported = convention(like).interpolations
    name = next(iter(supported)) if isinstance(interpolation, Unstated) else usual_spelling(interpolation)
    name = _checks.choice(f"interpolation with like={like!r}", name, supported)
    allowed = supported[name]
    stated = allowed[0] if antialias is None else _checks.flag("antialias", antialias)
    if stated not in allowed and not name.startswith(("nearest", "area")):  # the libraries ignore it for these
        offered = ", ".join(f"{each} ({' or '.join(map(str, values))})" for each, values in supported.items())
        raise ValueError(f"like={like!r} has no {name} with antialias={stated}; it supports, with antialias: {offered}")
    return ResizeRule(like, name, stated if stated in allowed else allowed[0])


def usual_spelling(interpolation: Any) -> Any:
    if not isinstance(interpolation, str):
        return interpolation
    name = interpolation.replace("_", "-")
    return _OTHER_SPELLINGS.get(name, name)
