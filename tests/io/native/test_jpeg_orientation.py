"""The natively parsed orientation is Pillow's, or 0."""

import io
import struct
import warnings

import numpy as np
import pytest
from PIL import Image, ImageOps

import pixfeed as pf
from pixfeed.io.native import open_native
from tests.support import encode, textured

PLAIN = encode(textured(24, 40), "JPEG")
XMP = b"http://ns.adobe.com/xap/1.0/\0"
ORIENTATION, MAKE, SHORT, LONG, TEXT = 0x112, 0x10F, 3, 4, 2


def exif(*entries, order="<"):
    """Entries are (tag, type, count, value)."""
    fields = [struct.pack(order + ("HHIHxx" if entry[1] == SHORT else "HHII"), *entry) for entry in entries]
    head = (b"II" if order == "<" else b"MM") + struct.pack(order + "HIH", 42, 8, len(entries))
    return b"Exif\0\0" + head + b"".join(fields) + bytes(4)


def with_segments(*payloads):
    return PLAIN[:2] + b"".join(b"\xff\xe1" + (len(each) + 2).to_bytes(2) + each for each in payloads) + PLAIN[2:]


def assert_orientation(data, expected):
    """Without the fast path on this CPU, only the pixels can be checked."""
    if open_native(PLAIN):
        assert open_native(data).orientation == expected
    if expected:
        upright = ImageOps.exif_transpose(Image.open(io.BytesIO(data)))
        np.testing.assert_array_equal(pf.read(data), upright)
        np.testing.assert_array_equal(
            pf.Pipeline([pf.Crop((3, 5, 20, 22))], layout="HWC")(data), upright.crop((3, 5, 20, 22))
        )
    else:
        np.testing.assert_array_equal(pf.read(data, orient=False), Image.open(io.BytesIO(PLAIN)))


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("value", range(10))
def test_plain_exif(order, value):
    data = with_segments(exif((MAKE, TEXT, 1, 0), (ORIENTATION, SHORT, 1, value), order=order))
    assert_orientation(data, value if 1 <= value <= 8 else 1)


@pytest.mark.parametrize(
    ("payloads", "expected"),
    [
        ([], 1),
        ([exif((MAKE, TEXT, 1, 0))], 1),
        ([exif(*[(ORIENTATION, SHORT, 1, 6)] * 2)], 6),
        ([XMP + b"<x/>"], 1),
        ([exif((ORIENTATION, SHORT, 1, 3)), XMP + b'tiff:Orientation="6"'], 3),
        ([XMP + b'tiff:Orientation="6"'], 0),
        ([exif((ORIENTATION, LONG, 1, 6))], 0),
        ([exif((ORIENTATION, SHORT, 1, 6), (ORIENTATION, SHORT, 1, 3))], 0),
        ([exif((MAKE, TEXT, 50, 4000), (ORIENTATION, SHORT, 1, 6))], 0),
        ([exif((ORIENTATION, SHORT, 1, 6))] * 2, 0),
        ([exif((ORIENTATION, SHORT, 1, 6))[:20]], 0),
        ([b"Exif\0\0"], 0),
    ],
)
def test_other_metadata(payloads, expected):
    assert_orientation(with_segments(*payloads), expected)


def test_damaged_exif_is_read_as_pillow_does_or_not_at_all():
    rng = np.random.default_rng(0)
    intact = exif((MAKE, TEXT, 6, 10), (ORIENTATION, SHORT, 1, 6), (0x128, SHORT, 1, 2))
    for _ in range(3000):
        damaged = bytearray(intact)
        damaged[rng.integers(len(damaged))] = rng.choice([rng.integers(256), rng.integers(20)])
        data = with_segments(bytes(damaged))
        if (file := open_native(data)) and file.orientation:
            with warnings.catch_warnings(action="ignore"):
                value = Image.open(io.BytesIO(data)).getexif().get(ORIENTATION)
            assert file.orientation == (value if value in range(1, 9) else 1), damaged
