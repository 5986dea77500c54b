"""Python's side of a batch. The core owns the batch, and calls the methods that csrc/batch/host.h describes."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Generic

import numpy as np

import pixfeed as pf  # which imports Target and Geometry only when they are used
from pixfeed import _core
from pixfeed._util.checks import Array
from pixfeed.engine.compiled import Form, rounded_up
from pixfeed.engine.engine import Engine
from pixfeed.engine.keys import Key
from pixfeed.engine.samples import BatchOptions, BatchResult, Sample, SamplesType, unequal_shapes
from pixfeed.errors import DecodeError
from pixfeed.io.sources.arrow import unless_null
from pixfeed.io.sources.source import source_name
from pixfeed.ops.padding import check_pixel_count
from pixfeed.ops.programs import NUMPY_DTYPES, as_moves, image_error

if TYPE_CHECKING:
    from pixfeed.engine.combined import Combined
    from pixfeed.engine.targets import Annotations, MovingTarget
    from pixfeed.ops.moves import Move


class PendingBatch(Generic[SamplesType]):
    """A batch that has been given to a pool. It must be closed."""

    def __init__(
        self, pool: _core.Pool, engine: Engine, samples: SamplesType, options: BatchOptions, guess: list[Form]
    ) -> None:
        """With a right `guess` at the forms, no thread has to stop and ask for the batch's memory."""
        self.engine, self.samples, self._options = engine, samples, options
        self.read_batch, self.fetch = samples.read_batch, samples.fetch
        self.forms: list[Form] = []
        self._images: list[Array] = []
        self._errors: dict[int, BaseException] = {}
        self._clips: set[int] = set()  # the rows that have one
        self._combined: dict[int, Combined] = {}
        self._targets: dict[int, MovingTarget] = {}
        self._moved: dict[int, list[pf.Target]] = {}
        self._result: BatchResult[SamplesType] | None = None
        if options.geometry:
            engine.check_geometry_known()
        layout = "separate" if samples.outputs else "padded" if options.pad_to_multiple else "stacked"
        self._native = _core.Batch(
            pool,
            self,
            engine.native_entries,
            engine.native_columns,
            samples.sources,
            engine.takes_bare_sources,
            samples.key,
            samples.indices,
            _core.Layout[layout],
            options.finish is not None,
            options.geometry,
            None if samples.column is None else (samples.column.buffers, samples.column.spans),
        )
        try:
            for row, outputs in enumerate(samples.outputs or ()):
                self._native.set_outputs(row, outputs)
            self._native.start(guess if layout == "stacked" else [])
        except BaseException:
            self.close()
            raise

    def result(self, work: bool) -> BatchResult[SamplesType]:
        """Waits for it, and raises the first error in the rows' order that is not tolerated."""
        while not self._native.wait(work):  # each call returns within a moment, which lets signals through
            pass
        return self._result or self._collected()

    def close(self) -> None:
        self._native.close()
        self._errors.clear()  # their tracebacks refer to this object

    # What the core calls, on any thread.

    def prepare(self, row: int, fetched: Any) -> tuple[list[Any], Annotations | None, list[tuple[int, int]]]:
        """For each entry a source, or a list of frames or parts; what the planner needs of a target; and any roles."""
        from pixfeed.engine import combined, targets  # slow to import, and plain files never come here

        source, target = fetched if isinstance(fetched, Sample) else (fetched, None)
        if self.engine.part_count:
            parts = self._combined[row] = combined.Combined(self.engine, self._native, row)
            if target is not None:
                self._targets[row] = parts
            return parts.prepare(self.samples, Sample(source, target))
        sources = self.engine.entry_sources(source)
        targets.check_needs(self.engine, target, is_one_picture=source is sources[0])
        annotations = None
        if target is not None:
            self._targets[row] = targets.MovingTarget(self.engine, self._native, row)
            annotations = self._targets[row].start(target, self.samples.name(row))
        entries = []
        for number, (entry, each) in enumerate(zip(self.engine.entries, sources, strict=False)):
            name, each = self._name(row, number, each), unless_null(each) if self.samples.takes_nulls else each
            # Aligned clips take the same frames.
            prepared = entry.reader.prepare(each, name, self._key(row, 0 if self.engine.is_aligned else number))
            substitute = functools.partial(self.samples.substitute, row, number, self._key(row, number), name)
            if isinstance(prepared, list):
                self._clips.add(row)
            entries.append(list(map(substitute, prepared)) if isinstance(prepared, list) else substitute(prepared))
        return entries, annotations, []

    def load(self, row: int, entry: int, frame: int, source: Any, data: bytes | None, decode: bool) -> Any:
        """`data` is what the core read of the source, and `decode` says that it cannot decode the bytes."""
        reader, name = self.engine.entries[entry].reader, self._name(row, entry, source)
        if row in self._clips and isinstance(source, str):  # one file of a list or folder of frames
            name = source_name(source)
        with self._combined[row].working_on(frame) if row in self._combined else contextlib.nullcontext(name) as name:
            return reader.load(source if data is None else data, name, self._key(row, entry), decode=decode)

    def run_step(
        self, row: int, column: int, frame: int, number: int, seed: int, data: Any, form: Form
    ) -> tuple[Array, Annotations | None]:
        compiled = self.engine.columns[column].compiled
        step, pixels = compiled.python_steps[number], np.asarray(data).view(NUMPY_DTYPES[form[2]])
        pixels = pixels.reshape(*form[0], form[1])
        moving = self._targets.get(row) if step._takes_target and column in self.engine.target_columns else None
        if moving is None:
            return step._run(pixels, pf.Target() if step._takes_target else None, seed, compiled.is_native)[0], None
        moves = as_moves(self._native.moves(row, column, frame))
        target = moving.after(column, frame, *self._native.source(row, column), moves)
        pixels, changed = step._run(pixels, target, seed, compiled.is_native)
        changed = changed._with(size=pixels.shape[:2], source_size=target.source_size)
        return pixels, moving.replace(column, frame, changed, pixels.shape[:2], len(moves))

    def move_target(self, row: int) -> None:
        moving, padded = self._targets[row], bool(self._options.pad_to_multiple)
        self._moved[row] = [
            moving.as_planned(column)
            or moving.after(column, 0, *self._native.source(row, column), self._moves(row, column), padded=padded)
            for column in self.engine.target_columns
        ]

    def judge(self, row: int, error: BaseException) -> _core.Verdict:
        if not isinstance(error, Exception):  # Ctrl-C does not wait for the earlier rows
            raise error
        if row in self._combined and self.samples.replace_part(row, self._combined[row].at, error):
            return _core.Verdict.retry
        with contextlib.suppress(Exception):  # a frozen exception, for one, takes no note
            error = image_error(self.samples.name(row), self.samples.blame(row, error))
            if isinstance(error, DecodeError):
                error.index = self.samples.index(row)
            elif note := self.samples.note(row):
                error.add_note(note)
        self._errors[row] = error
        if self._options.on_error == "raise" or not isinstance(error, DecodeError):
            return _core.Verdict.fail
        # A traceback would keep the file's bytes alive for as long as the error is kept.
        error.__context__ = error.__cause__ = error.__traceback__ = None
        return _core.Verdict.skip

    def allocate(self, rows: int, forms: list[Form]) -> list[Array]:
        self.forms, self._images, views = [], [], []
        for column, (size, channels, dtype, frames) in zip(self.engine.columns, forms, strict=True):
            if self._options.pad_to_multiple:
                size = rounded_up(size, self.engine.multiple(column, self._options.pad_to_multiple))
                check_pixel_count(*size, self.engine.entries[column.entry].reader.options.max_pixels)
            images = self._options.allocate((rows, *column.compiled.shape(size, channels, frames)), NUMPY_DTYPES[dtype])
            self.forms.append((size, channels, dtype, frames))
            self._images.append(images)
            views.append(column.compiled.as_frames(images))
        return views

    def finish(self) -> None:
        result = self._collected()
        result.finished = self._options.finish and self._options.finish(result)
        self._result = result

    def _key(self, row: int, entry: int) -> Key:
        return self.samples.key_of(row)._replace(view=self.engine.columns[entry].view if entry else 0)

    def _name(self, row: int, entry: int, source: Any) -> str:
        if not self.engine.names:
            return self.samples.name(row)
        own = source_name(source)
        return f"{self.engine.names[entry]!r} of {self.samples.name(row)}" if own.startswith("<") else own

    def _collected(self) -> BatchResult[SamplesType]:
        rows: Sequence[int] = range(len(self.samples.sources))
        failures: list[tuple[int, DecodeError]] = []
        if not self._native.is_whole:
            rows, failures = self._sound_rows()
            before, fills = self.forms, self._options.on_error == "fill"
            if rows and not self.samples.outputs:
                places = range(len(self.samples.sources)) if fills else rows
                self._native.assemble([-1 if row in self._errors else row for row in places])
                rows = places
            else:
                self._images = []
            if self.forms != before:  # a row that failed late had set the padded size
                for row in self._moved:
                    self.move_target(row)
        columns = range(len(self._images) if self._options.geometry else 0)
        geometries = [[None if row in self._errors else self._geometry(row, k) for row in rows] for k in columns]
        size = self._native.source(rows[0], 0)[0] if rows and rows[0] not in self._errors else None
        return BatchResult(self.samples, self._images, rows, failures, geometries, self._moved, first_size=size)

    def _sound_rows(self) -> tuple[list[int], list[tuple[int, DecodeError]]]:
        """The rows that ran, and those whose errors were tolerated."""
        rows, failures, fatal = [], [], None
        for row in range(self._native.last_row + 1):
            if (error := self._errors.get(row)) is None:
                rows.append(row)
            elif self._options.on_error != "raise" and isinstance(error, DecodeError):
                failures.append((row, error))
            else:
                fatal = error
        if not self.samples.outputs and (other := self._native.first_unlike(rows)) is not None:
            pairs = ([self._described(row, k) for row in (rows[0], other)] for k in range(len(self.engine.columns)))
            raise unequal_shapes(*next(pair for pair in pairs if pair[0][1:] != pair[1][1:]))
        if fatal:
            raise fatal
        return rows, failures

    def _described(self, row: int, column: int) -> tuple[str, tuple[int, ...], Any]:
        size, channels, dtype, frames = self._native.form(row, column)
        return self.samples.name(row), self.engine.columns[column].compiled.shape(size, channels, frames), dtype.name

    def _geometry(self, row: int, column: int) -> pf.Geometry:
        return pf.Geometry(self._native.source(row, column)[0], self._moves(row, column))

    def _moves(self, row: int, column: int) -> list[Move]:
        records = self._native.moves(row, column)
        if self._options.pad_to_multiple:
            records.append(("Framed", self._native.form(row, column)[0], self.forms[column][0], (0, 0), "constant"))
        return as_moves(records)
