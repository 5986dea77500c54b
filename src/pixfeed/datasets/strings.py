"""Many file names in little memory."""

import itertools
import os
import sys
from array import array
from collections.abc import Iterable

import numpy as np

from pixfeed import _core
from pixfeed._util.checks import Array
from pixfeed._util.pickling import part

_ENCODING, _ERRORS = sys.getfilesystemencoding(), sys.getfilesystemencodeerrors()
_CHUNK = 65536


@part
class Strings:
    """A growing list of file names in one block of memory, each followed by a zero byte.

    One object for each name would take several times the memory, and be copied into every forked process.
    """

    def __init__(self, names: Iterable[str] = ()) -> None:
        self.data = bytearray()
        self._starts = array("q", [0])
        rest = iter(names)
        while chunk := list(itertools.islice(rest, _CHUNK)):
            if self.extend("\0".join(chunk) + "\0") != len(chunk):
                name = next(name for name in chunk if "\0" in name)
                raise ValueError(f"a file name cannot hold a zero byte, got {name!r}")

    def extend(self, names: str) -> int:
        """Adds names that are each followed by a zero, and returns their number."""
        block = os.fsencode(names)
        ends = (np.frombuffer(block, np.uint8) == 0).nonzero()[0]
        self._starts.frombytes(np.add(ends, len(self.data) + 1, dtype=np.int64).tobytes())
        self.data += block
        return len(ends)

    def __len__(self) -> int:
        return len(self._starts) - 1

    def __getitem__(self, index: int) -> str:
        return self.data[self._starts[index] : self._starts[index + 1] - 1].decode(_ENCODING, _ERRORS)

    def take(self, indices: Array, prefix: str = "", *, inside: "tuple[Strings, Array] | None" = None) -> list[str]:
        """The names at `indices`, each after `prefix` and then after the name of the folder that it is `inside`."""
        parts = [inside, (self, indices)] if inside else [(self, indices)]
        blocks = [(names.data, np.frombuffer(names._starts, np.int64), rows.astype(np.int64)) for names, rows in parts]
        return _core.take_names(os.fsencode(prefix), blocks)
