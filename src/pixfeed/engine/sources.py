"""Python's share of reading: turning whatever the core cannot read into bytes or pixels that it can.

Decoders and clips are imported on first use, since a JPEG or a PNG needs neither.
"""

import copy
import os
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from pixfeed import _core
from pixfeed._util import checks
from pixfeed._util.checks import Array, Size
from pixfeed.engine.compiled import Compiled
from pixfeed.engine.keys import Key
from pixfeed.errors import DecodeError
from pixfeed.io.options import ReadOptions
from pixfeed.io.sources.file_range import FileRange
from pixfeed.io.sources.source import Source, is_picture, resolve
from pixfeed.io.sources.yuv import YUVFrame, av_planes, frame_size, is_av_frame, is_frame
from pixfeed.steps import bands

if TYPE_CHECKING:
    from pixfeed.io.opening import OpenImage

STABLE_COLLECTIONS = (list, tuple, np.ndarray)  # going through one leaves its earlier items as they are


class Decoded(NamedTuple):
    """Upright pixels in the pipeline's colours, which nobody changes. The core takes the fields by position."""

    pixels: Array
    size: Size  # of the image; a reduced decode is smaller
    shrinkable: int = 0  # the orientation of an image that was decoded at the scale that its plan asks for, else 0
    orientation: int = 1  # the file's EXIF tag
    name: str = "<ndarray>"


class Reader:
    """How one entry's sources are read. `first` is the program whose plan decides the scale of a reduced decode."""

    def __init__(
        self, options: ReadOptions, first: Compiled, source_channels: str = "RGB", source_layout: str = "HWC"
    ) -> None:
        self.options, self.first = options, first
        self._source_channels = checks.choice("source_channels", source_channels, ("RGB", "BGR"))
        self._source_layout = checks.choice("source_layout", source_layout, ("HWC", "CHW"))
        self.mode = first.mode
        self.wants_depth = first.wants_depth and options.value_range is None
        is_plain = options.value_range is None and not first.is_native
        self.native = _core.SourceReader(
            reading=options.for_core(first.channels, first.is_native),
            arrays=is_plain,
            bgr=self._source_channels == "BGR",
            channels_first=self._source_layout == "CHW",
            array_type=np.ndarray,
            range_type=FileRange,
            decoded_type=Decoded,
            frame_type=YUVFrame,
        )

    def decodes_like(self, other: "Reader") -> bool:
        return (self.options, self.mode, self.first.shrinks) == (other.options, other.mode, other.first.shrinks)

    def prepare(self, source: Any, name: str, key: Key) -> Any:
        """The form of a source that the core is likeliest to read by itself. For a clip, a list of them."""
        from pixfeed.engine import clips

        if isinstance(source, DecodeError):  # from `snapshot`
            raise type(source)(name, source.cause)
        if self.first.clip or clips.is_clip(source):
            frames = clips.frames_of(source, name, self.first.clip, key, self.options, self._size)
            return list(map(self._prepared_picture, frames))
        return self._prepared_picture(source)

    def _prepared_picture(self, source: Any) -> Any:
        if is_av_frame(source):
            return av_planes(source, self.options.orient) or source
        return source if isinstance(source, Decoded) else resolve(source).content

    def _size(self, source: Any) -> Size:
        if is_frame(source):
            return frame_size(source)
        image = self.open(resolve(source))
        return image.height, image.width

    def load(self, source: Any, name: str, key: Key, *, decode: bool) -> bytes | Decoded:
        """An encoded source's bytes, unless it must be decoded; otherwise its pixels."""
        resolved = resolve(source, name=name)
        if resolved.is_encoded and not decode:
            return self.encoded_bytes(resolved)
        return self.decode(self.open(resolved), key)

    def encoded_bytes(self, source: Source) -> bytes:
        from pixfeed.io.opening import encoded_bytes

        return encoded_bytes(source, self.options)

    def open(self, source: Source) -> "OpenImage":
        from pixfeed.io.opening import open_source

        if self._source_layout == "CHW" and isinstance(array := source.content, np.ndarray) and array.ndim == 3:
            if len(array) > 4 and self.mode != "native":
                raise ValueError(
                    "with source_layout='CHW', source must be (channels, height, width) with 1 to 4 channels, "
                    f"got {checks.shown(array)}"
                )
            source = resolve(source, "CHW")
        image = open_source(source, self.options, self._source_channels)
        if self.first.knows_no_alpha and isinstance(source.content, np.ndarray) and image.bands not in (1, 3):
            raise bands.bands_lost(image.bands)
        return image

    def reduction(self, size: Size, shrinkable: int, key: Key) -> int:
        if not shrinkable:
            return 1
        return self.first.program.plans(size, self.first.channels, _core.Dtype.uint8, key, shrinkable)[0].reduce

    def shrinkable(self, image: "OpenImage") -> int:
        return image.orientation if self.first.shrinks and image.reducible else 0

    def decode(self, image: "OpenImage", key: Key) -> Decoded:
        size, shrinkable = (image.height, image.width), self.shrinkable(image)
        pixels = self.pixels(image, self.reduction(size, shrinkable, key))
        return Decoded(pixels, size, shrinkable, image.exif_orientation, image.name)

    def pixels(self, image: "OpenImage", reduce: int = 1) -> Array:
        if self.wants_depth and image.dtype.itemsize > 1 and not image.keeps_depth:
            raise bands.depth_lost(image.name, image.dtype)
        pixels = image.pixels(self.mode, reduce)
        return bands.in_working_dtype(pixels, image.name) if self.mode == "native" else pixels

    def snapshot(self, source: Any) -> Any:
        """The source as it is now, whatever its owner does with it next. A bad file gives its error in its place."""
        if isinstance(source, str | bytes | os.PathLike | FileRange | Decoded):
            return source
        from pixfeed.engine import clips

        try:
            if self.first.clip or clips.is_clip(source):
                return clips.snapshot_of_clip(source)
            if is_frame(source):
                return copy.deepcopy(source) if isinstance(source, YUVFrame) else source
            resolved = resolve(source)
            if isinstance(resolved.content, np.ndarray):
                return resolved.content.copy(order="K")
            if is_picture(resolved.content):
                return self.decode(self.open(resolved), Key())
            if isinstance(resolved.content, str):
                return resolved
            return resolved._replace(content=self.encoded_bytes(resolved))
        except DecodeError as error:
            return error.with_traceback(None)
        except TypeError:
            return source  # its own row reports the mistake, after the rows before it
