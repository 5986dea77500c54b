"""What a convention is: one library's choice of taps and rounding, and its defaults for the other steps."""

import functools
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from pixfeed import _core
from pixfeed._checks import Size
from pixfeed._core import Arithmetic, Filter, Rounding, Sampling

UINT8, UINT16, FLOAT32 = np.dtype(np.uint8), np.dtype(np.uint16), np.dtype(np.float32)

# The values of `antialias` that a filter takes, its default first.
ALWAYS, NEVER = (True,), (False,)
ON_BY_DEFAULT, OFF_BY_DEFAULT = (True, False), (False, True)


class Request(NamedTuple):
    interpolation: str
    antialias: bool
    source: Size
    output: Size
    channels: int
    dtype: np.dtype[Any]


class Resampling(NamedTuple):
    """A convention's answer to a request."""

    sampling: Sampling
    filter: Filter = Filter.linear
    arithmetic: Arithmetic = Arithmetic.pick
    rounding: Rounding = Rounding.none
    vertical_first: bool = False
    premultiply: bool = False


class Convention(NamedTuple):
    interpolations: Mapping[str, tuple[bool, ...]]  # the first is the default
    resampling: Callable[[Request], Resampling]
    crop_rounding: str
    normalize_arithmetic: str
    copies_same_size: bool = True
    float_results: bool = False  # a filter's result stays float32 instead of returning to the image's dtype


def float_sums(request: Request, sampling: Sampling, curve: Filter, rounding: Rounding) -> Resampling:
    """Sums in float32. Only uint8 is rounded by the kernels; the plan rounds uint16."""
    return Resampling(sampling, curve, Arithmetic.singles, rounding if request.dtype == UINT8 else Rounding.none)


@functools.cache
def native_method(resampling: Resampling) -> _core.Method:
    return _core.Method(*resampling)
