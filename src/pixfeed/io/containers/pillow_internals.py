"""Every use of Pillow that its documentation does not promise.

Its public way in, `Image.open` and `load`, lets the globals MAX_IMAGE_PIXELS and LOAD_TRUNCATED_IMAGES decide what is
an error, fails or warns on broken metadata, and starts threads for AVIF. If Pillow changes what is used here, the
result is a RuntimeError, never an error that blames the file.
"""

import contextlib
from collections.abc import Callable, Iterator
from importlib import import_module
from types import ModuleType
from typing import Any, Literal

import PIL
from PIL import Image, ImagePalette

from pixfeed.io.failures import Unreadable

Outcome = Literal["whole", "cut short", "corrupt"]
_OUTCOMES: dict[str, Outcome] = {"not enough image data": "cut short", "cannot decode image data": "corrupt"}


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


def decode_tiles(picture: Any, data: bytes) -> Outcome:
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
            if error < 0:
                return "corrupt"
            if consumed >= 0 and not decoder.pulls_fd and name != "libtiff":
                outcome = "cut short"
        if picture.format != "TIFF":  # whose plugin would only look for an orientation
            picture.load_end()
    return outcome


def restore_grey_palette(picture: Any, unpacker: str) -> None:
    """Pillow discards a BMP's grey palette, and with it the indices and the number of bits in each."""
    with _relying_on("its BMP plugin"):
        levels = (0, 255) if picture.mode == "1" else range(256)
        picture._mode = "P"
        if picture.mode != "P":
            raise AttributeError("the mode cannot be set")
        picture.palette = ImagePalette.raw("RGB", bytes(level for level in levels for _ in "RGB"))
        (tile,) = picture.tile
        picture.tile = [tile._replace(args=(unpacker, *tile.args[1:]))]


def signature_test(plugin_module: ModuleType) -> Callable[[bytes], object]:
    with _relying_on("the signature tests of its plugins"):
        accepts: Callable[[bytes], object] = plugin_module._accept
    return accepts


def first_webp_frame(data: bytes) -> bytes:
    """Four bytes a pixel."""
    with _relying_on("its WebP decoder", ValueError):
        try:
            frame, _ = import_module("PIL._webp").WebPAnimDecoder(data).get_next()
        except OSError:
            raise Unreadable("the WebP pixel data is corrupt") from None
    return bytes(frame)


def first_avif_frame(data: bytes, height: int, width: int) -> bytes:
    with _relying_on("its AVIF decoder"):
        try:
            decoder = import_module("PIL._avif").AvifDecoder(data, "auto", 1)
            if decoder.get_info()[0] != (width, height):
                raise Unreadable("the AVIF header is damaged: it gives two sizes")
            return bytes(decoder.get_frame(0)[0])
        except RuntimeError as error:
            raise ValueError(error) from None
