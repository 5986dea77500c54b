"""Each recipe and operation as its users write it in the other libraries."""

import random
from collections.abc import Callable
from typing import NamedTuple

import albumentations as A
import cv2
import numpy as np
import torch
from PIL import Image, ImageEnhance, ImageFilter, ImageOps
from timm.data import create_transform
from torchvision import transforms as v1
from torchvision.transforms import InterpolationMode, v2

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class Recipe(NamedTuple):
    """A transform for each view. pixfeed's is converted from the one for Pillow."""

    pillow: list[Callable]
    tensors: list[Callable]
    albumentations: list[A.Compose]

    def reseed(self) -> None:
        for seed in torch.manual_seed, random.seed, np.random.seed:
            seed(0)
        for number, view in enumerate(self.albumentations):
            view.set_random_seed(number)


def _finish(library) -> list:
    to_floats = v1.ToTensor() if library is v1 else v2.ToDtype(torch.float32, scale=True)
    return [to_floats, library.Normalize(MEAN, STD, inplace=True)]


def _any_operation(interpolation: int, degrees: float, shear: float, shift: float, p: float) -> A.OneOf:
    """Albumentations has no RandAugment; this is the nearest."""
    warps = [{"shear": {axis: (-shear, shear), other: (0, 0)}} for axis, other in ("xy", "yx")]
    warps += [{"translate_percent": {axis: (-shift, shift), other: (0, 0)}} for axis, other in ("xy", "yx")]
    options = [A.Affine(**warp, interpolation=interpolation) for warp in (*warps, {"rotate": (-degrees, degrees)})]
    options += [A.RandomBrightnessContrast(0.9, 0), A.RandomBrightnessContrast(0, 0.9), A.ColorJitter(0, 0, 0.9, 0)]
    return A.OneOf([*options, A.Sharpen(), A.Posterize(), A.Solarize(), A.AutoContrast(), A.Equalize(), A.NoOp()], p=p)


def _cutout(fill: int | str, p: float) -> A.CoarseDropout:
    return A.CoarseDropout((1, 1), (0.15, 0.6), (0.15, 0.6), fill=fill, p=p)


def trivial_augment() -> Recipe:
    def steps(library) -> Callable:
        policy = library.TrivialAugmentWide(interpolation=InterpolationMode.BILINEAR)
        crop = [library.RandomResizedCrop(224), library.RandomHorizontalFlip()]
        return library.Compose([*crop, policy, *_finish(library), library.RandomErasing(0.1)])

    nearest = [A.RandomResizedCrop((224, 224)), A.HorizontalFlip(), _any_operation(cv2.INTER_LINEAR, 135, 45, 0.14, 1)]
    return Recipe([steps(v1)], [steps(v2)], [A.Compose([*nearest, _cutout(0, 0.1), A.Normalize(MEAN, STD)])])


def deit() -> Recipe:
    options = {"auto_augment": "rand-m9-mstd0.5-inc1", "interpolation": "bicubic", "re_prob": 0.25, "re_mode": "pixel"}
    # On tensors, one bilinear operation stands in for timm's two bicubic ones at even odds.
    tensors = [v2.RandomResizedCrop(224, interpolation=InterpolationMode.BICUBIC), v2.RandomHorizontalFlip()]
    tensors += [v2.RandAugment(1, 27, interpolation=InterpolationMode.BILINEAR), *_finish(v2)]
    nearest = [A.RandomResizedCrop((224, 224), interpolation=cv2.INTER_CUBIC), A.HorizontalFlip()]
    nearest += [_any_operation(cv2.INTER_CUBIC, 27, 15, 0.4, 0.5) for _ in range(2)]
    return Recipe(
        [create_transform(224, is_training=True, **options)],
        [v2.Compose([*tensors, v2.RandomErasing(0.25, value="random")])],
        [A.Compose([*nearest, _cutout("random", 0.25), A.Normalize(MEAN, STD)])],
    )


def _contrastive(*views: tuple[int, tuple[float, float]]) -> Recipe:
    def steps(library, size: int, scale: tuple[float, float]) -> Callable:
        crop = [library.RandomResizedCrop(size, scale), library.RandomHorizontalFlip()]
        colour = [library.RandomApply([library.ColorJitter(0.8, 0.8, 0.8, 0.2)], 0.8), library.RandomGrayscale(0.2)]
        return library.Compose([*crop, *colour, library.RandomApply([library.GaussianBlur(9)]), *_finish(library)])

    def nearest(size: int, scale: tuple[float, float]) -> A.Compose:
        crop = [A.RandomResizedCrop((size, size), scale), A.HorizontalFlip()]
        colour = [A.ColorJitter(0.8, 0.8, 0.8, 0.2, p=0.8), A.ToGray(p=0.2)]
        return A.Compose([*crop, *colour, A.GaussianBlur((9, 9), (0.1, 2.0)), A.Normalize(MEAN, STD)])

    return Recipe(*([steps(library, *view) for view in views] for library in (v1, v2)), [nearest(*v) for v in views])


RECIPES: dict[str, Callable[[], Recipe]] = {
    "TrivialAugmentWide, erasing": trivial_augment,
    "timm's DeiT": deit,
    "SimCLR, one view": lambda: _contrastive((224, (0.08, 1.0))),
    "DINO, 2 + 8 views": lambda: _contrastive(*[(224, (0.4, 1.0))] * 2, *[(96, (0.05, 0.4))] * 8),
}


def _by_channel(function: Callable) -> Callable:
    return lambda image: cv2.merge([function(plane) for plane in cv2.split(image)])


def _grey(image: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)


def operations() -> dict[str, tuple[str, dict, Callable, Callable]]:
    """pixfeed's function and its arguments, then the same on a Pillow image, and the nearest in OpenCV."""
    levels = np.arange(256, dtype=np.uint8)
    solarized = np.where(levels < 128, levels, 255 - levels)
    turned = np.stack([(levels.astype(int) + 18) % 180, levels, levels], -1).astype(np.uint8)[None]
    sharpening = -0.7 / 13 * np.array([[1, 1, 1], [1, 5, 1], [1, 1, 1]]) + 1.7 * np.pad([[1]], 1)

    def enhancement(name: str, kind: type, opencv: Callable) -> tuple:
        return f"adjust_{name}", {"factor": 1.7}, lambda image: kind(image).enhance(1.7), opencv

    def contrast(image: np.ndarray) -> np.ndarray:
        return cv2.addWeighted(image, 1.7, image, 0, -0.7 * cv2.mean(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY))[0])

    def hue(image: np.ndarray) -> np.ndarray:
        return cv2.cvtColor(cv2.LUT(cv2.cvtColor(image, cv2.COLOR_RGB2HSV), turned), cv2.COLOR_HSV2RGB)

    def warp(name: str, interpolation: str, matrix: np.ndarray, **arguments) -> tuple:
        flag = {"nearest": cv2.INTER_NEAREST, "bilinear": cv2.INTER_LINEAR, "bicubic": cv2.INTER_CUBIC}[interpolation]
        resample, terms = Image.Resampling[interpolation.upper()], matrix.ravel().tolist()
        return (
            name,
            {**(arguments or {"matrix": terms}), "interpolation": interpolation},
            lambda image: image.transform(image.size, Image.Transform.AFFINE, terms, resample),
            lambda image: cv2.warpAffine(image, matrix, (224, 224), flags=flag | cv2.WARP_INVERSE_MAP),
        )

    rotation, shear = cv2.getRotationMatrix2D((112, 112), -27, 1), np.array([[1, 0.2713, 0], [0, 1, 0]])
    stretch = _by_channel(lambda plane: cv2.normalize(plane, None, 0, 255, cv2.NORM_MINMAX))
    return {
        "brightness": enhancement("brightness", ImageEnhance.Brightness, lambda x: cv2.convertScaleAbs(x, alpha=1.7)),
        "contrast": enhancement("contrast", ImageEnhance.Contrast, contrast),
        "saturation": enhancement(
            "saturation", ImageEnhance.Color, lambda x: cv2.addWeighted(x, 1.7, _grey(x), -0.7, 0)
        ),
        "sharpness": enhancement("sharpness", ImageEnhance.Sharpness, lambda x: cv2.filter2D(x, -1, sharpening)),
        "hue": ("adjust_hue", {"factor": 0.1}, lambda x: v2.functional.adjust_hue(x, 0.1), hue),
        "grey": ("grayscale", {}, lambda x: x.convert("L").convert("RGB"), _grey),
        "solarise": ("solarize", {"threshold": 128}, ImageOps.solarize, lambda x: cv2.LUT(x, solarized)),
        "autocontrast": ("autocontrast", {}, ImageOps.autocontrast, stretch),
        "equalise": ("equalize", {}, ImageOps.equalize, _by_channel(cv2.equalizeHist)),
        "Pillow's blur": (
            "gaussian_blur",
            {"sigma": 1.5},
            lambda x: x.filter(ImageFilter.GaussianBlur(1.5)),
            lambda x: cv2.GaussianBlur(x, (0, 0), 1.5),
        ),
        "torchvision's blur, 9 taps": (
            "gaussian_blur",
            {"sigma": 1.5, "kernel_size": 9},
            lambda x: v2.functional.gaussian_blur(x, [9, 9], [1.5, 1.5]),
            lambda x: cv2.GaussianBlur(x, (9, 9), 1.5),
        ),
        **{
            f"rotation, {name}": warp("rotate", name, rotation, angle=27) for name in ("nearest", "bilinear", "bicubic")
        },
        **{f"shear, {name}": warp("affine", name, shear) for name in ("bilinear", "bicubic")},
    }
