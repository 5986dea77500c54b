"""Crop-and-resize of many boxes over a batch, and its gradients."""

import contextlib
import math
import weakref
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pixfeed import _core
from pixfeed._util import checks
from pixfeed._util.checks import Array, Size
from pixfeed._util.names import BatchLayout, CropFill, CropInterpolation, CropLike
from pixfeed._util.threads import start, thread_count
from pixfeed.ops import crop_sampling
from pixfeed.ops.crop_sampling import Sampling

# glibc hands blocks of over 32 MiB back to the system, and clearing fresh pages takes as long as sampling them. So the
# memory of the last such result that was dropped serves the next one.
_RECYCLED_BYTES = range(2**25, 2**29)
_spare: deque[Array] = deque(maxlen=1)
_PATIENCE_SECONDS = 2  # how long exiting waits for a thread to finish its pieces


def crop_and_resize(
    images: Array,
    boxes: ArrayLike,
    box_indices: ArrayLike,
    size: int | Size,
    *,
    interpolation: CropInterpolation = "bilinear",
    fill: CropFill = 0.0,
    layout: BatchLayout = "NHWC",
    like: CropLike | None = None,
    threads: int | None = None,
) -> Array:
    """Sample box i of `images[box_indices[i]]` on a grid of `size`, for every box.

    `images` is uint8, float32 or float64, and the crops keep its `layout`, "NHWC" or "NCHW". `interpolation` is
    "bilinear" or "nearest". Samples outside the image take `fill`, or with `fill="edge"` the nearest edge.

    Boxes are normalised (y1, x1, y2, x2), sampled as `tf.image.crop_and_resize` does, except that a sample that only
    rounding puts outside takes the edge. `like="tensorflow"` fills that one too, and so equals TensorFlow bit for bit.
    `like="torch"` takes pixel (x1, y1, x2, y2) boxes, samples as `roi_align(aligned=True, sampling_ratio=1)` does, and
    returns float64 for float64 images.
    """
    sampling = crop_sampling.checked_sampling(interpolation, fill, layout, like)
    size, threads = checks.size("size", size), thread_count(threads)
    images, boxes, box_indices = _checked_inputs(images, boxes, box_indices, sampling)
    crop_sampling.check_output_size(len(boxes), size, sampling.sides(images.shape)[2])
    return sample(images, boxes, box_indices, size, sampling, threads)


def crop_and_resize_backward(
    grad: Array,
    images: Array,
    boxes: ArrayLike,
    box_indices: ArrayLike,
    *,
    interpolation: CropInterpolation = "bilinear",
    fill: CropFill = 0.0,
    layout: BatchLayout = "NHWC",
    like: CropLike | None = None,
    threads: int | None = None,
) -> tuple[Array, Array]:
    """`(grad_images, grad_boxes)`, given the gradient of the crops and the arguments of `crop_and_resize`.

    `grad_images` is float64 for float64 images, else float32; `grad_boxes` has the dtype of the crops. As in
    TensorFlow, "nearest" gives the bilinear box gradient. Every thread count gives the same bytes.
    """
    sampling = crop_sampling.checked_sampling(interpolation, fill, layout, like)
    grad, threads = checks.array("grad", grad), thread_count(threads)
    if grad.dtype.kind not in "fiu":
        raise TypeError(f"grad must hold real numbers, got {checks.shown(grad)}")
    images, boxes, box_indices = _checked_inputs(images, boxes, box_indices, sampling)
    size = crop_sampling.size_of_grad(grad.shape, images.shape, len(boxes), sampling)
    crop_sampling.check_output_size(len(boxes), size, sampling.sides(images.shape)[2])
    grad = _dense(grad, boxes.dtype)
    grad_images = image_gradient(grad, images.shape, boxes, box_indices, sampling, threads)
    grad_boxes = box_gradient(grad, images, boxes, box_indices, sampling, threads)
    return grad_images.astype(np.result_type(images, np.float32), copy=False), grad_boxes


def _checked_inputs(images: Any, boxes: Any, box_indices: Any, sampling: Sampling) -> tuple[Array, Array, Array]:
    images = checks.array("images", images)
    if images.dtype.type not in (np.uint8, np.float32, np.float64):
        raise TypeError(f"images must be uint8, float32 or float64, got {checks.shown(images)}")
    boxes, box_indices = crop_sampling.box_array(boxes), crop_sampling.index_array(box_indices)
    crop_sampling.check_shapes(images.shape, boxes.shape, box_indices.shape, sampling)
    real = np.float64 if sampling.like_torch and images.dtype.type is np.float64 else np.float32
    boxes = crop_sampling.boxes_as(boxes, real)
    crop_sampling.check_values(boxes, box_indices, len(images), sampling)
    return images, boxes, box_indices


# The three functions below take checked arguments and compute in the dtype of `boxes`.


def sample(images: Array, boxes: Array, indices: Array, size: Sequence[int], sampling: Sampling, threads: int) -> Array:
    crops = _empty(sampling.crops_shape(images.shape, len(boxes), size), boxes.dtype)
    _run(_core.crop_and_resize, boxes, indices, sampling, threads, _planes(images, sampling), _planes(crops, sampling))
    return crops


def image_gradient(
    grad: Array, images_shape: Sequence[int], boxes: Array, indices: Array, sampling: Sampling, threads: int
) -> Array:
    grad_images = np.empty(images_shape, boxes.dtype)
    planes = _planes(grad, sampling, boxes.dtype), _planes(grad_images, sampling)
    _run(_core.crop_image_gradient, boxes, indices, sampling, threads, *planes)
    return grad_images


def box_gradient(grad: Array, images: Array, boxes: Array, indices: Array, sampling: Sampling, threads: int) -> Array:
    grad_boxes = np.empty(boxes.shape, boxes.dtype)
    planes = _planes(grad, sampling, boxes.dtype), _planes(images, sampling)
    _run(_core.crop_box_gradient, boxes, indices, sampling, threads, *planes, grad_boxes)
    return grad_boxes


def _empty(shape: Sequence[int], dtype: np.dtype[Any]) -> Array:
    size = math.prod(shape) * dtype.itemsize
    if size not in _RECYCLED_BYTES:
        return np.empty(shape, dtype)
    block = np.empty(0, np.uint8)
    with contextlib.suppress(IndexError):
        block = _spare.pop()
    if not size <= len(block) <= 2 * size:
        block = np.empty(size, np.uint8)
    values = np.frombuffer(block.data[:size], dtype)  # every view of the result keeps this array alive
    weakref.finalize(values, _spare.append, block)
    return values.reshape(shape)


def _dense(array: Array, dtype: Any) -> Array:
    return np.require(array, dtype, ["C", "A"])


def _planes(batch: Array, sampling: Sampling, dtype: Any = None) -> Array:
    """The dense (count, planes, height, width, channels) form in which the kernels see either layout."""
    batch = _dense(batch, dtype or batch.dtype.type)
    return batch[..., None] if sampling.channels_first else batch[:, None]


def _run(kernel: Any, boxes: Array, indices: Array, sampling: Sampling, threads: int, *arrays: Array) -> None:
    """The kernel asks for as many more threads as the job is worth. It returns once they have done their part."""
    helpers = []

    def lend_thread(work: Callable[[], None]) -> None:
        with contextlib.suppress(RuntimeError):  # the system has no more; those that did start take all the work
            helpers.append(start(work, "pixfeed-crops", lambda: None, _PATIENCE_SECONDS))

    kernel((_dense(boxes, boxes.dtype), _dense(indices, np.int64), sampling[:5], threads, lend_thread), *arrays)
    for helper in helpers:
        helper.join()
