"""Pipelines from other libraries' descriptions of preprocessing. None is imported, unless its code is to run."""

from pixfeed.importers.albumentations_transforms import from_albumentations
from pixfeed.importers.pretrained import from_pretrained, training_steps
from pixfeed.importers.torchvision_transforms import from_torchvision

__all__ = ["from_albumentations", "from_pretrained", "from_torchvision", "training_steps"]
