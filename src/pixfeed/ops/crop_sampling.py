"""The options and argument checks of crop-and-resize, shared by its NumPy, PyTorch and JAX forms."""

from collections.abc import Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from pixfeed._util import checks
from pixfeed._util.checks import Array, Size
from pixfeed.errors import LimitError

MAX_VALUES = 2**31
# A normalised box may reach past its image, but hardly by twice the image's size.
_LARGEST_NORMALISED = 3.0


class Sampling(NamedTuple):
    """Checked options."""

    like_torch: bool
    tolerant: bool  # a sample that only rounding puts outside the image takes the edge
    nearest: bool
    clamp: bool
    fill: float
    channels_first: bool

    def sides(self, shape: Sequence[int]) -> tuple[int, int, int]:
        """The height, width and channels of a batch."""
        return (shape[2], shape[3], shape[1]) if self.channels_first else (shape[1], shape[2], shape[3])

    def crops_shape(self, images_shape: Sequence[int], count: int, size: Sequence[int]) -> tuple[int, ...]:
        return (count, images_shape[1], *size) if self.channels_first else (count, *size, images_shape[3])


def checked_sampling(interpolation: str, fill: float | str, layout: str, like: str | None) -> Sampling:
    checks.choice("interpolation", interpolation, ("bilinear", "nearest"))
    checks.choice("layout", layout, ("NHWC", "NCHW"))
    checks.choice("like", like, (None, "tensorflow", "torch"))
    if isinstance(fill, str) and fill == "edge":
        value = 0.0
    elif isinstance(fill, float | np.floating):
        value = float(fill)  # NaN and infinity are useful marks for "outside".
    elif isinstance(fill, Real):
        value = checks.number("fill", fill)
    else:
        error = ValueError if isinstance(fill, str) else TypeError
        raise error(f"fill must be a number or 'edge', got {checks.shown(fill)}")
    nearest, clamp = interpolation == "nearest", isinstance(fill, str)
    return Sampling(like == "torch", like is None, nearest, clamp, value, layout == "NCHW")


def check_shapes(images: Sequence[int], boxes: Sequence[int], box_indices: Sequence[int], sampling: Sampling) -> None:
    if len(images) != 4 or images[1] < 1 or images[2] < 1 or images[3] < 1:
        axes = "channels, height, width" if sampling.channels_first else "height, width, channels"
        raise ValueError(f"images must have shape (batch, {axes}) and only the batch may be 0, got {tuple(images)}")
    if len(boxes) != 2 or boxes[1] != 4:
        raise ValueError(f"boxes must have shape (count, 4), got {tuple(boxes)}")
    if len(box_indices) != 1 or box_indices[0] != boxes[0]:
        raise ValueError(f"box_indices must have shape ({boxes[0]},), one for each box, got {tuple(box_indices)}")


def check_output_size(count: int, size: Sequence[int], channels: int) -> None:
    pixels = max(count, 1) * size[0] * size[1]
    if pixels > checks.MAX_PIXELS or pixels * channels > MAX_VALUES:
        raise LimitError(
            "output",
            f"{count} crops of size {size[0]}x{size[1]} with {channels} channels are past the limit of "
            f"{checks.MAX_PIXELS:,} pixels or {MAX_VALUES:,} values; pass fewer boxes in each call",
        )


def size_of_grad(grad: Sequence[int], images: Sequence[int], count: int, sampling: Sampling) -> Size:
    """The crop size that a gradient of this shape belongs to."""
    if len(grad) == 4:
        size = sampling.sides(grad)[:2]
        if min(size) > 0 and tuple(grad) == sampling.crops_shape(images, count, size):
            return size
    channels = sampling.sides(images)[2]
    axes = f"{channels}, height, width" if sampling.channels_first else f"height, width, {channels}"
    raise ValueError(f"grad must have the shape of the crops, ({count}, {axes}), got {tuple(grad)}")


def _numbers(name: str, value: Any, kinds: str, form: str) -> Array:
    try:
        array = np.asarray(value)
    except ValueError:
        raise ValueError(f"{name} must be {form}, got rows of unequal length: {checks.shown(value)}") from None
    if array.size and array.dtype.kind not in kinds:
        raise TypeError(f"{name} must be {form}, got {checks.shown(value)}")
    return array


def box_array(boxes: Any) -> Array:
    array = _numbers("boxes", boxes, "fiu", "numbers in shape (count, 4)")
    return array.reshape(0, 4) if array.shape == (0,) else array


def index_array(box_indices: Any) -> Array:
    return _numbers("box_indices", box_indices, "iu", "integers in shape (count,)").astype(np.int64)


def check_values(boxes: Array, box_indices: Array, batch: int, sampling: Sampling) -> None:
    check_indices(box_indices, batch)
    check_boxes(boxes, sampling)


def check_indices(box_indices: Array, batch: int) -> None:
    # As unsigned numbers, negative ones are too large, so one pass finds both faults.
    unsigned = box_indices.view(f"u{box_indices.itemsize}")
    if np.count_nonzero(unsigned >= batch):
        at = int(np.argmax(unsigned >= batch))
        raise ValueError(
            f"box_indices must be at least 0 and below the number of images, {batch}; "
            f"box_indices[{at}] is {box_indices[at]}"
        )


def boxes_as(boxes: Array, dtype: Any) -> Array:
    """A copy in `dtype`. What overflows becomes infinite, for `check_boxes` to report."""
    with np.errstate(over="ignore"):
        return boxes.astype(dtype)


def check_boxes(boxes: Array, sampling: Sampling) -> None:
    if np.count_nonzero(np.isfinite(boxes)) < boxes.size:
        at = int(np.argmin(np.isfinite(boxes).all(axis=1)))
        raise ValueError(f"boxes must be finite in {boxes.dtype}, but boxes[{at}] is {boxes[at].tolist()}")
    if sampling.like_torch or not np.count_nonzero(boxes > _LARGEST_NORMALISED):
        return
    # Rows of zeros are padding. A few wild boxes are a young detector's, not a mistake of units.
    furthest = boxes.max(axis=1)
    if 2 * np.count_nonzero(furthest > _LARGEST_NORMALISED) > np.count_nonzero(furthest):
        raise ValueError(
            f"boxes must be normalised (y1, x1, y2, x2) between 0 and 1, but {boxes[furthest.argmax()].tolist()} and "
            "most others look like pixels; for pixel (x1, y1, x2, y2) boxes pass like='torch'"
        )
