"""One batch of a dataset's samples, as jobs for the engine."""

import contextlib
import threading
import types
from collections.abc import Sequence
from typing import Any

import numpy as np

from pixfeed._util.checks import Array
from pixfeed.datasets.base import Dataset
from pixfeed.datasets.items import default_name
from pixfeed.engine.engine import UNFETCHED, Jobs
from pixfeed.engine.sources import is_picture
from pixfeed.errors import DecodeError
from pixfeed.io.source import unwrapped
from pixfeed.loader.cache import ImageCache
from pixfeed.targets import Target

_NAMELESS = (np.ndarray, bytes)


class Samples(Jobs):
    """`samples` has a row of (index in the dataset, index of its draws) for each."""

    def __init__(self, dataset: Dataset, samples: Array, key: str, cache: ImageCache | None, skip: bool) -> None:
        self._dataset, self._cache, self._skip = dataset, cache, skip
        self.indices = samples[:, 0]
        self._named: dict[int, Any] = {}  # by row: what its name is made from
        # A dataset that cannot give a whole batch at once may be slow or may fail, so the workers index it.
        self._taken: list[Any] | None
        self._labels: Array | list[Any]
        self._taken, self._labels = dataset.get_batch(self.indices) or (None, [None] * len(samples))
        self._may_read_batch, self._reading = self._taken is None, threading.Lock()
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
        if not self._is_read(row):
            return f"dataset[{index}]"
        source = self._named[row] if self._taken is None else self._taken[row]
        return self._dataset.sample_name(index) or default_name(source, index)

    def note(self, row: int) -> str:
        return f"while {'preparing' if self._is_read(row) else 'reading'} {self.name(row)}"

    def fetch(self, row: int) -> Any:
        if self._may_read_batch:
            self._read_batch()
        index = self.indices.item(row)
        if self._taken is not None:
            source = self._taken[row]
        else:
            try:
                source, self._labels[row] = self._dataset.read_sample(index)
            except OSError as error:
                # A network that is down says nothing about the file.
                if self._skip and not isinstance(error, DecodeError | ConnectionError | TimeoutError):
                    raise DecodeError(f"dataset[{index}]", str(error)) from None
                raise
            # Pixels are not kept alive for the sake of a name.
            self._named[row] = None if type(source) in _NAMELESS else _for_name(source)
        if self._cache:
            return self._cache.get(unwrapped(source), index, self.name(row), self.key_of(row))
        return source

    def _read_batch(self) -> None:
        """The first worker reads for all. After a bad file, reading each sample shows which is at fault."""
        with self._reading:
            if self._may_read_batch:
                with contextlib.suppress(OSError, DecodeError):
                    self._taken, self._labels = self._dataset.read_batch(self.indices) or (None, self._labels)
                self._may_read_batch = False

    def _is_read(self, row: int) -> bool:
        return self._taken is not None or row in self._named


def _for_name(source: Any) -> Any:
    """The source, or for a Pillow image something small with the same name."""
    return types.SimpleNamespace(filename=getattr(source, "filename", None)) if is_picture(source) else source
