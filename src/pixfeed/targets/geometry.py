"""Maps boxes, points and masks between a source image and a pipeline's output."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pixfeed._core import Sampling
from pixfeed._util import checks
from pixfeed._util.checks import Array, Size
from pixfeed._util.names import ArrayLayout
from pixfeed._util.pickling import public
from pixfeed.ops.moves import Dropped, Framed, Mirrored, Move, Scaled
from pixfeed.ops.padding import checked_fill, spatial_axes
from pixfeed.ops.programs import as_moves
from pixfeed.targets.mapping import clipped, map_boxes, map_points, move_mask, picture_mask


@public()
class Geometry:
    """Where one image's pixels went, by the integer sizes and offsets that were really applied.

    Coordinates are continuous: pixel (0, 0) covers 0..1 on both axes, so its centre is (0.5, 0.5).
    `source_size` is the upright image's (height, width), and `output_size` the result's.
    """

    def __init__(self, source_size: Size, moves: Sequence[Move]) -> None:
        self.source_size = source_size
        self.output_size = moves[-1].after if moves else source_size
        self._moves = tuple(moves)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Geometry) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash((self.source_size, self._moves))

    def __getstate__(self) -> dict[str, Any]:
        """With the moves as plain data, so that the pickle names no other class."""
        moves = [
            (type(move).__name__, *({"sampling": each.name} if isinstance(each, Sampling) else each for each in move))
            for move in self._moves
        ]
        return {"source_size": self.source_size, "output_size": self.output_size, "moves": moves}

    def __setstate__(self, state: dict[str, Any]) -> None:
        records = (
            tuple(Sampling[each["sampling"]] if isinstance(each, dict) else each for each in record)
            for record in state.pop("moves", ())
        )
        vars(self).update({"_moves": tuple(as_moves(records)), **state})  # 0.2 stored `_moves` itself

    def __repr__(self) -> str:
        return f"<Geometry from {self.source_size} to {self.output_size}>"

    @property
    def flipped(self) -> bool:
        """Whether left and right were exchanged."""
        return sum(isinstance(move, Mirrored) and move.axis == 1 for move in self._moves) % 2 == 1

    @property
    def crop_offset(self) -> Size:
        """The output's (top, left) in the whole image, resized and flipped as the output is. Padding makes it negative.

        With `source_size`, it is SDXL's conditioning. It is the same whether the flip comes before or after the crop.
        """
        offset, whole = np.zeros(2), np.array(self.source_size, float)
        for move in self._moves:
            if isinstance(move, Scaled):
                lengths, new_lengths = np.transpose(move.ratios)
                offset, whole = offset * new_lengths / lengths, whole * new_lengths / lengths
            elif isinstance(move, Framed):
                offset += move.offset
            elif isinstance(move, Mirrored):
                offset[move.axis] = whole[move.axis] - offset[move.axis] - move.after[move.axis]
            elif not isinstance(move, Dropped):
                raise ValueError("crop_offset is known only after resizes, crops, pads and flips, not after a warp")
        return round(offset[0]), round(offset[1])

    def points_to_output(self, points: ArrayLike) -> NDArray[np.float64]:
        """(..., 2) points as (x, y). They are not clipped."""
        return map_points(_coordinates("points", points, 2), self._moves, forward=True)

    def points_to_source(self, points: ArrayLike) -> NDArray[np.float64]:
        """(..., 2) points as (x, y). They are not clipped."""
        return map_points(_coordinates("points", points, 2), self._moves, forward=False)

    def boxes_to_output(self, boxes: ArrayLike, *, clip: bool = True) -> NDArray[np.float64]:
        """(..., 4) boxes as (x1, y1, x2, y2), clipped at every crop. A box that was cropped away has no area.

        Through a warp, the result is the box round all four corners.
        """
        return self._boxes(boxes, clip, forward=True)

    def boxes_to_source(self, boxes: ArrayLike, *, clip: bool = True) -> NDArray[np.float64]:
        """(..., 4) boxes as (x1, y1, x2, y2), clipped to the source."""
        return self._boxes(boxes, clip, forward=False)

    def mask_to_output(self, mask: Array, *, fill: float = 0, layout: ArrayLayout | None = None) -> Array:
        """A source-sized mask of any dtype, by nearest neighbour. Constant padding gets `fill`."""
        return self._mask(mask, fill, layout, forward=True)

    def mask_to_source(self, mask: Array, *, fill: float = 0, layout: ArrayLayout | None = None) -> Array:
        """An output-sized mask of any dtype, by nearest neighbour. What was cropped away gets `fill`."""
        return self._mask(mask, fill, layout, forward=False)

    def pixel_mask(self) -> NDArray[np.bool_]:
        """An output-sized array: True on the picture, and False on every kind of padding."""
        return picture_mask(self.source_size, self._moves)

    def _boxes(self, boxes: ArrayLike, clip: bool, *, forward: bool) -> NDArray[np.float64]:
        given, clip = _coordinates("boxes", boxes, 4), checks.flag("clip", clip)
        moved = map_boxes(given, self._moves, forward=forward, clip=clip and forward)
        if clip:
            moved = clipped(moved, self.output_size if forward else self.source_size)
        return moved.reshape(given.shape)

    def _mask(self, mask: Array, fill: float, layout: ArrayLayout | None, *, forward: bool) -> Array:
        mask = np.asarray(mask)
        y_axis, x_axis = spatial_axes("mask", mask, layout)
        given = self.source_size if forward else self.output_size
        if mask.shape[y_axis : x_axis + 1] != given:
            advice = '; for a stack of masks, pass layout="CHW"' if mask.shape[-2:] == given else ""
            raise ValueError(f"mask must have the height and width {given}, got {checks.shown(mask)}{advice}")
        return move_mask(mask, self._moves, checked_fill(fill, 1, mask.dtype)[0], y_axis=y_axis, forward=forward)


def _coordinates(name: str, value: Any, columns: int) -> NDArray[np.float64]:
    array = checks.numbers(name, value)
    if array.shape == (0,):
        return array.reshape(0, columns)
    if array.ndim == 0 or array.shape[-1] != columns:
        raise ValueError(f"{name} must have {columns} numbers on its last axis, got {checks.shown(array)}")
    return array
