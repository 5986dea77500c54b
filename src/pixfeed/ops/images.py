"""The steps of a pipeline as plain functions on one image array, and changes of layout."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from pixfeed._util import checks
from pixfeed._util.checks import Array, Size
from pixfeed._util.names import Arithmetic, ArrayLayout, CropRounding, Interpolation, Like
from pixfeed.ops.conventions import BILINEAR, CROP_ROUNDINGS, checked_sizing, convention, resize_rule
from pixfeed.ops.padding import checked_fill, spatial_axes
from pixfeed.ops.programs import FLOAT32, UINT8, UINT16, Settings, run_steps
from pixfeed.ops.values import Normalization

_NATIVE_DTYPES = (UINT8, UINT16, FLOAT32)


def _checked_dtype(pixels: Array) -> Array:
    if pixels.dtype.newbyteorder("=") not in _NATIVE_DTYPES:
        raise TypeError(f"image must be uint8, uint16 or float32, got {pixels.dtype}; convert it with astype")
    return pixels


def transformed(image: Array, step: Settings, *, fill: Any = 0, blends: bool, as_bytes: bool = False) -> Array:
    """Where no values are blended, a pixel of any dtype is moved as so many bytes; with `as_bytes`, always."""
    pixels = checks.image("image", image)
    if (
        blends
        or (pixels.dtype.newbyteorder("=") in _NATIVE_DTYPES and not as_bytes)
        or pixels.dtype.kind not in "biufc"
    ):
        colour, moved_dtype = checks.per_channel("fill", fill), None
    else:
        colour, moved_dtype = tuple(checked_fill(fill, pixels.shape[2], pixels.dtype).tobytes()), pixels.dtype
        pixels = np.ascontiguousarray(pixels).view(UINT8)
    result: Array

    def allocate(shape: tuple[int, int, int], dtype: np.dtype[Any]) -> Array:
        nonlocal result
        result = np.empty((*shape[:2], *image.shape[2:]), moved_dtype or dtype)
        return result.reshape(*shape[:2], -1).view(dtype)

    run_steps([{**step, "fill": colour}], _checked_dtype(pixels), allocate=allocate)
    return result


@checks.suggests_tuple
def resize(
    image: Array,
    size: int | Size,
    *,
    interpolation: Interpolation = BILINEAR,
    antialias: bool | None = None,
    like: Like = "pillow",
    max_size: int | None = None,
    upscale: bool = True,
) -> Array:
    """Resize to (height, width), or the short side to an integer, exactly as the library named by `like` does.

    The image is uint8, uint16 or float32 and keeps its dtype, except that TensorFlow's filters give float32.
    The nearest rules take any numeric or bool dtype, as masks need. `upscale=False` never makes a side longer.
    With Pillow's conventions, the last of two or four uint8 channels is alpha.
    """
    sizing, rule = checked_sizing(size, max_size), resize_rule(like, interpolation, antialias)
    step = {"kind": "Resize", "upscale": checks.flag("upscale", upscale), **sizing}
    return transformed(image, step | rule._asdict(), blends=rule.blends)


@checks.suggests_tuple
def letterbox(
    image: Array,
    size: int | Size,
    *,
    interpolation: Interpolation = BILINEAR,
    fill: Any = 0,
    stride: int | None = None,
    upscale: bool = True,
    antialias: bool | None = None,
    like: Like = "pillow",
) -> Array:
    """Fit the image inside `size`, keeping its aspect ratio, and centre it on `fill`. See `Letterbox`."""
    target, rule = checks.size("size", size), resize_rule(like, interpolation, antialias)
    multiple = None if stride is None else checks.side("stride", stride)
    step = {"kind": "Letterbox", "size": target, "stride": multiple, "upscale": checks.flag("upscale", upscale)}
    return transformed(image, step | rule._asdict(), fill=fill, blends=rule.blends)


@checks.suggests_tuple
def center_crop(
    image: Array, size: int | Size, *, rounding: CropRounding | None = None, fill: Any = 0, like: Like = "pillow"
) -> Array:
    """The middle of an image of any dtype, padded with `fill` where it is too small. See `CenterCrop`."""
    target = checks.size("size", size)
    rule = checks.choice("rounding", rounding or convention(like).crop_rounding, CROP_ROUNDINGS)
    return transformed(image, {"kind": "CenterCrop", "size": target, "rounding": rule}, fill=fill, blends=False)


def normalize(
    image: Array,
    mean: Any = 0.0,
    std: Any = 1.0,
    *,
    scale: float | None = None,
    arithmetic: Arithmetic | None = None,
    like: Like = "pillow",
    layout: ArrayLayout | None = None,
) -> Array:
    """(value * scale - mean) / std as float32, for one image or a batch in either layout. See `Normalize`."""
    rule = Normalization.checked(mean, std, scale, arithmetic or convention(like).normalize_arithmetic)
    image = checks.array("image", image)
    if image.dtype.kind == "f":
        image = image.astype(FLOAT32, copy=False)
    channels_last = spatial_axes("image", image, layout)[1] < image.ndim - 1
    result = np.empty(image.shape, FLOAT32)
    steps = [{"kind": "Normalize", **rule._asdict()}]
    for source, canvas in zip(*(each if each.ndim == 4 else [each] for each in (image, result)), strict=True):
        if source.ndim == 3 and not channels_last:
            source, canvas = source.transpose(1, 2, 0), canvas.transpose(1, 2, 0)
        pixels = _checked_dtype(checks.image("image", source, is_layout_known=True))
        run_steps(steps, pixels, allocate=lambda *_, canvas=canvas: np.atleast_3d(canvas))
    return result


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
