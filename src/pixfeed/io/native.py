"""The native decoders, for regular JPEG, PNG, BMP and TIFF. What they decline goes to the container's reader."""

import numpy as np

from pixfeed import _core
from pixfeed._core import CodecFile, Form
from pixfeed._util.checks import Array
from pixfeed._util.names import Colour

FORMS = {"RGB": Form.rgb, "BGR": Form.bgr, "RGBA": Form.rgba}
WHITE = (255, 255, 255)


def open_native(data: bytes) -> CodecFile | None:
    """The parsed header, if an enabled decoder takes it. Its `orientation` is 0 where the metadata is not plain."""
    return _core.open_codec(data)


def decode_native(file: CodecFile, form: Form, reduce: int = 1, background: Colour | None = None) -> Array | None:
    """The whole image as stored, at 1/reduce scale. None if its data is irregular, or it does not have that form."""
    height, width, size = file.shape(form, reduce)
    is_deep = file.deep and form is Form.samples
    pixels = np.empty((height, width, size // 2), np.uint16) if is_deep else np.empty((height, width, size), np.uint8)
    return pixels if file.decode_into(pixels, form, reduce, background) else None
