"""Timing shared by the benchmarks. Contenders take turns, so that drift in the machine's speed hits all alike."""

import argparse
import os
import platform
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from pixfeed import _core

EXAMPLE_PHOTOS = Path(__file__).parent.parent / "examples" / "photos"


def arguments(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    corpus = os.environ.get("PIXFEED_CORPUS")
    photos = Path(corpus, "photos") if corpus else EXAMPLE_PHOTOS
    parser.add_argument("--photos", type=Path, default=photos, help="a folder of JPEG files")
    parser.add_argument("--rounds", type=int, default=7, help="timed passes for each contender; the best counts")
    return parser


def jpeg_paths(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if path.suffix.lower() in (".jpg", ".jpeg"))


def best_times(
    contenders: Mapping[str, Callable[[], object]],
    rounds: int,
    *,
    repeat: int = 1,
    clock: Callable[[], float] = time.perf_counter,
) -> dict[str, float]:
    """Each contender's best time for one call, in seconds, after one call to warm up."""
    for run in contenders.values():
        run()
    best = dict.fromkeys(contenders, float("inf"))
    for _ in range(rounds):
        for name, run in contenders.items():
            start = clock()
            for _ in range(repeat):
                run()
            best[name] = min(best[name], (clock() - start) / repeat)
    return best


def machine() -> str:
    cpu = platform.processor() or platform.machine()
    if (cpuinfo := Path("/proc/cpuinfo")).exists():
        names = [line for line in cpuinfo.read_text().splitlines() if line.startswith("model name")]
        cpu = names[0].partition(":")[2].strip() if names else cpu
    return f"{cpu}, {os.cpu_count()} cores, {_core.active_isa()}, Python {platform.python_version()}"


def print_table(title: str, header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """A Markdown table, ready for the docs."""
    print(f"\n{title}\n")
    for row in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
