"""A PNG file's bytes. The core filters the rows and deflates them."""

import struct
import zlib

import numpy as np

from pixfeed import _core
from pixfeed._util.checks import Array

SIGNATURE = b"\x89PNG\r\n\x1a\n"
_COLOUR_TYPES = {1: 0, 2: 4, 3: 2, 4: 6}  # by the number of channels
_INDEXED = 3
_CHUNK_BYTES = 2**30


def chunk(kind: bytes, body: bytes) -> bytes:
    return b"".join([struct.pack(">I", len(body)), kind, body, struct.pack(">I", zlib.crc32(body, zlib.crc32(kind)))])


def png_chunks(pixels: Array, palette: Array | None, level: int | None) -> list[bytes]:
    """`pixels` are bool, uint8 or uint16, and `palette` has RGBA rows. A `level` asks for zlib's slower search too."""
    height, width, channels = pixels.shape
    depth = 1 if pixels.dtype == bool else 8 * pixels.itemsize
    tables = []
    if palette is not None:
        depth = next(bits for bits in (1, 2, 4, 8) if len(palette) <= 2**bits)
        alphas = palette[:, 3].tobytes().rstrip(b"\xff")
        tables = [chunk(b"PLTE", palette[:, :3].tobytes()), chunk(b"tRNS", alphas) if alphas else b""]
    rows, step = _stored_rows(pixels, depth), max(1, channels * depth // 8)
    choices = [] if level == 0 else [_core.png_pixel_chunks(rows, step)]
    if level is not None:
        _core.filter_png_rows(rows, step, filtered := np.empty(height + rows.size, np.uint8))
        deflater = zlib.compressobj(level, memLevel=9, strategy=zlib.Z_FILTERED)
        stream = deflater.compress(filtered.data) + deflater.flush()
        choices.append(
            b"".join(chunk(b"IDAT", stream[at : at + _CHUNK_BYTES]) for at in range(0, len(stream), _CHUNK_BYTES))
        )
    colour_type = _COLOUR_TYPES[channels] if palette is None else _INDEXED
    header = chunk(b"IHDR", struct.pack(">IIBB3x", width, height, depth, colour_type))
    return [SIGNATURE, header, *tables, min(choices, key=len), chunk(b"IEND", b"")]


def _stored_rows(pixels: Array, depth: int) -> Array:
    if depth >= 8:
        return np.ascontiguousarray(pixels, f">u{depth // 8}").view(np.uint8).reshape(len(pixels), -1)
    if depth == 1:
        return np.packbits(np.ascontiguousarray(pixels[:, :, 0]), axis=1)
    in_byte = 8 // depth
    rows = np.zeros((len(pixels), -(-pixels.shape[1] // in_byte)), np.uint8)
    for place in range(in_byte):
        samples = pixels[:, place::in_byte, 0]
        rows[:, : samples.shape[1]] |= samples << 8 - depth * (place + 1)
    return rows
