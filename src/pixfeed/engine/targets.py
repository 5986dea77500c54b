"""A sample's target on its way through the engine's columns."""

from collections.abc import Callable, Sequence

import numpy as np

from pixfeed._util.checks import Array, Size
from pixfeed.engine.compiled import NO_BOXES
from pixfeed.engine.engine import Engine
from pixfeed.ops.moves import Move
from pixfeed.ops.programs import CORE_DTYPES
from pixfeed.targets import Target
from pixfeed.targets.class_maps import read_class_map
from pixfeed.targets.moving import MovedBoxes, check_target, move_target, naming

Annotations = tuple[list[list[float]], Array | None]  # the boxes and the mask that steps may draw from


def check_needs(engine: Engine, target: Target | None, *, is_one_picture: bool) -> None:
    """Refuses a sample whose target, or lack of one, the engine cannot serve."""
    if any(each.compiled.needs_boxes for each in engine.columns) and (target is None or target.boxes is None):
        raise ValueError(NO_BOXES)
    has_mask = target is not None and (target.class_map is not None or target.masks is not None)
    if not has_mask and (
        step := next((each.compiled.needs_mask for each in engine.columns if each.compiled.needs_mask), "")
    ):
        raise ValueError(f"{step} draws from a mask, but there is none; give a Target with a class_map or masks")
    if target is not None and not (is_one_picture or engine.is_aligned):
        raise ValueError("a Target belongs to one picture, but these Views move several apart; use Aligned")


class MovingTarget:
    """`moved_boxes` gives the core's result for a column and a frame."""

    def __init__(
        self, engine: Engine, target: Target, name: str, moved_boxes: Callable[[int, int], MovedBoxes] | None = None
    ) -> None:
        self._engine, self._name, self._moved_boxes = engine, name, moved_boxes
        for column in engine.target_columns:
            engine.columns[column].compiled.check_targets_can_follow()
        self._target, self.annotations = self._prepared(target)
        # By (column, frame): what a Python step gave, the size of its picture, and how many moves came before.
        self._replaced: dict[tuple[int, int], tuple[Target, Size, int]] = {}

    def after(
        self, column: int, frame: int, size: Size, orientation: int, moves: Sequence[Move], *, padded: bool = False
    ) -> Target:
        """A new target, moved from a picture of this size."""
        target, size, done = self._replaced.get((column, frame), (self._target, size, 0))
        compiled, entry = self._engine.columns[column][:2]
        return move_target(
            target,
            self._name,
            size,
            moves[done:],
            options=self._engine.entries[entry].reader.options,
            rules=compiled.target_rules,
            orientation=orientation if target is self._target else 1,
            padded=padded,
            moved_boxes=self._moved_boxes(column, frame) if self._moved_boxes and target is self._target else None,
        )

    def replace(self, column: int, frame: int, target: Target, size: Size, moves_done: int) -> Annotations:
        """Goes on from the target that a Python step gave, beside a picture of this size."""
        target, annotations = self._prepared(target)
        self._replaced[column, frame] = target, size, moves_done
        return annotations

    def _prepared(self, target: Target) -> tuple[Target, Annotations]:
        check_target(target, self._name)
        mask = None
        if any(each.compiled.needs_mask for each in self._engine.columns):
            if target.class_map is not None:
                with naming(self._name):
                    mask = read_class_map(target.class_map, self._engine.entries[0].reader.options)
                target = target._with(class_map=mask)  # so that it is read once
            elif target.masks is not None:
                mask = np.asarray(target.masks.any(0)).view(np.uint8)
        if mask is not None and mask.dtype not in CORE_DTYPES:
            mask = mask.astype(np.float32)
        return target, ([] if target.boxes is None else target.boxes.tolist(), mask)
