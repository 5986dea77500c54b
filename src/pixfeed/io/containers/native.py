"""A file that a native decoder has taken, as a reader like any other."""

from collections.abc import Callable
from functools import cache, cached_property

from pixfeed._core import CodecFile, Form
from pixfeed._util.checks import Array
from pixfeed._util.names import Colour
from pixfeed.io.native import FORMS, decode_native
from pixfeed.io.pixels.pixel_format import LAYOUTS, PixelFormat
from pixfeed.io.pixels.stored import StoredImage, named_format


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
