"""The registered operators, `torch.ops.pixfeed.*`. Each checks its own arguments."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.autograd.forward_ad import unpack_dual

from pixfeed._util import extras
from pixfeed.ops import crop_sampling
from pixfeed.ops.crop_sampling import Sampling
from pixfeed.torch import cpu

_IMAGE_DTYPES = (torch.float32, torch.float16, torch.bfloat16, torch.float64, torch.uint8)
_INDEX_DTYPES = (torch.int64, torch.int32, torch.int16, torch.int8, torch.uint8)
_OPTIONS = 'str interpolation="bilinear", float? fill=0., str layout="NHWC", str? like=None, bool check_boxes=True'


class _Options(NamedTuple):
    """The dispatcher drops trailing options that equal their defaults, so the schema's are repeated here."""

    interpolation: str = "bilinear"
    fill: float | None = 0.0  # None stands for "edge".
    layout: str = "NHWC"
    like: str | None = None
    check_boxes: bool = True


def _parsed(*values: Any) -> tuple[Sampling, bool]:
    interpolation, fill, layout, like, check_boxes = _Options(*values)
    return crop_sampling.checked_sampling(interpolation, "edge" if fill is None else fill, layout, like), check_boxes


@functools.cache
def _cuda() -> Any:
    return extras.require("pixfeed.torch.cuda", "torch", "crop_and_resize of CUDA tensors")


def _backend(tensor: Tensor) -> Any:
    return _cuda() if tensor.is_cuda else cpu


def _real_dtype(values: Tensor) -> torch.dtype:
    """The dtype of the arithmetic on these images or gradients."""
    return torch.float64 if values.dtype == torch.float64 else torch.float32


def _checked_job(
    values: Tensor,
    images_shape: Sequence[int],
    boxes: Tensor,
    indices: Tensor,
    size: Sequence[int],
    sampling: Sampling,
    check_boxes: bool,
) -> tuple[Tensor, Tensor, Sampling]:
    """The boxes and indices as the kernels take them, on the device of `values`, and the sampling."""
    if values.dtype not in _IMAGE_DTYPES:
        raise TypeError(f"images must be uint8, float16, bfloat16, float32 or float64, got {values.dtype}")
    if boxes.is_complex() or boxes.dtype == torch.bool:
        raise TypeError(f"boxes must hold real numbers, got {boxes.dtype}")
    if indices.dtype not in _INDEX_DTYPES and indices.numel():
        raise TypeError(f"box_indices must hold integers, got {indices.dtype}")
    if len(size) != 2 or min(size) < 1:
        raise ValueError(f"size must be (height, width), each at least 1, got {size}")
    crop_sampling.check_shapes(images_shape, boxes.shape, indices.shape, sampling)
    crop_sampling.check_output_size(boxes.shape[0], size, sampling.sides(images_shape)[2])
    if boxes.dtype != _real_dtype(values):
        boxes = boxes.to(_real_dtype(values))
    if indices.dtype not in (torch.int64, torch.int32):
        indices = indices.long()
    # Reading CUDA tensors waits for the GPU, which a graph being captured cannot do.
    if not values.is_cuda or (check_boxes and not torch.cuda.is_current_stream_capturing()):
        crop_sampling.check_values(boxes.numpy(force=True), indices.numpy(force=True), images_shape[0], sampling)
    if not boxes.device == indices.device == values.device:
        boxes, indices = boxes.to(values.device), indices.to(values.device)
    return boxes, indices, sampling


def _forward(images: Tensor, boxes: Tensor, indices: Tensor, size: Sequence[int], *options: Any) -> Any:
    boxes, indices, sampling = _checked_job(images, images.shape, boxes, indices, size, *_parsed(*options))
    return _backend(images).sample(images, boxes, indices, size, sampling)


def _checked_backward_job(
    grad: Tensor, images_shape: Sequence[int], boxes: Tensor, indices: Tensor, options: tuple[Any, ...]
) -> tuple[Tensor, Tensor, Sampling]:
    sampling, _ = _parsed(*options)
    crop_sampling.check_shapes(images_shape, boxes.shape, indices.shape, sampling)
    size = crop_sampling.size_of_grad(grad.shape, images_shape, boxes.shape[0], sampling)
    return _checked_job(grad, images_shape, boxes, indices, size, *_parsed(*options))


def _image_gradient(grad: Tensor, images_shape: Sequence[int], boxes: Tensor, indices: Tensor, *options: Any) -> Any:
    job = _checked_backward_job(grad, images_shape, boxes, indices, options)
    return _backend(grad).image_gradient(grad, images_shape, *job)


def _box_gradient(grad: Tensor, images: Tensor, boxes: Tensor, indices: Tensor, *options: Any) -> Any:
    job = _checked_backward_job(grad, images.shape, boxes, indices, options)
    return _backend(grad).box_gradient(grad, images, *job).to(boxes)


def _fake_forward(images: Tensor, boxes: Tensor, indices: Tensor, size: Sequence[int], *options: Any) -> Tensor:
    sampling, _ = _parsed(*options)
    crop_sampling.check_shapes(images.shape, boxes.shape, indices.shape, sampling)
    dtype = images.dtype if images.is_floating_point() else torch.float32
    return images.new_empty(sampling.crops_shape(images.shape, boxes.shape[0], size), dtype=dtype)


def _is_differentiated(images: Tensor, boxes: Tensor) -> bool:
    """Forward-mode tangents count, so that autograd refuses them instead of taking them for zero."""
    if torch.is_grad_enabled() and (images.requires_grad or boxes.requires_grad):
        return True
    return unpack_dual(images).tangent is not None or unpack_dual(boxes).tangent is not None  # type: ignore[no-untyped-call]


class _Differentiable(torch.autograd.Function):
    """Written out because `torch.library.register_autograd` takes longer for each call than the CUDA kernels do."""

    @staticmethod
    def forward(context: Any, images: Tensor, boxes: Tensor, indices: Tensor, size: Any, options: Any) -> Any:
        # Only the box gradient reads the pixels, so without it they may be freed.
        context.save_for_backward(images if boxes.requires_grad else None, boxes, indices)
        context.images_shape = images.shape
        context.options = _Options(*options)[:-1]
        return _forward_only(images, boxes, indices, size, *options)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        images, boxes, indices = context.saved_tensors
        job = boxes, indices, *context.options, False  # The forward has checked the boxes.
        grad_images = image_gradient(grad, context.images_shape, *job) if context.needs_input_grad[0] else None
        grad_boxes = box_gradient(grad, images, *job) if context.needs_input_grad[1] else None
        return grad_images, grad_boxes, None, None, None


def _forward_with_autograd(images: Tensor, boxes: Tensor, indices: Tensor, size: Sequence[int], *options: Any) -> Any:
    if _is_differentiated(images, boxes):
        return _Differentiable.apply(images, boxes, indices, size, options)
    return _forward_only(images, boxes, indices, size, *options)


def _define(name: str, arguments: str, run: Callable[..., Any], fake: Callable[..., Any]) -> Any:
    torch.library.define(f"pixfeed::{name}", f"({arguments}, {_OPTIONS}) -> Tensor", tags=torch.Tag.pt2_compliant_tag)
    torch.library.register_kernel(f"pixfeed::{name}", ("cpu", "cuda"), run)
    torch.library.register_fake(f"pixfeed::{name}", fake)
    return getattr(torch.ops.pixfeed, name).default


_CROP_ARGUMENTS = "Tensor images, Tensor boxes, Tensor box_indices, SymInt[] size"
crop_and_resize = _define("crop_and_resize", _CROP_ARGUMENTS, _forward, _fake_forward)
# The same kernel without autograd, for the autograd kernel to call: torch has no public way to dispatch past one.
_forward_only = _define("_crop_forward", _CROP_ARGUMENTS, _forward, _fake_forward)
image_gradient = _define(
    "crop_image_gradient",
    "Tensor grad, SymInt[] images_shape, Tensor boxes, Tensor box_indices",
    _image_gradient,
    lambda grad, images_shape, *_: grad.new_empty(images_shape),
)
box_gradient = _define(
    "crop_box_gradient",
    "Tensor grad, Tensor images, Tensor boxes, Tensor box_indices",
    _box_gradient,
    lambda grad, images, boxes, *_: boxes.new_empty(boxes.shape),
)
torch.library.impl("pixfeed::crop_and_resize", "Autograd", _forward_with_autograd)
