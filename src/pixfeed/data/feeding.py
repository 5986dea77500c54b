"""Turns an epoch's samples into finished batches."""

import contextlib
import functools
from collections.abc import Generator, Iterator
from typing import Any, cast

import numpy as np

from pixfeed import _tensors
from pixfeed._checks import Array
from pixfeed.data.items import collate_labels
from pixfeed.data.order import Epoch, Order, Sample
from pixfeed.data.rendering import Job, Rendered, Renderer
from pixfeed.data.skipping import FailureCount, giving_up
from pixfeed.errors import DecodeError
from pixfeed.pipeline import Pipeline
from pixfeed.pipeline.batching import Filled, fill_batches, in_groups

_Filled = Filled[Job, Rendered]


class Feeder:
    """What a loader does with its samples, whatever their order."""

    def __init__(
        self,
        dataset: Any,
        pipe: Pipeline,
        *,
        threads: int,
        skip: bool,
        cache_bytes: int,
        to: str,
        device: Any,
        source_channels: str,
    ) -> None:
        self._options = {"threads": threads, "skip": skip, "cache_bytes": cache_bytes, "to": to, "device": device}
        self._options["source_channels"] = source_channels
        self.dataset, self.threads, self._pipe, self._skip = dataset, threads, pipe, skip
        self.skipped: dict[int, DecodeError] = {}
        self._table: Array | None = None
        self._channel_axis = 1 if pipe.layout == "CHW" else 3
        self._output = _tensors.TorchOutput() if to == "torch" else _tensors.Output()
        sent = None
        if device is not None:
            device = _tensors.resolve_device(device)
            if (split := pipe._runner.split_values()) and split[1].dtype != np.uint8:
                count, self._table = split
                sent = pipe.replace(steps=tuple(pipe.steps)[:count], dtype=None)
            self._output = _tensors.device_output(device, self._table, self._channel_axis)
        self._renderer = Renderer(
            dataset, pipe, sent, skip=skip, cache_bytes=cache_bytes, source_channels=source_channels
        )

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy starts with an empty cache, and makes its own CUDA stream."""
        return functools.partial(Feeder, self.dataset, self._pipe, **self._options), ()

    def batches(self, order: Order, epoch: Epoch) -> Generator[tuple[Any, Any] | None, None, None]:
        """One result for each of the epoch's batches: None where every sample was skipped."""
        failures = FailureCount(order.length, order.samples_per_rank())
        with contextlib.closing(self._fill(epoch.batches(), order, epoch)) as batches:
            for batch in batches:
                size = len(batch.items) + len(batch.failures)
                failed = [(job.sample, cast(DecodeError, error)) for job, error in batch.failures]
                self.skipped.update(failed)
                failures.add(len(batch.items), failed)
                if failed and order.sharding.in_step:
                    batch = self._topped_up(batch if batch.items else self._stand_ins(size, order, epoch), size)
                yield self._finish(batch)

    def _fill(self, groups: Iterator[list[Sample]], order: Order, epoch: Epoch) -> Generator[_Filled, None, None]:
        return fill_batches(
            (self._renderer.jobs(order.seed, epoch.number, samples) for samples in groups),
            self._renderer.render,
            threads=self.threads,
            allocate=self._output.allocator(),
            tolerate=(DecodeError,) if self._skip else (),
        )

    def _stand_ins(self, size: int, order: Order, epoch: Epoch) -> _Filled:
        """For a batch that failed whole: the epoch's first readable samples, which a resumed run also knows."""
        spares = in_groups(((index, index) for index in epoch.head.tolist()), size)
        with contextlib.closing(self._fill(spares, order, epoch)) as batches:
            for batch in batches:
                if batch.items:
                    return batch
        raise giving_up(cast(DecodeError, batch.failures[-1][1]), len(epoch.head), len(epoch.head))

    def _topped_up(self, batch: _Filled, size: int) -> _Filled:
        """The batch with its rows repeated up to `size`, which is what the other ranks have."""
        images = cast(Array, batch.images)
        rows = np.arange(size) % len(images)
        repeated = images.take(rows, axis=0, out=self._output.allocator()((size, *images.shape[1:]), images.dtype))
        return Filled(repeated, [batch.items[row] for row in rows], [batch.results[row] for row in rows], [])

    def _finish(self, batch: _Filled) -> tuple[Any, Any] | None:
        if (images := batch.images) is None:
            return None
        if self._table is not None and any(finished is not None for _, finished in batch.results):
            channels = np.arange(len(self._table)).reshape([-1] + [1] * (3 - self._channel_axis))
            rows = zip(images, batch.results, strict=True)
            images = np.stack([self._table[channels, row] if done is None else done for row, (_, done) in rows])
        return self._output.deliver(images, collate_labels([label for label, _ in batch.results]))
