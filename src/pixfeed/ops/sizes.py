"""The arguments that choose a rule for output sizes. The rules themselves are in csrc/plan/sizes.cpp."""

from typing import Any, NamedTuple, get_args

from pixfeed._util import checks
from pixfeed._util.checks import Size
from pixfeed._util.names import CropRounding, OneSideSizing, TwoSideSizing

CROP_ROUNDINGS = get_args(CropRounding)
_FOR_ONE_SIDE, _FOR_TWO_SIDES = get_args(OneSideSizing), get_args(TwoSideSizing)


class Sizing(NamedTuple):
    """How a resize finds its output size; `Resize` documents the rules."""

    size: int | Size | None
    max_size: int | None
    rule: str

    @classmethod
    def checked(cls, size: Any, max_size: Any = None, rule: Any = None, *, optional: bool = False) -> "Sizing":
        """With `optional`, neither size need be given."""
        limit = None if max_size is None else checks.side("max_size", max_size)
        if not checks.is_scalar(size) and not (size is None and (limit or optional)):
            if limit:
                raise ValueError(f"max_size needs size to be the short side or None, got size={checks.shown(size)}")
            return cls(checks.size("size", size), None, checks.choice("sizing", rule or "exact", _FOR_TWO_SIDES))
        short = None if size is None else checks.side("size", size)
        if short and limit and limit < short:
            raise ValueError(f"max_size must be at least size ({short}), got {limit}")
        return cls(short, limit, checks.choice("sizing", rule or "short-side", _FOR_ONE_SIDE))


def checked_adjustments(
    multiple: Any, rounding: Any, min_size: Any, min_pixels: Any, max_pixels: Any
) -> dict[str, Any]:
    """The arguments of `Resize` that adjust what its rule gives."""
    if checks.choice("rounding", rounding, ("nearest", "up", "down", None)) and multiple is None:
        raise ValueError(f"rounding says how a side goes to a multiple, so rounding={rounding!r} needs multiple=")
    areas = {"min_pixels": min_pixels, "max_pixels": max_pixels}
    for name, value in areas.items():
        if value is not None:
            if (area := checks.number(name, value)) <= 0:
                raise ValueError(f"{name} must be above zero, got {checks.shown(value)}")
            areas[name] = int(area) if area.is_integer() else area
    if multiple is not None:
        multiple = (
            checks.side("multiple", multiple) if checks.is_scalar(multiple) else checks.size("multiple", multiple)
        )
    return {"multiple": multiple, "min_size": None if min_size is None else checks.side("min_size", min_size), **areas}
