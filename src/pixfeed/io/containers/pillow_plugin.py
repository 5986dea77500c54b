"""Decoding with one of Pillow's plugins, whatever its global settings are."""

import io
from typing import Any, BinaryIO

from PIL import Image, ImageFile

from pixfeed._checks import Array
from pixfeed.io.failures import Unreadable, cut_short
from pixfeed.io.in_memory import PillowImage
from pixfeed.io.stored import StoredImage


class PluginReader(StoredImage):
    """The plugin's class is called directly: `Image.open` would apply Pillow's own size limit, and warn."""

    def __init__(self, file: BinaryIO, plugin: type[ImageFile.ImageFile]) -> None:
        self._plugin = plugin
        file.seek(0)
        picture = plugin(file)
        self._read_header(picture)

    def _read_header(self, picture: ImageFile.ImageFile) -> None:
        header = PillowImage(picture)
        self.height, self.width, self.pixel_format = header.height, header.width, header.pixel_format

    def samples(self) -> Array:
        return PillowImage(self._loaded()).samples()

    def indices(self) -> Array:
        return PillowImage(self._loaded()).indices()

    def _loaded(self) -> Image.Image:
        picture = self._plugin(io.BytesIO(self.data))
        if type(picture).load is ImageFile.ImageFile.load or self.container in ("TGA", "JPEG2000"):
            decode_tiles(picture, self.data, self.pad)
            picture.load_end()
        else:
            picture.load()
        return picture


def decode_tiles(picture: Any, data: bytes, pad: bool) -> None:
    """Run Pillow's decoders. Its `load` would take the decision about damage from the global LOAD_TRUNCATED_IMAGES."""
    picture.im = Image.new(picture.mode, picture.size).im
    tiles, picture.tile = picture.tile, []
    if not tiles:
        raise Unreadable("its header points to no pixel data")
    for name, extents, offset, arguments in tiles:
        decoder = Image._getdecoder(picture.mode, name, arguments, picture.decoderconfig)
        try:
            decoder.setimage(picture.im, extents)
            if decoder.pulls_fd:
                picture.fp.seek(offset)
                decoder.setfd(picture.fp)
            consumed, error = decoder.decode(b"" if decoder.pulls_fd else memoryview(data)[offset:])
        except (ValueError, IndexError) as failure:
            if "not enough image data" in str(failure) or isinstance(failure, IndexError):
                raise cut_short() from None
            raise
        finally:
            decoder.cleanup()
        if error < 0:
            raise Unreadable(f"the {picture.format} pixel data is corrupt or cut short (truncated)")
        if consumed >= 0 and not decoder.pulls_fd and not pad:
            raise cut_short()
