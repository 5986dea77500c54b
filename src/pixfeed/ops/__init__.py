"""Functions on arrays."""

from pixfeed.ops.images import center_crop, letterbox, normalize, resize
from pixfeed.ops.layout import chw_to_hwc, hwc_to_chw, stack
from pixfeed.ops.padding import crop, flip, pad
from pixfeed.ops.values import IMAGENET_MEAN, IMAGENET_STD

__all__ = [
    "IMAGENET_MEAN",
    "IMAGENET_STD",
    "center_crop",
    "chw_to_hwc",
    "crop",
    "flip",
    "hwc_to_chw",
    "letterbox",
    "normalize",
    "pad",
    "resize",
    "stack",
]
