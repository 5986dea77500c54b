"""The arguments that choose a rule for output sizes. The rules themselves are in csrc/plan/sizes.cpp."""

from typing import Any, NamedTuple

from pixfeed import _checks
from pixfeed._checks import Size

CROP_ROUNDINGS = ("even", "floor", "floor-pad-ceil")
_FOR_ONE_SIDE = ("short-side", "short-side-rounded")
_FOR_TWO_SIDES = ("exact", "cover", "contain", "contain-floor")


class Sizing(NamedTuple):
    """How a resize finds its output size; `Resize` documents the rules."""

    size: int | Size | None
    max_size: int | None
    rule: str

    @classmethod
    def checked(cls, size: Any, max_size: Any = None, rule: Any = None) -> "Sizing":
        limit = None if max_size is None else _checks.side("max_size", max_size)
        if not _checks.is_scalar(size) and not (size is None and limit):
            if limit:
                raise ValueError(f"max_size needs size to be the short side or None, got size={_checks.shown(size)}")
            return cls(_checks.size("size", size), None, _checks.choice("sizing", rule or "exact", _FOR_TWO_SIDES))
        short = None if size is None else _checks.side("size", size)
        if short and limit and limit < short:
            raise ValueError(f"max_size must be at least size ({short}), got {limit}")
        return cls(short, limit, _checks.choice("sizing", rule or "short-side", _FOR_ONE_SIDE))
