"""The native decoder for regular baseline JPEG. Wherever it gives None, the library decodes or names the fault."""

import os
from typing import Literal

import numpy as np

from pixfeed import _core
from pixfeed._checks import Array


def open_fast(data: bytes) -> _core.JpegFile | None:
    """The parsed header, unless the file or the CPU is not one for the fast path, or PIXFEED_FAST_JPEG is 0.

    Its `orientation` is 0 where the metadata is not plain and Pillow must be asked.
    """
    return None if os.environ.get("PIXFEED_FAST_JPEG") == "0" else _core.open_jpeg(data)


def decode_fast(file: _core.JpegFile, mode: Literal["RGB", "BGR"], reduce: int = 1) -> Array | None:
    """The whole image as stored, at 1/reduce scale, or None if its data is irregular. Grey keeps its one channel."""
    pixels = np.empty((-(-file.height // reduce), -(-file.width // reduce), file.channels), np.uint8)
    return pixels if file.decode_into(pixels, reduce, mode == "BGR") else None
