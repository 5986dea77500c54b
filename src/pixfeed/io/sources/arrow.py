"""Arrow columns as sources, and a batch as an Arrow column. pyarrow is imported only by those who use it."""

import copy
import math
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from pixfeed._util.checks import BFLOAT16, Array
from pixfeed.errors import DecodeError
from pixfeed.io.sources.source import is_hub_image

_INLINE_BYTES = 12  # a binary view holds a value this short in place of its offset


class ArrowColumn(Sequence[Any]):
    """The rows of an Arrow array. A null is given as its DecodeError.

    `spans` says where each row's file is: (its index in `buffers`, offset, size). A size of 0 marks a row that is
    not a file in a buffer, such as a path.
    """

    def __init__(self, array: Any) -> None:
        self._arrow = sys.modules["pyarrow"]
        self._array = array
        self.buffers: list[memoryview] = []
        chunks = array.chunks if isinstance(array, self._arrow.ChunkedArray) else [array]
        self.spans = np.concatenate([np.empty((0, 3), np.int64), *(self._spans(each) for each in chunks if len(each))])

    def __len__(self) -> int:
        return len(self.spans)

    def __getitem__(self, rows: Any) -> Any:
        if not isinstance(rows, slice):
            return unless_null(self._array[rows].as_py())
        part = copy.copy(self)
        part._array, part.spans = self._array[rows], self.spans[rows]
        return part

    def path(self, row: int) -> Any:
        """What names the row, found without copying its file: its path, or empty bytes."""
        value = self._array[row]
        if isinstance(value, self._arrow.StructScalar):
            value = value.get("path") if value.is_valid else None
        return value.as_py() if isinstance(value, self._arrow.StringScalar) and value.is_valid else b""

    def _spans(self, chunk: Any) -> "np.typing.NDArray[np.int64]":
        if isinstance(chunk, self._arrow.StructArray) and (field := chunk.type.get_field_index("bytes")) >= 0:
            chunk = chunk.flatten()[field]  # which applies the struct's own nulls and offset
        spans, kind = np.zeros((len(chunk), 3), np.int64), str(chunk.type)
        if kind not in ("binary", "large_binary", "binary_view"):
            return spans
        try:
            chunk.validate(full=True)  # Arrow's file readers do not, and the core trusts a view's buffer index
        except self._arrow.ArrowException as error:
            raise ValueError(f"the Arrow column is damaged, so a row may lie outside its buffer: {error}") from None
        _, places, *data = chunk.buffers()
        if kind == "binary_view":
            views = np.frombuffer(places, np.int32, 4 * len(chunk), 16 * chunk.offset).reshape(-1, 4)
            spans[:] = views[:, [2, 3, 0]]
            spans[spans[:, 2] <= _INLINE_BYTES] = 0
        else:
            dtype = np.dtype(np.int32 if kind == "binary" else np.int64)
            offsets = np.frombuffer(places, dtype, len(chunk) + 1, dtype.itemsize * chunk.offset)
            spans[:, 1], spans[:, 2] = offsets[:-1], np.diff(offsets)
        if chunk.null_count:
            spans[chunk.is_null().to_numpy(zero_copy_only=False)] = 0
        spans[:, 0] += len(self.buffers)
        self.buffers += [memoryview(each or b"") for each in data]
        return spans


def as_rows(sources: Any) -> Any:
    """An Arrow array as an ArrowColumn. Anything else is returned as it is."""
    arrow = sys.modules.get("pyarrow")
    return ArrowColumn(sources) if arrow and isinstance(sources, arrow.Array | arrow.ChunkedArray) else sources


def unless_null(source: Any) -> Any:
    """The source, or for a table's null the DecodeError that stands in its place."""
    is_null = source is None or (is_hub_image(source) and source.get("bytes") is source.get("path") is None)
    return DecodeError("<null>", "it is null, so there is no file to read") if is_null else source


def tensor_column(batch: Array) -> Any:
    """A FixedShapeTensorArray that shares the batch's memory."""
    if batch.dtype == BFLOAT16:
        raise ValueError("to='arrow' cannot give bfloat16, which Arrow lacks; give the pipeline dtype='float16'")
    arrow = sys.modules["pyarrow"]
    values, shape = arrow.array(batch.reshape(-1)), batch.shape[1:]
    # Unlike from_numpy_ndarray, this takes a batch of no rows.
    rows = arrow.Array.from_buffers(arrow.list_(values.type, math.prod(shape)), len(batch), [None], children=[values])
    return arrow.ExtensionArray.from_storage(arrow.fixed_shape_tensor(values.type, shape), rows)
