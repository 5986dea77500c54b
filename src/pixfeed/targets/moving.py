"""Takes a target through the moves that its image made."""

import contextlib
from collections.abc import Iterator, Sequence

import numpy as np

from pixfeed._util.checks import Array, Size
from pixfeed.io.options import ReadOptions
from pixfeed.ops.following import followed
from pixfeed.ops.moves import BoxRules, Dropped, Grouped, Move, Scaled, in_groups
from pixfeed.targets.class_maps import holding, read_class_map
from pixfeed.targets.frames import check_frame
from pixfeed.targets.mapping import clipped, follow_points, is_mirrored, map_boxes, may_pad, move_mask
from pixfeed.targets.move_objects import follow_boxes
from pixfeed.targets.rules import MASK_NEAREST, TargetRules
from pixfeed.targets.target import Target


@contextlib.contextmanager
def naming(name: str) -> Iterator[None]:
    """Puts the sample's name before a ValueError. A DecodeError names its own file."""
    try:
        yield
    except ValueError as error:
        if type(error) is not ValueError:
            raise
        raise ValueError(f"{name}: {error}") from None


def check_target(target: Target, name: str) -> list[list[float]]:
    """Before the image is read. Gives its boxes as lists. `name` is what to call the sample."""
    try:
        return target._check()
    except ValueError as error:  # as `naming` does, which would double the time
        raise ValueError(f"{name}: {error}") from None


def check_movable(target: Target, source_size: Size, moves: Sequence[Move], rules: TargetRules) -> None:
    """Raises if these moves need a `mask_fill` or `flip_pairs` that nobody has stated."""
    if target.class_map is not None and rules.mask_fill is None and _adds_padding(source_size, moves):
        raise ValueError(
            "its class map is padded, and the padding needs a class; give the pipeline mask_fill=, "
            "such as the id that your loss ignores (often 255), or 0 for a background"
        )
    if target.points is not None and is_mirrored(moves):
        _mirror_order(target)


def move_target(
    target: Target,
    name: str,
    source_size: Size,
    moves: Sequence[Move],
    *,
    options: ReadOptions,
    rules: TargetRules,
    orientation: int = 1,
    padded: bool = False,
) -> Target:
    """A new target that shares no array with `target`. `orientation` is the image file's EXIF tag.

    If `padded`, the last move is a batch's padding.
    """
    moves = [_for_masks(move, rules) for move in moves]
    with naming(name):
        class_map = None if target.class_map is None else read_class_map(target.class_map, options)
        check_frame(target, class_map, source_size, orientation, rules.orient)
        check_movable(target, source_size, moves, rules)

    own_moves = moves[:-1] if padded else moves
    size = own_moves[-1].after if own_moves else source_size
    kept = np.ones(len(target), bool)
    kept[[row for move in moves if isinstance(move, Dropped) for row in move.objects]] = False
    moved = target._with(size=size, source_size=target.source_size or source_size, masks=None)
    if target.points is not None:
        _move_points(moved, target.points, source_size, own_moves)
    rows = None
    if target.boxes is not None and any(isinstance(move, Grouped | BoxRules) for move in moves):
        # A copy in a reflecting border would have no mask or points of its own.
        has_only_boxes = target.masks is None and target.points is None
        boxes, rows = follow_boxes(clipped(target.boxes, source_size), source_size, own_moves, copies=has_only_boxes)
        kept = np.isin(np.arange(len(target)), rows)
    elif target.boxes is not None:
        given_boxes = clipped(target.boxes, source_size)
        moved.boxes = clipped(map_boxes(given_boxes, own_moves, clip=True), size)
        # The box round one keypoint, or round several in a line, never had an area.
        has_points = False if moved.visible is None else moved.visible.any(1)
        kept &= _have_area(moved.boxes) | (has_points & ~_have_area(given_boxes))
    if class_map is not None:
        fill = rules.mask_fill or 0
        own_fills = [each for move in moves if isinstance(move, Grouped) for each in move.mask_fill]
        dtype = holding(class_map.dtype, fill, *map(int, own_fills))
        moved.class_map = followed(class_map.astype(dtype, copy=False), moves, fill)
    masks = None
    if target.masks is not None:
        given = target.masks if kept.all() else target.masks[kept]
        masks = move_mask(given if len(given) else given.reshape(0, *source_size), moves, 0, y_axis=1)
        if target.boxes is None:
            kept &= masks.any((1, 2)) | ~given.any((1, 2))
            masks = masks if kept.all() else masks[kept]
    return moved.select(kept)._with(masks=masks) if rows is None else moved.select(rows)._with(boxes=boxes, masks=masks)


def _for_masks(move: Move, rules: TargetRules) -> Move:
    if not isinstance(move, Scaled):
        return move
    choices = MASK_NEAREST[rules.mask_nearest], move.for_target, move.nearest
    return move._replace(nearest=next(each for each in choices if each is not None))


def _adds_padding(source_size: Size, moves: Sequence[Move]) -> bool:
    """Whether the output keeps any constant padding for which its own step has no fill."""
    if not any(may_pad(each[0]) for group, each in in_groups(moves) if not group):
        return False
    filled = [
        Grouped(move.before, move.after, move.length, mask_fill=(1,)) if isinstance(move, Grouped) else move
        for move in moves
    ]
    return not followed(np.ones(source_size, bool), filled, False).all()


def _have_area(boxes: Array) -> Array:
    return np.asarray((boxes[:, :2] < boxes[:, 2:]).all(1))


def _move_points(target: Target, points: Array, source_size: Size, moves: Sequence[Move]) -> None:
    places = points[..., :2]
    with np.errstate(invalid="ignore"):  # a point that is not annotated may be NaN or infinite
        moved, stayed = follow_points(places, moves)
    stayed &= ((places >= 0) & (places <= source_size[::-1])).all(-1)
    order = (np.arange(len(points))[:, None], _mirror_order(target)) if is_mirrored(moves) else ()
    if points.shape[2] == 3:
        moved = np.dstack([moved, np.where(stayed, points[..., 2], 0)])
    else:
        target._left = (~stayed if target._left is None else target._left | ~stayed)[order]
    target.points = moved[order]


def _mirror_order(target: Target) -> Array:
    """(N, K): the keypoint that each of an object's takes the place of."""
    visible = np.asarray(target.visible)
    order = np.tile(np.arange(visible.shape[1]), (len(visible), 1))
    labels = [None] * len(visible) if target.labels is None else target.labels.tolist()
    for row, label in enumerate(labels):
        pairs = target.flip_pairs.get(label) if isinstance(target.flip_pairs, dict) else target.flip_pairs
        if pairs:
            order[row, np.array(pairs)] = np.array(pairs)[:, ::-1]
        elif pairs is None and visible.shape[1] > 1 and visible[row].any():
            whose = f" of label {label!r}" if isinstance(target.flip_pairs, dict) else ""
            raise ValueError(
                f"its keypoints{whose} are mirrored, and nothing says which are left and which right; give the "
                "dataset or the Target flip_pairs=[(left, right), ...], or flip_pairs=() if none change places"
            )
    return order
