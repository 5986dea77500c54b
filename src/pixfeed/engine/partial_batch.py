"""A batch in the making: the tasks that the engine hands to Python, and collecting the result."""

import contextlib
import os
import time
from collections.abc import Sequence
from typing import Any, Generic, NamedTuple

import numpy as np

from pixfeed import _core
from pixfeed._core import Need
from pixfeed._util.checks import Array, Size
from pixfeed.engine.compiled import NO_BOXES, Compiled, Shape, ValueTable, rounded_up
from pixfeed.engine.jobs import UNFETCHED, Batching, Filled, JobsType, unequal_shapes
from pixfeed.engine.sources import Decoded, Reader, is_small
from pixfeed.errors import DecodeError
from pixfeed.io.file_range import FileRange
from pixfeed.io.source import unwrapped
from pixfeed.ops.moves import Framed, Move
from pixfeed.ops.padding import check_pixel_count
from pixfeed.ops.programs import NUMPY_DTYPES, UINT8, as_moves, image_error
from pixfeed.targets.geometry import Geometry
from pixfeed.targets.moving import check_target, move_target

Forms = list[tuple[Shape, np.dtype[Any]]]  # of one row, for each program

# Beside a thread that runs Python, each turn with the GIL costs a wait of 5 ms. So one turn fetches for this long.
_FETCH_SECONDS = 0.004
_UNCHANGING = (str, bytes, os.PathLike, FileRange, Decoded)


class Part(NamedTuple):
    """One array of each batch. With a `table`, uint8 sources go through `compiled`, and any others through `whole`."""

    compiled: Compiled
    whole: Compiled
    table: ValueTable | None = None


class PartialBatch(Generic[JobsType]):
    def __init__(
        self, pool: _core.Pool, jobs: JobsType, parts: Sequence[Part], reader: Reader, batching: Batching, guess: Forms
    ) -> None:
        """With a right `guess` at the forms, no thread has to stop and ask for the batch's memory."""
        self.jobs, self._parts, self._reader, self._batching = jobs, parts, reader, batching
        self.forms: Forms = []
        self._images: list[Array] = []
        self._errors: dict[int, BaseException] = {}  # by row; -1 is for the batch as a whole
        self._filled: Filled[JobsType] | None = None
        layout = _core.Layout.padded if batching.pad_to_multiple else jobs.layout
        programs, finishes = [part.compiled.program for part in parts], batching.finish is not None
        self.native = _core.Batch(pool, reader.native, programs, jobs.sources, jobs.key, jobs.numbers, layout, finishes)
        self._need_boxes = any(part.compiled.needs_boxes for part in parts)
        if self._need_boxes and any(source is not UNFETCHED for source in jobs.sources):
            raise ValueError(NO_BOXES)
        jobs.prepare(self.native)
        if guess and layout is _core.Layout.stacked:
            self._allocate(guess, guess=True)

    def perform(self, need: Need, row: int) -> None:
        """Does one task. An error is kept for `collect`; one that is no Exception, such as Ctrl-C, is also raised."""
        deadline = time.perf_counter() + _FETCH_SECONDS
        while True:
            try:
                _TASKS[need](self, row)
            except BaseException as error:
                self._fail(-1 if need in (Need.output, Need.finish) else row, error)
                if not isinstance(error, Exception):
                    raise
            if need not in (Need.fetch, Need.follow) or time.perf_counter() > deadline:
                return
            if (following := self.native.take_another(need)) is None:
                return
            row = following

    def _fetch(self, row: int) -> None:
        source = self.jobs.fetch(row)
        self._take_target(row)
        if not isinstance(source, _UNCHANGING):
            if not is_small(source := unwrapped(source)):
                return self._run(row, source)  # now, since a dataset may reuse its buffer for the next sample
            source = self._reader.snapshot(source, self.jobs.name(row))
        self.jobs.sources[row] = source
        if self._is_deep(source) or not self.native.give(row, source, False):
            self._run(row, source)
        return None

    def _take_target(self, row: int) -> None:
        target = self.jobs.target(row)
        if self._need_boxes and (target is None or target.boxes is None):
            raise ValueError(NO_BOXES)
        if target is not None:
            for part in self._parts:
                part.compiled.check_geometry_known()
            check_target(target, self.jobs.name(row))
            self.native.set_target(row, [] if target.boxes is None else target.boxes.tolist())

    def _follow(self, row: int) -> None:
        self._move_target(row, self._images)
        self.native.set_followed(row)

    def _move_target(self, row: int, images: list[Array]) -> None:
        if (target := self.jobs.target(row)) is None:
            return
        sample = target, self.jobs.name(row), self.native.source_size(row)
        options, padded = self._reader.options, bool(self._batching.pad_to_multiple)
        self.jobs.moved[row] = [
            move_target(
                *sample, self._moves(row, k, each), options=options, rules=part.whole.target_rules, padded=padded
            )
            for k, (part, each) in enumerate(zip(self._parts, images, strict=True))
        ]

    def _load(self, row: int) -> None:
        self._run(row, self.jobs.sources[row])

    def _decode(self, row: int) -> None:
        self._run_decoded(row, self.native.file_bytes(row) or self.jobs.sources[row])

    def _run(self, row: int, source: Any) -> None:
        source = self._reader.load(source, self.jobs.name(row))
        if self._is_deep(source) or not self.native.give(row, source, True):
            self._run_decoded(row, source)

    def _run_decoded(self, row: int, source: Any) -> None:
        if not isinstance(source, Decoded):
            source = self._reader.decode(self._reader.open(source, self.jobs.name(row)), self.jobs.key_of(row))
        if self._is_deep(source):
            self.native.set_programs(row, [part.whole.program for part in self._parts])
        self.native.give(row, source, True)

    def _is_deep(self, source: Any) -> bool:
        """Whether it has values that a table of 256 cannot finish."""
        return isinstance(source, Decoded) and source.pixels.dtype != UINT8 and any(part.table for part in self._parts)

    def _apply(self, row: int) -> None:
        native = self._reader.mode == "native"
        applied = [
            reached and part.compiled.applies[reached[0]]._run(self._own_pixels(row, k), reached[1], native)
            for k, (part, reached) in enumerate(zip(self._parts, self.native.applies(row), strict=True))
        ]
        self.native.resume(row, applied)

    def _report(self, row: int) -> None:
        self.native.raise_error(row)

    def _output(self, _: int) -> None:
        forms = zip(self._parts, self.native.wanted_forms(), strict=True)
        self._allocate([(part.compiled.shape(self._padded(f[0]), f[1]), NUMPY_DTYPES[f[2]]) for part, f in forms])

    def _finish(self, _: int) -> None:
        filled = self._collected()
        filled.finished = self._batching.finish and self._batching.finish(filled)
        self._filled = filled
        self.native.set_finished()

    def _allocate(self, forms: Forms, guess: bool = False) -> None:
        self.forms, count = forms, len(self.jobs.sources)
        self._images = [self._batching.allocate((count, *shape), dtype) for shape, dtype in forms]
        views = [part.compiled.as_rgb_hwc(each) for part, each in zip(self._parts, self._images, strict=True)]
        self.native.set_outputs(views, guess)

    def _padded(self, size: Size) -> Size:
        if multiple := self._batching.pad_to_multiple:
            size = rounded_up(size, multiple)
            check_pixel_count(*size, self._reader.options.max_pixels)
        return size

    def _fail(self, row: int, error: BaseException) -> None:
        if row < 0:
            self._errors[row] = error
            return self.native.cancel()
        # A row that is never settled would hang its batch, and a frozen exception, for one, takes no note.
        with contextlib.suppress(Exception):
            error = image_error(self.jobs.name(row), error)
            if isinstance(error, Exception) and not isinstance(error, DecodeError) and (note := self.jobs.note(row)):
                error.add_note(note)
        if skipped := self._batching.skip and isinstance(error, DecodeError):
            # A traceback would keep the file's bytes alive for as long as the error is kept.
            error.__context__ = error.__cause__ = error.__traceback__ = None
        self._errors[row] = error
        return self.native.fail(row, not skipped)

    def collect(self) -> Filled[JobsType]:
        """Once the engine is done. Raises the first error in the rows' order that is not skipped."""
        try:
            if -1 in self._errors:
                raise self._errors[-1]
            return self._filled or self._collected()
        finally:
            self._errors.clear()  # their tracebacks refer to this object

    def _collected(self) -> Filled[JobsType]:
        last_row, is_whole = self.native.outcome()
        if is_whole:
            return self._result(self._images, range(last_row + 1), [])
        kept: dict[int, list[Array]] = {}
        failures = []
        for row in range(last_row + 1):
            if (error := self._errors.get(row)) is None:
                kept[row] = [self._row(row, k) for k in range(len(self._images))]
                self._check_alike(next(iter(kept)), row, kept)
            elif self._batching.skip and isinstance(error, DecodeError):
                failures.append((row, error))
            else:
                raise error
        columns = zip(self._parts, zip(*kept.values(), strict=True), strict=False)
        images = [self._packed(part, rows) for part, rows in columns]
        if any(new.shape[1:] != old.shape[1:] for new, old in zip(images, self._images, strict=False)):
            for row in kept.keys() & self.jobs.moved.keys():  # a row that failed late had set the padded size
                self._move_target(row, images)
        return self._result(images, list(kept), failures)

    def _own_pixels(self, row: int, k: int) -> Array:
        size, channels, dtype = self.native.form(row, k)
        return np.asarray(self.native.take_pixels(row, k)).view(NUMPY_DTYPES[dtype]).reshape(*size, channels)

    def _row(self, row: int, k: int) -> Array:
        compiled = self._parts[k].compiled
        if self.native.has_pixels(row, k):
            return compiled.from_rgb_hwc(self._own_pixels(row, k))
        height, width = self.native.form(row, k)[0]
        return compiled.from_rgb_hwc(compiled.as_rgb_hwc(self._images[k][row])[:height, :width])

    def _check_alike(self, first: int, second: int, kept: dict[int, list[Array]]) -> None:
        for k, (part, a, b) in enumerate(zip(self._parts, kept[first], kept[second], strict=False)):
            same_channels = self.native.form(first, k)[1] == self.native.form(second, k)[1]
            same_shape = same_channels if self._batching.pad_to_multiple else a.shape == b.shape
            if not same_shape or (a.dtype != b.dtype and not part.table):
                raise unequal_shapes((self.jobs.name(first), a), (self.jobs.name(second), b))

    def _packed(self, part: Part, rows: Sequence[Array]) -> Array:
        """A new batch without the rows that failed, which may also have set the first one's shape."""
        if (table := part.table) and any(row.dtype != UINT8 for row in rows):
            rows = [table.values[row + table.offsets] if row.dtype == UINT8 else row for row in rows]
        images = [part.compiled.as_rgb_hwc(row) for row in rows]
        size = self._padded((max(len(each) for each in images), max(each.shape[1] for each in images)))
        packed = self._batching.allocate((len(rows), *part.compiled.shape(size, images[0].shape[2])), rows[0].dtype)
        for place, image in zip(part.compiled.as_rgb_hwc(packed), images, strict=True):
            height, width, _ = image.shape
            place[:height, :width] = image
            place[height:] = place[:, width:] = np.zeros((), place.dtype)
        return packed

    def _result(self, images: list[Array], rows: Sequence[int], failures: list[Any]) -> Filled[JobsType]:
        wanted = images if self._batching.geometry else []
        geometries = [[self._geometry(row, k, each) for row in rows] for k, each in enumerate(wanted)]
        return Filled(self.jobs, images, rows, failures, geometries)

    def _geometry(self, row: int, k: int, images: Array) -> Geometry:
        return Geometry(self.native.source_size(row), self._moves(row, k, images))

    def _moves(self, row: int, k: int, images: Array) -> list[Move]:
        moves, size = as_moves(self.native.moves(row, k)), self.native.form(row, k)[0]
        if self._batching.pad_to_multiple:
            _, height, width, _ = self._parts[k].compiled.as_rgb_hwc(images).shape
            moves.append(Framed(size, (height, width), (0, 0), "constant"))
        return moves


_TASKS = {need: getattr(PartialBatch, f"_{need.name}") for need in Need}
