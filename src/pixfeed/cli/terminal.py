"""What the commands print. Users' text stays text: it can neither move the cursor nor become a formula."""

import contextlib
import itertools
import re
import shutil
import sys
import textwrap
from collections.abc import Sequence
from typing import Any

import click
from tqdm import tqdm

from pixfeed._util.urls import shown_url
from pixfeed.errors import SourceError

_ZERO_WIDTH_JOINERS = "\u200c\u200d"  # part of ordinary spelling in Persian, Indic scripts and emoji
_NARROWEST_COLUMN = 12
# An argument that the library's errors advise, with any value: name=value, or a name with an underscore.
_ADVICE = re.compile(
    r"""(?<= )([a-z_]+(?==)|[a-z]+_[a-z_]+(?![\w./]))(?:=(['"][\w;]*['"]|\([^()]*\)|\w*(?:\.\d+)?))?"""
)
_OTHER_ADVICE = re.compile(r"[,;] or (?:pass |give |use )?([a-z_]+)=[^;]*")  # dropped if the command lacks it


def printable(text: str) -> str:
    """`text` with control characters, and bytes that are not valid in the file system's encoding, spelled out.

    URLs lose their passwords and queries.
    """
    text = shown_url(text)
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or c in _ZERO_WIDTH_JOINERS else ascii(c)[1:-1] for c in text)


def spreadsheet_cell(text: str) -> str:
    """`text` for a CSV field, marked as text where a spreadsheet would run it."""
    text = printable(text)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def describe(error: BaseException) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    if isinstance(error, SourceError):
        return f"{error.name}: {with_flags(error.cause)}"
    return "out of memory" if isinstance(error, MemoryError) else with_flags(str(error))


def with_flags(message: str) -> str:
    """A message of the library's, with the arguments that it advises spelled as the running command's flags."""
    if (context := click.get_current_context(silent=True)) is None:
        return message
    flags = context.meta.get("flags", {})

    def flag(match: re.Match[str]) -> str:
        if match[1] not in flags:
            return f"{match[0]} (in Python)" if match[2] is not None else match[0]
        value = re.sub(r"""['"() ]""", "", match[2] or "")
        return f"{flags[match[1]]} {value.lower() if value == 'None' else value}".rstrip()

    message = _OTHER_ADVICE.sub(lambda match: match[0] if match[1] in flags else "", message)
    return _ADVICE.sub(flag, message).replace("training dataset's .classes", "training folder or pack")


def warn(message: str) -> None:
    """One line on standard error, above any progress bar."""
    with contextlib.suppress(OSError):  # a lost message must not end the work
        tqdm.write(f"pixfeed: {printable(message)}", file=sys.stderr)


def progress(total: int | None = None) -> "tqdm[Any]":
    """A bar on standard error that shows only on a terminal; call its `update`."""
    return tqdm(total=total, unit=" images", file=sys.stderr, disable=None, leave=False, dynamic_ncols=True)


def wrapped(text: str, width: int | None = None, *, first: str = "", rest: str = "") -> list[str]:
    """Lines of at most `width` columns, by default the terminal's, after their indents. No word is broken."""
    width = width or shutil.get_terminal_size().columns
    if len(first + text) <= width:
        return [first + text]
    return textwrap.wrap(
        text, width, initial_indent=first, subsequent_indent=rest, break_long_words=False, break_on_hyphens=False
    )


def paragraph(text: str, *, first: str = "", rest: str = "") -> str:
    """Wrapped between words on a terminal, and one line in a pipe."""
    return "\n".join(wrapped(text, first=first, rest=rest)) if sys.stdout.isatty() else first + text


def file_table(rows: Sequence[Sequence[object]]) -> str:
    """A table with a row for each file. In a pipe each row stays one line, for grep and the like."""
    return table(rows, wrap=sys.stdout.isatty())


def table(rows: Sequence[Sequence[object]], indent: str = "", *, wrap: bool = True) -> str:
    """Rows as aligned columns that fit the terminal, or 80 columns.

    Long cells wrap between words. The first cell, often a path, stays whole, on a line of its own if need be.
    """
    cells = [[printable(str(cell)) for cell in row] for row in rows]
    columns = list(zip(*cells, strict=True))
    widths = [max(map(len, column)) for column in columns]
    least = [_NARROWEST_COLUMN, *(max(_NARROWEST_COLUMN, *map(len, " ".join(each).split(" "))) for each in columns[1:])]
    room = shutil.get_terminal_size().columns - len(indent) - 2 * (len(widths) - 1)
    while wrap and sum(widths) > room and (wide := [at for at, width in enumerate(widths) if width > least[at]]):
        widths[max(wide, key=widths.__getitem__)] -= 1
    lines = []
    for head, *others in cells:
        if len(head) > widths[0]:
            lines.append(head)
            head = ""
        for parts in itertools.zip_longest([head], *map(wrapped, others, widths[1:]), fillvalue=""):
            lines.append("  ".join(map(str.ljust, parts, widths)).rstrip())
    return "\n".join(indent + line for line in lines if line)
