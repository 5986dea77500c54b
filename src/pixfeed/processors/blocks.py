"""Arrays that are yet to be made. A block knows its shape, and which picture goes where once memory is there."""

import math
from collections.abc import Sequence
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
    """A picture cut into patches. `layout` has a word of AXES for each axis of the result, as in "YX ijc"."""

    def __init__(self, picture: Picture, patch: Size, layout: str, *, group: int = 1, frames: int = 1) -> None:
        height, width = picture.size
        if height % (patch[0] * group) or width % (patch[1] * group):
            picture.refuse(f"{picture.size} does not divide into squares of {group} by {group} patches of {patch}")
        self.grid = height // patch[0], width // patch[1]
        rows, columns = self.grid[0] // group, self.grid[1] // group
        counts = rows, group, patch[0], columns, group, patch[1], picture.channels, frames
        lengths = dict(zip(AXES, counts, strict=True))
        order = layout.replace(" ", "")
        order += "".join(axis for axis in AXES if axis not in order)
        self._picture, self._lengths, self._order = picture, [lengths[axis] for axis in order], order
        self.shape = tuple(math.prod([lengths[axis] for axis in word]) for word in layout.split())
        self.dtype = FLOAT32 if picture.floats else UINT8

    def place(self, out: Array, writes: list[Write]) -> None:
        view = out.reshape(self._lengths)  # this only splits axes, so it never copies
        writes.append(Write(self._picture, view.transpose([self._order.index(axis) for axis in AXES])))


class Tubes(Patches):
    """Patches whose axis t runs through these frames of a video."""

    def __init__(self, frames: Sequence[Picture], patch: Size, layout: str, *, group: int = 1) -> None:
        super().__init__(frames[0], patch, layout, group=group, frames=len(frames))
        self._frames = frames

    def place(self, out: Array, writes: list[Write]) -> None:
        super().place(out, writes)
        view = writes.pop().view
        writes += [Write(frame, view[..., at : at + 1]) for at, frame in enumerate(self._frames)]


def tiles(picture: Picture, tile: Size) -> Patches:
    """(tiles, channels, height, width), row by row."""
    return Patches(picture, tile, "YX c i j")


class Ones(Block):
    """The part of a mask that marks what is not padding."""

    holds_pixels = False

    def __init__(self, shape: Shape, dtype: Any = np.int64) -> None:
        self.shape, self.dtype = shape, np.dtype(dtype)

    def place(self, out: Array, writes: list[Write]) -> None:
        out.fill(1)


class Padded(Block):
    """A block with zeros at the far end of each axis, up to `shape`."""

    def __init__(self, block: Block, shape: Shape) -> None:
        self._block, self.shape, self.dtype, self.holds_pixels = block, shape, block.dtype, block.holds_pixels

    def place(self, out: Array, writes: list[Write]) -> None:
        for axis, length in enumerate(self._block.shape):
            if length < self.shape[axis]:
                before = (slice(None),) * axis
                out[(*before, slice(length, None))] = np.zeros((), out.dtype)
                out = out[(*before, slice(length))]
        self._block.place(out, writes)


class Stack(Block):
    """Blocks along a new first axis, each padded to the largest."""

    def __init__(self, blocks: Sequence[Block], *, dtype: np.dtype[Any] | None = None) -> None:
        shape = largest(blocks)
        self._blocks = [block if block.shape == shape else Padded(block, shape) for block in blocks]
        self.shape, self.holds_pixels = (len(blocks), *shape), blocks[0].holds_pixels
        self.dtype = _common_dtype(blocks) if dtype is None else dtype

    def place(self, out: Array, writes: list[Write]) -> None:
        for number, block in enumerate(self._blocks):
            block.place(out[number], writes)


class Join(Block):
    """Blocks end to end along an axis that they have."""

    def __init__(self, blocks: Sequence[Block], axis: int = 0) -> None:
        others = {(*block.shape[:axis], *block.shape[axis + 1 :]) for block in blocks}
        if len(others) > 1:
            shapes = sorted({block.shape for block in blocks})
            raise ValueError(f"the images give shapes that cannot be joined, {shapes}; convert grey ones to RGB")
        self._blocks, self._axis = blocks, axis
        first = blocks[0].shape
        self.shape = (*first[:axis], sum(block.shape[axis] for block in blocks), *first[axis + 1 :])
        self.dtype, self.holds_pixels = _common_dtype(blocks), blocks[0].holds_pixels

    def place(self, out: Array, writes: list[Write]) -> None:
        start, before = 0, (slice(None),) * self._axis
        for block in self._blocks:
            stop = start + block.shape[self._axis]
            block.place(out[(*before, slice(start, stop))], writes)
            start = stop


class Listed(list[Block]):
    """Runs of tiles, which are joined when tensors are asked for, and otherwise come as one list of tiles."""


class Nothing(Block):
    """A prompt without images."""

    def __init__(self, like: Block) -> None:
        self.shape, self.dtype, self.holds_pixels = (0, *like.shape[1:]), like.dtype, like.holds_pixels

    def place(self, out: Array, writes: list[Write]) -> None:
        pass


def stack_alike(blocks: Sequence[Block]) -> Stack:
    """Without padding."""
    if not blocks:
        raise ValueError("every prompt must have an image for this processor, but one has none")
    if any(block.shape != blocks[0].shape for block in blocks):
        shapes = sorted({block.shape for block in blocks})
        raise ValueError(
            f"the images give different shapes, {shapes}, which this processor does not pad; "
            "pass return_tensors=None for a list, or one image at a time"
        )
    return Stack(blocks)


def largest(blocks: Sequence[Block]) -> Shape:
    return tuple(max(lengths) for lengths in zip(*(block.shape for block in blocks), strict=True))


def _common_dtype(blocks: Sequence[Block]) -> np.dtype[Any]:
    return FLOAT32 if any(block.dtype == FLOAT32 for block in blocks) else blocks[0].dtype
