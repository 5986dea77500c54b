"""A sample that is made of several, by a mosaic or a blend. Its parts are numbered from 0, which is its own picture."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from pixfeed._util.checks import Size
from pixfeed.engine.engine import Engine
from pixfeed.engine.keys import random_words
from pixfeed.engine.samples import Sample, Samples
from pixfeed.engine.targets import MovingTarget, check_needs
from pixfeed.ops.following import followed
from pixfeed.ops.moves import Dropped, Move
from pixfeed.ops.programs import as_moves
from pixfeed.targets import Target
from pixfeed.targets.frames import check_frame
from pixfeed.targets.joining import joined
from pixfeed.targets.move_objects import has_own_rules
from pixfeed.targets.moving import check_target, move_target, naming

_EMPTY = Target()


class Combined(MovingTarget):
    """`planned` gives each part's size, orientation and moves on to the canvas, and the objects that are left."""

    def __init__(self, engine: Engine, planned: Callable[[], Any]) -> None:
        self._engine, self._planned, self._compiled = engine, planned, engine.columns[0].compiled
        self._names: list[str] = []
        self._targets: list[Target] = []
        self._roles: list[tuple[int, int]] = []  # each part's layer, which is 1 if it is blended in, and count of boxes
        self.at = 0  # the part that is being worked on, which an error is put down to

    def prepare(self, samples: Samples, row: int, own: Sample) -> tuple[list[Any], Any, list[tuple[int, int]]]:
        """As `PendingBatch.prepare`."""
        key, mosaic, blend = samples.key_of(row), self._compiled.mosaic, self._compiled.blend
        chances = [(word >> 11) * 2**-53 for word in random_words(key, "parts", 3).tolist()]
        tiles = [4 if mosaic and chance < mosaic.p else 1 for chance in chances[:2]]
        sources: list[Any] = []
        boxes: list[list[float]] = []
        for self.at, layer in enumerate([0] * tiles[0] + [1] * (tiles[1] if blend and chances[2] < blend.p else 0)):
            source, target, name = samples.part(row, self.at, own, self._compiled.part_count)
            check_needs(self._engine, target, is_one_picture=True)
            if (target is None) != (own.target is None):
                raise ValueError(f"{self._names[0]} and {name} are combined, but only one has a Target")
            if isinstance(source := self._engine.entries[0].reader.prepare(source, name, key), list):
                raise ValueError(f"Mosaic and DetectionMixUp take pictures, but {name} is a clip")
            if target is not None:
                check_target(target, name)
                self._targets.append(target)
            boxes += (its_boxes := [] if target is None or target.boxes is None else target.boxes.tolist())
            sources.append(samples.substitute(row, 0, key, name, source, self.at))
            self._names.append(name)
            self._roles.append((layer, len(its_boxes)))
        if len({target.class_map is None for target in self._targets}) > 1:
            raise ValueError(f"of {self._names}, which are put together, only some have a class_map")
        if self._targets:
            super().__init__(self._engine, _EMPTY, self._names[0])
        self.at = 0
        return [sources], (boxes, None) if self._targets else None, self._roles

    @contextlib.contextmanager
    def working_on(self, part: int) -> Iterator[str]:
        self.at = part
        yield self._names[part]
        self.at = 0  # unless there was an error

    def after(
        self, column: int, frame: int, size: Size, orientation: int, moves: Sequence[Move], *, padded: bool = False
    ) -> Target:
        if self._replaced:
            return super().after(column, frame, size, orientation, moves, padded=padded)
        parts, numbers, boxes = self._planned()
        paths = [[*as_moves(path), *moves] for _, _, path in parts]
        if all(map(_has_only_boxes, self._targets)) and not any(map(has_own_rules, paths)):  # the planner moved them
            for target, name, (own_size, turn, _) in zip(self._targets, self._names, parts, strict=True):
                with naming(name):
                    check_frame(target, None, own_size, turn, self._compiled.target_rules.orient)
            result = joined(self._targets, self._names.__getitem__).select(numbers)
            result.boxes, result.source_size = np.array(boxes).reshape(-1, 4), result.source_size or size
            return result._with(size=paths[0][-1 - padded].after if len(paths[0]) > padded else size)
        moved = [self._moved(part, parts[part][0], parts[part][1], path, padded) for part, path in enumerate(paths)]
        result = joined(moved, self._names.__getitem__)
        for part in range(1, len(moved) if result.class_map is not None else 0):
            if self._roles[part][0] == 0:
                shown = followed(np.ones(parts[part][0] + (1,) * (result.class_map.ndim - 2), bool), paths[part], False)
                result.class_map = np.where(shown, moved[part].class_map, result.class_map)
        return result

    def _moved(self, part: int, size: Size, turn: int, path: list[Move], padded: bool) -> Target:
        first, count = sum(count for _, count in self._roles[:part]), self._roles[part][1]
        for place, move in enumerate(path):
            if isinstance(move, Dropped):  # which numbers the objects of all parts in turn
                path[place] = move._replace(objects=tuple(n - first for n in move.objects if 0 <= n - first < count))
        target, rules = self._targets[part], self._compiled.target_rules
        options = self._engine.entries[0].reader.options
        with self.working_on(part) as name:
            return move_target(target, name, size, path, options=options, rules=rules, orientation=turn, padded=padded)


def _has_only_boxes(target: Target) -> bool:
    return target.boxes is not None and target.masks is None and target.points is None and target.class_map is None
