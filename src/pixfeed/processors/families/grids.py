"""How models that take tiles choose their grid. A grid is (rows, columns)."""

import functools
import math
from collections.abc import Callable, Sequence

from pixfeed._util.checks import Size

MOST_TILES = 1024


@functools.lru_cache(maxsize=64)
def all_grids(least: int, most: int, longest: int = MOST_TILES) -> tuple[Size, ...]:
    """By number of tiles, then of columns. This order settles ties."""
    grids = [(count // across, across) for count in range(least, most + 1) for across in _divisors(count)]
    return tuple(grid for grid in grids if max(grid) <= longest)


def _divisors(number: int) -> list[int]:
    return [each for each in range(1, number + 1) if number % each == 0]


def covered(grid: Size, tile: Size) -> Size:
    return grid[0] * tile[0], grid[1] * tile[1]


def nearest_shape(size: Size, tile: Size, grids: Sequence[Size]) -> Size:
    """InternVL's choice: the nearest aspect ratio, and of those the largest that the image fills more than half of."""
    aspect, area = size[1] / size[0], size[0] * size[1]
    best, least = (1, 1), math.inf
    for rows, columns in grids:
        distance = abs(aspect - columns / rows)
        if distance < least or (distance == least and 2 * area > rows * columns * tile[0] * tile[1]):
            best, least = (rows, columns), distance
    return best


def least_scaling(size: Size, side: int, grids: Sequence[Size]) -> Size:
    """The first grid that enlarges the image least or, if all shrink it, that shrinks it least."""

    def cost(grid: Size) -> tuple[bool, float]:
        scale = min(grid[0] * side / size[0], grid[1] * side / size[1])
        return (False, scale) if scale >= 1 else (True, -scale)

    return min(grids, key=cost)


def most_detail(size: Size, canvases: Sequence[Size]) -> Size:
    """LLaVA-NeXT's choice of canvas: the one that keeps most of the image's pixels, and of those the smallest."""
    height, width = size

    def cost(canvas: Size) -> tuple[int, int]:
        scale = min(canvas[0] / height, canvas[1] / width)
        return -min(int(height * scale) * int(width * scale), height * width), canvas[0] * canvas[1]

    return min(canvases, key=cost)


def fitted(size: Size, canvas: Size, rounding: Callable[[float], int]) -> Size:
    """As large as fits on the canvas, keeping its shape."""
    down, across = canvas[0] / size[0], canvas[1] / size[1]
    if across < down:
        return min(rounding(size[0] * across), canvas[0]), canvas[1]
    return canvas[0], min(rounding(size[1] * down), canvas[1])


def fewest_covering(size: Size, side: int, grids: Sequence[Size]) -> Size:
    """Ovis's choice: the fewest tiles that keep over 90% of the pixels. It scores each grid with its axes exchanged."""

    def kept(grid: Size) -> float:
        heights, widths = (
            [length // count] * (count - 1) + [length - length // count * (count - 1)]
            for length, count in zip(size, grid[::-1], strict=True)
        )
        cells = [sorted((height, width)) for height in heights for width in widths]
        return sum(side * (short / long * side) if long > side else short * long for short, long in cells) / math.prod(
            size
        )

    shares = {grid: kept(grid) for grid in grids}
    enough = [grid for grid in grids if shares[grid] > 0.9]
    if enough:
        return min(enough, key=lambda grid: (math.prod(grid), -shares[grid]))
    return max(grids, key=shares.__getitem__)


def slice_grid(size: Size, side: int, most: int) -> Size | None:
    """MiniCPM's choice: about as many slices as the image has area for, nearest in shape. None for a small image."""
    ideal = min(math.ceil(size[0] * size[1] / side**2), most)
    if ideal <= 1:
        return None
    shape = math.log(size[1] / size[0])
    grids = all_grids(max(ideal - 1, 2), min(ideal + 1, most))
    return min(grids, key=lambda grid: (abs(shape - math.log(grid[1] / grid[0])), -grid[0]))
