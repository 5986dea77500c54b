"""Padding, cropping and flipping of arrays of any dtype: 2-D, 3-D or batched, in either layout."""

from typing import Any, Literal, get_args

import numpy as np

from pixfeed._util import checks
from pixfeed._util.checks import Array
from pixfeed._util.names import ArrayLayout, PadMode
from pixfeed.errors import LimitError

PAD_MODES = get_args(PadMode)
_LAYOUT_RANKS = {"HW": (2,), "HWC": (2, 3, 4), "CHW": (2, 3, 4), "NHWC": (4,), "NCHW": (4,)}

Direction = Literal["horizontal", "vertical"]
Box = tuple[int, int, int, int]
Sides = tuple[int, int, int, int]


def spatial_axes(name: str, array: Array, layout: str | None) -> tuple[int, int]:
    """The height and width axes. Without a layout, channels are last: (H, W), (H, W, C) or (N, H, W, C)."""
    if layout is None:
        checks.check_channels_last(name, array, "say which it is with layout='CHW' or 'HWC'")
    layout = checks.choice("layout", "HWC" if layout is None else layout, _LAYOUT_RANKS)
    if array.ndim not in _LAYOUT_RANKS[layout]:
        ranks = " or ".join(map(str, _LAYOUT_RANKS[layout]))
        raise ValueError(f"{name} must have {ranks} dimensions in layout {layout}, got {checks.shown(array)}")
    height_axis = array.ndim - (3 if array.ndim > 2 and layout.endswith("C") else 2)
    return height_axis, height_axis + 1


def checked_sides(left: Any, top: Any, right: Any, bottom: Any) -> Sides:
    others = top, right, bottom
    if any(side is None for side in others):
        if any(side is not None for side in others) or isinstance(left, tuple | list):
            given = ", ".join(checks.shown(side) for side in (left, *others) if side is not None)
            raise TypeError(
                f"padding is one number for all sides, or four arguments: left, top, right, bottom; got {given}"
            )
        top = right = bottom = left
    named = {"left": left, "top": top, "right": right, "bottom": bottom}
    left, top, right, bottom = (checks.integer(k, v, least=0, most=checks.MAX_SIDE) for k, v in named.items())
    return left, top, right, bottom


def checked_box(box: Any) -> Box:
    corners = checks.items("box", box, 4, "(x1, y1, x2, y2)")
    x1, y1, x2, y2 = (checks.integer("each corner of box", corner) for corner in corners)
    if not (0 <= x1 < x2 and 0 <= y1 < y2):
        raise ValueError(f"box must be (x1, y1, x2, y2) with 0 <= x1 < x2 and 0 <= y1 < y2, got {(x1, y1, x2, y2)}")
    return x1, y1, x2, y2


def check_box_inside(box: Box, height: int, width: int) -> None:
    if box[2] > width or box[3] > height:
        raise ValueError(f"box {box} reaches outside the image, which is {width} wide and {height} high")


def check_pixel_count(height: int, width: int, max_pixels: int = checks.MAX_PIXELS) -> None:
    if height * width > max_pixels:
        raise LimitError("output", f"{height}x{width} pixels is past the limit of {max_pixels:,} (max_pixels)")


def border_indices(length: int, before: int, after: int, mode: Any) -> "np.typing.NDArray[np.intp]":
    """For each position of a padded axis, the position it copies, in any mode but "constant"."""
    indices: np.typing.NDArray[np.intp] = np.pad(np.arange(length), (before, after), mode)
    return indices


def check_fill_count(fill: tuple[float, ...], channels: int) -> None:
    if len(fill) != channels and len(set(fill)) > 1:
        raise ValueError(f"fill must be one number or one for each of the {channels} channels, got {fill}")


def checked_fill(fill: Any, channels: int, dtype: np.dtype[Any]) -> Array:
    """One value of `dtype` for each channel. A value that the dtype cannot hold is an error, never wrapped round."""
    # Padding ahead of a max-pool wants an infinite fill, and a depth map NaN.
    not_finite = dtype.kind == "f" and isinstance(fill, float | np.floating) and not np.isfinite(fill)
    if not_finite or (dtype.kind == "b" and isinstance(fill, bool | np.bool_)):
        return np.full(channels, fill, dtype)
    fill = checks.per_channel("fill", fill)
    check_fill_count(fill, channels)
    wanted = np.resize(np.array(fill), channels)
    with np.errstate(all="ignore"):
        values = wanted.astype(dtype)
    if not (np.isfinite(values) if dtype.kind in "fc" else values == wanted).all():
        raise ValueError(f"fill must be a value that {dtype} holds, got {fill if len(fill) > 1 else fill[0]}")
    return values


def pad(
    image: Array,
    left: int,
    top: int | None = None,
    right: int | None = None,
    bottom: int | None = None,
    *,
    fill: Any = 0,
    mode: PadMode = "constant",
    layout: ArrayLayout | None = None,
) -> Array:
    """Add a border. `mode` is "constant" (`fill`: one value, or one per channel), "edge", "reflect", "symmetric"
    or "wrap", as in NumPy: "reflect" does not repeat the edge pixel, and "symmetric" does.

    One number pads all four sides.
    `layout` is "HWC" (the default), "CHW", "NHWC" or "NCHW".
    """
    image = checks.array("image", image)
    left, top, right, bottom = checked_sides(left, top, right, bottom)
    checks.choice("mode", mode, PAD_MODES)
    y_axis, x_axis = spatial_axes("image", image, layout)
    height, width = image.shape[y_axis], image.shape[x_axis]
    if not height or not width:
        raise ValueError(f"image must not be empty, got {checks.shown(image)}")
    check_pixel_count(top + height + bottom, left + width + right)
    if mode != "constant":
        rows = image.take(border_indices(height, top, bottom, mode), y_axis)
        return rows.take(border_indices(width, left, right, mode), x_axis)

    shape = list(image.shape)
    shape[y_axis : x_axis + 1] = top + height + bottom, left + width + right
    channels_last = x_axis < image.ndim - 1
    channels = 1 if image.ndim == 2 else shape[-1 if channels_last else -3]
    values = checked_fill(fill, channels, image.dtype)
    padded = np.empty(shape, image.dtype)
    padded[...] = values if channels_last or len(values) == 1 else values[:, None, None]
    padded[box_index((left, top, left + width, top + height), y_axis)] = image
    return padded


def box_index(box: Box, y_axis: int) -> tuple[slice, ...]:
    return (slice(None),) * y_axis + (slice(box[1], box[3]), slice(box[0], box[2]))


@checks.suggests_tuple
def crop(image: Array, box: Box, *, layout: ArrayLayout | None = None) -> Array:
    """A copy of the pixel box (x1, y1, x2, y2), far edges excluded. It must lie inside the image."""
    image = checks.array("image", image)
    y_axis, x_axis = spatial_axes("image", image, layout)
    box = checked_box(box)
    check_box_inside(box, image.shape[y_axis], image.shape[x_axis])
    return image[box_index(box, y_axis)].copy()


def flip(image: Array, *, layout: ArrayLayout | None = None, direction: Direction = "horizontal") -> Array:
    """A copy with left and right exchanged, or with `direction="vertical"` top and bottom."""
    image = checks.array("image", image)
    horizontal = checks.choice("direction", direction, get_args(Direction)) == "horizontal"
    return np.flip(image, spatial_axes("image", image, layout)[horizontal]).copy()
