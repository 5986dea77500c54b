"""Small file chores: reading bytes and the text that people save, and replacing a file whole or not at all."""

import contextlib
import os
import re
import stat
from collections.abc import Iterator
from typing import TYPE_CHECKING, BinaryIO

if TYPE_CHECKING:
    from pathlib import Path

PathLike = str | os.PathLike[str]

_CONTROL = "[\x00-\x1f\x7f-\x9f\u2028\u2029\ufeff]"
_ESCAPE = r"\\([tnr]|x[0189][0-9a-f]|x7f|x5c|u202[89]|ufeff)"


def small_file(path: PathLike, most_bytes: int = 2**24) -> bytes | None:
    """An ordinary file's bytes. None for a larger file, a pipe, or any fault, which are left to a slower route."""
    # Each system call hands over the GIL, and `open` with `read` makes twice as many.
    try:
        status = os.stat(path)
        if not (stat.S_ISREG(status.st_mode) and 0 < status.st_size <= most_bytes):
            return None
        descriptor = os.open(path, os.O_RDONLY | getattr(os, "O_BINARY", 0))
        try:
            data = os.read(descriptor, status.st_size + 1)
        finally:
            os.close(descriptor)
    except (OSError, ValueError):
        return None
    return data if len(data) == status.st_size else None


def decode_text(data: bytes, name: str, *, errors: str = "strict") -> str:
    """UTF-8, UTF-16 or UTF-32, with or without a byte order mark."""
    import json  # slow to import, and `read` needs this module

    try:
        return data.decode(json.detect_encoding(data), errors)
    except UnicodeDecodeError as error:
        raise ValueError(f"{name}: not UTF-8 text (byte {error.start}); save it as UTF-8") from None


def read_text(path: PathLike) -> str:
    with open(path, "rb") as file:
        return decode_text(file.read(), os.fspath(path))


def to_one_line(path: str) -> str:
    """`path` for a list of files, with control characters spelled out."""
    if (reading := from_one_line(path)) != path and (re.search(_CONTROL, path) or os.path.lexists(reading)):
        path = path.replace("\\", r"\x5c")  # its own backslashes would be taken for escapes
    return re.sub(_CONTROL, lambda match: ascii(match[0])[1:-1], path)


def from_one_line(line: str) -> str:
    """The path that `to_one_line` made this line of, if such a file exists. Otherwise the line is the path."""
    return re.sub(_ESCAPE, lambda match: match[0].encode().decode("unicode_escape"), line)


def cache_folder() -> "Path":
    from pathlib import Path  # both are slow to import, and most programs never come here

    import platformdirs

    return Path(os.environ.get("PIXFEED_CACHE") or platformdirs.user_cache_dir("pixfeed", appauthor=False))


@contextlib.contextmanager
def replacing(path: PathLike) -> Iterator[BinaryIO]:
    """A new file that takes the place of `path` only if the block ends without an error."""
    target = os.path.realpath(path)
    mode = os.stat(target).st_mode if os.path.exists(target) else None
    if mode is not None and not stat.S_ISREG(mode):
        raise ValueError(f"{os.fspath(path)}: the output must be an ordinary file, not a folder or a device")
    temporary = os.path.join(os.path.dirname(target), f".pixfeed-{os.urandom(6).hex()}.part")
    try:
        with open(temporary, "x+b") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if mode is not None:
            os.chmod(temporary, stat.S_IMODE(mode))
        os.replace(temporary, target)
    except BaseException as error:
        with contextlib.suppress(OSError):
            os.unlink(temporary)
        if isinstance(error, OSError) and error.errno and error.filename in (None, temporary):
            raise OSError(error.errno, error.strerror, os.fspath(path)) from None
        raise
