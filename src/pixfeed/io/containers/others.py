"""TGA, and the rarer containers that Pillow reads."""

import contextlib
import functools
import struct
from collections.abc import Callable
from importlib import import_module
from typing import BinaryIO

from PIL import ImageFile

from pixfeed.io.containers.pillow_plugin import PluginReader
from pixfeed.io.sniff import PILLOW_PLUGINS
from pixfeed.io.stored import StoredImage

_Accept = Callable[[bytes], object]

# For plugins without a test of their own, or whose module's test is for another container.
_ACCEPTS: dict[str, _Accept] = {
    "DIB": lambda head: head[:4] in (b"\x0c\0\0\0", b"(\0\0\0", b"l\0\0\0", b"|\0\0\0"),
    "IM": lambda head: head.startswith(b"Image type:"),
    "SPIDER": lambda head: head[:4] in (struct.pack("<f", 1), struct.pack(">f", 1)),
    "TGA": lambda head: (
        len(head) >= 18 and head[1] < 2 and head[2] in (1, 2, 3, 9, 10, 11) and head[16] in (1, 8, 15, 16, 24, 32)
    ),
}


@functools.cache
def _plugin(container: str) -> tuple[type[ImageFile.ImageFile], _Accept]:
    module = import_module(f"PIL.{PILLOW_PLUGINS[container]}ImagePlugin")
    plugin = next(value for value in vars(module).values() if getattr(value, "format", None) == container)
    return plugin, _ACCEPTS.get(container) or module._accept


def identify(file: BinaryIO, head: bytes, allowed: tuple[str, ...] | None) -> tuple[str | None, StoredImage | None]:
    """The container, if it is one of these, and its reader, if it is allowed."""
    refused = None
    for container in PILLOW_PLUGINS:
        plugin, accepts = _plugin(container)
        # Signatures are short, so a plugin may yet find that the file is not its own. These errors are how it says so.
        with contextlib.suppress(SyntaxError, IndexError, TypeError, struct.error):
            if not accepts(head):
                continue
            if allowed is None or container in allowed:
                return container, PluginReader(file, plugin)
            refused = container
    return refused, None
