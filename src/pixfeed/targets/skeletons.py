"""Which keypoints change places in a mirror."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from pixfeed._util import checks

Pairs = tuple[tuple[int, int], ...]
FlipPairs = Pairs | dict[Any, Pairs] | None  # a dict has an entry for each label; None is unknown
GivenPairs = Iterable[tuple[int, int]] | Mapping[Any, Iterable[tuple[int, int]]] | None

_WORD = r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\W_]"


def checked_pairs(pairs: Any) -> FlipPairs:
    if isinstance(pairs, Mapping):
        return {label: _checked(each) for label, each in pairs.items()}
    return None if pairs is None else _checked(pairs)


def _checked(pairs: Any) -> Pairs:
    if not isinstance(pairs, Iterable):
        raise TypeError(f"flip_pairs must be a list of (left, right) positions, got {checks.shown(pairs)}")
    checked = []
    for pair in pairs:
        left, right = checks.items("each of flip_pairs", pair, 2, "(left, right)")
        checked.append((checks.integer("flip_pairs", left, least=0), checks.integer("flip_pairs", right, least=0)))
    if len({point for pair in checked for point in pair}) < 2 * len(checked):
        raise ValueError(f"flip_pairs must name each keypoint at most once, got {checks.shown(checked)}")
    return tuple(checked)


def pairs_of_skeletons(skeletons: Mapping[int, Sequence[Any]]) -> FlipPairs:
    """From the names of each label's keypoints. A skeleton whose names do not settle its pairs is left out."""
    found = {label: _named_pairs(names) for label, names in skeletons.items()}
    if len(set(found.values())) == 1:
        return next(iter(found.values()))
    return {label: pairs for label, pairs in found.items() if pairs is not None} or None


def _named_pairs(names: Sequence[Any]) -> Pairs | None:
    """Names pair up if they differ only in "left" and "right", or in an L and an R at either end of a word."""
    spelled = [" ".join(re.findall(_WORD, str(name)[:100])).lower() for name in names]
    places = {name.replace(" ", ""): place for place, name in enumerate(spelled)}
    pairs = []
    for place, name in enumerate(spelled):
        sides = re.finditer("left" if "left" in name else r"\bl|l\b", name)
        twins = (name[: side.start()] + ("r" if side[0] == "l" else "right") + name[side.end() :] for side in sides)
        pairs += [(place, places[key]) for twin in twins if (key := twin.replace(" ", "")) in places]
    uses = Counter(place for pair in pairs for place in pair)
    sided = [place for place, name in enumerate(spelled) if re.search(r"\b(left|right|[lr]\b)", name)]
    is_clear = len(places) == len(names) and set(uses.values()) == {1} and all(place in uses for place in sided)
    return tuple(pairs) if is_clear or len(names) == 1 else None
