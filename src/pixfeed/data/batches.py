"""Turns an epoch's samples into finished batches."""

import contextlib
import functools
from collections.abc import Generator, Iterable
from typing import Any

import numpy as np

from pixfeed import _tensors
from pixfeed._checks import Array
from pixfeed.data.cache import ImageCache
from pixfeed.data.delivery import delivery_for
from pixfeed.data.failure_limit import FailureCount, giving_up
from pixfeed.data.items import collate_labels
from pixfeed.data.order import Epoch, Order
from pixfeed.data.samples import Samples
from pixfeed.data.unmoved import warn_of_unmoved
from pixfeed.errors import DecodeError
from pixfeed.pipeline import Pipeline, Views
from pixfeed.pipeline.engine import Batching, Filled, engine_of

_Filled = Filled[Samples]


class BatchMaker:
    """What a loader does with its samples, whatever their order."""

    def __init__(
        self,
        dataset: Any,
        pipe: Pipeline | Views,
        *,
        threads: int,
        skip: bool,
        cache_bytes: int,
        to: _tensors.To,
        device: Any,
        source_channels: str,
        source_layout: str = "HWC",
        pad_to_multiple: int | None = None,
        geometry: bool = False,
    ) -> None:
        self._options = {name: value for name, value in locals().items() if name not in ("self", "dataset", "pipe")}
        self.dataset, self.pipe, self.threads = dataset, pipe, threads
        self.skipped: dict[int, DecodeError] = {}
        self._has_warned = False
        _tensors.check_to(to)
        self._delivery = delivery_for(to, device)
        self._batching = Batching(threads, np.empty, skip, pad_to_multiple, geometry)
        self._engine = engine_of(pipe)
        if geometry:
            self._engine.check_geometry_known()
        if device is not None and not pad_to_multiple:  # a table would turn the padding into something other than 0
            self._engine = self._engine.leaving_uint8()
        self._reader = self._engine.reader(source_channels, source_layout)
        self._cache = ImageCache(cache_bytes, self._reader) if cache_bytes else None

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy starts with an empty cache, and makes its own CUDA stream."""
        return functools.partial(BatchMaker, self.dataset, self.pipe, **self._options), ()

    def batches(self, order: Order, epoch: Epoch) -> Generator[tuple[Any, ...] | None, None, None]:
        """One result for each of the epoch's batches: None where every sample was skipped."""
        failures = FailureCount(order.length, order.samples_per_rank())
        with contextlib.closing(epoch), contextlib.closing(self._fill(epoch.batches(), order, epoch)) as batches:
            for batch in batches:
                size = len(batch.jobs.indices)
                failed = [(batch.jobs.indices.item(row), error) for row, error in batch.failures]
                self.skipped.update(failed)
                failures.add(len(batch.rows), failed)
                if failed and order.sharding.in_step:
                    batch = self._topped_up(batch if batch.rows else self._stand_ins(size, order, epoch), size)
                yield self._delivered(batch) if batch.rows else None

    def _fill(self, groups: Iterable[Array], order: Order, epoch: Epoch) -> Generator[_Filled, None, None]:
        key = f"{order.seed},{epoch.number},"
        jobs = (Samples(self.dataset, np.asarray(each), key, self._cache, self._batching.skip) for each in groups)
        allocate = self._delivery.allocator(len(self._engine.parts))
        return self._engine.fill_ahead(jobs, self._reader, self._batching._replace(allocate=allocate))

    def _stand_ins(self, size: int, order: Order, epoch: Epoch) -> _Filled:
        """For a batch that failed whole: the epoch's first readable samples, which a resumed run also knows."""
        spares = np.stack([epoch.head, epoch.head], axis=1)
        groups = (spares[start : start + size] for start in range(0, len(spares), size))
        with contextlib.closing(self._fill(groups, order, epoch)) as batches:
            for batch in batches:
                if batch.rows:
                    return batch
        raise giving_up(batch.failures[-1][1], len(epoch.head), len(epoch.head))

    def _topped_up(self, batch: _Filled, size: int) -> _Filled:
        """The batch with its rows repeated up to `size`, which is what the other ranks have."""
        picks = [place % len(batch.rows) for place in range(size)]
        allocate = self._delivery.allocator(1)
        images = [each.take(picks, axis=0, out=allocate((size, *each.shape[1:]), each.dtype)) for each in batch.images]
        geometries = [[each[pick] for pick in picks] for each in batch.geometries]
        return Filled(batch.jobs, images, [batch.rows[pick] for pick in picks], [], geometries)

    def _labels(self, batch: _Filled) -> Array | list[Any]:
        if batch.jobs.moved:
            targets = [batch.jobs.targets(batch.rows, view) for view in range(len(self._engine.parts))]
            return targets if isinstance(self.pipe, Views) else targets[0]
        labels = batch.jobs.labels(batch.rows)
        labels = labels if isinstance(labels, np.ndarray) else collate_labels(labels)
        if isinstance(labels, list) and not self._has_warned:
            # With a geometry, or a pipeline that always does the same, the caller may be mapping them.
            self._has_warned = warn_of_unmoved(labels, by_key=self._engine.is_random and not self._batching.geometry)
        return labels

    def _delivered(self, batch: _Filled) -> tuple[Any, ...]:
        labels = self._labels(batch)
        images, labels = self._delivery.deliver(batch.images, [part.table for part in self._engine.parts], labels)
        results = (images, batch.geometries) if self._batching.geometry else (images,)
        first, *rest = results if isinstance(self.pipe, Views) else (each[0] for each in results)
        return first, labels, *rest
