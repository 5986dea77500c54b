"""Points, boxes and masks follow a list of moves. Masks go by nearest neighbour."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pixfeed import _core
from pixfeed._util.checks import Array, Size
from pixfeed.ops.following import followed
from pixfeed.ops.moves import Framed, Mirrored, Move, Remapped, Transposed, Warped, pixel_moves

Floats = NDArray[np.float64]

_ROUNDING = 1e-9  # how far a warp's arithmetic may put a point on the edge outside it


def map_points(points: Floats, moves: Sequence[Move], *, forward: bool = True) -> Floats:
    """(..., 2) points as (x, y), from the source to the output or back."""
    _core.map_points(moved := np.array(points, np.float64, order="C"), moves, forward)
    return moved


def map_boxes(boxes: Floats, moves: Sequence[Move], *, forward: bool = True, clip: bool = False) -> Floats:
    """(N, 4) boxes. A warp gives the box round all four corners. `clip` cuts them wherever the picture is cut."""
    _core.map_boxes(moved := np.array(boxes, np.float64, order="C").reshape(-1, 4), moves, forward, clip)
    return moved


def follow_points(points: Floats, moves: Sequence[Move]) -> tuple[Floats, NDArray[np.bool_]]:
    """The points in the output, and whether each stayed on the picture through every move."""
    stayed = np.ones(points.shape[:-1], bool)
    for move in pixel_moves(moves):
        points = map_points(points, [move])
        if isinstance(move, Framed | Warped | Remapped):
            limits = np.add(move.after[::-1], _ROUNDING)
            if isinstance(move, Framed):  # a point on a far edge belongs to the pixel past it, if there was one
                limits[(np.add(move.offset, move.after) < move.before)[::-1]] -= 2 * _ROUNDING
            stayed &= ((points >= -_ROUNDING) & (points <= limits)).all(-1)
    return points, stayed


def clipped(boxes: Floats, size: Size) -> Floats:
    inside: Floats = np.minimum(np.maximum(boxes.reshape(-1, 2), 0), size[::-1])
    return inside.reshape(boxes.shape)


def is_mirrored(moves: Sequence[Move]) -> bool:
    """Whether a left hand has become a right one."""
    return sum(map(_mirrors, moves)) % 2 == 1


def _mirrors(move: Move) -> bool:
    if isinstance(move, Remapped):
        return move.is_matrix and bool(np.linalg.det(np.reshape(move.terms, (3, 3))) * move.terms[8] < 0)
    if isinstance(move, Warped):
        a, b, _, d, e, _ = move.matrix
        return a * e < b * d
    return isinstance(move, Mirrored | Transposed)


def move_mask(mask: Array, moves: Sequence[Move], fill: Any, *, y_axis: int = 0, forward: bool = True) -> Array:
    """A new array, whatever the steps' own rules for masks. Constant padding gets `fill`.

    The mask's rows are on `y_axis` and its columns on the next.
    """
    plain = pixel_moves(moves)
    return followed(mask, plain if forward else [move.undone() for move in reversed(plain)], fill, y_axis=y_axis)


def picture_mask(size: Size, moves: Sequence[Move]) -> NDArray[np.bool_]:
    """True where the output shows the source, and False on padding, copied or constant."""
    rest = [
        move._replace(mode="constant") if isinstance(move, Framed | Remapped) else move
        for move in itertools.dropwhile(lambda move: not may_pad(move), moves)
    ]
    return move_mask(np.ones(rest[0].before if rest else moves[-1].after if moves else size, bool), rest, False)


def may_pad(move: Move) -> bool:
    if not isinstance(move, Framed):
        return isinstance(move, Warped | Remapped)
    sides = zip(move.offset, move.before, move.after, strict=True)
    return not all(0 <= start <= room - length for start, room, length in sides)
