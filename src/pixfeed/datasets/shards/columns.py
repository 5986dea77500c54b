"""One kind of member, for every sample of some shards, in as few bytes as its numbers allow."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pixfeed._util.checks import Array
from pixfeed._util.pickling import part
from pixfeed.datasets.shards.index import TarIndex
from pixfeed.datasets.shards.members import NO_NUMBER, extension_of, holds_integer
from pixfeed.datasets.shards.tar import RECORD
from pixfeed.io.listing import IMAGE_EXTENSIONS, VIDEO_EXTENSIONS

# Large enough that a request's own cost is small, and small enough that a window mixes many. Part of the order.
_BLOCK_BYTES = 5 << 19
_BLOCKS_IN_A_SMALL_WINDOW = 8


@part
@dataclass(frozen=True)
class Column:
    suffix: str  # empty for whichever image a sample has
    record: Array  # where the data starts, in tar records; 0 if the sample has no such member
    size: Array
    number: Array | None = None  # for integers: the value, or NO_NUMBER
    is_indexed: bool = False  # whether every sample has a number

    @classmethod
    def joined(cls, parts: Sequence["Column"]) -> "Column":
        record, size = np.concatenate([p.record for p in parts]), np.concatenate([p.size for p in parts])
        numbers = [part.number for part in parts if part.number is not None]
        number = np.concatenate(numbers) if numbers else None
        return cls(parts[0].suffix, record, size, number, all(part.is_indexed for part in parts))

    @property
    def shown(self) -> str:
        return repr(self.suffix) if self.suffix else "image"

    @property
    def holds_arrays(self) -> bool:
        return "npy" in map(extension_of, self.suffix.split(";"))

    def numbers(self, indices: Array | slice) -> Array | None:
        """None unless the index holds all of them."""
        if self.number is None:
            return None
        numbers = self.number[indices].astype(np.int64)
        return numbers if self.is_indexed or NO_NUMBER not in numbers else None

    def holds(self, part: "Column", first: int, end: int) -> bool:
        """Whether these samples are those of `part`."""
        pairs = (self.record, part.record), (self.size, part.size), (self.number, part.number)
        return all(own is None or other is None or np.array_equal(own[first:end], other) for own, other in pairs)

    def number_at(self, index: int) -> int | None:
        number = NO_NUMBER if self.number is None else self.number.item(index)
        return None if number == NO_NUMBER else number

    def span(self, first: int, end: int) -> tuple[int, int] | None:
        """From the first byte to the last of these samples, which lie in one shard."""
        if not len(found := np.flatnonzero(self.record[first:end])):
            return None
        first, last = first + found[0], first + found[-1]
        return self.record.item(first) * RECORD, self.record.item(last) * RECORD + self.size.item(last)


def columns_of(index: TarIndex, images: Iterable[list[str]], labels: Iterable[str], shard: str) -> list[Column]:
    """A column for each image, given by the suffixes that it may have, and then for each label."""
    chosen = [(suffixes, _image_members(index, suffixes, shard)) for suffixes in images]
    columns = [_column(index, ";".join(suffixes), members) for suffixes, members in chosen]
    return columns + [_column(index, s, _label_members(index, s, chosen[0][1]), holds_integer(s)) for s in labels]


def _image_members(index: TarIndex, suffixes: list[str], shard: str) -> Array:
    """Each sample's member with the first of `suffixes` that it has, or else its only image."""
    if suffixes:
        ranks = {suffix: rank for rank, suffix in enumerate(dict.fromkeys(suffixes))}
    else:  # beside "jpg", "mask.png" is not the image, and nor is "mp4"
        kinds = {0: IMAGE_EXTENSIONS, 2: VIDEO_EXTENSIONS}.items()
        ranks = {s: rank + ("." in s) for rank, ends in kinds for s in index.suffixes if f".{s}".endswith(ends)}
    members = _best_members(index, ranks)
    samples = index.sample[members]
    if len(twice := samples[1:][samples[1:] == samples[:-1]]):
        choices = " or ".join(f"image={index.suffixes[i]!r}" for i in index.suffix[members[samples == twice[0]]][:5])
        raise ValueError(
            f"{shard}, sample {index.keys[int(twice[0])]}: it has several images; pass {choices}, or a list. If they "
            "are different samples, rename them: a sample's name ends at its first dot"
        )
    return members


def _label_members(index: TarIndex, suffix: str, images: Array) -> Array:
    """Each sample's member with that suffix, or else the one named like its image: "a.0.cls" goes with "a.0.jpg"."""
    places = {name: place for place, name in enumerate(index.suffixes)}
    twins = np.array([places.get(f"{name.rpartition('.')[0]}.{suffix}", -1) for name in index.suffixes], np.int64)
    wanted = np.full(len(index), -1)
    wanted[index.sample[images]] = twins[index.suffix[images]]
    plain = _best_members(index, {suffix: 0})
    wanted[index.sample[plain]] = index.suffix[plain]
    return np.flatnonzero(index.suffix == wanted[index.sample])


def block_starts(shard_starts: Array, columns: list[Column], window_bytes: int) -> Array:
    """The first sample of each block, and the number of samples. A shard is cut into blocks of about one size."""
    block_bytes = max(1, min(_BLOCK_BYTES, window_bytes // _BLOCKS_IN_A_SMALL_WINDOW))
    starts: list[Any] = []
    for first, end in itertools.pairwise(shard_starts):
        if first < end:
            records = np.max([column.record[first:end] for column in columns], axis=0).astype(np.int64)
            offsets = np.maximum.accumulate(records) * RECORD
            total = int(offsets[-1]) + columns[0].size.item(end - 1) + 1
            blocks = offsets // -(-total // -(-total // block_bytes))
            starts.append(first + np.flatnonzero(np.diff(blocks, prepend=-1)))
    return np.concatenate([*starts, shard_starts[-1:]])


def _best_members(index: TarIndex, ranks: dict[str, int]) -> Array:
    """Of each sample's members whose suffix has a rank, those with the lowest."""
    rank = np.array([ranks.get(suffix, -1) for suffix in index.suffixes], np.int64)[index.suffix]
    members = np.flatnonzero(rank >= 0)
    lowest = np.full(len(index), max(ranks.values(), default=0))
    np.minimum.at(lowest, index.sample[members], rank[members])
    best: Array = members[rank[members] == lowest[index.sample[members]]]
    return best


def _column(index: TarIndex, name: str, members: Array, integers: bool = False) -> Column:
    record, size = np.zeros((2, len(index)), np.int64)
    number = np.full(len(index), NO_NUMBER)
    samples = index.sample[members]
    record[samples], size[samples], number[samples] = index.record[members], index.size[members], index.number[members]
    if not integers:
        return Column(name, _narrowed(record), _narrowed(size))
    return Column(name, _narrowed(record), _narrowed(size), _narrowed(number), NO_NUMBER not in number)


def _narrowed(values: Array) -> Array:
    low, high = values.min(initial=0), values.max(initial=0)
    kinds = (np.iinfo(kind) for kind in ("i1", "i2", "i4", "i8"))
    return values.astype(next(kind.dtype for kind in kinds if kind.min <= low and high <= kind.max))
