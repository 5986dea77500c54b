import numpy as np
import pytest

import pixfeed as pf
from tests.crop_reference import random_job

pytestmark = pytest.mark.frameworks


@pytest.fixture
def jax():
    import jax

    return jax


@pytest.fixture
def crop_and_resize():
    from pixfeed.jax import crop_and_resize

    return crop_and_resize


@pytest.mark.parametrize(
    "options", [{}, {"interpolation": "nearest", "fill": 3}, {"like": "torch", "layout": "NCHW", "fill": "edge"}]
)
def test_jit_and_grad_equal_the_numpy_functions(jax, crop_and_resize, options):
    job = random_job(0)
    images, boxes, indices, size = job.in_pixels() if "like" in options else job
    images, grad = (pf.hwc_to_chw(each) if "layout" in options else each for each in (images, job.grad()))

    def crops(images, boxes, indices):
        return crop_and_resize(images, boxes, indices, size, **options)

    gradients = jax.grad(lambda *inputs: (crops(*inputs) * grad).sum(), (0, 1))
    inputs = images, boxes.astype(np.float32), indices
    expected = pf.crop_and_resize_backward(grad, *inputs, **options)
    for wrap in jax.jit, lambda function: function:
        np.testing.assert_array_equal(wrap(crops)(*inputs), pf.crop_and_resize(*inputs, size, **options))
        for ours, theirs in zip(wrap(gradients)(*inputs), expected, strict=True):
            np.testing.assert_array_equal(ours, theirs)


def test_rounding_fills_the_last_row_only_like_tensorflow(jax, crop_and_resize):
    def total(images, like):
        return crop_and_resize(images, [[0, 0, 1, 1]], [0], (22, 4), like=like).sum()

    for like, rows in (None, 22), ("tensorflow", 21):
        value, grad = jax.value_and_grad(total)(np.ones((1, 4, 4, 1), np.float32), like)
        assert (value, grad.sum()) == (4 * rows, pytest.approx(4 * rows))


def test_float64_passes_the_numerical_check(jax, crop_and_resize):
    from jax.test_util import check_grads

    images, boxes, indices, _ = random_job(1, dtype=np.float64, image=(5, 6), awkward=False)
    jax.config.update("jax_enable_x64", True)
    try:
        assert crop_and_resize(images, boxes, indices, 3).dtype == np.float64
        inputs = images, boxes.astype(np.float64)
        check_grads(lambda *both: crop_and_resize(*both, indices, 3), inputs, 1, ["rev"], eps=1e-6)
    finally:
        jax.config.update("jax_enable_x64", False)


def test_vmap_other_dtypes_and_no_boxes(jax, crop_and_resize):
    images, boxes, indices, _ = random_job(2, dtype=np.uint8)
    mapped = jax.vmap(lambda each: crop_and_resize(images, each, indices, 4))(np.stack([boxes, boxes / 2]))
    np.testing.assert_array_equal(mapped[1], pf.crop_and_resize(images, boxes / 2, indices, 4))
    grad = jax.grad(lambda each: crop_and_resize(images, each, indices, 4).sum())(boxes)
    np.testing.assert_array_equal(
        grad, pf.crop_and_resize_backward(np.ones(mapped[0].shape), images, boxes, indices)[1]
    )
    half = crop_and_resize(jax.numpy.asarray(images, "bfloat16"), boxes, indices, 4)
    assert half.dtype == "bfloat16"
    assert (half == mapped[0].astype("bfloat16")).all()
    assert crop_and_resize(images, [], [], 4).shape == (0, 4, 4, 3)
    assert not jax.grad(lambda each: crop_and_resize(each, [], [], 4).sum())(images.astype(np.float32)).any()


def test_wrong_arguments(jax, crop_and_resize):
    images, boxes, indices, _ = random_job(3)
    for message, inputs in [
        ("boxes must be finite", (images, boxes + np.inf, indices)),
        ("box_indices must be at least 0", (images, boxes, indices + 3)),
    ]:
        with pytest.raises(ValueError, match=message):
            crop_and_resize(*inputs, 4)
        with pytest.raises((jax.errors.JaxRuntimeError, ValueError), match=message):
            jax.jit(jax.grad(lambda *traced: crop_and_resize(*traced, 4).sum()))(*inputs).block_until_ready()
    with pytest.raises(ValueError, match="one for each box"):
        jax.jit(lambda *traced: crop_and_resize(*traced, 4))(images, boxes, indices[1:])
    with pytest.raises(pf.LimitError):
        crop_and_resize(images, boxes, indices, 100_000)
    with pytest.raises(ValueError, match="look like pixels"):
        crop_and_resize(images, boxes * 100, indices, 4).block_until_ready()
