"""Mosaic recipes from JPEGs of 640 pixels, on one thread: Ultralytics' dataset, and DEIM's recipe in torchvision v2."""

import os
import random
import tempfile
import time

import psutil
import torch
from PIL import Image
from torchvision import tv_tensors
from torchvision.transforms import v2

import pixfeed as pf
from benchmarks import harness
from examples.train_yolo import import_ultralytics_offline, paint_dataset

BATCH = 16


def ultralytics_epoch(data, cache):
    from ultralytics.cfg import get_cfg
    from ultralytics.data import build_yolo_dataset
    from ultralytics.data.utils import check_det_dataset

    described = check_det_dataset(str(data))
    dataset = build_yolo_dataset(get_cfg(overrides={"cache": cache}), described["train"], BATCH, described)
    # As it is without Albumentations installed, which is faster.
    steps = dataset.transforms.transforms
    steps[:] = [step for step in steps if type(step).__name__ != "Albumentations"]
    return epoch_of(torch.utils.data.DataLoader(dataset, BATCH, shuffle=True, collate_fn=dataset.collate_fn))


class DeimDataset(torch.utils.data.Dataset):
    """As in DEIM, the other three pictures come from the last 50 that were resized."""

    def __init__(self, dataset):
        self.samples, self.recent, self.resize = list(dataset), [], v2.Resize(320)
        self.steps = v2.Compose([
            v2.RandomAffine(10, translate=(0.1, 0.1), scale=(0.5, 1.5)), v2.RandomPhotometricDistort(),
            v2.RandomZoomOut(), v2.RandomApply([v2.RandomIoUCrop()], p=0.8), v2.SanitizeBoundingBoxes(),
            v2.RandomHorizontalFlip(), v2.Resize((640, 640)), v2.SanitizeBoundingBoxes(),
            v2.ToImage(), v2.ToDtype(torch.float32, scale=True),
        ])  # fmt: skip

    def __len__(self):
        return len(self.samples)

    def __getitem__(self, index):
        path, target = self.samples[index]
        boxes = tv_tensors.BoundingBoxes(target.boxes.astype("float32"), format="XYXY", canvas_size=target.size)
        own = *self.resize(Image.open(path).convert("RGB"), boxes), torch.tensor(target.labels)
        self.recent = [*self.recent[-49:], own]
        images, boxes, labels = zip(own, *random.choices(self.recent, k=3), strict=True)
        width, height = max(each.width for each in images), max(each.height for each in images)
        canvas, corners = Image.new("RGB", (2 * width, 2 * height)), [(0, 0), (width, 0), (0, height), (width, height)]
        for image, corner in zip(images, corners, strict=True):
            canvas.paste(image, corner)
        boxes = torch.cat([each + torch.tensor(corner * 2) for each, corner in zip(boxes, corners, strict=True)])
        boxes = tv_tensors.BoundingBoxes(boxes, format="XYXY", canvas_size=canvas.size[::-1])
        return self.steps(canvas, {"boxes": boxes, "labels": torch.cat(labels)})


def stacked(samples):
    return torch.stack([image for image, _ in samples]), [target for _, target in samples]


DEIM = pf.Pipeline([
    pf.Mosaic(320, grid=True, fill=0), pf.RandomAffine(10, translate=(0.1, 0.1), scale=(0.5, 1.5)),
    pf.RandomPhotometricDistort(), pf.RandomZoomOut(), pf.RandomApply([pf.RandomIoUCrop()], p=0.8),
    pf.SanitizeBoundingBoxes(), pf.RandomFlip(), pf.Resize((640, 640)), pf.SanitizeBoundingBoxes(), pf.Normalize(),
])  # fmt: skip


def epoch_of(loader):
    return lambda: sum(1 for _ in loader)


def main():
    parser = harness.arguments(__doc__)
    parser.add_argument("--count", type=int, default=192, help="images in the dataset")
    parser.add_argument("--cpu-time", action="store_true", help="count CPU time, for a machine that is not quiet")
    parser.set_defaults(rounds=3)
    args = parser.parse_args()
    torch.set_num_threads(1)
    os.environ["YOLO_VERBOSE"] = "0"
    with tempfile.TemporaryDirectory() as scratch:
        import_ultralytics_offline(scratch)
        fit, paths = pf.Pipeline([pf.Resize(None, max_size=640)], layout="HWC"), harness.jpeg_paths(args.photos)
        data = paint_dataset(f"{scratch}/data", fit.map(paths[i % len(paths)] for i in range(args.count)))
        dataset, yolo = pf.YOLO(data, split="train"), pf.Pipeline.preset("yolo-train")
        few = torch.utils.data.Subset(dataset, range(min(args.count, 64)))

        def ours(pipe, **options):
            return epoch_of(pf.Loader(dataset, pipe, batch_size=BATCH, shuffle=True, threads=1, **options))

        as_bytes = yolo.replace(steps=yolo.steps[:-1])
        epochs = {
            "Ultralytics (uint8)": ultralytics_epoch(data, False),
            'Ultralytics, cache="ram"': ultralytics_epoch(data, "ram"),
            "pixfeed, uint8": ours(as_bytes, collate="yolo"),
            "pixfeed, uint8, cache_bytes": ours(as_bytes, collate="yolo", cache_bytes=1 << 30),
            "pixfeed, float32": ours(yolo, collate="yolo"),
            "pixfeed, float32, cache_bytes": ours(yolo, collate="yolo", cache_bytes=1 << 30),
        }
        peer = epoch_of(torch.utils.data.DataLoader(DeimDataset(few), BATCH, shuffle=True, collate_fn=stacked))
        print(harness.machine())
        for title, contenders in ("YOLO", epochs), ("DEIM", {"torchvision v2": peer, "pixfeed": ours(DEIM)}):
            times = harness.best_times(
                contenders, args.rounds, clock=time.process_time if args.cpu_time else time.perf_counter
            )
            each = {
                name: 1000 * took / (len(few) if contenders[name] is peer else args.count)
                for name, took in times.items()
            }
            rows = [(name, f"{took:.2f}", f"{next(iter(each.values())) / took:.2f}x") for name, took in each.items()]
            harness.print_table(f"{title}'s recipe", ["", "ms a sample", "speed"], rows)
        memory = [epochs["pixfeed, float32"]() and psutil.Process().memory_info().rss >> 20 for _ in range(6)]
        print("\nThe process's memory after each of six more epochs, in MB:", *memory)


if __name__ == "__main__":
    main()
