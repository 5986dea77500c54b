"""Named columns of a CSV or TSV file, as people and spreadsheets save it."""

import collections
import re
import unicodedata
import warnings
from array import array
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pixfeed._util import checks
from pixfeed._util.checks import Array
from pixfeed.datasets.tables import folded, read_rows

_INTEGER = re.compile(r"[+-]?[0-9]{1,18}")
_DECIMAL = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]{1,2})?")
_GROUPED = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")  # 1,234 and 1.234 each have two readings
_FORMATTED = re.compile(r"[(+\-$€£ ]*[0-9][0-9.,'\s]*[%)$€£ -]*")
_MISSING = re.compile(r"n/?a|nan|null|#[\w/]+[!?]?|[-–—?]+", re.IGNORECASE)
_TRUTHS = {"true": "1", "false": "0"}


@dataclass
class TextColumn:
    file: str
    name: str
    delimiter: str
    lines: Sequence[int]
    cells: list[str]

    def fault(self, cell: str, problem: str) -> ValueError:
        line = self.lines[self.cells.index(cell)]
        return ValueError(f"{self.file}, line {line}: column {self.name!r} has {checks.shown(cell)}, {problem}")

    def check_filled(self) -> None:
        if "" in self.cells:
            raise ValueError(f"{self.file}, line {self.lines[self.cells.index('')]}: column {self.name!r} is empty")

    def converted(self, function: Callable[[str], Any]) -> list[Any]:
        values = []
        for cell in self.cells:
            try:
                values.append(function(cell))
            except (ValueError, KeyError) as error:
                raise self.fault(cell, f"for which the classes function raised {error!r}") from error
        return values

    def numbers(self) -> Array | None:
        """int64 or float64, or None if the cells are names. Numbers with a few other things among them are an error."""
        counts = collections.Counter(self.cells)
        plain = {cell: _TRUTHS.get(cell.lower(), cell).replace("\N{MINUS SIGN}", "-") for cell in counts}
        # Where commas do not part the cells, the spreadsheet may have used them for decimals.
        if self.delimiter != ",":
            marked = [cell for cell, text in plain.items() if re.search("[.,]", text)]
            has_commas = any("," in cell for cell in marked)
            if marked and (has_commas or self.delimiter == ";") and all(map(_GROUPED.fullmatch, marked)):
                raise self.fault(marked[0], "which may be a decimal or thousands; pass classes= a function to read it")
            if not any("." in cell for cell in marked):
                plain = {cell: text.replace(",", ".") for cell, text in plain.items()}
        if all(map(_INTEGER.fullmatch, plain.values())):
            return self._as(int, plain, np.int64)
        if not (others := [cell for cell, text in plain.items() if not _DECIMAL.fullmatch(text)]):
            return self._as(float, plain, np.float64)
        words = [cell for cell in others if not (_FORMATTED.fullmatch(plain[cell]) or _MISSING.fullmatch(cell))]
        # Digits among letters, as in a table of characters, are names.
        if 10 * sum(counts[cell] for cell in words) < len(self.cells) or (len(words) == 1 and len(counts) > 2):
            advice = "mend the cell, or pass classes= a list of names or a function that reads each cell"
            raise self.fault(others[0], f"which is not a plain number; {advice}")
        return None

    def distinct_names(self) -> list[str]:
        names = sorted(set(map(composed, set(self.cells))))
        spellings: dict[str, str] = {}
        for name in names:
            other = spellings.setdefault(folded(name), name)
            if other != name and len(name) > 1:
                message = f"{self.file}: column {self.name!r} has {name!r}, counted as another class than {other!r}"
                warnings.warn(message, stacklevel=4)
                break
        return names

    def _as(self, kind: Callable[[str], Any], plain: dict[str, str], dtype: Any) -> Array:
        value_of = {cell: kind(text) for cell, text in plain.items()}
        return np.fromiter(map(value_of.__getitem__, self.cells), dtype, len(self.cells))


def read_columns(path: str, names: list[str]) -> list[TextColumn]:
    """The header is the first row that holds the names. Rows above it, empty rows and repeats of it are left out."""
    delimiter, rows = read_rows(path, names)
    _, header = next(rows)
    places = [_place(header, name, path) for name in names]
    lines = array("q")
    columns = [TextColumn(path, name, delimiter, lines, []) for name in names]
    width = max(place for place, cell in enumerate(header) if cell) + 1
    for line, row in rows:
        if row == header:
            continue
        if any(row[len(header) :]):
            advice = f"a cell that holds {delimiter!r} needs quotes"
            raise ValueError(f"{path}, line {line}: {len(row)} cells under a header of {width}; {advice}")
        row += [""] * (width - len(row))
        lines.append(line)
        for column, place in zip(columns, places, strict=True):
            column.cells.append(row[place])
    if not lines:
        raise ValueError(f"{path}: there are no rows below the header")
    return columns


def _place(header: list[str], name: str, path: str) -> int:
    places = [place for place, cell in enumerate(header) if cell == name]
    places = places or [place for place, cell in enumerate(header) if folded(cell) == folded(name)]
    if len(places) > 1:
        raise ValueError(f"{path}: several columns are named {name!r}")
    if not places or not name.strip():
        shown = ", ".join(map(checks.shown, header[:30]))
        raise ValueError(f"{path}: no column is named {name!r}; the header has {shown}")
    return places[0]


def composed(name: str) -> str:
    """macOS writes an accented letter as two characters, and other systems as one."""
    return unicodedata.normalize("NFC", name)
