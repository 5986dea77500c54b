"""Contact sheets."""

import math
import os
from collections.abc import Iterable

import numpy as np
from PIL import Image

from pixfeed._util import checks
from pixfeed._util.checks import Array, Size
from pixfeed._util.names import SourceChannels
from pixfeed.draw import arguments, lettering
from pixfeed.draw.canvas import Canvas
from pixfeed.draw.colors import Color, readable_on, rgba
from pixfeed.draw.fonts import Font, Typeface
from pixfeed.draw.viewing import fitted, scaled, viewable
from pixfeed.io.sources.source import SourceLike

_LARGEST_CELL = 256
_CAPTION_ROOM = 96


def grid(
    images: Iterable[SourceLike],
    captions: Iterable[object] | None = None,
    *,
    columns: int | None = None,
    cell: int | Size | None = None,
    gap: int = 4,
    background: Color = "white",
    size: int | None = None,
    font: Font | None = None,
    source_channels: SourceChannels = "RGB",
) -> Array:
    """Lay out arrays, files or a (N, H, W, C) batch as one RGB picture, row by row, with a caption under each.

    Each image is scaled to fit its `cell`, (height, width), keeping its shape. By default the sheet is about square,
    and a cell is as large as the largest image, up to 256 pixels. `size` and `font` are those of the captions.
    """
    sources = _sources(images)
    titles = arguments.one_each("captions", captions, len(sources), "image")
    notes = [[] if title is None else list(map(lettering.drawable, str(title).splitlines())) for title in titles]
    columns = math.ceil(len(sources) ** 0.5) if columns is None else checks.integer("columns", columns, least=1)
    columns = min(columns, len(sources))
    rows = math.ceil(len(sources) / columns)
    gap = checks.integer("gap", gap, least=0)
    paper = rgba("background", background)
    room = (_LARGEST_CELL, _LARGEST_CELL) if cell is None else checks.size("cell", cell)
    if cell is not None:
        _check_sheet(rows * room[0], columns * room[1])

    pictures, area = [], 0
    for index, source in enumerate(sources):
        picture = viewable(f"images[{index}]", source, paper, source_channels)
        if picture.height > room[0] or picture.width > room[1]:
            picture = scaled(picture, fitted((picture.height, picture.width), room))
        pictures.append(picture)
        area += picture.height * picture.width
        _check_sheet(1, area)
    height, width = _default_cell(pictures, any(notes)) if cell is None else room

    typeface = Typeface(font, size, max(12, width // 18))
    fonts = [typeface.font_for("".join(lines)) for lines in notes]
    band = max(len(lines) * lettering.line_height(face) for lines, face in zip(notes, fonts, strict=True))
    shape = gap + rows * (height + band + gap), gap + columns * (width + gap)
    _check_sheet(*shape)
    sheet = np.full((*shape, 3), paper[:3], np.uint8)
    canvas = Canvas(sheet, inplace=True)
    for index, (picture, lines, face) in enumerate(zip(pictures, notes, fonts, strict=True)):
        row, column = divmod(index, columns)
        top, left = gap + row * (height + band + gap), gap + column * (width + gap)
        picture = scaled(picture, fitted((picture.height, picture.width), (height, width)))
        y, x = top + (height - picture.height) // 2, left + (width - picture.width) // 2
        sheet[y : y + picture.height, x : x + picture.width] = np.asarray(picture)
        for number, line in enumerate(lines):
            # Paths differ at their ends.
            line = lettering.shortened(face, line, width, keep_end=os.sep in line)
            corner = left + int(width - face.getlength(line)) // 2, top + height + number * lettering.line_height(face)
            lettering.write_line(canvas, line, corner, face, readable_on(paper))
    return sheet


def _sources(images: Iterable[SourceLike]) -> list[SourceLike]:
    if isinstance(images, str | bytes) or not isinstance(images, Iterable):
        raise TypeError(f"images must be a list of images or a batch, got {checks.shown(images)}")
    if isinstance(images, np.ndarray) and (images.ndim == 2 or (images.ndim == 3 and images.shape[2] <= 4)):
        raise ValueError(f"images must be a batch, got what may be one image, {checks.shown(images)}; pass a list")
    sources = list(images)
    if not sources:
        raise ValueError("images must hold at least one image, got none")
    return sources


def _default_cell(pictures: list[Image.Image], captioned: bool) -> Size:
    """Small images are enlarged by a whole factor until a caption has room."""
    height, width = max(picture.height for picture in pictures), max(picture.width for picture in pictures)
    if not captioned:
        return height, width
    factor = math.ceil(_CAPTION_ROOM / max(height, width))
    return height * factor, max(width * factor, _CAPTION_ROOM)


def _check_sheet(height: int, width: int) -> None:
    if height * width > checks.MAX_PIXELS:
        raise ValueError(
            f"a sheet may have at most {checks.MAX_PIXELS} pixels, this one needs {height * width} or more; "
            "pass fewer images or a smaller cell"
        )
