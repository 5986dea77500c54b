"""An image is never taken for what it is not, and what a pipeline gives does not depend on chance."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import pixfeed as pf
from tests.support import encode, textured

IMAGE = textured(20, 30)


@pytest.mark.parametrize("channels", [1, 3, 4])
def test_a_width_is_not_taken_for_channels(channels):
    chw = textured(20, 30, channels).transpose(2, 0, 1)
    native = pf.Pipeline([], output_channels="native")
    for call in pf.flip, native, lambda image: pf.resize(image, 8), lambda image: pf.read(image, "native"):
        with pytest.raises(ValueError, match="looks like CHW"):
            call(chw)
    assert_array_equal(native(chw, source_layout="CHW"), chw)
    assert_array_equal(pf.flip(chw, layout="CHW"), chw[:, :, ::-1])


def test_three_planes_are_a_batch_only_for_a_grey_pipeline():
    stack = IMAGE.transpose(2, 0, 1)
    with pytest.raises(TypeError, match="one CHW image"):
        pf.Pipeline([]).batch(stack)
    with pytest.raises(TypeError, match="one CHW image"):
        pf.Loader(stack, pf.Pipeline([]), batch_size=3)
    assert len(pf.Loader(stack, pf.Pipeline([], output_channels="L"), batch_size=1)) == 3
    assert pf.Pipeline([]).batch(stack[..., None]).shape == (3, 3, 20, 30)
    for count in 1, 2, 3:
        assert_array_equal(pf.Pipeline([], output_channels="L").batch(stack[:count]), stack[:count, None])


def test_a_native_pipeline_gives_a_jpegs_colours():
    data = encode(IMAGE, "JPEG")
    assert_array_equal(pf.Pipeline([], output_channels="native", layout="HWC")(data), pf.read(data))


def test_a_presets_fill_follows_the_depth():
    yolo = pf.Pipeline.preset("yolo", size=30)
    assert np.allclose(yolo(IMAGE * np.uint16(257)), yolo(IMAGE), atol=1e-6)


@pytest.mark.parametrize(
    ("steps", "dtype"),
    [
        ([pf.RandomApply([pf.Resize(8)])], "float32"),
        ([pf.RandomChoice([pf.Resize(8), pf.RandomGrayscale()])], "float32"),
        ([pf.Resize(8), pf.RandomApply([pf.Apply(lambda image, rng: image)])], "float32"),
        ([pf.RandomApply([pf.Resize(8)]), pf.RandomGrayscale()], "uint8"),
        ([pf.Resize(8), pf.RandomApply([pf.RandomGrayscale()])], "uint8"),
    ],
)
def test_the_dtype_does_not_depend_on_a_draw(steps, dtype):
    pipe = pf.Pipeline(steps, like="tensorflow")
    assert {pipe(IMAGE, seed=seed).dtype.name for seed in range(20)} == {dtype}
