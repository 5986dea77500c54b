"""Pickles name only public classes, so that the modules behind them are free to move."""

from collections.abc import Callable
from typing import TypeVar

_Class = TypeVar("_Class", bound=type)


def public(module: str = "pixfeed") -> Callable[[_Class], _Class]:
    """Makes a class give `module`, which must export it, as its home."""

    def rename(kind: _Class) -> _Class:
        kind.__module__ = module
        return kind

    return rename
