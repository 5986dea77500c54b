"""A loader's checkpoint: a position, and enough about the loader to refuse one that belongs to another."""

from collections.abc import Mapping
from dataclasses import MISSING, asdict, dataclass, fields, replace
from typing import TYPE_CHECKING, Any

from pixfeed._util import checks
from pixfeed.datasets.base import Dataset, probe
from pixfeed.loader.order.progress import Place
from pixfeed.loader.order.user_samplers import lacks_generator

if TYPE_CHECKING:
    from pixfeed.loader.order.order import Order

VERSION = 2
_PROBES = 9
_KINDS = {"order": str, "sampler_head": str, "dataset_listing": str, "dataset_probes": list, "details": dict}


@dataclass(frozen=True)
class State:
    epoch: int
    position: int  # how much of the epoch's sequence has been handed over, on all ranks together
    seed: int
    order: str  # see Order.kind
    sampler_head: str  # digest of the first indices that a sampler gave in this epoch, else ""
    dataset_length: int
    dataset_listing: str  # digest of every file name and label, where those are at hand, else ""
    dataset_probes: list[str]  # digests of the contents of a few samples
    # Version 2 added these. They are left out while they have their defaults.
    cycle: int = 0  # see Place
    rank: int = 0  # see Order.own_rank
    details: dict[str, Any] | None = None  # see EpochSequence.details

    # In version 1, ranks take every order's samples in turn, and `repeats` takes the start of a sampler's order.
    version: int = VERSION

    @classmethod
    def at(cls, place: Place, order: "Order", dataset: tuple[str, list[str]]) -> "State":
        """`dataset` is from `describe_dataset`. A plain shuffle means the same in both versions."""
        state = cls(place.epoch, place.position, order.seed, order.kind, place.sampler_head, order.length, *dataset)
        if place.is_version_1 or (order.shuffle and not (order.buckets or order.own_rank or place.cycle)):
            return replace(state, version=1)
        return replace(state, cycle=place.cycle, rank=order.own_rank, details=place.details or None)

    def resumed(self, order: "Order", own: "State", *, check_dataset: bool, check_seed: bool) -> Place:
        """The place at which a loader goes on. `own` is that loader's state. Raises if this one is not for it."""
        if self.order != order.kind:
            raise ValueError(f"state is from a loader whose order was {self.order!r}, but this one's is {order.kind!r}")
        # A sampler that has no generator is given one for any epoch that has yet to begin.
        is_unseeded = self.version == 1 and lacks_generator(order.sampler)
        is_version_1 = self.version == 1 and not order.buckets and not (is_unseeded and self.position == 0)
        place = Place(self.epoch, self.cycle, self.position, is_version_1=is_version_1)
        # Another rank's state gives the position alone, where each has its own dataset, sampler or seed.
        if self.rank != order.own_rank:
            # Version 1 names no rank, and only its digest can tell whether torch's global generator is as it was.
            return place._replace(sampler_head=self.sampler_head) if is_version_1 and is_unseeded else place
        if check_dataset and (difference := self.dataset_difference(own)):
            raise ValueError(f"state is from another dataset: {difference}; check_dataset=False loads it anyway")
        if check_seed and self.seed != order.seed:
            raise ValueError(f"state is from a loader with seed={self.seed}, but this one has seed={order.seed}")
        details = {
            name: each for name, each in (self.details or {}).items() if check_dataset or name != "stream_probes"
        }
        return place._replace(sampler_head=self.sampler_head, details=details)

    def to_dict(self) -> dict[str, Any]:
        defaults = {field.name: field.default for field in fields(self)}
        return {"version": self.version} | {name: each for name, each in asdict(self).items() if each != defaults[name]}

    @classmethod
    def from_dict(cls, stored: Any) -> "State":
        if not isinstance(stored, Mapping) or "version" not in stored:
            raise ValueError(f"state must be what Loader.state_dict() returned, got {checks.shown(stored)}")
        if checks.integer("state['version']", stored["version"], least=1) > VERSION:
            raise ValueError(
                f"state has version {stored['version']}, but this pixfeed reads up to {VERSION}; upgrade it"
            )
        values = {
            each.name: stored.get(each.name, None if each.default is MISSING else each.default) for each in fields(cls)
        }
        for name in "epoch", "position", "seed", "dataset_length", "cycle", "rank":
            least, most = None if name == "seed" else 0, 2**62 if name == "position" else None
            values[name] = checks.integer(f"state[{name!r}]", values[name], least=least, most=most)
        for name, kind in _KINDS.items():
            if not isinstance(values[name], kind) and (kind is not dict or values[name] is not None):
                raise TypeError(f"state[{name!r}] must be a {kind.__name__}, got {checks.shown(values[name])}")
        return cls(**values)

    def dataset_difference(self, other: "State") -> str | None:
        """How the dataset of `other` differs from this one's, if it does."""
        if self.dataset_length != other.dataset_length:
            return f"it had {self.dataset_length} samples and this one has {other.dataset_length}"
        if self.dataset_listing and other.dataset_listing and self.dataset_listing != other.dataset_listing:
            return "its file names or labels differ"
        # A majority is enough, so that repairing the file that stopped a run does not forfeit its checkpoint.
        matches = sum(a == b for a, b in zip(self.dataset_probes, other.dataset_probes, strict=False))
        return None if 2 * matches >= len(other.dataset_probes) else "its images or labels differ"


def describe_dataset(dataset: Dataset) -> tuple[str, list[str]]:
    """Its fingerprint, and those of a few samples."""
    length = len(dataset)
    count = min(length, _PROBES)
    return dataset.fingerprint(), [probe(dataset, (2 * k + 1) * length // (2 * count)) for k in range(count)]
