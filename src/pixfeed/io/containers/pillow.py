"""Decoding through Pillow, whatever its global settings are.

`Image.open` applies MAX_IMAGE_PIXELS and warns of broken metadata, `load` hides a decoder's error once any library
has set LOAD_TRUNCATED_IMAGES, and the AVIF plugin starts threads. So the blocks under `_relying_on` use parts that
Pillow does not promise. If it changes them, the result is a RuntimeError, never an error that blames the file.
"""

import contextlib
import io
from collections.abc import Iterator
from importlib import import_module
from typing import Any, BinaryIO, Literal

import PIL
from PIL import Image, ImageFile

from pixfeed._util.checks import Array
from pixfeed.io.failures import PastLimit, Unreadable, Unsupported, cut_short
from pixfeed.io.pixels.in_memory import PillowImage
from pixfeed.io.pixels.stored import StoredImage

Outcome = Literal["whole", "cut short", "corrupt"]
_OUTCOMES: dict[str, Outcome] = {"not enough image data": "cut short", "cannot decode image data": "corrupt"}
_NO_MEMORY = -9  # a decoder's error code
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
        outcome = _decode_tiles(picture, data)
    except (ValueError, IndexError) as failure:
        if "not enough image data" in str(failure) or isinstance(failure, IndexError):
            raise cut_short() from None
        raise
    if outcome == "corrupt":
        raise Unreadable(f"the {picture.format} pixel data is corrupt or cut short (truncated)")
    if outcome == "cut short" and not pad:
        raise cut_short(can_pad=True)


@contextlib.contextmanager
def _relying_on(part: str, *also: type[Exception]) -> Iterator[None]:
    faults: tuple[type[Exception], ...] = (AttributeError, NameError, TypeError, ImportError, *also)
    try:
        yield
    except faults as error:
        raise RuntimeError(
            f"Pillow {PIL.__version__} lacks or has changed {part} ({error}). The file may be sound: "
            "update pixfeed, or install another of Pillow's own wheels"
        ) from error


def decode_stream(picture: Image.Image, data: bytes, decoder: str, *arguments: object) -> Outcome:
    """Fill `picture` from "jpeg", "zip" or "gif" data. The method is public; these decoders' arguments are not."""
    with _relying_on(f"its {decoder} decoder", ValueError, OSError):
        try:
            picture.frombytes(data, decoder, *arguments)
        except ValueError as error:
            if str(error) not in _OUTCOMES:
                raise
            return _OUTCOMES[str(error)]
    return "whole"


def _decode_tiles(picture: Any, data: bytes) -> Outcome:
    """Load a plugin's picture, which was opened on `data`."""
    outcome: Outcome = "whole"
    with _relying_on("the way its plugins decode"):
        if picture.format == "TIFF":  # or the plugin would apply Pillow's own limit
            picture.im = Image.new(picture.mode, picture.size).im
        picture.load_prepare()
        tiles, picture.tile = picture.tile, []
        for name, extents, offset, arguments in tiles:
            with _relying_on(f"its {name} decoder", OSError):
                decoder = Image._getdecoder(picture.mode, name, arguments, picture.decoderconfig)
            try:
                decoder.setimage(picture.im, extents)
                getattr(picture, "load_seek", picture.fp.seek)(offset)
                if decoder.pulls_fd:
                    decoder.setfd(picture.fp)
                consumed, error = decoder.decode(b"" if decoder.pulls_fd else memoryview(data)[picture.fp.tell() :])
            finally:
                decoder.cleanup()
            if error == _NO_MEMORY:
                raise MemoryError(f"no memory for Pillow's {name} decoder")
            if error < 0:
                return "corrupt"
            if consumed >= 0 and not decoder.pulls_fd and name != "libtiff":
                outcome = "cut short"
        if picture.format != "TIFF":  # whose plugin would only look for an orientation
            picture.load_end()
    return outcome


def first_avif_frame(data: bytes, height: int, width: int) -> bytes:
    with _relying_on("its AVIF decoder"):
        try:
            decoder = import_module("PIL._avif").AvifDecoder(data, "auto", 1)
            if decoder.get_info()[0] != (width, height):
                raise Unreadable("the AVIF header is damaged: it gives two sizes")
            return bytes(decoder.get_frame(0)[0])
        except RuntimeError as error:
            raise ValueError(error) from None
