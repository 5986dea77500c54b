"""Telling the splits of a dataset by the names of its files and folders, so that they are not merged by mistake."""

import collections
import contextlib
import os
import re
from collections.abc import Sequence

from pixfeed._util import checks
from pixfeed._util.urls import shown_url

Split = str | Sequence[str] | None

_SPELLINGS = {
    "train": ("train", "training", "trainval"),
    "val": ("val", "valid", "validation", "validate", "dev", "eval", "evaluation", "minival", "holdout"),
    "test": ("test", "testing"),
}
_FILLERS = ("set", "split", "data", "dataset", "images", "imgs", "img")
_SPLIT_OF = {word + end: split for split, words in _SPELLINGS.items() for word in words for end in ("", *_FILLERS)}
_HUB_PART = re.compile(r"-\d{5}-of-\d{5}.*")  # Hugging Face puts a split's name, whatever it is, before this
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")


def split_of(name: str) -> str | None:
    """Gives "train", "val" or "test" if a word of the name spells one, as in train2017, seg_test or valid-0001.tar.

    The last such word counts. One name proves nothing, as a class may be called "train": compare it with its siblings.
    """
    return next(filter(None, (_SPLIT_OF.get(word.lower()) for word in reversed(_WORD.findall(name)))), None)


def other_words(name: str) -> tuple[str, ...]:
    return tuple(word for word in map(str.lower, _WORD.findall(name)) if word not in _SPLIT_OF and word not in _FILLERS)


def split_folders(parent: str, names: Sequence[str]) -> list[str]:
    """Those of a folder's subfolders that are splits, if it is divided into splits. "test_tube" is a class."""
    named = [name for name in names if split_of(name)]
    alike = collections.Counter(map(other_words, named))
    with_classes = [name for name in named if _has_subfolders(os.path.join(parent, name))]
    found = [name for name in named if not (rest := other_words(name)) or alike[rest] > 1 or name in with_classes]
    return found if len(set(map(split_of, found))) > 1 or with_classes == list(names) else []


def _has_subfolders(folder: str) -> bool:
    with os.scandir(folder) as entries:
        return any(entry.is_dir() and not entry.name.startswith(".") for entry in entries)


def chosen(names: Sequence[str], split: Split, where: str) -> list[str]:
    """The names that belong to `split`: those that equal it, else hold it as a word, else spell it another way."""
    kept: set[str] = set()
    for each in checks.names("split", split):
        word = re.compile(rf"(?<![a-z]){re.escape(each)}(?![a-z])", re.IGNORECASE)
        meaning = _SPLIT_OF.get(each.lower())
        found = [name for name in names if name == each]
        found = found or [name for name in names if word.search(name) and meaning in (None, split_of(name))]
        if not (found := found or [name for name in names if meaning and split_of(name) == meaning]):
            raise ValueError(f"{where} has no split {each!r}; split= must name one of {checks.shown(list(names))}")
        kept.update(found)
    return [name for name in names if name in kept]


def merged_error(where: str, names: Sequence[str], otherwise: str) -> ValueError:
    examples = {split: name for name in reversed(names) if (split := split_of(name))}
    first = "train" if "train" in examples else min(examples)
    return ValueError(
        f"{where} is divided into splits, such as {' and '.join(map(repr, sorted(examples.values())))}; choose one "
        f"with split={first!r}, or by naming only its files. {otherwise}"
    )


def files_of_split(paths: list[str], split: Split) -> list[str]:
    """The files of `split`. With None, all of them, which must not be of several splits."""
    shown = list(map(shown_url, paths))
    start = re.sub(r"[A-Za-z]*$", "", os.path.commonprefix(shown))  # noqa: RUF071
    names = [_HUB_PART.sub("", name.removeprefix(start)) for name in shown]
    splits = set(filter(None, map(split_of, names)))
    if split is None:
        declared = {_HUB_PART.sub("", os.path.basename(name)) for name in shown if _HUB_PART.search(name)}
        if len(splits) > 1 or (splits and len(declared) > 1):
            raise merged_error(f"{start}*", names, "To read several together, give split= a list")
        return paths
    if not splits:  # the part that they share may name it
        names = ["/".join(name.split("/")[-2:]) for name in shown]
    kept = set(chosen(names, split, f"{start}*"))
    return [path for path, name in zip(paths, names, strict=True) if name in kept]


def training_twin(path: str, depth: int = 3) -> str | None:
    """What is to training as `path` is to validation or testing: train.csv for val_b.csv, train/a for val/a."""
    parent, name = os.path.split(os.path.abspath(path))
    outer = training_twin(parent, depth - 1) if depth > 1 else None
    if split_of(name) in ("val", "test"):
        for folder in filter(None, (parent, outer)):
            with contextlib.suppress(PermissionError, FileNotFoundError, NotADirectoryError):
                twins = [each for each in sorted(os.listdir(folder)) if split_of(each) == "train"]
                if twins := [each for each in twins if set(other_words(each)) <= set(other_words(name))]:
                    digits = re.findall(r"\d+", name)  # those of a fold, or a year
                    best = max(twins, key=lambda each: (len(other_words(each)), re.findall(r"\d+", each) == digits))
                    return os.path.join(folder, best)
    return os.path.join(outer, name) if outer and os.path.exists(os.path.join(outer, name)) else None
