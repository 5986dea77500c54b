"""Crop-and-resize of CPU tensors, through the NumPy kernels on torch's number of threads. Arguments are checked."""

from collections.abc import Sequence

import torch
from torch import Tensor

from pixfeed._util.checks import Array
from pixfeed.ops import crop_resize
from pixfeed.ops.crop_sampling import Sampling


def _array(tensor: Tensor) -> Array:
    return (tensor.float() if tensor.dtype in (torch.float16, torch.bfloat16) else tensor).numpy(force=True)


def sample(images: Tensor, boxes: Tensor, indices: Tensor, size: Sequence[int], sampling: Sampling) -> Tensor:
    crops = crop_resize.sample(_array(images), _array(boxes), _array(indices), size, sampling, torch.get_num_threads())
    return _tensor(crops, images.dtype if images.is_floating_point() else boxes.dtype)


def image_gradient(
    grad: Tensor, images_shape: Sequence[int], boxes: Tensor, indices: Tensor, sampling: Sampling
) -> Tensor:
    job = _array(boxes), _array(indices), sampling, torch.get_num_threads()
    return _tensor(crop_resize.image_gradient(_array(grad), images_shape, *job), grad.dtype)


def box_gradient(grad: Tensor, images: Tensor, boxes: Tensor, indices: Tensor, sampling: Sampling) -> Tensor:
    job = _array(boxes), _array(indices), sampling, torch.get_num_threads()
    return _tensor(crop_resize.box_gradient(_array(grad), _array(images), *job), boxes.dtype)


def _tensor(array: Array, dtype: torch.dtype) -> Tensor:
    # NumPy gives an empty array strides of zero, which are not the ones promised to torch.compile.
    return torch.from_numpy(array).to(dtype) if array.size else torch.empty(array.shape, dtype=dtype, device="cpu")
