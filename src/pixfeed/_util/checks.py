"""Argument checks. Each error names the argument, the rule and the value."""

import functools
import math
import operator
import reprlib
from collections.abc import Callable, Collection, Iterable
from numbers import Real
from typing import Any, ParamSpec, TypeVar

import numpy as np

from pixfeed.errors import LimitError

# numpy.typing is slow to import, so the modules that every pipeline needs name it only in quotes.
Array = np.ndarray[tuple[Any, ...], np.dtype[Any]]
Size = tuple[int, int]

MAX_PIXELS = 2**28
MAX_SIDE = 2**31 - 1
FAR = 1e9  # past any useful coordinate or factor, and small enough that products of a few stay finite

# NumPy has no bfloat16, so inside pixfeed two opaque bytes stand for it.
BFLOAT16 = np.dtype("V2")

_TUPLE_LENGTHS = {"size": 2, "target_size": 2, "multiple": 2, "fraction": 2, "box": 4}

_P = ParamSpec("_P")
_T = TypeVar("_T")


def shown(value: object) -> str:
    """A value as it appears in an error: short, however large it is."""
    if isinstance(value, np.ndarray):
        dtype = "bfloat16" if value.dtype == BFLOAT16 else value.dtype
        return f"{'an' if value.dtype.name[0] in 'io' else 'a'} {dtype} array of shape {value.shape}"
    if hasattr(value, "__dlpack__") and getattr(value, "ndim", 0) > 1 and hasattr(value, "shape"):
        return f"a tensor of shape {tuple(value.shape)}"
    return reprlib.repr(value)


def not_expanding(name: str, value: Any, most: int = 2**14) -> None:
    """Refuses nested steps, lists and dicts that are few in memory, but so often shared that a walk would not end."""
    counts: dict[int, int] = {}

    def count(part: Any) -> int:
        inner = part.values() if isinstance(part, dict) else getattr(part, "transforms", part)
        if id(part) not in counts and (isinstance(part, dict) or isinstance(inner, list | tuple)):
            counts[id(part)] = most  # for one that holds itself
            counts[id(part)] = 1 + sum(map(count, inner))
        return counts.get(id(part), 1)

    if count(value) > most:
        raise LimitError(name, f"with shared parts and aliases written out, it is past the limit of {most:,} values")


def integer(name: str, value: Any, *, least: int | None = None, most: int | None = None) -> int:
    if isinstance(value, bool | np.bool_) or not hasattr(value, "__index__") or getattr(value, "ndim", 0) != 0:
        raise TypeError(f"{name} must be an integer, got {shown(value)}")
    whole = operator.index(value)
    if least is not None and whole < least:
        raise ValueError(f"{name} must be at least {least}, got {whole}")
    if most is not None and whole > most:
        raise ValueError(f"{name} must be at most {most}, got {whole}")
    return whole


def number(name: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, (float, Real)):
        raise TypeError(f"{name} must be a number, got {shown(value)}")
    try:
        real = float(value)
    except OverflowError:
        real = math.inf
    if not math.isfinite(real):
        raise ValueError(f"{name} must be finite, got {shown(value)}")
    return real


def within(name: str, value: Any, least: float, most: float = FAR) -> float:
    real = number(name, value)
    if not least <= real <= most:
        raise ValueError(f"{name} must be from {least:g} to {most:g}, got {shown(value)}")
    return real


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, got {shown(value)}")
    return bool(value)


def choice(name: str, value: _T, choices: Collection[Any]) -> _T:
    if not isinstance(value, str | None) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}; got {shown(value)}")
    return value


def items(name: str, value: Any, count: int, form: str) -> tuple[Any, ...]:
    """Exactly `count` items; `form` spells them out for the error."""
    if (
        isinstance(value, str | bytes | dict | set | frozenset)
        or not hasattr(value, "__len__")
        or getattr(value, "ndim", 1) == 0
    ):
        raise TypeError(f"{name} must be {form}, got {shown(value)}")
    if len(value) != count:
        raise ValueError(f"{name} must be {form}, got {shown(value)}")
    return tuple(value)


def names(name: str, value: Any) -> list[str]:
    """One name, a list of different names, or None for none."""
    if value is None or isinstance(value, str):
        return [] if value is None else [value]
    listed = list(value) if isinstance(value, Iterable) and not isinstance(value, set | frozenset) else [value]
    if not all(isinstance(each, str) for each in listed):
        raise TypeError(f"{name} must be a name or a list of names, got {shown(value)}")
    if not listed or len(set(listed)) < len(listed):
        raise ValueError(f"{name} must list at least one name, and each once; got {shown(value)}")
    return listed


def byte_count(name: str, value: Any) -> int:
    """People write budgets as 8e9."""
    return integer(name, int(value) if isinstance(value, float) and value.is_integer() else value, least=0)


def side(name: str, value: Any) -> int:
    return integer(name, value, least=1, most=MAX_SIDE)


def is_scalar(value: Any) -> bool:
    """Whether it is one number, which may be an array or tensor with no axes."""
    return isinstance(value, (float, Real)) or getattr(value, "ndim", None) == 0


def size(name: str, value: Any) -> Size:
    """(height, width); one integer is a square."""
    if is_scalar(value):
        return side(name, value), side(name, value)
    height, width = items(name, value, 2, "an integer or (height, width)")
    return side(name, height), side(name, width)


def not_spread(callee: str, name: str, values: tuple[Any, ...], *, before: str = "", after: str = "") -> None:
    """Refuse a tuple given as separate numbers. Python's own error for Resize(224, 224) only counts the arguments."""
    if _TUPLE_LENGTHS.get(name) == len(values) and all(map(is_scalar, values)):
        raise TypeError(
            f"{callee} takes its {name} as one argument, and its options by name; "
            f"did you mean the tuple, {callee}({before}{values})?{after}"
        )


def suggests_tuple(function: Callable[_P, _T]) -> Callable[_P, _T]:
    """Applies `not_spread` to a function of an image and a size or box."""
    name = function.__code__.co_varnames[1]

    @functools.wraps(function)
    def checked(*args: _P.args, **options: _P.kwargs) -> _T:
        not_spread(function.__name__, name, args[1:], before="image, ")
        return function(*args, **options)

    return checked


def per_channel(name: str, value: Any) -> tuple[float, ...]:
    """One number for all channels, or one for each."""
    if hasattr(value, "tolist"):  # an array, or any framework's tensor
        value = np.ravel(value.tolist()).tolist()
    values = value if isinstance(value, list | tuple) else [value]
    if not values:
        raise ValueError(f"{name} must be a number or one number per channel, got {shown(value)}")
    return tuple(number(name, each) for each in values)


def numbers(name: str, value: Any) -> "np.typing.NDArray[np.float64]":
    """A new float64 array from an array or nested lists."""
    try:
        return np.asarray(value).astype(np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be numbers in rows of one length, got {shown(value)} ({error})") from None


def array(name: str, value: Any) -> Array:
    if not isinstance(value, np.ndarray):
        raise TypeError(f"{name} must be a NumPy array, got {type(value).__name__}")
    return np.asarray(value)


def check_channels_last(name: str, pixels: Array, remedy: str) -> None:
    """An image of a few rows and many channels is far likelier to be one whose channels are first."""
    if pixels.ndim == 3 and 0 < len(pixels) <= 4 and min(pixels.shape[1:]) >= 8:
        raise ValueError(f"{name} must be (height, width, channels), but {shown(pixels)} looks like CHW; {remedy}")


def image(name: str, value: Any, *, is_layout_known: bool = False) -> Array:
    """A (height, width, channels) view of an image array that is not empty."""
    pixels = array(name, value)
    if not is_layout_known:
        check_channels_last(
            name, pixels, "pass source_layout='CHW' or use chw_to_hwc" if name == "source" else "use chw_to_hwc"
        )
    if pixels.ndim not in (2, 3) or pixels.size == 0:
        raise ValueError(
            f"{name} must be (height, width, channels) or (height, width) and not empty, got {shown(value)}"
        )
    return pixels if pixels.ndim == 3 else pixels[:, :, None]
