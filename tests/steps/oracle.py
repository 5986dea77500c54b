"""pixfeed's functions on Pillow images, as torchvision and timm write them, and recipes to test with."""

import numpy as np
from PIL import Image, ImageEnhance, ImageFilter, ImageOps

import pixfeed as pf
from tests.support import to_pillow

NORMALIZE = pf.Normalize(pf.IMAGENET_MEAN, pf.IMAGENET_STD)


def _adjust_hue(image, factor):
    if image.mode == "L":
        return image
    hue, saturation, value = image.convert("HSV").split()
    shifted = hue.point(lambda level: (level + int(factor * 255)) % 256)
    return Image.merge("HSV", (shifted, saturation, value)).convert("RGB")


def _style(image, interpolation="nearest", fill=0):
    colour = tuple(np.resize(fill, len(image.mode)).astype(int).tolist())
    return {"resample": Image.Resampling[interpolation.upper()], "fillcolor": colour}


def _affine(image, matrix, size=None, **style):
    return image.transform(size[::-1] if size else image.size, Image.AFFINE, matrix, **_style(image, **style))


def _rotate(image, angle, expand=False, center=None, **style):
    return image.rotate(angle, expand=expand, center=center, **_style(image, **style))


def _solarize_add(image, add, threshold=128):
    return image.point(lambda level: min(level + add, 255) if level < threshold else level)


PILLOW = {
    "adjust_brightness": lambda image, factor: ImageEnhance.Brightness(image).enhance(factor),
    "adjust_contrast": lambda image, factor: ImageEnhance.Contrast(image).enhance(factor),
    "adjust_saturation": lambda image, factor: ImageEnhance.Color(image).enhance(factor),
    "adjust_sharpness": lambda image, factor: ImageEnhance.Sharpness(image).enhance(factor),
    "adjust_hue": _adjust_hue,
    "grayscale": lambda image: image.convert("L").convert(image.mode),
    "invert": ImageOps.invert,
    "autocontrast": ImageOps.autocontrast,
    "equalize": ImageOps.equalize,
    "posterize": lambda image, bits: ImageOps.posterize(image, bits) if bits else image.point(lambda _: 0),
    "solarize": ImageOps.solarize,
    "solarize_add": _solarize_add,
    "gaussian_blur": lambda image, sigma: image.filter(ImageFilter.GaussianBlur(sigma)),
    "affine": _affine,
    "rotate": _rotate,
}


def on_pillow(name, image, **arguments):
    result = np.asarray(PILLOW[name](to_pillow(image), **arguments))
    return result.reshape(*result.shape[:2], *image.shape[2:])


def replayed(operations, image):
    for name, arguments in operations:
        image = getattr(pf, name)(image, **arguments)
    return image


# One of every step, set so that most samples are changed.
STEPS = [
    pf.ColorJitter(0.4, 0.4, (0.2, 1.9), 0.1),
    pf.ColorJitter(hue=(0.1, 0.5)),
    pf.RandomGrayscale(0.7),
    pf.GaussianBlur(5),
    pf.GaussianBlur((3, 7), sigma=(1, 1.5)),
    pf.GaussianBlur(None, sigma=(0.5, 3)),
    pf.RandomSolarize(100.5, p=0.7),
    pf.RandomPosterize(3, p=0.7),
    pf.RandomInvert(),
    pf.RandomAutocontrast(0.7),
    pf.RandomEqualize(0.7),
    pf.RandomAdjustSharpness(2.5, p=0.7),
    pf.RandomRotation(40, interpolation="bicubic", fill=(1, 2, 3)),
    pf.RandomRotation((10, 170), expand=True, center=(3, 4.5)),
    pf.RandomAffine(20, translate=(0.1, 0.2), scale=(0.7, 1.3), shear=(-5, 5, 0, 9), interpolation="bilinear"),
    pf.RandomErasing(0.8, value=(9, 8, 7)),
    pf.RandomErasing(0.8, value="random", count=(1, 3)),
    pf.RandomErasing(0.8, value="random-color"),
    pf.RandAugment(3, magnitude=20, interpolation="bilinear", fill=77),
    pf.TrivialAugmentWide(),
    pf.AutoAugment("svhn"),
    pf.TimmRandAugment("rand-m9-mstd0.5-inc1-p0.9"),
    pf.TimmRandAugment("rand-m7-n2-p1", transforms={"Rotate": 2, "GaussianBlur": 1, "SolarizeAdd": 1}),
    pf.TimmAutoAugment("v0-mstd0.5", interpolation="bicubic"),
    pf.RandomFlip(direction="vertical"),
    pf.RandomApply([pf.RandomResizedCrop(20), pf.ColorJitter(0.5)], p=0.7),
    pf.RandomChoice(
        [pf.Resize(17), [pf.Pad(1, 2, 3, 4, mode="reflect"), pf.RandomApply([pf.RandomCrop(9)])]], p=[1, 3]
    ),
]
