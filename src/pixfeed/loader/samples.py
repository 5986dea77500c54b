"""One batch of a dataset's samples, as jobs for the engine."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pixfeed._util.checks import Array
from pixfeed.datasets.items import fetch, sample_name, take
from pixfeed.engine.engine import UNFETCHED, Jobs
from pixfeed.errors import DecodeError
from pixfeed.loader.cache import ImageCache
from pixfeed.targets import Target


class Samples(Jobs):
    """`samples` has a row of (index in the dataset, index of its draws) for each."""

    def __init__(self, dataset: Any, samples: Array, key: str, cache: ImageCache | None, skip: bool) -> None:
        self._dataset, self._cache, self._skip = dataset, cache, skip
        self.indices = samples[:, 0]
        self._names: dict[int, str] = {}
        # A dataset that cannot give a whole batch at once may be slow or may fail, so the workers index it.
        self._taken: list[Any] | None
        self._labels: Array | list[Any]
        self._taken, self._labels = take(dataset, self.indices) or (None, [None] * len(samples))
        # A target is handed to the engine as its sample is fetched.
        kinds = set(map(type, self._labels)) if isinstance(self._labels, list) else set()
        if self._taken is None or any(issubclass(kind, Target) for kind in kinds):
            sources = [UNFETCHED] * len(samples)
        else:
            sources = cache.substitute(self._taken) if cache else list(self._taken)
        super().__init__(sources, key, samples[:, 1].tolist())

    def labels(self, rows: Sequence[int]) -> Array | list[Any]:
        if len(rows) == len(self._labels) and isinstance(rows, range):
            return self._labels
        return self._labels[list(rows)] if isinstance(self._labels, np.ndarray) else [self._labels[row] for row in rows]

    def target(self, row: int) -> Target | None:
        return label if isinstance(label := self._labels[row], Target) else None

    def targets(self, rows: Sequence[int], view: int) -> list[Any]:
        """The labels, with each Target as one of the programs moved it."""
        return [self.moved[row][view] if row in self.moved else self._labels[row] for row in rows]

    def name(self, row: int) -> str:
        index = self.indices.item(row)
        if self._taken is None and row not in self._names:
            return f"dataset[{index}]"
        if own_name := getattr(self._dataset, "_sample_name", None):
            return str(own_name(index))
        return self._names[row] if self._taken is None else sample_name(self._taken[row], index)

    def note(self, row: int) -> str:
        return f"while {'reading' if self._taken is None and row not in self._names else 'preparing'} {self.name(row)}"

    def fetch(self, row: int) -> Any:
        index = self.indices.item(row)
        if self._taken is not None:
            source = self._taken[row]
        else:
            try:
                source, self._labels[row], self._names[row] = fetch(self._dataset, index)
            except OSError as error:
                # A network that is down says nothing about the file.
                if self._skip and not isinstance(error, DecodeError | ConnectionError | TimeoutError):
                    raise DecodeError(f"dataset[{index}]", str(error)) from None
                raise
        if self._cache:
            return self._cache.get(source, index, self.name(row), self.key_of(row))
        return source
