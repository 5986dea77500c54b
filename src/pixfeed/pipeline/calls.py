"""Calling a pipeline on one source, a list or a stream: the arguments and results that pipelines and groups share."""

import contextlib
import dataclasses
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator
from typing import Any, Literal, get_args

import numpy as np

import pixfeed as pf
from pixfeed import _core
from pixfeed._util import checks, tensors
from pixfeed._util.checks import Array
from pixfeed._util.extras import require
from pixfeed._util.threads import thread_count
from pixfeed.engine.compiled import Shape
from pixfeed.engine.engine import Engine
from pixfeed.engine.keys import Key, resolve_seed
from pixfeed.engine.results import Batch
from pixfeed.engine.running import in_groups, run_ahead, run_alone, run_batch
from pixfeed.engine.samples import Allocate, BatchOptions, BatchResult, Sample, Samples
from pixfeed.engine.sources import STABLE_COLLECTIONS
from pixfeed.errors import DecodeWarning
from pixfeed.io.sources.arrow import ArrowColumn, as_rows, tensor_column
from pixfeed.pipeline import arguments

OnBadFile = Literal["raise", "skip", "fill"]
BatchTo = Literal["numpy", "torch", "arrow"]
_ON_BAD_FILE, _NO_DRAWS = get_args(OnBadFile), Key()
_Results = Generator[BatchResult[Samples], None, None]


class Call:
    """The options of one call."""

    def __init__(self, engine: Engine, source_channels: str, source_layout: str, to: BatchTo, geometry: bool) -> None:
        self._engine, self._to, self._geometry = engine.for_arrays(source_channels, source_layout), to, geometry
        self._source_layout = source_layout
        if to != "numpy" and checks.choice("to", to, get_args(BatchTo)) == "torch":
            tensors.check_to(to)
        elif to == "arrow":
            require("pyarrow", "parquet", "to='arrow'")
        if geometry:
            engine.check_geometry_known()

    def one(self, source: Any, seed: Any, out: Any = None) -> Any:
        engine = self._engine
        key = arguments.sample_key(seed) if engine.is_random or seed is not None else _NO_DRAWS
        if engine.needs_only_the_core and out is None and not self._geometry:
            image, source = run_alone(engine, source, key)
            if image is not None:
                return self._picture(image)
        arguments.check_one_source(source, self._engine.has_clip_step or self._engine.part_count > 0)
        sources, made = [source], []
        if out is not None:
            _copy_overlapping(sources, target := self._out_array(out))

        def allocate(shape: Shape, dtype: np.dtype[Any]) -> Array:
            made.append(np.empty(shape[1:], dtype) if out is None else arguments.output_array(target, shape[1:], dtype))
            return made[-1][None]

        result = run_batch(engine, Samples(sources, key), BatchOptions(1, allocate, geometry=self._geometry))
        images = self._pictures(made) if out is None else self._returned(out, target, self._picture)
        return (images, engine.arranged([each[0] for each in result.geometries])) if self._geometry else images

    def annotated(self, source: Any, target: Any, seed: Any) -> tuple[Any, Any]:
        arguments.check_one_source(source, self._engine.has_clip_step or self._engine.part_count > 0)
        targets = target if self._engine.part_count and type(target) in (list, tuple) else [target]
        if not all(isinstance(each, pf.Target) for each in targets):
            raise TypeError(f"target must be a Target, as in Target(boxes=..., labels=...); got {checks.shown(target)}")
        result = run_batch(self._engine, Samples([Sample(source, target)], arguments.sample_key(seed)), BatchOptions())
        return self._pictures([each[0] for each in result.images]), self._engine.arranged_targets(result.targets[0])

    def batch(self, sources: Any, out: Any, threads: Any, seed: Any, on_error: Any, pad_to_multiple: Any) -> Any:
        options, taken = self._options(threads, on_error, pad_to_multiple), self._taken("sources", sources)
        taken = taken if isinstance(taken, ArrowColumn) else list(taken)
        if out is not None:
            if on_error == "skip":
                raise ValueError("on_error='skip' would shift the rows of out; pass on_error='fill', which keeps them")
            _copy_overlapping(taken, target := self._out_array(out))
            options = options._replace(allocate=_rows_of(target, on_error == "fill"))
        samples = _samples(taken, 0, resolve_seed(seed), on_error)
        result = run_batch(self._engine, samples, options) if taken else BatchResult(samples, [], [], [])
        batch = self._as_batch(result, options)
        if out is not None:
            made = arguments.output_array(target, result.images[0].shape, result.images[0].dtype)
            if not np.may_share_memory(made, result.images[0]):  # no file was sound
                made[...] = result.images[0]
            batch = dataclasses.replace(batch, images=self._returned(out, target, self._rows))
        if on_error == "fill":
            return batch
        for _, error in result.failures:
            warnings.warn(f"skipped {error}", DecodeWarning, stacklevel=3)
        return (batch.images, batch.geometries) if self._geometry else batch.images

    def stream(
        self, iterable: Any, batch_size: Any, threads: Any, seed: Any, on_error: Any, pad_to_multiple: Any
    ) -> Generator[Batch, None, None]:
        sources = self._taken("iterable", iterable)
        groups = _numbered(sources, checks.integer("batch_size", batch_size, least=1), resolve_seed(seed), on_error)
        options = self._options(threads, on_error, pad_to_multiple)
        return self._streamed(run_ahead(self._engine, groups, options), options)

    def map(self, sources: Any, threads: Any, seed: Any) -> Generator[Any, None, None]:
        groups = _numbered(self._taken("sources", sources), 1, resolve_seed(seed), "raise")
        return self._mapped(run_ahead(self._engine, groups, self._options(threads, "raise", None)))

    def _streamed(self, results: _Results, options: BatchOptions) -> Generator[Batch, None, None]:
        with contextlib.closing(results):
            for result in results:
                yield self._as_batch(result, options)

    def _mapped(self, results: _Results) -> Generator[Any, None, None]:
        with contextlib.closing(results):
            for result in results:
                images = self._pictures([each[0] for each in result.images])
                yield (
                    (images, self._engine.arranged([each[0] for each in result.geometries]))
                    if self._geometry
                    else images
                )

    def _as_batch(self, result: BatchResult[Samples], options: BatchOptions) -> Batch:
        numbers = result.samples.indices
        if not result.images:
            result.rows = range(len(numbers) if options.on_error == "fill" else 0)
            empty = self._engine.empty_batch(options.pad_to_multiple)
            result.images = [np.zeros((len(result.rows), *each.shape[1:]), each.dtype) for each in empty]
            result.geometries = [[None] * len(result.rows) for _ in empty]
        return Batch(
            self._engine.arranged(list(map(self._rows, result.images))),
            numbers[list(result.rows)] if result.failures else numbers,
            [(numbers.item(row), error) for row, error in result.failures],
            geometries=self._engine.arranged(result.geometries) if self._geometry else None,
        )

    def _options(self, threads: Any, on_error: Any, pad_to_multiple: Any) -> BatchOptions:
        checks.choice("on_error", on_error, _ON_BAD_FILE)
        multiple = arguments.checked_multiple(pad_to_multiple)
        return BatchOptions(thread_count(threads), np.empty, on_error, multiple, self._geometry)

    def _taken(self, name: str, sources: Any) -> Iterable[Any]:
        """An iterator may reuse or close what it has yielded, so that is taken as it is at that moment."""
        if isinstance(sources := as_rows(sources), ArrowColumn):
            return sources
        sources = arguments.checked_sources(
            name, sources, self._source_layout, self._engine.columns[0].compiled.channels
        )
        return sources if isinstance(sources, STABLE_COLLECTIONS) else map(self._engine.snapshot, sources)

    def _out_array(self, out: Any) -> Any:
        if self._engine.names or self._engine.gives_list:
            raise TypeError("out is for the one array that a Pipeline gives, but Views and Aligned give several")
        return tensors.as_array("out", out)

    def _rows(self, batch: Array) -> Any:
        return tensor_column(batch) if self._to == "arrow" else tensors.handed_over(batch, self._to)

    def _picture(self, array: Array) -> Any:
        if self._to == "arrow":
            raise ValueError("to='arrow' gives a column, so it is only for batch and stream")
        return tensors.handed_over(array, self._to)

    def _pictures(self, arrays: list[Array]) -> Any:
        return self._engine.arranged(list(map(self._picture, arrays)))

    def _returned(self, out: Any, target: Array, convert: Callable[[Array], Any]) -> Any:
        """`out` itself, unless another kind of result was asked for."""
        return out if self._to == "numpy" or (self._to == "torch" and tensors.is_torch(out)) else convert(target)


def _samples(sources: Any, first: int, seed: int, on_error: str) -> Samples:
    samples = Samples(sources, Key(seed), np.arange(first, first + len(sources)))
    samples.takes_nulls = on_error == "fill"
    return samples


def _numbered(sources: Iterable[Any], size: int, seed: int, on_error: str) -> Iterator[Samples]:
    groups: Iterator[Any] = in_groups(sources, size)
    if isinstance(sources, ArrowColumn):
        groups = (sources[start : start + size] for start in range(0, len(sources), size))
    return (_samples(group, number * size, seed, on_error) for number, group in enumerate(groups))


def _copy_overlapping(sources: list[Any] | ArrowColumn, out: Any) -> None:
    """Puts a copy in place of each source that writing to `out` would change."""
    if isinstance(sources, ArrowColumn):
        return
    for row in _core.may_overlap(sources, out):
        if isinstance(array := tensors.as_array("source", sources[row]), np.ndarray):
            sources[row] = array.copy() if np.may_share_memory(array, out) else array


def _rows_of(out: Any, tolerates_bad_files: bool) -> Allocate:
    def allocate(shape: Shape, dtype: np.dtype[Any]) -> Array:
        if tolerates_bad_files and isinstance(out, np.ndarray) and out.shape != shape:
            return np.empty(shape, dtype)  # the file that set this shape may yet turn out to be damaged
        return arguments.output_array(out, shape, dtype)

    return allocate
