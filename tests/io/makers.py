"""Files that Pillow cannot write, and ways to take files apart."""

import io
import struct
import zlib

import numpy as np
import png
import tifffile
from PIL import Image

from tests.support import textured


def deep(height, width, channels, bits=16):
    """A textured image whose low bits matter."""
    high, low = (textured(height, width, channels, seed).astype(np.uint32) for seed in (1, 2))
    return ((high << 8 | low) >> (16 - bits)).astype(np.uint16)


def saved(picture, container, **options):
    buffer = io.BytesIO()
    picture.save(buffer, container, **options)
    return buffer.getvalue()


def pillow(data, mode="RGB"):
    picture = (Image.open(io.BytesIO(data)) if isinstance(data, bytes) else data).convert(mode)
    return np.asarray(picture).reshape(picture.height, picture.width, -1)


def exif(orientation):
    block = Image.Exif()
    block[274] = orientation
    return block.tobytes()


def pypng(samples, bits, **options):
    height, width, channels = samples.shape
    if "palette" not in options:
        options |= {"greyscale": channels < 3, "alpha": channels % 2 == 0}
    buffer = io.BytesIO()
    png.Writer(width, height, bitdepth=bits, **options).write(buffer, samples.reshape(height, -1).tolist())
    return buffer.getvalue()


def tiff(samples, **options):
    buffer = io.BytesIO()
    channels = samples.shape[2]
    options.setdefault("photometric", "rgb" if channels > 2 else "minisblack")
    if channels % 2 == 0 and options["photometric"] != "separated":
        options.setdefault("extrasamples", ["unassalpha"])
    if channels == 1:
        samples = samples[:, :, 0]
        options.pop("planarconfig", None)
    elif options.setdefault("planarconfig", "contig") == "separate":
        samples = samples.transpose(2, 0, 1)
    tifffile.imwrite(buffer, samples, **options)
    return buffer.getvalue()


def png_chunk(kind, body):
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))


def png_stream(data):
    return b"".join(body for kind, body in png.Reader(bytes=data).chunks() if kind == b"IDAT")


def with_png_stream(data, stream):
    """A PNG with other pixel data, under a correct CRC."""
    return data[: data.index(b"IDAT") - 4] + png_chunk(b"IDAT", stream) + png_chunk(b"IEND", b"")


def jpeg_segment(marker, body):
    return bytes([0xFF, marker]) + struct.pack(">H", len(body) + 2) + body


def inserted(data, position, extra):
    return data[:position] + extra + data[position:]


def overwritten(data, position, other):
    return data[:position] + other + data[position + len(other) :]


def hdr(rgbe, size_line=None):
    height, width, _ = rgbe.shape
    line = size_line or f"-Y {height} +X {width}"
    return f"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n{line}\n".encode() + rgbe.tobytes()
