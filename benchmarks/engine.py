"""The engine on threads: overlap with a training step that runs Python, and tiny images."""

import time
from collections.abc import Callable

import numpy as np
from PIL import Image

import pixfeed as pf
from benchmarks import harness

NORMALIZE = pf.Normalize(pf.IMAGENET_MEAN, pf.IMAGENET_STD)
RECIPES = {
    "crop, flip, normalise": [pf.RandomResizedCrop(224), pf.RandomFlip(), NORMALIZE],
    "resize, reflect, crop, flip, normalise": [
        pf.Resize(256),
        pf.Pad(8, mode="reflect"),
        pf.RandomCrop(224),
        pf.RandomFlip(),
        NORMALIZE,
    ],
}


class Indexed:
    """A user's own dataset, which has to be asked for each sample."""

    def __init__(self, items: list, transform: Callable = lambda source: source) -> None:
        self.items, self.transform = items, transform

    def __len__(self) -> int:
        return len(self.items)

    def __getitem__(self, index: int) -> tuple:
        source, label = self.items[index]
        return self.transform(source), label


def run_python_for(seconds: float) -> None:
    end = time.perf_counter() + seconds
    while time.perf_counter() < end:
        pass


def epoch(loader, step: Callable[[float], object] = float, seconds: float = 0) -> Callable[[], object]:
    return lambda: [step(seconds) for _ in loader]


def overlap(paths: list[str], rounds: int) -> None:
    items, rows = [(path, 0) for path in paths * (1200 // len(paths))], []
    for name, steps in RECIPES.items():
        for kind, dataset in ("a list", items), ("a class", Indexed(items)):
            loader = pf.Loader(dataset, pf.Pipeline(steps), batch_size=64, threads=1)
            alone = harness.best_times({"": epoch(loader)}, 1)[""] / len(loader)
            steps_beside = {"sleeps": time.sleep, "runs Python": run_python_for}
            times = harness.best_times(
                {k: epoch(loader, step, 1.2 * alone) for k, step in steps_beside.items()}, rounds
            )
            sleeps, busy = (seconds / len(loader) for seconds in times.values())
            rows.append([name, kind, *(f"{1e3 * each:.1f}" for each in (alone, sleeps, busy)), f"{busy / sleeps:.2f}"])
    header = ["steps", "dataset", "alone", "the step sleeps", "it runs Python", "ratio"]
    harness.print_table("ms a batch on one thread, beside a step 1.2 times as long", header, rows)


def tiny_arrays(images: list[np.ndarray], rounds: int) -> None:
    import torch
    from torchvision import transforms as t

    items = [(image, index % 10) for index, image in enumerate(images * (12_800 // len(images)))]
    ours = pf.Pipeline([pf.Pad(4), pf.RandomCrop(32), pf.RandomFlip(), NORMALIZE])
    finish = [t.RandomHorizontalFlip(), t.ToTensor(), t.Normalize(pf.IMAGENET_MEAN, pf.IMAGENET_STD)]
    theirs = Indexed(items, t.Compose([Image.fromarray, t.RandomCrop(32, padding=4), *finish]))
    options = {"batch_size": 128, "shuffle": True}
    loaders = {
        "DataLoader, two workers": torch.utils.data.DataLoader(
            theirs, num_workers=2, persistent_workers=True, **options
        ),
        "pixfeed, one thread": pf.Loader(items, ours, threads=1, **options),
        "pixfeed, two threads": pf.Loader(items, ours, threads=2, **options),
        "pixfeed, two threads, a user's dataset class": pf.Loader(Indexed(items), ours, threads=2, **options),
    }
    times = harness.best_times({name: epoch(loader) for name, loader in loaders.items()}, rounds)
    baseline = next(iter(times.values()))
    rows = [[name, f"{len(items) / each:,.0f}", f"{baseline / each:.1f}x"] for name, each in times.items()]
    harness.print_table("32x32 arrays: pad 4, crop, flip, normalise", ["loader", "images a second", "speed"], rows)


def main() -> None:
    parser = harness.arguments(__doc__)
    parser.add_argument("--measure", nargs="+", choices=["overlap", "tiny"], default=["overlap", "tiny"])
    options = parser.parse_args()
    paths = harness.jpeg_paths(options.photos)
    tiny = [pf.resize(pf.read(path), (32, 32)) for path in paths]
    print(harness.machine())
    if "overlap" in options.measure:
        overlap(list(map(str, paths)), 2)
    if "tiny" in options.measure:
        tiny_arrays(tiny, 2)


if __name__ == "__main__":
    main()
