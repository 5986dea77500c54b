"""The checks that keep a class's number the same in every part of a dataset."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from pixfeed._util import checks

_Numbered = Sequence[str] | Mapping[int, str]
_JOIN_OR_LIST = "pass classes= a function that gives both one label, or a list that has both"


def class_names(classes: Any) -> list[str]:
    # A set has no order to number by, and a mapping's values would be ignored.
    if isinstance(classes, str | bytes | set | frozenset | Mapping) or not isinstance(classes, Iterable):
        hint = " (for a dict, pass its .get)" if isinstance(classes, Mapping) else ""
        raise TypeError(f"classes must be a list of names or a function{hint}, got {checks.shown(classes)}")
    names = list(classes)
    if not all(isinstance(name, str) for name in names):
        raise TypeError(f"classes must hold names as strings, got {checks.shown(names)}")
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"classes must name each class once, but repeats {listed(repeated)}")
    return [str(name) for name in names]


def check_spellings(where: str, names: Iterable[str], advice: str = _JOIN_OR_LIST) -> None:
    """Single letters are exempt: in a dataset of characters, "a" and "A" are two classes."""
    spellings: dict[str, str] = {}
    for name in names:
        if (other := spellings.setdefault(folded(name), name)) != name and len(name) > 1:
            cause = f"{other!r} and {name!r} differ only in case or spacing"
            raise ValueError(f"{where}: {cause}; spell them alike, or {advice}")


def check_numbering(where: str, names: _Numbered, other_place: str, others: _Numbered, advice: str) -> None:
    """Two parts that share no class, as in few-shot learning, have nothing to agree on."""
    ours, theirs = (each if isinstance(each, Mapping) else dict(enumerate(each)) for each in (names, others))
    spelled, known = set(theirs.values()), set(map(folded, theirs.values()))
    if known.isdisjoint(map(folded, ours.values())):
        return
    for number, name in ours.items():
        other = theirs.get(number, "")
        is_same = name == other if name in spelled else folded(name) == folded(other)
        if not is_same and (other or folded(name) in known):
            there = repr(other) if other else "unused"
            raise ValueError(f"{where}: class {number} is {name!r} here, but {there} in {other_place}; {advice}")


def listed(names: Sequence[str]) -> str:
    return ", ".join(map(repr, names[:5])) + (f" and {len(names) - 5} more" if len(names) > 5 else "")


def folded(name: str) -> str:
    """A name without the differences that people do not mean: case, spaces and the way accents are stored."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split()).rstrip(".\0")
