"""How a decoder says that it cannot read a file, and how that becomes the error a user sees."""

import contextlib
import contextvars
import errno
import re
import struct
import zlib
from collections.abc import Iterator
from importlib import import_module
from types import TracebackType
from typing import Any

from pixfeed._util.extras import install_hint
from pixfeed.errors import DecodeError, LimitError, SourceError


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


class MissingOptionError(SourceError):
    """A sound file that these options cannot read rightly. It is no DecodeError, so that skipping does not hide it."""


class Unreadable(Exception):
    """Raised by decoders, which do not know the file's name. The message is the cause."""

    becomes: type[SourceError] = DecodeError


class PastLimit(Unreadable):
    becomes = LimitError


class NeedsCodecs(Unreadable):
    becomes = MissingCodecError


class NeedsOption(Unreadable):
    becomes = MissingOptionError


class Unsupported(Unreadable):
    """The file may be sound, so another reader is worth trying."""


# What Pillow, the codecs and `struct` raise on bad data. Any other error is a fault of a library, or of this one.
DATA_ERRORS = (
    *(Unreadable, OSError, EOFError, ValueError, SyntaxError, LookupError, ArithmeticError, NotImplementedError),
    *(struct.error, zlib.error),
)
# Compiled on first use, which most programs never reach.
_NOT_SUPPORTED = r"(?i)unsupported|not (?:\w+ )?(?:supported|implemented|configured)|unimplemented|not a known"
_OUT_OF_MEMORY = r"(?i)(?:out of|insufficient|not enough) memory|memory.?(?:alloc|error)|no space for|mem_error"
# What the system says of a bad path or offset. Anything else, such as no descriptors, is the machine's fault.
_FILE_ERRNOS = {
    *(None, errno.ENOENT, errno.ENOTDIR, errno.EISDIR, errno.EACCES, errno.EPERM, errno.ELOOP, errno.ENAMETOOLONG),
    *(errno.ENXIO, errno.EINVAL, errno.EOVERFLOW, errno.EILSEQ),
}
_ENCODED_TEXT = r"(?:/9j/|iVBORw0KGgo|R0lGOD|UklGR)[\w+/=\s]{40}"
_LONGEST_NAME = 300


def cut_short(detail: str = "the pixel data ends before the image does", *, can_pad: bool = False) -> Unreadable:
    advice = '; truncated="pad" reads what there is' if can_pad else ""
    return Unreadable(f"the file is cut short (truncated): {detail}{advice}")


def blames_the_file(error: BaseException | None) -> bool:
    if isinstance(error, OSError) and (
        error.errno not in _FILE_ERRNOS or isinstance(error, ConnectionError | TimeoutError)
    ):
        return False
    return isinstance(error, DATA_ERRORS)


def refusal(what: str, complaint: object) -> Unreadable:
    """A library's complaint about `what`, sorted into damage and lack of support. A fault of the machine is raised."""
    words = str(complaint).strip() or type(complaint).__name__
    if isinstance(complaint, OSError) and not blames_the_file(complaint):
        raise complaint
    if re.search(_OUT_OF_MEMORY, words) and "limit" not in words:
        raise MemoryError(f"no memory to decode {what} ({words})")
    if isinstance(complaint, NotImplementedError) or re.search(_NOT_SUPPORTED, words):
        return Unsupported(f"{what} is of a kind that is not supported ({words})")
    return Unreadable(f"{what} is corrupt ({words})")


class NamingErrors:
    """Turns whatever a bad file raises inside the block into a DecodeError that names it. Other errors pass."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __enter__(self) -> None:
        pass

    def __exit__(self, _kind: object, error: BaseException | None, trace: TracebackType | None) -> None:
        if error is None or isinstance(error, SourceError):
            return
        if blames_the_file(error):
            import traceback

            traceback.clear_frames(trace)  # a caller who keeps the error must not keep the decoder's buffers
            raise _decode_error(self._name, error) from (None if isinstance(error, Unreadable | OSError) else error)
        if isinstance(error, Exception):
            error.add_note(f"while reading {self._name[:300]}")


def _decode_error(name: str, error: BaseException) -> ValueError:
    """The error that a user sees for one that blames the file."""
    if isinstance(error, Unreadable):
        return error.becomes(name, str(error))
    if isinstance(error, OSError) and error.strerror:
        return _path_error(name, error)
    if isinstance(error, struct.error | EOFError):
        return DecodeError(name, str(cut_short("it ends inside a header")))
    return DecodeError(name, str(refusal("the image data", error)))


def _path_error(name: str, error: OSError) -> DecodeError:
    kind = MissingFileError if isinstance(error, FileNotFoundError) else DecodeError
    if re.match(_ENCODED_TEXT, name):
        cause = "a str is a path, but this is base64 text; decode it first and pass the bytes"
        return kind(f"{name[:40]}...", cause)
    if len(name) > _LONGEST_NAME and error.errno in (errno.ENAMETOOLONG, errno.ENOENT):
        name = f"{name[:80]}...{name[-80:]}"
    return kind(name, "No such file or directory" if kind is MissingFileError else str(error.strerror))


_in_codec = contextvars.ContextVar("in_codec", default=False)


def _is_from_other_code(_record: object) -> bool:
    return not _in_codec.get()


@contextlib.contextmanager
def codec(module: str, purpose: str) -> Iterator[Any]:
    """A module of the `codecs` extra. What it logs inside the block, which would reach the terminal, is dropped."""
    import logging

    try:
        imported = import_module(module)
    except ModuleNotFoundError:
        raise NeedsCodecs(f"{purpose} needs {module}; {install_hint('codecs')}") from None
    for name in "imagecodecs", "tifffile":
        logging.getLogger(name).addFilter(_is_from_other_code)
    token = _in_codec.set(True)
    try:
        yield imported
    except RuntimeError as error:
        if not type(error).__module__.startswith("imagecodecs"):  # each of its codecs has an error of its own
            raise
        raise refusal("the pixel data", error) from None
    finally:
        _in_codec.reset(token)
