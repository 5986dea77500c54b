"""MixUp and CutMix: the time that a batch costs in pixfeed and in timm, and what `mix=` costs a loader."""

from collections import deque

import numpy as np
import torch
from timm.data import Mixup

import pixfeed as pf
from benchmarks.harness import arguments, best_times, jpeg_paths, machine, print_table
from pixfeed.loader.mix import mix_batch

BATCH = 64


def main() -> None:
    options = arguments(__doc__).parse_args()
    torch.set_num_threads(1)
    print(machine())
    images, labels = np.random.default_rng(0).random((BATCH, 3, 224, 224), np.float32), np.arange(BATCH)
    rows = []
    for name, mixup, cutmix in ("MixUp", 0.8, 0), ("CutMix", 0, 1):
        mix, theirs = pf.Mix(classes=1000, mixup=mixup, cutmix=cutmix), Mixup(mixup, cutmix)

        def ours(mix: pf.Mix = mix) -> None:
            for key in range(8):
                mix_batch(mix, images, labels, str(key), channels_first=True)

        def timm(theirs: Mixup = theirs) -> None:
            np.random.seed(0)
            for _ in range(8):
                theirs(torch.from_numpy(images), torch.from_numpy(labels))

        own, peer = best_times({"pixfeed": ours, "timm": timm}, options.rounds).values()
        rows.append([name, f"{own / 8 * 1e3:.1f}", f"{peer / 8 * 1e3:.1f}", f"{peer / own:.1f}x"])
    print_table(f"Milliseconds for {BATCH} images of 224, one thread", ["", "pixfeed", "timm", "ratio"], rows)

    paths = jpeg_paths(options.photos)
    dataset = [(str(paths[index % len(paths)]), index) for index in range(8 * BATCH)]
    pipe = pf.Pipeline([pf.RandomResizedCrop(224), pf.RandomFlip(), pf.Normalize(pf.IMAGENET_MEAN, pf.IMAGENET_STD)])
    mixes = {"without": None, "with mix=": pf.Mix(classes=1000)}
    loaders = {name: pf.Loader(dataset, pipe, batch_size=BATCH, mix=mix) for name, mix in mixes.items()}
    times = best_times({name: lambda each=each: deque(each, 0) for name, each in loaders.items()}, options.rounds)
    print_table("A loader", ["", "images a second"], [[name, round(len(dataset) / t)] for name, t in times.items()])


if __name__ == "__main__":
    main()
