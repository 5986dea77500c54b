"""Points and boxes follow a list of moves."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from pixfeed.ops.moves import Affine, Framed, Move, Warped

Floats = NDArray[np.float64]

_ROUNDING = 1e-9  # how far a warp's arithmetic may put a point on the edge outside it


def map_points(points: Floats, moves: Sequence[Move], *, forward: bool = True) -> Floats:
    """(..., 2) points as (x, y), from the source to the output or back."""
    for move in moves if forward else reversed(moves):
        points = _mapped(points, move.affine(forward))
    return points


def follow_points(points: Floats, moves: Sequence[Move]) -> tuple[Floats, NDArray[np.bool_]]:
    """The points in the output, and whether each stayed on the picture through every move."""
    stayed = np.ones(points.shape[:-1], bool)
    for move in moves:
        points = _mapped(points, move.affine(True))
        if isinstance(move, Framed | Warped):
            limits = np.add(move.after[::-1], _ROUNDING)
            if isinstance(move, Framed):  # a point on a far edge belongs to the pixel past it, if there was one
                limits[(np.add(move.offset, move.after) < move.before)[::-1]] -= 2 * _ROUNDING
            stayed &= ((points >= -_ROUNDING) & (points <= limits)).all(-1)
    return points, stayed


def map_boxes(boxes: Floats, moves: Sequence[Move], *, forward: bool = True, clip: bool = False) -> Floats:
    """(N, 4) boxes. A warp gives the box round all four corners. `clip` cuts them wherever the picture is cut."""
    corners = boxes.reshape(-1, 2, 2)
    for move in moves if forward else reversed(moves):
        affine = move.affine(forward)
        a, b, _, d, e, _ = affine.matrix
        if b or d:
            corners = _bounds(corners, affine, clip)
        else:
            corners = _mapped(corners, affine)
            for axis, scale in enumerate((a, e)):
                if scale * affine.divisors[axis] < 0:
                    corners[:, :, axis] = corners[:, ::-1, axis]
        if clip and isinstance(move, Framed | Warped):
            corners = clipped(corners, move.after if forward else move.before)
    return corners.reshape(-1, 4)


def clipped(boxes: Floats, size: tuple[int, int]) -> Floats:
    inside: Floats = np.minimum(np.maximum(boxes.reshape(-1, 2), 0), size[::-1])
    return inside.reshape(boxes.shape)


def is_mirrored(moves: Sequence[Move]) -> bool:
    """Whether a left hand has become a right one."""
    matrices = [move.affine(False).matrix for move in moves]
    return sum(a * e < b * d for a, b, _, d, e, _ in matrices) % 2 == 1


def _mapped(points: Floats, affine: Affine) -> Floats:
    a, b, c, d, e, f = affine.matrix
    result = points * (a, e)
    if b or d:
        result += points[..., ::-1] * (b, d)
    if c or f:
        result += (c, f)
    if affine.divisors != (1, 1):
        result /= affine.divisors
    return result


def _bounds(corners: Floats, affine: Affine, keep_empty: bool) -> Floats:
    four = corners.reshape(-1, 4)[:, [[0, 1], [2, 1], [2, 3], [0, 3]]]
    if keep_empty:  # or turning a box that was cut to a line would give it an area again
        empty = (corners[:, 0] == corners[:, 1]).any(1)
        four[empty] = four[empty, :1]
    four = _mapped(four, affine)
    return np.stack([four.min(1), four.max(1)], 1)
