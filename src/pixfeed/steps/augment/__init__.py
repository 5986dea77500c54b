"""The augmentation steps, with torchvision v2's names, arguments and distributions, and timm's policies."""

from pixfeed.steps.augment.colour_steps import (
    ColorJitter,
    GaussianBlur,
    GaussianNoise,
    Grayscale,
    RandomAdjustSharpness,
    RandomAutocontrast,
    RandomEqualize,
    RandomGrayscale,
    RandomInvert,
    RandomPosterize,
    RandomSolarize,
)
from pixfeed.steps.augment.compression import JPEG
from pixfeed.steps.augment.containers import RandomApply, RandomChoice, RandomOrder
from pixfeed.steps.augment.erasing import RandomErasing
from pixfeed.steps.augment.policies import AugMix, AutoAugment, RandAugment, TrivialAugmentWide
from pixfeed.steps.augment.timm_policies import TimmAutoAugment, TimmRandAugment
from pixfeed.steps.augment.warp_steps import ElasticTransform, RandomAffine, RandomPerspective, RandomRotation

__all__ = [
    "JPEG",
    "AugMix",
    "AutoAugment",
    "ColorJitter",
    "ElasticTransform",
    "GaussianBlur",
    "GaussianNoise",
    "Grayscale",
    "RandAugment",
    "RandomAdjustSharpness",
    "RandomAffine",
    "RandomApply",
    "RandomAutocontrast",
    "RandomChoice",
    "RandomEqualize",
    "RandomErasing",
    "RandomGrayscale",
    "RandomInvert",
    "RandomOrder",
    "RandomPerspective",
    "RandomPosterize",
    "RandomRotation",
    "RandomSolarize",
    "TimmAutoAugment",
    "TimmRandAugment",
    "TrivialAugmentWide",
]
