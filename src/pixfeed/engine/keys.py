"""Random numbers as a pure function of (seed, epoch, index).

The generator is SHAKE-128 of that counter, so results depend on no thread, timing or library version.
Stored loader states rely on these streams: they must never change. The steps' draws are in csrc/plan/draws.h.
"""

import os
from typing import Any, NamedTuple

import numpy as np

from pixfeed._util import checks

MOST = 2**63 - 1  # of an epoch or an index


class Key(NamedTuple):
    """What a sample's draws are a function of. csrc/plan/draws.h has the same struct."""

    seed: int = 0
    epoch: int = 0
    index: int = 0  # type: ignore[assignment]  # a sample that is repeated within an epoch takes one past the dataset's
    view: int = 0


def resolve_seed(seed: Any) -> int:
    """The checked value of a `seed` argument. None draws from the operating system, so forks differ."""
    return int.from_bytes(os.urandom(8)) if seed is None else checks.integer("seed", seed)


def random_words(key: tuple[int, ...], purpose: str, count: int) -> "np.typing.NDArray[np.uint64]":
    """`count` uniform 64-bit words. Each purpose has its own stream."""
    import hashlib  # slow to load, and a plain pipeline never gets here

    stream = hashlib.shake_128(f"{purpose},{key[0]},{key[1]},{key[2]}".encode())
    return np.frombuffer(stream.digest(8 * count), "<u8")
