"""Shuffling a dataset that is read in blocks: row groups of a Parquet file, or spans of a remote tar.

The blocks are shuffled and dealt to lanes. A lane mixes each block with its neighbours, so that only a window of
blocks is in use at a time, and the epoch takes one sample from each lane in turn. Ranks also take samples in turn, so
when their number divides the number of lanes each reads only the blocks of its own lanes. The order does not depend on
the number of ranks. Stored loader states rely on it: it must never change.
"""

import hashlib
import heapq
from dataclasses import dataclass, replace

import numpy as np

from pixfeed._util.checks import Array
from pixfeed.datasets.samplers import random_order
from pixfeed.datasets.storage.block_cache import BlockCache, ReadAhead
from pixfeed.engine.keys import random_words

WINDOW_BYTES = 128 << 20
_LEAST_WINDOW = 4  # blocks, however large they are
_LANE_COUNTS = (1, 2, 4, 8, *(24 << doublings for doublings in range(10)))  # the usual numbers of ranks divide these


@dataclass(frozen=True, eq=False)
class Blocks:
    """Block b holds the samples from `starts[b]` up to `starts[b + 1]`."""

    starts: Array
    cache: BlockCache
    chosen: Array | None = None  # for a part of a dataset: each sample's index in the whole

    def __len__(self) -> int:
        return int(self.starts[-1])

    def subset(self, indices: Array) -> "Blocks":
        """The blocks of the samples at `indices`, which ascend."""
        chosen = indices if self.chosen is None else self.chosen[indices]
        return replace(self, starts=np.searchsorted(indices, self.starts), chosen=chosen)

    def read_ahead(self, sequence: Array) -> ReadAhead:
        """Prepares to fetch the blocks that `sequence` needs, in its order."""
        return self.cache.read_ahead(sequence if self.chosen is None else self.chosen[sequence])

    def shuffled(self, seed: int, epoch: int) -> Array:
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

    def _shape(self) -> tuple[int, float]:
        """The number of lanes, and how many blocks each of them mixes at a time."""
        sizes = self.cache.sizes[np.diff(self.starts) > 0]
        window = max(_LEAST_WINDOW, self.cache.window_bytes * len(sizes) // max(1, int(sizes.sum())))
        # Lanes share their last blocks to end together, so each needs enough blocks for that to cost little.
        most = max(1, min(window // 2, len(sizes) // 8))
        lanes = max(count for count in _LANE_COUNTS if count <= most)
        return lanes, np.inf if window >= len(sizes) else window / lanes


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
