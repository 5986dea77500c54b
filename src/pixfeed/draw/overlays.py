"""Masks and keypoints laid over an image."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw

from pixfeed._util import checks
from pixfeed._util.checks import Array
from pixfeed.draw import arguments
from pixfeed.draw.canvas import Canvas
from pixfeed.draw.colors import Color, Rgba, color_of
from pixfeed.draw.shapes import MAX_LINE_WIDTH, stroke

_MAX_RADIUS = 1024


def masks(
    image: Array,
    masks: ArrayLike,
    labels: Iterable[object] | None = None,
    *,
    color: Color | Mapping[Any, Color] | None = None,
    opacity: float = 0.5,
    ignore: Iterable[int] = (0, 255),
    inplace: bool = False,
) -> Array:
    """Tint the objects in (N, H, W) masks, or the classes in one (H, W) map of ids, leaving out the ids in `ignore`.

    A label has the colour that `boxes` gives it; without labels each mask has its own. `color` is one colour for all,
    or a dict by label. A grey image comes back as RGB, unless `inplace`.
    """
    if not 0 <= (opacity := checks.number("opacity", opacity)) <= 1:
        raise ValueError(f"opacity must be from 0 to 1, got {opacity}")
    canvas = Canvas(image, inplace, grey_to_color=True)
    size, given = (canvas.height, canvas.width), np.asarray(masks)
    given = given.reshape(0, *size) if given.shape[:1] == (0,) else given
    if given.ndim not in (2, 3) or given.shape[-2:] != size or given.dtype.kind not in "biuf":
        raise ValueError(f"masks must be (N, H, W) or (H, W) at the image's size, {size}; got {checks.shown(given)}")
    if given.dtype.kind == "f" and (given != np.rint(given)).any():
        raise ValueError("masks must hold whole numbers or bools; compare scores with a threshold, as in masks > 0.5")
    if given.ndim == 3:
        inks = _inks(labels, len(given), "mask", color)
        layers: Iterable[Array] = (mask != 0 for mask in given)
    elif labels is not None:
        raise ValueError("labels must be None for a class map, whose values are its labels")
    else:
        left_out = set(arguments.listed("ignore", ignore))
        ids = [int(each) for each in np.unique(given).tolist() if each not in left_out]
        inks, layers = [color_of(each, color) for each in ids], (given == each for each in ids)
    for layer, ink in zip(layers, inks, strict=True):
        cover = Image.fromarray(np.ascontiguousarray(layer) * np.uint8(round(ink[3] * opacity)))
        if touched := cover.getbbox():
            canvas.paint(cover.crop(touched), touched[:2], ink)
    return canvas.picture


def points(
    image: Array,
    points: ArrayLike,
    labels: Iterable[object] | None = None,
    *,
    skeleton: Iterable[tuple[int, int]] = (),
    color: Color | Mapping[Any, Color] | None = None,
    radius: int | None = None,
    width: int | None = None,
    inplace: bool = False,
) -> Array:
    """Draw the keypoints of N objects, (N, K, 2 or 3), or of one, (K, 2 or 3), as dots at (x, y).

    A point whose third number is 0, or which is NaN, is left out. `skeleton` lists pairs of points to join, counted
    from 0. Colours are as in `masks`. The `radius` and the lines' `width` follow the image's size by default.
    """
    given = checks.numbers("points", points)
    objects = given.reshape(0, 0, 2) if given.shape == (0,) else given[None] if given.ndim == 2 else given
    if objects.ndim != 3 or objects.shape[2] not in (2, 3):
        raise ValueError(f"points must be (N, K, 2 or 3) or (K, 2 or 3), got {checks.shown(given)}")
    inks = _inks(labels, len(objects), "object", color)
    last = objects.shape[1] - 1 if len(objects) else None
    bones = [
        [checks.integer("skeleton", end, least=0, most=last) for end in checks.items("skeleton", pair, 2, "pairs")]
        for pair in arguments.listed("skeleton", skeleton)
    ]
    canvas = Canvas(image, inplace, grey_to_color=True)
    usual = max(2, round((canvas.height * canvas.width) ** 0.5 / 120))
    radius = usual if radius is None else checks.integer("radius", radius, least=1, most=_MAX_RADIUS)
    width = max(1, radius // 2) if width is None else checks.integer("width", width, least=1, most=MAX_LINE_WIDTH)

    seen = np.asarray(np.isfinite(objects).all(2) & (objects[:, :, 2:] > 0).all(2))
    for places, shown, ink in zip(objects, seen, inks, strict=True):
        pixels = {k: (int(places[k, 0] // 1), int(places[k, 1] // 1)) for k in shown.nonzero()[0].tolist()}
        for start, end in bones:
            if start in pixels and end in pixels:
                stroke(canvas, pixels[start], pixels[end], ink, width)
        for x, y in pixels.values():
            _dot(canvas, x, y, radius, ink)
    return canvas.picture


def _inks(labels: Iterable[object] | None, count: int, owner: str, color: Any) -> list[Rgba]:
    names = range(count) if labels is None else arguments.one_each("labels", labels, count, owner)
    return [color_of(int(name) if isinstance(name, float) and name.is_integer() else name, color) for name in names]


def _dot(canvas: Canvas, x: int, y: int, radius: int, ink: Rgba) -> None:
    if part := canvas.visible((x - radius, y - radius, x + radius + 1, y + radius + 1)):
        x1, y1, x2, y2 = part
        cover = Image.new("L", (x2 - x1, y2 - y1))
        ImageDraw.Draw(cover).circle((x - x1, y - y1), radius, fill=ink[3])
        canvas.paint(cover, (x1, y1), ink)
