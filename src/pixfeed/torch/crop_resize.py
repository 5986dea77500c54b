"""`crop_and_resize` of tensors."""

from typing import Any

import torch
from torch import Tensor

from pixfeed._util import checks
from pixfeed._util.checks import Size
from pixfeed._util.names import BatchLayout, CropFill, CropInterpolation, CropLike
from pixfeed.ops import crop_sampling
from pixfeed.torch import operators


def crop_and_resize(
    images: Tensor,
    boxes: Any,
    box_indices: Any,
    size: int | Size,
    *,
    interpolation: CropInterpolation = "bilinear",
    fill: CropFill = 0.0,
    layout: BatchLayout = "NHWC",
    like: CropLike | None = None,
    check_boxes: bool = True,
) -> Tensor:
    """`pixfeed.crop_and_resize` of CPU or CUDA tensors, with gradients for `images` and `boxes`.

    The crops keep the dtype of float `images`; uint8 gives float32. Arithmetic is float64 for float64, else float32.

    Checking boxes that are on a GPU waits for it. `check_boxes=False` does not wait: there, a box that is not finite
    or whose index is out of range then gives a crop of NaN and no gradient. On the CPU boxes are always checked.
    """
    sampling = crop_sampling.checked_sampling(interpolation, fill, layout, like)
    size, check_boxes = checks.size("size", size), checks.flag("check_boxes", check_boxes)
    if not isinstance(images, Tensor):
        raise TypeError(f"images must be a tensor, got {type(images).__name__}")
    if not isinstance(boxes, Tensor):
        boxes = torch.from_numpy(crop_sampling.box_array(boxes).astype("float64"))
    if not isinstance(box_indices, Tensor):
        box_indices = torch.from_numpy(crop_sampling.index_array(box_indices))
    # A channels-last tensor is NHWC in memory: sampling it as that needs no copy, and keeps the format.
    as_nhwc = sampling.channels_first and _is_channels_last(images)
    if as_nhwc:
        images, layout = images.permute(0, 2, 3, 1), "NHWC"
    options = interpolation, None if sampling.clamp else sampling.fill, layout, like, check_boxes
    crops: Tensor = operators.crop_and_resize(images, boxes, box_indices, size, *options)
    return crops.permute(0, 3, 1, 2) if as_nhwc else crops


def _is_channels_last(images: Tensor) -> bool:
    return not images.is_contiguous() and images.is_contiguous(memory_format=torch.channels_last)
