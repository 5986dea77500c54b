"""Steps compiled for the engine, and what it says about an image before any pixel is touched."""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from pixfeed import _core
from pixfeed._util import checks
from pixfeed._util.checks import Array, Size
from pixfeed._util.tensors import BFLOAT16
from pixfeed.errors import DecodeError, LimitError

if TYPE_CHECKING:
    from pixfeed.ops.moves import Move

# A step as plain data: its "kind", and numbers, strings, or lists of those or of further settings. None is left out.
Settings = Mapping[str, Any]

UINT8, UINT16, FLOAT32 = np.dtype(np.uint8), np.dtype(np.uint16), np.dtype(np.float32)
NUMPY_DTYPES = {each: BFLOAT16 if each.name == "bfloat16" else np.dtype(each.name) for each in _core.Dtype}
CORE_DTYPES = {dtype: each for each, dtype in NUMPY_DTYPES.items()}


def compile_steps(
    steps: Iterable[Settings],
    *,
    channels: int | None = None,
    dtype: str | None = None,
    max_pixels: int = checks.MAX_PIXELS,
    shrink_on_load: bool = False,
    bands: bool = False,
) -> _core.Program:
    """Without `channels` the result has the source's, and without a `dtype` it has what the steps give."""
    form = {"channels": channels, "dtype": dtype, "bands": bands, "shrink_on_load": shrink_on_load}
    return _core.Program({"steps": [*steps], "max_pixels": min(max_pixels, 2**60), **form})


def plans_for(
    program: _core.Program,
    size: Size,
    channels: int,
    dtype: np.dtype[Any] = UINT8,
    key: tuple[int, int, int, int] = (0, 0, 0, 0),
    boxes: Sequence[Sequence[float]] = (),
) -> list[_core.Plan]:
    """One plan for each stretch between Python steps, which are taken to keep the size."""
    with planning_errors():
        return program.plans(size, channels, CORE_DTYPES[dtype], key, 0, boxes)


@contextlib.contextmanager
def planning_errors() -> Iterator[None]:
    """Where there is no file to blame."""
    try:
        yield
    except _core.PastLimit as error:
        raise LimitError("output", str(error)) from None
    except _core.Unsuitable as error:
        raise ValueError(str(error)) from None


def run_steps(
    steps: Sequence[Settings],
    pixels: Array,
    *,
    allocate: Callable[[tuple[int, int, int], np.dtype[Any]], Array] = np.empty,
) -> Array:
    """The steps on one (height, width, channels) array. `allocate` gives the result's, with any strides."""
    pixels = pixels.astype(pixels.dtype.newbyteorder("="), copy=False)
    (plan,) = plans_for(compile_steps(steps), pixels.shape[:2], pixels.shape[2], pixels.dtype)
    result = allocate((*plan.size, plan.channels), NUMPY_DTYPES[plan.dtype])
    try:
        plan.run(pixels, result)
    except _core.PastWorkLimit as error:
        raise LimitError("image", str(error)) from None
    return result


def as_moves(records: Iterable[tuple[Any, ...]]) -> list["Move"]:
    from pixfeed.ops import moves  # slow to import, and only targets need it

    return [getattr(moves, record[0])(*record[1:]) for record in records]


def image_error(name: str, error: BaseException) -> BaseException:
    """The error to show for one that the engine raised on this image. A caller's mistake stays as it is."""
    if isinstance(error, _core.PastLimit | _core.PastWorkLimit):
        return LimitError(name, f"the result of {error}" if isinstance(error, _core.PastLimit) else str(error))
    return DecodeError(name, str(error)) if isinstance(error, _core.Unsuitable) else error
