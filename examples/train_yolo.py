"""Trains a small YOLO from its YAML on the CPU, with Ultralytics' trainer and pixfeed's batches.

    python examples/train_yolo.py [DATASET.yaml] [--epochs 3] [--size 128]

Without a dataset it paints one. It needs `pip install ultralytics`, and downloads nothing.

Ultralytics is under the AGPL, which is not pixfeed's licence. pixfeed never imports it and holds none of its code. This
example does import it, so a program that you build on the example is bound by Ultralytics' terms.
"""

import argparse
import os
import tempfile
from pathlib import Path

import numpy as np

import pixfeed as pf


def import_ultralytics_offline(folder):
    """Keeps its settings in `folder`, with downloads, telemetry and the loggers' services off."""
    os.environ.update(YOLO_CONFIG_DIR=str(folder), YOLO_OFFLINE="1", YOLO_AUTOINSTALL="0", NO_ALBUMENTATIONS_UPDATE="1")
    Path(folder, "Ultralytics").mkdir(parents=True, exist_ok=True)
    for font in "Arial.ttf", "Arial.Unicode.ttf":  # it fetches any that is missing, even offline and without plots
        Path(folder, "Ultralytics", font).touch()
    from ultralytics import settings

    settings.update({name: False for name, value in settings.items() if value is True})


def paint_dataset(root, backgrounds, seed=0):
    """Red, green and blue rectangles on each of the backgrounds. Returns the YAML file."""
    rng = np.random.default_rng(seed)
    for kind in "images", "labels":
        Path(root, kind).mkdir(parents=True)
    for number, background in enumerate(backgrounds):
        image, lines = background.copy(), []
        sides = image.shape[1::-1]
        for label in rng.integers(0, 3, rng.integers(2, 13)):
            extent = (rng.uniform(0.04, 0.4, 2) * sides).astype(int)
            x, y = corner = rng.integers(0, sides - extent)
            image[y : y + extent[1], x : x + extent[0]] = np.roll([220, 40, 40], label)
            lines.append(" ".join(map(str, [label, *(corner + extent / 2) / sides, *extent / sides])))
        pf.write(Path(root, "images", f"{number}.jpg"), image)
        Path(root, "labels", f"{number}.txt").write_text("\n".join(lines))
    Path(root, "data.yaml").write_text("train: images\nval: images\nnames: [red, green, blue]\n")
    return Path(root, "data.yaml")


def train(data, epochs, size, folder):
    import_ultralytics_offline(folder)
    from ultralytics.models.yolo.detect import DetectionTrainer

    class Trainer(DetectionTrainer):
        def get_dataloader(self, dataset_path, batch_size=16, rank=0, mode="train"):
            if mode != "train":
                return super().get_dataloader(dataset_path, batch_size, rank, mode)
            dataset = pf.YOLO(self.args.data, split="train", masks=False, orient=True)
            pipe = pf.Pipeline.preset("yolo-train", size=self.args.imgsz)
            pipe = pipe.replace(steps=pipe.steps[:-1])  # without Normalize, since the trainer divides by 255
            options = {"batch_size": batch_size, "shuffle": True, "seed": self.args.seed, "shard": "pad"}
            loader = pf.Loader(dataset, pipe, collate="yolo", to="torch", **options)
            dataset.close_mosaic = lambda hyp: loader.close_mosaic()  # the trainer looks for it on the dataset
            return loader

        def preprocess_batch(self, batch):
            images, labels = batch
            return super().preprocess_batch({"img": images, **labels})

    options = {"model": "yolo11n.yaml", "data": str(data), "epochs": epochs, "imgsz": size, "batch": 8, "nbs": 8}
    options |= {"close_mosaic": 1, "device": "cpu", "workers": 0, "project": str(folder)}
    trainer = Trainer(overrides=options | {"pretrained": False, "amp": False, "plots": False})
    trainer.train()
    print("the last epoch's steps:", trainer.train_loader.pipe)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", nargs="?", help="a YOLO dataset's YAML file")
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--size", type=int, default=128)
    parser.add_argument("--output", help="a folder for the weights and logs; without one they are thrown away")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        data = args.data or paint_dataset(Path(scratch, "shapes"), [np.full((96, 128, 3), 200, np.uint8)] * 32)
        train(os.path.abspath(data), args.epochs, args.size, os.path.abspath(args.output or scratch))
