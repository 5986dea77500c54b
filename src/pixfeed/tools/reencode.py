"""An image's or video's bytes for a shard: unchanged, or made smaller."""

import os
import stat
import warnings
from typing import Any, Literal

from pixfeed.errors import DecodeError
from pixfeed.io import encode, info, read
from pixfeed.io.failures import NamingErrors
from pixfeed.io.listing import IMAGE_EXTENSIONS, VIDEO_EXTENSIONS
from pixfeed.io.pixels.pixel_format import bits_of, channels_of, layout_of
from pixfeed.io.sniff import container_of
from pixfeed.ops.images import resize

_Mode = Literal["L", "RGB", "RGBA"]

DEFAULT_QUALITY = 90
_MAX_FILE_BYTES = 2**33 - 1  # what a plain tar header can state
_JPEG_MAX_SIDE = 65500
_MODES: dict[str, _Mode] = {"Y": "L", "YA": "RGBA", "RGB": "RGB", "RGBA": "RGBA", "YCbCr": "RGB", "CMYK": "RGB"}
_USUAL_EXTENSIONS = {"jpeg": "jpg", "jpe": "jpg", "jfif": "jpg"}


def stored_image(path: str, max_side: int | None, quality: int | None, reading: dict[str, Any]) -> tuple[bytes, str]:
    """The bytes and their extension. An image within `max_side` is encoded again only if `quality` is given."""
    if (max_side or quality) and path.lower().endswith(VIDEO_EXTENSIONS):
        raise ValueError(f"{path} is a video, which is only ever copied; leave out --max-side and --quality")
    if max_side or quality:
        header = info(path)
        longer = max(header.height, header.width)
        scale = min(1, (max_side or longer) / longer)
        if scale < 1 or quality:
            stored = header.pixel_format
            if bits_of(stored) == 8 and layout_of(stored) in _MODES and header.bands == channels_of(stored):
                size = max(1, round(header.height * scale)), max(1, round(header.width * scale))
                return _encoded(path, _MODES[layout_of(stored)], size, quality or DEFAULT_QUALITY, reading)
            warnings.warn("images that are not 8-bit grey or colour are copied unchanged", stacklevel=1)
    data = _file_bytes(path)
    extension = os.path.splitext(path)[1].lower()
    if extension not in IMAGE_EXTENSIONS + VIDEO_EXTENSIONS:
        extension = f".{container_of(data[:4096]) or ''}".lower()
        if extension not in IMAGE_EXTENSIONS:
            raise DecodeError(path, "neither its name nor its first bytes are those of an image")
    return data, _USUAL_EXTENSIONS.get(extension[1:], extension[1:])


def _encoded(path: str, mode: _Mode, size: tuple[int, int], quality: int, reading: dict[str, Any]) -> tuple[bytes, str]:
    """Upright, as JPEG, or as PNG where JPEG cannot hold it."""
    pixels = read(path, mode, **reading)
    if mode == "RGBA" and pixels[:, :, 3].min() == 255:
        pixels = pixels[:, :, :3]
    if size != pixels.shape[:2]:
        pixels = resize(pixels, size, interpolation="bicubic")
    if pixels.shape[2] == 4 or max(size) > _JPEG_MAX_SIDE:
        return encode(pixels, "PNG"), "png"
    return encode(pixels, "JPEG", quality=quality), "jpg"


def _file_bytes(path: str) -> bytes:
    with NamingErrors(path):
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode) or status.st_size > _MAX_FILE_BYTES:
            raise DecodeError(path, "not an ordinary file of under 8 GiB")
        with open(path, "rb") as file:
            return file.read()
