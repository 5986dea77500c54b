"""Colours: as callers give them, for classes, and for text that must stay readable."""

import colorsys
import zlib
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

from PIL import ImageColor

from pixfeed._util import checks
from pixfeed.draw.arguments import plain

Color = str | int | Sequence[int] | checks.Array
Rgba = tuple[int, int, int, int]

BLACK: Rgba = (0, 0, 0, 255)
WHITE: Rgba = (255, 255, 255, 255)

_GOLDEN_RATIO = 0.6180339887498949
_SHADES = ((0.85, 1.0), (0.9, 0.75), (0.55, 1.0))  # saturation and value


def rgba(name: str, value: Any) -> Rgba:
    """A CSS colour, a grey level, or three or four levels from 0 to 255."""
    levels = plain(value)
    if isinstance(levels, str):
        try:
            levels = ImageColor.getrgb(levels)
        except ValueError:
            raise ValueError(
                f"{name} must be a CSS colour such as 'red' or '#ff8800', got {checks.shown(value)}"
            ) from None
    if isinstance(levels, Real):
        levels = [levels] * 3
    count = 4 if isinstance(levels, Sequence) and len(levels) == 4 else 3
    levels = checks.items(name, levels, count, "a colour name, a grey level, (R, G, B) or (R, G, B, A)")
    red, green, blue, *alpha = (checks.integer(f"each level of {name}", v, least=0, most=255) for v in levels)
    return red, green, blue, alpha[0] if alpha else 255


def class_color(label: object) -> Rgba:
    """The same colour for a label in every picture and process. Neighbouring class numbers get distant hues."""
    name = str(label)
    number = int(name) if name.isdecimal() and len(name) < 10 else zlib.crc32(name.encode(errors="replace"))
    levels = colorsys.hsv_to_rgb(number * _GOLDEN_RATIO % 1, *_SHADES[number % len(_SHADES)])
    red, green, blue = (round(255 * level) for level in levels)
    return red, green, blue, 255


def color_of(label: object, color: Color | Mapping[Any, Color] | None) -> Rgba:
    """A `color` argument for one label: one colour for all, a dict by label, or None for the class's own."""
    chosen = color.get(label) if isinstance(color, Mapping) else color
    return class_color(0 if label is None else label) if chosen is None else rgba("color", chosen)


def readable_on(background: Rgba) -> Rgba:
    """Black or white, whichever has the higher contrast ratio by WCAG: never under 4.5."""
    red, green, blue = (((level / 255 + 0.055) / 1.055) ** 2.4 for level in background[:3])
    return BLACK if 0.2126 * red + 0.7152 * green + 0.0722 * blue > 0.179 else WHITE
