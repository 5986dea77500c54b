"""Aspect buckets for diffusion fine-tuning, beside a DataLoader on Pillow that does the same.

Both resize to cover the nearest bucket, crop at random, flip, scale to -1..1, and give the original size and the crop's
offset. The DataLoader's workers persist, and its buckets are formed before the clock starts, as the loader's are.
"""

import math
import os
import random
import tempfile
import time

import torch
from PIL import Image
from torchvision.transforms.v2 import functional

import pixfeed as pf
from benchmarks import harness

BATCH, WORKERS = 8, 2


class OnPillow(torch.utils.data.Dataset):
    def __init__(self, paths, sizes):
        self.paths, self.buckets = paths, []
        for path in paths:
            with Image.open(path) as image:
                shape = image.height / image.width
            self.buckets.append(min(sizes, key=lambda size: abs(math.log(size[0] / size[1] / shape))))

    def __len__(self):
        return len(self.paths)

    def __getitem__(self, index):
        image, (height, width) = Image.open(self.paths[index]).convert("RGB"), self.buckets[index]
        original, scale = (image.height, image.width), max(height / image.height, width / image.width)
        image = image.resize((round(image.width * scale), round(image.height * scale)), Image.BILINEAR)
        top, left = random.randint(0, image.height - height), random.randint(0, image.width - width)
        image = image.crop((left, top, left + width, top + height))
        if random.random() < 0.5:
            image = image.transpose(Image.FLIP_LEFT_RIGHT)
        tensor = functional.pil_to_tensor(image).to(torch.float32, memory_format=torch.contiguous_format)
        return tensor.div_(255).sub_(0.5).div_(0.5), torch.tensor([*original, top, left])

    def batches(self):
        groups = [[k for k, own in enumerate(self.buckets) if own == size] for size in set(self.buckets)]
        return [group[start : start + BATCH] for group in groups for start in range(0, len(group), BATCH)]


def contenders(paths, buckets):
    dataset = OnPillow(paths, buckets.sizes)
    theirs = torch.utils.data.DataLoader(
        dataset, batch_sampler=dataset.batches(), num_workers=WORKERS, persistent_workers=True
    )
    pipe = pf.Pipeline([buckets, pf.RandomFlip(), pf.Normalize(0.5, 0.5)])
    ours = pf.Loader(paths, pipe, batch_size=BATCH, shuffle=True, threads=WORKERS, to="torch", return_geometry=True)
    return {
        "DataLoader on Pillow": lambda: [conditions for _, conditions in theirs],
        "pixfeed": lambda: [torch.tensor([(*g.source_size, *g.crop_offset) for g in each]) for _, _, each in ours],
    }


def main():
    parser = harness.arguments(__doc__)
    parser.add_argument("--sides", type=int, nargs="+", default=[512, 1024], help="of the buckets' squares")
    parser.set_defaults(rounds=2)
    options = parser.parse_args()
    torch.set_num_threads(1)
    paths, rows = list(map(str, harness.jpeg_paths(options.photos))) * 3, []
    with tempfile.TemporaryDirectory() as os.environ["PIXFEED_CACHE"]:
        pipe = pf.Pipeline([pf.Buckets.around(512)])
        for run in "from headers", "from the cache":
            start = time.perf_counter()
            pf.Loader(paths, pipe, batch_size=BATCH)
            print(f"Sizes {run}: {len(paths) / (time.perf_counter() - start):,.0f} files a second")
        for side in options.sides:
            times = harness.best_times(contenders(paths, pf.Buckets.around(side, step=side // 16)), options.rounds)
            theirs, ours = times.values()
            rows.append([side, f"{len(paths) / theirs:,.0f}", f"{len(paths) / ours:,.0f}", f"{theirs / ours:.1f}x"])
    title = f"Images a second, in batches of {BATCH} on {WORKERS} workers ({harness.machine()})"
    harness.print_table(title, ["side", *times, "speed"], rows)


if __name__ == "__main__":
    main()
