"""Random numbers as a pure function of (seed, epoch, index).

The generator is SHAKE-128 of that counter, so results depend on no thread, timing or library version.
Stored loader states rely on these streams: they must never change.
"""

import hashlib
import os
import struct
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pixfeed import _checks

Key = tuple[int, int, int]  # (seed, epoch, index)

_BLOCK = struct.Struct("<16Q")


def resolve_seed(seed: Any) -> int:
    """The checked value of a `seed` argument. None draws from the operating system, so forks differ."""
    return int.from_bytes(os.urandom(8)) if seed is None else _checks.integer("seed", seed)


def _stream(key: Key, purpose: str, length: int) -> bytes:
    return hashlib.shake_128(f"{purpose},{key[0]},{key[1]},{key[2]}".encode()).digest(length)


def random_words(key: Key, purpose: str, count: int) -> NDArray[np.uint64]:
    """`count` uniform 64-bit words. Each purpose has its own stream."""
    return np.frombuffer(_stream(key, purpose, 8 * count), "<u8")


class Draws:
    """One sample's random numbers, in the order that its steps ask for them."""

    __slots__ = ("_blocks", "_key", "_words")

    def __init__(self, key: Key) -> None:
        self._key = key
        self._blocks = 0
        self._words: list[int] = []

    def word(self) -> int:
        if not self._words:
            self._words = list(_BLOCK.unpack(_stream(self._key, f"sample {self._blocks}", _BLOCK.size)))
            self._blocks += 1
        return self._words.pop()

    def uniform(self, low: float = 0.0, high: float = 1.0) -> float:
        return low + (high - low) * (self.word() >> 11) * 2.0**-53

    def below(self, count: int) -> int:
        return self.word() * count >> 64
