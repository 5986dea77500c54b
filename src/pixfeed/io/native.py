"""The native decoders, for regular JPEG and PNG. What they decline, the container's reader decodes or explains."""

from collections.abc import Callable
from functools import cache, cached_property

import numpy as np

from pixfeed import _core
from pixfeed._core import CodecFile, Form
from pixfeed._util.checks import Array
from pixfeed.io.pixel_format import LAYOUTS, PixelFormat
from pixfeed.io.stored import StoredImage, named_format

_FORMS = {"RGB": Form.rgb, "BGR": Form.bgr, "RGBA": Form.rgba}


def open_native(data: bytes) -> CodecFile | None:
    """The parsed header, if an enabled decoder takes it. Its `orientation` is 0 where the metadata is not plain."""
    return _core.open_codec(data)


def decode_native(file: CodecFile, form: Form, reduce: int = 1) -> Array | None:
    """The whole image as stored, at 1/reduce scale. None if its data is irregular, or it does not have that form."""
    dtype = np.dtype(np.uint16 if form is Form.samples and file.deep else np.uint8)
    shape = -(-file.height // reduce), -(-file.width // reduce), file.pixel_bytes(form) // dtype.itemsize
    pixels = np.empty(shape, dtype)
    return pixels if file.decode_into(pixels, form, reduce) else None


@cache
def _pixel_format(container: str, samples: int, deep: bool) -> PixelFormat:
    layout = "YCbCr" if container == "JPEG" and samples == 3 else LAYOUTS[samples]
    return named_format(layout, 16 if deep else 8)


class NativeImage(StoredImage):
    """A file whose header the native code has read. `identify` gives the container's own reader, when it is needed."""

    def __init__(self, file: CodecFile, identify: Callable[[], StoredImage]) -> None:
        self._file, self._identify = file, identify
        self.container, self.height, self.width = file.container, file.height, file.width
        self.reducible = file.reducible
        self.orientation = file.orientation or self._header.orientation
        self.pixel_format = _pixel_format(self.container, file.channels + file.transparent, file.deep)

    def samples(self) -> Array:
        pixels = decode_native(self._file, Form.samples)
        return self._ordinary().samples() if pixels is None else pixels

    def colours(self, alpha: bool, reduce: int = 1) -> Array:
        form = Form.rgba if alpha and self._file.transparent else Form.grey if self._file.channels == 1 else Form.rgb
        pixels = decode_native(self._file, form, reduce)
        return self._ordinary().colours(alpha, reduce) if pixels is None else pixels

    def arranged(self, mode: str) -> Array | None:
        return decode_native(self._file, _FORMS[mode])

    def indices(self) -> Array:
        pixels = decode_native(self._file, Form.indices)
        return self._ordinary().indices() if pixels is None else pixels

    def icc(self) -> bytes:
        return self._header.icc()

    @cached_property
    def _header(self) -> StoredImage:
        return self._identify()

    def _ordinary(self) -> StoredImage:
        self._header.data, self._header.pad = self.data, self.pad
        vars(self._header)["_warnings"] = self.warnings
        return self._header
