"""Calling a pipeline on one source, a list or a stream: the arguments and results that Pipeline and Views share."""

import contextlib
import warnings
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pixfeed._util import checks, tensors
from pixfeed._util.checks import Array
from pixfeed._util.threads import thread_count
from pixfeed.engine.engine import Allocate, Batching, Engine, Filled, Jobs, Shape, in_groups
from pixfeed.engine.jobs import AnnotatedJob
from pixfeed.engine.keys import resolve_seed
from pixfeed.engine.sources import STABLE_COLLECTIONS
from pixfeed.errors import DecodeWarning
from pixfeed.io.source import unwrapped
from pixfeed.pipeline import arguments
from pixfeed.targets import Target


@dataclass(frozen=True, eq=False)
class Batch:
    """One batch of a stream. Row k of `images` is input number `indices[k]`; `errors` holds (number, error) pairs.

    With `return_geometry`, `geometries` has each row's Geometry. From Views, it and `images` hold one for each view.
    """

    images: Any
    indices: NDArray[np.int64]
    errors: list[tuple[int, Exception]]
    geometries: Any = field(default=None, kw_only=True)


class Call:
    """The options of one call. Results hold an entry for each program, or with `lone` are that of the only one."""

    def __init__(
        self, engine: Engine, lone: bool, source_channels: str, source_layout: str, to: tensors.To, geometry: bool
    ) -> None:
        self._engine, self._lone, self._to, self._geometry = engine, lone, to, geometry
        self._reader, self._source_layout = engine.reader(source_channels, source_layout), source_layout
        tensors.check_to(to)
        if geometry:
            engine.check_geometry_known()

    def one(self, source: Any, seed: Any, out: Any = None) -> Any:
        key = arguments.sample_key(seed) if self._engine.is_random or seed is not None else ""
        first = self._engine.programs[0]
        if self._lone and out is None and not (self._geometry or first.applies or first.needs_boxes):
            result, source = self._engine.try_alone(source, key, self._reader)
            if result is not None:
                return tensors.handed_over(result, self._to)
        arguments.check_one_source(source)
        sources, made = [source], []
        if out is not None:
            sources = _apart_from(target := tensors.as_array("out", out), sources)

        def allocate(shape: Shape, dtype: np.dtype[Any]) -> Array:
            made.append(np.empty(shape[1:], dtype) if out is None else arguments.output_array(target, shape[1:], dtype))
            return made[-1][None]

        filled = self._engine.fill(Jobs(sources, key), self._reader, Batching(1, allocate, geometry=self._geometry))
        images = self._handed_over(made) if out is None else self._returned(out, target)
        return (images, self._per_program([each[0] for each in filled.geometries])) if self._geometry else images

    def annotated(self, source: Any, target: Any, seed: Any) -> tuple[Any, Any]:
        arguments.check_one_source(source)
        if not isinstance(target, Target):
            raise TypeError(f"target must be a Target, as in Target(boxes=..., labels=...); got {checks.shown(target)}")
        job = AnnotatedJob(source, target, arguments.sample_key(seed))
        filled = self._engine.fill(job, self._reader, Batching())
        return self._handed_over([each[0] for each in filled.images]), self._per_program(job.moved[0])

    def batch(self, sources: Any, out: Any, threads: Any, seed: Any, on_error: Any, pad_to_multiple: Any) -> Any:
        batching, key = self._batching(threads, on_error, pad_to_multiple), f"{resolve_seed(seed)},0,"
        taken = list(self._taken("sources", sources))
        if out is not None:
            taken = _apart_from(target := tensors.as_array("out", out), taken)
            batching = batching._replace(allocate=_rows_of(target, len(taken), batching.skip))
        jobs = Jobs(taken, key, range(len(taken)))
        filled = self._engine.fill(jobs, self._reader, batching) if taken else Filled(jobs, [], [], [], [])
        for _, error in filled.failures:
            warnings.warn(f"skipped {error}", DecodeWarning, stacklevel=3)
        if out is None:
            images = self._handed_over(filled.images or self._engine.empty_batch(batching.pad_to_multiple))
        else:
            if filled.images or not taken:
                (made,) = filled.images or self._engine.empty_batch(batching.pad_to_multiple)
                arguments.output_array(target, (len(taken), *made.shape[1:]), made.dtype)
            images = self._returned(out, target)
            images = images[: len(filled.rows)] if filled.failures else images
        return (images, self._geometries(filled)) if self._geometry else images

    def stream(
        self, iterable: Any, batch_size: Any, threads: Any, seed: Any, on_error: Any, pad_to_multiple: Any
    ) -> Generator[Batch, None, None]:
        sources = self._taken("iterable", iterable)
        groups = numbered_jobs(sources, checks.integer("batch_size", batch_size, least=1), resolve_seed(seed))
        batching = self._batching(threads, on_error, pad_to_multiple)
        return self._streamed(self._engine.fill_ahead(groups, self._reader, batching), batching.pad_to_multiple)

    def map(self, sources: Any, threads: Any, seed: Any) -> Generator[Any, None, None]:
        groups = numbered_jobs(self._taken("sources", sources), 1, resolve_seed(seed))
        return self._mapped(self._engine.fill_ahead(groups, self._reader, self._batching(threads, "raise", None)))

    def _streamed(
        self, batches: Generator[Filled[Jobs], None, None], multiple: int | None
    ) -> Generator[Batch, None, None]:
        with contextlib.closing(batches):
            for filled in batches:
                numbers = filled.jobs.numbers or ()
                yield Batch(
                    self._handed_over(filled.images or self._engine.empty_batch(multiple)),
                    np.array(numbers, np.int64)[list(filled.rows)],
                    [(numbers[row], error) for row, error in filled.failures],
                    geometries=self._geometries(filled) if self._geometry else None,
                )

    def _mapped(self, batches: Generator[Filled[Jobs], None, None]) -> Generator[Any, None, None]:
        with contextlib.closing(batches):
            for filled in batches:
                images = self._handed_over([each[0] for each in filled.images])
                yield (images, self._per_program([each[0] for each in filled.geometries])) if self._geometry else images

    def _batching(self, threads: Any, on_error: Any, pad_to_multiple: Any) -> Batching:
        skip, multiple = arguments.skips_errors(on_error), arguments.checked_multiple(pad_to_multiple)
        return Batching(thread_count(threads), np.empty, skip, multiple, self._geometry)

    def _taken(self, name: str, sources: Any) -> Iterable[Any]:
        """An iterator may reuse or close what it has yielded, so that is taken as it is at that moment."""
        sources = arguments.checked_sources(name, sources, self._source_layout)
        return sources if isinstance(sources, STABLE_COLLECTIONS) else map(self._reader.snapshot, sources)

    def _handed_over(self, arrays: list[Array]) -> Any:
        return self._per_program([tensors.handed_over(array, self._to) for array in arrays])

    def _returned(self, out: Any, target: Array) -> Any:
        """`out` itself, unless a tensor was asked for and it is not one."""
        return out if self._to == "numpy" or tensors.is_torch(out) else tensors.handed_over(target, self._to)

    def _geometries(self, filled: Filled[Jobs]) -> Any:
        return self._per_program(filled.geometries or [[] for _ in self._engine.programs])

    def _per_program(self, results: list[Any]) -> Any:
        return results[0] if self._lone else results


def numbered_jobs(sources: Iterable[Any], size: int, seed: int) -> Iterator[Jobs]:
    for number, group in enumerate(in_groups(sources, size)):
        yield Jobs(group, f"{seed},0,", range(number * size, number * size + len(group)))


def _apart_from(out: Any, sources: list[Any]) -> list[Any]:
    """The sources, with a copy of any that writing to `out` would change."""
    if not isinstance(out, np.ndarray):
        return sources
    arrays = (unwrapped(each) if hasattr(each, "__dlpack__") else each for each in sources)
    return [each.copy() if isinstance(each, np.ndarray) and np.may_share_memory(each, out) else each for each in arrays]


def _rows_of(out: Any, count: int, skip: bool) -> Allocate:
    """Where sources were skipped, the rest are moved up to the first rows."""

    def allocate(shape: Shape, dtype: np.dtype[Any]) -> Array:
        if skip and isinstance(out, np.ndarray) and out.shape[:1] == (count,) and out.shape[1:] != shape[1:]:
            return np.empty(shape, dtype)  # the file that set this shape may yet turn out to be damaged
        return arguments.output_array(out, (count, *shape[1:]), dtype)[: shape[0]]

    return allocate
