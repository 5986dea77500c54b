"""Telling from a file's or folder's name which split of a dataset it is."""

import re

_SPELLINGS = {
    "train": ("train", "training", "trainval"),
    "val": ("val", "valid", "validation", "validate", "dev", "eval", "evaluation", "minival"),
    "test": ("test", "testing"),
}
_SPLIT_OF_WORD = {
    word + ending: split for split, words in _SPELLINGS.items() for word in words for ending in ("", "set")
}
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")


def split_of(name: str) -> str | None:
    """ "train", "val" or "test" if a word of the name spells one, as in train2017, seg_test or valid-0001.tar.

    The last such word counts. One name proves nothing, as a class may be called "train": compare it with its siblings.
    """
    return next(filter(None, (_SPLIT_OF_WORD.get(word.lower()) for word in reversed(_WORD.findall(name)))), None)
