"""Boxes and keypoints follow a list of moves by Albumentations' rules, which drop some and mirror others into a border.

Each function also gives, for every object that comes out, the row that it came from.
"""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from pixfeed import _core
from pixfeed._util.checks import Array, Size
from pixfeed.errors import LimitError
from pixfeed.ops.moves import (
    BoxRules,
    Dropped,
    Framed,
    Grouped,
    Holes,
    Mirrored,
    Move,
    PixelMove,
    Remapped,
    Scaled,
    Transposed,
    in_groups,
)
from pixfeed.targets.mapping import clipped, map_boxes, map_points

_TINY = 1e-7  # Albumentations' allowance in comparing sizes
_MOST_COPIES = 1_000_000
_CORNERS = [[0, 1], [2, 1], [2, 3], [0, 3]]


def follow_boxes(boxes: Array, size: Size, moves: Sequence[Move], *, copies: bool = True) -> tuple[Array, Array]:
    """(N, 4) boxes in pixels. Without `copies`, a border that reflects shows none."""
    rules = next((move for move in moves if isinstance(move, BoxRules)), BoxRules(size, size))
    rows = np.arange(len(boxes))
    for group, members in in_groups(moves):
        for move in members:
            size = move.after
            if isinstance(move, Dropped):
                kept = ~np.isin(rows, move.objects)
                boxes, rows = boxes[kept], rows[kept]
            elif isinstance(move, Holes) and move.boxes:
                boxes, rows = _uncovered(boxes, rows, move, rules)
            elif isinstance(move, PixelMove) and len(boxes):
                if copies and group and (tiles := _mirror_tiles(move, len(boxes))):
                    corners = np.sort(_on_tiles(boxes.reshape(-1, 2), tiles).reshape(-1, 2, 2), 1)
                    boxes, rows = corners.reshape(-1, 4), np.tile(rows, len(tiles))
                boxes = _moved_boxes(boxes, move, group)
                if not rules.check_each_transform:
                    kept = np.asarray(((boxes[:, 2:] > 0) & (boxes[:, :2] < size[::-1])).all(1))
                    boxes, rows = boxes[kept], rows[kept]
        if rules.check_each_transform:
            boxes, rows = _passing(boxes, rows, size, rules)
    return _passing(boxes, rows, size, rules) if not (moves and rules.check_each_transform) else (boxes, rows)


def _passing(boxes: Array, rows: Array, size: Size, rules: BoxRules) -> tuple[Array, Array]:
    """Those that pass the rules, clipped."""
    inside = clipped(boxes, size)
    width, height = (inside[:, 2:] - inside[:, :2]).T
    area = width * height
    kept = (np.minimum(width, height) > _TINY) & (area >= rules.min_area - _TINY)
    if rules.min_visibility:
        kept &= area >= rules.min_visibility * (boxes[:, 2:] - boxes[:, :2]).prod(1)
    if rules.min_width or rules.min_height:
        kept &= (width >= rules.min_width - _TINY) & (height >= rules.min_height - _TINY)
    if rules.max_accept_ratio < math.inf:
        kept &= np.maximum(width, height) <= rules.max_accept_ratio * (np.minimum(width, height) + _TINY)
    return inside[kept], rows[kept]


def _uncovered(boxes: Array, rows: Array, move: Holes, rules: BoxRules) -> tuple[Array, Array]:
    """Those of which the holes leave enough, each as the whole pixels round what is left."""
    whole = (clipped(boxes, move.after) + _TINY).astype(int)
    holes = np.array(move.boxes)
    parts = np.clip(holes, np.tile(whole[:, None, :2], 2), np.tile(whole[:, None, 2:], 2))
    overlaps = (parts[..., :2] < parts[..., 2:]).all(2)
    areas = (whole[:, 2:] - whole[:, :2]).prod(1)
    left = areas.copy()
    for row in overlaps.any(1).nonzero()[0]:
        start = np.tile(whole[row, :2], 2)
        shown = np.ones(whole[row, :1:-1] - whole[row, 1::-1], bool)
        for x1, y1, x2, y2 in (parts[row, overlaps[row]] - start).tolist():
            shown[y1:y2, x1:x2] = False
        left[row] = np.count_nonzero(shown)
        if left[row]:
            across, down = (np.flatnonzero(shown.any(axis)) for axis in (0, 1))
            whole[row] = np.add(start, (across[0], down[0], across[-1] + 1, down[-1] + 1))
    kept = (left > 0) & (left >= rules.min_area) & (left >= rules.min_visibility * areas)
    return whole[kept].astype(float), rows[kept]


def _moved_boxes(boxes: Array, move: PixelMove, group: Grouped | None) -> Array:
    if group is None or not isinstance(move, Remapped):
        return map_boxes(boxes, [move])
    if not move.is_matrix:  # here a box names its first and its last pixel
        ends = np.clip(np.rint(boxes), 0, np.tile(move.before[::-1], 2) - 1)
        return map_boxes(np.add(ends, (0, 0, 1, 1)), [move]) - (0, 0, 1, 1)
    matrix = np.reshape(group.box_matrix, (3, 3))
    if group.method == "ellipse":
        centres = (boxes[:, :2] + boxes[:, 2:]) / 2 @ matrix[:2, :2].T + matrix[:2, 2]
        reach = np.sqrt(np.square((boxes[:, 2:] - boxes[:, :2]) / 2) @ np.square(matrix[:2, :2].T))
        return np.hstack([centres - reach, centres + reach])
    corners = boxes[:, _CORNERS] @ matrix[:, :2].T + matrix[:, 2]
    corners = corners[..., :2] / corners[..., 2:]
    return np.hstack([corners.min(1), corners.max(1)])


def _mirror_tiles(move: PixelMove, count: int) -> list[tuple[int, int, int, int]]:
    """For each copy of the picture that a reflecting border may show: the signs and the shifts of x and y."""
    if not isinstance(move, Framed | Remapped) or move.mode not in ("reflect", "symmetric"):
        return []
    height, width = move.before
    if isinstance(move, Framed):
        seen = np.add([0, 0, *move.after[::-1]], move.offset[::-1] * 2)
    elif move.kind == "affine":  # Albumentations looks at the box round the picture before and after
        whole = np.array([[0.5, 0.5, width + 0.5, height + 0.5]])
        both = np.vstack([whole, map_boxes(whole, [move])])
        seen = map_boxes(np.hstack([both.min(0)[:2], both.max(0)[2:]]), [move], forward=False)[0] - 0.5
    else:
        return []
    across, down = (
        range(min(math.floor(seen[axis] / side), 0), max(math.ceil(seen[axis + 2] / side), 1))
        for axis, side in enumerate((width, height))
    )
    if len(across) * len(down) * count > _MOST_COPIES:
        raise LimitError("output", f"its reflecting border shows more than {_MOST_COPIES:,} copies of the objects")
    return [
        (1 - i % 2 * 2, 1 - j % 2 * 2, (i + i % 2) * width, (j + j % 2) * height)
        for j, i in itertools.product(down, across)
    ]


def _on_tiles(points: Array, tiles: list[tuple[int, int, int, int]]) -> Array:
    terms = np.array(tiles)[:, None]
    return np.reshape(points * terms[..., :2] + terms[..., 2:], (-1, 2))


def follow_keypoints(
    points: Array, size: Size, moves: Sequence[Move], *, remove_invisible: bool, check_each_transform: bool
) -> tuple[Array, Array]:
    """(N, 4) keypoints as x, y, an angle in radians and a scale. Pixel centres are at whole numbers."""
    rows = np.arange(len(points))
    for group, members in in_groups(moves):
        for move in members:
            size = move.after
            if isinstance(move, Holes) and move.boxes and remove_invisible:
                holes, places = np.array(move.boxes), points[:, None, :2]
                kept = ~np.any(((holes[:, :2] <= places) & (places < holes[:, 2:])).all(2), 1)
                points, rows = points[kept], rows[kept]
            if not isinstance(move, PixelMove) or not len(points):
                continue
            if tiles := _mirror_tiles(move, len(points)) if group else []:
                places, signs = _on_tiles(points[:, :2], tiles), np.repeat([x * y for x, y, _, _ in tiles], len(points))
                points, rows = np.tile(points, (len(tiles), 1)), np.tile(rows, len(tiles))
                points[:, :2], points[:, 2] = places, points[:, 2] * signs
            points = _moved_keypoints(points, move, group or Grouped(size, size, 0), move is members[-1])
            if isinstance(move, Remapped) or (tiles and isinstance(move, Framed)):
                kept = _inside(points, size) if isinstance(move, Framed) else ~np.isnan(points[:, 0])
                points, rows = points[kept], rows[kept]
        if remove_invisible and check_each_transform and not (kept := _inside(points, size)).all():
            points, rows = points[kept], rows[kept]
    kept = _inside(points, size) | (not remove_invisible)
    return points[kept], rows[kept]


def _inside(points: Array, size: Size) -> Array:
    return np.asarray(((points[:, :2] >= 0) & (points[:, :2] < size[::-1])).all(1))


def _moved_keypoints(given: Array, move: PixelMove, group: Grouped, is_last: bool) -> Array:
    points = given.copy()
    places, angles, scales = points[:, :2], points[:, 2], points[:, 3]
    if isinstance(move, Scaled):  # which Albumentations does about the first pixel's centre
        factors = [group.point_scale or output / source for source, output in move.ratios[::-1]]
        places *= factors
        scales *= max(factors)
    elif isinstance(move, Framed):
        places -= move.offset[::-1]
    elif isinstance(move, Remapped) and group.method == "mask":
        places[:] = _first_pixels(places, move)
    else:
        places[:] = map_points(places + 0.5, [move]) - 0.5
        if group.method == "direct":
            places[:] = np.clip(places, 0, np.subtract(move.after[::-1], 1))
        if isinstance(move, Mirrored):
            angles[:] = move.axis * np.pi - angles
        elif isinstance(move, Transposed):  # in Albumentations, its own result is half a turn off for angles past pi
            angles[:] = np.pi / 2 - angles + np.pi * (is_last & (angles > np.pi))
        elif group.box_matrix:
            angles += group.point_turn
            scales *= group.point_scale
    angles %= 2 * np.pi
    return points


def _first_pixels(places: Array, move: Remapped) -> Array:
    """The first output pixel that shows a point's pixel or one of its four neighbours; NaN where none does."""
    pixels = np.rint(np.clip(np.nan_to_num(places, nan=-1), -1, 2**30)).astype(int)
    bars = np.tile(pixels, 2)[:, None] + [[-1, 0, 2, 1], [0, -1, 1, 2]]
    bars = np.clip(bars, 0, np.tile(move.before[::-1], 2)) * _inside(pixels, move.before)[:, None, None]
    x, y = np.reshape(_core.first_outputs(move, bars.reshape(-1, 4).tolist()), (-1, 2, 2)).T
    first = np.fmin(*np.where(y < 0, np.nan, y * move.after[1] + x))
    return np.stack([first % move.after[1], first // move.after[1]], 1)
