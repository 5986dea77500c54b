"""The bytes of a video, wherever they are, as the only file that FFmpeg sees."""

import io
import os
import stat
from collections.abc import Hashable
from typing import Any

from pixfeed._util.locks import lock_for
from pixfeed.io.failures import Unreadable
from pixfeed.io.sources.file_range import FileRange, identity_of


class VideoFile:
    """A path, a FileRange, bytes or a binary file object. Any number of readers may be open at once."""

    def __init__(self, source: Any) -> None:
        self.key: Hashable | None = None  # the same for the same contents on disk; None for anything else
        self._offset, self._path = 0, None
        if isinstance(source, FileRange | str):
            path = os.path.abspath(source.path if isinstance(source, FileRange) else source)
            status = os.stat(path)
            if stat.S_ISREG(status.st_mode):
                self._path, self._version, self.size = path, identity_of(status), status.st_size
                if isinstance(source, FileRange):
                    self._offset, self.size = source.offset, source.size
                    if source.offset + source.size > status.st_size or source.identity not in (None, self._version):
                        source.load()  # which says what is wrong
                self.key = (path, self._version, self._offset, self.size)
                return
            with open(path, "rb") as pipe:
                source = pipe.read()
        elif hasattr(source, "read") and not getattr(source, "seekable", bool)():
            source = source.read()
        self._shared = source if hasattr(source, "read") else io.BytesIO(source)
        with lock_for(self._shared):
            self._shared.seek(0, os.SEEK_END)
            self.size = self._shared.tell()

    def open(self) -> "Reader":
        if self._path is None:
            return Reader(self._shared, 0, self.size, is_shared=True)
        reader = Reader(file := io.FileIO(self._path), self._offset, self.size, is_shared=False)
        if identity_of(os.fstat(file.fileno()))[:3] != self._version[:3]:  # a new mode or link is no change
            reader.close()
            raise Unreadable("the file has changed since it was opened; make the Video again")
        return reader


class Reader:
    """`size` bytes of a file, from `offset`, with a position of its own."""

    def __init__(self, file: Any, offset: int, size: int, *, is_shared: bool) -> None:
        self._file, self._offset, self.size, self._is_shared = file, offset, size, is_shared
        self._position = 0

    def read_at(self, position: int, count: int) -> bytes:
        if not 0 <= position < self.size:
            return b""
        if self._is_shared:
            with lock_for(self._file):
                return self._read_at(position, count)
        return self._read_at(position, count)

    def _read_at(self, position: int, count: int) -> bytes:
        self._file.seek(self._offset + position)
        return bytes(self._file.read(min(count, self.size - position)))

    def read(self, count: int) -> bytes:
        data = self.read_at(self._position, count)
        self._position += len(data)
        return data

    def seek(self, position: int, whence: int = os.SEEK_SET) -> int:
        self._position = position + (0, self._position, self.size)[whence]
        return self._position

    def tell(self) -> int:
        return self._position

    def close(self) -> None:
        if not self._is_shared:
            self._file.close()

    __del__ = close
