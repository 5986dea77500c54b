"""Decoding with one of Pillow's plugins, whatever its global settings are."""

import io
from typing import Any, BinaryIO

import numpy as np
from PIL import Image, ImageFile

from pixfeed._checks import Array
from pixfeed.io.failures import Unreadable, cut_short
from pixfeed.io.in_memory import PillowImage
from pixfeed.io.pixel_format import PixelFormat
from pixfeed.io.stored import StoredImage

Plugin = type[ImageFile.ImageFile]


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
            picture.load()
        else:
            decode_tiles(picture, self.pad)
            picture.load_end()
        return picture


def decode_tiles(picture: Any, pad: bool) -> None:
    """Run Pillow's decoders. Its `load` would take the decision about damage from the global LOAD_TRUNCATED_IMAGES."""
    if not picture.tile:
        raise Unreadable(f"this kind of {picture.format} file is not supported")
    data = memoryview(picture.fp.getvalue())
    picture.load_prepare()
    tiles, picture.tile = picture.tile, []
    for name, extents, offset, arguments in tiles:
        decoder = Image._getdecoder(picture.mode, name, arguments, picture.decoderconfig)
        try:
            decoder.setimage(picture.im, extents)
            getattr(picture, "load_seek", picture.fp.seek)(offset)
            if decoder.pulls_fd:
                decoder.setfd(picture.fp)
            consumed, error = decoder.decode(b"" if decoder.pulls_fd else data[picture.fp.tell() :])
        except (ValueError, IndexError) as failure:
            if "not enough image data" in str(failure) or isinstance(failure, IndexError):
                raise cut_short() from None
            raise
        finally:
            decoder.cleanup()
        if error < 0:
            raise Unreadable(f"the {picture.format} pixel data is corrupt or cut short (truncated)")
        if consumed >= 0 and not decoder.pulls_fd and name != "libtiff" and not pad:
            raise cut_short()
