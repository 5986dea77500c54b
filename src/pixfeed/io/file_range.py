"""An encoded image inside a larger file, which the engine reads itself."""

from typing import NamedTuple


class FileRange(NamedTuple):
    path: str
    offset: int
    size: int
    name: str  # what to call it in an error
