"""Rotation and affine warps of one image, with Pillow's bytes."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pixfeed._util import checks
from pixfeed._util.checks import Array, Size
from pixfeed.ops.effects import FAR, AnyWarpFilter, check_uint8, checked_center, checked_filter, effect, within
from pixfeed.ops.images import transformed
from pixfeed.ops.programs import Settings


def _warped(image: Array, step: Settings, interpolation: Any, fill: Any) -> Array:
    name = checked_filter(interpolation)
    if blends := name != "nearest":
        check_uint8(checks.image("image", image))
    return transformed(
        image, {**step, "interpolation": name}, fill=0 if fill is None else fill, blends=blends, as_bytes=True
    )


def rotate(
    image: Array,
    angle: float,
    *,
    interpolation: AnyWarpFilter = "nearest",
    fill: Any = 0,
    expand: bool = False,
    center: tuple[float, float] | None = None,
) -> Array:
    """Turn anticlockwise by `angle` degrees about `center` (x, y) or the middle, as Pillow's Image.rotate.

    `expand` enlarges the result to hold the whole picture. "nearest" takes any dtype; the other filters need uint8.
    """
    place: dict[str, Any] = {"expand": checks.flag("expand", expand), "center": checked_center(center)}
    return _warped(image, effect("rotate", within("angle", angle, -FAR), **place), interpolation, fill)


def affine(
    image: Array,
    matrix: ArrayLike,
    *,
    size: int | Size | None = None,
    interpolation: AnyWarpFilter = "nearest",
    fill: Any = 0,
) -> Array:
    """Warp as Pillow's Image.transform, to `size` or the image's own.

    `matrix` is (a, b, c, d, e, f): the output at (x, y) shows the source at (ax + by + c, dx + ey + f), where pixel
    centres lie at halves. "nearest" takes any dtype; the other filters need uint8.
    """
    terms = checks.numbers("matrix", matrix)
    if terms.shape not in ((6,), (2, 3)) or not (np.abs(terms) < 1e100).all():
        raise ValueError(f"matrix must be six numbers, all finite and below 1e100, got {checks.shown(matrix)}")
    output = checks.image("image", image).shape[:2] if size is None else checks.size("size", size)
    return _warped(image, {"kind": "Affine", "matrix": terms.tolist(), "size": output}, interpolation, fill)
