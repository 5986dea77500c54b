"""A sample that is made of several, by a mosaic or a blend. Its parts are numbered from 0, which is its own picture."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from pixfeed._util.checks import Size
from pixfeed.engine.compiled import Compiled
from pixfeed.engine.keys import Key, random_words
from pixfeed.engine.samples import Sample, Samples
from pixfeed.engine.targets import MovingTarget, check_needs
from pixfeed.ops.following import followed
from pixfeed.ops.moves import Dropped, Move
from pixfeed.ops.programs import as_moves
from pixfeed.targets import Target
from pixfeed.targets.joining import joined
from pixfeed.targets.moving import check_target, move_target


class Combined(MovingTarget):
    at = 0  # the part that is being worked on, which an error is put down to

    def prepare(self, samples: Samples, own: Sample) -> tuple[list[Any], Any, list[tuple[int, int]]]:
        """As `PendingBatch.prepare`."""
        compiled, reader, row = self._engine.columns[0].compiled, self._engine.entries[0].reader, self._row
        key, sources, boxes = samples.key_of(row), [], []
        self._roles: list[tuple[int, int]] = []  # each part's layer, which is 1 if it is blended in, and count of boxes
        for self.at, layer in enumerate(_layers(compiled, key)):
            source, target, name = samples.part(row, self.at, own, compiled.part_count)
            if compiled.needs_boxes:
                check_needs(self._engine, target, is_one_picture=True)
            if (target is None) != (own.target is None):
                raise ValueError(f"{self._names[0]} and {name} are combined, but only one has a Target")
            if type(source) is not str and isinstance(source := reader.prepare(source, name, key), list):
                raise ValueError(f"Mosaic and DetectionMixUp take pictures, but {name} is a clip")
            its_boxes = []
            if target is not None:
                boxes += (its_boxes := check_target(target, name))
                self._targets.append(target)
                if (target.class_map is None) != (self._targets[0].class_map is None):
                    raise ValueError(f"of {[*self._names, name]}, which are put together, only some have a class_map")
            sources.append(samples.substitute(row, 0, key, name, source, self.at))
            self._names.append(name)
            self._roles.append((layer, len(its_boxes)))
        self.at = 0
        if self._targets:
            compiled.check_targets_can_follow()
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
        if planned := self.as_planned(column):
            return planned
        parts = self._native.pictures(self._row)
        paths = [[*as_moves(path), *moves] for _, _, path in parts]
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
        target, rules = self._targets[part], self._engine.columns[0].compiled.target_rules
        options = self._engine.entries[0].reader.options
        with self.working_on(part) as name:
            return move_target(target, name, size, path, options=options, rules=rules, orientation=turn, padded=padded)


def _layers(compiled: Compiled, key: Key) -> list[int]:
    """For each picture that this sample takes: 0, or 1 if it is blended in."""
    mosaic, blend = compiled.mosaic, compiled.blend
    if mosaic and mosaic.p == 1 and not blend:  # nothing is left to chance
        return [0] * 4
    chances = [(word >> 11) * 2**-53 for word in random_words(key, "parts", 3).tolist()]
    tiles = [4 if mosaic and chance < mosaic.p else 1 for chance in chances[:2]]
    return [0] * tiles[0] + [1] * (tiles[1] if blend and chances[2] < blend.p else 0)
