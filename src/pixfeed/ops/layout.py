"""Changes of layout."""

from collections.abc import Iterable

import numpy as np

from pixfeed._util import checks
from pixfeed._util.checks import Array


def _move_channels(x: Array, source: int, destination: int, form: str) -> Array:
    x = checks.array("x", x)
    if x.ndim == 2:
        return np.expand_dims(x, destination).copy()
    if x.ndim not in (3, 4):
        raise ValueError(f"x must be {form}, a batch of those, or (height, width); got {checks.shown(x)}")
    return np.moveaxis(x, source, destination).copy()


def hwc_to_chw(x: Array) -> Array:
    """A contiguous copy with the channels first, of one image or a batch."""
    return _move_channels(x, -1, -3, "(height, width, channels)")


def chw_to_hwc(x: Array) -> Array:
    """A contiguous copy with the channels last, of one image or a batch."""
    return _move_channels(x, -3, -1, "(channels, height, width)")


def stack(images: Iterable[Array]) -> Array:
    """Images of one shape and dtype as a batch."""
    if not isinstance(images, Iterable):
        raise TypeError(f"images must be a list of arrays, got {checks.shown(images)}")
    arrays = [checks.array(f"images[{index}]", image) for index, image in enumerate(images)]
    if not arrays:
        raise ValueError("images must hold at least one image, got none")
    for index, array in enumerate(arrays):
        if (array.shape, array.dtype) != (arrays[0].shape, arrays[0].dtype):
            raise ValueError(
                f"images must share one shape and dtype, but images[0] is {checks.shown(arrays[0])} "
                f"and images[{index}] is {checks.shown(array)}"
            )
    return np.stack(arrays, out=np.empty((len(arrays), *arrays[0].shape), arrays[0].dtype))
