"""Datasets that can only be iterated."""

import copy
import itertools
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from pixfeed._util.checks import Array
from pixfeed._util.pickling import part
from pixfeed._util.tensors import is_torch
from pixfeed.datasets.adapters import as_dataset
from pixfeed.datasets.base import Dataset, probe
from pixfeed.datasets.items import Selection, column_names
from pixfeed.io.sources.source import is_picture
from pixfeed.loader.failure_limit import MOST_FAILURES
from pixfeed.loader.order.progress import Place
from pixfeed.loader.order.sequence import Entries, EpochSequence, as_samples, order_changed


@part
@dataclass(frozen=True, eq=False)
class Stream:
    iterable: Any
    selection: Selection

    @property
    def is_split_among_ranks(self) -> bool:
        """As after Hugging Face's split_dataset_by_node."""
        return getattr(getattr(self.iterable, "_distributed", None), "world_size", 1) > 1

    def dataset_of(self, items: dict[int, Any]) -> Dataset:
        selection = self.selection
        return as_dataset(items, selection.image, selection.label, source_names=selection.source_names)

    def for_one_pass(self) -> Any:
        """A Hugging Face stream would keep a loaded state for every pass, so it is copied. Its images stay encoded."""
        library, rows = sys.modules.get("datasets"), self.iterable
        if not library or type(rows) is not getattr(library, "IterableDataset", None):
            return rows
        fresh = object.__new__(type(rows))  # copy.copy's result would share the attributes' dict with the original
        vars(fresh).update(vars(rows))
        # The library's own decoding turns photos upright. A cast would lose a state that the user has loaded.
        if rows.features and self.selection.orients and not getattr(rows, "_starting_state_dict", None):
            for name in column_names(self.selection.columns(list(rows.features), 0)[0]):
                if isinstance(feature := rows.features[name], library.Image) and feature.mode is None:
                    fresh = fresh.cast_column(name, library.Image(decode=False))
        fresh.set_epoch(rows.epoch)
        return fresh


class Streamed(EpochSequence):
    """A sample's index is its position in the stream.

    It resumes by the stream's own state, if it has one and `may_use_state`. Otherwise the stream is read again, and
    its first item and the last one taken must be where they were.
    """

    stream_items: Dataset

    def __init__(self, stream: Stream, place: Place, *, may_use_state: bool, keeps_start: bool) -> None:
        self._items: dict[int, Any] = {}
        self._iterable, self.stream_items = stream.for_one_pass(), stream.dataset_of(self._items)
        self._has_state = may_use_state and all(hasattr(self._iterable, n) for n in ("state_dict", "load_state_dict"))
        self._position, self._has_ended, saved = place.position, False, place.details or {}
        self.start, self._start_size = as_samples(np.arange(0)), MOST_FAILURES if keeps_start else 0
        if is_restored := self._has_state and "stream_state" in saved:
            if saved.get("stream_epoch") is not None:
                self._iterable.set_epoch(saved["stream_epoch"])
            self._iterable.load_state_dict(copy.deepcopy(saved["stream_state"]))
        rest = iter(() if saved.get("stream_has_ended") else self._iterable)
        self._probes: dict[str, str] = dict(saved.get("stream_probes", {}))  # by position
        if self._probes:
            rest = _compared(rest, dict(self._probes), stream, place)
        self._rest = itertools.islice(rest, 0 if is_restored else place.position, None)

    def take(self, count: int) -> Array:
        first, items = self._position, list(map(_snapshot, itertools.islice(self._rest, count)))
        if not items and not first and isinstance(self._iterable, Iterator):
            raise ValueError("dataset is an iterator and is used up; for several epochs pass another iterable")
        self._items.update(enumerate(items, first))
        self._position, self._has_ended = first + len(items), len(items) < count
        samples = as_samples(np.arange(first, self._position))
        if len(self.start) < self._start_size:
            self.start = np.concatenate([self.start, samples])[: self._start_size]
        if items and not self._has_state:
            head, last = self._probes.get("0") if first else probe(self.stream_items, 0), self._position - 1
            self._probes = ({"0": head} if head else {}) | {str(last): probe(self.stream_items, last)}
        return samples

    def details(self) -> dict[str, Any]:
        if not self._has_state:
            return {"stream_probes": self._probes}
        if self._has_ended:  # by now its own state may be that of the next pass
            return {"stream_has_ended": True}
        epoch = getattr(self._iterable, "epoch", None) if hasattr(self._iterable, "set_epoch") else None
        return {"stream_state": copy.deepcopy(self._iterable.state_dict()), "stream_epoch": epoch}

    def padding(self, last_round: Entries) -> Entries:
        return last_round

    def release(self, samples: Array) -> None:
        last_kept = self.start[-1][0] if len(self.start) else -1
        for index in samples[samples[:, 0] > last_kept, 0].tolist():
            self._items.pop(index, None)


def _snapshot(item: Any) -> Any:
    """The item as it is now. A generator may fill the same array or dict again for the next one."""
    if type(item) is dict:
        return {name: _snapshot(value) for name, value in item.items()}
    if type(item) in (tuple, list):
        return type(item)(map(_snapshot, item))
    if isinstance(item, np.ndarray | bytearray) or (is_picture(item) and getattr(item, "is_animated", False)):
        return item.copy()
    return item.clone() if is_torch(item) else item


def _compared(items: Iterator[Any], probes: dict[str, str], stream: Stream, place: Place) -> Iterator[Any]:
    for index, item in enumerate(items):
        if str(index) in probes:
            if probes[str(index)] != probe(stream.dataset_of({index: item}), index):
                break
            del probes[str(index)]
        yield item
    if probes:
        raise order_changed("the stream's first items are not those", place, "seed it, or give it a state_dict")
