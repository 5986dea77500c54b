"""Pipelines: steps, and running them on one source, a batch or a stream."""

from pixfeed.pipeline.apply import Apply
from pixfeed.pipeline.framing_steps import CenterCropFraction, PadToMultiple, PadToSquare
from pixfeed.pipeline.geometry import Geometry
from pixfeed.pipeline.pipeline import Batch, Pipeline
from pixfeed.pipeline.random_steps import RandomCrop, RandomFlip, RandomResizedCrop
from pixfeed.pipeline.steps import CenterCrop, Crop, Flip, Letterbox, Normalize, Pad, PadTo, Resize
from pixfeed.pipeline.views import Views

__all__ = [
    "Apply",
    "Batch",
    "CenterCrop",
    "CenterCropFraction",
    "Crop",
    "Flip",
    "Geometry",
    "Letterbox",
    "Normalize",
    "Pad",
    "PadTo",
    "PadToMultiple",
    "PadToSquare",
    "Pipeline",
    "RandomCrop",
    "RandomFlip",
    "RandomResizedCrop",
    "Resize",
    "Views",
]
