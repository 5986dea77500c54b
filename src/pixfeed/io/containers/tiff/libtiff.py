"""The libtiff in Pillow, run in silence. This is the only use of it that Pillow does not offer.

Pillow lets libtiff print its errors to the terminal, and returns a picture after many of them. Its handler is global,
so it is left alone. Since version 4.5 a file can be opened with handlers of its own, which Pillow does not offer.
"""

import ctypes
import functools
import io
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from ctypes import CFUNCTYPE, c_char_p, c_int, c_ssize_t, c_uint32, c_uint64, c_void_p
from importlib import import_module
from typing import Any

from pixfeed._util.checks import Array
from pixfeed.io.failures import Unsupported, refusal

_Transfer = CFUNCTYPE(c_ssize_t, c_void_p, c_void_p, c_ssize_t)
_Seek = CFUNCTYPE(c_uint64, c_void_p, c_uint64, c_int)
_Close = CFUNCTYPE(c_int, c_void_p)
_Size = CFUNCTYPE(c_uint64, c_void_p)
_FILE_ACCESS = _Transfer, _Transfer, _Seek, _Close, _Size
_Handler = CFUNCTYPE(c_int, c_void_p, c_void_p, c_char_p, c_char_p, c_void_p)

_PROTOTYPES: dict[str, tuple[Any, ...]] = {  # the result, then the arguments
    "TIFFOpenOptionsAlloc": (c_void_p,),
    "TIFFOpenOptionsFree": (None, c_void_p),
    "TIFFOpenOptionsSetErrorHandlerExtR": (None, c_void_p, _Handler, c_void_p),
    "TIFFOpenOptionsSetWarningHandlerExtR": (None, c_void_p, _Handler, c_void_p),
    "TIFFClientOpenExt": (c_void_p, c_char_p, c_char_p, c_void_p, *_FILE_ACCESS, c_void_p, c_void_p, c_void_p),
    "TIFFClose": (None, c_void_p),
    "TIFFIsTiled": (c_int, c_void_p),
    "TIFFSetField": (c_int, c_void_p, c_uint32),
    "TIFFNumberOfStrips": (c_uint32, c_void_p),
    "TIFFNumberOfTiles": (c_uint32, c_void_p),
    "TIFFStripSize": (c_ssize_t, c_void_p),
    "TIFFTileSize": (c_ssize_t, c_void_p),
    "TIFFReadEncodedStrip": (c_ssize_t, c_void_p, c_uint32, c_void_p, c_ssize_t),
    "TIFFReadEncodedTile": (c_ssize_t, c_void_p, c_uint32, c_void_p, c_ssize_t),
}
_JPEG_COLOUR_MODE, _AS_RGB = 65538, 1
_ENDS_EARLY = b"it ends before the image does"
_WARNINGS_OF_DAMAGE = re.compile(rb"Premature|Line length mismatch")  # of the fax decoders


@functools.cache
def _library() -> Any:
    """None where Pillow's libtiff is too old, or linked so that its functions cannot be found, as on Windows."""
    try:
        library = ctypes.CDLL(import_module("PIL._imaging").__file__)
        for name, (result, *arguments) in _PROTOTYPES.items():
            function = getattr(library, name)
            function.restype, function.argtypes = result, arguments
    except (OSError, AttributeError, ImportError):
        return None
    return library


def decompress(data: bytes, is_jpeg: bool, out: Array | None) -> bool:
    """Decode the first page's strips, one after another, into `out`; or without it, only raise if they are damaged.

    False if that cannot be done here.
    """
    library = _library()
    if library is None:
        return False
    if threading.current_thread() is threading.main_thread():
        # Signal handlers run on the main thread, and ctypes discards a KeyboardInterrupt raised inside a callback.
        with ThreadPoolExecutor(1) as other_thread:
            other_thread.submit(_decompress, library, data, is_jpeg, out).result()
    else:
        _decompress(library, data, is_jpeg, out)
    return True


def _decompress(library: Any, data: bytes, is_jpeg: bool, out: Array | None) -> None:
    file, faults = io.BytesIO(data), []

    def read(_handle: int, target: int, size: int) -> int:
        piece = file.read(size)
        ctypes.memmove(target, piece, len(piece))
        return len(piece)

    def seek(_handle: int, offset: int, whence: int) -> int:
        return file.seek(min(offset, len(data)), whence)

    def on_error(_tiff: int, _user: int, _module: bytes, template: bytes, _values: int) -> int:
        faults.append(template)
        return 1  # dealt with: the global handler is not called

    def on_warning(tiff: int, user: int, module: bytes, template: bytes, values: int) -> int:
        return on_error(tiff, user, module, template, values) if _WARNINGS_OF_DAMAGE.match(template) else 1

    # These must outlive the open file.
    handlers = _Handler(on_error), _Handler(on_warning)
    access = _Transfer(read), _Transfer(lambda *_: 0), _Seek(seek), _Close(lambda _: 0), _Size(lambda _: len(data))
    options = library.TIFFOpenOptionsAlloc()
    library.TIFFOpenOptionsSetErrorHandlerExtR(options, handlers[0], None)
    library.TIFFOpenOptionsSetWarningHandlerExtR(options, handlers[1], None)
    tiff = library.TIFFClientOpenExt(b"", b"rC", None, *access, None, None, options)
    library.TIFFOpenOptionsFree(options)
    if tiff:
        try:
            if is_jpeg:
                library.TIFFSetField(tiff, _JPEG_COLOUR_MODE, c_int(_AS_RGB))
            _decode_all(library, tiff, out, faults)
        finally:
            library.TIFFClose(tiff)
    if faults or not tiff:
        template = faults[0].decode(errors="replace") if faults else ""
        words = re.sub(r"%\W*\w+", "...", re.split(r" at (?:scan)?line", template)[0]).strip(' ":;,(')
        if not tiff:
            raise Unsupported(f"this TIFF is not supported ({words or 'libtiff refuses it'})")
        raise refusal("the TIFF's pixel data", words)


def _decode_all(library: Any, tiff: int, out: Array | None, faults: list[bytes]) -> None:
    part = "Tile" if library.TIFFIsTiled(tiff) else "Strip"
    step, count = getattr(library, f"TIFF{part}Size")(tiff), getattr(library, f"TIFFNumberOf{part}s")(tiff)
    decode = getattr(library, f"TIFFReadEncoded{part}")
    if out is not None:
        address, left = out.ctypes.data, out.nbytes
        for index in range(count):
            size = decode(tiff, index, address, min(step, left))
            if faults or size <= 0:
                break
            address, left = address + size, left - size
        if left:
            faults.append(_ENDS_EARLY)
        return

    scratch = ctypes.create_string_buffer(step)

    def leaves_its_end(index: int, fill: int) -> bool:
        ctypes.memset(scratch, fill, step)
        size = decode(tiff, index, scratch, step)
        return bool(size > 0 and scratch[size - 1] == bytes([fill]))

    for index in range(count):
        # The Group 4 decoder stops without a word at an early end code. No written byte can equal both fills.
        if leaves_its_end(index, 0xA7) and leaves_its_end(index, 0x58):
            faults.append(_ENDS_EARLY)
        if faults:
            return
