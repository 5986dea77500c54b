"""The augmentation steps, with torchvision v2's names, arguments and distributions, and timm's policies."""

from pixfeed.steps.augment.colour_steps import (
    ColorJitter,
    GaussianBlur,
    RandomAdjustSharpness,
    RandomAutocontrast,
    RandomEqualize,
    RandomGrayscale,
    RandomInvert,
    RandomPosterize,
    RandomSolarize,
)
from pixfeed.steps.augment.containers import RandomApply, RandomChoice
from pixfeed.steps.augment.erasing import RandomErasing
from pixfeed.steps.augment.policies import AutoAugment, RandAugment, TrivialAugmentWide
from pixfeed.steps.augment.timm_policies import TimmAutoAugment, TimmRandAugment
from pixfeed.steps.augment.warp_steps import RandomAffine, RandomRotation

__all__ = [
    "AutoAugment",
    "ColorJitter",
    "GaussianBlur",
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
    "RandomPosterize",
    "RandomRotation",
    "RandomSolarize",
    "TimmAutoAugment",
    "TimmRandAugment",
    "TrivialAugmentWide",
]
