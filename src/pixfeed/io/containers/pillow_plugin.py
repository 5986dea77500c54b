"""Decoding with one of Pillow's plugins, whatever its global settings are."""

import io
from typing import Any, BinaryIO

import numpy as np
from PIL import Image, ImageFile

from pixfeed._util.checks import Array
from pixfeed.io.containers import pillow_internals
from pixfeed.io.failures import PastLimit, Unreadable, Unsupported, cut_short
from pixfeed.io.in_memory import PillowImage
from pixfeed.io.pixel_format import PixelFormat
from pixfeed.io.stored import StoredImage

Plugin = type[ImageFile.ImageFile]

# Decoders that Pillow runs in Python, a pixel at a time, and that a few bytes can keep busy for a whole image.
# For each: the pixels that a byte of a sound file can hold, and those that any file is allowed beyond that.
_SLOW_DECODERS = {"bmp_rle": (256, 2**21), "dds_rgb": (1, 0)}


class PluginReader(StoredImage):
    """The plugin's class is called directly: `Image.open` would apply Pillow's own size limit, and warn."""

    def __init__(self, file: BinaryIO, plugin: Plugin) -> None:
        self._plugin = plugin
        file.seek(0)
        picture = plugin(file)
        header = PillowImage(picture)
        self.height, self.width, self.pixel_format = header.height, header.width, header.pixel_format
        self._icc = header.icc()
        self._inspect(picture, file)

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(np.int32) if self.pixel_format == PixelFormat.Y32 else super().dtype

    def icc(self) -> bytes:
        return self._icc

    def _inspect(self, picture: Any, file: BinaryIO) -> None:
        """For what a container's header says and Pillow does not."""

    def samples(self) -> Array:
        return PillowImage(self._loaded(self._opened())).samples()

    def indices(self) -> Array:
        return PillowImage(self._loaded(self._opened())).indices()

    def _opened(self) -> ImageFile.ImageFile:
        return self._plugin(io.BytesIO(self.data))

    def _loaded(self, picture: ImageFile.ImageFile) -> Image.Image:
        if picture.format in ("ICO", "ICNS", "GBR"):  # they have no tiles
            try:
                picture.load()
            except Image.DecompressionBombError as error:
                raise PastLimit(str(error)) from None
        else:
            load(picture, self.pad)
        return picture


def load(picture: Any, pad: bool) -> None:
    """Decode a picture that a plugin has opened on an `io.BytesIO`."""
    if not picture.tile:
        raise Unsupported(f"this kind of {picture.format} file is not supported")
    data, decoder = picture.fp.getvalue(), picture.tile[0][0]
    if decoder in _SLOW_DECODERS:
        per_byte, allowance = _SLOW_DECODERS[decoder]
        if picture.width * picture.height > allowance + per_byte * len(data):
            if not allowance:
                raise cut_short()
            raise PastLimit(f"a run-length image of this size needs far more than its {len(data)} bytes")
    try:
        outcome = pillow_internals.decode_tiles(picture, data)
    except (ValueError, IndexError) as failure:
        if "not enough image data" in str(failure) or isinstance(failure, IndexError):
            raise cut_short() from None
        raise
    if outcome == "corrupt":
        raise Unreadable(f"the {picture.format} pixel data is corrupt or cut short (truncated)")
    if outcome == "cut short" and not pad:
        raise cut_short(can_pad=True)
