"""The native decoders, for regular JPEG, PNG, BMP and TIFF. What they decline goes to the container's reader."""

from collections.abc import Callable
from functools import cache, cached_property

import numpy as np

from pixfeed import _core
from pixfeed._core import CodecFile, Form
from pixfeed._util.checks import Array
from pixfeed.io.options import Colour
from pixfeed.io.pixels.pixel_format import LAYOUTS, PixelFormat
from pixfeed.io.pixels.stored import StoredImage, named_format

FORMS = {"RGB": Form.rgb, "BGR": Form.bgr, "RGBA": Form.rgba}


def open_native(data: bytes) -> CodecFile | None:
    """The parsed header, if an enabled decoder takes it. Its `orientation` is 0 where the metadata is not plain."""
    return _core.open_codec(data)


def decode_native(file: CodecFile, form: Form, reduce: int = 1, background: Colour | None = None) -> Array | None:
    """The whole image as stored, at 1/reduce scale. None if its data is irregular, or it does not have that form."""
    height, width, size = file.shape(form, reduce)
    is_deep = file.deep and form is Form.samples
    pixels = np.empty((height, width, size // 2), np.uint16) if is_deep else np.empty((height, width, size), np.uint8)
    return pixels if file.decode_into(pixels, form, reduce, background) else None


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

    def colours(self, reduce: int = 1) -> Array:
        form = Form.rgba if self._file.transparent else Form.grey if self._file.channels == 1 else Form.rgb
        if (pixels := decode_native(self._file, form, reduce)) is not None:
            return pixels
        self._header.is_irregular = True
        return self._ordinary().colours(reduce)

    def arranged(self, mode: str, background: Colour | None) -> Array | None:
        return decode_native(self._file, FORMS[mode], 1, background)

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
        return self._header
