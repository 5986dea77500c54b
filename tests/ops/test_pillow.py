import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import pixfeed as pf
from tests.support import PILLOW_CLIPS_UINT16, PILLOW_LIKE, textured, to_pillow

FILTERS = ["nearest", "box", "bilinear", "hamming", "bicubic", "lanczos"]
SIZES = [
    ((375, 500), (256, 341)),
    ((500, 333), (224, 224)),  # Pillow 13 goes vertically first
    ((40, 61), (97, 130)),
    ((64, 64), (64, 31)),
    ((64, 64), (150, 64)),
    ((300, 1400), (17, 9)),
    ((1, 1), (5, 7)),
    ((9, 7), (1, 1)),
]
sides = st.integers(1, 90)


def by_pillow(image, size, name):
    resized = to_pillow(image).resize(size[::-1], Image.Resampling[name.upper()])
    return np.asarray(resized).reshape(*size, *image.shape[2:])


@pytest.mark.parametrize("name", FILTERS)
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_uint8_is_bit_equal(isa, name, channels):
    for source, size in SIZES:
        image = textured(*source, channels)
        np.testing.assert_array_equal(
            pf.resize(image, size, interpolation=name, like=PILLOW_LIKE), by_pillow(image, size, name)
        )


@given(sides, sides, sides, sides, st.integers(1, 4), st.sampled_from(FILTERS))
def test_any_size_is_bit_equal_on_noise(height, width, new_height, new_width, channels, name):
    image = np.random.default_rng(height * width).integers(0, 256, (height, width, channels), np.uint8)
    size = new_height, new_width
    np.testing.assert_array_equal(
        pf.resize(image, size, interpolation=name, like=PILLOW_LIKE), by_pillow(image, size, name)
    )


@pytest.mark.parametrize("name", FILTERS[1:])
def test_pillow_12_goes_horizontally_first(name):
    image = textured(500, 333)
    in_two_calls = by_pillow(by_pillow(image, (500, 224), name), (224, 224), name)
    np.testing.assert_array_equal(pf.resize(image, (224, 224), interpolation=name, like="pillow-12"), in_two_calls)
    assert (pf.resize(image, (224, 224), interpolation=name) != in_two_calls).any()


@pytest.mark.parametrize("name", FILTERS)
@pytest.mark.parametrize("dtype", [np.uint16, np.float32])
def test_deep_images_are_bit_equal(name, dtype):
    overshoot_is_wrong = dtype == np.uint16 and not PILLOW_CLIPS_UINT16
    for source, size in SIZES:
        image = (textured(*source) * (120.3 if overshoot_is_wrong else 256.99) + 9000 * overshoot_is_wrong).astype(
            dtype
        )
        expected = np.dstack([by_pillow(np.ascontiguousarray(image[:, :, c]), size, name) for c in range(3)])
        result = pf.resize(image, size, interpolation=name, like=PILLOW_LIKE)
        assert result.dtype == dtype
        np.testing.assert_array_equal(result, expected)


def test_a_grey_array_stays_two_dimensional_and_an_integer_is_the_short_side():
    assert pf.resize(textured(30, 50)[:, :, 0], 20).shape == (20, 33)


def test_channels_beyond_four_are_independent(isa):
    image = textured(50, 70, 7)
    expected = np.dstack([pf.resize(image[:, :, c], (21, 40)) for c in range(7)])
    np.testing.assert_array_equal(pf.resize(image, (21, 40)), expected)
