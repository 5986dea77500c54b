"""How many threads to use, and the one way to start them."""

import atexit
import contextlib
import functools
import math
import os
import threading
import time
from collections.abc import Callable

from pixfeed._util import checks

MAX_THREADS = 1024

exiting = threading.Event()
_running: dict[threading.Thread, tuple[Callable[[], object], float]] = {}


@functools.cache
def _cgroup_quota(membership: str = "/proc/self/cgroup", mount: str = "/sys/fs/cgroup") -> int:
    """The tightest CPU limit on this process's cgroup or one above it, which the affinity mask does not show."""
    groups = {"": "/", "cpu": "/"}  # by controller; version 2 names none
    with contextlib.suppress(OSError, ValueError):
        for line in _text(membership).splitlines():
            _, controllers, group = line.split(":", 2)
            groups.update(dict.fromkeys(controllers.split(","), group))
    cores = MAX_THREADS
    for controller, names in ("", ["cpu.max"]), ("cpu", ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
        folders = groups[controller].split("/")
        for depth in range(len(folders)):
            with contextlib.suppress(OSError, ValueError):
                text = " ".join(_text(mount, controller, *folders[: depth + 1], name) for name in names)
                quota, period = map(int, text.split())
                cores = min(cores, math.ceil(quota / period)) if quota > 0 else cores
    return cores


def _text(*path: str) -> str:
    with open(os.path.join(*path), "rb") as file:  # pathlib takes milliseconds to import
        return os.fsdecode(file.read())


def usable_cores() -> int:
    """The cores that this process may use."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, _cgroup_quota())


def thread_count(threads: int | None) -> int:
    """The checked value of a `threads` argument."""
    return usable_cores() if threads is None else checks.integer("threads", threads, least=1, most=MAX_THREADS)


def start(work: Callable[[], object], name: str, stop: Callable[[], object], patience: float) -> threading.Thread:
    """Runs `work` on a new thread. If it still runs at exit, `stop` is called, and it gets `patience` seconds to end.

    It is a daemon, so one that is blocked in a read or in a user's code does not keep the process alive.
    """

    def run() -> None:
        try:
            work()
        finally:
            del _running[thread]

    thread = threading.Thread(target=run, name=name, daemon=True)
    _running[thread] = stop, patience
    try:
        thread.start()
    except RuntimeError:  # the system has no more threads
        del _running[thread]
        raise
    return thread


@atexit.register
def _stop_all() -> None:
    """A thread that is still in native code when the interpreter is torn down would crash it."""
    exiting.set()
    running = _running.copy()
    for stop, _ in running.values():
        stop()
    now = time.monotonic()
    for thread, (_, patience) in running.items():
        if thread.is_alive():  # after a fork it is not
            thread.join(max(now + patience - time.monotonic(), 0))
