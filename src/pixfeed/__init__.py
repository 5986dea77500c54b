"""Image files to the tensors a model expects: the same values, several times faster, without a framework."""

from importlib import import_module
from typing import TYPE_CHECKING

from pixfeed import _moved as _moved

if TYPE_CHECKING:
    from pixfeed import draw
    from pixfeed.data import (
        MNIST,
        BalancedSampler,
        EndlessSampler,
        ImageFolder,
        Images,
        Loader,
        Parquet,
        Shards,
        Table,
        split,
    )
    from pixfeed.data.annotated import COCO, YOLO, Pairs
    from pixfeed.diagnosis import Match, diagnose
    from pixfeed.errors import DecodeError, DecodeWarning, LimitError
    from pixfeed.io import ImageInfo, PixelFormat, encode, info, read, write
    from pixfeed.models import Classification, Classifier, Prediction
    from pixfeed.ops import (
        IMAGENET_MEAN,
        IMAGENET_STD,
        center_crop,
        chw_to_hwc,
        crop,
        flip,
        hwc_to_chw,
        letterbox,
        normalize,
        pad,
        resize,
        stack,
    )
    from pixfeed.ops.crop_resize import crop_and_resize, crop_and_resize_backward
    from pixfeed.ops.gradients import crop_backward, pad_backward
    from pixfeed.pipeline import (
        Apply,
        Batch,
        CenterCrop,
        Crop,
        Flip,
        Geometry,
        Letterbox,
        Normalize,
        Pad,
        PadTo,
        Pipeline,
        RandomCrop,
        RandomFlip,
        RandomResizedCrop,
        Resize,
        Views,
    )
    from pixfeed.pipeline.targets import Target

__version__ = "0.1.0"

__all__ = [
    "COCO",
    "IMAGENET_MEAN",
    "IMAGENET_STD",
    "MNIST",
    "YOLO",
    "Apply",
    "BalancedSampler",
    "Batch",
    "CenterCrop",
    "Classification",
    "Classifier",
    "Crop",
    "DecodeError",
    "DecodeWarning",
    "EndlessSampler",
    "Flip",
    "Geometry",
    "ImageFolder",
    "ImageInfo",
    "Images",
    "Letterbox",
    "LimitError",
    "Loader",
    "Match",
    "Normalize",
    "Pad",
    "PadTo",
    "Pairs",
    "Parquet",
    "Pipeline",
    "PixelFormat",
    "Prediction",
    "RandomCrop",
    "RandomFlip",
    "RandomResizedCrop",
    "Resize",
    "Shards",
    "Table",
    "Target",
    "Views",
    "center_crop",
    "chw_to_hwc",
    "crop",
    "crop_and_resize",
    "crop_and_resize_backward",
    "crop_backward",
    "diagnose",
    "draw",
    "encode",
    "flip",
    "hwc_to_chw",
    "info",
    "letterbox",
    "normalize",
    "pad",
    "pad_backward",
    "read",
    "resize",
    "split",
    "stack",
    "write",
]

# Each name is imported on first use, so that a program pays only for the parts it needs.
_HOMES = {
    "errors": "DecodeError DecodeWarning LimitError",
    "io": "ImageInfo PixelFormat encode info read write",
    "ops": "IMAGENET_MEAN IMAGENET_STD "
    "center_crop chw_to_hwc crop flip hwc_to_chw letterbox normalize pad resize stack",
    "ops.crop_resize": "crop_and_resize crop_and_resize_backward",
    "ops.gradients": "crop_backward pad_backward",
    "pipeline": "Apply Batch CenterCrop Crop Flip Geometry Letterbox Normalize Pad PadTo Pipeline "
    "RandomCrop RandomFlip RandomResizedCrop Resize Views",
    "pipeline.targets": "Target",
    "data.annotated": "COCO Pairs YOLO",
    "diagnosis": "Match diagnose",
    "data": "BalancedSampler EndlessSampler ImageFolder Images Loader MNIST Parquet Shards Table split",
    "models": "Classification Classifier Prediction",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name == "draw":
            return import_module("pixfeed.draw")
        for home, names in _HOMES.items():
            if name in names.split():
                globals()[name] = value = getattr(import_module(f"pixfeed.{home}"), name)
                return value
        raise AttributeError(f"module 'pixfeed' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*__all__, "__version__"})
