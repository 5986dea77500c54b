"""Takes a target through the moves that its image made."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from pixfeed._util.checks import Array, Size
from pixfeed.io.options import ReadOptions
from pixfeed.io.source import source_name
from pixfeed.ops.moves import Dropped, Move, Scaled
from pixfeed.targets.class_maps import read_class_map
from pixfeed.targets.move_masks import move_mask
from pixfeed.targets.move_points import clipped, follow_points, is_mirrored, map_boxes
from pixfeed.targets.target import Target


def check_target(target: Target, name: str) -> None:
    """Before the image is read. `name` is what to call the sample."""
    try:
        target._check()
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from None


def move_target(
    target: Target,
    name: str,
    source_size: Size,
    moves: Sequence[Move],
    *,
    options: ReadOptions,
    fill: float = 0,
    padded: bool = False,
) -> Target:
    """A new target that shares no array with `target`. If `padded`, the last move is a batch's padding."""
    try:
        class_map = None if target.class_map is None else read_class_map(target.class_map, options)
        _check_sizes(target, class_map, source_size, options.orient)
    except ValueError as error:
        if type(error) is not ValueError:  # a DecodeError names its own file
            raise
        raise ValueError(f"{name}: {error}") from None

    moves = [_by_convention(move) for move in moves]
    own_moves = moves[:-1] if padded else moves
    size = own_moves[-1].after if own_moves else source_size
    kept = np.ones(len(target), bool)
    kept[[row for move in moves if isinstance(move, Dropped) for row in move.objects]] = False
    moved = target._with(size=size, source_size=target.source_size or source_size, masks=None)
    if target.boxes is not None:
        moved.boxes = clipped(map_boxes(clipped(target.boxes, source_size), own_moves, clip=True), size)
        kept &= (moved.boxes[:, :2] < moved.boxes[:, 2:]).all(1)
    if target.points is not None:
        _move_points(moved, target.points, source_size, own_moves)
    if class_map is not None:
        moved.class_map = move_mask(_holding(class_map, fill), moves, fill)
    if target.masks is None:
        return moved.select(kept)

    given = target.masks if kept.all() else target.masks[kept]
    masks = move_mask(given if len(given) else given.reshape(0, *source_size), moves, 0, y_axis=1)
    if target.boxes is None:
        kept &= masks.any((1, 2)) | ~given.any((1, 2))
        masks = masks if kept.all() else masks[kept]
    return moved.select(kept)._with(masks=masks)


def _by_convention(move: Move) -> Move:
    return move._replace(nearest=move.for_target) if isinstance(move, Scaled) and move.for_target is not None else move


def _check_sizes(target: Target, class_map: Array | None, image: Size, orient: bool) -> None:
    sizes: dict[str, Any] = {"the size that the annotation records": target.size}
    if target.masks is not None and len(target.masks):
        sizes["the size of the masks"] = target.masks.shape[1:]
    if class_map is not None:
        file = f" ({source_name(target.class_map)})" if isinstance(target.class_map, str | os.PathLike) else ""
        sizes[f"the size of the class_map{file}"] = class_map.shape
    for what, size in sizes.items():
        if size not in (None, image):
            raise ValueError(
                f"the image is {image[0]} high and {image[1]} wide, but {what} is {size[0]} high and {size[1]} wide"
                + (_exif_advice(orient) if size == image[::-1] else "")
            )


def _exif_advice(orient: bool) -> str:
    made_on = "stored" if orient else "upright"
    return f"; if the file has an EXIF orientation and the {made_on} picture was annotated, pass orient={not orient}"


def _move_points(target: Target, points: Array, source_size: Size, moves: Sequence[Move]) -> None:
    places = points[..., :2]
    with np.errstate(invalid="ignore"):  # a point that is not annotated may be NaN or infinite
        moved, stayed = follow_points(places, moves)
    stayed &= ((places >= 0) & (places <= source_size[::-1])).all(-1)
    order = np.arange(points.shape[1])
    if len(points) and target.flip_pairs and is_mirrored(moves):
        pairs = np.array(target.flip_pairs)
        order[pairs] = pairs[:, ::-1]
    if points.shape[2] == 3:
        moved = np.dstack([moved, np.where(stayed, points[..., 2], 0)])
    else:
        target._left = (~stayed if target._left is None else target._left | ~stayed)[:, order]
    target.points = moved[:, order]


def _holding(class_map: Array, fill: float) -> Array:
    """The map in a dtype that also holds `fill`, which may be -100 for a uint8 file."""
    if class_map.dtype.kind == "f" or (class_map.dtype.kind == "b" and fill in (0, 1)):
        return class_map
    if class_map.dtype.kind != "b" and np.iinfo(class_map.dtype).min <= fill <= np.iinfo(class_map.dtype).max:
        return class_map
    return class_map.astype(np.promote_types(class_map.dtype, np.min_scalar_type(fill)))
