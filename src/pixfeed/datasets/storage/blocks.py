"""Shuffling a dataset that is read in blocks: row groups of a Parquet file, or spans of a remote tar.

The blocks are shuffled and dealt to lanes. A lane mixes each block with its neighbours, so that only a window of
blocks is in use at a time, and the epoch takes one sample from each lane in turn. Ranks also take samples in turn, so
when their number divides the number of lanes each reads only the blocks of its own lanes. The order does not depend on
the number of ranks. Stored loader states rely on it: it must never change.
"""

import hashlib
import heapq
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pixfeed._util.checks import Array
from pixfeed._util.pickling import part
from pixfeed.datasets.samplers import random_order
from pixfeed.datasets.storage.block_cache import BlockCache, ReadAhead
from pixfeed.engine.keys import random_words

WINDOW_BYTES = 128 << 20
_LEAST_WINDOW = 4  # blocks, however large they are
_WIDEST_WINDOW = 1 << 30  # that is taken unasked
_PROBED, _USUAL_BATCH, _ENOUGH_CLASSES = 48, 64, 0.9  # blocks; samples; the share of those that a true shuffle gives
_LANE_COUNTS = (1, 2, 4, 8, *(24 << doublings for doublings in range(10)))  # the usual numbers of ranks divide these


@part
@dataclass(frozen=True, eq=False)
class Blocks:
    """Block b holds the samples from `starts[b]` up to `starts[b + 1]`."""

    starts: Array
    cache: BlockCache
    chosen: Array | None = None  # for a part of a dataset: each sample's index in the whole
    wider_window: int = 0  # in bytes, where the cache's window would not mix the classes
    refusal: str = ""  # why it must not be shuffled

    def __len__(self) -> int:
        return int(self.starts[-1])

    @property
    def lanes(self) -> int:
        return self._shape()[0]

    def subset(self, indices: Array) -> "Blocks":
        """The blocks of the samples at `indices`, which ascend."""
        chosen = indices if self.chosen is None else self.chosen[indices]
        return replace(self, starts=np.searchsorted(indices, self.starts), chosen=chosen)

    def read_ahead(self, sequence: Array, margin: int = 0, *, by_sample: bool = False) -> ReadAhead:
        """Prepares to fetch the blocks that `sequence` needs, in its order."""
        return self.cache.read_ahead(sequence if self.chosen is None else self.chosen[sequence], margin, by_sample)

    def shuffled(self, seed: int, epoch: int) -> Array:
        if self.refusal:
            raise ValueError(self.refusal)
        counts = np.diff(self.starts)
        blocks = np.flatnonzero(counts)
        blocks = blocks[random_order(len(blocks), (seed, epoch, 0), "blocks")]
        lane_count, spread = self._shape()
        uniform = (random_words((seed, epoch, 0), "within blocks", len(self)) >> np.uint64(11)) * 2.0**-53
        lanes = [
            _mixed(self.starts[own], counts[own], spread, uniform) for own in _deal(blocks, counts[blocks], lane_count)
        ]
        return _interleaved(lanes, len(self))

    def digest(self) -> str:
        """Of all that decides the order, besides the seed and the epoch."""
        return hashlib.sha256(repr(self._shape()).encode() + self.starts.astype("<i8").tobytes()).hexdigest()[:8]

    def unchecked(self) -> "Blocks":
        """With the window as it was given, whether or not it mixes the classes."""
        return replace(self, wider_window=0, refusal="")

    def mixing_classes(self, labels_of: Callable[[list[int]], Iterable[Any]], name: str, may_widen: bool) -> "Blocks":
        """With a window that mixes the classes nearly as a true shuffle does, or else with a refusal.

        `labels_of` gives the labels in each of some blocks.
        """
        count, total = len(self.cache.sizes), int(self.cache.sizes.sum())
        window = given = max(self.cache.window_bytes, _LEAST_WINDOW * total // count)
        if window >= total:
            return self
        within, between = _chances_of_one_class(labels_of(random_order(count, (0, 0, 0), "probe")[:_PROBED].tolist()))

        def classes_in_a_batch(window_bytes: int) -> float:
            chance = between + max(0, within - between) * total / (count * min(window_bytes, total))
            return (1 - (1 - chance) ** _USUAL_BATCH) / chance if chance else _USUAL_BATCH

        while classes_in_a_batch(window) < _ENOUGH_CLASSES * classes_in_a_batch(total):
            window *= 2
        if window == given or (may_widen and min(window, total) <= _WIDEST_WINDOW):
            return self if window == given else replace(self, wider_window=window)
        return replace(
            self,
            refusal=f"{name} is sorted by class, so a window of {given:,} bytes would give batches of few classes; "
            f"pass window_bytes={min(window, total)}, or write it in a random order. check_mixing=False allows it",
        )

    def _shape(self) -> tuple[int, float]:
        """The number of lanes, and how many blocks each of them mixes at a time."""
        sizes = self.cache.sizes[np.diff(self.starts) > 0]
        window = max(
            _LEAST_WINDOW, (self.wider_window or self.cache.window_bytes) * len(sizes) // max(1, int(sizes.sum()))
        )
        # Lanes share their last blocks to end together, so each needs enough blocks for that to cost little.
        most = max(1, min(window // 2, len(sizes) // 8))
        lanes = max(count for count in _LANE_COUNTS if count <= most)
        return lanes, np.inf if window >= len(sizes) else window / lanes


def _chances_of_one_class(blocks: Iterable[Any]) -> tuple[float, float]:
    """How likely two samples are to have the same label: from one block, and from two."""

    def pairs(counts: Iterable[int]) -> int:
        return sum(count * (count - 1) for count in counts)

    each = [Counter(label for label in labels if isinstance(label, int | str)) for labels in blocks]
    whole: Counter[int | str] = Counter()
    for counts in each:
        whole.update(counts)
    alike, within = sum(pairs(counts.values()) for counts in each), pairs(counts.total() for counts in each)
    return alike / max(1, within), (pairs(whole.values()) - alike) / max(1, pairs([whole.total()]) - within)


def _deal(blocks: Array, counts: Array, lane_count: int) -> list[list[int]]:
    """Each block goes to the lane that has the fewest samples so far."""
    lanes: list[list[int]] = [[] for _ in range(lane_count)]
    lengths = [(0, lane) for lane in range(lane_count)]
    for block, count in zip(blocks.tolist(), counts.tolist(), strict=True):
        length, lane = lengths[0]
        lanes[lane].append(block)
        heapq.heapreplace(lengths, (length + count, lane))
    return lanes


def _mixed(starts: Array, counts: Array, spread: float, uniform: Array) -> Array:
    """A lane's samples, each moved to a random place within `spread` times its block's length."""
    ends, total = np.cumsum(counts), counts.sum()
    samples = np.arange(total) + np.repeat(starts - (ends - counts), counts)
    middles, reaches = ends - counts / 2, counts * (spread / 2)
    lows, highs = np.maximum(middles - reaches, 0), np.minimum(middles + reaches, total)
    places = np.repeat(lows, counts) + np.repeat(highs - lows, counts) * uniform[samples]
    mixed: Array = samples[np.argsort(places, kind="stable")]
    return mixed


def _interleaved(lanes: list[Array], length: int) -> Array:
    """One sample from each lane in turn. What long lanes have left over goes to the ends of short ones."""
    order = np.empty(length, np.int64)
    places = [order[first :: len(lanes)] for first in range(len(lanes))]
    spare = np.concatenate([lane[len(own) :] for lane, own in zip(lanes, places, strict=True)])
    for lane, own in zip(lanes, places, strict=True):
        missing = max(0, len(own) - len(lane))
        own[:], spare = np.concatenate([lane[: len(own)], spare[:missing]]), spare[missing:]
    return order
