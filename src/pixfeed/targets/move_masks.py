"""Masks follow a list of moves, by nearest neighbour unless a step has its own rules for them."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pixfeed._util.checks import Array, Size
from pixfeed.ops.following import followed
from pixfeed.ops.moves import Framed, Move, Remapped, Warped, pixel_moves


def move_mask(mask: Array, moves: Sequence[Move], fill: Any, *, y_axis: int = 0, forward: bool = True) -> Array:
    """A new array, whatever the steps' own rules for masks. Constant padding gets `fill`.

    The mask's rows are on `y_axis` and its columns on the next.
    """
    plain = pixel_moves(moves)
    return followed(mask, plain if forward else [move.undone() for move in reversed(plain)], fill, y_axis=y_axis)


def picture_mask(size: Size, moves: Sequence[Move]) -> NDArray[np.bool_]:
    """True where the output shows the source, and False on padding, copied or constant."""
    rest = [
        move._replace(mode="constant") if isinstance(move, Framed | Remapped) else move
        for move in itertools.dropwhile(lambda move: not may_pad(move), moves)
    ]
    return move_mask(np.ones(rest[0].before if rest else moves[-1].after if moves else size, bool), rest, False)


def may_pad(move: Move) -> bool:
    if not isinstance(move, Framed):
        return isinstance(move, Warped | Remapped)
    sides = zip(move.offset, move.before, move.after, strict=True)
    return not all(0 <= start <= room - length for start, room, length in sides)
