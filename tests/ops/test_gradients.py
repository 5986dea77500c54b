import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pixfeed as pf

lengths = st.integers(1, 6)
# A layout, with the lengths before and after the height and width.
forms = st.sampled_from(
    [
        (None, (), ()),
        (None, (), (3,)),
        (None, (2,), (3,)),
        ("CHW", (3,), ()),
        ("NCHW", (2, 3), ()),
        ("NHWC", (2,), (1,)),
    ]
)


def whole_numbers(shape):
    """Sums of these are exact, so the two sides of an adjoint test must be equal."""
    return np.random.default_rng(shape).integers(-999, 999, shape).astype(np.float64)


@pytest.mark.parametrize("mode", ["constant", "edge", "reflect", "symmetric", "wrap"])
@given(forms, lengths, lengths, st.tuples(*[st.integers(0, 14)] * 4))
def test_pad_backward_is_the_adjoint_of_pad(mode, form, height, width, sides):
    layout, before, after = form
    image = whole_numbers((*before, height, width, *after))
    padded = pf.pad(image, *sides, mode=mode, layout=layout)
    grad = whole_numbers(padded.shape) + 1
    back = pf.pad_backward(grad, *sides, mode=mode, layout=layout)
    assert np.vdot(padded, grad) == np.vdot(image, back)
    assert back.shape == image.shape
    assert not np.shares_memory(back, grad)


@given(forms, lengths, lengths, st.tuples(*[st.integers(0, 4)] * 4))
def test_crop_backward_is_the_adjoint_of_crop(form, height, width, margins):
    (layout, before, after), (left, top, right, bottom) = form, margins
    size, box = (top + height + bottom, left + width + right), (left, top, left + width, top + height)
    image = whole_numbers((*before, *size, *after))
    cropped = pf.crop(image, box, layout=layout)
    grad = whole_numbers(cropped.shape) + 1
    back = pf.crop_backward(grad, box, size, layout=layout)
    assert np.vdot(cropped, grad) == np.vdot(image, back)
    assert back.shape == image.shape


def test_sums_over_a_wide_border_do_not_overflow_or_stall():
    assert pf.pad_backward(np.full((1, 4), 200, np.uint8), 3, 0, 0, 0, mode="edge").tolist() == [[800]]
    half = pf.pad_backward(np.ones((1, 4096), np.float16), 4095, 0, 0, 0, mode="edge")
    assert (half.item(), half.dtype) == (4096, np.float16)


def test_wrong_arguments():
    grad = np.ones((4, 5, 3))
    for message, mistake in [
        ("larger than its padding", lambda: pf.pad_backward(grad, 2, 0, 3, 0)),
        ("left must be at least 0", lambda: pf.pad_backward(grad, -1, 0, 0, 0)),
        ("mode must be one of", lambda: pf.pad_backward(grad, 1, 1, 1, 1, mode="mean")),
        ("grad must have 4 dimensions", lambda: pf.pad_backward(grad, 1, 1, 1, 1, layout="NCHW")),
        ("grad must be 5 high and 4 wide", lambda: pf.crop_backward(grad, (0, 0, 4, 5), 9)),
        ("reaches outside", lambda: pf.crop_backward(grad, (5, 0, 10, 4), 9)),
        ("past the limit", lambda: pf.crop_backward(grad, (0, 0, 5, 4), 10**5)),
    ]:
        with pytest.raises(ValueError, match=message):
            mistake()
