"""Masks follow a list of moves, by nearest neighbour. Crops, resizes and flips in a row become one look-up."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pixfeed import _core
from pixfeed._util.checks import Array, Size
from pixfeed.ops.moves import Framed, Mirrored, Move, Scaled, Warped
from pixfeed.ops.padding import copied_positions
from pixfeed.ops.warps import affine


class _Picks(NamedTuple):
    """For each position of a result along one axis: where it reads the mask, and whether it does."""

    positions: NDArray[np.intp]
    inside: NDArray[np.bool_]


def move_mask(mask: Array, moves: Sequence[Move], fill: Any, *, y_axis: int = 0, forward: bool = True) -> Array:
    """A new array. The mask's rows are on `y_axis` and its columns on the next. Constant padding gets `fill`."""
    if not moves:
        return mask.copy()
    runs = list(_runs(moves))
    if mask.ndim > 2 and not all(isinstance(run, list) for run in runs):
        return _moved_together(mask, moves, fill, y_axis, forward)
    for run in runs if forward else reversed(runs):
        if isinstance(run, Warped):
            mask = _warped(mask, run, fill, forward)
        else:
            mask = _picked(mask, _picks(run, 0, forward), _picks(run, 1, forward), fill, y_axis)
    return mask


def picture_mask(size: Size, moves: Sequence[Move]) -> NDArray[np.bool_]:
    """True where the output shows the source, and False on padding, copied or constant."""
    moves = [move._replace(mode="constant") if isinstance(move, Framed) else move for move in moves]
    first = list(itertools.takewhile(lambda move: not isinstance(move, Warped), moves))
    rows, columns = (_picks(first, axis, True).inside if first else np.ones(size[axis], bool) for axis in (0, 1))
    mask = np.zeros((len(rows), len(columns)), bool)
    mask[rows] = columns
    return move_mask(mask, moves[len(first) :], False) if len(first) < len(moves) else mask


def _moved_together(masks: Array, moves: Sequence[Move], fill: Any, y_axis: int, forward: bool) -> Array:
    """Moves one map of pixel numbers and reads every plane through it, so that none has an intermediate size."""
    outer, (height, width), inner = masks.shape[:y_axis], masks.shape[y_axis : y_axis + 2], masks.shape[y_axis + 2 :]
    numbers = np.arange(height * width, dtype=np.int32 if height * width < 2**31 else np.int64)
    numbers = move_mask(numbers.reshape(height, width), moves, -1, forward=forward)
    moved = masks.reshape(*outer, height * width, *inner).take(numbers, y_axis, mode="clip")
    np.copyto(moved, np.asarray(fill, moved.dtype), where=(numbers < 0).reshape(*numbers.shape, *[1] * len(inner)))
    return moved


def _runs(moves: Sequence[Move]) -> Iterator[Warped | list[Move]]:
    for is_warp, group in itertools.groupby(moves, lambda move: isinstance(move, Warped)):
        if is_warp:
            yield from (move for move in group if isinstance(move, Warped))
        else:
            yield list(group)


def _picks(moves: Sequence[Move], axis: int, forward: bool) -> _Picks:
    length = (moves[-1].after if forward else moves[0].before)[axis]
    positions, inside = np.arange(length), np.ones(length, bool)
    for move in reversed(moves) if forward else moves:
        room = (move.before if forward else move.after)[axis]
        if isinstance(move, Scaled):
            extent, resized = move.ratios[axis] if forward else move.ratios[axis][::-1]
            sampling = move.nearest if forward else _core.Sampling.pillow_nearest
            first, last = int(positions.min()), int(positions.max())
            picks = _core.picks(sampling, room, extent, max(resized, last + 1), first, last - first + 1)
            positions = np.asarray(picks, np.intp)[positions - first]
        elif isinstance(move, Framed):
            positions = positions + (move.offset[axis] if forward else -move.offset[axis])
            copies = forward and move.mode != "constant"
            if not copies:
                inside &= (positions >= 0) & (positions < room)
            positions = copied_positions(positions, room, move.mode if copies else "edge")
        elif isinstance(move, Mirrored) and move.axis == axis:
            positions = room - 1 - positions
    return _Picks(positions, inside)


def _picked(mask: Array, rows: _Picks, columns: _Picks, fill: Any, y_axis: int) -> Array:
    outer = (slice(None),) * y_axis
    top, bottom = int(rows.positions.min()), int(rows.positions.max()) + 1
    # Rows are copied whole and columns value by value, so the columns are picked where the rows are fewest.
    if bottom - top < len(rows.positions):
        mask = mask[*outer, top:bottom].take(columns.positions, y_axis + 1).take(rows.positions - top, y_axis)
    else:
        mask = mask.take(rows.positions, y_axis).take(columns.positions, y_axis + 1)
    for start, stop in _gaps(rows.inside):
        mask[*outer, start:stop] = fill
    for start, stop in _gaps(columns.inside):
        mask[*outer, :, start:stop] = fill
    return mask


def _gaps(inside: NDArray[np.bool_]) -> list[list[int]]:
    """The start and stop of each stretch of False."""
    if inside.all():
        return []
    gaps: list[list[int]] = np.diff(inside, prepend=True, append=True).nonzero()[0].reshape(-1, 2).tolist()
    return gaps


def _warped(mask: Array, move: Warped, fill: Any, forward: bool) -> Array:
    """One (height, width) plane."""
    size, (matrix, divisors) = move.after if forward else move.before, move.affine(not forward)
    return affine(mask, np.divide(matrix, np.repeat(divisors, 3)), size=size, fill=fill)
