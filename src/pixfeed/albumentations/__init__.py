"""Albumentations 2.0's names, arguments and distributions as native steps: `import pixfeed.albumentations as A`."""

from pixfeed.steps.albumentations.colour import (
    CLAHE,
    ChannelShuffle,
    ColorJitter,
    Equalize,
    HueSaturationValue,
    InvertImg,
    Posterize,
    RandomBrightnessContrast,
    RandomGamma,
    RGBShift,
    Solarize,
    ToGray,
)
from pixfeed.steps.albumentations.containers import NoOp, OneOf, RandomOrder, Sequential, SomeOf
from pixfeed.steps.albumentations.dropout import CoarseDropout, GridDropout
from pixfeed.steps.albumentations.filters import (
    Blur,
    Downscale,
    GaussianBlur,
    GaussNoise,
    MedianBlur,
    MotionBlur,
    Sharpen,
)
from pixfeed.steps.albumentations.values import Normalize, ToFloat, ToTensorV2

__all__ = [
    "CLAHE",
    "Blur",
    "ChannelShuffle",
    "CoarseDropout",
    "ColorJitter",
    "Downscale",
    "Equalize",
    "GaussNoise",
    "GaussianBlur",
    "GridDropout",
    "HueSaturationValue",
    "InvertImg",
    "MedianBlur",
    "MotionBlur",
    "NoOp",
    "Normalize",
    "OneOf",
    "Posterize",
    "RGBShift",
    "RandomBrightnessContrast",
    "RandomGamma",
    "RandomOrder",
    "Sequential",
    "Sharpen",
    "Solarize",
    "SomeOf",
    "ToFloat",
    "ToGray",
    "ToTensorV2",
]
