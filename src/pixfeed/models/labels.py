"""Class names, from a model's config or from a text, JSON or CSV file."""

import ast
import contextlib
import csv
import io
import json
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from pixfeed import _checks
from pixfeed._files import read_text

SYNSET = re.compile(r"n\d{8}")

# Headings and keys, the most telling first.
_NAME_HEADINGS = (
    *("displayname", "labelname", "classname", "categoryname", "name", "label", "class", "category"),
    *("labelnames", "classnames", "names", "labels", "classes", "categories", "description"),
)
_INDEX_HEADINGS = (
    *("index", "idx", "classindex", "classidx", "labelindex", "classid", "labelid", "categoryid", "id"),
    *("number", "no", "label", "class", ""),
)
_LIST_KEYS = ("id2label", "label_names", "labels", "class_names", "classes", "names", "categories", "label2id")
_WHOLE_NUMBER = re.compile(r"(\d{1,9})(?:[.,]0+)?", re.ASCII)
_NUMBERED_LINE = re.compile(r"(\d{1,9})(\s*[:,;=|)\t]\s*|\.\s+|\s+-\s+|\s+)(\S.*)", re.ASCII)


class Label(NamedTuple):
    name: str
    synset: str | None = None  # the WordNet id, by which ImageNet's folders are named


def load_labels(labels: object, count: int) -> list[Label]:
    """The checked value of a `labels` argument, for a model with `count` outputs."""
    if isinstance(labels, str | os.PathLike):
        where = os.fspath(labels)
        return _counted(_from_text(read_text(labels), where, count), count, where)
    if isinstance(labels, np.ndarray):
        labels = labels.tolist()
    if isinstance(labels, bytes) or not isinstance(labels, Sequence | Mapping):
        raise TypeError(f"labels must be a file, a list of names or a dict of them, got {_checks.shown(labels)}")
    return _counted(_from_data(labels, "labels"), count, "labels")


def config_labels(config: Mapping[str, Any], count: int, where: str) -> list[Label] | None:
    """The labels of a transformers or timm config, if it has any."""
    for part in config, config.get("pretrained_cfg") or {}:
        for key in "id2label", "label_names", "labels":
            if part.get(key):
                labels = _counted(_from_data(part[key], where), count, where)
                words = part.get("label_descriptions")
                if isinstance(words, dict) and all(SYNSET.fullmatch(label.name) for label in labels):
                    return [Label(str(words.get(label.name, label.name)), label.name) for label in labels]
                return labels
    return None


def _counted(labels: list[Label], count: int, where: str) -> list[Label]:
    if len(labels) != count:
        raise ValueError(f"{where} has {len(labels)} labels, but the model has {count} outputs")
    return labels


def _from_text(text: str, where: str, count: int) -> list[Label]:
    text = text.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\x1a")
    suffix = os.path.splitext(where)[1].lower()
    if suffix in (".csv", ".tsv"):
        return _from_table(text, where, count)
    if suffix == ".json" or text.lstrip().startswith(("[", "{")):
        try:
            return _from_data(json.loads(text), where)
        except (json.JSONDecodeError, RecursionError) as error:
            # The best-known ImageNet label file is a printed Python dict.
            with contextlib.suppress(SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
                return _from_data(ast.literal_eval(text.strip()), where)
            if suffix == ".json":
                raise ValueError(f"{where} is not valid JSON: {error}") from None
    lines = [line.strip() for line in text.split("\n") if line.strip()]
    if len(lines) > count:  # otherwise "#" or "label" is the name of a class
        lines = [line for line in lines if not re.match(r"#(\s|\w|#)", line)]
    if len(lines) == count + 1 and _is_header(re.split("[,;\t]", lines[0])):
        return _from_table("\n".join(lines), where, count)
    if len(lines) == 1 < count:
        return _from_table(lines[0], where, count)
    return _from_lines(lines, where)


def _from_lines(lines: list[str], where: str) -> list[Label]:
    """One name a line, each perhaps after its number or WordNet id."""
    matches = [match for line in lines if (match := _NUMBERED_LINE.fullmatch(line))]
    if lines and len(matches) == len(lines):
        numbers = [int(match[1]) for match in matches]
        # After a mere space, as in "1 star" and "2 stars", the number may be part of the name.
        if any(match[2].strip(" ") for match in matches) or sorted(numbers) == list(range(len(lines))):
            return _in_order(zip(numbers, (_with_synset(match[3]) for match in matches), strict=True), where)
    return [_with_synset(line) for line in lines]


def _with_synset(text: str) -> Label:
    match = re.fullmatch(rf"({SYNSET.pattern})[\s,:;]+(\S.*)", text)
    return Label(match[2], match[1]) if match else Label(text)


def _from_data(data: Any, where: str) -> list[Label]:
    """A list, a dict from index to name or from name to index, or a config that holds one."""
    if isinstance(data, Mapping):
        for key in _LIST_KEYS:
            if isinstance(data.get(key), list | dict):
                return _from_data(data[key], where)
        if all(isinstance(value, int) for value in data.values()):
            return _in_order(((index, Label(str(name))) for name, index in data.items()), where)
        if (indices := _whole_numbers(data)) is not None:
            return _in_order(zip(indices, (_entry(value, where) for value in data.values()), strict=True), where)
        if (indices := _whole_numbers(data.values())) is not None:
            return _in_order(zip(indices, (Label(str(name)) for name in data), strict=True), where)
        if all(SYNSET.fullmatch(str(key)) for key in data):
            return [Label(_entry(data[key], where).name, key) for key in sorted(data)]
    elif isinstance(data, Sequence) and not isinstance(data, str):
        if data and all(isinstance(entry, Mapping) for entry in data):
            keys = list(data[0])
            rows = [[str(entry.get(key, "")) for key in keys] for entry in data]
            return _from_columns(rows, [str(key) for key in keys], where)
        if data and all(isinstance(entry, list) and len(entry) == 2 for entry in data):
            return _from_columns([[str(cell) for cell in entry] for entry in data], None, where)
        return [_entry(entry, where) for entry in data]
    raise ValueError(f"{where} must hold a list of names, or map each index to a name; got {_checks.shown(data)}")


def _entry(value: Any, where: str) -> Label:
    if isinstance(value, Label):
        return value
    if isinstance(value, str | int) and not isinstance(value, bool):
        return Label(str(value))
    if isinstance(value, list | tuple) and len(value) == 2 and SYNSET.fullmatch(str(value[0])):
        return Label(str(value[1]), value[0])
    if isinstance(value, Mapping):
        for key in _NAME_HEADINGS:
            if isinstance(value.get(key), str):
                return Label(value[key])
    raise ValueError(f"{where}: each label must be text, got {_checks.shown(value)}")


def _from_table(text: str, where: str, count: int) -> list[Label]:
    rows = _rows(re.sub(r"\A\"?sep=.\"?\n", "", text), where)
    if len(rows) > count:
        rows = [row for row in rows if _is_header(row) or not row[0].startswith("# ")]
    if len(rows) == 1 and len(rows[0]) == count > 1:
        return [Label(cell) for cell in rows[0]]
    extra = len(rows) - count
    for position, row in enumerate(rows):  # a title may come before the header
        if _is_header(row) and (extra > 0 or len(row) > 1) and position <= max(extra - 1, 0):
            body = [cells for cells in rows[position + 1 :] if cells != row]
            if len(row) == 1:
                return [_with_synset(", ".join(cells)) for cells in body]
            return _from_columns(body, row, where)
    numbered = [bool(row[0]) and any(map(_WHOLE_NUMBER.fullmatch, (row[0], row[-1]))) for row in rows]
    if extra > 0 and not any(numbered[:extra]) and all(numbered[extra:]):  # a header in words that are not known
        rows = rows[extra:]
    return _from_columns(rows, None, where)


def _rows(text: str, where: str) -> list[list[str]]:
    """The cells, under whichever delimiter splits the most lines. Blank rows and outer blank columns go."""
    try:
        tables = [list(csv.reader(io.StringIO(text), delimiter=mark, skipinitialspace=True)) for mark in "\t;|,"]
    except csv.Error as error:
        raise ValueError(f"{where} is not valid CSV: {error}") from None
    table = max(tables, key=lambda rows: sum(len(row) > 1 for row in rows))
    rows = [[cell.strip() for cell in row] for row in table]
    rows = [row for row in rows if any(row)]
    start = min((next(i for i, cell in enumerate(row) if cell) for row in rows), default=0)
    return [row[start : max(i for i, cell in enumerate(row) if cell) + 1] for row in rows]


def _heading(cell: str) -> str:
    return re.sub(r"[\W_]", "", cell.lower())


def _is_header(row: Sequence[str]) -> bool:
    return any(_heading(cell) in _NAME_HEADINGS for cell in row) and not any(map(_WHOLE_NUMBER.fullmatch, row))


def _from_columns(rows: list[list[str]], header: list[str] | None, where: str) -> list[Label]:
    if not rows:
        return []
    width = len(header) if header else min(map(len, rows))
    columns = [[row[position] if position < len(row) else "" for row in rows] for position in range(width)]
    numbers = {position: found for position, cells in enumerate(columns) if (found := _whole_numbers(cells))}
    synsets = [position for position, cells in enumerate(columns) if all(map(SYNSET.fullmatch, cells))]
    words = [position for position in range(width) if position not in numbers and position not in synsets]
    headings = [_heading(cell) for cell in header or ()]

    named = [headings.index(heading) for heading in _NAME_HEADINGS if heading in headings]
    if not named and len(words) > 1 and (numbers or synsets) and all(len(row) == width for row in rows):
        raise ValueError(f"{where} has {len(words)} columns of text; put the heading 'label' above the names")
    name_at = [*(position for position in named if position in words), *named[:1], *words, *synsets, width - 1][0]
    headed = [headings.index(heading) for heading in _INDEX_HEADINGS if heading in headings]
    counting = [position for position, found in numbers.items() if not header and max(found) <= 2 * len(rows)]
    index_at = next((position for position in headed + counting if position in numbers and position != name_at), None)

    names = columns[name_at]
    if name_at == width - 1 or not (header or numbers or synsets):  # commas in a name that was saved without quotes
        names = [", ".join(row[name_at:]) for row in rows]
    if "" in names:
        raise ValueError(f"{where}: the row {_checks.shown(rows[names.index('')])} has no label")
    if index_at is None and headed and headed[0] in words and headings[headed[0]] in ("index", "idx"):
        wrong = next(cell for cell in columns[headed[0]] if not _WHOLE_NUMBER.fullmatch(cell))
        raise ValueError(f"{where}: a class index must be a whole number, got {wrong!r}")
    ids: Sequence[str | None] = columns[synsets[0]] if synsets else [None] * len(rows)
    labels = [Label(name, synset) for name, synset in zip(names, ids, strict=True)]
    return labels if index_at is None else _in_order(zip(numbers[index_at], labels, strict=True), where)


def _whole_numbers(values: Iterable[object]) -> list[int] | None:
    matches = [_WHOLE_NUMBER.fullmatch(str(value).strip()) for value in values]
    return [int(match[1]) for match in matches if match] if all(matches) else None


def _in_order(numbered: Iterable[tuple[int, Label]], where: str) -> list[Label]:
    """Labels by their numbers, which count up from 0 or from 1."""
    pairs = sorted(numbered, key=lambda pair: pair[0])
    first = 1 if pairs and pairs[0][0] == 1 else 0
    for expected, (index, _) in enumerate(pairs, first):
        if index != expected:
            fault = f"{expected} is missing" if index > expected else f"{index} is repeated or out of range"
            raise ValueError(f"{where}: classes must be numbered 0, 1, 2 and so on, but {fault}")
    return [label for _, label in pairs]
