"""Warps of one image: as Pillow rotates and transforms, and as OpenCV warps by a matrix or a map."""

from typing import Any, Literal, cast

import numpy as np
from numpy.typing import ArrayLike

from pixfeed import _core
from pixfeed._util import checks
from pixfeed._util.checks import FAR, Array, Size, within
from pixfeed._util.names import PadMode
from pixfeed.ops.conventions import Unstated, usual_spelling
from pixfeed.ops.effects import AnyWarpFilter, check_uint8, checked_center, checked_filter, effect
from pixfeed.ops.following import followed
from pixfeed.ops.images import transformed
from pixfeed.ops.moves import Remapped
from pixfeed.ops.padding import check_pixel_count, checked_fill
from pixfeed.ops.programs import FLOAT32, UINT8, UINT16, Settings

OpenCVFilter = Literal["nearest", "bilinear", "bicubic", "lanczos", "linear", "cubic"] | int
Border = PadMode | int

# By the values of OpenCV's constants. Its warps take INTER_AREA to mean bilinear.
WARP_FILTERS = ("nearest", "bilinear", "bicubic", "bilinear", "lanczos")
BORDERS = ("constant", "edge", "symmetric", "wrap", "reflect")
_OTHER_BORDER_NAMES = {"replicate": "edge", "reflect-101": "reflect", "reflect_101": "reflect", "reflect101": "reflect"}
_NEAREST = cast(AnyWarpFilter, Unstated("nearest"))


def _warped(image: Array, step: Settings, interpolation: Any, fill: Any) -> Array:
    name = checked_filter("interpolation", interpolation)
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
    point = None if center is None else checked_center("center", center)
    step = effect("rotate", within("angle", angle, -FAR), expand=checks.flag("expand", expand), center=point)
    return _warped(image, step, interpolation, fill)


def affine(
    image: Array,
    matrix: ArrayLike,
    *,
    size: int | Size | None = None,
    interpolation: AnyWarpFilter | OpenCVFilter = _NEAREST,
    fill: Any = 0,
    like: Literal["pillow", "opencv"] = "pillow",
    border: Border = "constant",
    inverse: bool = False,
) -> Array:
    """Warp to `size` or the image's own, as Pillow's Image.transform or OpenCV's warpAffine.

    With Pillow, `matrix` is (a, b, c, d, e, f): the output at (x, y) shows the source at (ax + by + c, dx + ey + f),
    where pixel centres lie at halves. "nearest" takes any dtype; the other filters need uint8.

    With like="opencv", the 2x3 matrix and the other arguments mean what they do for `perspective`, and the default
    filter is "bilinear".
    """
    terms = _checked_matrix(matrix, 2)
    if checks.choice("like", like, ("pillow", "opencv")) == "opencv":
        name = "bilinear" if interpolation is _NEAREST else interpolation
        return _by_matrix(image, "affine", np.vstack([terms, (0, 0, 1)]), size, name, fill, border, inverse)
    if border != "constant" or inverse is not False:
        raise ValueError(f'border and inverse need like="opencv", got border={border!r} and inverse={inverse!r}')
    output = checks.image("image", image).shape[:2] if size is None else checks.size("size", size)
    return _warped(image, {"kind": "Affine", "matrix": terms.tolist(), "size": output}, interpolation, fill)


def perspective(
    image: Array,
    matrix: ArrayLike,
    *,
    size: int | Size | None = None,
    interpolation: OpenCVFilter = "bilinear",
    fill: Any = 0,
    like: Literal["opencv"] = "opencv",
    border: Border = "constant",
    inverse: bool = False,
) -> Array:
    """Warp to `size` (height, width) or the image's own, as OpenCV's warpPerspective.

    The 3x3 `matrix` takes the source to the output, or with `inverse` the output to the source. Pixel centres lie at
    whole numbers. `border` is a mode of `pad`, so "reflect" is BORDER_REFLECT_101 and "symmetric" is BORDER_REFLECT.
    It and `interpolation` may also be OpenCV's constants. "nearest" takes any dtype; the other filters need uint8,
    uint16, int16 or float32.
    """
    checks.choice("like", like, ["opencv"])
    return _by_matrix(image, "perspective", _checked_matrix(matrix, 3), size, interpolation, fill, border, inverse)


def remap(
    image: Array,
    map_x: ArrayLike,
    map_y: ArrayLike | None = None,
    *,
    interpolation: OpenCVFilter = "bilinear",
    fill: Any = 0,
    like: Literal["opencv"] = "opencv",
    border: Border = "constant",
) -> Array:
    """Output pixel [i, j] shows the source at (map_x[i, j], map_y[i, j]), as with OpenCV's remap.

    Without `map_y`, `map_x` is (height, width, 2) and holds both. The options are those of `perspective`.
    """
    checks.choice("like", like, ["opencv"])
    x, y = _checked_map("map_x", map_x), None if map_y is None else _checked_map("map_y", map_y)
    if y is None and x.shape[2:] == (2,):
        x, y = x[..., 0], x[..., 1]
    if y is None or x.ndim != 2 or x.shape != y.shape or not x.size:
        raise ValueError(
            "map_x and map_y must both be (height, width), or map_x alone (height, width, 2); "
            f"got {checks.shown(x)} and {checks.shown(y)}"
        )
    rows, weights = np.arange(len(x), dtype=np.int32).tobytes(), np.ones(len(x), FLOAT32).tobytes()
    fields = tuple((each.tobytes(), rows, weights, False) for each in (x, y))
    move = Remapped(checks.image("image", image).shape[:2], x.shape, "fields", (0,) * 9, _border(border), fields)
    return _remapped(image, move, interpolation, fill)


def _checked_matrix(matrix: Any, rows: int) -> Array:
    terms = checks.numbers("matrix", matrix)
    if terms.shape not in ((3 * rows,), (rows, 3)) or not (np.abs(terms) < 1e100).all():
        count = "six" if rows == 2 else "nine"
        raise ValueError(f"matrix must be {count} numbers, all finite and below 1e100, got {checks.shown(matrix)}")
    return terms.reshape(rows, 3)


def _checked_map(name: str, value: Any) -> Array:
    if isinstance(value, np.ndarray) and value.dtype == FLOAT32:
        return value
    with np.errstate(over="ignore"):
        return checks.numbers(name, value).astype(FLOAT32)


def _by_matrix(
    image: Array, kind: str, matrix: Array, size: Any, interpolation: Any, fill: Any, border: Any, inverse: Any
) -> Array:
    terms = matrix.ravel().tolist()
    if not checks.flag("inverse", inverse) and not any((terms := _core.inverse_matrix(terms))[:8]):
        raise ValueError(f"matrix must have an inverse, got {matrix.tolist()}")
    source = checks.image("image", image).shape[:2]
    output = source if size is None else checks.size("size", size)
    return _remapped(image, Remapped(source, output, kind, tuple(terms), _border(border)), interpolation, fill)


def _border(value: Any) -> str:
    if isinstance(value, int | np.integer):
        return BORDERS[checks.integer("border", value, least=0, most=len(BORDERS) - 1)]
    name: str = checks.choice("border", _OTHER_BORDER_NAMES.get(str(value), value), BORDERS)
    return name


def _remapped(image: Array, move: Remapped, interpolation: Any, fill: Any) -> Array:
    if isinstance(interpolation, int | np.integer):
        interpolation = WARP_FILTERS[checks.integer("interpolation", interpolation, least=0, most=4)]
    name = checks.choice("interpolation", usual_spelling(interpolation), dict.fromkeys(WARP_FILTERS))
    check_pixel_count(*move.after)
    channels = checks.image("image", image).shape[2]
    if image.dtype.kind not in "biufc":
        raise TypeError(f"image must hold numbers, got {image.dtype}")
    colour = checked_fill(0 if fill is None else fill, channels, image.dtype)
    is_rare = channels not in (1, 3, 4) or image.dtype.newbyteorder("=") not in (UINT8, UINT16, FLOAT32, bool)
    return followed(image, [move], colour, interpolation=name, fixed_point=is_rare)
