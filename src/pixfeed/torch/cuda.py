"""Crop-and-resize of CUDA tensors: sizes the tiles and launches the Triton kernels. Arguments are already checked."""

import functools
import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from pixfeed.ops.crop_sampling import Sampling
from pixfeed.torch import kernels


class Tile(NamedTuple):
    """The work of one program: `pixels` samples, and `steps` runs of `lanes` channels."""

    pixels: int
    lanes: int
    steps: int
    warps: int

    def programs_per_box(self, size: Sequence[int], channels: int) -> int:
        return -(-size[0] * size[1] // self.pixels) * -(-channels // (self.lanes * self.steps))


def _power_of_two_from(count: int) -> int:
    return 1 << (count - 1).bit_length()


# The tiles are the best of a sweep on an H100, with 3 and 256 channels.
@functools.cache
def reading_tile(channels: int, channels_first: bool) -> Tile:
    if channels < 8:
        return Tile(256, 1, channels, 4)
    if channels_first:
        return Tile(64, 1, min(channels, 16), 2)
    lanes = min(_power_of_two_from(channels), 64)
    return Tile(1024 // lanes, lanes, min(-(-channels // lanes), 4), 4)


@functools.cache
def adding_tile(channels: int) -> Tile:
    """Few channels are summed in planes, one lane wide, and the rest channels-last, four to an atomic."""
    if channels < 4:
        return Tile(128, 1, channels, 4)
    lanes = min(_power_of_two_from(channels), 32)
    return Tile(512 // lanes, lanes, 1, 4)


def _launch(
    kernel: Any,
    own_arguments: tuple[Any, ...],
    boxes: Tensor,
    indices: Tensor,
    images_shape: Sequence[int],
    size: Sequence[int],
    sampling: Sampling,
    tile: Tile,
) -> None:
    height, width, channels = sampling.sides(images_shape)
    programs = boxes.shape[0] * tile.programs_per_box(size, channels)
    if not programs:
        return
    shapes = images_shape[0], height, width, *size
    rules = int(sampling.like_torch), sampling.tolerant, sampling.clamp, sampling.nearest, sampling.channels_first
    arguments = *own_arguments, boxes.contiguous(), indices.contiguous(), *shapes, *rules, channels, *tile[:3]
    # Triton launches on the current device, whichever one holds the tensors.
    with torch.cuda.device(boxes.get_device()):
        kernel[(programs,)](*arguments, num_warps=tile.warps, enable_fp_fusion=False)


def sample(images: Tensor, boxes: Tensor, indices: Tensor, size: Sequence[int], sampling: Sampling) -> Tensor:
    dtype = images.dtype if images.is_floating_point() else boxes.dtype
    crops = images.new_empty(sampling.crops_shape(images.shape, boxes.shape[0], size), dtype=dtype)
    tile = reading_tile(sampling.sides(images.shape)[2], sampling.channels_first)
    own_arguments = images.contiguous(), crops, sampling.fill
    _launch(kernels.forward, own_arguments, boxes, indices, images.shape, size, sampling, tile)
    return crops


def image_gradient(
    grad: Tensor, images_shape: Sequence[int], boxes: Tensor, indices: Tensor, sampling: Sampling
) -> Tensor:
    if torch.are_deterministic_algorithms_enabled():
        _refuse_determinism()
    height, width, channels = sampling.sides(images_shape)
    tile = adding_tile(channels)
    planar = tile.lanes == 1
    sums = boxes.new_zeros((images_shape[0], *((channels, height, width) if planar else (height, width, channels))))
    size, own_arguments = sampling.sides(grad.shape)[:2], (grad.contiguous(), sums, planar)
    _launch(kernels.image_gradient, own_arguments, boxes, indices, images_shape, size, sampling, tile)
    if planar == sampling.channels_first:
        return sums.to(grad.dtype)
    return grad.new_empty(images_shape).copy_(sums.permute((0, 2, 3, 1) if planar else (0, 3, 1, 2)))


def _refuse_determinism() -> None:
    message = (
        "the image gradient of pixfeed.torch.crop_and_resize adds in no fixed order on CUDA, "
        "but torch.use_deterministic_algorithms is on; pass it warn_only=True, or use CPU tensors"
    )
    if not torch.is_deterministic_algorithms_warn_only_enabled():
        raise RuntimeError(message)
    warnings.warn(message, UserWarning, stacklevel=2)


def box_gradient(grad: Tensor, images: Tensor, boxes: Tensor, indices: Tensor, sampling: Sampling) -> Tensor:
    height, width, channels = sampling.sides(grad.shape)
    tile = reading_tile(channels, sampling.channels_first)
    parts = boxes.new_empty((boxes.shape[0], tile.programs_per_box((height, width), channels), 4))
    own_arguments = grad.contiguous(), images.contiguous(), parts
    _launch(kernels.box_gradient, own_arguments, boxes, indices, images.shape, (height, width), sampling, tile)
    return parts.sum(1)
