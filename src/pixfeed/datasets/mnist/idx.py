"""IDX, the format of MNIST: a magic number, big-endian sizes, then the values."""

import gzip
import io
import math
import struct
import zlib

import numpy as np

from pixfeed._util.checks import Array
from pixfeed.errors import DecodeError, LimitError

MAX_BYTES = 2**32  # several times the largest set in this format, EMNIST
_UNSIGNED_BYTES = 0x0800
_GZIP_MAGIC = b"\x1f\x8b"
_CHUNK = 1 << 20


def read_idx(path: str, dimensions: int) -> Array:
    """The uint8 array in an IDX file, gzipped or not whatever its name."""
    with open(path, "rb") as file:
        if file.peek(2)[:2] != _GZIP_MAGIC:
            return _parse(file, path, dimensions)
        try:
            with gzip.GzipFile(fileobj=file) as unzipped:
                return _parse(unzipped, path, dimensions)
        except EOFError:
            raise DecodeError(path, "the file is cut short: its gzip data is truncated") from None
        except (gzip.BadGzipFile, zlib.error) as error:
            raise DecodeError(path, f"damaged gzip data: {error}") from None


def _parse(file: io.BufferedIOBase, name: str, dimensions: int) -> Array:
    expected = (_UNSIGNED_BYTES | dimensions).to_bytes(4, "big")
    magic, sizes = file.read(4), file.read(4 * dimensions)
    if len(magic) == 4 and magic != expected:
        kind = "labels" if dimensions == 1 else "images"
        raise DecodeError(name, f"wrong magic number 0x{magic.hex()}: an IDX file of {kind} has 0x{expected.hex()}")
    if len(sizes) < 4 * dimensions:
        raise DecodeError(name, "the file is cut short: it ends inside the IDX header")
    shape = struct.unpack(f">{dimensions}I", sizes)
    size, promise = math.prod(shape), " x ".join(map(str, shape))
    if 0 in shape[1:]:
        raise DecodeError(name, f"the header gives empty images: {promise}")
    if max(size, math.prod(shape[1:])) > MAX_BYTES:
        raise LimitError(name, f"the header gives {promise} values, over the limit of {MAX_BYTES} bytes")

    # Memory grows with the data that is really there, never with what the header promises.
    data = bytearray()
    while chunk := file.read(min(_CHUNK, size - len(data))):
        data += chunk
    if len(data) < size:
        raise DecodeError(name, f"the file is cut short: the header gives {promise} values, but it holds {len(data)}")
    if file.read(1):
        raise DecodeError(name, f"the file holds more than the {promise} values that its header gives")
    return np.frombuffer(data, np.uint8).reshape(shape)
