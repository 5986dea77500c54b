"""An array makes a list of moves. The engine plans them once, and runs the plan on each picture of a stack."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from pixfeed import _core
from pixfeed._util.checks import Array
from pixfeed.ops.moves import Grouped, Move
from pixfeed.ops.padding import checked_fill
from pixfeed.ops.programs import CORE_DTYPES, FLOAT32, UINT8, UINT16, planning_errors

INT16 = np.dtype(np.int16)


def followed(
    array: Array,
    moves: Sequence[Move],
    fill: Any,
    *,
    y_axis: int = 0,
    interpolation: str | None = None,
    fixed_point: bool = False,
) -> Array:
    """A new array. Its rows are on `y_axis`, then come its columns, then any channels.

    Without one of OpenCV's filters it is a mask, which takes nearest pixels and `fill` unless a Grouped move has other
    rules. `fixed_point` asks for the arithmetic that OpenCV keeps for its rarer kinds of pixel.
    """
    outer, inner, dtype = array.shape[:y_axis], array.shape[y_axis + 2 :], array.dtype
    if not moves or not array.size:
        return np.empty((*outer, *moves[-1].after, *inner), dtype) if moves else array.copy()
    moves, channels = list(moves), math.prod(inner)
    groups = {place: move for place, move in enumerate(moves) if isinstance(move, Grouped)}
    filling = {place: group for place, group in groups.items() if group.mask_fill not in ((), (0,))}
    fills = [np.full(channels, fill, dtype), *(_group_fill(group, channels, dtype) for group in filling.values())]
    filters = {interpolation, *(group.mask_interpolation for group in groups.values())}
    if blends := filters - {None, "nearest", "nearest-exact"}:
        stored = dtype.newbyteorder("=")
        if stored not in (UINT8, UINT16, INT16, FLOAT32):
            name = "an image" if interpolation else "with mask_interpolation, a mask"
            raise TypeError(
                f"{name} must be uint8, uint16, int16 or float32 for the {blends.pop()} filter, got {dtype}"
            )
    else:
        stored = UINT8 if _fit_bytes(array, *fills) else dtype

    def samples(values: Array) -> Array:
        """Where nothing is blended, a pixel of any dtype moves as so many bytes."""
        return values if blends or stored == UINT8 else np.ascontiguousarray(values).view(UINT8)

    colour, *colours = (samples(each.astype(stored)).tolist() for each in fills)
    for (place, group), own in zip(filling.items(), colours, strict=True):
        moves[place] = group._replace(mask_fill=own)
    result = np.empty((*outer, *moves[-1].after, *inner), stored)
    canvases = samples(result.reshape(math.prod(outer), *moves[-1].after, -1))
    with planning_errors():
        plan = _core.following(
            moves, canvases.shape[3], CORE_DTYPES[canvases.dtype], colour, interpolation, fixed_point
        )
    for index, canvas in zip(np.ndindex(outer) if outer else [()], canvases, strict=True):
        plan.run(samples(_cast(array[index], stored).reshape(*moves[0].before, -1)), canvas)
    return _cast(result, dtype)


def _group_fill(group: Grouped, channels: int, dtype: np.dtype[Any]) -> Array:
    if not any(group.mask_fill):
        return np.zeros(channels, dtype)
    try:
        return checked_fill(group.mask_fill, channels, dtype)
    except ValueError as error:
        raise ValueError(str(error).replace("fill", "fill_mask", 1)) from None


def _fit_bytes(*arrays: Array) -> bool:
    """Class ids mostly do, and then move much sooner."""
    dtype = arrays[0].dtype
    if dtype.kind not in "iu" or dtype == UINT8:
        return dtype.kind in "bu"
    return all(0 <= np.bitwise_or.reduce(each, None) <= 255 for each in arrays)


def _cast(array: Array, dtype: np.dtype[Any]) -> Array:
    return array.view(dtype) if array.itemsize == dtype.itemsize == 1 else array.astype(dtype, copy=False)
