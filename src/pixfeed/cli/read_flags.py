"""Groups of flags, and the group that says how stored values become pixels."""

import functools
import re
from collections.abc import Callable
from typing import Any

import click

_Command = Callable[..., None]
_NONE = object()  # click's own None stands for a flag that was not given


def _value_range(text: str) -> tuple[float, float]:
    try:
        low, high = map(float, re.split(r"\s*(?:[,:]|\.\.)\s*|\s+", text.strip("()[] ")))
    except ValueError:
        raise click.BadParameter(f"expected two numbers as LOW,HIGH, such as 0,4095; got {text!r}") from None
    return low, high


def _background(text: str) -> object:
    from PIL import ImageColor

    if text.lower() == "none":
        return _NONE
    levels = text.strip("()[] ").replace(",", " ").split()
    if len(levels) in (1, 3) and all(level.isdecimal() and int(level) < 256 for level in levels):
        return tuple(map(int, levels * (3 // len(levels))))
    try:
        return ImageColor.getrgb(text.strip())[:3]
    except ValueError:
        raise click.BadParameter(
            f"expected a grey level, R,G,B from 0 to 255, a name, #RRGGBB or none; got {text!r}"
        ) from None


def flag(help: str, spelling: str = "", **settings: Any) -> dict[str, Any]:
    """An entry for `grouped`. It is spelled like its key by default, and must be None where it is not given."""
    return {"help": help, "spelling": spelling, **settings}


# Each key is a keyword of `read`.
_FLAGS = {
    "background": flag(
        "Put this behind transparent pixels: black, 255 or R,G,B. none drops alpha.", type=_background, metavar="COLOUR"
    ),
    "value_range": flag("The stored values that become 0 and 255.", type=_value_range, metavar="LOW,HIGH"),
    "color": flag("Apply embedded colour profiles.", type=click.Choice(["srgb"])),
    "page": flag("Which page of a TIFF to read, from 0.", type=click.IntRange(min=0)),
    "truncated": flag("pad reads what there is of a file that is cut short.", type=click.Choice(["raise", "pad"])),
    "max_pixels": flag("Refuse larger images.", type=click.IntRange(min=1)),
}


def read_options(*left_out: str) -> Callable[[_Command], _Command]:
    """Adds the flags, which reach the command as `reading`: the keywords of `read` that were given."""
    return grouped("reading", {name: _FLAGS[name] for name in _FLAGS if name not in left_out})


def grouped(parameter: str, flags: dict[str, dict[str, Any]]) -> Callable[[_Command], _Command]:
    """Adds `flags`. The command gets one `parameter`, a dict of those that were given."""

    def decorate(command: _Command) -> _Command:
        @functools.wraps(command)
        def with_flags(**given: Any) -> None:
            values = {name: value for name in flags if (value := given.pop(name)) is not None}
            command(**{parameter: {name: None if value is _NONE else value for name, value in values.items()}}, **given)

        for name in reversed(flags):
            settings = dict(flags[name])
            click.option(settings.pop("spelling") or f"--{name.replace('_', '-')}", name, **settings)(with_flags)
        return with_flags

    return decorate
