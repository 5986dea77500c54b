"""Decoded images kept in memory.

The first to arrive stay. Under a shuffle every image is as likely to come next, so evicting one would gain nothing.
"""

import zlib
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from pixfeed._util.checks import Size
from pixfeed._util.locks import lock_for
from pixfeed.engine.engine import Entry
from pixfeed.engine.keys import Key
from pixfeed.engine.sources import Decoded
from pixfeed.io.sources.file_range import FileRange
from pixfeed.io.sources.source import resolve

_BOOKKEEPING = 700  # bytes of Python objects around one cached array


class ImageCache:
    """For one engine's entries: their reading options and colour modes are part of what is kept."""

    def __init__(self, budget: int, entries: Sequence[Entry]) -> None:
        self._budget = self._free = budget
        self._is_full = False
        self._readers = [entry.reader for entry in entries]
        self._whole: list[dict[Hashable, Decoded]] = [{} for _ in entries]
        # Under shrink_on_load, the scale depends on the sample's draws.
        self._headers: dict[tuple[int, Hashable], tuple[Size, int]] = {}
        self._reduced: dict[tuple[int, Hashable, int], Decoded] = {}

    def serves(self, entries: Sequence[Entry]) -> bool:
        """Whether another engine can go on with this cache."""
        pairs = zip(self._readers, entries, strict=False)
        is_alike = all(reader.decodes_like(entry.reader) and not reader.first.shrinks for reader, entry in pairs)
        return is_alike and len(entries) == len(self._readers)

    def known(self, sources: list[Any]) -> list[Any]:
        """A batch's sources, with what is known at a glance put in. The rest are None, and are to go through `get`."""
        if len(self._readers) > 1 or not set(map(type, sources)) <= {str, FileRange}:
            return [None] * len(sources)
        missing = sources if self._is_full and not self._headers else [None] * len(sources)
        return list(map(self._whole[0].get, sources, missing))

    def get(self, entry: int, source: Any, index: int, name: str, draws: Key) -> Any:
        """Its pixels if they are kept or can be, and otherwise a source for the engine to decode."""
        if (key := _key(source, index)) is None:
            return source
        if found := self._whole[entry].get(key):
            return found
        reader, header = self._readers[entry], self._headers.get((entry, key))
        if header and (found := self._reduced.get((entry, key, reader.reduction(*header, draws)))):
            return found
        if self._is_full:
            return source
        data = reader.encoded_bytes(resolve(source, name=name))
        image = reader.open(resolve(data, name=name))
        # An image that will not be kept is best left to the decoder, which can skip what lies outside the crop.
        pixel_bytes = image.bands * image.dtype.itemsize if reader.mode == "native" else reader.first.channels
        least = image.height * image.width * pixel_bytes // (64 if reader.shrinkable(image) else 1)
        if least + _BOOKKEEPING > self._free:
            self._is_full = self._free < self._budget // 64  # one huge image must not close the cache to the rest
            return data
        return self._keep(entry, key, reader.decode(image, draws)._replace(name=""), draws)

    def _keep(self, entry: int, key: Hashable, image: Decoded, draws: Key) -> Any:
        if (cost := image.pixels.nbytes + _BOOKKEEPING) > self._free:
            return image
        # A view may hold more memory than it shows, and a rotated one is slow to read.
        image = image._replace(pixels=np.require(image.pixels, requirements=["C_CONTIGUOUS", "OWNDATA"]))
        images: dict[Any, Decoded] = self._reduced if image.shrinkable else self._whole[entry]
        reduction = self._readers[entry].reduction(image.size, image.shrinkable, draws)
        place = (entry, key, reduction) if image.shrinkable else key
        with lock_for(self):
            if cost <= self._free and place not in images:
                images[place] = image
                self._free -= cost
                if image.shrinkable:
                    self._headers[entry, key] = image.size, image.shrinkable
        return image


def _key(source: Any, index: int) -> Hashable | None:
    """Never the index alone: a dataset may give another source for it each time. Decoded sources are not kept."""
    if isinstance(source, bytes | bytearray | memoryview):
        return index, len(source), zlib.crc32(source)
    return source if isinstance(source, str | FileRange) else None
