"""The rows of a table file, as people, spreadsheets and programs save it. Its extension names its format."""

import csv
import io
import itertools
import os
import re
from collections.abc import Iterator, Sequence

from pixfeed._util.files import read_text
from pixfeed.datasets.class_names import folded

Row = tuple[int, list[str]]  # the line that it starts on, and its cells

_TABBED = (".tsv", ".tab")
_DELIMITERS = ",\t;|"  # spreadsheets save "CSV" with the separator of their locale
_MOST_TITLE_ROWS = 50
_QUOTED = re.compile(r'"(?:[^"]|"")*+"')


def read_rows(path: str, names: Sequence[str] = ()) -> tuple[str, Iterator[Row]]:
    """The delimiter, and the rows that are not empty, with their cells stripped. No header is assumed.

    Given the `names` of columns, the rows start at the header: the first one that has most of them.
    """
    with open(path, "rb") as file:
        if file.read(4) in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
            raise ValueError(f"{path}: this is a workbook or an archive; save the sheet as CSV")
    text = read_text(path)
    delimiters = "\t" if os.path.splitext(path)[1].lower() in _TABBED else _DELIMITERS
    delimiter, header_line = _find_header(text, delimiters, path, names)
    first = header_line if names else 1
    quoting = csv.QUOTE_NONE if delimiter == "\t" and _is_plain(text, header_line) else csv.QUOTE_MINIMAL
    return delimiter, (row for row in _rows(text, delimiter, path, quoting, strict=True) if row[0] >= first)


def _rows(text: str, delimiter: str, path: str, quoting: int = csv.QUOTE_MINIMAL, *, strict: bool) -> Iterator[Row]:
    lines = io.StringIO(text, newline="")
    reader = csv.reader(lines, delimiter=delimiter, quoting=quoting, skipinitialspace=True, strict=strict)  # type: ignore[arg-type]
    line = 1
    try:
        for row in reader:
            if any(cells := list(map(str.strip, row))):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        if strict:
            raise ValueError(f"{path}, line {line}: a quote is not closed where its cell ends ({error})") from None


def _find_header(text: str, delimiters: str, path: str, names: Sequence[str]) -> tuple[str, int]:
    """The delimiter and line of the row that has most of the names, or failing that the first with several cells."""
    wanted, start = set(map(folded, names)), text[: 1 << 22]
    candidates = [
        (len(wanted & set(map(folded, row))), len(row) > 1, -line, len(row), delimiter == ",", delimiter)
        for delimiter in delimiters
        for line, row in itertools.islice(_rows(start, delimiter, path, strict=False), _MOST_TITLE_ROWS)
    ]
    if not candidates:
        raise ValueError(f"{path}: the table is empty")
    _, _, line, _, _, delimiter = max(candidates)
    return delimiter, -line


def _is_plain(text: str, header_line: int) -> bool:
    """Whether a TSV's quotation marks are part of its text: each line is a whole row, and no CSV writer made them."""
    if '"' not in text:
        return False
    header, *lines = filter(str.strip, re.split("\r\n?|\n", text)[header_line - 1 :])
    if '"' in header or any(line.count("\t") != header.count("\t") for line in lines):
        return False
    cells = [cell.strip() for line in lines if '"' in line for cell in line.split("\t") if '"' in cell]
    # A writer that leaves the header bare quotes only the cells that need it, or that hold a list separator.
    return not all(_QUOTED.fullmatch(cell) and re.search('[",;]', cell[1:-1]) for cell in cells)
