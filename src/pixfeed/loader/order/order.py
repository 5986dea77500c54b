"""The settings that decide which samples make up each batch.

An epoch is one sequence of entries, the same on every rank. An entry is a sample or, with a batch sampler or buckets, a
whole batch. The sequence is cut into rounds of one batch for each rank. A position counts entries of the whole
sequence, so it stays meaningful under another number of ranks.
"""

import functools
from collections.abc import Iterable, Sized
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from pixfeed._util import checks
from pixfeed._util.pickling import part
from pixfeed.datasets.fingerprints import digest
from pixfeed.datasets.samplers import BalancedSampler, EndlessSampler
from pixfeed.loader.order import user_samplers
from pixfeed.loader.order.ranks import Sharding
from pixfeed.loader.order.streams import Stream

if TYPE_CHECKING:
    from pixfeed.datasets.storage.blocks import Blocks
    from pixfeed.loader.order.buckets import Bucketing

_DRAWS_PER_RANK = 2**44


@part
@dataclass(frozen=True, eq=False)
class Order:
    length: int  # of the dataset; 0 for a stream
    batch_size: int | None  # None if the sampler is a batch sampler
    seed: int = 0
    shuffle: bool = False
    drop_last: bool = False
    sampler: Any = None
    sharding: Sharding = field(default_factory=Sharding)
    blocks: "Blocks | None" = None  # of a dataset that is read in blocks
    repeats: int = 1  # each index comes this often in a row, and the epoch keeps its length
    buckets: "Bucketing | None" = None
    stream: Stream | None = None
    is_version_1: bool = False  # see Place

    def __post_init__(self) -> None:
        if self.sampler is not None:
            if not isinstance(self.sampler, Iterable):
                entries = "indices" if self.batch_size else "lists of indices"
                raise TypeError(f"{self.source} must be an iterable of {entries}, got {checks.shown(self.sampler)}")
            if self.shuffle:
                raise ValueError(f"shuffle=True and {self.source}= both set the order; give one of them")
            if self.sharding.parts > 1 and user_samplers.splits_among_ranks(self.sampler):
                raise ValueError(f"this {self.source} already gives each rank its own part; pass shard=False")
            if self.buckets and user_samplers.splits_among_ranks(self.sampler):
                raise ValueError(
                    "with Buckets, a sampler for each rank would give the ranks different numbers of batches; "
                    "pass shuffle=True and shard='pad' in its place"
                )
        if self.stream and (self.shuffle or self.sampler is not None or self.repeats > 1):
            raise ValueError(
                "shuffle, sampler, batch_sampler and repeats need a dataset with a len() and an index, but this one "
                "can only be iterated; shuffle the stream itself"
            )
        if self.stream and self.stream.is_split_among_ranks and self.sharding.parts > 1:
            raise ValueError("this stream already gives each rank its own part; pass shard=False")
        if self.drop_last and self.sharding.mode == "exact":
            raise ValueError("shard='exact' drops no sample, so drop_last must be False; for training use shard='pad'")

    @property
    def source(self) -> str:
        """The argument that gives the sampler."""
        return "sampler" if self.batch_size else "batch_sampler"

    @property
    def kind(self) -> str:
        """A position means the same only in orders of one kind."""
        if self.stream:
            return "stream"
        if self.sampler is not None or not self.shuffle:
            kind = "sequential" if self.sampler is None else self.source
        else:
            kind = f"shuffled in blocks {self.blocks.digest()}" if self.blocks else "shuffled"
        return kind if self.repeats == 1 else f"{kind} with {self.repeats} repeats"

    @property
    def bucket_digest(self) -> str | None:
        """With buckets a position counts batches, which mean the same only if this does not change."""
        return digest(self.buckets.digest(), f"{self.batch_size},{self.drop_last}") if self.buckets else None

    @property
    def own_rank(self) -> int:
        """This rank if it has a sequence to itself, and 0 if the ranks share one."""
        if self.sharding.parts > 1:
            return 0
        rank = user_samplers.own_rank(self.sampler)
        return self.sharding.rank if rank is None else rank

    @property
    def first_draw(self) -> int:
        """Where each rank has its own sampler, another rank may have the same sample, and must crop it otherwise."""
        of_indices = self.sampler if self.batch_size else getattr(self.sampler, "sampler", None)
        if (self.sampler is None and not self.stream) or user_samplers.keeps_ranks_apart(of_indices):
            return 0
        return self.own_rank * _DRAWS_PER_RANK

    @property
    def entries_per_batch(self) -> int:
        return 1 if self.buckets else self.batch_size or 1

    @property
    def round_size(self) -> int:
        return self.entries_per_batch * self.sharding.parts

    @functools.cached_property
    def interleaves(self) -> bool:
        """Whether ranks take a round's samples in turn. Otherwise each takes a whole batch of consecutive ones."""
        if self.buckets:
            return False
        is_own_sampler = isinstance(self.sampler, BalancedSampler | EndlessSampler)
        if self.shuffle or self.repeats > 1 or is_own_sampler or self.is_version_1:
            return True
        # Whole batches of so small a dataset would leave some ranks nothing, or nothing but padding.
        is_small = self.sampler is None and 0 < self.length <= self.round_size - self.entries_per_batch
        return is_small and not (self.sharding.pads and self.sharding.is_gathered)

    def entry_count(self) -> int | None:
        """None if it is known only by reading them."""
        if not self.buckets:
            return self._unbucketed_count()
        is_known = self.sampler is None and not self.stream and self.repeats == 1
        return self.buckets.batch_count(self.batch_size or 1, self.drop_last) if is_known else None

    def samples_per_rank(self) -> int | None:
        total = self._unbucketed_count() if self.batch_size else None
        return None if total is None else -(-total // self.sharding.parts)

    def batch_count(self) -> int:
        if (total := self.entry_count()) is None:
            cause = f"its {'dataset' if self.stream else self.source} has none"
            cause = "only a whole pass shows how its buckets fill" if self.buckets else cause
            raise TypeError(f"this loader has no len(), because {cause}")
        rounds, rest = divmod(total, self.round_size)
        if self.sharding.mode == "exact":
            return rounds + (rest > self.sharding.part * (1 if self.interleaves else self.entries_per_batch))
        if self.drop_last:
            return rounds + (self.interleaves and rest > self.round_size - self.sharding.parts)
        return rounds + (rest > 0)

    def _unbucketed_count(self) -> int | None:
        source = self.stream.iterable if self.stream else self.sampler
        if source is None:
            return self.length
        return len(source) if isinstance(source, Sized) else None
