"""Python's share of reading: turning whatever the engine cannot read into bytes or pixels that it can."""

import os
import sys
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pixfeed import _core
from pixfeed._util import checks
from pixfeed._util.checks import Array, Size
from pixfeed._util.tensors import as_array
from pixfeed.engine.compiled import Compiled
from pixfeed.errors import DecodeError
from pixfeed.io import encoded
from pixfeed.io.file_range import FileRange
from pixfeed.io.opening import NamingErrors, OpenImage, open_source
from pixfeed.io.options import ReadOptions
from pixfeed.io.source import check_kind, is_hub_image, source_name, unwrapped
from pixfeed.steps import bands

STABLE_COLLECTIONS = (list, tuple, np.ndarray)  # going through one leaves its earlier items as they are
_SMALL_PIXELS = 2**15  # copying so few costs less than handing over the GIL


class Decoded(NamedTuple):
    """Upright pixels in the pipeline's colours. The engine takes the first three fields by position."""

    pixels: Array
    size: Size  # of the image; a reduced decode is smaller
    shrinkable: int  # the EXIF orientation of an image that was decoded at the scale that its plan asks for, else 0
    name: str


class Loaded(NamedTuple):
    """What a file object held."""

    data: bytes
    name: str


def name_of(source: Any) -> str:
    return source.name if isinstance(source, FileRange | Decoded | Loaded | DecodeError) else source_name(source)


def is_picture(source: Any) -> bool:
    return isinstance(source, getattr(sys.modules.get("PIL.Image"), "Image", ()))


def is_small(source: Any) -> bool:
    if isinstance(source, np.ndarray):
        return source.size <= 3 * _SMALL_PIXELS
    return is_picture(source) and source.height * source.width <= _SMALL_PIXELS


class Reader:
    """How one call reads its sources. `first` is the program whose plan decides the scale of a reduced decode."""

    def __init__(self, options: ReadOptions, first: Compiled, source_channels: str, source_layout: str) -> None:
        self.options, self.first = options, first
        self._source_channels = checks.choice("source_channels", source_channels, ("RGB", "BGR"))
        self._channels_first = checks.choice("source_layout", source_layout, ("HWC", "CHW")) == "CHW"
        self.mode = first.mode
        self.wants_depth = first.wants_depth and options.value_range is None
        is_plain = options.value_range is None and not first.is_native
        self.native = _core.SourceReader(
            channels=first.channels,
            orient=options.orient,
            composites=options.background is not None,
            applies_profile=options.color is not None,
            jpeg=is_plain and "JPEG" in (options.containers or ["JPEG"]),
            png=is_plain and "PNG" in (options.containers or ["PNG"]),
            max_pixels=min(options.max_pixels, 2**60),
            arrays=is_plain,
            bgr=self._source_channels == "BGR",
            channels_first=self._channels_first,
            array_type=np.ndarray,
            range_type=FileRange,
            decoded_type=Decoded,
            path_type=type(Path()),
        )

    def load(self, source: Any, name: str) -> Any:
        """An encoded source's bytes; otherwise an array, a Pillow image or Decoded."""
        if isinstance(source, DecodeError):  # from `snapshot`
            raise type(source)(name, source.cause)
        source = source.data if isinstance(source, Loaded) else unwrapped(source)
        if isinstance(source, np.ndarray | Decoded) or not (isinstance(source, FileRange) or check_kind(source)):
            return source
        with NamingErrors(name):
            return source.load() if isinstance(source, FileRange) else encoded.load(source, self.options)

    def open(self, source: Any, name: str) -> OpenImage:
        if self._channels_first and isinstance(source, np.ndarray) and source.ndim == 3:
            if len(source) > 4 and self.mode != "native":
                raise ValueError(
                    "with source_layout='CHW', source must be (channels, height, width) with 1 to 4 channels, "
                    f"got {checks.shown(source)}"
                )
            source = source.transpose(1, 2, 0)
        return open_source(source, self.options, self._source_channels, name)

    def reduction(self, size: Size, shrinkable: int, key: str) -> int:
        if not shrinkable:
            return 1
        return self.first.program.plans(size, self.first.channels, _core.Dtype.uint8, key, shrinkable)[0].reduce

    def shrinkable(self, image: OpenImage) -> int:
        return image.orientation if self.first.shrinks and image.reducible else 0

    def decode(self, image: OpenImage, key: str) -> Decoded:
        size, shrinkable = (image.height, image.width), self.shrinkable(image)
        return Decoded(self.pixels(image, self.reduction(size, shrinkable, key)), size, shrinkable, image.name)

    def pixels(self, image: OpenImage, reduce: int = 1) -> Array:
        pixels = image.pixels(self.mode, reduce)
        if self.wants_depth and pixels.dtype == np.uint8 and image.dtype.itemsize > 1:
            raise bands.depth_lost(image.name, image.dtype)
        return bands.in_working_dtype(pixels, image.name) if self.mode == "native" else pixels

    def snapshot(self, source: Any, name: str = "") -> Any:
        """The source as it is now, whatever its owner does with it next. A bad file gives its error in its place."""
        if isinstance(source, str | bytes | os.PathLike | FileRange | Decoded):
            return source
        try:
            if is_picture(source):
                return self.decode(self.open(source, name), "")
            if callable(getattr(source, "read", None)):
                return Loaded(self.load(source, name := name or source_name(source)), name)
        except DecodeError as error:
            return error.with_traceback(None)
        if is_hub_image(source):
            return source | {"bytes": self.snapshot(source.get("bytes"), name)}
        if isinstance(source := as_array("source", source), np.ndarray):
            return source.copy(order="K")
        return bytes(source) if isinstance(source, bytearray | memoryview) else source
