"""The flags that say how stored values become pixels, for any command that decodes."""

import re
from collections.abc import Callable
from typing import Any, TypeVar

import click

_Command = TypeVar("_Command", bound=Callable[..., Any])


def _value_range(text: str) -> tuple[float, float]:
    try:
        low, high = map(float, re.split(r"\s*(?:[,:]|\.\.)\s*|\s+", text.strip("()[] ")))
    except ValueError:
        raise click.BadParameter(f"expected two numbers as LOW,HIGH, such as 0,4095; got {text!r}") from None
    return low, high


def _background(text: str) -> tuple[int, ...]:
    from PIL import ImageColor

    levels = text.strip("()[] ").replace(",", " ").split()
    if len(levels) in (1, 3) and all(level.isdecimal() and int(level) < 256 for level in levels):
        return tuple(map(int, levels * (3 // len(levels))))
    try:
        return ImageColor.getrgb(text.strip())[:3]
    except ValueError:
        raise click.BadParameter(
            f"expected a grey level, R,G,B from 0 to 255, a name or #RRGGBB; got {text!r}"
        ) from None


# For each keyword of `read`: the flag, and its settings for click.
READ_FLAGS: dict[str, tuple[str, dict[str, Any]]] = {
    "background": (
        "--background",
        {"help": "Put this behind transparent pixels: white, 255 or R,G,B.", "type": _background, "metavar": "COLOUR"},
    ),
    "value_range": (
        "--value-range",
        {"help": "The stored values that become 0 and 255.", "type": _value_range, "metavar": "LOW,HIGH"},
    ),
    "color": ("--color", {"help": "Apply embedded colour profiles.", "type": click.Choice(["srgb"])}),
}


def read_option(name: str) -> Callable[[_Command], _Command]:
    spelling, settings = READ_FLAGS[name]
    return click.option(spelling, name, **settings)
