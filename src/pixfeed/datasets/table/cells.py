"""The cells of a table's column, and the numbers that people and spreadsheets write in them."""

import collections
import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pixfeed._util import checks
from pixfeed._util.checks import Array
from pixfeed._util.urls import shown_url

_INTEGER = re.compile(r"[+-]?[0-9]{1,18}")
_DECIMAL = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-2]?[0-9]{1,2})?")
_GROUPED = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")  # 1,234 and 1.234 each have two readings
_FORMATTED = re.compile(r"[(+\-$€£ ]*[0-9][0-9.,'\s]*[%)$€£ -]*")
_MISSING = re.compile(r"n/?a|nan|[+-]?inf(inity)?|null|#[\w/]+[!?]?|[-–—?]+", re.IGNORECASE)
_AS_TEXT = re.compile(r"""^(?:'(.+)|="(.*)")$""")  # how a spreadsheet marks a number that it keeps as text
_TRUTHS = {"true": "1", "false": "0"}


@dataclass
class Cells:
    """One column. A cell is text, unless the table holds lists, dicts or bytes."""

    where: str
    name: str
    lines: Sequence[int]
    cells: list[Any]
    delimiter: str = ","
    unit: str = "line"

    @property
    def is_text(self) -> bool:
        return set(map(type, self.cells)) <= {str}

    def of_rows(self, rows: list[int]) -> "Cells":
        lines, cells = ([values[row] for row in rows] for values in (self.lines, self.cells))
        return replace(self, lines=lines, cells=cells)

    def fault(self, cell: Any, problem: str) -> ValueError:
        shown = checks.shown(shown_url(cell) if isinstance(cell, str) else cell)
        return self._error(self.cells.index(cell), f"has {shown}, {problem}")

    def check_filled(self) -> None:
        if (row := next((row for row, cell in enumerate(self.cells) if type(cell) is str and not cell), -1)) >= 0:
            raise self._error(row, "is empty")

    def _error(self, row: int, problem: str) -> ValueError:
        return ValueError(f"{self.where}, {self.unit} {self.lines[row]}: column {self.name!r} {problem}")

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
        bare = {cell: _AS_TEXT.sub(r"\1\2", cell) for cell in counts}
        plain = {cell: _TRUTHS.get(text.lower(), text).replace("\N{MINUS SIGN}", "-") for cell, text in bare.items()}
        # Where commas do not part the cells, the spreadsheet may have used them for decimals.
        if self.delimiter != ",":
            marked = [cell for cell, text in plain.items() if re.search("[.,]", text)]
            has_commas = any("," in cell for cell in marked)
            if marked and (has_commas or self.delimiter == ";") and all(map(_GROUPED.fullmatch, marked)):
                raise self.fault(marked[0], "which may be a decimal or thousands; pass classes= a function to read it")
            if not any(_DECIMAL.fullmatch(plain[cell]) for cell in marked):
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

    def _as(self, kind: Callable[[str], Any], plain: dict[str, str], dtype: Any) -> Array:
        value_of = {cell: kind(text) for cell, text in plain.items()}
        return np.fromiter(map(value_of.__getitem__, self.cells), dtype, len(self.cells))


def composed(name: str) -> str:
    """macOS writes an accented letter as two characters, and other systems as one."""
    return unicodedata.normalize("NFC", name)
