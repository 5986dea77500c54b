"""Radiance HDR, through imagecodecs."""

import re
from typing import BinaryIO

import numpy as np

from pixfeed._util.checks import Array
from pixfeed.io.failures import Unreadable, codec, cut_short
from pixfeed.io.pixels.convert import upright, upright_size
from pixfeed.io.pixels.pixel_format import PixelFormat
from pixfeed.io.pixels.stored import LARGEST_METADATA, StoredImage

_SIZE_LINE = re.compile(rb"\n\r?\n([-+][XY]) +(\d{1,10}) +([-+][XY]) +(\d{1,10}) *\r?\n")
# The directions of the rows and of the pixels in them, as the EXIF orientation that undoes them.
_ORDERS = {b"-Y+X": 1, b"-Y-X": 2, b"+Y-X": 3, b"+Y+X": 4, b"+X-Y": 5, b"-X-Y": 6, b"-X+Y": 7, b"+X+Y": 8}


class HdrImage(StoredImage):
    pixel_format = PixelFormat.RGBF

    def __init__(self, file: BinaryIO) -> None:
        head = file.read(4096)
        line = _SIZE_LINE.search(head) or _SIZE_LINE.search(head := head + file.read(LARGEST_METADATA))
        if not line or line[1] + line[3] not in _ORDERS:
            raise Unreadable("the Radiance header is damaged or cut short (truncated): it does not give the size")
        if b"32-bit_rle_xyze" in head[: line.start()]:
            raise Unreadable("Radiance files in XYZ colour are not supported")
        self._rows, self._columns, self._start = int(line[2]), int(line[4]), line.end()
        self._order = _ORDERS[line[1] + line[3]]
        self.height, self.width = upright_size(self._rows, self._columns, self._order)

    def samples(self) -> Array:
        header = b"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y %d +X %d\n" % (self._rows, self._columns)
        with codec("imagecodecs", "Radiance HDR") as imagecodecs:
            samples = np.empty((self._rows, self._columns, 3), np.float32)
            try:
                imagecodecs.rgbe_decode(header + self.data[self._start :], out=samples)
            except ValueError as error:
                if "not all input decoded" not in str(error):  # which is said of bytes after the last pixel
                    raise
            except imagecodecs.RgbeError as error:
                if "READ_ERROR" in str(error):
                    raise cut_short() from None
                raise Unreadable("the Radiance pixel data is corrupt") from None
        return upright(samples, self._order)
