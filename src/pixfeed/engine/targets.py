"""A sample's target on its way through the engine's columns."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pixfeed._util.checks import Array, Size
from pixfeed.engine.compiled import NO_BOXES
from pixfeed.engine.engine import Engine
from pixfeed.ops.moves import Move
from pixfeed.ops.programs import CORE_DTYPES
from pixfeed.targets import Target
from pixfeed.targets.class_maps import read_class_map
from pixfeed.targets.frames import check_frame
from pixfeed.targets.joining import joined
from pixfeed.targets.moving import check_target, move_target, naming

Annotations = tuple[list[list[float]], Array | None]  # the boxes and the mask that steps may draw from


def check_needs(engine: Engine, target: Target | None, *, is_one_picture: bool) -> None:
    """Refuses a sample whose target, or lack of one, the engine cannot serve."""
    for column in engine.columns:
        if column.compiled.needs_boxes and (target is None or target.boxes is None):
            raise ValueError(NO_BOXES)
        if (step := column.compiled.needs_mask) and (target is None or target.class_map is target.masks is None):
            raise ValueError(f"{step} draws from a mask, but there is none; give a Target with a class_map or masks")
    if target is not None and not (is_one_picture or engine.is_aligned):
        raise ValueError("a Target belongs to one picture, but these Views move several apart; use Aligned")


class MovingTarget:
    """Of one row of the core's batch. It has a target and a name for each of the pictures that it is made of."""

    def __init__(self, engine: Engine, native: Any, row: int) -> None:
        self._engine, self._native, self._row = engine, native, row
        self._targets: list[Target] = []
        self._names: list[str] = []
        # By (column, frame): what a Python step gave, the size of its picture, and how many moves came before.
        self._replaced: dict[tuple[int, int], tuple[Target, Size, int]] = {}

    def start(self, target: Target, name: str) -> Annotations:
        for column in self._engine.target_columns:
            self._engine.columns[column].compiled.check_targets_can_follow()
        self._names.append(name)
        target, annotations = self._prepared(target)
        self._targets.append(target)
        return annotations

    def as_planned(self, column: int) -> Target | None:
        """The moved target, if it has only boxes, which the core has moved. This is many times quicker than `after`."""
        for each in self._targets:
            if each.boxes is None or not each.masks is each.points is each.class_map is None:
                return None
        if self._replaced or not (planned := self._native.moved_boxes(self._row, column)):
            return None
        rows, boxes, size, pictures = planned
        rows, boxes = np.frombuffer(rows, np.int64), np.frombuffer(boxes).reshape(-1, 4)
        for target, name, (own_size, orientation) in zip(self._targets, self._names, pictures, strict=True):
            if orientation != 1 or target.size not in (None, own_size):
                with naming(name):
                    orient = self._engine.columns[column].compiled.target_rules.orient
                    check_frame(target, None, own_size, orientation, orient)
        source_size = self._targets[0].source_size or pictures[0][0]
        absent = {"masks": None, "points": None, "_left": None}
        return joined(
            self._targets, self._names.__getitem__, rows, boxes=boxes, size=size, source_size=source_size, **absent
        )

    def after(
        self, column: int, frame: int, size: Size, orientation: int, moves: Sequence[Move], *, padded: bool = False
    ) -> Target:
        """A new target, moved from a picture of this size."""
        target, size, done = self._replaced.get((column, frame), (self._targets[0], size, 0))
        compiled, entry = self._engine.columns[column][:2]
        return move_target(
            target,
            self._names[0],
            size,
            moves[done:],
            options=self._engine.entries[entry].reader.options,
            rules=compiled.target_rules,
            orientation=1 if (column, frame) in self._replaced else orientation,
            padded=padded,
        )

    def replace(self, column: int, frame: int, target: Target, size: Size, moves_done: int) -> Annotations:
        """Goes on from the target that a Python step gave, beside a picture of this size."""
        target, annotations = self._prepared(target)
        self._replaced[column, frame] = target, size, moves_done
        return annotations

    def _prepared(self, target: Target) -> tuple[Target, Annotations]:
        boxes, mask = check_target(target, self._names[0]), None
        has_mask = target.class_map is not None or target.masks is not None
        if has_mask and any(each.compiled.needs_mask for each in self._engine.columns):
            if target.class_map is not None:
                with naming(self._names[0]):
                    mask = read_class_map(target.class_map, self._engine.entries[0].reader.options)
                target = target._with(class_map=mask)  # so that it is read once
            elif target.masks is not None:
                mask = np.asarray(target.masks.any(0)).view(np.uint8)
        if mask is not None and mask.dtype not in CORE_DTYPES:
            mask = mask.astype(np.float32)
        return target, (boxes, mask)
