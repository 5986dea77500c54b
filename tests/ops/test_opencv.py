import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pixfeed as pf
from tests.support import textured

EXACT = {
    "nearest": cv2.INTER_NEAREST,
    "bilinear": cv2.INTER_LINEAR,
    "linear-exact": cv2.INTER_LINEAR_EXACT,
    "area": cv2.INTER_AREA,
}
if int(cv2.__version__.partition(".")[0]) >= 5:
    EXACT["nearest-exact"] = cv2.INTER_NEAREST_EXACT
SIZES = [
    ((270, 480), (56, 56)),
    ((120, 200), (60, 100)),  # exactly half
    ((120, 200), (40, 50)),  # whole blocks
    ((40, 61), (97, 130)),
    ((40, 200), (97, 31)),
    ((64, 64), (64, 31)),
    ((900, 700), (2, 1)),  # blocks whose sum is past float32's integers
    ((1, 1), (5, 7)),
]
sides = st.integers(1, 70)


def difference(image, size, name, flag):
    expected = cv2.resize(image, size[::-1], interpolation=flag).reshape(*size, -1)
    result = pf.resize(image, size, interpolation=name, like="opencv")
    assert result.dtype == image.dtype
    return np.abs(result.astype(np.float64) - expected).max()


@pytest.mark.parametrize("name", EXACT)
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_bit_equal(isa, name, channels):
    for source, size in SIZES:
        assert difference(textured(*source, channels), size, name, EXACT[name]) == 0, (source, size)


@pytest.mark.parametrize("name", EXACT)
@given(sides, sides, sides, sides, st.integers(1, 4))
def test_any_size_is_bit_equal_on_noise(name, height, width, new_height, new_width, channels):
    image = np.random.default_rng(height * width).integers(0, 256, (height, width, channels), np.uint8)
    assert difference(image, (new_height, new_width), name, EXACT[name]) == 0


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_cubic_is_within_one(isa, channels):
    for source, size in SIZES:
        assert difference(textured(*source, channels), size, "bicubic", cv2.INTER_CUBIC) <= 1


@pytest.mark.parametrize(("name", "flag"), [*EXACT.items(), ("bicubic", cv2.INTER_CUBIC)])
def test_deep_images_are_close(name, flag):
    for source, size in SIZES[:6]:
        image = textured(*source)
        assert difference(image / np.float32(255), size, name, flag) < 1e-4
        if name != "linear-exact":  # OpenCV has a fixed-point path of its own for that one
            assert difference(image * np.uint16(257), size, name, flag) <= 2
