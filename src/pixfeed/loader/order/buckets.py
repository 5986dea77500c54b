"""Batches whose samples all fall in one bucket of a pipeline's Buckets step."""

import collections
import dataclasses
import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from pixfeed._util.checks import Array, Size
from pixfeed._util.names import Layout
from pixfeed._util.pickling import part
from pixfeed.datasets.base import Dataset
from pixfeed.datasets.fingerprints import digest
from pixfeed.datasets.sizes import UNKNOWN, image_sizes, read_source, size_or_unknown
from pixfeed.engine.clips import first_frame
from pixfeed.engine.engine import engine_of
from pixfeed.io import info
from pixfeed.io.sources.source import is_hub_image
from pixfeed.loader.order.sequence import Entries, EpochSequence
from pixfeed.pipeline import Pipeline
from pixfeed.steps.base import walk
from pixfeed.steps.buckets import Buckets
from pixfeed.video.frames import is_clip

if TYPE_CHECKING:
    from pixfeed.loader.order.order import Order

_MOST_THREADS = 8  # reading headers holds the GIL, so more would help only on the slowest disks


@part
@dataclass(frozen=True, eq=False)
class Bucketing:
    """Gives each sample a number for the size that it has after Buckets. The planner says which size that is."""

    pipelines: tuple[Pipeline, ...]  # for each view that has Buckets, its steps as far as that one
    first_name: str | None  # in a dict of sources, the entry whose size counts
    source_layout: Layout
    numbers: Array | None = None  # of each sample; None for a stream

    @classmethod
    def of(cls, pipe: Any, source_layout: Layout) -> Self | None:
        """None if it has no Buckets."""
        inner = getattr(pipe, "pipelines", [pipe])
        first_name = next(iter(inner)) if isinstance(inner, Mapping) else None
        inner, found = list(inner.values() if isinstance(inner, Mapping) else inner), []
        for each, reading in zip([pipe] if hasattr(pipe, "steps") else inner, inner, strict=False):
            steps = getattr(each, "steps", ())
            if ends := [k for k, step in enumerate(steps) if any(isinstance(s, Buckets) for s in walk([step]))]:
                found.append(reading.replace(steps=steps[: ends[-1] + 1], dtype=None))
        return cls(tuple(found), first_name, source_layout) if found else None

    def for_dataset(self, dataset: Dataset, threads: int) -> Self:
        reading = f"orient={self.pipelines[0].orient}"
        packed = image_sizes(dataset, self._size_of, reading, min(threads, _MOST_THREADS)).view(np.int64)[:, 0]
        distinct, known = np.unique(packed), dict[Any, int]()
        shapes = (self._shapes(tuple(size.tolist())) for size in distinct.view(np.int32).reshape(-1, 2))
        of_distinct = np.fromiter((known.setdefault(each, len(known)) for each in shapes), np.int32, len(distinct))
        numbers = of_distinct[distinct.searchsorted(packed)]
        # A bad file joins the fullest bucket, where it fails as it would in any batch.
        if () in known and len(known) > 1:
            is_bad = numbers == known[()]
            numbers[is_bad] = np.bincount(numbers[~is_bad]).argmax()
        return dataclasses.replace(self, numbers=numbers)

    def sequence(self, samples: EpochSequence, order: "Order", position: int) -> EpochSequence:
        batches = self._batches(samples, order.batch_size or 1, order.drop_last)
        return _Bucketed(samples, batches, position, halves=order.sharding.pads and not order.drop_last)

    def _batches(self, samples: EpochSequence, batch_size: int, drop_last: bool) -> Iterator[Array]:
        """A batch comes as soon as its bucket is full, so each keeps its samples in order. Short ones come last."""
        waiting: dict[Any, list[list[int]]] = collections.defaultdict(list)
        while len(taken := np.asarray(samples.take(batch_size))):
            for sample, key in zip(taken.tolist(), self._keys(taken[:, 0], samples.stream_items), strict=True):
                waiting[key].append(sample)
                if len(waiting[key]) == batch_size:
                    yield np.array(waiting.pop(key))
        if not drop_last:
            yield from map(np.array, sorted(waiting.values(), key=len))  # the largest last, where it may be halved

    def batch_count(self, batch_size: int, drop_last: bool) -> int:
        counts = np.bincount(np.asarray(self.numbers))
        return int((counts // batch_size if drop_last else -(-counts // batch_size)).sum())

    def digest(self) -> str:
        return digest(repr(self.pipelines) if self.numbers is None else self.numbers.astype("<i4"))

    def _keys(self, indices: Array, stream_items: Dataset | None) -> list[Any]:
        """Equal for samples of one bucket."""
        if stream_items is None:
            return list(np.asarray(self.numbers)[indices].tolist())
        sources = (read_source(stream_items, index) for index in indices.tolist())
        return [self._shapes(size_or_unknown(self._size_of, source)) for source in sources]

    def _size_of(self, source: Any) -> Size:
        if isinstance(source, Mapping) and not is_hub_image(source):
            source = source.get(self.first_name, source)
        if is_clip(source) or engine_of(self.pipelines[0]).has_clip_step:
            source = first_frame(source, engine_of(self.pipelines[0]).entries[0].reader.options)
        try:
            found = info(source, orient=bool(self.pipelines[0].orient), source_layout=self.source_layout)
        except ValueError:
            return UNKNOWN  # its batch raises, with the sample's name and advice that fits a loader
        return found.height, found.width

    def _shapes(self, size: Any) -> tuple[Any, ...]:
        """Empty for an image that will fail."""
        try:
            return () if size == UNKNOWN else tuple(each.output_shape(size) for each in self.pipelines)
        except ValueError:
            return ()


class _Bucketed(EpochSequence):
    """The `batches` made of `samples`, which begins at the epoch's start and is read again up to `position`.

    With `halves`, the last round's batches are halved until every rank has one, so that no sample is repeated.
    """

    def __init__(self, samples: EpochSequence, batches: Iterator[Array], position: int, *, halves: bool) -> None:
        self._samples, self._batches, self._halves = samples, batches, halves
        self.head_digest, self.stream_items = samples.head_digest, samples.stream_items
        for batch in itertools.islice(batches, position):
            samples.release(batch)

    def take(self, count: int) -> list[Array]:
        batches, self.start = list(itertools.islice(self._batches, count)), self._samples.start
        while self._halves and 0 < len(batches) < count and max(map(len, batches)) > 1:
            batches.sort(key=len)
            batches += np.array_split(batches.pop(), 2)
        return batches

    def details(self) -> dict[str, Any]:
        return self._samples.details()

    def padding(self, last_round: Entries) -> Entries:
        return last_round

    def release(self, samples: Array) -> None:
        self._samples.release(samples)
