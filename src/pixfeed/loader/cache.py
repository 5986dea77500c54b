"""Decoded images kept in memory.

The first to arrive stay. Under a shuffle every image is as likely to come next, so evicting one would gain nothing.
"""

import os
import zlib
from collections.abc import Hashable
from typing import Any

import numpy as np

from pixfeed._util.checks import Size
from pixfeed.engine.engine import UNFETCHED, Decoded, Reader
from pixfeed.io.file_range import FileRange
from pixfeed.io.locks import lock_for

_BOOKKEEPING = 700  # bytes of Python objects around one cached array


class ImageCache:
    """For one pipeline: its reading options and colour mode are part of what is kept."""

    def __init__(self, budget: int, reader: Reader) -> None:
        self._budget = self._free = budget
        self._is_full = False
        self._reader = reader
        self._whole: dict[Hashable, Decoded] = {}
        # Under shrink_on_load, the scale depends on the sample's draws.
        self._headers: dict[Hashable, tuple[Size, int]] = {}
        self._reduced: dict[tuple[Hashable, int], Decoded] = {}

    def substitute(self, sources: list[Any]) -> list[Any]:
        """A batch's sources, with what is known at a glance put in. The rest are to go through `get`."""
        if not set(map(type, sources)) <= {str, FileRange}:
            return [UNFETCHED] * len(sources)
        missing = sources if self._is_full and not self._headers else [UNFETCHED] * len(sources)
        return list(map(self._whole.get, sources, missing))

    def get(self, source: Any, index: int, name: str, draws_key: str) -> Any:
        """Its pixels if they are kept or can be, and otherwise a source for the engine to decode."""
        if (key := _key(source, index)) is None:
            return source
        if found := self._whole.get(key):
            return found
        reader, header = self._reader, self._headers.get(key)
        if header and (found := self._reduced.get((key, reader.reduction(*header, draws_key)))):
            return found
        if self._is_full:
            return source
        image = reader.open(data := reader.load(source, name), name)
        # An image that will not be kept is best left to the decoder, which can skip what lies outside the crop.
        pixel_bytes = image.bands * image.dtype.itemsize if reader.mode == "native" else reader.first.channels
        least = image.height * image.width * pixel_bytes // (64 if reader.shrinkable(image) else 1)
        if least + _BOOKKEEPING > self._free:
            self._is_full = self._free < self._budget // 64  # one huge image must not close the cache to the rest
            return data
        return self._keep(key, reader.decode(image, draws_key)._replace(name=""), draws_key)

    def _keep(self, key: Hashable, image: Decoded, draws_key: str) -> Decoded:
        if (cost := image.pixels.nbytes + _BOOKKEEPING) > self._free:
            return image
        # A view may hold more memory than it shows, and a rotated one is slow to read.
        image = image._replace(pixels=np.require(image.pixels, requirements=["C_CONTIGUOUS", "OWNDATA"]))
        images: dict[Any, Decoded] = self._reduced if image.shrinkable else self._whole
        place = (key, self._reader.reduction(image.size, image.shrinkable, draws_key)) if image.shrinkable else key
        with lock_for(self):
            if cost <= self._free and place not in images:
                images[place] = image
                self._free -= cost
                if image.shrinkable:
                    self._headers[key] = image.size, image.shrinkable
        return image


def _key(source: Any, index: int) -> Hashable | None:
    """Never the index alone: a dataset may give another source for it each time. Decoded sources are not kept."""
    if isinstance(source, str | os.PathLike):
        return os.fspath(source)
    if isinstance(source, bytes | bytearray | memoryview):
        return index, len(source), zlib.crc32(source)
    return source if isinstance(source, FileRange) else None
