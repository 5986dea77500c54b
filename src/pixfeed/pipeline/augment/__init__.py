"""The augmentation steps, with torchvision v2's names, arguments and distributions, and timm's policies."""

from pixfeed.pipeline.augment.colour_steps import (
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
from pixfeed.pipeline.augment.containers import RandomApply, RandomChoice
from pixfeed.pipeline.augment.erasing import RandomErasing
from pixfeed.pipeline.augment.policies import AutoAugment, RandAugment, TrivialAugmentWide
from pixfeed.pipeline.augment.timm_policies import TimmAutoAugment, TimmRandAugment
from pixfeed.pipeline.augment.warp_steps import RandomAffine, RandomRotation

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
