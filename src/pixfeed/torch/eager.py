"""A short cut past the registered operator for ordinary CUDA tensors: dispatching takes longer than the kernels run."""

from typing import Any

import torch
from torch import Tensor

from pixfeed._checks import Size
from pixfeed.ops.crop_sampling import Sampling
from pixfeed.torch import operators


def is_unobserved(images: Tensor, boxes: Tensor, indices: Tensor) -> bool:
    """Whether nothing is compiling, tracing or intercepting; all of those need to see the operator."""
    return (
        not torch.compiler.is_compiling()
        and type(images) is type(boxes) is type(indices) is Tensor
        and not torch.overrides.has_torch_function((images,))
        and not torch._C._len_torch_dispatch_stack()
        and not torch._C._are_functorch_transforms_active()
        and not torch._C._is_tracing()
    )


class _Differentiable(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, images: Tensor, boxes: Tensor, indices: Tensor, size: Size, sampling: Sampling) -> Any:
        context.save_for_backward(images if boxes.requires_grad else None, boxes, indices)
        context.images_shape, context.sampling = images.shape, sampling
        return operators.backend(images).sample(images, boxes, indices, size, sampling)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        images, boxes, indices = context.saved_tensors
        kernels, job = operators.backend(grad), (boxes, indices, context.sampling)
        grad_images = kernels.image_gradient(grad, context.images_shape, *job) if context.needs_input_grad[0] else None
        grad_boxes = kernels.box_gradient(grad, images, *job) if context.needs_input_grad[1] else None
        return grad_images, grad_boxes, None, None, None


def crop_and_resize(
    images: Tensor, boxes: Tensor, indices: Tensor, size: Size, sampling: Sampling, check_boxes: bool
) -> Tensor:
    boxes, indices, _ = operators.checked_job(images, images.shape, boxes, indices, size, sampling, check_boxes)
    run = _Differentiable.apply if operators.is_differentiated(images, boxes) else operators.backend(images).sample
    crops: Tensor = run(images, boxes, indices, size, sampling)
    return crops
