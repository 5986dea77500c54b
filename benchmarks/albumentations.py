"""Albumentations' recipes and single transforms on one thread, beside Albumentations, augrs and OpenCV."""

import contextlib
import importlib
import itertools
import os
import warnings
from collections.abc import Callable
from types import ModuleType
from typing import Any

os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"
os.environ["RAYON_NUM_THREADS"] = "1"

import albumentations
import cv2
import numpy as np

import pixfeed as pf
import pixfeed.albumentations
from benchmarks import harness

LIBRARIES = {"Albumentations": albumentations, "pixfeed": pixfeed.albumentations}
with contextlib.suppress(ImportError):  # it is timed where it is installed
    LIBRARIES["augrs"] = importlib.import_module("augrs")


def light(a: ModuleType, *more: Any) -> list:
    return [
        a.RandomResizedCrop(size=(384, 384)),
        a.HorizontalFlip(),
        a.VerticalFlip(),
        a.ShiftScaleRotate(),
        a.HueSaturationValue(),
        a.RandomBrightnessContrast(),
        *more,
        a.CoarseDropout(),
        a.Normalize(),
    ]


def heavy(a: ModuleType) -> list:
    blurs = a.OneOf([a.MotionBlur(), a.MedianBlur(), a.GaussianBlur(), a.GaussNoise()], p=0.7)
    distortions = a.OneOf([a.OpticalDistortion(), a.GridDistortion(), a.ElasticTransform()], p=0.7)
    return light(a, blurs, distortions, a.CLAHE(p=0.7))


def segmentation(a: ModuleType) -> list:
    """The usual one of medical and aerial work."""
    return [
        a.Resize(512, 512),
        a.HorizontalFlip(),
        a.RandomRotate90(p=0.5),
        a.ShiftScaleRotate(),
        a.OneOf([a.ElasticTransform(), a.GridDistortion(), a.OpticalDistortion()], p=0.3),
        a.RandomBrightnessContrast(),
        a.Normalize(),
    ]


def plain_segmentation(a: ModuleType) -> list:
    """Without a distortion, which is where Albumentations is slowest."""
    return [
        a.RandomScale((-0.5, 1), p=1),
        a.PadIfNeeded(512, 512, fill_mask=255),
        a.RandomCrop(512, 512),
        a.HorizontalFlip(),
        a.Rotate(15),
        a.ColorJitter(),
        a.Normalize(),
    ]


RECIPES = {
    "light": light,
    "heavy": heavy,
    "segmentation": segmentation,
    "segmentation, no distortion": plain_segmentation,
}
# Each is run on a 512x512 array, with its defaults and these arguments.
ARGUMENTS: dict[str, tuple] = {
    **dict.fromkeys(
        ["Resize", "CenterCrop", "RandomCrop", "RandomSizedBBoxSafeCrop", "CropNonEmptyMaskIfExists"], (384, 384)
    ),
    **dict.fromkeys(["LongestMaxSize", "SmallestMaxSize"], (384,)),
    "Affine": ((0.9, 1.1), None, None, (-30, 30)),
    "Crop": (64, 64, 448, 448),
    "PadIfNeeded": (640, 640),
    "RandomResizedCrop": ((384, 384),),
    "RandomSizedCrop": ((256, 512), (384, 384)),
}
NO_TRANSFORMS = {
    "Compose",
    "BboxParams",
    "KeypointParams",
    "NoOp",
    "Original",
    "OneOf",
    "SomeOf",
    "RandomOrder",
    "Sequential",
    "ToTensorV2",
}


def composes(transforms: Callable[[ModuleType], list], **options: Any) -> dict[str, Any]:
    made = {}
    for name, library in LIBRARIES.items():
        try:
            made[name] = library.Compose(transforms(library), seed=0, **options)
        except (AttributeError, TypeError):  # augrs lacks some transforms and arguments
            if name != "augrs":
                raise
    return made


def each_sample(name: str, compose: Any, samples: list[dict]) -> None:
    """Every pass draws the same numbers, so that the best pass is not merely the luckiest."""
    if name != "augrs":
        compose.set_random_seed(0)
    for number, sample in enumerate(samples):
        if name != "pixfeed" and isinstance(file := sample["image"], bytes):
            sample = sample | {"image": cv2.imdecode(np.frombuffer(file, np.uint8), cv2.IMREAD_COLOR_RGB)}
        compose(**sample, **({"seed": number} if name == "augrs" else {}))


def timed_row(title: str, made: dict[str, Any], samples: list[dict], rounds: int) -> list[str]:
    runs = {name: lambda name=name: each_sample(name, made[name], samples) for name in made}
    times = {name: 1e3 * each / len(samples) for name, each in harness.best_times(runs, rounds).items()}
    cells = [f"{times[name]:.3f}" if name in times else "" for name in LIBRARIES]
    return [title, *cells, f"{times['Albumentations'] / times['pixfeed']:.2f}x"]


def recipe_rows(files: list[bytes], rounds: int) -> list[list[str]]:
    plain = [{"image": file} for file in files]
    masked = [{"image": file, "mask": pf.read(file)[:, :, 0] // 64} for file in files]
    return [
        timed_row(title, composes(recipe), masked if "segmentation" in title else plain, rounds)
        for title, recipe in RECIPES.items()
    ]


def single_rows(image: np.ndarray, names: list[str], rounds: int) -> list[list[str]]:
    rows = []
    for name in names:
        sample, options = {"image": image}, {}
        if "BBox" in name:
            sample["bboxes"], options["bbox_params"] = [[100, 120, 300, 330]], {"format": "pascal_voc"}
        if "Mask" in name:
            sample["mask"] = image[:, :, 0] // 200
        made = composes(lambda a, name=name: [getattr(a, name)(*ARGUMENTS.get(name, ()), p=1)], **options)
        rows.append(timed_row(name, made, [sample] * (1 if name == "ElasticTransform" else 12), rounds))
    return rows


def warp_rows(photo: np.ndarray, rounds: int) -> list[list[str]]:
    rows = []
    sizes = [(512, 512, 20, 1.05), (1280, 640, 0, 0.8), (1280, 640, 10, 0.6)]
    for (side, output, angle, scale), border in itertools.product(sizes, (cv2.BORDER_CONSTANT, cv2.BORDER_REFLECT_101)):
        matrix = cv2.getRotationMatrix2D((side / 2, side / 2), angle, scale) - [0, 0, (side - output) / 2]
        given = cv2.resize(photo, (side, side)), matrix
        runs = {
            "OpenCV": lambda g=given, s=output, b=border: cv2.warpAffine(*g, (s, s), borderMode=b),
            "pixfeed": lambda g=given, s=output, b=border: pf.affine(*g, size=s, border=b, like="opencv"),
        }
        theirs, ours = harness.best_times(runs, rounds, repeat=5).values()
        title = f"{side} to {output}, {angle} degrees, scale {scale}, {'reflect' if border else 'constant'}"
        rows.append([title, f"{1e3 * theirs:.3f}", f"{1e3 * ours:.3f}", f"{theirs / ours:.2f}x"])
    return rows


def main() -> None:
    parser = harness.arguments(__doc__)
    parser.add_argument("--count", type=int, default=100, help="photos for the recipes")
    parser.add_argument("--only", nargs="+", help='"recipes", "warps", or the names of transforms')
    parser.set_defaults(rounds=4)
    options = parser.parse_args()
    cv2.setNumThreads(1)
    warnings.simplefilter("ignore", UserWarning)
    files = [path.read_bytes() for path in harness.jpeg_paths(options.photos)[: options.count]]
    photo, header = pf.read(files[0]), ["", *LIBRARIES, "gain"]
    names = [name for name in pixfeed.albumentations.__all__ if name not in NO_TRANSFORMS]
    wanted = options.only or ["recipes", "warps", *names]
    print(harness.machine())
    if "recipes" in wanted:
        harness.print_table("Recipes from JPEG bytes, in ms a sample", header, recipe_rows(files, options.rounds))
    if singles := [name for name in names if name in wanted]:
        rows = single_rows(cv2.resize(photo, (512, 512)), singles, options.rounds)
        harness.print_table("Single transforms on 512x512, in ms", header, rows)
    if "warps" in wanted:
        rows = warp_rows(photo, 2 * options.rounds)
        harness.print_table("Bilinear affine warps, in ms", ["", "OpenCV", "pixfeed", "gain"], rows)


if __name__ == "__main__":
    main()
