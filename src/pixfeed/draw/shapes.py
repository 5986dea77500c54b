"""Lines and rectangles."""

from collections.abc import Sequence
from fractions import Fraction

from PIL import Image, ImageDraw

from pixfeed._util import checks
from pixfeed._util.checks import Array
from pixfeed.draw import arguments
from pixfeed.draw.arguments import Box, Point
from pixfeed.draw.canvas import Canvas
from pixfeed.draw.colors import Color, Rgba, rgba

MAX_LINE_WIDTH = 2**16

# Pillow visits every pixel of a line, seen or not. Ends further out than this are first moved along the line.
_REACH = 4096


def line(
    image: Array,
    start: Sequence[float] | Array,
    end: Sequence[float] | Array,
    *,
    color: Color = "red",
    width: int = 1,
    inplace: bool = False,
) -> Array:
    """Draw a line between two (x, y) points, both included. They may lie anywhere outside the image."""
    ends = arguments.point("start", start), arguments.point("end", end)
    ink = rgba("color", color)
    width = checks.integer("width", width, least=1, most=MAX_LINE_WIDTH)
    canvas = Canvas(image, inplace)
    stroke(canvas, *ends, ink, width)
    return canvas.picture


def stroke(canvas: Canvas, start: Point, end: Point, ink: Rgba, width: int) -> None:
    margin = _REACH + width
    if near := _clip_segment(start, end, (-margin, -margin, canvas.width + margin, canvas.height + margin)):
        mask = Image.new("L", (canvas.width, canvas.height))
        ImageDraw.Draw(mask).line(near, fill=ink[3], width=width)
        if touched := mask.getbbox():
            canvas.paint(mask.crop(touched), touched[:2], ink)


def rectangle(
    image: Array,
    box: Sequence[float] | Array,
    *,
    color: Color | None = "red",
    width: int = 1,
    fill: Color | None = None,
    inplace: bool = False,
) -> Array:
    """Draw the box (x1, y1, x2, y2), far edges excluded.

    The outline lies inside the box; `color=None` or `width=0` leaves it out. `fill` colours the rest.
    """
    corners = arguments.box("box", box)
    width = checks.integer("width", width, least=0)
    ink = None if color is None else rgba("color", color)
    inside = None if fill is None else rgba("fill", fill)
    canvas = Canvas(image, inplace)
    if inside:
        canvas.fill(corners, inside)
    if ink:
        outline(canvas, corners, ink, width)
    return canvas.picture


def outline(canvas: Canvas, box: Box, color: Rgba, width: int) -> None:
    """Four bands that never overlap, so that a translucent colour is even."""
    x1, y1, x2, y2 = box
    left, top = min(x1 + width, x2), min(y1 + width, y2)
    right, bottom = max(x2 - width, left), max(y2 - width, top)
    for band in (x1, y1, x2, top), (x1, bottom, x2, y2), (x1, top, left, bottom), (right, top, x2, bottom):
        canvas.fill(band, color)


def _clip_segment(start: Point, end: Point, bounds: Box) -> list[Point] | None:
    """The part of a segment inside `bounds`. Fractions keep it in place however distant its ends are."""
    enter, leave = Fraction(0), Fraction(1)
    for first, last, low, high in zip(start, end, bounds[:2], bounds[2:], strict=True):
        if first != last:
            crossings = Fraction(low - first, last - first), Fraction(high - first, last - first)
            enter, leave = max(enter, min(crossings)), min(leave, max(crossings))
        elif not low <= first <= high:
            return None
    if enter > leave:
        return None
    (x1, y1), (x2, y2) = start, end
    return [(round(x1 + along * (x2 - x1)), round(y1 + along * (y2 - y1))) for along in (enter, leave)]
