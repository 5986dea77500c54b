"""TGA, and the rarer containers that Pillow reads."""

import functools
import io
import re
import struct
from collections.abc import Callable
from importlib import import_module
from typing import Any, BinaryIO

from PIL.Image import DecompressionBombError

from pixfeed._util.checks import Array
from pixfeed.io.containers.pillow import Plugin, PluginReader
from pixfeed.io.containers.png import PngImage
from pixfeed.io.containers.png_writer import SIGNATURE
from pixfeed.io.failures import PastLimit, Unreadable, Unsupported, codec, refusal
from pixfeed.io.pixels.in_memory import PillowImage
from pixfeed.io.pixels.pixel_format import layout_of
from pixfeed.io.pixels.stored import StoredImage, check_inner_size, named_format
from pixfeed.io.sniff import HEAD_BYTES, PILLOW_PLUGINS

_LARGEST_ICON = 2**24  # bytes


class _CutByPillow(PluginReader):
    """For containers that may hold more than the 8 bits that Pillow keeps of them."""

    _is_deep = False

    def _inspect(self, picture: Any, file: BinaryIO) -> None:
        file.seek(0)
        depth = self._depth(picture, file.read(HEAD_BYTES))
        if depth > 8 and self.pixel_format.endswith("8"):
            self._is_deep, self.pixel_format = True, named_format(layout_of(self.pixel_format), depth)

    def samples(self) -> Array:
        return self._deep_samples() if self._is_deep else super().samples()

    def _depth(self, picture: Any, head: bytes) -> int:
        raise NotImplementedError

    def _deep_samples(self) -> Array:
        raise NotImplementedError


class _Sgi(_CutByPillow):
    def _depth(self, picture: Any, head: bytes) -> int:
        return 8 * head[3]

    def colours(self, reduce: int = 1) -> Array:
        return PillowImage(self._loaded(self._opened())).colours()

    def _deep_samples(self) -> Array:
        raise Unsupported(f"{self.pixel_format} in SGI can be read at 8 bits only, not in mode 'native'")


class _Jpeg2000(_CutByPillow):
    def _depth(self, picture: Any, head: bytes) -> int:
        described = head[head.index(b"ihdr") + 14] if head.startswith(b"\0") else head[42]
        return 8 if described == 255 else (described & 127) + 1  # 255: the channels differ

    def _deep_samples(self) -> Array:
        with codec("imagecodecs", f"{self.pixel_format} in JPEG 2000") as imagecodecs:
            samples: Array = imagecodecs.jpeg2k_decode(self.data, planar=False)
        return samples


class _Netpbm(_CutByPillow):
    def _depth(self, picture: Any, head: bytes) -> int:
        arguments = picture.tile[0].args
        return 16 if picture.mode == "RGB" and isinstance(arguments, tuple) and arguments[-1] > 255 else 8

    def _deep_samples(self) -> Array:
        """Pillow keeps the depth of grey, so the file is shown to it as a grey one three times as wide."""
        tile: Any = self._opened().tile[0]
        _, _, start, (_, largest) = tile
        header = b"P%d %d %d %d\n" % (int(self.data[1:2]) - 1, 3 * self.width, self.height, largest)
        grey = self._loaded(self._plugin(io.BytesIO(header + self.data[start:])))
        return PillowImage(grey).samples().reshape(self.height, self.width, 3)


class _PngIcon(StoredImage):
    def __init__(self, png: bytes) -> None:
        self._png = PngImage(io.BytesIO(png))
        self._png.data = png
        self.height, self.width, self.pixel_format = self._png.height, self._png.width, self._png.pixel_format

    def samples(self) -> Array:
        self._png.pad = self.pad
        return self._png.samples()


def _open_icon(file: BinaryIO, plugin: Plugin) -> StoredImage:
    """Pillow decodes the largest icon as it opens the file, and one stored as PNG may have any size."""
    from PIL.IcoImagePlugin import IcoFile

    file.seek(0)
    file.seek(IcoFile(file).entry[0].offset)
    icon = file.read(_LARGEST_ICON)
    if icon.startswith(SIGNATURE):
        return _PngIcon(icon)
    width, doubled_height = struct.unpack_from("<4xii", icon)
    if len(icon) > 12 and icon[0] > 12 and abs(width * doubled_height) > 2**21:  # its header allows 256 a side
        raise Unreadable("the icon's header is damaged: it gives two sizes")
    return PluginReader(file, plugin)


class _Icns(PluginReader):
    """Each icon may be a PNG or JPEG 2000 file, which is decoded at its own size."""

    def _opened(self) -> Any:
        position = 8
        while (size := int.from_bytes(self.data[position + 4 : position + 8])) > 0:
            icon = self.data[position + 8 : position + size]
            if icon.startswith(SIGNATURE) or re.match(PILLOW_PLUGINS["JPEG2000"][1], icon):
                inner = self.read_inner_header(icon)
                check_inner_size((self.height, self.width), inner.height, inner.width)
            position += size
        return super()._opened()


class _Blp(PluginReader):
    """The first version may hold a JPEG, whose header is stored apart."""

    def _opened(self) -> Any:
        if self.data.startswith(b"BLP1\0\0\0\0"):
            start, length, header_size = struct.unpack_from("<I60xI60xI", self.data, 28)
            header, start = self.data[160 : 160 + header_size], max(start, 160 + header_size)
            inner = self.read_inner_header(header + self.data[start : start + length])
            check_inner_size((self.height, self.width), inner.height, inner.width)
        return super()._opened()


_READERS: dict[str, Callable[[BinaryIO, Plugin], StoredImage]] = {
    "SGI": _Sgi,
    "JPEG2000": _Jpeg2000,
    "PPM": _Netpbm,
    "ICO": _open_icon,
    "ICNS": _Icns,
    "BLP": _Blp,
}


@functools.cache
def _plugin(container: str) -> Plugin:
    module = import_module(f"PIL.{PILLOW_PLUGINS[container][0]}ImagePlugin")
    plugin: Plugin = next(value for value in vars(module).values() if getattr(value, "format", None) == container)
    return plugin


def identify(file: BinaryIO, head: bytes, allowed: tuple[str, ...] | None) -> tuple[str | None, StoredImage | None]:
    """The container, if it is one of these, and its reader, if it is allowed."""
    refused = complaint = None
    for container, (_, signature) in PILLOW_PLUGINS.items():
        if not re.match(signature, head, re.DOTALL):
            continue
        try:
            if allowed is None or container in allowed:
                return container, _READERS.get(container, PluginReader)(file, _plugin(container))
            refused = container
        # Signatures are short, so the file may yet belong to a later plugin. Pillow also retires plugins.
        except (SyntaxError, IndexError, struct.error, ModuleNotFoundError):
            pass
        except (ValueError, OSError, NotImplementedError) as error:
            complaint = complaint or refusal(f"it starts like a {container} file, but its header", error)
        except DecompressionBombError as error:
            raise PastLimit(str(error)) from None
    if complaint:
        raise complaint
    return refused, None
