"""The first frame of a GIF, through Pillow's LZW decoder. Its plugin would apply its global limit and settings."""

import struct
from typing import BinaryIO

import numpy as np
from PIL import Image

from pixfeed._util.checks import Array
from pixfeed._util.names import Colour
from pixfeed.io.containers.pillow import decode_stream
from pixfeed.io.failures import Unreadable, cut_short
from pixfeed.io.pixels.in_memory import as_array
from pixfeed.io.pixels.pixel_format import PixelFormat, layout_of
from pixfeed.io.pixels.stored import StoredImage, look_up

_EXTENSION, _FRAME, _TRAILER, _FRAME_CONTROL = b"!", b",", b";", b"\xf9"
_GREY_RAMP = bytes(level for level in range(256) for _ in "RGB")


class GifImage(StoredImage):
    def __init__(self, file: BinaryIO) -> None:
        width, height, flags = struct.unpack("<6xHHB2x", file.read(13))
        palette = _palette(file, flags)
        self._transparent: int | None = None
        while (kind := file.read(1)) != _FRAME:
            if kind in (b"", _TRAILER):
                raise cut_short("it ends before its first frame")
            if kind == _EXTENSION:
                label, block = file.read(1), _block(file)
                if label == _FRAME_CONTROL and len(block) >= 4 and block[0] & 1:
                    self._transparent = block[3]
                while block:
                    block = _block(file)
        self._left, self._top, self._columns, self._rows, flags = struct.unpack("<4HB", file.read(9))
        self._is_interlaced = bool(flags & 64)
        self._palette = _palette(file, flags) or palette or _GREY_RAMP
        self._start = file.tell()
        self.height, self.width = max(height, self._top + self._rows), max(width, self._left + self._columns)
        self.pixel_format = PixelFormat.RGB8 if self._transparent is None else PixelFormat.RGBA8

    def samples(self) -> Array:
        alphas = None if self._transparent is None else b"\xff" * self._transparent + b"\0"
        return look_up(self.indices(), self._palette, alphas)

    def arranged(self, mode: str, background: Colour | None) -> Array | None:
        return self.samples() if mode == layout_of(self.pixel_format) else None

    def indices(self) -> Array:
        if not self._rows or not self._columns:
            raise Unreadable("the GIF's first frame has no pixels")
        if self._start >= len(self.data):
            raise cut_short()
        blank = self._transparent or 0
        frame = Image.new("L", (self._columns, self._rows), blank)
        code_bits = self.data[self._start]
        outcome = decode_stream(frame, self.data[self._start + 1 :], "gif", code_bits, self._is_interlaced, -1)
        if outcome == "corrupt":
            raise Unreadable("the GIF's pixel data is corrupt")
        if outcome == "cut short" and not self.pad:
            raise cut_short(can_pad=True)
        if frame.size == (self.width, self.height):
            return as_array(frame)
        canvas = np.full((self.height, self.width, 1), blank, np.uint8)
        canvas[self._top : self._top + self._rows, self._left : self._left + self._columns] = as_array(frame)
        return canvas


def _palette(file: BinaryIO, flags: int) -> bytes:
    return file.read(6 << (flags & 7)) if flags & 128 else b""


def _block(file: BinaryIO) -> bytes:
    return file.read(int.from_bytes(file.read(1)))
