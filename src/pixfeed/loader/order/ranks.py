"""Which of several training processes this is."""

import math
import os
import sys
from dataclasses import dataclass
from typing import Any

from pixfeed._util import checks
from pixfeed._util.pickling import part
from pixfeed._util.threads import usable_cores
from pixfeed.errors import LimitError

MAX_WORLD_SIZE = 2**17

_UNCHOSEN = (
    'in a distributed run, shard must be chosen: shard="pad" for training (every rank gets the same number of '
    'batches), shard="exact" for evaluation (no sample is repeated or dropped), or shard=False (the dataset or '
    "sampler is this rank's own, or the processes are independent)"
)

# The variables for (rank, world size), innermost launcher first. They cover a process that has no process group yet.
_TORCHRUN = ("RANK", "WORLD_SIZE")
_SRUN = ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS")  # SLURM_NTASKS is also set for a batch script, which is one process
_LAUNCHERS = (_TORCHRUN, ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"), ("PMI_RANK", "PMI_SIZE"), _SRUN)
_SHELL_JOBS = ("interactive", "bash", "zsh", "sh", "tcsh", "fish")


@part
@dataclass(frozen=True)
class Sharding:
    mode: str | None = None  # "pad", "exact", or None to give this rank everything
    rank: int = 0
    world_size: int = 1
    is_gathered: bool = False  # accelerate is running, and may gather the ranks' batches and cut the padding off

    @property
    def parts(self) -> int:
        """The number of ranks that share one order."""
        return self.world_size if self.mode else 1

    @property
    def part(self) -> int:
        return self.rank if self.mode else 0

    @property
    def pads(self) -> bool:
        return self.mode == "pad" and self.world_size > 1

    @property
    def in_step(self) -> bool:
        """Whether other ranks would wait for ever if this one left a batch out."""
        return self.world_size > 1 and self.mode != "exact"


@part
@dataclass(frozen=True)
class ShardRequest:
    """A loader's arguments. A process may learn its rank only later, so what they leave open is read at each use."""

    shard: Any = None
    rank: Any = None
    world_size: Any = None

    def __post_init__(self) -> None:
        shard, rank, size = self.shard, self.rank, self.world_size
        if not (shard is None or shard is False or (isinstance(shard, str) and shard in ("pad", "exact"))):
            raise ValueError(f"shard must be 'pad', 'exact' or False; got {checks.shown(shard)}")
        if (rank is None) != (size is None):
            raise ValueError(f"rank and world_size must be given together, got rank={rank!r}, world_size={size!r}")

    def resolve(self) -> Sharding:
        rank, world_size = self.rank, self.world_size
        if rank is None:
            # Tasks of srun or mpirun that are not sharded may be independent runs.
            launchers = (_TORCHRUN,) if self.shard is False else _LAUNCHERS
            rank, world_size = _group_ranks() or _launcher_ranks(launchers) or (0, 1)
        if (world_size := checks.integer("world_size", world_size, least=1)) > MAX_WORLD_SIZE:
            raise LimitError("world_size", f"{world_size:,} ranks are past the limit of {MAX_WORLD_SIZE:,}")
        rank = checks.integer("rank", rank, least=0, most=world_size - 1)
        if self.shard is None and world_size > 1:
            raise ValueError(_UNCHOSEN)
        return Sharding(self.shard or None, rank, world_size, accelerate_state() is not None)

    def check_rank_known(self) -> None:
        """Before a pass: raises in what is one of several processes, if it is not known which."""
        if self.shard is False or self.rank is not None or _group_ranks():
            return
        for names in _LAUNCHERS:
            rank, size = map(_variable, names)
            if rank is not None and size is not None:
                # Task 0 of such a step takes itself for the shell's only process, so the others must not go on.
                if not (rank and names == _SRUN and _is_in_slurm_shell()):
                    return
                cause = f"this is task {rank}, but its job is named as an interactive shell is, which is one process"
            elif rank or (size or 1) > 1:
                given, missing = names if rank else names[::-1]
                cause = f"{given} is {os.environ[given]} but {missing} is not set"
            else:
                continue
            advice = "start the process group first, or pass rank= and world_size="
            problem = f"shard={self.shard!r} needs this process's rank; {advice}" if self.shard else _UNCHOSEN
            raise ValueError(f"{cause}: {problem}")


def accelerate_state() -> Any:
    """accelerate's AcceleratorState if an Accelerator has been made, and otherwise None."""
    module = sys.modules.get("accelerate.state")
    return module.AcceleratorState() if module and module.is_initialized() else None


def default_threads() -> int:
    """This rank's share of the machine's cores."""
    return max(1, usable_cores() // _local_ranks())


def _group_ranks() -> tuple[int, int] | None:
    """The data-parallel (rank, world size): neighbouring processes that hold one model between them share a rank."""
    if not (distributed := _process_group()):
        return None
    state, sharing = accelerate_state(), 1
    if (mesh := getattr(state, "ds_device_mesh", getattr(state, "device_mesh", None))) is not None:
        sizes = dict(zip(mesh.mesh_dim_names, mesh.shape, strict=True))
        sharing = math.prod(sizes.get(name, 1) for name in ("tp", "cp"))  # tensor and context parallelism
    return distributed.get_rank() // sharing, distributed.get_world_size() // sharing


def _launcher_ranks(launchers: tuple[tuple[str, str], ...]) -> tuple[int, int] | None:
    for names in launchers:
        rank, size = map(_variable, names)
        if rank is not None and size is not None:
            return None if names == _SRUN and rank == 0 and _is_in_slurm_shell() else (rank, size)
    return None


def _is_in_slurm_shell() -> bool:
    """The shell of `srun --pty` or `salloc` is task 0 of several, and its programs inherit its variables."""
    is_shell_job = os.environ.get("SLURM_JOB_NAME") in _SHELL_JOBS or "SLURM_PTY_PORT" in os.environ
    return is_shell_job and _variable("SLURM_TASK_PID") != os.getpid()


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
