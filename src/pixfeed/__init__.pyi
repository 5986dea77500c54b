# The public names. __init__.py imports each from here on first use.

from . import albumentations as albumentations
from . import draw
from . import transformers as transformers
from .classify import Classification, Classifier, Prediction
from .datasets.annotated import COCO, VOC, YOLO, Pairs
from .datasets.base import Dataset
from .datasets.folders import ImageFolder, VideoFolder
from .datasets.images import Images
from .datasets.mnist import MNIST
from .datasets.parquet import Parquet
from .datasets.samplers import BalancedSampler, EndlessSampler
from .datasets.shards.shards import Shards
from .datasets.subsets import split
from .datasets.table.table import Table
from .diagnosis import Match, diagnose
from .engine.results import Batch
from .errors import DecodeError, DecodeWarning, LimitError
from .io import ImageInfo, PixelFormat, encode, info, read, write
from .io.sources.yuv import YUVFrame
from .loader.loader import Loader
from .loader.mix import Mix
from .ops.colour import (
    adjust_brightness,
    adjust_contrast,
    adjust_hue,
    adjust_saturation,
    adjust_sharpness,
    astype,
    autocontrast,
    equalize,
    erase,
    gaussian_blur,
    grayscale,
    invert,
    permute_channels,
    posterize,
    solarize,
    solarize_add,
)
from .ops.crop_resize import crop_and_resize, crop_and_resize_backward
from .ops.gradients import crop_backward, pad_backward
from .ops.images import center_crop, chw_to_hwc, hwc_to_chw, letterbox, normalize, resize, stack
from .ops.padding import crop, flip, pad
from .ops.values import IMAGENET_MEAN, IMAGENET_STD
from .ops.warps import affine, perspective, remap, rotate
from .pipeline import Aligned, Pipeline, Views
from .processors import OutputInfo, Processor
from .steps.apply import Apply
from .steps.augment.colour_steps import (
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
from .steps.augment.compression import JPEG
from .steps.augment.containers import RandomApply, RandomChoice, RandomOrder
from .steps.augment.erasing import RandomErasing
from .steps.augment.policies import AugMix, AutoAugment, RandAugment, TrivialAugmentWide
from .steps.augment.timm_policies import TimmAutoAugment, TimmRandAugment
from .steps.augment.warp_steps import ElasticTransform, RandomAffine, RandomPerspective, RandomRotation
from .steps.buckets import Buckets
from .steps.clips import CenterClip, RandomClip, UniformClip
from .steps.detection import (
    ConvertBoundingBoxFormat,
    RandomIoUCrop,
    RandomPhotometricDistort,
    RandomResize,
    RandomShortestSize,
    RandomZoomOut,
    SanitizeBoundingBoxes,
    ScaleJitter,
)
from .steps.fixed import CenterCrop, Normalize, Resize
from .steps.foreign import ApplyTransform
from .steps.framing import CenterCropFraction, Crop, Flip, Letterbox, Pad, PadTo, PadToMultiple, PadToSquare
from .steps.mosaic import DetectionMixUp, Mosaic, RandomHSV, YOLOAffine
from .steps.random import RandomCrop, RandomFlip, RandomResizedCrop
from .targets import Target
from .targets.geometry import Geometry
from .video.frames import Frames
from .video.video import Video

__version__: str
from .tools.hashes import phash

__all__ = [
    "COCO",
    "IMAGENET_MEAN",
    "IMAGENET_STD",
    "JPEG",
    "MNIST",
    "VOC",
    "YOLO",
    "Aligned",
    "Apply",
    "ApplyTransform",
    "AugMix",
    "AutoAugment",
    "BalancedSampler",
    "Batch",
    "Buckets",
    "CenterClip",
    "CenterCrop",
    "CenterCropFraction",
    "Classification",
    "Classifier",
    "ColorJitter",
    "ConvertBoundingBoxFormat",
    "Crop",
    "Dataset",
    "DecodeError",
    "DecodeWarning",
    "DetectionMixUp",
    "ElasticTransform",
    "EndlessSampler",
    "Flip",
    "Frames",
    "GaussianBlur",
    "GaussianNoise",
    "Geometry",
    "Grayscale",
    "ImageFolder",
    "ImageInfo",
    "Images",
    "Letterbox",
    "LimitError",
    "Loader",
    "Match",
    "Mix",
    "Mosaic",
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
    "RandomClip",
    "RandomCrop",
    "RandomEqualize",
    "RandomErasing",
    "RandomFlip",
    "RandomGrayscale",
    "RandomHSV",
    "RandomInvert",
    "RandomIoUCrop",
    "RandomOrder",
    "RandomPerspective",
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
    "UniformClip",
    "Video",
    "VideoFolder",
    "Views",
    "YOLOAffine",
    "YUVFrame",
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
    "perspective",
    "phash",
    "posterize",
    "read",
    "remap",
    "resize",
    "rotate",
    "solarize",
    "solarize_add",
    "split",
    "stack",
    "write",
]
