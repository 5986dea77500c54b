"""A detector's boxes, with their labels and scores."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from PIL.ImageFont import FreeTypeFont

from pixfeed._util import checks
from pixfeed._util.checks import Array
from pixfeed.draw import arguments, lettering
from pixfeed.draw.arguments import Box
from pixfeed.draw.canvas import Canvas
from pixfeed.draw.colors import Color, color_of, readable_on
from pixfeed.draw.fonts import Font, Typeface
from pixfeed.draw.shapes import outline


def boxes(
    image: Array,
    boxes: Iterable[Sequence[float]] | Array,
    labels: Iterable[object] | None = None,
    scores: Iterable[float] | None = None,
    *,
    color: Color | Mapping[Any, Color] | None = None,
    width: int | None = None,
    size: int | None = None,
    font: Font | None = None,
    inplace: bool = False,
) -> Array:
    """Draw (N, 4) pixel boxes (x1, y1, x2, y2), each with its label and score in a tag that stays inside the image.

    A label, name or number, has the same colour in every picture; `color` is one colour for all, or a dict by label.
    The line `width` and text `size` follow the image's size by default. A grey image comes back as RGB, unless
    `inplace`.
    """
    rows = arguments.listed("boxes", boxes)
    if rows and isinstance(rows[0], int | float):
        raise ValueError(f"boxes must be (N, 4), so put a single box in a list; got {checks.shown(boxes)}")
    corners = [arguments.box(f"boxes[{i}]", box) for i, box in enumerate(rows)]
    names = arguments.one_each("labels", labels, len(corners), "box")
    numbers = arguments.one_each("scores", scores, len(corners), "box")
    figures = ["" if n is None else f"{checks.number(f'scores[{i}]', n):.2f}" for i, n in enumerate(numbers)]
    # Detectors that return one float array per image hold their class numbers as floats.
    names = [int(name) if isinstance(name, float) and name.is_integer() else name for name in names]
    inks = [color_of(name, color) for name in names]
    canvas = Canvas(image, inplace, grey_to_color=True)
    extent = (canvas.height * canvas.width) ** 0.5
    width = max(2, round(extent / 250)) if width is None else checks.integer("width", width, least=1)
    typeface = Typeface(font, size, min(max(12, round(extent / 32)), max(1, canvas.height * 3 // 4)))

    tags = []
    for (x1, y1, x2, y2), name, figure, ink in zip(corners, names, figures, inks, strict=True):
        box = x1, y1, max(x2, x1 + 1), max(y2, y1 + 1)  # a detection thinner than a pixel still shows
        outline(canvas, box, ink, width)
        title = "" if name is None else lettering.drawable(str(name)).strip()
        if (title or figure) and (seen := canvas.visible(box)):
            tags.append((seen, title, figure, ink))

    # Tags come last, so that no outline crosses one.
    taken = np.zeros((canvas.height, canvas.width), bool)
    for seen, title, figure, ink in tags:
        face = typeface.font_for(title)
        caption = _caption(face, title, figure, canvas.width)
        tag = _place_tag(seen, lettering.line_height(face), lettering.padded_width(face, caption), taken)
        canvas.fill(tag, ink)
        lettering.write_line(canvas, caption, (tag[0] + lettering.padding(face), tag[1]), face, readable_on(ink))
    return canvas.picture


def _caption(font: FreeTypeFont, title: str, figure: str, image_width: int) -> str:
    """A title too long for the image is cut short; the score stays."""
    ending = f" {figure}".rstrip()
    room = image_width - lettering.padded_width(font, ending)
    return (lettering.shortened(font, title, room) + ending).strip()


def _place_tag(box: Box, height: int, width: int, taken: Array) -> Box:
    """The first place at the box that earlier tags cover least. It is then marked as taken."""
    x1, y1, x2, y2 = box
    rows, columns = taken.shape
    places = []
    for top in y1 - height, y1, y2 - height, y2:
        for left in x1, x2 - width:
            x, y = max(0, min(left, columns - width)), max(0, min(top, rows - height))
            places.append((x, y, x + width, y + height))
    best = min(places, key=lambda tag: np.count_nonzero(taken[tag[1] : tag[3], tag[0] : tag[2]]))
    taken[best[1] : best[3], best[0] : best[2]] = True
    return best
