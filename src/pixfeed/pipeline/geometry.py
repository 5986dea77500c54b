"""Maps boxes, points and masks between a source image and a pipeline's output."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pixfeed import _checks, _core
from pixfeed._checks import Array, Size
from pixfeed.ops.moves import Framed, Move, Scaled
from pixfeed.ops.padding import checked_fill, copied_positions, spatial_axes

_Y, _X = 0, 1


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

    def __repr__(self) -> str:
        return f"<Geometry from {self.source_size} to {self.output_size}>"

    def points_to_output(self, points: ArrayLike) -> NDArray[np.float64]:
        """(..., 2) points as (x, y). They are not clipped."""
        return self._mapped(_coordinates("points", points, 2), forward=True)

    def points_to_source(self, points: ArrayLike) -> NDArray[np.float64]:
        """(..., 2) points as (x, y). They are not clipped."""
        return self._mapped(_coordinates("points", points, 2), forward=False)

    def boxes_to_output(self, boxes: ArrayLike, *, clip: bool = True) -> NDArray[np.float64]:
        """(..., 4) boxes as (x1, y1, x2, y2), clipped to the output."""
        return self._boxes(boxes, clip, forward=True)

    def boxes_to_source(self, boxes: ArrayLike, *, clip: bool = True) -> NDArray[np.float64]:
        """(..., 4) boxes as (x1, y1, x2, y2), clipped to the source."""
        return self._boxes(boxes, clip, forward=False)

    def mask_to_output(self, mask: Array, *, fill: float = 0, layout: str | None = None) -> Array:
        """A source-sized mask of any dtype, by nearest neighbour. Constant padding gets `fill`."""
        return self._mask(mask, fill, layout, forward=True)

    def mask_to_source(self, mask: Array, *, fill: float = 0, layout: str | None = None) -> Array:
        """An output-sized mask of any dtype, by nearest neighbour. What was cropped away gets `fill`."""
        return self._mask(mask, fill, layout, forward=False)

    def _mapped(self, points: NDArray[np.float64], *, forward: bool) -> NDArray[np.float64]:
        for move in self._moves if forward else reversed(self._moves):
            for axis, values in (_X, points[..., 0]), (_Y, points[..., 1]):
                if isinstance(move, Scaled):
                    before, after = move.ratios[axis] if forward else move.ratios[axis][::-1]
                    values[...] = values * after / before
                elif isinstance(move, Framed):
                    values -= move.offset[axis] if forward else -move.offset[axis]
                elif axis == _X:
                    values[...] = move.after[_X] - values
        return points

    def _boxes(self, boxes: ArrayLike, clip: bool, *, forward: bool) -> NDArray[np.float64]:
        given = _coordinates("boxes", boxes, 4)
        corners = self._mapped(given.reshape(-1, 2, 2), forward=forward)
        if sum(not isinstance(move, Scaled | Framed) for move in self._moves) % 2:
            corners[:, :, 0] = corners[:, ::-1, 0].copy()
        if _checks.flag("clip", clip):
            corners = corners.clip(0, (self.output_size if forward else self.source_size)[::-1])
        return corners.reshape(given.shape)

    def _mask(self, mask: Array, fill: float, layout: str | None, *, forward: bool) -> Array:
        mask = np.asarray(mask)
        axes = spatial_axes("mask", mask, layout)
        given, wanted = (self.source_size, self.output_size) if forward else (self.output_size, self.source_size)
        if mask.shape[axes[_Y] : axes[_X] + 1] != given:
            advice = '; for a stack of masks, pass layout="CHW"' if mask.shape[-2:] == given else ""
            raise ValueError(f"mask must have the height and width {given}, got {_checks.shown(mask)}{advice}")
        value = checked_fill(fill, 1, mask.dtype)[0]
        origins = [self._origins(axis, wanted[axis], forward) for axis in (_Y, _X)]
        for axis, (positions, _) in zip(axes, origins, strict=True):
            mask = mask.take(positions, axis)
        for axis, (_, inside) in zip(axes, origins, strict=True):
            np.moveaxis(mask, axis, 0)[~inside] = value
        return mask

    def _origins(self, axis: int, length: int, forward: bool) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
        """For each position of the result along one axis, where it reads the mask, and whether it does."""
        positions, inside = np.arange(length), np.ones(length, bool)
        for move in reversed(self._moves) if forward else self._moves:
            room = (move.before if forward else move.after)[axis]
            if isinstance(move, Scaled):
                extent, resized = move.ratios[axis] if forward else move.ratios[axis][::-1]
                sampling = move.nearest if forward else _core.Sampling.pillow_nearest
                first, last = int(positions.min()), int(positions.max())
                picks = _core.picks(sampling, room, extent, max(resized, last + 1), first, last - first + 1)
                positions = np.array(picks, np.intp)[positions - first]
            elif isinstance(move, Framed):
                positions = positions + (move.offset[axis] if forward else -move.offset[axis])
                copies = forward and move.mode != "constant"
                if not copies:
                    inside &= (positions >= 0) & (positions < room)
                positions = copied_positions(positions, room, move.mode if copies else "edge")
            elif axis == _X:
                positions = room - 1 - positions
        return positions, inside


def _coordinates(name: str, value: Any, columns: int) -> NDArray[np.float64]:
    array = _checks.numbers(name, value)
    if array.shape == (0,):
        return array.reshape(0, columns)
    if array.ndim == 0 or array.shape[-1] != columns:
        raise ValueError(f"{name} must have {columns} numbers on its last axis, got {_checks.shown(array)}")
    return array
