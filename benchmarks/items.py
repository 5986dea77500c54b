"""What the form of a dataset costs: a list, a class that is indexed, one with get_batch, and a Hugging Face dataset."""

import functools
from typing import Any

import numpy as np

import pixfeed as pf
from benchmarks import harness

COUNT = 20_000


class Indexed(pf.Dataset):
    def __init__(self, images: Any) -> None:
        self.images = images

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, index: int) -> tuple[Any, int]:
        return self.images[index], index


class Batched(Indexed):
    def get_batch(self, indices: Any) -> tuple[list[Any], Any]:
        return list(self.images[indices]), indices


def compare(title: str, datasets: dict[str, Any], pipe: pf.Pipeline, batch_size: int, rounds: int) -> None:
    def epoch(dataset: Any) -> None:
        for _ in pf.Loader(dataset, pipe, batch_size=batch_size, shuffle=True, threads=2):
            pass

    times = harness.best_times({name: functools.partial(epoch, each) for name, each in datasets.items()}, rounds)
    first = next(iter(times.values()))
    rows = [(name, round(len(datasets[name]) / time), f"{first / time:.2f}") for name, time in times.items()]
    harness.print_table(f"{title}, on two threads", ["dataset", "samples a second", "of the first"], rows)


def main() -> None:
    import datasets

    options = harness.arguments(__doc__).parse_args()
    print(harness.machine())
    images = np.random.default_rng(0).integers(0, 256, (COUNT, 32, 32, 3), np.uint8)
    small = {"list": list(Indexed(images)), "__getitem__": Indexed(images), "get_batch": Batched(images)}
    compare("32x32 arrays", small, pf.Pipeline([pf.RandomFlip(), pf.Normalize()]), 256, options.rounds)

    paths = harness.jpeg_paths(options.photos)
    files = [(paths[index % len(paths)].read_bytes(), index) for index in range(256)]
    columns = {"image": [{"bytes": data, "path": None} for data, _ in files], "label": list(range(len(files)))}
    rows = datasets.Dataset.from_dict(columns).cast_column("image", datasets.Image())
    photos = {"list of bytes": files, "Hugging Face": rows, "the same, with a transform": rows.with_transform(dict)}
    compare("Photos", photos, pf.Pipeline([pf.RandomResizedCrop(224), pf.Normalize()]), 32, options.rounds)


if __name__ == "__main__":
    main()
