"""Batches that a Processor makes, in place of a pipeline."""

import collections
from collections.abc import Callable, Generator, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from pixfeed._util.thread_pool import ThreadPool
from pixfeed.engine.samples import BatchResult, Sample
from pixfeed.errors import DecodeError
from pixfeed.loader.samples import DatasetSamples, transform_advice
from pixfeed.loader.unmoved import annotation_in
from pixfeed.processors import Processor
from pixfeed.processors.results import Features

_BATCHES_AHEAD = 2

_Result = BatchResult[DatasetSamples]


@dataclass(frozen=True)
class Processing:
    """Each result has the processor's output as `finished`. A source is one prompt's image, or its list of images."""

    processor: Processor
    options: dict[str, Any]  # of each call
    skip: bool
    allows_annotations: bool

    def run_ahead(self, groups: Iterable[DatasetSamples], threads: int) -> Generator[_Result, None, None]:
        """Two batches are under way at once, so that one's files are read while the other's pixels are made."""
        pending: collections.deque[Any] = collections.deque()
        with ThreadPool(min(threads, _BATCHES_AHEAD)) as pool:
            for samples in groups:
                pending.append(pool.submit(self._run, samples, threads))
                if len(pending) > _BATCHES_AHEAD:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()

    def features(self, samples: DatasetSamples, rows: Sequence[int], threads: int) -> Features:
        sources = (samples.sources[row] for row in rows)
        prompts = [each if type(each) in (list, tuple) else [each] for each in sources]
        return self.processor(prompts, threads=threads, **self.options) if rows else Features()

    def _run(self, samples: DatasetSamples, threads: int) -> _Result:
        failures: dict[int, DecodeError] = {}
        rows = self._sound_rows(samples, failures, lambda row: self._fetch(samples, row))
        try:
            features = self.features(samples, rows, threads)
        except DecodeError:
            # Only trying each sample alone shows all that are at fault.
            rows = self._sound_rows(samples, failures, lambda row: self.features(samples, [row], 1))
            features = self.features(samples, rows, threads)
        return BatchResult(samples, [], rows, sorted(failures.items()), finished=features)

    def _fetch(self, samples: DatasetSamples, row: int) -> None:
        samples.sources[row] = source = samples.fetch(row)
        if isinstance(source, Sample):
            raise ValueError("a Processor does not move a Target; use Pipeline.from_pretrained in its place")
        if not (row or self.allows_annotations) and (found := annotation_in(samples.labels([0])[0], None)):
            raise ValueError(
                f"a Processor does not move annotations ({found}); to keep them as they are, pass collate=list"
            )
        if advice := transform_advice(source):
            raise ValueError(advice)

    def _sound_rows(
        self, samples: DatasetSamples, failures: dict[int, DecodeError], attempt: Callable[[int], object]
    ) -> list[int]:
        for row in sorted(set(range(len(samples.sources))) - failures.keys()):
            try:
                attempt(row)
            except Exception as error:
                if not isinstance(blamed := samples.blame(row, error), DecodeError):
                    error.add_note(samples.note(row))
                    raise
                failures[row] = type(blamed)(samples.name(row), blamed.cause)
                if not self.skip:
                    raise failures[row] from None
        return [row for row in range(len(samples.sources)) if row not in failures]
