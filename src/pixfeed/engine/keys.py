"""Random numbers as a pure function of (seed, epoch, index).

The generator is SHAKE-128 of that counter, so results depend on no thread, timing or library version.
Stored loader states rely on these streams: they must never change. The steps' draws are in csrc/plan/draws.h.
"""

import hashlib
import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pixfeed._util import checks

Key = tuple[int, int, int]  # (seed, epoch, index)


def resolve_seed(seed: Any) -> int:
    """The checked value of a `seed` argument. None draws from the operating system, so forks differ."""
    return int.from_bytes(os.urandom(8)) if seed is None else checks.integer("seed", seed)


def random_words(key: Key, purpose: str, count: int) -> NDArray[np.uint64]:
    """`count` uniform 64-bit words. Each purpose has its own stream."""
    stream = hashlib.shake_128(f"{purpose},{key[0]},{key[1]},{key[2]}".encode())
    return np.frombuffer(stream.digest(8 * count), "<u8")
