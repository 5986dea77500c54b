"""Pipelines from other libraries' descriptions of preprocessing. None of those libraries is imported."""

from pixfeed.importers.pretrained import from_pretrained
from pixfeed.importers.torchvision_transforms import from_torchvision
from pixfeed.importers.training import training_steps

__all__ = ["from_pretrained", "from_torchvision", "training_steps"]
