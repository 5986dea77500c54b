"""Class names from lines of text or rows of CSV. What could be read in two ways is an error that names the line."""

import contextlib
import csv
import re
from collections.abc import Sequence
from typing import NamedTuple

SYNSET = re.compile(r"n\d{8}")
INDEX = re.compile(r"\d{1,9}(?:[.,]0+)?", re.ASCII)  # a spreadsheet may write 3 as 3.0

# The most telling first.
_NAME_HEADINGS = (
    *("displayname", "labelname", "classname", "categoryname", "name", "label", "class", "category"),
    *("labelnames", "classnames", "names", "labels", "classes", "categories", "description"),
)
_INDEX_HEADINGS = (
    *("index", "idx", "classindex", "classidx", "labelindex", "classid", "labelid", "categoryid", "id"),
    *("number", "no", "label", "class", ""),
)
# `mark` is missing where only spaces part the number from the name.
_INDEX_FIRST = re.compile(r"(?P<index>\d{1,9})(?:(?P<mark> *[:,;=|)\t]|\.\s| +- )\s*| +)(?P<name>\S.*)", re.ASCII)
_INDEX_LAST = re.compile(r"(?P<name>.*[^\s:,;=|]) *(?:(?P<mark>[:,;=|\t]) *| )(?P<index>\d{1,9})", re.ASCII)
_MARKUP = re.compile(r"""[-*] .+|.+[:{\[]|["'].*["'],?|\|.+\||<\?xml.*|<.+</.+>|\w+ *[:=] *[\[{].*|[\[{]["'].+""")
_WORKS = 'write lines such as "0: cat" to number the classes, or a JSON list to have the names taken as they are'


class Label(NamedTuple):
    name: str
    synset: str | None = None  # the WordNet id, by which ImageNet's folders are named


class Row(NamedTuple):
    place: str  # for errors
    text: str
    cells: list[str]


def from_text(text: str, path: str, count: int) -> list[Label]:
    rows = _rows(text, path)
    if len(rows) > count:  # otherwise "#" is the name of a class
        rows = [row for row in rows if not re.match(r"#[\s\w#]", row.text) or _is_header(row.cells[1:])]
    if len(rows) == 1 and len(rows[0].cells) == count > 1:
        return [Label(cell) for cell in rows[0].cells]
    # Rows beyond the model's count may be a title and a header.
    spare = max(len(rows) - count, 0)
    for position, row in reversed(list(enumerate(rows[: spare or 1]))):
        if _is_header(row.cells) and sum(map(bool, row.cells)) > 1:
            return from_columns(rows[position + 1 :], row.cells)
        if _is_header(row.cells) and spare and not row.text.endswith(":"):
            rows, spare = rows[position + 1 :], 0
            break
    first_pair = next((position for position, row in enumerate(rows[:spare]) if _is_pair(row)), spare)
    body = rows[first_pair:]
    if all(len(row.cells) == 2 for row in body) and 2 * sum(map(_is_pair, body)) > len(body):
        return _from_pairs(body)
    return _from_lines(rows)


def _rows(text: str, path: str) -> list[Row]:
    """The rows that hold something, split by whichever delimiter splits the most."""
    lines = [line.rstrip(" ") + "\n" for line in re.split("\r\n?|\n", text)]
    tables = []
    for mark in "\t;,":
        for quoting in csv.QUOTE_MINIMAL, csv.QUOTE_NONE:  # a stray quote is part of a name
            reader = csv.reader(lines, delimiter=mark, skipinitialspace=True, quoting=quoting, strict=True)
            with contextlib.suppress(csv.Error):
                tables.append([(reader.line_num, [cell.strip() for cell in row]) for row in reader])
                break
    if not tables:
        raise ValueError(f"{path} has a line that is too long for a label; save one name a line")
    table = max(tables, key=lambda rows: sum(len(row) > 1 for _, row in rows))
    # Spreadsheets write their empty columns and rows too, but a class may be named ",".
    used = sorted({at for _, row in table for at, cell in enumerate(row) if cell})
    is_list = any(len(row) == 1 and row[0] for _, row in table) and len(used) == 1
    return [
        Row(f"{path}, line {number}", lines[number - 1].strip(), [row[at] for at in used if at < len(row)])
        for number, row in table
        if any(row) or (is_list and len(lines[number - 1].strip()) == 1)
    ]


def _heading(cell: str) -> str:
    return re.sub(r"[\W_]", "", cell.lower())


def _is_header(cells: Sequence[str]) -> bool:
    return any(_heading(cell) in _NAME_HEADINGS for cell in cells) and not any(map(INDEX.fullmatch, cells))


def _is_pair(row: Row) -> bool:
    return len(row.cells) == 2 and all(row.cells) and any(map(INDEX.fullmatch, row.cells))


def _from_pairs(rows: list[Row]) -> list[Label]:
    """An index and a name, in either order."""
    if blank := next((row for row in rows if not all(row.cells)), None):
        raise ValueError(f"{blank.place} has no label, or no index")
    sides = [side for side in (0, 1) if _is_numbering([row.cells[side] for row in rows])]
    sides = sides or [max(0, 1, key=lambda side: sum(bool(INDEX.fullmatch(row.cells[side])) for row in rows))]
    readings = [in_order([(row.place, row.cells[side], _label(row.cells[1 - side])) for row in rows]) for side in sides]
    if readings[0] != readings[-1]:
        raise ValueError(f"{rows[0].place}: either column could be the index; add a header such as index,label")
    return readings[0]


def from_columns(rows: list[Row], header: list[str]) -> list[Label]:
    """The headings say which column is which. Without an index, the rows are in order."""
    rows = [row for row in rows if row.cells != header]
    if not rows:
        return []
    last = len(header) - 1
    for row in rows:
        # Commas that spaces follow, as in "tench, Tinca tinca", are the name's own.
        name = ", ".join(row.cells[last:])
        if len(row.cells) > len(header) and _heading(header[last]) in _NAME_HEADINGS and row.text.endswith(name):
            row.cells[last:] = [name]
        if any(row.cells[len(header) :]):
            raise ValueError(f"{row.place} has more cells than the header; put a name with a comma in double quotes")
    columns = {
        _heading(title): [row.cells[position] if position < len(row.cells) else "" for row in rows]
        for position, title in reversed(list(enumerate(header)))
    }
    named = [title for title in _NAME_HEADINGS if title in columns]
    if not named:
        raise ValueError(f"{rows[0].place} has no 'label' or 'name'")
    names = columns.pop(min(named, key=lambda title: all(map(INDEX.fullmatch, columns[title]))))
    if "" in names:
        raise ValueError(f"{rows[names.index('')].place} has no label")
    synsets = next((cells for cells in columns.values() if all(map(SYNSET.fullmatch, cells))), [None] * len(rows))
    labels = list(map(Label, names, synsets))
    for title in _INDEX_HEADINGS:
        if any(map(INDEX.fullmatch, columns.get(title, ()))):
            return in_order(list(zip((row.place for row in rows), columns[title], labels, strict=True)))
    for title, cells in columns.items():
        if title != "count" and _is_numbering(cells) and cells != sorted(cells, key=_number):
            raise ValueError(
                f"{rows[0].place}: the column {title!r} may number the classes; head it 'index' or drop it"
            )
    return labels


def _from_lines(rows: list[Row]) -> list[Label]:
    """One name a line, each perhaps beside its index or after its WordNet id."""
    if len(rows) > 1 and len({len(row.cells) for row in rows}) == 1 < len(rows[0].cells):
        if all(len(row.cells) == 2 and SYNSET.fullmatch(row.cells[0]) for row in rows):
            return [Label(row.cells[1], row.cells[0]) for row in rows]
        if all(re.search(r"\t|[,;]\S", row.text) for row in rows):
            place, width = rows[0].place, len(rows[0].cells)
            raise ValueError(f"{place} has {width} columns; add a header, with the heading 'label' above the names")
    lines = []
    for row in rows:
        alone = [cell for cell in row.cells if cell]
        lines.append(alone[0] if len(alone) == 1 and not row.text.endswith('",') else row.text)
        if _MARKUP.fullmatch(lines[-1]):
            raise ValueError(f"{row.place} looks like YAML, XML or code: {row.text[:60]!r}; save one name a line")
    for pattern in _INDEX_FIRST, _INDEX_LAST:
        if (labels := _numbered(rows, [pattern.fullmatch(line) for line in lines])) is not None:
            return labels
    return [_label(line) for line in lines]


def _numbered(rows: list[Row], matches: list[re.Match[str] | None]) -> list[Label] | None:
    """The labels in order, or None if the numbers are part of the names."""
    found = [match for match in matches if match]
    names = {match["name"].removesuffix("s") for match in found}
    # Without their numbers, "1 star" and "2 stars", or "grade 1" and "grade 2", would be one name.
    if 2 * len(found) <= len(rows) or len(names) == 1 < len(found):
        return None
    indices = [match["index"] for match in found]
    marked, first = all(match["mark"] for match in found), found[0].re is _INDEX_FIRST
    if not (_is_numbering(indices) or (marked and len(found) == len(rows)) or (first and _has_few_gaps(indices))):
        return None  # such as "Boeing 737" and "50 cents"
    if None in matches:
        raise ValueError(f"{rows[matches.index(None)].place} has no number, unlike most lines; {_WORKS}")
    # A few names may repeat, as two of ImageNet's do. Many suggest "1 person", "2 people", "3 people".
    counts_from_one = _is_numbering(indices) and len(names) > 0.9 * len(found)
    is_index = marked or (first and ("0" in indices or counts_from_one))
    if is_index and not all(re.fullmatch(r"\d+[:=|]\d+", match[0]) for match in found):  # such as the ratio 2:3
        labels = (_label(re.sub(r"""^(["'])(.+)\1,?$""", r"\2", match["name"])) for match in found)
        return in_order(list(zip((row.place for row in rows), indices, labels, strict=True)))
    raise ValueError(
        f"{rows[0].place}: the number in {rows[0].text[:60]!r} may be an index or part of the name; {_WORKS}"
    )


def _label(text: str) -> Label:
    match = re.fullmatch(rf"({SYNSET.pattern})[\s,:;]+(\S.*)", text)
    return Label(match[2], match[1]) if match else Label(text)


def _number(index: object) -> int:
    return int(re.split("[.,]", str(index))[0])


def _is_numbering(cells: Sequence[str]) -> bool:
    numbers = sorted(map(_number, cells)) if all(map(INDEX.fullmatch, cells)) else None
    return numbers in (list(range(len(cells))), list(range(1, len(cells) + 1)))


def _has_few_gaps(indices: Sequence[str]) -> bool:
    """Like the ids of classes of which some were left out, and unlike the amounts in names."""
    return len(set(indices)) > 0.9 * len(indices) and max(map(_number, indices)) <= 2 * len(indices)


def in_order(entries: Sequence[tuple[str, object, Label]]) -> list[Label]:
    """The labels of (place, index, label) by their indices, which count up from 0 or from 1."""
    for place, index, _ in entries:
        if not INDEX.fullmatch(str(index)):
            raise ValueError(f"{place}: a class index must be a whole number, got {index!r}")
    entries = sorted(entries, key=lambda entry: _number(entry[1]))
    for expected, (place, index, _) in enumerate(entries, min(_number(entries[0][1]), 1) if entries else 0):
        if _number(index) != expected:
            fault = f"{expected} is missing" if _number(index) > expected else f"{index} is repeated"
            raise ValueError(f"{place}: classes must be numbered 0, 1, 2 and so on, but {fault}")
    return [label for *_, label in entries]
