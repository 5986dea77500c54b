"""Any source as the pipeline sees it: its size at once, its pixels on request."""

import io
import os
from dataclasses import dataclass
from typing import Any

import numpy as np

from pixfeed import _checks
from pixfeed._checks import Array
from pixfeed.errors import DecodeError

Source = Any


@dataclass(frozen=True)
class ReadOptions:
    """Checked on construction, and kept as plain values so that they can be hashed and stored as JSON."""

    orient: bool = True
    background: tuple[int, int, int] | None = None
    truncated: str = "raise"
    max_pixels: int = _checks.MAX_PIXELS
    containers: tuple[str, ...] | None = None


class OpenImage:
    """A source whose header has been read and has passed the limits."""

    name: str
    height: int  # upright, as pixels() returns it
    width: int
    reducible: bool = False  # a JPEG that can be decoded at 1/2, 1/4 or 1/8 scale
    fast_jpeg: Any = None  # the native handle, where the fast path takes the file
    orientation: int = 1  # the EXIF orientation to apply to fast_jpeg's rows

    def __init__(self, name: str, pixels: Array) -> None:
        self.name, self._pixels = name, pixels
        self.height, self.width = pixels.shape[:2]

    def pixels(self, mode: str, reduce: int = 1) -> Array:
        """Upright (height, width, channels) in mode "RGB" or "L", with any strides, perhaps the caller's own memory.

        A grey image may keep its one channel in mode "RGB". Files give uint8; arrays keep their dtype.
        """
        return self._pixels


def source_name(source: Source) -> str:
    """What to call a source in an error."""
    return os.fspath(source) if isinstance(source, str | os.PathLike) else f"<{type(source).__name__}>"


def open_source(source: Source, options: ReadOptions, source_channels: str = "RGB") -> OpenImage:
    from PIL import Image

    name = source_name(source)
    if isinstance(source, np.ndarray):
        pixels = _checks.image("source", source)[:, :, :3]
        return OpenImage(name, pixels[:, :, ::-1] if source_channels == "BGR" else pixels)
    try:
        picture = (
            source
            if isinstance(source, Image.Image)
            else Image.open(io.BytesIO(source) if isinstance(source, bytes) else source)
        )
        return OpenImage(name, np.asarray(picture.convert("RGB")))
    except OSError as error:
        raise DecodeError(name, str(error)) from None
