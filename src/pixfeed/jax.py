"""Differentiable crop-and-resize for JAX.

It calls the NumPy kernels on the host. XLA would be free to fuse and reorder the same formulas, and a single rounding
decides whether a sample on the border is inside the image.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from pixfeed._util import checks, extras, threads
from pixfeed._util.checks import Array, Size
from pixfeed._util.names import BatchLayout, CropFill, CropInterpolation, CropLike
from pixfeed.ops import crop_resize, crop_sampling
from pixfeed.ops.crop_sampling import Sampling

extras.require("jax", "jax", "pixfeed.jax")

import jax  # noqa: E402
import jax.numpy as jnp  # noqa: E402

__all__ = ["crop_and_resize"]


def crop_and_resize(
    images: Any,
    boxes: Any,
    box_indices: Any,
    size: int | Size,
    *,
    interpolation: CropInterpolation = "bilinear",
    fill: CropFill = 0.0,
    layout: BatchLayout = "NHWC",
    like: CropLike | None = None,
) -> jax.Array:
    """`pixfeed.crop_and_resize` under `jit`, `vmap` and `grad`, with gradients for `images` and `boxes`.

    The crops keep the dtype of float `images`; uint8 gives float32. Arithmetic is float64 for float64, else float32.
    `size` and the options are static. The error for a traced box that is not valid arrives inside JAX's runtime error.
    """
    sampling = crop_sampling.checked_sampling(interpolation, fill, layout, like)
    size, images = checks.size("size", size), jnp.asarray(images)
    if images.dtype not in (jnp.uint8, jnp.float16, jnp.bfloat16, jnp.float32, jnp.float64):
        raise TypeError(f"images must be uint8, float16, bfloat16, float32 or float64, got {images.dtype}")
    real = np.float64 if images.dtype == jnp.float64 else np.float32
    boxes, box_indices = _checked_boxes(images.shape, boxes, box_indices, real, sampling)
    crop_sampling.check_output_size(boxes.shape[0], size, sampling.sides(images.shape)[2])
    if images.dtype == jnp.uint8:
        return _sample(images, boxes, box_indices, size, sampling)
    return _sample(images.astype(real), boxes, box_indices, size, sampling).astype(images.dtype)


def _is_traced(value: Any) -> bool:
    return any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(value))


def _checked_boxes(
    images_shape: tuple[int, ...], boxes: Any, indices: Any, real: Any, sampling: Sampling
) -> tuple[jax.Array, jax.Array]:
    """Checks here the values that are known, so that their errors are plain ValueErrors."""
    boxes = jnp.asarray(boxes) if _is_traced(boxes) or isinstance(boxes, jax.Array) else crop_sampling.box_array(boxes)
    indices = jnp.asarray(indices) if _is_traced(indices) else crop_sampling.index_array(indices)
    crop_sampling.check_shapes(images_shape, boxes.shape, indices.shape, sampling)
    if not jnp.issubdtype(indices.dtype, jnp.integer):
        raise TypeError(f"box_indices must hold integers, got {indices.dtype}")
    if not _is_traced(indices):
        crop_sampling.check_indices(indices, images_shape[0])
    if not _is_traced(boxes):
        crop_sampling.check_boxes(crop_sampling.boxes_as(np.asarray(boxes), real), sampling)
    return jnp.asarray(boxes, real), jnp.asarray(indices)


def _on_host(
    kernel: Callable[..., Array], shape: tuple[int, ...], batch: int, sampling: Sampling, *arrays: jax.Array
) -> Any:
    """Runs `kernel` on `arrays`, which end in the boxes and their indices.

    Every call checks those two, because `grad` drops a forward pass whose result nothing needs.
    """

    def run(*values: Any) -> Array:
        *pixels, boxes, indices = map(np.asarray, values)
        indices = indices.astype(np.int64)
        crop_sampling.check_values(boxes, indices, batch, sampling)
        return kernel(*pixels, boxes=boxes, indices=indices, sampling=sampling, threads=threads.usable_cores())

    result = jax.ShapeDtypeStruct(shape, arrays[-2].dtype)  # type: ignore[no-untyped-call]
    return jax.pure_callback(run, result, *arrays, vmap_method="sequential")


@functools.partial(jax.custom_vjp, nondiff_argnums=(3, 4))
def _sample(images: jax.Array, boxes: jax.Array, indices: jax.Array, size: Size, sampling: Sampling) -> jax.Array:
    kernel = functools.partial(crop_resize.sample, size=size)
    shape = sampling.crops_shape(images.shape, boxes.shape[0], size)
    crops: jax.Array = _on_host(kernel, shape, len(images), sampling, images, boxes, indices)
    return crops


def _forward(images: jax.Array, boxes: jax.Array, indices: jax.Array, size: Size, sampling: Sampling) -> Any:
    return _sample(images, boxes, indices, size, sampling), (images, boxes, indices)


def _backward(_size: Size, sampling: Sampling, saved: Any, grad: jax.Array) -> Any:
    # Two callbacks, so that `jit` drops the one whose gradient is not wanted.
    images, boxes, indices = saved
    grad_boxes = _on_host(crop_resize.box_gradient, boxes.shape, len(images), sampling, grad, images, boxes, indices)
    if images.dtype == jnp.uint8:
        return None, grad_boxes, None
    for_images = functools.partial(crop_resize.image_gradient, images_shape=images.shape)
    return _on_host(for_images, images.shape, len(images), sampling, grad, boxes, indices), grad_boxes, None


_sample.defvjp(_forward, _backward)
