"""Which of several training processes this is."""

import os
import sys
import warnings
from dataclasses import dataclass
from typing import Any

from pixfeed._util import checks
from pixfeed._util.threads import usable_cores

_CHOICES = (
    'shard="pad" for training (every rank gets the same number of batches), shard="exact" for evaluation '
    "(no sample is repeated or dropped), or shard=False (the dataset or sampler is this rank's own)"
)
_UNCHOSEN = f"in a distributed run, shard must be chosen: {_CHOICES}"

# Other launchers' variables for (rank, world size). They cover a process that has no process group, or none yet.
_LAUNCHERS = (
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),  # SLURM_NTASKS is also set for a batch script, which is one process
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


@dataclass(frozen=True)
class ShardRequest:
    """A loader's arguments. A process may learn its rank only later, so what they leave open is settled at each use."""

    shard: Any = None
    rank: Any = None
    world_size: Any = None

    def __post_init__(self) -> None:
        shard, rank, size = self.shard, self.rank, self.world_size
        if not (shard is None or shard is False or (isinstance(shard, str) and shard in ("pad", "exact"))):
            raise ValueError(f"shard must be 'pad', 'exact' or False; got {checks.shown(shard)}")
        if (rank is None) != (size is None):
            raise ValueError(f"rank and world_size must be given together, got rank={rank!r}, world_size={size!r}")
        if shard is None and _torch_ranks():
            raise ValueError(_UNCHOSEN)

    def settled(self) -> Sharding:
        rank, world_size = self.rank, self.world_size
        if rank is None:
            # Tasks of srun or mpirun may be independent runs, which have no reason to choose a mode.
            rank, world_size = _torch_ranks() or (self.shard and _launcher_ranks()) or (0, 1)
        world_size = checks.integer("world_size", world_size, least=1)
        rank = checks.integer("rank", rank, least=0, most=world_size - 1)
        if self.shard is None and world_size > 1:
            raise ValueError(_UNCHOSEN)
        return Sharding(self.shard or None, rank, world_size)

    def warn_if_in_doubt(self) -> None:
        """For a pass that is not sharded, in what looks like one of several processes."""
        if self.shard is False or self.rank is not None or _torch_ranks():
            return
        if launched := _launcher_ranks():
            doubt = "" if self.shard else f"this is task {launched[0]} of {launched[1]}, so choose {_CHOICES}"
        else:
            sizes = ("WORLD_SIZE", "SLURM_NTASKS") if self.shard else ("WORLD_SIZE",)
            name = next((name for name in sizes if (_variable(name) or 1) > 1), None)
            advice = "start the process group first, or pass rank= and world_size="
            doubt = f"{name} is {os.environ[name]} but its rank is not known; {advice}" if name else ""
        if doubt:
            warnings.warn(f"the loader gives this process every sample: {doubt}", stacklevel=4)


def default_threads() -> int:
    """This rank's share of the machine's cores."""
    return max(1, usable_cores() // _local_ranks())


def _torch_ranks() -> tuple[int, int] | None:
    """(rank, world size), from the process group or else from torchrun."""
    if distributed := _process_group():
        return distributed.get_rank(), distributed.get_world_size()
    return _ranks_in("RANK", "WORLD_SIZE")


def _launcher_ranks() -> tuple[int, int] | None:
    return next(filter(None, (_ranks_in(*names) for names in _LAUNCHERS)), None)


def _ranks_in(rank_name: str, size_name: str) -> tuple[int, int] | None:
    if (world_size := _variable(size_name) or 1) == 1 or (rank := _variable(rank_name)) is None:
        return None
    return rank, world_size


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
