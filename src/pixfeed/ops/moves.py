"""How the picture moves at each step, for mapping coordinates. Each move names the size before it and the size after.

Coordinates are continuous: pixel (0, 0) covers 0..1 on both axes. csrc/plan/objects.cpp maps them to the output or
back, and `undone` is the move that takes a mask back.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from pixfeed._core import Sampling
from pixfeed._util.checks import Size

Matrix = tuple[float, float, float, float, float, float]


class Scaled(NamedTuple):
    before: Size
    after: Size
    ratios: tuple[Size, Size]  # for each axis: (source length, output length)
    nearest: Sampling  # for Geometry's masks: the resize's own rule, or Pillow's where it blends
    for_target: Sampling | None = None  # the convention's rule, where that is another

    def undone(self) -> "Scaled":
        return Scaled(self.after, self.before, (self.ratios[0][::-1], self.ratios[1][::-1]), Sampling.pillow_nearest)


class Framed(NamedTuple):
    """A crop, a padding, or some of each."""

    before: Size
    after: Size
    offset: Size  # (top, left) of the output, in the source
    mode: str  # what is put where the output reaches outside: a PadMode

    def undone(self) -> "Framed":
        return Framed(self.after, self.before, (-self.offset[0], -self.offset[1]), "constant")


class Mirrored(NamedTuple):
    before: Size
    after: Size
    axis: int = 1  # 1 exchanges left and right, 0 top and bottom

    def undone(self) -> "Mirrored":
        return self


class Transposed(NamedTuple):
    before: Size
    after: Size

    def undone(self) -> "Transposed":
        return Transposed(self.after, self.before)


class Warped(NamedTuple):
    """One of Pillow's warps."""

    before: Size
    after: Size
    matrix: Matrix  # from output to source, as Pillow's Image.transform takes it

    def undone(self) -> "Warped":
        a, b, c, d, e, f = self.matrix
        a, b, c, d, e, f = np.divide((e, -b, b * f - c * e, -d, a, c * d - a * f), a * e - b * d).tolist()
        return Warped(self.after, self.before, (a, b, c, d, e, f))


class Remapped(NamedTuple):
    """One of OpenCV's warps, as csrc/kernels/remap/mapping.h describes it, with pixel centres at whole numbers."""

    before: Size
    after: Size
    kind: str  # "affine", "perspective", "lens" or "fields"
    terms: tuple[float, ...]
    mode: str
    fields: tuple[tuple[bytes, bytes, bytes, bool], ...] = ()

    @property
    def is_matrix(self) -> bool:
        return self.kind in ("affine", "perspective")

    def undone(self) -> "Remapped":
        if not self.is_matrix:
            raise ValueError("a mask cannot be taken back through a distortion, which may fold the picture over")
        terms = np.linalg.inv(np.reshape(self.terms, (3, 3))).ravel().tolist()
        return Remapped(self.after, self.before, self.kind, tuple(terms), "constant")


class Grouped(NamedTuple):
    """Moves nothing. One of Albumentations' transforms makes the next moves, and has its own rules for annotations."""

    before: Size
    after: Size
    length: int  # how many moves
    mask_interpolation: str = "nearest"
    mask_fill: tuple[float, ...] = ()  # empty if the transform fills nothing
    point_scale: float = 0  # of a keypoint's size; 0 leaves it to the moves
    point_turn: float = 0  # is added to a keypoint's angle
    box_matrix: tuple[float, ...] = ()  # 3x3, from source to output, where boxes have a matrix of their own
    method: str = ""  # its rotate_method or keypoint_remapping_method


class BoxRules(NamedTuple):
    """Moves nothing. From here on, boxes that fail these rules of Albumentations' BboxParams are dropped."""

    before: Size
    after: Size
    min_area: float = 0
    min_visibility: float = 0
    min_width: float = 0
    min_height: float = 0
    max_accept_ratio: float = np.inf
    check_each_transform: float = True


class Dropped(NamedTuple):
    """Moves nothing, but takes objects out of the target."""

    before: Size
    after: Size
    objects: tuple[int, ...]  # their rows


class Holes(NamedTuple):
    """Moves nothing, but covers parts of the picture. It is the one move of a Grouped."""

    before: Size
    after: Size
    boxes: tuple[tuple[int, int, int, int], ...]
    fills_masks: bool  # with the group's mask_fill


PixelMove = Scaled | Framed | Mirrored | Transposed | Warped | Remapped
Move = PixelMove | Grouped | BoxRules | Dropped | Holes


def pixel_moves(moves: Sequence[Move]) -> list[PixelMove]:
    return [move for move in moves if isinstance(move, PixelMove)]


def in_groups(moves: Sequence[Move]) -> Iterator[tuple[Grouped | None, Sequence[Move]]]:
    """Each Grouped with its moves, and each other move alone."""
    place = 0
    while place < len(moves):
        move = moves[place]
        length = move.length if isinstance(move, Grouped) else 0
        yield (move, moves[place + 1 : place + 1 + length]) if isinstance(move, Grouped) else (None, [move])
        place += 1 + length
