"""How many threads to use."""

import contextlib
import functools
import math
import os

from pixfeed import _checks

MAX_THREADS = 1024


@functools.cache
def _container_quota() -> int:
    """A container's CPU limit, which the affinity mask does not show."""
    version_2, version_1 = ["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]
    for names in version_2, version_1:
        with contextlib.suppress(OSError, ValueError):
            words: list[str] = []
            for name in names:
                with open(f"/sys/fs/cgroup/{name}") as file:
                    words += file.read().split()
            quota, period = map(int, words)
            if quota > 0:
                return math.ceil(quota / period)
    return MAX_THREADS


def usable_cores() -> int:
    """The cores that this process may use."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, _container_quota())


def thread_count(threads: int | None) -> int:
    """The checked value of a `threads` argument."""
    return usable_cores() if threads is None else _checks.integer("threads", threads, least=1, most=MAX_THREADS)
