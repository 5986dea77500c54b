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


def with_tag(data, tag, values):
    """A little-endian TIFF whose first directory gives `tag` other 32-bit values, or with None an unknown number."""
    with tifffile.TiffFile(io.BytesIO(data)) as file:
        at = file.pages.first.tags[tag].offset
    if values is None:
        return overwritten(data, at, struct.pack("<H", 65000))
    place = values[0] if len(values) == 1 else len(data)
    return overwritten(data, at + 2, struct.pack("<HII", 4, len(values), place)) + np.array(values, "<u4").tobytes()


def tag_values(data, tag):
    with tifffile.TiffFile(io.BytesIO(data)) as file:
        return list(file.pages.first.tags[tag].value)


def make_profile(name, space=b"RGB ", gamma=2.2):
    """An ICC profile with a plain gamma, and for RGB the primaries of Adobe RGB. For CMYK, a table of made-up inks."""

    def fixed(*values):
        return struct.pack(f">{len(values)}i", *(round(value * 65536) for value in values))

    white, curve = fixed(0.9642, 1, 0.8249), b"curv" + struct.pack(">4xIH2x", 1, round(gamma * 256))
    text = b"desc" + struct.pack(">4xI", len(name) + 1) + name.encode() + bytes(79 + -(len(name) + 3) % 4)
    tags = {b"desc": text, b"wtpt": b"XYZ \0\0\0\0" + white}
    if space == b"GRAY":
        tags[b"kTRC"] = curve
    elif space == b"CMYK":
        ramp, inks = bytes(range(256)), np.indices((2, 2, 2, 2)).reshape(4, -1).T
        light = (np.array([123, 128, 105]) * 0.5 ** (inks[:, :3] + 2 * inks[:, 3:])).astype(np.uint8)
        tags[b"A2B0"] = b"mft1\0\0\0\0\4\3\2\0" + fixed(*np.eye(3).ravel()) + ramp * 4 + light.tobytes() + ramp * 3
    else:
        primaries = (0.6097, 0.3111, 0.0195), (0.2053, 0.6257, 0.0609), (0.1492, 0.0632, 0.7446)
        for letter, primary in zip((b"r", b"g", b"b"), primaries, strict=True):
            tags |= {letter + b"XYZ": b"XYZ \0\0\0\0" + fixed(*primary), letter + b"TRC": curve}
    table, at = struct.pack(">I", len(tags)), 132 + 12 * len(tags)
    for kind, body in tags.items():
        table, at = table + struct.pack(">4sII", kind, at, len(body)), at + len(body)
    head = struct.pack(">I4x4s4s4s4s12x4s28x", at, b"\2\x10\0\0", b"mntr", space, b"XYZ ", b"acsp") + white
    return head.ljust(128, b"\0") + table + b"".join(tags.values())


def hdr(rgbe, size_line=None):
    height, width, _ = rgbe.shape
    line = size_line or f"-Y {height} +X {width}"
    return f"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n{line}\n".encode() + rgbe.tobytes()
