"""The checks and the types that steps' fields are annotated with."""

from typing import Annotated, Any

from pixfeed._util import checks
from pixfeed._util.checks import FAR, Size, within
from pixfeed.steps.base import Check, one_or_each

Range = tuple[float, float]


def number(least: float = -FAR, most: float = FAR) -> Check:
    return lambda name, value: within(name, value, least, most)


def integer(least: int | None, most: int = checks.MAX_SIDE) -> Check:
    return lambda name, value: checks.integer(name, value, least=least, most=most)


def pair(check: Check, form: str = "two numbers") -> Check:
    """Two values in the order given."""
    return lambda name, value: tuple(check(name, each) for each in checks.items(name, value, 2, form))


def span(least: float = -FAR, most: float = FAR, *, whole: bool = False) -> Check:
    """(least, most), in that order."""

    def check(name: str, value: Any) -> Range:
        low, high = (within(name, each, least, most) for each in checks.items(name, value, 2, "(least, most)"))
        if low > high:
            raise ValueError(f"{name} must be (least, most) with least <= most, got {checks.shown(value)}")
        if whole and not (low.is_integer() and high.is_integer()):
            raise ValueError(f"{name} must be two integers, got {checks.shown(value)}")
        return (int(low), int(high)) if whole else (low, high)

    return check


def either_way(most: float = FAR) -> Check:
    """A range, or one number that reaches as far below zero as above."""

    def check(name: str, value: Any) -> Any:
        if not checks.is_scalar(value):
            return span(-most, most)(name, value)
        reach = within(name, value, 0, most)
        return 0 - reach, reach

    return check


def factors(most_reach: float, most: float = FAR) -> Check:
    """A range of factors, or one number x for those from 1 - x to 1 + x."""

    def check(name: str, value: Any) -> Any:
        if not checks.is_scalar(value):
            return span(0, most)(name, value)
        reach = within(name, value, 0, most_reach)
        return max(1 - reach, 0.0), 1 + reach

    return check


def colour_or(*words: str) -> Check:
    return lambda name, value: checks.choice(name, value, words) if isinstance(value, str) else one_or_each(name, value)


def byte_fill(name: str, value: Any) -> Any:
    values = checks.per_channel(name, 0 if value is None else value)
    if not all(0 <= each <= 255 and each.is_integer() for each in values):
        raise ValueError(f"{name} must be whole numbers from 0 to 255, got {checks.shown(value)}")
    return one_or_each(name, values)


Share = Annotated[float, number(0, 1)]  # a probability too
Side = Annotated[int, checks.side]
Sides = Annotated[int | Size, checks.size]
Fill = Annotated[float | tuple[float, ...], one_or_each]
ByteFill = Annotated[float | tuple[float, ...], byte_fill]
