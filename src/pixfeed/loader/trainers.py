"""What trainers expect of a torch DataLoader. Nothing here imports them."""

import contextlib
import itertools
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from pixfeed import processors
from pixfeed._util.extras import imported
from pixfeed.loader.order.ranks import accelerate_state

if TYPE_CHECKING:
    from pixfeed.loader.loader import Loader


class OwnSampler:
    """Stands for a loader's own order. Trainers set the epoch and count the samples through it; it gives no indices."""

    def __init__(self, loader: "Loader") -> None:
        self._loader, self.set_epoch = loader, loader._set_lightning_epoch

    def __len__(self) -> int:
        return self._loader._current_order().samples_per_rank() or 0


class BatchSampler:
    """A loader's `batch_sampler`, through which trainers set the epoch and skip batches.

    To skip, accelerate builds a torch DataLoader from the loader's `dataset`, its `collate_fn` and what is left of
    this. Each entry is empty, so that torch reads no sample, and `collate_fn` answers with the loader's own batch.
    """

    def __init__(self, loader: "Loader") -> None:
        self._loader, self.batch_size = loader, loader.batch_size
        self.set_epoch = loader.set_epoch  # transformers' Trainer calls this one
        self.sampler = OwnSampler(loader)  # and Lightning this
        self._reached = 0  # the number of the last entry given
        self._batches: Iterator[Any] | None = None

    def __len__(self) -> int:
        return len(self._loader)

    def __iter__(self) -> Iterator[list[int]]:
        count = None if self._loader._current_order().entry_count() is None else len(self)
        self._loader._skipping, self._batches = self, None
        try:
            for number in itertools.islice(itertools.count(), count):
                self._reached = number
                yield []
            self._reached = count or 0
            next(self._started(), None)  # ends the pass, so that the next one is the next epoch
        finally:
            self._batches = None
            if self._loader._skipping is self:
                self._loader._skipping = None

    def next_batch(self) -> Any:
        return next(self._started())

    def _started(self) -> Iterator[Any]:
        if self._batches is None:
            self._batches = self._loader._from_batch(self._reached)
        return self._batches


class StreamProxy:
    """A loader's `dataset`, in place of torch's IterableDataset: to skip batches, accelerate would read that itself."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream

    @classmethod
    def where_needed(cls, dataset: Any) -> Any:
        kind = imported("torch.utils.data", "IterableDataset")
        return cls(dataset) if isinstance(dataset, kind) else dataset

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_stream"), name)

    def __iter__(self) -> Any:
        return iter(self._stream)

    def __len__(self) -> int:
        return len(self._stream)


class PassEnd:
    """What accelerate asks of the loader that is being read, in `gather_for_metrics` and `accumulate`."""

    end_of_dataloader = False  # the batch just handed over is the last
    remainder = 0  # the gathered rows of that batch to keep, or 0 for all


@contextlib.contextmanager
def shown_to_accelerate() -> Iterator[PassEnd]:
    end = PassEnd()
    if accelerate_state() is None:
        yield end
        return
    state = sys.modules["accelerate.state"].GradientState()
    state.dataloader_references = [*state.dataloader_references, end]
    try:
        yield end
    finally:
        if state.initialized:
            state.dataloader_references = [each for each in state.dataloader_references if each is not end]


def as_keywords(images: Any, labels: Any, geometries: Any = None) -> dict[str, Any]:
    """A batch as the arguments of a transformers model."""
    if not isinstance(labels, dict):
        labels = {} if isinstance(labels, list) and labels and labels[0] is None else {"labels": labels}
    inputs = images if isinstance(images, processors.Features) else {"pixel_values": images}
    return {**inputs, **labels, **({} if geometries is None else {"geometries": geometries})}
