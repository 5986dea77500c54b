"""Hasktorch's vision helpers, which work in integers throughout."""

from pixfeed._checks import Size
from pixfeed._core import Sampling
from pixfeed.ops.conventions.base import NEVER, Convention, Resampling

HASKTORCH = Convention({"nearest": NEVER}, lambda _: Resampling(Sampling.hasktorch_nearest), "floor", "divide")


def letterbox(source: Size, target: Size) -> tuple[Size, Size, tuple[int, int]]:
    """The picture's size, its (top, left) in the target, and the (source, output) lengths that scale both axes."""
    (source_height, source_width), (height, width) = source, target
    if source_width * height // source_height > width:
        rows, top = _other_axis(source_height, height, source_width, width)
        return (rows, width), (top, 0), (source_width, width)
    columns, left = _other_axis(source_width, width, source_height, height)
    return (height, columns), (0, left), (source_height, height)


def _other_axis(length: int, room: int, before: int, after: int) -> tuple[int, int]:
    offset = max(room - length * after // before, 0) // 2
    return min(room - 2 * offset, -(-length * after // before)), offset
