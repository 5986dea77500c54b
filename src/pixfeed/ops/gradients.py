"""The gradients of `pad` and `crop`. Each is the exact adjoint of its forward."""

import numpy as np

from pixfeed._util import checks
from pixfeed._util.checks import Array, Size
from pixfeed._util.names import ArrayLayout, PadMode
from pixfeed.ops import padding


def pad_backward(
    grad: Array,
    left: int,
    top: int | None = None,
    right: int | None = None,
    bottom: int | None = None,
    *,
    mode: PadMode = "constant",
    layout: ArrayLayout | None = None,
) -> Array:
    """The gradient of `pad`'s image, given the gradient of its result and the same arguments.

    For "constant" that is the crop. In the other modes each border pixel is added to the pixel it copied, and
    integers widen as in `numpy.sum`.
    """
    grad = checks.array("grad", grad)
    left, top, right, bottom = padding.checked_sides(left, top, right, bottom)
    checks.choice("mode", mode, padding.PAD_MODES)
    y_axis, x_axis = padding.spatial_axes("grad", grad, layout)
    height, width = grad.shape[y_axis], grad.shape[x_axis]
    if height <= top + bottom or width <= left + right:
        raise ValueError(
            f"grad must be larger than its padding, {top + bottom} rows and {left + right} columns, "
            f"but it is {height} high and {width} wide"
        )
    if mode == "constant":
        return padding.crop(grad, (left, top, width - right, height - bottom), layout=layout)
    if grad.dtype.kind not in "biufc":
        raise TypeError(f"grad must hold numbers, got {checks.shown(grad)}")
    dtype = np.zeros(0, grad.dtype).sum().dtype
    # Half precision would stop growing part of the way through a wide border.
    sums = np.promote_types(dtype, np.float32) if dtype.kind == "f" else dtype
    rows = _fold_borders(grad.astype(sums, copy=False), y_axis, top, bottom, mode)
    return _fold_borders(rows, x_axis, left, right, mode).astype(dtype, copy=False)


def _fold_borders(grad: Array, axis: int, before: int, after: int, mode: str) -> Array:
    length = grad.shape[axis] - before - after
    folded = grad[(slice(None),) * axis + (slice(before, before + length),)].copy()
    sources = padding.border_indices(length, before, after, mode)
    for border in slice(0, before), slice(before + length, None):
        np.add.at(folded.swapaxes(0, axis), sources[border], grad.swapaxes(0, axis)[border])
    return folded


def crop_backward(grad: Array, box: padding.Box, size: int | Size, *, layout: ArrayLayout | None = None) -> Array:
    """The gradient of `crop`'s image, whose (height, width) was `size`: `grad` inside the box and zero elsewhere."""
    grad = checks.array("grad", grad)
    x1, y1, x2, y2 = box = padding.checked_box(box)
    height, width = checks.size("size", size)
    padding.check_box_inside(box, height, width)
    y_axis, x_axis = padding.spatial_axes("grad", grad, layout)
    if (grad.shape[y_axis], grad.shape[x_axis]) != (y2 - y1, x2 - x1):
        raise ValueError(f"grad must be {y2 - y1} high and {x2 - x1} wide, as box {box} is, got {checks.shown(grad)}")
    return padding.pad(grad, x1, y1, width - x2, height - y2, layout=layout)
