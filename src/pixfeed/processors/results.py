"""Turns a recipe's description of a result into arrays, lists and tensors."""

import copy
import functools
import math
from typing import Any, NamedTuple

import numpy as np

from pixfeed import _core
from pixfeed._util import checks
from pixfeed._util.checks import Array
from pixfeed._util.pickling import part
from pixfeed._util.tensors import BFLOAT16, check_to, handed_over
from pixfeed.processors.blocks import Block, Join, Listed, Shape, Write, stack_alike
from pixfeed.processors.families.family import TOKENS, Fields, Verbatim

_DTYPES: dict[str, np.dtype[Any]] = {
    "uint8": np.dtype(np.uint8),
    "float16": np.dtype(np.float16),
    "bfloat16": BFLOAT16,
    "float32": np.dtype(np.float32),
}

# malloc gives large blocks back to the system, and fresh pages then cost a third of a tiled image's time. So the last
# two large arrays that users have let go of are kept.
_RECYCLED_BYTES = range(2**20, 2**29)
_recycler = _core.Recycler(2)


@part
class Features(dict[str, Any]):
    """A processor's result. Its keys are attributes too, as in transformers' BatchFeature."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None

    def to(self, *args: Any, **kwargs: Any) -> "Features":
        """For tensors, as `Tensor.to`. A dtype applies only to those that hold floats."""

        def moved(value: Any) -> Any:
            if not hasattr(value, "is_floating_point"):
                return value
            wanted = value.new_empty(0).to(*args, **kwargs)
            return value.to(*args, **kwargs) if value.is_floating_point() else value.to(wanted.device)

        return Features({key: moved(value) for key, value in self.items()})


class Form(NamedTuple):
    stacked: bool  # whether lists become arrays
    tensors: bool  # whether arrays become torch's
    dtype: Any  # a name for the pixels' dtype, or None for transformers'


def checked_dtype(dtype: Any) -> Any:
    if dtype is None:
        return None
    name = getattr(dtype, "__name__", None) or str(dtype).removeprefix("torch.")
    return checks.choice("dtype", name, _DTYPES)


class Output:
    """Allocates a result. Its pictures are then still to be made, and `writes` lists them."""

    def __init__(self, form: Form) -> None:
        self._form = form
        check_to("torch" if form.tensors else "numpy")
        self._handed = functools.partial(handed_over, to="torch" if form.tensors else "numpy")
        self.writes: list[Write] = []

    def fields(self, described: Fields) -> Fields:
        return {key: self.made(value) for key, value in described.items() if key != TOKENS}

    def made(self, value: Any) -> Any:
        """Nothing in the result is shared with `value`."""
        if isinstance(value, Verbatim):
            return copy.deepcopy(value)
        first = _first(value)
        if isinstance(first, Block):
            if isinstance(value, Block) or self._form.stacked:
                return self._handed(self._allocated(_one_block(value)))
            if isinstance(value, Listed):
                return [tile for run in value for tile in self.made(run)]
            return [self.made(each) for each in value]
        if isinstance(first, np.ndarray):
            is_one = value is first or self._form.stacked
            return self._handed(np.array(value)) if is_one else list(map(self.made, value))
        if not self._form.stacked:
            return copy.deepcopy(value)
        return self._handed(np.array(value, np.float32 if self._form.tensors and isinstance(first, float) else None))

    def _allocated(self, block: Block) -> Array:
        dtype = _DTYPES.get(self._form.dtype, block.dtype) if block.holds_pixels else block.dtype
        is_large = math.prod(block.shape) * dtype.itemsize in _RECYCLED_BYTES
        array: Array = (_recycler if is_large else np.empty)(block.shape, dtype)
        block.place(array, self.writes)
        return array


def _first(value: Any) -> Any:
    """The first thing in nested lists, some of which may be empty."""
    while isinstance(value, list | tuple) and value:
        value = next((each for each in value if not isinstance(each, list) or each), None)
    return value


def _one_block(value: Any) -> Block:
    if isinstance(value, Block):
        return value
    return Join(value) if isinstance(value, Listed) and value else stack_alike([_one_block(each) for each in value])


def shape_of(value: Any) -> Shape:
    return _one_block(value).shape if isinstance(_first(value), Block) else np.shape(value)


def value_count(value: Any) -> int:
    """Of the blocks in it."""
    if isinstance(value, Block):
        return math.prod(value.shape)
    return sum(map(value_count, value)) if isinstance(value, list) else 0


def plain_lists(fields: Fields) -> Fields:
    return {key: list(value) if isinstance(value, Verbatim) else value for key, value in fields.items()}
