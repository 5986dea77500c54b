"""A sample that is made of several, by a mosaic or a blend. Its parts are numbered from 0, which is its own picture."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from pixfeed._util.checks import Size
from pixfeed.engine.engine import Engine
from pixfeed.engine.keys import Key, random_words
from pixfeed.engine.samples import Part, Sample, Samples
from pixfeed.engine.targets import MovingTarget, check_needs
from pixfeed.ops.following import followed
from pixfeed.ops.moves import Dropped, Move
from pixfeed.ops.programs import as_moves
from pixfeed.targets import Target
from pixfeed.targets.frames import check_frame
from pixfeed.targets.joining import joined
from pixfeed.targets.move_objects import has_own_rules
from pixfeed.targets.moving import check_target, move_target, naming


def draw_layers(engine: Engine, key: Key) -> dict[int, int]:
    """The parts that this sample takes, each with its layer: 0, or 1 for what is blended in."""
    compiled = engine.columns[0].compiled
    mosaic, blend = compiled.mosaic, compiled.blend
    chances = (random_words(key, "parts", 3) >> np.uint64(11)).tolist()
    return {
        layer * (4 if mosaic else 1) + tile: layer
        for layer in range(2 if blend and chances[2] < blend.p * 2**53 else 1)
        for tile in range(4 if mosaic and chances[layer] < mosaic.p * 2**53 else 1)
    }


class Combined:
    """One row's parts. `at` is the number of the one that is being worked on, which an error is put down to."""

    def __init__(self, engine: Engine, samples: Samples, row: int) -> None:
        self._engine, self._samples, self._row, self._key = engine, samples, row, samples.key_of(row)
        self.layers, self.at = draw_layers(engine, self._key), 0
        self.parts: list[Part] = []

    def fetch(self, own: Sample) -> list[Any]:
        """The parts' sources, as the core takes them."""
        reader, sources = self._engine.entries[0].reader, []
        for number in self.layers:
            self.at = number
            part = self._samples.part(self._row, number, own, self._engine.part_count)
            check_needs(self._engine, part.target, is_one_picture=True)
            if self.parts and (part.target is None) != (self.parts[0].target is None):
                raise ValueError(f"{self.parts[0].name} and {part.name} are combined, but only one has a Target")
            if isinstance(source := reader.prepare(part.source, part.name, self._key), list):
                raise ValueError(f"Mosaic and DetectionMixUp take pictures, but {part.name} is a clip")
            if part.target is not None:
                check_target(part.target, part.name)
            sources.append(self._samples.substitute(self._row, 0, source, part.name, number))
            self.parts.append(part._replace(source=None))
        self.at = 0
        return sources

    @contextlib.contextmanager
    def working_on(self, picture: int) -> Iterator[str]:
        """Gives its name. `picture` counts only the parts that were taken, as the core does."""
        self.at = list(self.layers)[picture]
        yield self.parts[picture].name
        self.at = 0  # unless there was an error


class CombinedTarget(MovingTarget):
    """`planned` gives each picture's size, orientation and moves on to the canvas, and the objects that are left."""

    def __init__(self, engine: Engine, combined: Combined, planned: Callable[[], Any]) -> None:
        super().__init__(engine, Target(), combined.parts[0].name)
        self._combined, self._planned, self._rules = combined, planned, engine.columns[0].compiled.target_rules
        self._targets = [part.target for part in combined.parts if part.target]
        boxes = [[] if target.boxes is None else target.boxes.tolist() for target in self._targets]
        self.box_counts = list(map(len, boxes))
        self.annotations = [box for each in boxes for box in each], None

    def after(
        self, column: int, frame: int, size: Size, orientation: int, moves: Sequence[Move], *, padded: bool = False
    ) -> Target:
        if self._replaced:
            return super().after(column, frame, size, orientation, moves, padded=padded)
        pictures, numbers, boxes = self._planned()
        paths = [[*as_moves(path), *moves] for _, _, path in pictures]
        names = [part.name for part in self._combined.parts]
        if all(map(_has_only_boxes, self._targets)) and not any(map(has_own_rules, paths)):
            # The planner has moved these already.
            for target, name, (own_size, turn, _) in zip(self._targets, names, pictures, strict=True):
                with naming(name):
                    check_frame(target, None, own_size, turn, self._rules.orient)
            result = joined(self._targets, names).select(numbers)
            result.boxes, result.source_size = np.array(boxes).reshape(-1, 4), result.source_size or size
            return result._with(size=paths[0][-1 - padded].after if len(paths[0]) > padded else size)
        moved = [self._moved(picture, *pictures[picture][:2], path, padded) for picture, path in enumerate(paths)]
        result = joined(moved, names)
        for target, layer, (own_size, *_), path in zip(
            moved, self._combined.layers.values(), pictures, paths, strict=True
        ):
            if target is not moved[0] and target.class_map is not None and layer == 0:
                shown = followed(np.ones(own_size, bool), path, False)
                shown = shown if target.class_map.ndim == 2 else shown[..., None]
                result.class_map = np.where(shown, target.class_map, result.class_map)
        return result

    def _moved(self, picture: int, size: Size, orientation: int, path: list[Move], padded: bool) -> Target:
        first, count = sum(self.box_counts[:picture]), self.box_counts[picture]
        own_path = [
            move._replace(objects=tuple(row - first for row in move.objects if first <= row < first + count))
            if isinstance(move, Dropped)
            else move
            for move in path
        ]
        target, options = self._targets[picture], self._engine.entries[0].reader.options
        with self._combined.working_on(picture) as name:
            return move_target(
                target, name, size, own_path, options=options, rules=self._rules, orientation=orientation, padded=padded
            )


def _has_only_boxes(target: Target) -> bool:
    return target.boxes is not None and target.masks is None and target.points is None and target.class_map is None
