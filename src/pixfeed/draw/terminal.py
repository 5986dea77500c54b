"""Images as text: plain characters, or coloured blocks for a terminal."""

import math

import numpy as np
from PIL import Image

from pixfeed._util import checks
from pixfeed._util.checks import Array, Size
from pixfeed._util.names import SourceChannels
from pixfeed.draw.colors import BLACK, WHITE
from pixfeed.draw.viewing import fitted, scaled, viewable
from pixfeed.io.sources.source import SourceLike

MAX_CHARACTERS = 2**24

# Paul Bourke's two ramps, from no ink to the most.
_RAMPS = {
    10: " .:-=+*#%@",
    70: " .'`^\",:;Il!i><~+_-?][}{1)(|\\/tfjrxnuvczXYUJCLQ0OZmwqpdbkhao*#MW&8%B@$",
}
_CUBE_LEVELS = np.array([0, 95, 135, 175, 215, 255])  # of the 256-colour palette


def ascii(
    image: SourceLike,
    *,
    width: int | None = None,
    height: int | None = None,
    levels: int = 10,
    invert: bool = False,
    source_channels: SourceChannels = "RGB",
) -> str:
    """An array or file as `height` lines of `width` characters, from a ramp of 10 or 70 `levels`.

    A size left out keeps the image's shape; with neither, the text is at most 80 by 80. Bright pixels get dense
    characters, which suits a dark terminal; `invert=True` suits a light one.
    """
    if checks.integer("levels", levels) not in _RAMPS:
        raise ValueError(f"levels must be 10 or 70, got {levels}")
    paper = WHITE if checks.flag("invert", invert) else BLACK
    picture = viewable("image", image, paper, source_channels).convert("L")
    grey = np.asarray(scaled(picture, _text_size(picture, height, width)), np.uint16)
    ramp = np.frombuffer(_RAMPS[levels].encode(), np.uint8)
    characters = ramp[(255 - grey if invert else grey) * len(ramp) // 256]
    return "\n".join(row.tobytes().decode() for row in characters)


def color_blocks(image: SourceLike, *, width: int | None, height: int | None, true_color: bool) -> str:
    """Two pixels to a character: the upper half block in one colour, on a background of the other."""
    picture = viewable("image", image, BLACK, "RGB")
    rows, columns = _text_size(picture, height, width)
    pixels = np.asarray(scaled(picture, (2 * rows, columns)))
    if true_color:
        codes = [[f"2;{red};{green};{blue}" for red, green, blue in row] for row in pixels.tolist()]
    else:
        codes = [[f"5;{index}" for index in row] for row in _palette_indices(pixels).tolist()]
    return "\n".join(
        "".join(f"\x1b[38;{top}m\x1b[48;{bottom}m▀" for top, bottom in zip(upper, lower, strict=True)) + "\x1b[0m"
        for upper, lower in zip(codes[::2], codes[1::2], strict=True)
    )


def fit_text(size: Size, lines: float, columns: float) -> Size:
    """The most lines and columns that show an image of `size` in shape. A character is twice as tall as wide."""
    return fitted((size[0], 2 * size[1]), (lines, columns))


def _text_size(picture: Image.Image, height: int | None, width: int | None) -> Size:
    size = picture.height, picture.width
    if height is None and width is None:
        return fit_text(size, 80, min(80, picture.width))
    lines = math.inf if height is None else checks.side("height", height)
    columns = math.inf if width is None else checks.side("width", width)
    lines, columns = fit_text(size, lines, columns) if height is None or width is None else (int(lines), int(columns))
    if lines * columns > MAX_CHARACTERS:
        raise ValueError(f"height times width must be at most {MAX_CHARACTERS} characters, got {lines} x {columns}")
    return lines, columns


def _palette_indices(pixels: Array) -> Array:
    """The nearer of the palette's 6x6x6 cube and its 24 greys."""
    steps = np.abs(pixels[..., None] - _CUBE_LEVELS).argmin(-1)
    greys = np.rint((pixels.mean(-1) - 8) / 10).clip(0, 23).astype(int)
    cube_error = np.square(pixels - _CUBE_LEVELS[steps]).sum(-1)
    grey_error = np.square(pixels - (8 + 10 * greys)[..., None]).sum(-1)
    return np.asarray(np.where(grey_error < cube_error, 232 + greys, 16 + steps @ [36, 6, 1]))
