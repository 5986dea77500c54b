"""Arrays that are yet to be made. A block knows its shape, and which picture goes where once memory is there."""

import functools
import itertools
import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from pixfeed._util.checks import Array, Size
from pixfeed.processors.pictures import Picture

Shape = tuple[int, ...]
UINT8, FLOAT32 = np.dtype(np.uint8), np.dtype(np.float32)

# The axes of a picture cut into patches, which may be grouped into squares:
#   Y, X  the row and column of the group      y, x  those of the patch within its group
#   i, j  those of the pixel within its patch  c     the channel      t  a repeat, which stands for a video's frame
AXES = "YyiXxjct"


class Write(NamedTuple):
    """`view` is (height, width, channels), or has the eight AXES."""

    picture: Picture
    view: Array


class Block:
    shape: Shape
    dtype: np.dtype[Any]
    holds_pixels = True

    def place(self, out: Array, writes: list[Write]) -> None:
        """Fills what is not a picture in `out`, which has this shape, and lists the rest in `writes`."""
        raise NotImplementedError


class Image(Block):
    """(channels, height, width)."""

    def __init__(self, picture: Picture, *, bgr: bool = False) -> None:
        if bgr and picture.channels not in (1, 3):
            picture.refuse(f"it has {picture.channels} channels and the processor expects 3; pass do_convert_rgb=True")
        self._picture, self._bgr = picture, bgr
        self.shape, self.dtype = (picture.channels, *picture.size), FLOAT32 if picture.floats else UINT8

    def place(self, out: Array, writes: list[Write]) -> None:
        writes.append(Write(self._picture, (out[::-1] if self._bgr else out).transpose(1, 2, 0)))


class Patches(Block):
    """A picture cut into patches. `layout` has a word of AXES for each axis of the result, as in "YX ijc".

    The axis t runs through `depth` frames, and the last frame is repeated to fill it. A video's further steps in time
    follow along the first axis.
    """

    def __init__(self, picture: Picture, patch: Size, layout: str, *, group: int = 1, depth: int = 1) -> None:
        height, width = picture.size
        if height % (patch[0] * group) or width % (patch[1] * group):
            picture.refuse(f"{picture.size} does not divide into squares of {group} by {group} patches of {patch}")
        self.grid, self.steps = (height // patch[0], width // patch[1]), -(-picture.origin.frames // depth)
        rows, columns = self.grid[0] // group, self.grid[1] // group
        lengths = self.steps, rows, group, patch[0], columns, group, patch[1], picture.channels, depth
        self.shape, self._split, self._order = _laid_out(layout, lengths)
        self._picture, self._depth, self.dtype = picture, depth, FLOAT32 if picture.floats else UINT8

    def place(self, out: Array, writes: list[Write]) -> None:
        steps = out.reshape(self._split).transpose(self._order)  # this only splits axes, so it never copies
        for number, frame in enumerate(frames := self._picture.frames()):
            step, at = divmod(number, self._depth)
            writes.append(Write(frame, steps[step, ..., at : None if frame is frames[-1] else at + 1]))


@functools.lru_cache(maxsize=1024)
def _laid_out(layout: str, lengths: Shape) -> tuple[Shape, Shape, Shape]:
    """The shape; the same with an axis for each letter; and where in that to find T, the step in time, and AXES."""
    words, length = f"T{layout}".split(), dict(zip(f"T{AXES}", lengths, strict=True))
    letters = list(dict.fromkeys("".join(words) + AXES))
    shape = tuple(math.prod(length[letter] for letter in word) for word in words)
    return shape, tuple(length[letter] for letter in letters), tuple(map(letters.index, f"T{AXES}"))


def tiles(picture: Picture, tile: Size) -> Patches:
    """(tiles, channels, height, width), row by row."""
    return Patches(picture, tile, "YX c i j")


def one(picture: Picture) -> Block:
    """As one tile."""
    return stack([Image(picture)])


class Ones(Block):
    """The part of a mask that marks what is not padding."""

    holds_pixels = False

    def __init__(self, shape: Shape, dtype: Any = np.int64) -> None:
        self.shape, self.dtype = shape, np.dtype(dtype)

    def place(self, out: Array, writes: list[Write]) -> None:
        out.fill(1)


class _Parts(Block):
    """Blocks, each at an index. Where one is smaller than its place, zeros fill the far end of each axis."""

    def __init__(self, shape: Shape, blocks: Sequence[Block], indices: Iterable[Any], floats: bool = False) -> None:
        self.shape, self._parts = shape, list(zip(indices, blocks, strict=False))
        self.dtype = FLOAT32 if floats or FLOAT32 in [block.dtype for block in blocks] else blocks[0].dtype
        self.holds_pixels = blocks[0].holds_pixels

    def place(self, out: Array, writes: list[Write]) -> None:
        for index, block in self._parts:
            room = out[index]
            block.place(room if room.shape == block.shape else _corner(room, block.shape), writes)


def _corner(room: Array, shape: Shape) -> Array:
    """The rest is set to zero."""
    for axis, length in enumerate(shape):
        if length < room.shape[axis]:
            before = (slice(None),) * axis
            room[(*before, slice(length, None))] = np.zeros((), room.dtype)
            room = room[(*before, slice(length))]
    return room


class Listed(list[Block]):
    """Runs of tiles, which are joined when tensors are asked for, and otherwise come as one list of tiles."""


def pad(block: Block, shape: Shape) -> Block:
    return block if block.shape == shape else _Parts(shape, [block], [...])


def nothing(like: Block) -> Block:
    """A prompt without images."""
    return _Parts((0, *like.shape[1:]), [like], [])


def stack(blocks: Sequence[Block], *, floats: bool = False) -> Block:
    """Along a new first axis, each padded to the largest. `floats` makes it float32 even if they are bytes."""
    return _Parts((len(blocks), *largest(blocks)), blocks, range(len(blocks)), floats)


def join(blocks: Sequence[Block], axis: int = 0) -> Block:
    """End to end along an axis that they have."""
    if len(blocks) == 1:
        return blocks[0]
    if len({(*block.shape[:axis], *block.shape[axis + 1 :]) for block in blocks}) > 1:
        shapes = sorted({block.shape for block in blocks})
        raise ValueError(f"the images give shapes that cannot be joined, {shapes}; convert grey ones to RGB")
    first, ends = blocks[0].shape, list(itertools.accumulate((block.shape[axis] for block in blocks), initial=0))
    indices = [(slice(None),) * axis + (slice(start, stop),) for start, stop in itertools.pairwise(ends)]
    return _Parts((*first[:axis], ends[-1], *first[axis + 1 :]), blocks, indices)


def stack_alike(blocks: Sequence[Block]) -> Block:
    """Without padding."""
    if not blocks:
        raise ValueError("every prompt must have an image for this processor, but one has none")
    if len(shapes := {block.shape for block in blocks}) > 1:
        raise ValueError(
            f"the images give different shapes, {sorted(shapes)}, which this processor does not pad; "
            "pass return_tensors=None for a list, or one image at a time"
        )
    return stack(blocks)


def largest(blocks: Sequence[Block]) -> Shape:
    return tuple(map(max, zip(*[block.shape for block in blocks], strict=True)))
