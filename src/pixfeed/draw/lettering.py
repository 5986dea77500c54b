"""Text."""

import bisect
import math
import unicodedata
from collections.abc import Sequence

from PIL import Image, ImageDraw
from PIL.ImageFont import FreeTypeFont

from pixfeed._util import checks
from pixfeed._util.checks import Array
from pixfeed.draw import arguments
from pixfeed.draw.arguments import Point
from pixfeed.draw.canvas import Canvas
from pixfeed.draw.colors import Color, Rgba, readable_on, rgba
from pixfeed.draw.fonts import Font, Typeface

MAX_LINE_LENGTH = 100_000


def text(
    image: Array,
    text: str,
    position: Sequence[float] | Array = (0, 0),
    *,
    color: Color | None = None,
    background: Color | None = None,
    size: int | None = None,
    font: Font | None = None,
    inplace: bool = False,
) -> Array:
    """Write `text`, which may have several lines, with its top left corner at the (x, y) `position`.

    `color` is red by default, or black or white on a `background`. `size` is in pixels, 16 by default. `font` is a
    font file, the file name of a system font, or a Pillow FreeTypeFont.
    """
    if not isinstance(text, str):
        raise TypeError(f"text must be a string, got {checks.shown(text)}")
    x, y = arguments.point("position", position)
    paper = None if background is None else rgba("background", background)
    ink = readable_on(paper) if color is None and paper else rgba("color", "red" if color is None else color)
    lines = [drawable(line) for line in text.expandtabs(4).splitlines()]
    if (longest := max(map(len, lines), default=0)) > MAX_LINE_LENGTH:
        raise ValueError(f"text must have at most {MAX_LINE_LENGTH} characters in a line, got {longest}")
    face = Typeface(font, size, 16).font_for("".join(lines))
    canvas = Canvas(image, inplace)

    step = line_height(face)
    # Accents and tails can reach into the lines above and below.
    seen = [(line, y + i * step) for i, line in enumerate(lines) if -2 * step < y + i * step < canvas.height + step]
    if paper:
        for line, top in seen:
            if line:
                canvas.fill((x, top, x + padded_width(face, line), top + step), paper)
    for line, top in seen:
        write_line(canvas, line, (x + (padding(face) if paper else 0), top), face, ink)
    return canvas.picture


def drawable(line: str) -> str:
    """One line that a font can draw: accents joined to their letters, controls and undecodable bytes replaced."""
    line = unicodedata.normalize("NFC", line)
    if line.isprintable():
        return line
    replacements = {"Cc": " ", "Zl": " ", "Zp": " ", "Cs": "?"}
    return "".join(replacements.get(unicodedata.category(c), c) for c in line)


def line_height(font: FreeTypeFont) -> int:
    return max(1, sum(font.getmetrics()))


def padding(font: FreeTypeFont) -> int:
    """The space on either side of text on a background."""
    return math.ceil(font.size / 5)


def padded_width(font: FreeTypeFont, line: str) -> int:
    return math.ceil(font.getlength(line)) + 2 * padding(font)


def shortened(font: FreeTypeFont, line: str, room: float, *, keep_end: bool = False) -> str:
    """`line`, with an ellipsis in place of what does not fit in `room` pixels."""
    ordered = line[::-1] if keep_end else line
    if _fitting(font, ordered, room) == len(line):
        return line
    kept = ordered[: _fitting(font, ordered, room - font.getlength("…"))].rstrip() + "…"
    return kept[::-1] if keep_end else kept


def write_line(canvas: Canvas, line: str, corner: Point, font: FreeTypeFont, color: Rgba) -> None:
    x, y = corner
    overhang = 2 * line_height(font)
    if not -MAX_LINE_LENGTH * overhang < x < canvas.width + overhang:
        return
    # Pillow renders all of a line before clipping it, so long ones lose their unseen ends first.
    if len(line) > 200 or len(line) * font.size**2 > 2**22:
        hidden = _fitting(font, line, -x - overhang)
        x += round(font.getlength(line[:hidden]))
        line = line[hidden:]
        line = line[: _fitting(font, line, canvas.width - x + overhang)]
    left, top, right, bottom = map(int, font.getbbox(line))
    if part := canvas.visible((x + left, y + top, x + right, y + bottom)):
        mask = Image.new("L", (part[2] - part[0], part[3] - part[1]))
        ImageDraw.Draw(mask).text((x - part[0], y - part[1]), line, fill=color[3], font=font)
        canvas.paint(mask, part[:2], color)


def _fitting(font: FreeTypeFont, line: str, room: float) -> int:
    """How many of the first characters fit in `room` pixels. The rest of a long line is not measured."""
    most, count = min(len(line), MAX_LINE_LENGTH), 64
    while font.getlength(line[: min(count, most)]) <= room:
        if count >= most:
            return most
        count *= 2
    return bisect.bisect_right(range(1, min(count, most)), room, key=lambda n: font.getlength(line[:n]))
