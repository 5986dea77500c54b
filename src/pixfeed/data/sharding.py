"""Which of several training processes this is."""

import os
import sys
from dataclasses import dataclass
from typing import Any

from pixfeed import _checks
from pixfeed._threads import usable_cores

_CHOICES = (
    'shard="pad" for training (every rank gets the same number of batches), shard="exact" for evaluation '
    "(no sample is repeated or dropped), or shard=False (the dataset or sampler is this rank's own)"
)


@dataclass(frozen=True)
class Sharding:
    mode: str | None = None  # "pad", "exact", or None to give this rank everything
    rank: int = 0
    world_size: int = 1

    @property
    def parts(self) -> int:
        """The number of ranks that share one order."""
        return self.world_size if self.mode else 1

    @property
    def part(self) -> int:
        return self.rank if self.mode else 0

    @property
    def in_step(self) -> bool:
        """Whether other ranks would wait for ever if this one left a batch out."""
        return self.world_size > 1 and self.mode != "exact"


def resolve_sharding(shard: Any, rank: Any, world_size: Any) -> Sharding:
    """The checked arguments, with what they leave open taken from torch.distributed."""
    if not (shard is None or shard is False or (isinstance(shard, str) and shard in ("pad", "exact"))):
        raise ValueError(f"shard must be 'pad', 'exact' or False; got {_checks.shown(shard)}")
    if (rank is None) != (world_size is None):
        raise ValueError(f"rank and world_size must be given together, got rank={rank!r}, world_size={world_size!r}")
    launched = _launched()
    if rank is None:
        rank, world_size = launched or (0, 1)
    world_size = _checks.integer("world_size", world_size, least=1)
    rank = _checks.integer("rank", rank, least=0, most=world_size - 1)
    if shard is None and (launched or world_size > 1):
        raise ValueError(f"in a distributed run, shard must be chosen: {_CHOICES}")
    return Sharding(shard or None, rank, world_size)


def default_threads() -> int:
    """This rank's share of the machine's cores."""
    return max(1, usable_cores() // _local_ranks())


def _launched() -> tuple[int, int] | None:
    """(rank, world size). torchrun's variables cover a loader that is made before the process group."""
    if distributed := _process_group():
        return distributed.get_rank(), distributed.get_world_size()
    rank, world_size = _variable("RANK"), _variable("WORLD_SIZE") or 1
    return (rank, world_size) if rank is not None and world_size > 1 else None


def _local_ranks() -> int:
    if count := _variable("LOCAL_WORLD_SIZE"):
        return count
    # Slurm gives each task its own cores. Otherwise assume one rank for each GPU, or one machine.
    if (distributed := _process_group()) and "SLURM_PROCID" not in os.environ:
        world_size: int = distributed.get_world_size()
        return min(world_size, sys.modules["torch"].cuda.device_count() or world_size)
    return 1


def _process_group() -> Any:
    distributed = sys.modules.get("torch.distributed")
    return distributed if distributed and distributed.is_available() and distributed.is_initialized() else None


def _variable(name: str) -> int | None:
    value = os.environ.get(name, "")
    return int(value) if value.isdecimal() else None
