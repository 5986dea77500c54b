"""Time and memory to index a large class folder, beside torchvision's ImageFolder."""

import argparse
import os
import tempfile
import tracemalloc
from collections.abc import Callable
from pathlib import Path

import pixfeed as pf
from benchmarks import harness


def make_tree(root: Path, classes: int, files_each: int) -> None:
    """Empty files named like ImageNet's. Hard links are quicker to make, and list the same."""
    for number in range(classes):
        folder = root / f"n{number:08}"
        folder.mkdir(parents=True)
        first = f"{folder}/{folder.name}_0.JPEG"
        Path(first).touch()
        for index in range(1, files_each):
            os.link(first, f"{folder}/{folder.name}_{index}.JPEG")


def bytes_per_file(index: Callable[[], pf.ImageFolder]) -> tuple[float, float]:
    """Kept, and at the peak."""
    tracemalloc.start()
    dataset = index()
    kept, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return kept / len(dataset), peak / len(dataset)


def compare(root: Path, rounds: int) -> None:
    from torchvision.datasets import ImageFolder

    contenders = {"torchvision": lambda: ImageFolder(root), "pixfeed": lambda: pf.ImageFolder(root)}
    times = harness.best_times(contenders, rounds)
    rows = []
    for name, index in contenders.items():
        kept, peak = bytes_per_file(index)
        rows.append(
            [name, f"{times[name]:.2f}", f"{times['torchvision'] / times[name]:.2f}x", f"{kept:.0f}", f"{peak:.0f}"]
        )
    title = f"Indexing {len(pf.ImageFolder(root)):,} files, warm file cache ({harness.machine()})"
    harness.print_table(title, ["", "seconds", "speed", "bytes a file", "at the peak"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--root", type=Path, help="a class folder; by default a temporary one is made")
    parser.add_argument("--classes", type=int, default=1000)
    parser.add_argument("--files-each", type=int, default=1000)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if options.root is None:
            make_tree(Path(scratch), options.classes, options.files_each)
        compare(options.root or Path(scratch), options.rounds)


if __name__ == "__main__":
    main()
