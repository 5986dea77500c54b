"""How a decoder says that it cannot read a file, and how that becomes the error a user sees."""

import contextlib
import contextvars
import errno
import struct
from collections.abc import Iterator
from importlib import import_module
from typing import Any

from pixfeed._extras import install_hint
from pixfeed.errors import DecodeError, LimitError


class MissingFileError(DecodeError, FileNotFoundError):
    """Caught both as a bad input and as the error that `open` would have raised."""

    def __init__(self, name: str, cause: str) -> None:
        super().__init__(name, cause)
        self.errno, self.strerror, self.filename = errno.ENOENT, cause, name

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.name, self.cause), self.__dict__


class MissingCodecError(DecodeError, ImportError):
    """The file may be sound, but its decoder is not installed."""

    name: str


class Unreadable(Exception):
    """Raised by decoders, which do not know the file's name. The message is the cause."""

    becomes: type[DecodeError] = DecodeError


class PastLimit(Unreadable):
    becomes = LimitError


class NeedsCodecs(Unreadable):
    becomes = MissingCodecError


def cut_short(detail: str = "the pixel data ends before the image does") -> Unreadable:
    return Unreadable(f"the file is cut short (truncated): {detail}")


def decode_error(name: str, error: Exception) -> DecodeError:
    """The error for whatever went wrong with a file. Libraries raise nearly every type on bad data."""
    if isinstance(error, Unreadable):
        return error.becomes(name, str(error))
    if isinstance(error, FileNotFoundError):
        advice = "; URLs are not fetched, so download it and pass the bytes" if "://" in name else ""
        return MissingFileError(name, f"No such file or directory{advice}")
    if isinstance(error, OSError) and error.strerror:
        return DecodeError(name, error.strerror)
    if isinstance(error, struct.error | EOFError):
        return DecodeError(name, str(cut_short("it ends inside a header")))
    return DecodeError(name, f"damaged or unsupported image data ({str(error).strip() or type(error).__name__})")


_in_codec = contextvars.ContextVar("in_codec", default=False)


def _is_from_other_code(_record: object) -> bool:
    return not _in_codec.get()


@contextlib.contextmanager
def codec(module: str, purpose: str) -> Iterator[Any]:
    """A module of the `codecs` extra. What it logs inside the block, which would reach the terminal, is dropped."""
    import logging

    try:
        imported = import_module(module)
    except ImportError:
        raise NeedsCodecs(f"{purpose} needs {module}; {install_hint('codecs')}") from None
    for name in "imagecodecs", "tifffile":
        logging.getLogger(name).addFilter(_is_from_other_code)
    token = _in_codec.set(True)
    try:
        yield imported
    finally:
        _in_codec.reset(token)
