"""Time and peak memory of `prepare`, `check` and the loader over 2,000 and 20,000 files; or speed by threads."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks import harness, threads
from pixfeed._util.threads import usable_cores

LOADER = """
import sys, pixfeed as pf
pipe = pf.Pipeline([pf.RandomResizedCrop(224), pf.RandomFlip(), pf.Normalize()])
for _ in pf.Loader(pf.ImageFolder(sys.argv[1]), pipe, batch_size=32, shuffle=True):
    pass
"""
COUNTS = (2_000, 20_000)


def make_tree(root: Path, count: int, photos: list[Path]) -> None:
    for index in range(count):
        folder = root / f"class{index % 20}"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{index}.jpg").symlink_to(photos[index % len(photos)].resolve())


def measure(*arguments: object) -> tuple[float, float]:
    """Seconds, and the most megabytes resident."""
    start = time.perf_counter()
    with subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{arguments} ended with wait status {status}")
    return time.perf_counter() - start, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def measure_all(scratch: Path, photos: list[Path]) -> dict[str, list[tuple[float, float]]]:
    results: dict[str, list[tuple[float, float]]] = {"prepare": [], "check": [], "loader": []}
    for count in COUNTS:
        make_tree(tree := scratch / str(count), count, photos)
        results["prepare"].append(measure("-m", "pixfeed", "prepare", tree, "--size", 96, "-o", scratch / "out.npy"))
        results["check"].append(measure("-m", "pixfeed", "check", tree))
        results["loader"].append(measure("-c", LOADER, tree))
    return results


def main() -> None:
    parser = harness.arguments(__doc__)
    parser.add_argument(
        "--threads",
        type=int,
        nargs="*",
        help="time these numbers of threads instead, by default the powers of two up to the cores there are. "
        "On Linux, with glibc and a C compiler, also project to 64 cores",
    )
    parser.set_defaults(rounds=3)
    options = parser.parse_args()
    if options.threads is not None:
        counts = options.threads or [usable_cores(), *(2**power for power in range(usable_cores().bit_length()))]
        threads.measure(options.photos, counts, options.rounds)
        return
    photos = harness.jpeg_paths(options.photos)
    with tempfile.TemporaryDirectory() as scratch:
        results = measure_all(Path(scratch), photos)
    rows = [
        [name, *(f"{seconds:.1f} s, {memory:.0f} MB" for seconds, memory in runs)] for name, runs in results.items()
    ]
    harness.print_table(harness.machine(), ["", *(f"{count:,} files" for count in COUNTS)], rows)


if __name__ == "__main__":
    main()
