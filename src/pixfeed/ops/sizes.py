"""Output sizes and offsets. Libraries round these differently, and a pixel's difference changes every value."""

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

    def output(self, height: int, width: int) -> Size:
        size, limit, rule = self
        if isinstance(size, tuple):
            if rule == "exact":
                return size
            if rule == "contain-floor":
                ratio = min(size[0] / height, size[1] / width)
                return max(int(height * ratio), 1), max(int(width * ratio), 1)
            ratio = (min if rule == "cover" else max)(height / size[0], width / size[1])
            return max(round(height / ratio), 1), max(round(width / ratio), 1)

        short, long = (height, width) if height <= width else (width, height)
        if size is None:
            new_long = limit or long
            new_short = int(new_long * short / long)
        elif rule == "short-side-rounded":
            exact = limit * short / long if limit and long / short * size > limit else size
            new_short = round(exact)
            new_long = long if new_short == short else int(exact * long / short)
        else:
            new_short, new_long = size, int(size * long / short)
            if limit and new_long > limit:
                new_short, new_long = int(limit * size / new_long), limit
        new_short = max(new_short, 1)
        return (new_short, new_long) if height <= width else (new_long, new_short)


def centre_offset(length: int, wanted: int, rounding: str) -> int:
    """Where a centred window starts; negative where the window is the larger, and padding is needed."""
    spare = length - wanted
    if spare >= 0:
        return round(spare / 2) if rounding == "even" else spare // 2
    return spare // 2 if rounding == "floor-pad-ceil" else -(-spare // 2)


def letterbox_size(source: Size, target: Size, upscale: bool) -> Size:
    ratio = min(target[0] / source[0], target[1] / source[1])
    if not upscale:
        ratio = min(ratio, 1.0)
    return max(round(source[0] * ratio), 1), max(round(source[1] * ratio), 1)
