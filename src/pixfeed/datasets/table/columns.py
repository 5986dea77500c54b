"""Named columns of a table: a CSV, TSV or JSON Lines file, or a pandas, polars or Arrow frame."""

import json
import os
from array import array
from collections.abc import Sequence
from numbers import Number
from typing import Any

import numpy as np

from pixfeed._util import checks
from pixfeed._util.files import read_text
from pixfeed._util.urls import shown_url
from pixfeed.datasets.class_names import folded
from pixfeed.datasets.table.cells import Cells
from pixfeed.datasets.table.rows import read_rows

_JSON_LINES = (".jsonl", ".ndjson")


def read_columns(table: Any, names: list[str], optional: Sequence[str] = ()) -> dict[str, Cells]:
    """The columns `names` of a file or frame, and those of `optional` that it has."""
    if not isinstance(table, str):
        return _of_frame(table, names, optional)
    return (_of_json_lines if table.lower().endswith(_JSON_LINES) else _of_delimited)(table, names, optional)


def _of_delimited(path: str, names: list[str], optional: Sequence[str]) -> dict[str, Cells]:
    """The header is the first row that holds the names. Rows above it, empty rows and repeats of it are left out."""
    delimiter, rows = read_rows(path, names)
    _, header = next(rows)
    places, lines = _places(header, names, optional, path), array("q")
    columns = {name: Cells(path, name, lines, [], delimiter) for name in places}
    width = max(place for place, cell in enumerate(header) if cell) + 1
    for line, row in rows:
        if row == header:
            continue
        if any(row[len(header) :]):
            advice = f"a cell that holds {delimiter!r} needs quotes"
            raise ValueError(f"{path}, line {line}: {len(row)} cells under a header of {width}; {advice}")
        row += [""] * (width - len(row))
        lines.append(line)
        for name, place in places.items():
            columns[name].cells.append(row[place])
    if not lines:
        raise ValueError(f"{path}: there are no rows below the header")
    return columns


def _of_json_lines(path: str, names: list[str], optional: Sequence[str]) -> dict[str, Cells]:
    records = {}
    for line, text in enumerate(read_text(path).replace("\r\n", "\n").replace("\r", "\n").split("\n"), 1):
        if text.strip():
            try:
                records[line] = json.loads(text)
            except (ValueError, RecursionError):
                records[line] = None
            if not isinstance(records[line], dict):
                raise ValueError(f'{path}, line {line}: each line must be one JSON object, as in {{"{names[0]}": ...}}')
    if not records:
        raise ValueError(f"{path}: the table is empty")
    header = list(dict.fromkeys(key for record in records.values() for key in record))
    return {
        name: Cells(path, name, list(records), [_cell(each.get(header[place])) for each in records.values()])
        for name, place in _places(header, names, optional, path).items()
    }


def _of_frame(frame: Any, names: list[str], optional: Sequence[str]) -> dict[str, Cells]:
    keys = getattr(frame, "column_names", getattr(frame, "columns", None))
    if keys is None or not hasattr(frame, "shape"):
        raise TypeError(f"path must be a table's file, or a pandas, polars or Arrow frame; got {checks.shown(frame)}")
    if not len(frame):
        raise ValueError("the frame has no rows")
    columns = {}
    for name, place in _places(list(map(str, keys)), names, optional, "the frame").items():
        column = frame[keys[place]]
        if hasattr(column, "isna"):  # pandas has several values that mean none
            column = column.astype(object).where(column.notna(), None)
        values = column.to_pylist() if hasattr(column, "to_pylist") else column.to_list()
        columns[name] = Cells("the frame", name, range(len(values)), list(map(_cell, values)), unit="row")
    return columns


def _cell(value: Any) -> Any:
    """A value as a CSV file would spell it, so that every kind of table follows the same rules."""
    if isinstance(value, np.ndarray):
        return value.tolist() if value.ndim == 1 else value
    if value is None or (isinstance(value, Number) and value != value):
        return ""
    if isinstance(value, str | os.PathLike):
        return os.fsdecode(value).strip()
    return str(value) if isinstance(value, Number | np.bool_) else list(value) if isinstance(value, tuple) else value


def _places(header: list[str], names: list[str], optional: Sequence[str], where: str) -> dict[str, int]:
    found = {}
    for name in *names, *optional:
        places = [place for place, cell in enumerate(header) if cell == name]
        places = places or [place for place, cell in enumerate(header) if folded(cell) == folded(name)]
        if len(places) == 1 and name.strip():
            found[name] = places[0]
        elif name in names and len(places) > 1:
            raise ValueError(f"{where}: several columns are named {name!r}")
        elif name in names:
            shown = ", ".join(map(checks.shown, map(shown_url, header[:30])))
            raise ValueError(f"{where}: no column is named {name!r}; the header has {shown}")
    return found
