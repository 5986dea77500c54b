"""One batch of a dataset's samples, as the engine takes them."""

import functools
import types
from collections.abc import Sequence
from typing import Any

import numpy as np

from pixfeed._util.checks import Array, shown
from pixfeed._util.extras import imported
from pixfeed.datasets.base import Dataset
from pixfeed.datasets.items import default_name
from pixfeed.engine.keys import Key
from pixfeed.engine.samples import Part, Sample, Samples
from pixfeed.errors import DecodeError
from pixfeed.io.failures import blames_the_file
from pixfeed.io.sources.source import is_picture
from pixfeed.loader.cache import ImageCache
from pixfeed.loader.order.partners import Partners
from pixfeed.targets import Target
from pixfeed.targets.labels import SCALARS, hold_targets, target_in, with_target

_NAMELESS = frozenset((np.ndarray, bytes))
_PLAIN_LABELS = SCALARS | {np.ndarray}  # which hold no Target


def transform_advice(source: Any) -> str | None:
    """For what torchvision's ToTensor gives, alone or as a list of views."""
    tensor: Any = source[0] if type(source) in (list, tuple) and source else source
    is_tensor = isinstance(tensor, imported("torch", "Tensor"))
    if not (is_tensor and tensor.is_floating_point() and tensor.ndim == 3 and len(tensor) <= 4):
        return None
    return f"the dataset gives {shown(tensor)}, as its own ToTensor would; remove the dataset's transform"


class DatasetSamples(Samples):
    """`samples` has a row of (index in the dataset, index of its draws) for each."""

    def __init__(
        self,
        dataset: Dataset,
        samples: Array,
        key: Key,
        cache: ImageCache | None,
        skip: bool,
        partners: Partners | None = None,
    ) -> None:
        self._partners = partners
        self._parts: dict[int, list[int]] = {}  # by row: the indices of the samples that it may be made of
        self._bad_parts: dict[int, set[int]] = {}
        self._dataset, self._cache, self._skip = dataset, cache, skip
        self._index_array = samples[:, 0]
        self._named: dict[int, Any] = {}  # by row: what its name is made from, once it has been read
        # A dataset that cannot give a whole batch at once may be slow or may fail, so the workers index it.
        self._taken: list[Any] | None
        self._labels: Array | list[Any]
        self._taken, self._labels = dataset.get_batch(samples[:, 0]) or (None, [None] * len(samples))
        if self._taken is None or (isinstance(self._labels, list) and hold_targets(self._labels)):
            sources = [None] * len(samples)
        else:
            sources = cache.known(self._taken) if cache else list(self._taken)
        super().__init__(sources, key, samples[:, 1])

    @functools.cached_property
    def dataset_indices(self) -> list[int]:
        return list(self._index_array.tolist())

    @property
    def has_number_labels(self) -> bool:
        return isinstance(self._labels, np.ndarray) and self._labels.ndim == 1 and self._labels.dtype.kind != "O"

    def labels(self, rows: Sequence[int]) -> Array | list[Any]:
        if len(rows) == len(self._labels) and isinstance(rows, range):
            return self._labels
        return self._labels[list(rows)] if isinstance(self._labels, np.ndarray) else [self._labels[row] for row in rows]

    def moved_labels(self, rows: Sequence[int], targets: dict[int, list[Target]], column: int) -> list[Any]:
        """The labels, with each Target as one of the columns moved it."""
        return [
            with_target(self._labels[row], targets[row][column]) if row in targets else self._labels[row]
            for row in rows
        ]

    def index(self, row: int) -> int:
        return self.dataset_indices[row]

    def name(self, row: int) -> str:
        index = self.dataset_indices[row]
        if not self._is_read(row):
            return f"dataset[{index}]"
        return self._dataset.sample_name(index) or default_name(self._source(row), index)

    def note(self, row: int) -> str:
        return f"while {'preparing' if self._is_read(row) else 'reading'} {self.name(row)}"

    def read_batch(self) -> None:
        if self._taken is None:
            try:
                batch = self._dataset.read_batch(self._index_array.copy())
            except (OSError, DecodeError):
                return  # reading each sample will show which file is bad
            except Exception as error:
                error.add_note(f"while reading the dataset's items {shown(self.dataset_indices)}")
                raise
            self._taken, self._labels = batch or (None, self._labels)

    def fetch(self, row: int) -> Any:
        if self._taken is not None:
            source, label = self._taken[row], self._labels[row]
        else:
            source, label = self._dataset.read_sample(self.dataset_indices[row])
            # Pixels are not kept alive for the sake of a name.
            self._labels[row], self._named[row] = label, None if type(source) in _NAMELESS else _for_name(source)
        if type(label) in _PLAIN_LABELS and not self._cache:
            return source
        return Sample(source, target) if (target := target_in(label)) or self._cache else source

    def part(self, row: int, number: int, own: Sample, count: int) -> Part:
        if number == 0 and self._partners:
            index, bad = self.dataset_indices[row], self._bad_parts.get(row, ())
            self._parts[row] = [
                index,
                *self._partners.draw(index, self.key_of(row), count - 1, self.dataset_indices, bad),
            ]
        if (index := self._parts[row][number]) == self.dataset_indices[row]:
            return Part(*own, self.name(row))
        try:
            source, label = self._dataset.read_sample(index)
        except Exception as error:
            error.add_note(f"while reading dataset[{index}]")
            raise
        return Part(source, target_in(label), self._dataset.sample_name(index) or default_name(source, index))

    def replace_part(self, row: int, number: int, error: BaseException) -> bool:
        """A bad file is reported in its own turn, and does not cost another sample its place."""
        is_other = number > 0 and self._parts[row][number] != self.dataset_indices[row]
        if replaces := self._skip and is_other and (isinstance(error, DecodeError) or _is_bad_file(error)):
            self._bad_parts.setdefault(row, set()).add(self._parts[row][number])
        return replaces

    def substitute(self, row: int, entry: int, key: Key, name: str, source: Any, part: int = 0) -> Any:
        if not self._cache:
            return source
        index = self._parts[row][part] if part else self.dataset_indices[row]
        return self._cache.get(entry, source, index, name, key)

    def blame(self, row: int, error: BaseException) -> BaseException:
        is_mistake = type(error) in (ValueError, TypeError) and self._is_read(row)
        if is_mistake and (advice := transform_advice(self._source(row))):
            return ValueError(f"{advice}, and convert it with Pipeline.from_torchvision. If it has none: {error}")
        return (
            DecodeError(self.name(row), str(error))
            if self._skip and _is_bad_file(error) and not self._is_read(row)
            else error
        )

    def _source(self, row: int) -> Any:
        return self._named[row] if self._taken is None else self._taken[row]

    def _is_read(self, row: int) -> bool:
        return self._taken is not None or row in self._named


def _is_bad_file(error: BaseException) -> bool:
    """A dataset that opens its files raises OSError for a bad one. A failing network or machine is no bad file."""
    return isinstance(error, OSError) and blames_the_file(error)


def _for_name(source: Any) -> Any:
    """The source, or for a Pillow image something small with the same name."""
    return types.SimpleNamespace(filename=getattr(source, "filename", None)) if is_picture(source) else source
