"""What the commands print. Users' text stays text: it can neither move the cursor nor become a formula."""

import sys
from collections.abc import Sequence
from typing import Any

from tqdm import tqdm

_ZERO_WIDTH_JOINERS = "\u200c\u200d"  # part of ordinary spelling in Persian, Indic scripts and emoji


def printable(text: str) -> str:
    """`text` with control characters, and bytes that are not valid in the file system's encoding, spelled out."""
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
    return "out of memory" if isinstance(error, MemoryError) else str(error)


def warn(message: str) -> None:
    """One line on standard error, above any progress bar."""
    tqdm.write(f"pixfeed: {printable(message)}", file=sys.stderr)


def progress(total: int | None = None) -> "tqdm[Any]":
    """A bar on standard error that shows only on a terminal; call its `update`."""
    return tqdm(total=total, unit=" images", file=sys.stderr, disable=None, leave=False, dynamic_ncols=True)


def table(rows: Sequence[Sequence[object]]) -> str:
    """Rows as aligned columns."""
    cells = [[printable(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)
