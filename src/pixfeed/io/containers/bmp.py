"""BMP, through Pillow's plugin. Pillow knows only the usual bit masks, so the others are unpacked here."""

import io
import struct
from typing import Any, BinaryIO

import numpy as np
from PIL import BmpImagePlugin

from pixfeed._util.checks import Array
from pixfeed.io.containers.pillow import PluginReader
from pixfeed.io.failures import Unreadable, cut_short
from pixfeed.io.pixels.pixel_format import LAYOUTS, PixelFormat
from pixfeed.io.pixels.stored import StoredImage, named_format

_OLDEST_HEADER = 12
_MASKS, _MASKS_WITH_ALPHA = 3, 6


def open_bmp(file: BinaryIO) -> StoredImage:
    head = file.read(70).ljust(70, b"\0")
    header_size, bits, compression = struct.unpack_from("<I10xHI", head, 14)
    has_masks = header_size > _OLDEST_HEADER and compression in (_MASKS, _MASKS_WITH_ALPHA) and bits in (16, 32)
    if has_masks and any(head[54:66]):
        return _Masked(head, has_alpha=header_size >= 56 or compression == _MASKS_WITH_ALPHA)
    return _Plain(file, BmpImagePlugin.BmpImageFile)


class _Plain(PluginReader):
    def _opened(self) -> Any:
        """Pillow discards a grey palette, and with it the indices and their width. So it is shown a tinted one."""
        picture = super()._opened()
        if picture.mode not in ("1", "L"):
            return picture
        first_entry = 14 + int.from_bytes(self.data[14:18], "little")
        tinted = self._loaded(self._plugin(io.BytesIO(self.data[:first_entry] + b"\1" + self.data[first_entry + 1 :])))
        tinted.putpalette([0, 0, 0, *(tinted.getpalette() or [])[3:]])
        return tinted

    def _loaded(self, picture: Any) -> Any:
        return super()._loaded(picture) if picture.tile else picture

    def samples(self) -> Array:
        samples = super().samples()
        return samples[:, :, :1] if self.pixel_format == PixelFormat.Y8 else samples


class _Masked(StoredImage):
    def __init__(self, head: bytes, has_alpha: bool) -> None:
        self._start, self.width, self._signed_height, self._bits = struct.unpack_from("<I4xii2xH", head, 10)
        self.height = abs(self._signed_height)
        masks = struct.unpack_from("<4I", head, 54)
        self._masks = masks if has_alpha and masks[3] else masks[:3]
        widest = max(mask.bit_count() for mask in self._masks)
        if widest > 16 or max(self._masks) >> self._bits:
            raise Unreadable("the BMP's bit masks are not valid, or wider than 16 bits")
        self._depth = next(depth for depth in (8, 10, 16) if depth >= widest)
        self.pixel_format = named_format(LAYOUTS[len(self._masks)], self._depth)

    def samples(self) -> Array:
        stride = (self.width * self._bits + 31) // 32 * 4
        stored = self.data[self._start : self._start + stride * self.height]
        if len(stored) < stride * (self.height - 1) + self.width * self._bits // 8 and not self.pad:
            raise cut_short(can_pad=True)
        rows = np.frombuffer(stored.ljust(stride * self.height, b"\0"), f"<u{self._bits // 8}").reshape(self.height, -1)
        words = rows[:: -1 if self._signed_height > 0 else 1, : self.width]
        samples = np.zeros((self.height, self.width, len(self._masks)), np.uint8 if self._depth == 8 else np.uint16)
        brightest = np.uint32(2**self._depth - 1)
        for channel, mask in enumerate(self._masks):
            if mask:
                shift = (mask & -mask).bit_length() - 1
                levels = (words >> shift) & (mask >> shift)
                samples[:, :, channel] = levels if mask >> shift == brightest else levels * brightest // (mask >> shift)
        return samples
