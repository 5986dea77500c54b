"""The part of `benchmarks.scaling` that `--threads` runs: speed by threads, and the share of work that is serial."""

import contextlib
import ctypes
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from functools import cache
from pathlib import Path

import numpy as np

import pixfeed as pf
from benchmarks import harness
from pixfeed import _core

NORMALIZE = pf.Normalize(pf.IMAGENET_MEAN, pf.IMAGENET_STD)
SMALL = pf.Pipeline([pf.Pad(4), pf.RandomCrop(32), pf.RandomFlip(), NORMALIZE])
CORES, EFFICIENCY = 64, 0.85

Job = Callable[[int], object]  # given the number of threads


def batch_of(pipe: pf.Pipeline, sources: list, count: int) -> tuple[Job, int]:
    """Into the same array each time, so that the kernel's page faults are not what is measured."""
    sources = [sources[index % len(sources)] for index in range(count)]
    out = pipe.batch(sources, seed=0)
    return lambda threads: pipe.batch(sources, out=out, threads=threads, seed=0), count


def epoch_of(pipe: pf.Pipeline, items: list, count: int, **options) -> tuple[Job, int]:
    items = [items[index % len(items)] for index in range(count)]
    loader = cache(lambda threads: pf.Loader(items, pipe, shuffle=True, seed=0, threads=threads, **options))
    return lambda threads: sum(1 for _ in loader(threads)), count


def with_boxes(path: str) -> tuple[str, pf.Target]:
    size = pf.info(path)
    corners = np.random.default_rng(0).uniform(0, 0.7, (7, 2))
    boxes = np.hstack([corners, corners + 0.3]) * ([size.width, size.height] * 2)
    return path, pf.Target(boxes=boxes, labels=np.arange(7))


@cache
def jobs(photos: Path) -> dict[str, tuple[Job, int]]:
    """Each with its number of samples."""
    paths = list(map(str, harness.jpeg_paths(photos)))
    tiny = [pf.resize(pf.read(path), (32, 32)) for path in paths]
    files = [Path(path).read_bytes() for path in paths]
    train = pf.Pipeline([pf.RandomResizedCrop(224), pf.RandomFlip(), NORMALIZE])
    mosaic = pf.Pipeline.preset("yolo-train")
    return {
        "`batch`, photos": batch_of(pf.Pipeline.preset("imagenet"), files, 512),
        "`batch`, 32x32 JPEGs": batch_of(SMALL, [pf.encode(each, "JPEG") for each in tiny], 4096),
        "`batch`, 32x32 arrays": batch_of(SMALL, tiny, 8192),
        "loader, photos": epoch_of(train, [(path, 0) for path in paths], 1024, batch_size=256),
        "loader, 32x32 arrays": epoch_of(SMALL, [(each, 0) for each in tiny], 16384, batch_size=1024),
        "loader, mosaics": epoch_of(mosaic, list(map(with_boxes, paths)), 128, batch_size=16, collate="yolo"),
    }


def run(photos: Path, name: str, threads: int) -> float:
    job, _ = jobs(photos)[name]
    start = time.perf_counter()
    job(threads)
    return time.perf_counter() - start


@contextlib.contextmanager
def processes(count: int) -> Iterator[list[Executor]]:
    spawn = multiprocessing.get_context("spawn")
    with contextlib.ExitStack() as stack:
        yield [stack.enter_context(ProcessPoolExecutor(1, spawn)) for _ in range(count)]


def speeds(photos: Path, counts: list[int], rounds: int) -> None:
    """Two processes show what the machine itself gives two threads, which share its caches and perhaps a core."""
    rows, counts = [], sorted({1, 2, *counts})
    with processes(2) as pair:
        for name, (_, samples) in jobs(photos).items():
            best, apart = dict.fromkeys(counts, 0.0), 0.0
            for _ in range(rounds + 1):
                best = {count: max(speed, samples / run(photos, name, count)) for count, speed in best.items()}
                running = [each.submit(run, photos, name, 1) for each in pair]
                apart = max(apart, 2 * samples / max(each.result() for each in running))
            gains = (f"{best[count] / best[1]:.2f}x" for count in counts[1:])
            rows.append([name, f"{best[1]:,.0f}", *gains, f"{best[2] / apart:.2f}"])
    header = ["work", "a second on one thread", *(f"{n} threads" for n in counts[1:]), "2 threads against 2 processes"]
    harness.print_table(f"Measured ({harness.machine()})", header, rows)


def held_shares(photos: Path, name: str, rounds: int) -> tuple[float, float]:
    """The shares of all CPU time that hold the GIL and the lock, on two threads. held_time.c must be preloaded."""
    timer = ctypes.CDLL(os.environ["LD_PRELOAD"])
    code = (line for line in Path("/proc/self/maps").read_text().splitlines() if " r-xp " in line)
    span = next(line for line in code if line.endswith(os.path.realpath(_core.__file__))).split()[0].split("-")
    for variable, address in zip(("core_start", "core_end"), span, strict=True):
        ctypes.c_size_t.in_dll(timer, variable).value = int(address, 16)

    def totals() -> np.ndarray:
        timer.sched_yield()  # drops the GIL, which adds this thread's time so far
        held = (ctypes.c_int64.in_dll(timer, variable).value for variable in ("gil_ns", "lock_ns"))
        return np.array([*held, time.process_time_ns()])

    job, spent = jobs(photos)[name][0], []
    for _ in range(rounds + 1):
        before = totals()
        job(2)
        spent.append(totals() - before)
    gil, lock = np.median([each[:2] / each[2] for each in spent[1:]], axis=0)
    return gil, lock


def projection(photos: Path, rounds: int) -> None:
    rows = []
    with tempfile.TemporaryDirectory() as scratch, processes(1) as (child,):
        source, timer = Path(__file__).with_name("held_time.c"), f"{scratch}/held_time.so"
        subprocess.run(["cc", "-O2", "-shared", "-fPIC", source, "-o", timer, "-ldl"], check=True)
        os.environ["LD_PRELOAD"] = timer  # the child starts at its first task
        for name in jobs(photos):
            gil, lock = child.submit(held_shares, photos, name, rounds).result()
            rows.append([name, f"{gil:.2%}", f"{lock:.2%}", f"{1 / (1 + (CORES - 1) * (gil + lock)):.0%}"])
        del os.environ["LD_PRELOAD"]
    title = (
        f"A projection by Amdahl's law, not a measurement on {CORES} cores. It leaves out memory bandwidth and "
        "contention for the locks.\n"
        f"{EFFICIENCY:.0%} needs a serial share under {(1 / EFFICIENCY - 1) / (CORES - 1):.2%}."
    )
    harness.print_table(title, ["work", "under the GIL", "under the pool's lock", f"projected on {CORES} cores"], rows)


def measure(photos: Path, counts: list[int], rounds: int) -> None:
    speeds(photos, counts, rounds)
    if sys.platform == "linux":
        projection(photos, rounds)
