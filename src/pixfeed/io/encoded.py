"""From a path, bytes or a file object to the reader for its container."""

import contextlib
import io
import os
import stat
from collections.abc import Iterator
from importlib import import_module
from typing import Any, BinaryIO, cast

from pixfeed._util.files import small_file
from pixfeed._util.locks import lock_for
from pixfeed.io import sniff
from pixfeed.io.containers.native import NativeImage
from pixfeed.io.failures import NeedsOption, Unreadable, blames_the_file
from pixfeed.io.native import open_native
from pixfeed.io.options import ReadOptions
from pixfeed.io.pixels.stored import StoredImage, check_is_first_page, check_size

# A larger file is loaded only once its header has passed, since it may be a video or past the limits.
_LOADED_UNSEEN = 2**24
_PATHS = (str, os.PathLike)

# Each reader's module and name. It takes a seekable file.
_READERS = {
    "JPEG": ("jpeg", "JpegImage"),
    "PNG": ("png", "PngImage"),
    "GIF": ("gif", "GifImage"),
    "WEBP": ("webp", "WebpImage"),
    "BMP": ("bmp", "open_bmp"),
    "TIFF": ("tiff.reader", "TiffImage"),
    "HDR": ("hdr", "HdrImage"),
    "AVIF": ("heif", "AvifImage"),
    "HEIF": ("heif", "HeifImage"),
}


def load(source: Any, options: ReadOptions) -> bytes:
    """The bytes of an encoded source."""
    if isinstance(source, bytes):
        return source
    if isinstance(source, _PATHS) and (data := small_file(source, _LOADED_UNSEEN)):
        return data
    with _seekable(source) as file:
        if file.seek(0, 2) > _LOADED_UNSEEN:
            _checked_header(file, options)
        file.seek(0)
        return file.read()


def read_header(source: Any, page: int | None = None, containers: tuple[str, ...] | None = None) -> StoredImage:
    """A reader that knows the header but has no pixels."""
    with _seekable(source) as file:
        return _identify(file, containers, page)[0]


def holds_image(path: str) -> bool:
    """By content alone. A file with a well-known signature counts even if it is damaged, so that it gets reported."""
    try:
        with _seekable(path) as file:
            return bool(sniff.container_of(file.read(sniff.HEAD_BYTES)) or _identify(file, None))
    except Exception as error:
        if blames_the_file(error):
            return False
        raise


def open_data(data: bytes, options: ReadOptions) -> StoredImage:
    """A reader that has passed the limits and is ready to decode."""
    stored: StoredImage
    if not options.page and (file := open_native(data)) is not None:
        _check_container(file.container, options.containers)
        stored, start = NativeImage(file, lambda: _identify(io.BytesIO(data), None)[0]), 0
        check_size(stored.height, stored.width, options.max_pixels)
    else:
        stored, start = _checked_header(io.BytesIO(data), options)
    stored.data, stored.pad = data[start:], options.truncated == "pad"
    return stored


def _check_container(container: str, allowed: tuple[str, ...] | None) -> None:
    if allowed is not None and container not in allowed:
        raise Unreadable(f"it is a {container} file, and containers= allows only {', '.join(allowed)}")


def _checked_header(file: BinaryIO, options: ReadOptions) -> tuple[StoredImage, int]:
    stored, start = _identify(file, options.containers, options.page)
    if stored.pages > 1:
        raise NeedsOption(f"it has {stored.pages} pages; page= says which to read, from 0 to {stored.pages - 1}")
    check_size(stored.height, stored.width, options.max_pixels, stored.bands)
    return stored, start


def _identify(file: BinaryIO, allowed: tuple[str, ...] | None, page: int | None = None) -> tuple[StoredImage, int]:
    """The reader, and where the image starts. No container that is not allowed gets its header parsed."""
    file.seek(0)
    head = file.read(sniff.HEAD_BYTES)
    container = sniff.container_of(head)
    stored: StoredImage | None
    if container is None:
        from pixfeed.io.containers import others

        container, stored = others.identify(file, head, allowed)
        if container is None:
            start = sniff.start_after_stray_bytes(head)
            if start is None:
                raise Unreadable(sniff.why_not_an_image(head))
            return _identify(cast(BinaryIO, _Tail(file, start)), allowed, page)[0], start
        _check_container(container, allowed)
    else:
        _check_container(container, allowed)
        file.seek(0)
        module, name = _READERS[container]
        reader = getattr(import_module(f"pixfeed.io.containers.{module}"), name)
        stored = reader(file, page) if container == "TIFF" else reader(file)
    if stored is None or stored.height < 1 or stored.width < 1:
        raise Unreadable(f"its {container} header gives it no pixels")
    check_is_first_page(None if container == "TIFF" else page)
    stored.container, stored.read_inner_header = container, read_header
    return stored, 0


@contextlib.contextmanager
def _seekable(source: Any) -> Iterator[BinaryIO]:
    """The source as a file that starts with the image. A caller's file is left where it was, if it can seek."""
    if isinstance(source, bytes | bytearray | memoryview):
        yield io.BytesIO(bytes(source))
    elif isinstance(source, _PATHS):
        try:
            named = io.FileIO(os.fspath(source))
        except ValueError as error:
            raise Unreadable(f"not a valid path ({error})") from None
        with named:
            yield named if stat.S_ISREG(os.fstat(named.fileno()).st_mode) else io.BytesIO(_drain(named))
    else:
        with lock_for(source):
            position = _position(source)
            if position is None:
                yield io.BytesIO(_drain(source))
                return
            try:
                yield cast(BinaryIO, _Tail(source, _image_start(source, position)))
            finally:
                source.seek(position)


def _position(file: Any) -> int | None:
    """None if the file cannot seek."""
    try:
        position: int = file.tell()
        file.seek(position)
    except (AttributeError, OSError, NotImplementedError):
        return None
    return position


def _image_start(file: Any, position: int) -> int:
    """The current position, unless the file has been written or peeked at and the image is at its beginning."""
    if position == 0 or not (here := file.read(64)):
        return 0
    file.seek(0)
    return 0 if sniff.container_of(file.read(64)) and not sniff.container_of(here) else position


def _drain(stream: Any) -> bytes:
    """All of a pipe or a response, unless its beginning shows that it is no image: it might never end."""
    head = _read_up_to(stream, _LOADED_UNSEEN)
    if len(head) < _LOADED_UNSEEN:
        return head
    if sniff.container_of(head) is None:
        _identify(io.BytesIO(head), None)
    return head + _read_up_to(stream, None)


def _read_up_to(stream: Any, size: int | None) -> bytes:
    """One `read` of a raw stream may return less than there is."""
    pieces, total = [], 0
    while total != size and (piece := stream.read(2**20 if size is None else min(2**20, size - total))):
        if not isinstance(piece, bytes | bytearray | memoryview):
            raise Unreadable(f"its read() gave a {type(piece).__name__}, not bytes")
        pieces.append(piece)
        total += len(piece)
    return b"".join(pieces)


class _Tail(io.RawIOBase):
    """A seekable file from `start` on."""

    def __init__(self, file: Any, start: int) -> None:
        self._file, self._start = file, start
        file.seek(start)

    def read(self, size: int = -1) -> bytes:
        return _read_up_to(self._file, None if size < 0 else size)

    def seek(self, offset: int, whence: int = 0) -> int:
        self._file.seek(offset + (self._start if whence == 0 else 0), whence)
        return self.tell()

    def tell(self) -> int:
        return int(self._file.tell()) - self._start
