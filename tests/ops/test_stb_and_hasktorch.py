import ctypes
import subprocess

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pixfeed as pf
from tests.support import textured

sizes = st.tuples(st.integers(1, 70), st.integers(1, 70))


@pytest.fixture(scope="module")
def stb(tmp_path_factory):
    """Built from the system's header, which Debian's libstb-dev installs."""
    library = tmp_path_factory.mktemp("stb") / "stb.so"
    command = [
        "cc",
        "-O1",
        "-DNDEBUG",
        "-shared",
        "-fPIC",
        "-DSTB_IMAGE_RESIZE_IMPLEMENTATION",
        "-xc",
        "-",
        "-lm",
        "-o",
        library,
    ]
    subprocess.run(command, input=b"#include <stb/stb_image_resize.h>", check=True)
    return ctypes.CDLL(str(library)).stbir_resize_uint8


@pytest.mark.frameworks
def test_stb_is_within_one(isa, stb):
    cases = [(1080, 1920, 224, 224, 3), (224, 224, 224, 224, 3), (1, 1, 4, 4, 1)]
    cases += np.random.default_rng(0).integers(1, [90, 90, 90, 90, 5], (60, 5)).tolist()
    for height, width, new_height, new_width, channels in cases:
        image, expected = textured(height, width, channels), np.zeros((new_height, new_width, channels), np.uint8)
        assert stb(image.ctypes, width, height, 0, expected.ctypes, new_width, new_height, 0, channels)
        difference = np.abs(pf.resize(image, (new_height, new_width), like="stb") - expected.astype(int))
        assert difference.max() <= 1
        assert difference.sum() <= 2 + difference.size / 100


def test_stb_blurs_even_at_the_same_size():
    row = np.zeros((1, 5), np.uint8)
    row[0, 2] = 180
    assert pf.resize(row, (1, 5), like="stb").tolist() == [[0, 10, 160, 10, 0]]  # Mitchell: 1/18, 16/18, 1/18


@given(sizes, sizes)
def test_hasktorch_resize_and_centre_crop(source, size):
    image = textured(*source) | 1
    rows, columns = (np.arange(m) * n // m for n, m in zip(source, size, strict=True))
    np.testing.assert_array_equal(pf.resize(image, size, like="hasktorch"), image[rows][:, columns])
    expected = np.zeros((*size, 3), np.uint8)
    for y, x in np.ndindex(size):
        at = y + int((source[0] - size[0]) / 2), x + int((source[1] - size[1]) / 2)
        if 0 <= at[0] < source[0] and 0 <= at[1] < source[1]:
            expected[y, x] = image[at]
    np.testing.assert_array_equal(pf.center_crop(image, size, like="hasktorch"), expected)


def letterboxed_rows(image, height, width):
    source_height, source_width, _ = image.shape
    result = np.zeros((height, width, 3), np.uint8)
    offset = int((height - source_height * width // source_width) / 2)
    for y in range(offset, height - offset):
        if 0 <= y < height and (row := (y - offset) * source_width // width) < source_height:
            result[y] = image[row, np.arange(width) * source_width // width]
    return result


def test_hasktorch_letterbox():
    cases = np.random.default_rng(0).integers(1, [70, 70, 40, 40], (1500, 4)).tolist()
    for source_height, source_width, height, width in cases:
        image = np.random.default_rng(0).integers(1, 256, (source_height, source_width, 3), np.uint8)
        if source_width * height // source_height > width:
            expected = letterboxed_rows(image, height, width)
        else:
            expected = letterboxed_rows(image.swapaxes(0, 1), width, height).swapaxes(0, 1)
        assert np.array_equal(pf.letterbox(image, (height, width), like="hasktorch"), expected), (
            image.shape,
            height,
            width,
        )
