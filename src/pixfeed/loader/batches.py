"""Turns an epoch's samples into finished batches."""

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Generator, Iterable
from typing import Any

import numpy as np

from pixfeed import processors  # whose members are slow to import, and are loaded on first use
from pixfeed._util import checks, tensors
from pixfeed._util.checks import Array
from pixfeed._util.pickling import part
from pixfeed.datasets.labels import Collate, check_collate, collated, with_rows_stacked, without_rows
from pixfeed.engine.engine import engine_of
from pixfeed.engine.keys import Key
from pixfeed.engine.running import run_ahead
from pixfeed.engine.samples import BatchOptions, BatchResult
from pixfeed.errors import DecodeError
from pixfeed.loader.annotation_checks import AnnotationChecks
from pixfeed.loader.cache import ImageCache
from pixfeed.loader.delivery import delivery_for
from pixfeed.loader.failure_limit import FailureCount, giving_up
from pixfeed.loader.mix import Mix, first_unfit, mix_batch, wanted_label
from pixfeed.loader.order.epoch import Epoch
from pixfeed.loader.order.order import Order
from pixfeed.loader.order.partners import Partners
from pixfeed.loader.order.ranks import default_threads
from pixfeed.loader.samples import DatasetSamples
from pixfeed.pipeline import Pipe, Pipeline

_Result = BatchResult[DatasetSamples]


@part
class BatchMaker:
    """What a loader does with its samples, whatever their order."""

    def __init__(
        self,
        dataset: Any,
        pipe: "Pipe | processors.Processor",
        *,
        threads: int | None,
        skip: bool,
        cache_bytes: int,
        to: tensors.To,
        device: Any,
        source_channels: str,
        source_layout: str = "HWC",
        pad_to_multiple: int | None = None,
        geometry: bool = False,
        collate: Collate = None,
        mix: Mix | None = None,
    ) -> None:
        self._options = {name: value for name, value in locals().items() if name not in ("self", "dataset", "pipe")}
        pipe = getattr(pipe, "pipeline", pipe)  # of an Albumentations Compose
        if not isinstance(pipe, Pipe) and not isinstance(pipe, processors.Processor):
            raise TypeError(
                "pipe must be a Pipeline (see Pipeline.from_torchvision) or a Processor (see "
                f"Processor.from_pretrained), got {checks.shown(pipe)}"
            )
        check_collate(collate)
        if collate == "yolo" and pad_to_multiple:
            raise ValueError("collate='yolo' gives fractions of the picture, so it does not go with pad_to_multiple")
        if mix is not None:
            _check_mix(mix, pipe, pad_to_multiple, collate)
        self._gives_tensors = to == "torch" or device is not None
        self.dataset, self.pipe, self.mix, self.skips = dataset, pipe, mix, skip
        self._threads, self._collate = threads, collate
        self.skipped: dict[int, DecodeError] = {}
        tensors.check_to(to)
        self._delivery = delivery_for(to, device)
        self._batch_options = BatchOptions(1, np.empty, "skip" if skip else "raise", pad_to_multiple, geometry)
        self._processing = None
        if not isinstance(pipe, Pipe):
            from pixfeed.loader.processing import Processing

            if cache_bytes or pad_to_multiple or geometry or source_channels != "RGB":
                raise ValueError("cache_bytes, pad_to_multiple, return_geometry and source_channels need a Pipeline")
            layout = "channels_first" if source_layout == "CHW" else "channels_last"
            call = {"return_tensors": "pt" if self._gives_tensors else "np", "input_data_format": layout}
            self._processing, pipe = Processing(pipe, call, skip, callable(collate)), Pipeline([])
        self._engine = engine_of(pipe).for_arrays(source_channels, source_layout)
        if geometry:
            self._engine.check_geometry_known()
        # A table would turn the padding into something other than 0, and mixing needs the finished values.
        if device is not None and not pad_to_multiple and not mix:
            self._engine = self._engine.leaving_uint8()
        self._checks = AnnotationChecks(self._engine, self._batch_options)
        self._cache = ImageCache(cache_bytes, self._engine.entries) if cache_bytes else None

    def __getstate__(self) -> dict[str, Any]:
        """A copy starts with an empty cache, and makes its own CUDA stream."""
        return {"dataset": self.dataset, "pipe": self.pipe, **self._options}

    def __setstate__(self, arguments: dict[str, Any]) -> None:
        BatchMaker.__init__(self, **arguments)

    @property
    def threads(self) -> int:
        return self._threads or default_threads()

    def changed(self, pipe: "Pipe | processors.Processor", mix: Mix | None) -> "BatchMaker":
        """Another maker, since a pass under way goes on with this one. It keeps the cache if it decodes alike."""
        options: dict[str, Any] = self._options | {"mix": mix}
        other = BatchMaker(self.dataset, pipe, **options)
        other.skipped = self.skipped
        if pipe is self.pipe or (self._cache and self._cache.serves(other._engine.entries)):
            other._cache = self._cache
        return other

    def batches(self, order: Order, epoch: Epoch) -> Generator[tuple[Any, ...] | None, None, None]:
        """One result for each of the epoch's batches: None where every sample was skipped and it is left out."""
        self._checks.check_orientations(self.dataset)
        failures = FailureCount(order.length, order.samples_per_rank())
        partners = Partners(order, epoch.number) if self._engine.part_count else None
        groups = epoch.batches(partners.margin if partners else 0)
        with contextlib.closing(epoch), contextlib.closing(self._fill(groups, order, epoch, partners)) as batches:
            for batch in batches:
                size = len(batch.samples.indices)
                failed = [(batch.samples.dataset_indices[row], error) for row, error in batch.failures]
                self.skipped.update(failed)
                failures.add(len(batch.rows), failed)
                if failed and order.sharding.in_step:
                    batch = self._repeated_to(
                        batch if batch.rows else self._replacement(size, order, epoch, partners), size
                    )
                # Every rank counts the same rounds, so that any rank's state resumes them all.
                yield self._delivered(batch) if batch.rows or order.sharding.parts > 1 else None
        if order.stream and order.sharding.parts == 1 and not epoch.place.position:
            failures.end_stream()

    def _fill(
        self, groups: Iterable[Array], order: Order, epoch: Epoch, partners: Partners | None
    ) -> Generator[_Result, None, None]:
        key = Key(order.seed, epoch.number)
        dataset = self.dataset if epoch.stream_items is None else epoch.stream_items
        samples = (DatasetSamples(dataset, each, key, self._cache, self.skips, partners) for each in groups)
        if self._processing:
            return self._processing.run_ahead(samples, self.threads)
        allocate = self._delivery.allocator(len(self._engine.columns), lasting=bool(order.buckets or partners))
        finish = functools.partial(self._mixed, self.mix, order.sharding.rank) if self.mix else None
        options = self._batch_options._replace(threads=self.threads, allocate=allocate, finish=finish)
        return run_ahead(self._engine, samples, options)

    def _mixed(self, mix: Mix, rank: int, batch: _Result) -> Array | None:
        """On a worker thread: mixes the images, and gives their soft labels."""
        if not batch.rows:
            return None
        labels = collated(batch.samples.labels(batch.rows), "stack", name := _namer(batch))
        if (row := first_unfit(mix, labels)) is not None:
            label = checks.shown(batch.samples.labels(batch.rows)[row])
            raise ValueError(f"mix needs each label to be {wanted_label(mix)}, but {name(row)} has {label}")
        channels_first = isinstance(self.pipe, Pipeline) and self.pipe.layout.endswith("W")
        key = ",".join(map(str, (*batch.samples.key_of(0)[:3], rank)))
        return mix_batch(mix, batch.images[0], labels, key, channels_first=channels_first)

    def _replacement(self, size: int, order: Order, epoch: Epoch, partners: Partners | None) -> _Result:
        """For a batch that failed whole: the epoch's first readable samples, which a resumed run also knows."""
        tried = 0
        with contextlib.closing(self._fill(epoch.spares(size), order, epoch, partners)) as batches:
            for batch in batches:
                if batch.rows:
                    return batch
                tried += len(batch.failures)
        raise giving_up(batch.failures[-1][1], tried, tried)

    def _repeated_to(self, batch: _Result, size: int) -> _Result:
        """The batch with its rows repeated up to `size`, which is what the other ranks have."""
        picks = [place % len(batch.rows) for place in range(size)]
        rows = [batch.rows[pick] for pick in picks]
        if self._processing:
            return dataclasses.replace(
                batch, rows=rows, finished=self._processing.features(batch.samples, rows, self.threads)
            )
        allocate = self._delivery.allocator(1)
        images = [each.take(picks, axis=0, out=allocate((size, *each.shape[1:]), each.dtype)) for each in batch.images]
        geometries = [[each[pick] for pick in picks] for each in batch.geometries]
        soft_labels = batch.finished[picks] if self.mix else None
        return BatchResult(batch.samples, images, rows, [], geometries, batch.targets, soft_labels, batch.first_size)

    def _labels(self, batch: _Result) -> Any:
        samples, name = batch.samples, _namer(batch)
        if not batch.rows:
            return self._no_labels(samples)
        if self.mix:
            return batch.finished
        self._checks.check_labels(batch)
        if batch.targets:
            moved = (samples.moved_labels(batch.rows, batch.targets, column) for column in self._engine.target_columns)
            return self._engine.arranged_targets([collated(each, self._collate, name) for each in moved])
        labels = collated(samples.labels(batch.rows), self._collate, name)
        return with_rows_stacked(labels) if self._gives_tensors and not self._collate else labels

    def _no_labels(self, samples: DatasetSamples) -> Any:
        """For a batch with no rows: the form of its first label, or of integers if that is not known."""
        if self.mix and self.mix.classes:
            return np.empty((0, self.mix.classes), np.float32)
        if callable(self._collate) or self._collate == "yolo":
            return collated([], self._collate, samples.name)
        first = samples.labels([0])
        return without_rows(collated([0] if first[0] is None else first, self._collate, samples.name))

    def _delivered(self, batch: _Result) -> tuple[Any, ...]:
        if self._processing:
            features, labels = self._delivery.deliver([], [], (batch.finished, self._labels(batch)))[1]
            return processors.Features(features), labels
        images = batch.images or self._engine.empty_batch(self._batch_options.pad_to_multiple)
        tables = [column.split and column.split.table for column in self._engine.columns]
        images, labels = self._delivery.deliver(images, tables, self._labels(batch))
        if not self._batch_options.geometry:
            return self._engine.arranged(images), labels
        return self._engine.arranged(images), labels, self._engine.arranged(batch.geometries or [[] for _ in images])


def _namer(batch: _Result) -> Callable[[int], str]:
    return lambda place: batch.samples.name(batch.rows[place])


def _check_mix(mix: Any, pipe: "Pipe | processors.Processor", pad_to_multiple: int | None, collate: Collate) -> None:
    if not isinstance(mix, Mix):
        raise TypeError(f"mix must be a Mix, such as Mix(classes=1000), got {checks.shown(mix)}")
    if not isinstance(pipe, Pipeline):
        raise ValueError(f"mix does not go with {type(pipe).__name__}; it needs the one array that a Pipeline gives")
    if pad_to_multiple:
        raise ValueError("mix does not go with pad_to_multiple, because padding would count as a share of the image")
    if callable(collate):
        raise ValueError("mix and a collate function both make the labels; give one of them")
