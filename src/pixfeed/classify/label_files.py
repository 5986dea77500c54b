"""Class names from lines of text or a table. What could be read in two ways is an error that names the line."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from pixfeed._util.files import read_text
from pixfeed.datasets.table.rows import Row, read_rows

SYNSET = re.compile(r"n\d{8}")
INDEX = re.compile(r"\d{1,9}(?:\.0+)?", re.ASCII)  # a spreadsheet may write 3 as 3.0

_NAME_HEADING = re.compile(r"(display|label|class|category)?[\W_]*names?|labels?|class(es)?|category", re.IGNORECASE)
_INDEX_HEADING = re.compile(r"(label|class|category)?[\W_]*(index|idx|id|number|no)|label|class|", re.IGNORECASE)
# `mark` is missing where only spaces part the number from the name.
_INDEX_FIRST = re.compile(r"(?P<index>\d{1,9})(?:(?P<mark>[:)\t]|\.\s)\s*| +)(?P<name>\S.*)", re.ASCII)
_INDEX_LAST = re.compile(r"(?P<name>.*[^\s:])(?:(?P<mark>[:\t]) *| )(?P<index>\d{1,9})", re.ASCII)
_MARKUP = re.compile(r"""- .+|.+:|[\[{]["'\d].+|<\?xml.*|<.+</.+>|.+\t.+""")
_WORKS = 'write lines such as "0: cat" to number the classes, or a JSON list to have the names taken as they are'


class Label(NamedTuple):
    name: str
    synset: str | None = None  # the WordNet id, by which ImageNet's folders are named


def from_text(path: str, count: int) -> list[Label]:
    """One name a line, perhaps beside its index or after its WordNet id."""
    rows = [(number, [line.strip()]) for number, line in enumerate(read_text(path).splitlines(), 1) if line.strip()]
    rows = _without_preamble(rows, count)[1]
    places, lines = [f"{path}, line {number}" for number, _ in rows], [line for _, (line,) in rows]
    for pattern in _INDEX_FIRST, _INDEX_LAST:
        if labels := _numbered(places, [pattern.fullmatch(line) for line in lines]):
            return labels
    labels = list(map(_label, lines))
    for place, label in zip(places, labels, strict=True):
        if _MARKUP.fullmatch(label.name):
            raise ValueError(f"{place} looks like YAML, XML, JSON or a table: {label.name[:60]!r}; {_WORKS}")
    return labels


def from_table(path: str, count: int) -> list[Label]:
    """One column, an index and a name in either order, or columns under a header."""
    header, rows = _without_preamble(list(read_rows(path)[1]), count)
    if not rows:
        return []
    places = [f"{path}, line {number}" for number, _ in rows]
    used = sorted({at for _, cells in [(0, header), *rows] for at, cell in enumerate(cells) if cell})
    columns = {at: ["".join(cells[at : at + 1]) for _, cells in rows] for at in used}
    titles = {at: "".join(header[at : at + 1]) for at in columns}
    numbered = [at for at, cells in columns.items() if _is_numbering(cells) and len(columns) > 1]
    if named := [at for at in columns if _NAME_HEADING.fullmatch(titles[at])]:
        named = [min(named, key=lambda at: (at in numbered, "name" not in titles[at].lower()))]
        headed = [at for at in columns if _INDEX_HEADING.fullmatch(titles[at]) and at not in named]
        indexed = [at for at in headed if any(map(INDEX.fullmatch, columns[at]))]
        unheaded = (columns[at] for at in numbered if at not in named and titles[at].lower() != "count")
        stray = any(cells != sorted(cells, key=float) for cells in unheaded)
        is_clear = max(columns) < len(header) and bool(indexed or not stray)
    else:
        indexed = numbered or [at for at in columns if all(map(INDEX.fullmatch, columns[at])) and len(columns) > 1]
        named = [at for at in columns if at not in indexed]
        is_clear = len(named) == 1 and len(indexed) < 2
    if not is_clear:
        raise ValueError(
            f"{path}: it is not clear which columns hold the index and the name; "
            "give them the header index,label and put a name with a comma in double quotes"
        )
    if "" in (names := columns[named[0]]):
        raise ValueError(f"{places[names.index('')]} has no label")
    synsets = next((cells for cells in columns.values() if all(map(SYNSET.fullmatch, cells))), [None] * len(rows))
    labels = list(map(Label, names, synsets))
    return in_order(list(zip(places, columns[indexed[0]], labels, strict=True))) if indexed else labels


def _without_preamble(rows: list[Row], count: int) -> tuple[list[str], list[Row]]:
    """The header, and the rows of classes. Only rows beyond the model's count may be comments, a title or a header."""
    if len(rows) > count:
        rows = [row for row in rows if not re.match(r"#[\s\w#]", row[1][0])]
    spare = max(len(rows) - count, 0)
    for at, (_, cells) in reversed(list(enumerate(rows[: spare or 1]))):
        is_header = any(map(_NAME_HEADING.fullmatch, cells)) and not any(map(INDEX.fullmatch, cells))
        if is_header and (spare or len(cells) > 1):
            return cells, rows[at + 1 :]
    # Rows without a number above rows that all have one are a title.
    lines = ["\t".join(cells).strip() for _, cells in rows]
    has_number = [_INDEX_FIRST.fullmatch(line) or _INDEX_LAST.fullmatch(line) for line in lines]
    return [], rows[spare:] if all(has_number[spare:]) and not any(has_number[:spare]) else rows


def _numbered(places: list[str], matches: list[re.Match[str] | None]) -> list[Label] | None:
    """The labels in order, or None if the numbers are part of the names."""
    found = [match for match in matches if match]
    names, indices = {match["name"].removesuffix("s") for match in found}, [match["index"] for match in found]
    # Without their numbers, "1 star" and "2 stars" would be one name.
    if 2 * len(found) <= len(matches) or len(names) == 1 < len(found):
        return None
    marked, first = all(match["mark"] for match in found), found[0].re is _INDEX_FIRST
    if not marked and max(map(int, indices)) > 2 * len(indices):
        return None  # such as "Boeing 737" and "50 cents"
    if None in matches:
        raise ValueError(f"{places[matches.index(None)]} has no number, unlike most lines; {_WORKS}")
    # A few names may repeat, as two of ImageNet's do. Many suggest "1 person", "2 people", "3 people".
    counts_up = "0" in indices or (_is_numbering(indices) and len(names) > 0.9 * len(found))
    if (marked or (first and counts_up)) and not all(re.fullmatch(r"\d+:\d+", match[0]) for match in found):
        return in_order(list(zip(places, indices, (_label(match["name"]) for match in found), strict=True)))
    raise ValueError(f"{places[0]}: the number in {found[0][0][:60]!r} may be an index or part of the name; {_WORKS}")


def _label(text: str) -> Label:
    match = re.fullmatch(rf"({SYNSET.pattern})\s+(\S.*)", text)
    return Label(match[2], match[1]) if match else Label(text)


def _is_numbering(cells: Sequence[str]) -> bool:
    numbers = sorted(map(float, cells)) if all(map(INDEX.fullmatch, cells)) else None
    return numbers in (list(range(len(cells))), list(range(1, len(cells) + 1)))


def in_order(entries: Sequence[tuple[str, object, Label]]) -> list[Label]:
    """The labels of (place, index, label) by their indices, which count up from 0 or from 1."""
    numbered = []
    for place, index, label in entries:
        if not INDEX.fullmatch(str(index)):
            raise ValueError(f"{place}: a class index must be a whole number, got {index!r}")
        numbered.append((int(float(str(index))), place, label))
    numbered.sort(key=lambda entry: entry[0])
    for expected, (number, place, _) in enumerate(numbered, min(numbered[0][0], 1) if numbered else 0):
        if number != expected:
            fault = f"{expected} is missing" if number > expected else f"{number} is repeated"
            raise ValueError(f"{place}: classes must be numbered 0, 1, 2 and so on, but {fault}")
    return [label for *_, label in numbered]
