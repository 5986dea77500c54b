"""Accuracy on a tree with one folder for each class."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pixfeed.classify.label_files import SYNSET, Label
from pixfeed.classify.results import Classification, Prediction


@dataclass
class Accuracy:
    """Counts so far. Files that failed are not among `images`."""

    images: int = 0
    failed: int = 0
    top1: int = 0
    top5: int = 0


class Miss(NamedTuple):
    path: str
    folder: str
    best: Prediction


class Evaluation:
    """Scores results against the classes that their `folders` name."""

    def __init__(self, folders: Iterable[str], labels: Sequence[Label], *, keep_misses: bool = False) -> None:
        self.accuracy = Accuracy()
        self.misses: list[Miss] | None = [] if keep_misses else None
        self.class_count = len(labels)
        self._right = classes_of_folders(sorted(set(folders)), labels)
        self.by_folder = {folder: Accuracy() for folder in self._right}

    def add(self, result: Classification, folder: str) -> None:
        hits = [prediction.index == self._right[folder] for prediction in result.predictions[:5]]
        for counts in self.accuracy, self.by_folder[folder]:
            counts.images += bool(hits)
            counts.failed += not hits
            counts.top1 += any(hits[:1])
            counts.top5 += any(hits)
        if hits and not hits[0] and self.misses is not None:
            self.misses.append(Miss(result.source, folder, result.predictions[0]))


def classes_of_folders(folders: Sequence[str], labels: Sequence[Label]) -> dict[str, int]:
    """The index that is right for each folder."""
    lookups = _lookups(labels)
    found = {folder: _look_up(folder, lookups, len(labels)) for folder in folders}
    unknown = [folder for folder, indices in found.items() if not indices]
    if len(unknown) == len(folders) == len(labels) and all(map(SYNSET.fullmatch, folders)):
        return {folder: index for index, folder in enumerate(sorted(folders))}  # ImageNet's order
    remedy = "name each folder like one label or a class index, or give --labels, a file of the classes in order"
    if unknown:
        listed = ", ".join(map(repr, unknown[:5])) + (f" and {len(unknown) - 5} more" if len(unknown) > 5 else "")
        raise ValueError(f"these folders match no class of the model: {listed}; {remedy}")
    for folder, indices in found.items():
        if len(indices) > 1:
            raise ValueError(f"the folder {folder!r} fits the classes {sorted(indices)}; {remedy}")
    return {folder: index for folder, (index,) in found.items()}


def _plain(name: str) -> str:
    return re.sub(r"[\s_-]+", " ", unicodedata.normalize("NFC", name).casefold()).strip()


def _lookups(labels: Sequence[Label]) -> list[dict[str, set[int]]]:
    """From the surest kind of match to the loosest: as written, ignoring case, the first synonym, any synonym."""
    exact, whole, first, others = lookups = [defaultdict[str, set[int]](set) for _ in range(4)]
    for index, label in enumerate(labels):
        exact[label.name].add(index)
        exact[label.synset or label.name].add(index)
        whole[_plain(label.name)].add(index)
        for position, synonym in enumerate(label.name.split(",")):
            (others if position else first)[_plain(synonym)].add(index)
    return list(lookups)


def _look_up(folder: str, lookups: list[dict[str, set[int]]], count: int) -> frozenset[int]:
    spellings = [folder]
    if match := re.fullmatch(rf"({SYNSET.pattern})[\s_-]+(.+)", folder):
        spellings += match.groups()
    for lookup in lookups:
        for spelling in spellings:
            if indices := lookup.get(spelling if lookup is lookups[0] else _plain(spelling)):
                return frozenset(indices)
    if folder.isascii() and folder.isdigit() and int(folder) < count:
        return frozenset([int(folder)])
    return frozenset()
