"""Objects that users store, made with what each release had.

To record a release's, run `python -m tests.released.record VERSION` with that release installed.
"""

import pickle
import sys

import numpy as np

import pixfeed as pf
from tests.released.cases import STORED, pattern

QWEN = {"image_processor_type": "Qwen2VLImageProcessor", "min_pixels": 3136, "max_pixels": 12544}


def darker(image, rng):
    return image // 2


def objects(version):
    geometric = [
        pf.Resize(30),
        pf.Letterbox(28),
        pf.RandomCrop(24),
        pf.RandomFlip(),
        pf.Pad(1, 1, 1, 1),
        pf.CenterCrop(22),
    ]
    made = {
        "pipeline": pf.Pipeline([*geometric, pf.RandomResizedCrop(16), pf.Flip(), pf.Normalize(0.5, 0.2)]),
        "apply": pf.Pipeline([pf.Apply(darker, moves_pixels=False), pf.Crop((1, 2, 9, 9)), pf.PadTo(12)], like="torch"),
        "preset": pf.Pipeline.preset("yolo", size=32),
    }
    if version == "0.1":
        return made
    colours = [
        pf.ColorJitter(0.4, 0.4),
        pf.RandomGrayscale(),
        pf.GaussianBlur(3),
        pf.RandomSolarize(128),
        pf.RandomPosterize(4),
    ]
    others = [pf.RandomInvert(), pf.RandomAutocontrast(), pf.RandomEqualize(), pf.RandomAdjustSharpness(2)]
    policies = [
        pf.RandAugment(),
        pf.TrivialAugmentWide(),
        pf.AutoAugment(),
        pf.TimmRandAugment("rand-m9"),
        pf.TimmAutoAugment("v0"),
    ]
    warps = [
        pf.RandomRotation(20),
        pf.RandomAffine(10),
        pf.PadToSquare(),
        pf.PadToMultiple(8),
        pf.CenterCropFraction(0.9),
    ]
    sizes = [
        pf.RandomResize(30, 40),
        pf.RandomShortestSize(30, max_size=50),
        pf.ScaleJitter((40, 40)),
        pf.RandomZoomOut(),
    ]
    augment = pf.Pipeline(
        [pf.RandomApply(colours), pf.RandomChoice(others), *policies, *warps, pf.Normalize(), pf.RandomErasing()]
    )
    boxes = [pf.RandomPhotometricDistort(), *sizes, pf.RandomIoUCrop(), pf.RandomFlip(1), pf.SanitizeBoundingBoxes()]
    ids = pattern(40, 50, 1)[:, :, 0] // 40
    target = {
        "boxes": [(5, 6, 40, 30)],
        "labels": [2],
        "masks": [ids == 2],
        "points": [[(9, 9), (30, 20)]],
        "class_map": ids,
    }
    return made | {
        "augment": augment,
        "detection": pf.Pipeline(boxes, mask_fill=0),
        "views": pf.Views([augment, made["pipeline"]]),
        "target": pf.Target(**target, flip_pairs=[(0, 1)], fields={"area": [7]}, image_id=3),
        "native": pf.Pipeline([pf.CenterCrop(8)], output_channels="native"),
        "mix": pf.Mix(classes=3),
        "processor": pf.Processor.from_pretrained(QWEN),
    }


def layers():
    from pixfeed import torch as layer

    return [layer.CropAndResize((3, 4)), layer.Pad(1, 2, 3, 4), layer.Crop((1, 1, 5, 6))]


def results(made):
    """What each does. The picture has alpha, which those releases dropped."""
    image, done = pattern(40, 50, 4), {}
    for name, each in made.items():
        if name == "detection":
            tensor, target = each.transform(image, made["target"], seed=3)
            done[name] = [tensor, target.boxes, target.masks, target.points, target.class_map, target.fields["area"]]
        elif name == "mix":
            samples = [(pattern(9, 9) + np.uint8(k), k) for k in range(3)]
            done[name] = next(iter(pf.Loader(samples, pf.Pipeline([pf.Normalize()]), batch_size=3, mix=each)))
        elif name == "native":
            done[name] = [each(STORED / "pattern.jpg")]
        elif name == "processor":
            done[name] = [each(image[:, :, :3])["pixel_values"]]
        elif name != "target":
            done[name] = [np.concatenate([view.ravel() for view in each(image, seed=seed)]) for seed in range(3)]
    return {f"{name} {k}": array for name, arrays in done.items() for k, array in enumerate(arrays)}


if __name__ == "__main__":
    from tests.released import record  # so that the pickle names this module, not __main__

    version = sys.argv[1]
    made = record.objects(version)
    stored = {name: pickle.dumps(value) for name, value in made.items()} | {"layers": pickle.dumps(layers())}
    if version != "0.1":
        stored["json"] = {name: made[name].to_json() for name in ("detection", "native")}
    (STORED / f"pickles-{version}.bin").write_bytes(pickle.dumps(stored))
    np.savez_compressed(STORED / f"results-{version}.npz", **results(made))
