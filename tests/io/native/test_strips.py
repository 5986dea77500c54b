"""The native readers of BMP and of plain TIFF give what Pillow and tifffile wrote, or leave the file to Python."""

import struct

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import pixfeed as pf
from pixfeed.io.native import FORMS, decode_native, open_native
from tests.io.makers import overwritten, pillow, tiff
from tests.support import encode, textured

WRITERS = {
    "BMP": lambda image: encode(np.repeat(image, 3 // image.shape[2], axis=2), "BMP"),
    "BMP of 32 bits": lambda image: encode(pf.read(image, "RGBA"), "BMP"),
    "TIFF": lambda image: encode(image, "TIFF"),
    "LZW by libtiff": lambda image: encode(image, "TIFF", compression="tiff_lzw"),
    "strips": lambda image: tiff(image, rowsperstrip=7, byteorder=">"),
    "LZW of differences": lambda image: tiff(image, compression="lzw", predictor=True, rowsperstrip=50),
}


@pytest.mark.usefixtures("isa")
@pytest.mark.parametrize("kind", WRITERS)
def test_every_mode_and_a_window(kind):
    repeating = np.tile(textured(3, 5), (70, 90, 1))
    for image in textured(1, 1), textured(33, 47, 1), textured(130, 201), repeating, repeating * 0:
        data, (height, width, _) = WRITERS[kind](image), image.shape
        for mode, form in FORMS.items():
            assert_array_equal(decode_native(open_native(data), form), pf.read(image, mode))
        crop = pf.Pipeline([pf.Crop((width // 3, height // 2, width, height))], layout="HWC")
        assert_array_equal(crop(data), crop(image))


def test_a_bmp_stored_from_the_top():
    data = overwritten(encode(textured(9, 14), "BMP"), 22, struct.pack("<i", -9))
    assert_array_equal(decode_native(open_native(data), FORMS["RGB"]), pillow(data))


@pytest.mark.parametrize("kind", WRITERS)
def test_changed_files_read_as_in_python_or_are_left_to_it(kind, monkeypatch):
    rng, sound = np.random.default_rng(0), WRITERS[kind](textured(9, 12))
    for _ in range(200):
        data = overwritten(sound, int(rng.integers(len(sound))), rng.bytes(1))
        monkeypatch.undo()
        file = open_native(data)
        if file is not None and (pixels := decode_native(file, FORMS["RGB"])) is not None:
            monkeypatch.setenv(f"PIXFEED_FAST_{file.container}", "0")
            assert_array_equal(pf.read(data, orient=False), pixels)
