"""Points and boxes follow a list of moves."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from pixfeed import _core
from pixfeed.ops.moves import Framed, Move, PixelMove, Remapped, Transposed, Warped, pixel_moves

Floats = NDArray[np.float64]

_POINTS_ON_A_SIDE = 17
_ROUNDING = 1e-9  # how far a warp's arithmetic may put a point on the edge outside it


def map_points(points: Floats, moves: Sequence[Move], *, forward: bool = True) -> Floats:
    """(..., 2) points as (x, y), from the source to the output or back."""
    for move in pixel_moves(moves)[:: 1 if forward else -1]:
        points = _mapped(points, move, forward)
    return points


def follow_points(points: Floats, moves: Sequence[Move]) -> tuple[Floats, NDArray[np.bool_]]:
    """The points in the output, and whether each stayed on the picture through every move."""
    stayed = np.ones(points.shape[:-1], bool)
    for move in pixel_moves(moves):
        points = _mapped(points, move, True)
        if isinstance(move, Framed | Warped | Remapped):
            limits = np.add(move.after[::-1], _ROUNDING)
            if isinstance(move, Framed):  # a point on a far edge belongs to the pixel past it, if there was one
                limits[(np.add(move.offset, move.after) < move.before)[::-1]] -= 2 * _ROUNDING
            stayed &= ((points >= -_ROUNDING) & (points <= limits)).all(-1)
    return points, stayed


def map_boxes(boxes: Floats, moves: Sequence[Move], *, forward: bool = True, clip: bool = False) -> Floats:
    """(N, 4) boxes. A warp gives the box round all four corners. `clip` cuts them wherever the picture is cut."""
    corners = boxes.reshape(-1, 2, 2)
    for move in pixel_moves(moves)[:: 1 if forward else -1]:
        if isinstance(move, Remapped) or any(move.affine(forward).matrix[1:4:2]):
            corners = _bounds(corners, move, forward, clip and not isinstance(move, Transposed))
        else:
            corners = _mapped(corners, move, forward)
            matrix, divisors = move.affine(forward)
            for axis, scale in enumerate(matrix[::4]):
                if scale * divisors[axis] < 0:
                    corners[:, :, axis] = corners[:, ::-1, axis]
        if clip and isinstance(move, Framed | Warped | Remapped):
            corners = clipped(corners, move.after if forward else move.before)
    return corners.reshape(-1, 4)


def clipped(boxes: Floats, size: tuple[int, int]) -> Floats:
    inside: Floats = np.minimum(np.maximum(boxes.reshape(-1, 2), 0), size[::-1])
    return inside.reshape(boxes.shape)


def is_mirrored(moves: Sequence[Move]) -> bool:
    """Whether a left hand has become a right one."""
    return sum(map(_mirrors, pixel_moves(moves))) % 2 == 1


def _mirrors(move: PixelMove) -> bool:
    if isinstance(move, Remapped):
        return move.is_matrix and bool(np.linalg.det(np.reshape(move.terms, (3, 3))) * move.terms[8] < 0)
    a, b, _, d, e, _ = move.affine(False).matrix
    return a * e < b * d


def _mapped(points: Floats, move: PixelMove, forward: bool) -> Floats:
    if isinstance(move, Remapped):
        moved = _core.remap_points(move, (points.reshape(-1, 2) - 0.5).tolist(), forward)
        return np.asarray(np.reshape(moved, points.shape) + 0.5)
    affine = move.affine(forward)
    a, b, c, d, e, f = affine.matrix
    result = points * (a, e)
    if b or d:
        result += points[..., ::-1] * (b, d)
    if c or f:
        result += (c, f)
    if affine.divisors != (1, 1):
        result /= affine.divisors
    return result


def _bounds(corners: Floats, move: PixelMove, forward: bool, keep_empty: bool) -> Floats:
    outline = corners.reshape(-1, 4)[:, [[0, 1], [2, 1], [2, 3], [0, 3]]]
    if isinstance(move, Remapped) and not move.is_matrix:  # which bends the sides
        if forward:
            return np.reshape(_core.remap_boxes(move, corners.reshape(-1, 4).tolist()), corners.shape)
        outline = np.concatenate(np.linspace(outline, np.roll(outline, 1, 1), _POINTS_ON_A_SIDE), 1)
    if keep_empty:  # or turning a box that was cut to a line would give it an area again
        empty = (corners[:, 0] == corners[:, 1]).any(1)
        outline[empty] = outline[empty, :1]
    outline = _mapped(outline, move, forward)
    return np.stack([outline.min(1), outline.max(1)], 1)
