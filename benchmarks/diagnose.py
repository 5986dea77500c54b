"""How long `pf.diagnose` takes, from the file to the list of matches: python -m benchmarks.diagnose"""

import functools

import numpy as np

import pixfeed as pf
from benchmarks import harness

PIPELINES = {
    "imagenet": pf.Pipeline.preset("imagenet"),
    "yolo": pf.Pipeline.preset("yolo"),
    "random crop": pf.Pipeline([pf.RandomResizedCrop(224), pf.Normalize(0.5, 0.5)], like="opencv"),
}


def main() -> None:
    options = harness.arguments(__doc__).parse_args()
    rows = []
    for path in harness.jpeg_paths(options.photos)[:2]:
        tensors = {name: pipeline(path, seed=0) for name, pipeline in PIPELINES.items()}
        tensors["no match"] = np.exp(tensors["imagenet"])
        calls = {name: functools.partial(pf.diagnose, path, tensor) for name, tensor in tensors.items()}
        header = pf.info(path)
        seconds = harness.best_times(calls, rounds=1).values()
        rows.append([f"{header.width}x{header.height}", *(f"{each:.2f}" for each in seconds)])
    harness.print_table(f"diagnose, seconds; {harness.machine()}", ["photo", *PIPELINES, "no match"], rows)


if __name__ == "__main__":
    main()
