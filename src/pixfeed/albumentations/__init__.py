"""Albumentations 2.0's names, arguments and distributions as native steps: `import pixfeed.albumentations as A`."""

from pixfeed.steps.albumentations.containers import NoOp, OneOf, RandomOrder, Sequential, SomeOf

__all__ = [
    "NoOp",
    "OneOf",
    "RandomOrder",
    "Sequential",
    "SomeOf",
]
