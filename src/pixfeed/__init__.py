"""Image files to the tensors a model expects: the same values, several times faster, without a framework."""

from importlib import import_module
from typing import TYPE_CHECKING

from pixfeed import _moved as _moved

if TYPE_CHECKING:
    from pixfeed import draw
    from pixfeed import transformers as transformers
    from pixfeed.data import (
        MNIST,
        BalancedSampler,
        EndlessSampler,
        ImageFolder,
        Images,
        Loader,
        Mix,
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
    from pixfeed.ops.colour import (
        adjust_brightness,
        adjust_contrast,
        adjust_hue,
        adjust_saturation,
        adjust_sharpness,
        astype,
        autocontrast,
        equalize,
        gaussian_blur,
        grayscale,
        invert,
        permute_channels,
        posterize,
        solarize,
        solarize_add,
    )
    from pixfeed.ops.crop_resize import crop_and_resize, crop_and_resize_backward
    from pixfeed.ops.erasing import erase
    from pixfeed.ops.gradients import crop_backward, pad_backward
    from pixfeed.ops.warps import affine, rotate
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
    from pixfeed.pipeline.augment import (
        AutoAugment,
        ColorJitter,
        GaussianBlur,
        RandAugment,
        RandomAdjustSharpness,
        RandomAffine,
        RandomApply,
        RandomAutocontrast,
        RandomChoice,
        RandomEqualize,
        RandomErasing,
        RandomGrayscale,
        RandomInvert,
        RandomPosterize,
        RandomRotation,
        RandomSolarize,
        TimmAutoAugment,
        TimmRandAugment,
        TrivialAugmentWide,
    )
    from pixfeed.pipeline.detection_steps import (
        RandomIoUCrop,
        RandomPhotometricDistort,
        RandomResize,
        RandomShortestSize,
        RandomZoomOut,
        SanitizeBoundingBoxes,
        ScaleJitter,
    )
    from pixfeed.pipeline.framing_steps import CenterCropFraction, PadToMultiple, PadToSquare
    from pixfeed.pipeline.processors import OutputInfo, Processor
    from pixfeed.pipeline.targets import Target

__version__ = "0.2.0"

__all__ = [
    "COCO",
    "IMAGENET_MEAN",
    "IMAGENET_STD",
    "MNIST",
    "YOLO",
    "Apply",
    "AutoAugment",
    "BalancedSampler",
    "Batch",
    "CenterCrop",
    "CenterCropFraction",
    "Classification",
    "Classifier",
    "ColorJitter",
    "Crop",
    "DecodeError",
    "DecodeWarning",
    "EndlessSampler",
    "Flip",
    "GaussianBlur",
    "Geometry",
    "ImageFolder",
    "ImageInfo",
    "Images",
    "Letterbox",
    "LimitError",
    "Loader",
    "Match",
    "Mix",
    "Normalize",
    "OutputInfo",
    "Pad",
    "PadTo",
    "PadToMultiple",
    "PadToSquare",
    "Pairs",
    "Parquet",
    "Pipeline",
    "PixelFormat",
    "Prediction",
    "Processor",
    "RandAugment",
    "RandomAdjustSharpness",
    "RandomAffine",
    "RandomApply",
    "RandomAutocontrast",
    "RandomChoice",
    "RandomCrop",
    "RandomEqualize",
    "RandomErasing",
    "RandomFlip",
    "RandomGrayscale",
    "RandomInvert",
    "RandomIoUCrop",
    "RandomPhotometricDistort",
    "RandomPosterize",
    "RandomResize",
    "RandomResizedCrop",
    "RandomRotation",
    "RandomShortestSize",
    "RandomSolarize",
    "RandomZoomOut",
    "Resize",
    "SanitizeBoundingBoxes",
    "ScaleJitter",
    "Shards",
    "Table",
    "Target",
    "TimmAutoAugment",
    "TimmRandAugment",
    "TrivialAugmentWide",
    "Views",
    "adjust_brightness",
    "adjust_contrast",
    "adjust_hue",
    "adjust_saturation",
    "adjust_sharpness",
    "affine",
    "astype",
    "autocontrast",
    "center_crop",
    "chw_to_hwc",
    "crop",
    "crop_and_resize",
    "crop_and_resize_backward",
    "crop_backward",
    "diagnose",
    "draw",
    "encode",
    "equalize",
    "erase",
    "flip",
    "gaussian_blur",
    "grayscale",
    "hwc_to_chw",
    "info",
    "invert",
    "letterbox",
    "normalize",
    "pad",
    "pad_backward",
    "permute_channels",
    "posterize",
    "read",
    "resize",
    "rotate",
    "solarize",
    "solarize_add",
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
    "pipeline.augment": "AutoAugment ColorJitter GaussianBlur RandAugment RandomAdjustSharpness RandomAffine "
    "RandomApply RandomAutocontrast RandomChoice RandomEqualize RandomErasing RandomGrayscale "
    "RandomInvert RandomPosterize RandomRotation RandomSolarize TimmAutoAugment TimmRandAugment "
    "TrivialAugmentWide",
    "ops.colour": "adjust_brightness adjust_contrast adjust_hue adjust_saturation adjust_sharpness astype "
    "autocontrast equalize gaussian_blur grayscale invert permute_channels posterize solarize "
    "solarize_add",
    "ops.erasing": "erase",
    "ops.warps": "affine rotate",
    "ops.gradients": "crop_backward pad_backward",
    "pipeline": "Apply Batch CenterCrop Crop Flip Geometry Letterbox Normalize Pad PadTo Pipeline "
    "RandomCrop RandomFlip RandomResizedCrop Resize Views",
    "pipeline.detection_steps": "RandomIoUCrop RandomPhotometricDistort RandomResize RandomShortestSize "
    "RandomZoomOut SanitizeBoundingBoxes ScaleJitter",
    "pipeline.targets": "Target",
    "data.annotated": "COCO Pairs YOLO",
    "pipeline.framing_steps": "CenterCropFraction PadToMultiple PadToSquare",
    "pipeline.processors": "OutputInfo Processor",
    "diagnosis": "Match diagnose",
    "data": "BalancedSampler EndlessSampler ImageFolder Images Loader Mix MNIST Parquet Shards Table split",
    "models": "Classification Classifier Prediction",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name in ("draw", "transformers"):  # neither imports a framework
            return import_module(f"pixfeed.{name}")
        for home, names in _HOMES.items():
            if name in names.split():
                globals()[name] = value = getattr(import_module(f"pixfeed.{home}"), name)
                return value
        raise AttributeError(f"module 'pixfeed' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*__all__, "__version__"})
