"""How the picture moves at each step, for mapping coordinates. Each move names the size before it and the size after.

Coordinates are continuous: pixel (0, 0) covers 0..1 on both axes.
"""

from typing import NamedTuple

from pixfeed._core import Sampling
from pixfeed._util.checks import Size

Matrix = tuple[float, float, float, float, float, float]


class Affine(NamedTuple):
    """With `matrix` as (a, b, c, d, e, f), takes (x, y) to (a x + b y + c, d x + e y + f), each over its divisor.

    Dividing last keeps a resize exact where it can be: the far edge lands on the far edge.
    """

    matrix: Matrix
    divisors: tuple[float, float] = (1, 1)


class Scaled(NamedTuple):
    before: Size
    after: Size
    ratios: tuple[Size, Size]  # for each axis: (source length, output length)
    nearest: Sampling  # for Geometry's masks: the resize's own rule, or Pillow's where it blends
    for_target: Sampling | None = None  # the convention's rule, where that is another

    def affine(self, forward: bool) -> Affine:
        (y_from, y_to), (x_from, x_to) = (ratio if forward else ratio[::-1] for ratio in self.ratios)
        return Affine((x_to, 0, 0, 0, y_to, 0), (x_from, y_from))


class Framed(NamedTuple):
    """A crop, a padding, or some of each."""

    before: Size
    after: Size
    offset: Size  # (top, left) of the output, in the source
    mode: str  # what is put where the output reaches outside: "constant", "edge" or "reflect"

    def affine(self, forward: bool) -> Affine:
        sign = -1 if forward else 1
        return Affine((1, 0, sign * self.offset[1], 0, 1, sign * self.offset[0]))


class Mirrored(NamedTuple):
    before: Size
    after: Size
    axis: int = 1  # 1 exchanges left and right, 0 top and bottom

    def affine(self, forward: bool) -> Affine:
        height, width = self.after
        return Affine((-1, 0, width, 0, 1, 0) if self.axis else (1, 0, 0, 0, -1, height))


class Warped(NamedTuple):
    before: Size
    after: Size
    matrix: Matrix  # from output to source, as Pillow's Image.transform takes it

    def affine(self, forward: bool) -> Affine:
        if not forward:
            return Affine(self.matrix)
        a, b, c, d, e, f = self.matrix
        determinant = a * e - b * d
        return Affine((e, -b, b * f - c * e, -d, a, c * d - a * f), (determinant, determinant))


class Dropped(NamedTuple):
    """Moves nothing, but takes objects out of the target."""

    before: Size
    after: Size
    objects: tuple[int, ...]  # their rows

    def affine(self, forward: bool) -> Affine:
        return Affine((1, 0, 0, 0, 1, 0))


Move = Scaled | Framed | Mirrored | Warped | Dropped
