"""Finding the way back into a file whose structure has been lost."""

import re
from typing import BinaryIO

_BLOCK = 4096
_LONGEST_MARKER = 4


def find(file: BinaryIO, marker: re.Pattern[bytes], position: int) -> int:
    """Where `marker` next starts, or -1."""
    while True:
        file.seek(position)
        block = file.read(_BLOCK)
        if found := marker.search(block):
            return position + found.start()
        if len(block) < _BLOCK:
            return -1
        position += _BLOCK - _LONGEST_MARKER
