"""WebP, through the libwebp in Pillow, whose plugin copies each picture four times and reads it all for its size."""

import ctypes
import errno
import functools
import io
import struct
from importlib import import_module
from typing import Any, BinaryIO

import numpy as np

from pixfeed._util.checks import MAX_PIXELS, Array
from pixfeed._util.names import Colour
from pixfeed.io.containers.ifd import orientation_in
from pixfeed.io.failures import DATA_ERRORS, PastLimit, Unreadable, cut_short
from pixfeed.io.pixels.pixel_format import PixelFormat
from pixfeed.io.pixels.stored import LARGEST_METADATA, LARGEST_PROFILE, StoredImage

_LOSSY, _LOSSLESS, _FRAME = b"VP8 ", b"VP8L", b"ANMF"
_ALPHA_FLAG = 0x10


class WebpImage(StoredImage):
    def __init__(self, file: BinaryIO) -> None:
        self._needed: list[tuple[int, int]] = []  # the chunks up to the first frame, without metadata
        heads: dict[bytes, bytes] = {}
        position, has_frame = 12, False
        self._end = 8 + int.from_bytes(file.read(8)[4:], "little")
        while not has_frame or (b"VP8X" in heads and position < self._end):
            file.seek(position)
            if len(head := file.read(8)) < 8 or not any(head):
                break
            kind, length = struct.unpack("<4sI", head)
            if kind in (b"EXIF", b"XMP ", b"ICCP"):
                heads.setdefault(kind, file.read(min(length, LARGEST_PROFILE if kind == b"ICCP" else LARGEST_METADATA)))
            elif not has_frame and kind in (b"VP8X", b"ANIM", b"ALPH", _LOSSY, _LOSSLESS, _FRAME):
                heads.setdefault(kind, file.read(10))
                self._needed.append((position, position + 8 + length))
                has_frame = kind in (_LOSSY, _LOSSLESS, _FRAME)
            position += 8 + length + length % 2
        if not has_frame:
            raise cut_short("it ends before any pixel data")
        self._read_size(heads)
        self._icc = heads.get(b"ICCP", b"")
        self._is_animated = _FRAME in heads
        if b"EXIF" in heads or b"XMP " in heads:
            self.orientation = orientation_in(heads.get(b"EXIF", b""), heads.get(b"XMP ", b""))

    def _read_size(self, heads: dict[bytes, bytes]) -> None:
        has_alpha = b"ALPH" in heads
        if b"VP8X" in heads:
            flags, width, height = struct.unpack("B3x3s3s", heads[b"VP8X"])
            self.width, self.height = (int.from_bytes(side, "little") + 1 for side in (width, height))
            has_alpha |= bool(flags & _ALPHA_FLAG)
        elif _LOSSY in heads:
            self.width, self.height = (side & 0x3FFF for side in struct.unpack("<6xHH", heads[_LOSSY]))
        elif _LOSSLESS not in heads:
            raise Unreadable("the WebP header is damaged: it does not give the image's size")
        if _LOSSLESS in heads:
            (fields,) = struct.unpack_from("<xI", heads[_LOSSLESS])
            has_alpha = bool(fields >> 28 & 1)
            if b"VP8X" not in heads:
                self.width, self.height = (fields & 0x3FFF) + 1, (fields >> 14 & 0x3FFF) + 1
        self._mode, self.pixel_format = ("RGBA", PixelFormat.RGBA8) if has_alpha else ("RGB", PixelFormat.RGB8)

    def arranged(self, mode: str, background: Colour | None) -> Array | None:
        return self.samples() if mode == self._mode else None

    def samples(self) -> Array:
        data, mode = self.data, self._mode
        if self._needed[-1][1] > len(data):
            raise cut_short()
        first, last = self._needed[0]
        if not (first == 12 and last + last % 2 == self._end == len(data)):  # unless one chunk fills the file
            whole = memoryview(data)
            pieces = [piece for start, end in self._needed for piece in (whole[start:end], bytes((end - start) % 2))]
            data = b"".join([b"RIFF", struct.pack("<I", 4 + sum(map(len, pieces))), b"WEBP", *pieces])
        if self._is_animated or (decode := _decoder(mode)) is None:
            return _by_plugin(data, mode)
        pixels = np.empty((self.height, self.width, len(mode)), np.uint8)
        start = ctypes.byref(ctypes.c_char.from_buffer(pixels.data))
        ctypes.set_errno(0)
        if decode(data, len(data), start, pixels.nbytes, pixels.strides[0]):
            return pixels
        if ctypes.get_errno() == errno.ENOMEM:
            raise MemoryError("no memory for the WebP decoder")
        raise Unreadable("the WebP pixel data is corrupt")


def read_upright(data: bytes, mode: str) -> Array | None:
    """None unless the file is sound and upright, within the default limit, and stored in `mode`."""
    try:
        webp = WebpImage(io.BytesIO(data))
        webp.data = data
        is_plain = webp.orientation == 1 and 0 < webp.height * webp.width <= MAX_PIXELS
        return webp.arranged(mode, None) if is_plain else None
    except DATA_ERRORS:
        return None


@functools.cache
def _decoder(mode: str) -> Any:
    """libwebp's function that decodes into the caller's memory. None where it cannot be found, as on Windows."""
    try:
        library = ctypes.CDLL(import_module("PIL._webp").__file__, use_errno=True)
        function = getattr(library, f"WebPDecode{mode}Into")
    except (OSError, AttributeError, ModuleNotFoundError):
        return None
    function.restype = ctypes.c_void_p
    function.argtypes = ctypes.c_char_p, ctypes.c_size_t, ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int
    return function


def _by_plugin(data: bytes, mode: str) -> Array:
    from PIL import Image, WebPImagePlugin

    try:
        return np.array(WebPImagePlugin.WebPImageFile(io.BytesIO(data)).convert(mode))
    except Image.DecompressionBombError as error:
        raise PastLimit(str(error)) from None
