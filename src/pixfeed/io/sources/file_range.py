"""An encoded image inside a larger file, which the core reads itself."""

import os
from collections.abc import Callable
from typing import NamedTuple

from pixfeed.io.failures import cut_short

Identity = tuple[int, int, int, int]


def identity_of(status: os.stat_result) -> Identity:
    """What changes when a file is replaced or written to. csrc/batch/source.cpp compares the same.

    Only the last part shows a write that restored the file's date, but a new mode, owner or link changes it too.
    """
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def replaced(name: str) -> ValueError:
    """Not a DecodeError: every other sample of the file is wrong too, so skipping one would not help."""
    return ValueError(f"{name}: it was replaced after the dataset was opened, or changed; open it again")


class FileRange(NamedTuple):
    path: str
    offset: int
    size: int
    name: str  # what to call it in an error
    identity: Identity | None = None  # that the file must still have
    recheck: Callable[[os.stat_result], None] | None = None  # if it has another: raises unless the contents still fit

    def load(self) -> bytes:
        with open(self.path, "rb") as file:
            is_there = self.offset + self.size <= file.seek(0, 2)
            file.seek(self.offset)
            data = file.read(self.size) if is_there else b""
            if self.identity not in (None, identity_of(status := os.fstat(file.fileno()))):
                if not self.recheck:
                    raise replaced(self.path)
                self.recheck(status)
        if len(data) < self.size:
            raise cut_short("the file that holds it ends before it does")
        return data
