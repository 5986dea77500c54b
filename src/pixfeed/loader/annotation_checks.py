"""Raises at the start of a run the errors about annotations that some later sample or draw would bring."""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from pixfeed import io
from pixfeed._util.checks import Size
from pixfeed._util.extras import imported
from pixfeed.datasets.adapters import Subset
from pixfeed.datasets.base import Dataset
from pixfeed.engine.compiled import Compiled
from pixfeed.engine.engine import Engine
from pixfeed.engine.keys import Key
from pixfeed.engine.samples import BatchOptions, BatchResult
from pixfeed.errors import DecodeError
from pixfeed.loader.samples import DatasetSamples
from pixfeed.loader.unmoved import annotation_in
from pixfeed.ops.moves import Framed, Move, pixel_moves
from pixfeed.ops.programs import as_moves
from pixfeed.steps.base import Step, walk
from pixfeed.targets import Target
from pixfeed.targets.labels import SCALARS, target_in
from pixfeed.targets.moving import check_movable, move_target, naming

_HEADERS = 1000  # more would delay the start for minutes on a network's disk
_DRAWS = 32


class AnnotationChecks:
    def __init__(self, engine: Engine, options: BatchOptions) -> None:
        self._engine, self._options = engine, options
        self._is_first = True
        self._may_hold_unmoved = not options.geometry  # with it, the caller maps them
        self._movable: set[tuple[bool, bool]] = set()  # the kinds of target that have passed

    def check_orientations(self, dataset: Dataset) -> None:
        """A table's columns, and the orientations of pictures from all over an annotated dataset."""
        whole: Any = dataset.dataset if isinstance(dataset, Subset) else dataset
        rules, annotated = (
            self._compiled(0).target_rules,
            imported("pixfeed.datasets.annotated.base", "AnnotatedImages"),
        )
        if self._may_hold_unmoved and type(whole) is imported("pixfeed.datasets.table.table", "Table"):
            self._check_nothing_stays(dict.fromkeys(whole._label_columns), None)  # its array has lost their names
        if not (self._is_first and isinstance(whole, annotated) and type(whole).__getitem__ is annotated.__getitem__):
            return
        if rules.orient is not None or whole._orient:
            return
        rows = np.linspace(0, len(dataset) - 1, min(len(dataset), _HEADERS)).astype(int)
        for index in (dataset.indices[rows] if isinstance(dataset, Subset) else rows).tolist():
            with contextlib.suppress(DecodeError):  # it is reported, or skipped, in its turn
                if (header := io.info(whole._path(index))).orientation != 1:
                    (path, target), options = whole[index], self._engine.entries[0].reader.options
                    size = header.height, header.width
                    move_target(target, path, size, [], options=options, rules=rules, orientation=header.orientation)

    def check_labels(self, batch: BatchResult[DatasetSamples]) -> None:
        """The first batch's, and then each batch's first, which costs the training thread little."""
        rows = batch.rows if self._is_first else batch.rows[:1]
        self._is_first = False
        if batch.samples.has_number_labels:
            return
        for row, label in zip(rows, batch.samples.labels(rows), strict=True):
            if type(label) in SCALARS:
                continue
            with naming(batch.samples.name(row)):
                if self._may_hold_unmoved:
                    self._check_nothing_stays(label, batch.first_size if row == rows[0] else None)
                if (target := target_in(label)) and (size := batch.targets[row][0].source_size):
                    self._check_movable(target, size)

    def _check_nothing_stays(self, label: Any, size: Size | None) -> None:
        if not (found := annotation_in(label, size)):
            return
        columns = list(map(self._compiled, range(len(self._engine.columns))))
        may_apply = any(step.moves_pixels for compiled in columns for step in compiled.python_steps)
        sizes = (31, 33), size or (4096, 4099), (1024, 1027)
        drawn = (moves for compiled in columns for each in sizes for moves in _possible_moves(compiled, each))
        if may_apply or any(map(pixel_moves, drawn)):
            apply = ", and moves_pixels=False to each Apply that moves none" if may_apply else ""
            raise ValueError(
                f"its label holds annotations ({found}) that would not move with the image; put them in a "
                "pixfeed.Target(boxes=, masks=, points=, class_map=). If they are to stay in the source's "
                f"coordinates, or are no annotations, pass return_geometry=True to the loader{apply}"
            )
        self._may_hold_unmoved = False

    def _check_movable(self, target: Target, size: Size) -> None:
        kind = target.class_map is not None, target.visible is not None and bool(target.visible.any())
        if kind in self._movable or not any(kind):
            return
        for compiled in map(self._compiled, self._engine.target_columns):
            if any(step.moves_pixels for step in compiled.python_steps):
                continue  # what follows it cannot be planned
            if self._options.pad_to_multiple:
                padding = Framed((1, 1), (2, 2), (0, 0), "constant")
                check_movable(target, (1, 1), [padding], compiled.target_rules)
            expects_small = any(getattr(step, "pad_if_needed", False) for step in walk(compiled._steps))
            for each in (size, (8, 8))[: 1 + expects_small]:
                for moves in _possible_moves(compiled, each):
                    check_movable(target, each, moves, compiled.target_rules)
        self._movable.add(kind)

    def _compiled(self, column: int) -> Compiled:
        return self._engine.columns[column].compiled


def _possible_moves(compiled: Compiled, size: Size) -> Iterator[list[Move]]:
    """What some draws do to a picture of this size, with rare steps made common."""
    likelier = compiled._with_steps(_likelier(compiled._steps))
    for index in range(_DRAWS if compiled.is_random else 1):
        try:
            plans = likelier.plans(size, Key(index=index))
        except ValueError:  # the size does not suit this draw
            continue
        moves = [move for plan in plans for move in as_moves(plan.moves)]
        canvas = moves[0].before if moves else plans[0].size
        yield [Framed(size, canvas, (0, 0), "constant"), *moves] if compiled.mosaic else moves


def _likelier(steps: Any) -> Any:
    if not isinstance(steps, Step):
        return tuple(map(_likelier, steps))
    chance, nested = getattr(steps, "p", None), getattr(steps, "transforms", None)
    changes = {"p": 0.5} if isinstance(chance, float) and 0 < chance < 1 else {}
    changes |= {"transforms": _likelier(nested)} if nested else {}
    return steps._with(**changes) if changes else steps
