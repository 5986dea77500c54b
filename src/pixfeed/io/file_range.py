"""An encoded image inside a larger file, which the engine reads itself."""

from typing import NamedTuple

from pixfeed.io.failures import cut_short


class FileRange(NamedTuple):
    path: str
    offset: int
    size: int
    name: str  # what to call it in an error

    def load(self) -> bytes:
        with open(self.path, "rb") as file:
            is_there = self.offset + self.size <= file.seek(0, 2)
            file.seek(self.offset)
            if not is_there or len(data := file.read(self.size)) < self.size:
                raise cut_short("the file that holds it ends before it does")
        return data
