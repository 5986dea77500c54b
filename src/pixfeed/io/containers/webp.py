"""WebP, through the libwebp in Pillow. Its plugin reads the whole file for the size, and applies a global limit."""

import struct
from typing import BinaryIO

import numpy as np

from pixfeed._util.checks import Array
from pixfeed.io.containers.pillow_internals import first_webp_frame
from pixfeed.io.failures import Unreadable, cut_short
from pixfeed.io.orientation import LARGEST_METADATA, from_metadata
from pixfeed.io.pixel_format import PixelFormat
from pixfeed.io.profiles import LARGEST_PROFILE
from pixfeed.io.stored import StoredImage

_LOSSY, _LOSSLESS, _FRAME = b"VP8 ", b"VP8L", b"ANMF"
_ALPHA_FLAG = 0x10


class WebpImage(StoredImage):
    def __init__(self, file: BinaryIO) -> None:
        self._needed: list[tuple[int, int]] = []  # the chunks up to the first frame, without metadata
        heads: dict[bytes, bytes] = {}
        position, has_frame = 12, False
        end = 8 + int.from_bytes(file.read(8)[4:], "little")
        while not has_frame or (b"VP8X" in heads and position < end):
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
        self.orientation = from_metadata(heads.get(b"EXIF", b""), heads.get(b"XMP ", b""))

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
        self.pixel_format = PixelFormat.RGBA8 if has_alpha else PixelFormat.RGB8

    def icc(self) -> bytes:
        return self._icc

    def samples(self) -> Array:
        if self._needed[-1][1] > len(self.data):
            raise cut_short()
        body = b"".join(self.data[start:end] + bytes((end - start) % 2) for start, end in self._needed)
        frame = first_webp_frame(b"RIFF" + struct.pack("<I", len(body) + 4) + b"WEBP" + body)
        pixels = np.frombuffer(frame, np.uint8).reshape(self.height, self.width, 4)
        return pixels if self.pixel_format == PixelFormat.RGBA8 else pixels[:, :, :3]
