"""Albumentations' transforms that cut holes in the image."""

from typing import Annotated

from pixfeed.steps.albumentations.base import Transform
from pixfeed.steps.fields import Fill, Range, Share, colour_or, integer, number, pair, span

_MOST_HOLES = 100_000
_Fill = Annotated[float | tuple[float, ...] | str, colour_or("random", "random_uniform")]


class CoarseDropout(Transform):
    """Fill random rectangles. Their sides are shares of the image's, or pixels if `hole_height_range` reaches 1.

    `fill` is a colour, "random" (noise) or "random_uniform" (a colour for each hole). Masks change only with a
    `fill_mask`. A box shrinks to what is left of it, and a keypoint in a hole is hidden.
    """

    num_holes_range: Annotated[tuple[int, int], span(1, _MOST_HOLES, whole=True)] = (1, 2)
    hole_height_range: Annotated[Range, span(0)] = (0.1, 0.2)
    hole_width_range: Annotated[Range, span(0)] = (0.1, 0.2)
    fill: _Fill = 0
    fill_mask: Fill | None = None
    p: Share = 0.5

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.hole_height_range[1] < 1 < self.hole_width_range[1]:
            raise ValueError(
                f"hole_width_range must be shares of the width, as hole_height_range is, got {self.hole_width_range}"
            )


class GridDropout(Transform):
    """Fill `ratio` of each side of every cell in a grid. The fills and the targets are as in CoarseDropout.

    The grid has `holes_number_xy` rows and columns, or cells of a size from `unit_size_range`, or is about 10 by 10.
    """

    ratio: Annotated[float, number(1e-9, 1)] = 0.5
    random_offset: bool = True
    unit_size_range: Annotated[tuple[int, int], span(2, whole=True)] | None = None
    holes_number_xy: Annotated[tuple[int, int], pair(integer(1))] | None = None
    shift_xy: Annotated[tuple[int, int], pair(integer(0))] = (0, 0)
    fill: _Fill = 0
    fill_mask: Fill | None = None
    p: Share = 0.5
