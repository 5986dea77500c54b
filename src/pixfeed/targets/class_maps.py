"""Reads a picture whose values are class ids."""

from typing import Any

import numpy as np

from pixfeed._util.checks import Array
from pixfeed.io.failures import Unreadable
from pixfeed.io.opening import NamingErrors, open_stored
from pixfeed.io.options import ReadOptions
from pixfeed.io.orientation import upright
from pixfeed.io.pixel_format import layout_of
from pixfeed.io.source import source_name
from pixfeed.io.stored import StoredImage

_PNG_DEPTH = 24  # where a PNG's header has the bits of a sample


def read_class_map(source: Any, options: ReadOptions) -> Array:
    """(height, width): a palette image's indices, or a grey image's stored values."""
    if isinstance(source, np.ndarray):
        return source
    name = source_name(source)
    # Of the image's options, only these suit a file of ids: padding one that is cut short would invent labels.
    stored = open_stored(source, name, ReadOptions(orient=options.orient, max_pixels=options.max_pixels))
    with NamingErrors(name):
        try:
            ids = stored.indices()
        except Unreadable:
            ids = _as_stored(stored.samples(), stored, source)
    if ids.shape[2] > 1 and layout_of(stored.pixel_format) != "YA" and (ids[:, :, 1:3] != ids[:, :, :1]).any():
        raise ValueError(
            f"class_map must be a palette or grey image, but {name} holds {stored.pixel_format} colours; "
            "turn its colours into class ids"
        )
    return upright(ids, stored.orientation if options.orient else 1)[:, :, 0]


def _as_stored(samples: Array, stored: StoredImage, source: Any) -> Array:
    """Readers stretch grey of 1, 2 or 4 bits to 0..255, which would make class 1 of a two-class map 255."""
    bits = stored.data[_PNG_DEPTH] if stored.container == "PNG" else stored.packed_bits
    bits = 1 if getattr(source, "mode", "") == "1" else bits
    return samples // np.uint8(255 // (2**bits - 1)) if bits in (1, 2, 4) else samples
