"""Decoded images kept in memory.

The first to arrive stay. Under a shuffle every image is as likely to come next, so evicting one would gain nothing.
"""

import os
import zlib
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field

import numpy as np

from pixfeed._checks import Array
from pixfeed.io.locks import lock_for
from pixfeed.io.source import OpenImage, Source

_BOOKKEEPING = 700  # bytes of Python objects around one cached array


@dataclass(slots=True)
class _Entry:
    name: str
    height: int
    width: int
    reducible: bool
    orientation: int
    scales: dict[int, Array] = field(default_factory=dict)  # by the factor that shrink_on_load chose


class ImageCache:
    """For one pipeline: its reading options and colour mode are part of what is kept."""

    def __init__(self, budget: int, open_source: Callable[[Source], OpenImage], channels: int, shrinks: bool) -> None:
        self._budget = self._free = budget
        self.is_full = False
        self._open, self._channels, self._shrinks = open_source, channels, shrinks
        self._entries: dict[Hashable, _Entry] = {}

    def whole_image(self, source: Source, index: int) -> Array | None:
        entry = self._entries.get(source if type(source) is str else _key(source, index))
        return entry.scales.get(1) if entry else None

    def open(self, source: Source, index: int) -> OpenImage:
        if (key := _key(source, index)) is None:
            return self._open(source)
        if entry := self._entries.get(key):
            return _Cached(self, key, entry, source, None)
        image = self._open(source)
        reducible = image.reducible and self._shrinks
        # An image that will not be kept is best left to the decoder, which can skip what lies outside the crop.
        if image.height * image.width * self._channels // (64 if reducible else 1) + _BOOKKEEPING > self._free:
            self.is_full = self._free < self._budget // 64  # one huge image must not close the cache to the rest
            return image
        entry = _Entry(image.name, image.height, image.width, reducible, image.orientation)
        return _Cached(self, key, entry, source, image)

    def _keep(self, key: Hashable, entry: _Entry, reduce: int, pixels: Array) -> None:
        if (cost := pixels.nbytes + _BOOKKEEPING) > self._free:
            return
        # A view may hold more memory than it shows, and a rotated one is slow to read.
        pixels = np.require(pixels, requirements=["C_CONTIGUOUS", "OWNDATA"])
        with lock_for(self):
            if cost <= self._free and reduce not in (scales := self._entries.setdefault(key, entry).scales):
                scales[reduce] = pixels
                self._free -= cost


class _Cached(OpenImage):
    def __init__(
        self, cache: ImageCache, key: Hashable, entry: _Entry, source: Source, opened: OpenImage | None
    ) -> None:
        self.name, self.height, self.width, self.reducible = entry.name, entry.height, entry.width, entry.reducible
        self.orientation = entry.orientation  # decides how a reduced decode lines up
        self._cache, self._key, self._entry, self._source, self._opened = cache, key, entry, source, opened

    def pixels(self, mode: str, reduce: int = 1) -> Array:
        if (pixels := self._entry.scales.get(reduce)) is None:
            pixels = (self._opened or self._cache._open(self._source)).pixels(mode, reduce)
            self._cache._keep(self._key, self._entry, reduce, pixels)
        return pixels


def _key(source: Source, index: int) -> Hashable | None:
    """Never the index alone: a dataset may give another source for it each time. Decoded sources are not kept."""
    if isinstance(source, str | os.PathLike):
        return os.fspath(source)
    if isinstance(source, bytes | bytearray):
        return index, len(source), zlib.crc32(source)
    return None
