import numpy as np
import pytest

import pixfeed as pf
from tests.support import textured

SIZES = [
    ((1080, 1920), (224, 224)),
    ((375, 500), (640, 533)),
    ((30, 1500), (41, 1999)),
    ((64, 64), (64, 64)),
    ((1, 1), (3, 2)),
]
SIZES += [(tuple(each[:2]), tuple(each[2:])) for each in np.random.default_rng(0).integers(1, 90, (25, 4)).tolist()]


def modelled_bilinear(image, size):
    """TensorFlow's documented rule in NumPy, for machines without TensorFlow."""
    values = image.astype(np.float32)
    for axis in 1, 0:
        length, wanted = values.shape[axis], size[axis]
        x = (np.arange(wanted, dtype=np.float32) + 0.5) * (np.float32(length) / np.float32(wanted)) - 0.5
        low, high = (values.take(each.clip(0, length - 1).astype(int), axis) for each in (np.floor(x), np.ceil(x)))
        values = low + (high - low) * np.expand_dims(x - np.floor(x), (1 - axis, 2))
    return values


def test_bilinear_equals_the_model(isa):
    for source, size in SIZES[1:]:
        image = textured(*source)
        result = pf.resize(image, size, like="tensorflow")
        assert result.dtype == np.float32
        np.testing.assert_array_equal(result, modelled_bilinear(image, size))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "antialias", "tolerance"),
    [
        ("bilinear", False, 0),
        ("nearest", False, 0),
        ("bilinear", True, 2e-3),
        ("bicubic", False, 2e-3),
        ("bicubic", True, 2e-3),
        ("lanczos3", False, 2e-3),
        ("lanczos3", True, 2e-3),
        ("area", False, 2e-3),
    ],
)
def test_against_tensorflow(name, antialias, tolerance):
    import tensorflow as tf

    for index, (source, size) in enumerate(SIZES):
        image = textured(*source).astype([np.uint8, np.float32][index % 2])
        expected = tf.image.resize(image, size, method=name, antialias=antialias).numpy()
        result = pf.resize(image, size, interpolation=name, antialias=antialias, like="tensorflow")
        assert result.dtype == expected.dtype
        np.testing.assert_allclose(result, expected, rtol=0, atol=tolerance, err_msg=f"{source} to {size}")


@pytest.mark.slow
def test_normalize_equals_convert_image_dtype():
    import tensorflow as tf

    image = textured(40, 50)
    np.testing.assert_array_equal(
        pf.normalize(image, like="tensorflow"), tf.image.convert_image_dtype(image, tf.float32)
    )
