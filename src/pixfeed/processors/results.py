"""Turns a recipe's description of a result into arrays, lists and tensors."""

import math
from typing import Any, NamedTuple

import numpy as np

from pixfeed import _core
from pixfeed._util import checks
from pixfeed._util.pickling import part
from pixfeed._util.tensors import BFLOAT16, To, handed_over
from pixfeed.processors.blocks import FLOAT32, Block, Listed, Write, join, stack_alike
from pixfeed.processors.families.family import TOKENS, Fields, Verbatim

_DTYPES = {name: np.dtype(name) for name in ("uint8", "float16")} | {"bfloat16": BFLOAT16, "float32": FLOAT32}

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
    to: To
    dtype: Any  # a name for the pixels' dtype, or None for transformers'


def checked_dtype(dtype: Any) -> Any:
    if dtype is None:
        return None
    name = getattr(dtype, "__name__", None) or str(dtype).removeprefix("torch.")
    return checks.choice("dtype", name, _DTYPES)


def stacked(value: Any, to: To = "numpy") -> Any:
    """A recipe's value as one block or array."""
    first = value
    while isinstance(first, list | tuple) and first:  # some of the lists may be empty
        first = next(filter(None, first), first[0]) if isinstance(first[0], list) else first[0]
    if isinstance(first, Block):
        return _one_block(value)
    dtype = np.float32 if to == "torch" and isinstance(first, float) else None
    return value if isinstance(value, Verbatim) else np.asarray(value, dtype)


def _one_block(value: Any) -> Block:
    if isinstance(value, Block):
        return value
    return join(value) if isinstance(value, Listed) and value else stack_alike([_one_block(each) for each in value])


def allocated(described: Fields, form: Form) -> tuple[Fields, list[Write]]:
    """A result that shares nothing with `described`, and the pictures that are still to be made in it."""
    writes: list[Write] = []
    return {key: _made(value, form, writes) for key, value in described.items() if key != TOKENS}, writes


def _made(value: Any, form: Form, writes: list[Write]) -> Any:
    if isinstance(value, Block):
        dtype = _DTYPES.get(form.dtype, value.dtype) if value.holds_pixels else value.dtype
        is_large = math.prod(value.shape) * dtype.itemsize in _RECYCLED_BYTES
        value.place(array := (_recycler if is_large else np.empty)(value.shape, dtype), writes)
        return handed_over(array, form.to)
    if isinstance(value, np.ndarray):
        return handed_over(value.copy(), form.to)
    if isinstance(value, Listed):
        return [tile for run in value for tile in _made(run, form, writes)]
    return type(value)(_made(each, form, writes) for each in value) if isinstance(value, list) else value


def value_count(value: Any) -> int:
    """Of the blocks in it."""
    if isinstance(value, Block):
        return math.prod(value.shape)
    return sum(map(value_count, value)) if isinstance(value, list) else 0


def plain_lists(fields: Fields) -> Fields:
    return {key: list(value) if isinstance(value, Verbatim) else value for key, value in fields.items()}
