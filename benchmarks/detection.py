"""Detection and segmentation recipes against torchvision v2 on Pillow: python -m benchmarks.detection

Each photo gets made-up targets: seven boxes, as many as COCO's average, or a palette PNG of a few regions.
Both sides run the same v2 Compose, pixfeed through `from_torchvision`, from the files to float32 tensors.
"""

import copy
import json
import os
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageDraw
from torch.utils.data import DataLoader
from torchvision import tv_tensors
from torchvision.transforms import v2

import pixfeed as pf
from benchmarks import harness

BATCH = 8
WORKERS = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
TO_FLOATS = [v2.ToImage(), v2.ToDtype(torch.float32, scale=True)]
NORMALIZE = v2.Normalize(pf.IMAGENET_MEAN, pf.IMAGENET_STD, inplace=True)
RECIPES = {
    "RT-DETR at 640": [
        v2.RandomPhotometricDistort(),
        v2.RandomZoomOut(),
        v2.RandomApply([v2.RandomIoUCrop()], p=0.8),
        v2.RandomHorizontalFlip(),
        v2.Resize((640, 640)),
        v2.SanitizeBoundingBoxes(),
        *TO_FLOATS,
    ],
    "DETR, 480 to 800": [
        v2.RandomHorizontalFlip(),
        v2.RandomShortestSize(range(480, 801, 32), 1333),
        *TO_FLOATS,
        NORMALIZE,
    ],
    "segmentation at 480": [
        v2.RandomResize(260, 1040),
        v2.RandomHorizontalFlip(),
        v2.RandomCrop(480, pad_if_needed=True, fill={tv_tensors.Mask: 255, "others": 0}),
        *TO_FLOATS,
        NORMALIZE,
    ],
}


def annotate(paths, folder):
    """Each photo's boxes, and its class map as a file."""
    rng, boxes, maps = np.random.default_rng(0), [], []
    for number, path in enumerate(paths):
        with Image.open(path) as picture:
            ids = Image.new("P", picture.size)
        boxes.append((np.sort(rng.uniform(0, 1, (7, 2, 2)), 1) * ids.size).reshape(-1, 4).astype(np.float32))
        ids.putpalette(rng.integers(0, 256, 768).tolist())
        for label, box in enumerate(boxes[-1][:4].tolist(), 1):
            ImageDraw.Draw(ids).ellipse(box, fill=label, outline=255, width=4)
        maps.append(folder / f"{number}.png")
        ids.save(maps[-1])
    return boxes, maps


class TorchDataset:
    def __init__(self, samples, transform):
        self.samples, self.transform = samples, transform

    def __len__(self):
        return len(self.samples)

    def __getitem__(self, index):
        path, target = self.samples[index]
        image = Image.open(path).convert("RGB")
        if target.class_map:
            return self.transform(image, tv_tensors.Mask(Image.open(target.class_map)))
        boxes = tv_tensors.BoundingBoxes(target.boxes.astype(np.float32), format="XYXY", canvas_size=image.size[::-1])
        return self.transform(image, {"boxes": boxes, "labels": torch.from_numpy(target.labels)})


def collate(samples):
    """One batch, padded where the sizes differ, as pixfeed's loader gives."""
    images, targets = zip(*samples, strict=True)
    if len({image.shape for image in images}) == 1:
        return torch.utils.data.default_collate([image.as_subclass(torch.Tensor) for image in images]), targets
    batch = torch.zeros(len(images), 3, *(-(-max(image.shape[axis] for image in images) // 32) * 32 for axis in (1, 2)))
    for row, image in zip(batch, images, strict=True):
        row[:, : image.shape[1], : image.shape[2]] = image
    return batch, targets


def drain(items):
    for _ in items:
        pass


def compare(name, samples, rounds):
    transform = v2.Compose(RECIPES[name])
    pipe, peer = pf.Pipeline.from_torchvision(transform).replace(orient=False), TorchDataset(samples, transform)
    padding = {"pad_to_multiple": 32} if name.startswith("DETR") else {}
    loader = pf.Loader(samples, pipe, batch_size=BATCH, shuffle=True, threads=WORKERS, **padding)
    peer_loader = DataLoader(peer, BATCH, True, num_workers=WORKERS, persistent_workers=True, collate_fn=collate)

    def peer_alone():
        torch.manual_seed(0)  # or the best round would be the one with the cheapest draws
        drain(map(peer.__getitem__, range(len(peer))))

    contenders = {
        "alone": lambda: drain(pipe.transform(*sample, seed=(0, index)) for index, sample in enumerate(samples)),
        "peer alone": peer_alone,
        "loader": lambda: drain(loader),
        "peer loader": lambda: drain(peer_loader),
    }
    times = {key: 1000 * seconds / len(samples) for key, seconds in harness.best_times(contenders, rounds).items()}
    return [
        [name, where, f"{times[key]:.2f}", f"{times[f'peer {key}']:.2f}", f"{times[f'peer {key}'] / times[key]:.1f}x"]
        for key, where in (("alone", "one thread"), ("loader", f"loader, {WORKERS} cores"))
    ]


def annotation_file(folder, count):
    """The time and the memory kept for a file with COCO's 7.3 objects an image and 28 corners a polygon."""
    polygon = np.random.default_rng(0).uniform(0, 480, 56).round(2).tolist()
    entry = json.dumps({"segmentation": [polygon], "iscrowd": 0, "bbox": polygon[:4], "category_id": 1})[:-1]
    images = [{"id": k, "file_name": f"{k:012}.jpg", "height": 480, "width": 640} for k in range(int(count / 7.3))]
    objects = ",".join(f'{entry}, "image_id": {k % len(images)}, "id": {k}}}' for k in range(count))
    (file := folder / "coco.json").write_text(f'{{"images": {json.dumps(images)}, "annotations": [{objects}]}}')
    del objects
    for masks in True, False:
        start = time.perf_counter()
        dataset = pf.COCO(folder, file, masks=masks)
        seconds = time.perf_counter() - start
        tracemalloc.start()
        twin = copy.deepcopy(dataset)  # tracing the loading itself would take minutes
        kept = tracemalloc.get_traced_memory()[0]
        tracemalloc.stop()
        del twin, dataset
        yield [f"masks={masks}", f"{file.stat().st_size / 1e6:.0f}", f"{seconds:.1f}", f"{kept / 1e6:.0f}"]


def main():
    parser = harness.arguments(__doc__)
    parser.set_defaults(rounds=2)
    parser.add_argument("--count", type=int, default=128, help="photos in a pass")
    parser.add_argument(
        "--objects", type=int, default=0, help="also load an annotation file this large; COCO has 860000"
    )
    options = parser.parse_args()
    torch.set_num_threads(1)
    paths = (harness.jpeg_paths(options.photos) * options.count)[: options.count]
    print(harness.machine())
    with tempfile.TemporaryDirectory() as folder:
        boxes, maps = annotate(paths, Path(folder))
        rows = []
        for name in RECIPES:
            if name.startswith("segmentation"):
                targets = [pf.Target(class_map=file) for file in maps]
            else:
                targets = [pf.Target(boxes=each, labels=range(7)) for each in boxes]
            rows += compare(name, list(zip(paths, targets, strict=True)), options.rounds)
        harness.print_table("Milliseconds an image", ["recipe", "where", "pixfeed", "torchvision v2", "ratio"], rows)
        if options.objects:
            rows = list(annotation_file(Path(folder), options.objects))
            harness.print_table(
                f"pf.COCO on {options.objects:,} objects", ["", "file, MB", "seconds", "kept, MB"], rows
            )


if __name__ == "__main__":
    main()
