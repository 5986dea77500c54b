"""Functions on arrays."""

from pixfeed.ops.layout import chw_to_hwc, hwc_to_chw, stack
from pixfeed.ops.padding import crop, flip, pad

__all__ = ["chw_to_hwc", "crop", "flip", "hwc_to_chw", "pad", "stack"]
