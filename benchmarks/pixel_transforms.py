"""Each of Albumentations' transforms that move no pixel, and torchvision's on tensors, against pixfeed's.

python -m benchmarks.pixel_transforms
"""

import functools
import os

os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"

import albumentations
import cv2
import numpy as np
import torch
from torchvision.transforms import v2

import pixfeed as pf
from benchmarks import harness

# Where a default is drawn from a range that changes the cost, one value stands for it.
ALBUMENTATIONS = [
    *((name, {}) for name in ("Normalize", "ToFloat", "RandomBrightnessContrast", "RandomGamma", "HueSaturationValue")),
    *((name, {}) for name in ("ColorJitter", "RGBShift", "CLAHE", "ToGray", "InvertImg", "ChannelShuffle", "Equalize")),
    *((name, {}) for name in ("Posterize", "Solarize", "GaussianBlur", "MotionBlur", "Sharpen", "GaussNoise")),
    *((name, {"blur_limit": (side, side)}) for name in ("Blur", "MedianBlur") for side in (3, 5, 7)),
    *((name, {}) for name in ("ImageCompression", "Downscale", "CoarseDropout", "GridDropout")),
]
TORCHVISION = [
    v2.ColorJitter(0.4, 0.4, 0.4, 0.1),
    v2.RandomAdjustSharpness(1.5, 1),
    v2.RandAugment(),
    v2.RandomRotation(20, v2.InterpolationMode.BILINEAR),
    v2.RandomPerspective(p=1),
    v2.ElasticTransform(),
    v2.AugMix(),
]


def row(name: str, theirs: object, ours: object, rounds: int, repeat: int) -> list[str]:
    times = harness.best_times({"theirs": theirs, "ours": ours}, rounds, repeat=repeat)
    return [name, *(f"{each * 1e3:.3f}" for each in times.values()), f"{times['theirs'] / times['ours']:.1f}x"]


def main() -> None:
    options = harness.arguments(__doc__).parse_args()
    cv2.setNumThreads(0), torch.set_num_threads(1)
    image = pf.resize(pf.read(harness.jpeg_paths(options.photos)[0]), (512, 512))
    rows = []
    for name, given in ALBUMENTATIONS:
        both = (
            each.Compose([getattr(each, name)(**given, p=1)], seed=0) for each in (albumentations, pf.albumentations)
        )
        calls = (functools.partial(each, image=image) for each in both)
        rows.append(row(f"{name} {given.get('blur_limit', [''])[0]}", *calls, options.rounds, 4))
    harness.print_table(f"512x512, in ms. {harness.machine()}", ["", "Albumentations", "pixfeed", "gain"], rows)

    small = pf.resize(image, (224, 224))
    tensor, rows = torch.from_numpy(np.ascontiguousarray(small.transpose(2, 0, 1))), []
    for step in TORCHVISION:
        for dtype in torch.uint8, torch.float32:
            transform = v2.Compose([v2.ToDtype(dtype, scale=True), step])
            pipe = pf.Pipeline.from_torchvision(transform, input="tensor")
            calls = functools.partial(transform, tensor), functools.partial(pipe, small)
            rows.append(row(f"{type(step).__name__}, {dtype}", *calls, 2, 2 if "Elastic" in repr(step) else 10))
    harness.print_table("224x224 tensors, in ms", ["", "torchvision", "pixfeed", "gain"], rows)


if __name__ == "__main__":
    main()
