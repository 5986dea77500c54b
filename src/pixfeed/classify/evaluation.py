"""Accuracy on a tree with one folder for each class."""

import os
import re
import unicodedata
import warnings
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pixfeed.classify.label_rows import SYNSET, Label
from pixfeed.classify.results import Classification, Prediction
from pixfeed.io.listing import OtherFiles, paths, scan, walk_images

_PLACEHOLDER = re.compile(r"(LABEL_)?\d+")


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
    """Scores the results for the pictures below `roots`. The first folder below a root names the right class."""

    def __init__(
        self, roots: Sequence[str], labels: Sequence[Label], *, keep_misses: bool = False, by_content: bool = False
    ) -> None:
        self.accuracy = Accuracy()
        self.misses: list[Miss] | None = [] if keep_misses else None
        self.class_count = len(labels)
        self._roots = sorted((os.path.join(root, "") for root in roots), key=len, reverse=True)
        folders: set[str] = set()
        others = OtherFiles(by_content)
        for root in roots:
            loose, subfolders = scan(root, others)
            if loose:
                raise ValueError(f"{next(paths(root, loose))} is in no class folder; expected {root}/CLASS/PICTURE")
            folders.update(name for name in subfolders if any(walk_images(os.path.join(root, name), others)))
        self._right = classes_of_folders(sorted(folders), labels)
        self.by_folder = {folder: Accuracy() for folder in self._right}

    def add(self, result: Classification) -> None:
        root = next(root for root in self._roots if result.source.startswith(root))
        folder = result.source[len(root) :].partition(os.sep)[0]
        hits = [prediction.index in self._right[folder] for prediction in result.predictions[:5]]
        for counts in self.accuracy, self.by_folder[folder]:
            counts.images += bool(hits)
            counts.failed += not hits
            counts.top1 += any(hits[:1])
            counts.top5 += any(hits)
        if hits and not hits[0] and self.misses is not None:
            self.misses.append(Miss(result.source, folder, result.predictions[0]))


def classes_of_folders(folders: Sequence[str], labels: Sequence[Label]) -> dict[str, frozenset[int]]:
    """The indices that count as right for each folder: one, unless the model gives several classes that name."""
    lookups = _lookups(labels)
    found = {folder: _look_up(folder, lookups, len(labels)) for folder in folders}
    unknown = [folder for folder, indices in found.items() if not indices]
    unnamed = all(_PLACEHOLDER.fullmatch(label.name) for label in labels) or all(map(SYNSET.fullmatch, folders))
    if unnamed and len(unknown) == len(folders) == len(labels):
        warnings.warn("no folder is named like a label, so the folders are the classes in sorted order", stacklevel=2)
        return {folder: frozenset([index]) for index, folder in enumerate(sorted(folders))}
    if unknown:
        listed = ", ".join(map(repr, unknown[:5])) + (f" and {len(unknown) - 5} more" if len(unknown) > 5 else "")
        raise ValueError(
            f"these folders match no class of the model: {listed}; "
            "name each like a label or a class index, or give labels that match"
        )
    for folder, indices in found.items():
        if len(indices) > 1:
            warnings.warn(
                f"the folder {folder!r} fits the classes {sorted(indices)}; each counts as right", stacklevel=2
            )
    return found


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
