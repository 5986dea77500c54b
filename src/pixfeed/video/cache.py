"""The indexes and open files that are kept between reads. Both are bounded, and the least recently used go first."""

import collections
import os
import threading
from collections.abc import Hashable
from typing import Generic, TypeVar

from pixfeed.video.decoder import Decoder
from pixfeed.video.index import Index

_T = TypeVar("_T")


class Cache(Generic[_T]):
    """Holds values whose costs add up to at most `budget`, or else only the newest. A key may have several."""

    def __init__(self, budget: int) -> None:
        self._budget = budget
        self.clear()

    def clear(self) -> None:
        self._lock, self._process, self._total = threading.Lock(), os.getpid(), 0
        self._entries: collections.OrderedDict[Hashable, list[tuple[_T, int]]] = collections.OrderedDict()

    def get(self, key: Hashable, *, remove: bool = False) -> _T | None:
        if self._process != os.getpid():  # after a fork, open files share their positions with the parent's
            self.clear()
        with self._lock:
            if key not in self._entries:
                return None
            self._entries.move_to_end(key)
            return self._remove(key, -1) if remove else self._entries[key][-1][0]

    def put(self, key: Hashable, value: _T, cost: int) -> None:
        dropped = []  # closed once the lock is free
        with self._lock:
            while self._entries and self._total + cost > self._budget:
                dropped.append(self._remove(next(iter(self._entries)), 0))
            self._entries.setdefault(key, []).append((value, cost))
            self._total += cost

    def _remove(self, key: Hashable, place: int) -> _T:
        value, cost = self._entries[key].pop(place)
        self._total -= cost
        if not self._entries[key]:
            del self._entries[key]
        return value


# A decoder holds several frames, so it costs its frames' pixels. The least cost bounds the number of open files.
DECODER_PIXELS, MOST_OPEN_FILES = 2**24, 32

indexes: Cache[Index] = Cache(2**26)  # bytes
decoders: Cache[Decoder] = Cache(DECODER_PIXELS)
