import multiprocessing
import threading
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pixfeed as pf
from pixfeed._util.threads import _running
from tests import crop_reference
from tests.crop_reference import Job, random_job, relative_error

# On both sides of every register width.
CHANNELS = [1, 2, 3, 4, 5, 7, 8, 9, 16, 19, 35]
INTERPOLATIONS = ["bilinear", "nearest"]


def backward(job, grad, **options):
    return pf.crop_and_resize_backward(grad, *job[:3], **options)


def assert_same_bits(actual, expected):
    assert actual.dtype == expected.dtype
    np.testing.assert_array_equal(actual.view(np.uint32), expected.view(np.uint32))


@pytest.mark.usefixtures("isa")
@pytest.mark.parametrize("dtype", [np.uint8, np.float32, np.float64])
@pytest.mark.parametrize("interpolation", INTERPOLATIONS)
def test_follows_tensorflows_rules(dtype, interpolation):
    for seed, channels in enumerate(CHANNELS):
        size = [None, None, (1, 9), (17, 1)][seed % 4]
        job, options = random_job(seed, channels, dtype, size=size), {"interpolation": interpolation}
        options["fill"] = [-3.5, "edge", 0][seed % 3]
        assert_same_bits(pf.crop_and_resize(*job, like="tensorflow", **options), crop_reference.crops(job, **options))
        grad = job.grad()
        expected = crop_reference.gradients(job, grad, **options)
        for ours, theirs in zip(backward(job, grad, like="tensorflow", **options), expected, strict=True):
            assert relative_error(ours, theirs) < 1e-5


@pytest.mark.slow
@pytest.mark.parametrize("dtype", [np.uint8, np.float32, np.float64])
@pytest.mark.parametrize("interpolation", INTERPOLATIONS)
def test_equals_live_tensorflow(dtype, interpolation):
    import tensorflow as tf

    for seed in range(150):
        job = random_job(seed, CHANNELS[seed % len(CHANNELS)], dtype, size=(1, 1 + seed % 3) if seed < 9 else None)
        expected = tf.image.crop_and_resize(*job, interpolation, extrapolation_value=-3.5).numpy()
        assert_same_bits(pf.crop_and_resize(*job, interpolation=interpolation, fill=-3.5, like="tensorflow"), expected)
        assert_same_bits(crop_reference.crops(job, interpolation, -3.5), expected)
        grad = job.grad()
        # One box at a time: TensorFlow's threads can lose each other's additions where boxes overlap.
        each_box = [(grad[[i]], job.boxes[[i]], job.indices[[i]].astype(np.int32)) for i in range(len(grad))]
        options = {"image_size": job.images.shape, "T": tf.float32, "method": interpolation}
        expected = (
            sum(tf.raw_ops.CropAndResizeGradImage(grads=g, boxes=b, box_ind=i, **options) for g, b, i in each_box),
            tf.raw_ops.CropAndResizeGradBoxes(grads=grad, image=job.images, boxes=job.boxes, box_ind=job.indices),
        )
        for gradients in (
            backward(job, grad, interpolation=interpolation, like="tensorflow"),
            crop_reference.gradients(job, grad, interpolation),
        ):
            for ours, theirs in zip(gradients, expected, strict=True):
                assert relative_error(ours, theirs.numpy()) < 2e-5


def test_only_like_tensorflow_fills_the_last_row():
    job = np.ones((1, 4, 4, 1), np.float32), [[0, 0, 1, 1]], [0], (22, 4)
    assert pf.crop_and_resize(*job, like="tensorflow")[0, :, 0, 0].tolist() == [1] * 21 + [0]
    assert (pf.crop_and_resize(*job, like="tensorflow", fill="edge") == 1).all()
    beyond = pf.crop_and_resize(job[0], [[0, 0, 1.00001, 1]], [0], (22, 4))
    assert beyond[0, :, 0, 0].tolist() == [1] * 21 + [0]


@pytest.mark.parametrize("interpolation", INTERPOLATIONS)
def test_a_box_within_the_image_is_never_filled(interpolation):
    rng = np.random.default_rng(0)
    for _ in range(150):
        inner = rng.random()
        boxes = [[0, 0, 1, 1], [1, 1, 0, 0], [inner, inner, 1, 0], [inner, inner, 0, 1]]
        images = rng.random((1, *rng.integers(1, 600, 2), 1), np.float32)
        job = Job(images, np.float32(boxes), [0] * 4, tuple(rng.integers(1, 60, 2).tolist()))
        clamped = {"interpolation": interpolation, "like": "tensorflow", "fill": "edge"}
        assert_same_bits(pf.crop_and_resize(*job, interpolation=interpolation), pf.crop_and_resize(*job, **clamped))
        grad = job.grad()
        for pair in zip(backward(job, grad, interpolation=interpolation), backward(job, grad, **clamped), strict=True):
            assert_same_bits(*pair)


@pytest.mark.usefixtures("isa")
def test_large_results_equal_small_ones_and_reuse_only_dropped_memory():
    images, boxes, indices, size = random_job(0, 256, image=(9, 11), size=(14, 14))
    expected = np.tile(pf.crop_and_resize(images, boxes, indices, size), (16, 1, 1, 1))
    many = np.tile(boxes, (16, 1)), np.tile(indices, 16), size
    view = pf.crop_and_resize(images, *many)[1:]
    other = pf.crop_and_resize(-images, *many, threads=2)
    assert np.array_equal(view, expected[1:])
    assert np.array_equal(other, -expected)
    address = other.ctypes.data
    del other
    assert pf.crop_and_resize(images, *many).ctypes.data == address


def test_like_torch_samples_at_the_centres_of_bins():
    images = random_job(0, dtype=np.float64, image=(8, 12)).images
    same = pf.crop_and_resize(images, [[2, 1, 9, 6]], [1], (5, 7), like="torch")
    np.testing.assert_array_equal(same[0], images[1, 1:6, 2:9])
    halved = pf.crop_and_resize(images, [[0, 0, 12, 8]], [2], (4, 6), like="torch")
    np.testing.assert_allclose(halved[0], images[2].reshape(4, 2, 6, 2, 3).mean((1, 3)), rtol=1e-14)
    # Up to a pixel past the outermost centres takes the edge; further out takes the fill.
    row = pf.crop_and_resize(
        np.float32([4, 8]).reshape(1, 1, 2, 1), [[-2, 0, 4, 1]], [0], (1, 6), like="torch", fill=-1
    )
    assert row.ravel().tolist() == [-1, 4, 4, 8, 8, -1]


@pytest.mark.usefixtures("isa")
@pytest.mark.parametrize("like", ["tensorflow", "torch"])
@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
@pytest.mark.parametrize("channels", [5, 45])
def test_layouts_agree(like, dtype, channels):
    job = random_job(4, channels, dtype, size=(6, 21))
    job = job.in_pixels() if like == "torch" else job
    planar, grad = job._replace(images=pf.hwc_to_chw(job.images)), job.grad()
    crops = pf.crop_and_resize(*planar, layout="NCHW", like=like)
    assert_same_bits(pf.chw_to_hwc(crops), pf.crop_and_resize(*job, like=like))
    grad_images, grad_boxes = backward(planar, pf.hwc_to_chw(grad), layout="NCHW", like=like)
    expected = backward(job, grad, like=like)
    assert_same_bits(pf.chw_to_hwc(grad_images), expected[0])
    assert relative_error(grad_boxes, expected[1]) < 1e-5


@given(st.integers(0, 999), st.sampled_from(INTERPOLATIONS), st.sampled_from([0, "edge"]))
def test_the_image_gradient_is_the_adjoint(seed, interpolation, fill):
    job, options = random_job(seed, dtype=np.float64).in_pixels(), {"interpolation": interpolation, "fill": fill}
    grad = job.grad(np.float64)
    through_crops = np.vdot(pf.crop_and_resize(*job, like="torch", **options), grad)
    through_images = np.vdot(job.images, backward(job, grad, like="torch", **options)[0])
    assert through_images == pytest.approx(through_crops, rel=1e-9)


@pytest.mark.parametrize("size", [(3, 4), (1, 2)])
@pytest.mark.parametrize("fill", [0, "edge"])
@pytest.mark.parametrize(("like", "step", "tolerance"), [("torch", 1e-6, 1e-7), ("tensorflow", 2**-13, 3e-3)])
def test_the_box_gradient_matches_finite_differences(like, step, tolerance, fill, size):
    job = random_job(1, dtype=np.float64, image=(6, 7), size=size, awkward=False)
    job, options = job.in_pixels() if like == "torch" else job, {"like": like, "fill": fill}
    grad, differences = job.grad(np.float64), []
    for nudge in step * np.eye(4):
        above, below = (pf.crop_and_resize(*job._replace(boxes=job.boxes + by), **options) for by in (nudge, -nudge))
        differences.append(((above - below) * grad).sum((1, 2, 3)) / (2 * step))
    assert relative_error(backward(job, grad, **options)[1], np.transpose(differences)) < tolerance


def large_job():
    return random_job(5, 3, image=(150, 170), size=(290, 270))


def everything(job, **options):
    crops = pf.crop_and_resize(*job, **options)
    return crops, *backward(job, crops - 100, **options)


@pytest.mark.parametrize(("layout", "channels"), [("NHWC", 3), ("NHWC", 9), ("NCHW", 3), ("NCHW", 35)])
def test_every_thread_count_gives_the_same_bytes(layout, channels):
    job = large_job() if channels == 3 else random_job(5, channels, image=(40, 50), size=(170, 150))
    job = job._replace(images=pf.hwc_to_chw(job.images)) if layout == "NCHW" else job
    expected = everything(job, layout=layout, threads=1)
    for threads in 2, 3, 16:
        for ours, theirs in zip(everything(job, layout=layout, threads=threads), expected, strict=True):
            assert_same_bits(ours, theirs)


@pytest.mark.parametrize("refused", [False, True])
def test_threads_are_pythons_and_end_with_the_call(monkeypatch, refused):
    job = np.random.default_rng(0).random((1, 64, 64, 3), np.float32), [[0, 0, 1, 1]] * 16, [0] * 16, 256
    started, start = [], threading.Thread.start

    def recorded(thread):
        started.append(thread)
        if refused:
            raise RuntimeError("can't start new thread")
        start(thread)

    monkeypatch.setattr(threading.Thread, "start", recorded)
    assert_same_bits(pf.crop_and_resize(*job, threads=3), pf.crop_and_resize(*job, threads=1))
    assert 1 <= len(started) <= 2
    assert not any(thread.is_alive() for thread in started)
    assert _running.keys().isdisjoint(started)


def test_threads_work_after_a_fork():
    job = large_job()
    expected = pf.crop_and_resize(*job, threads=4)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_same_bits(pool.apply_async(pf.crop_and_resize, job, {"threads": 4}).get(60), expected)


def test_the_source_is_not_copied():
    images = np.zeros((1, 1000, 1000, 3), np.uint8)
    tracemalloc.start()
    pf.crop_and_resize(images, [[0, 0, 1, 1]] * 50, [0] * 50, 4)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < images.nbytes / 4


@pytest.mark.usefixtures("isa")
@pytest.mark.parametrize("interpolation", INTERPOLATIONS)
@pytest.mark.parametrize("channels", [1, 3, 16])
def test_a_nan_pixel_does_not_spread_to_samples_on_its_neighbours(channels, interpolation):
    images = np.ones((2, 17, 17, channels), np.float32)
    images[:, 5, 9] = np.nan
    crops = pf.crop_and_resize(images, [[0, 0, 1, 1]], [0], 17, interpolation=interpolation)
    np.testing.assert_array_equal(crops[0], images[0])


def test_views_and_read_only_arrays_are_read_and_left_alone():
    job = random_job(6)
    views = Job(job.images[:, ::-1, ::2].astype(">f4")[::-1], np.asfortranarray(job.boxes), job.indices[::-1], (4, 5))
    copies = Job(*(np.array(view, view.dtype.type, order="C") for view in views[:3]), (4, 5))
    for view in views[:3]:
        view.flags.writeable = False
    for ours, theirs in zip(everything(views), everything(copies), strict=True):
        assert_same_bits(ours, theirs)
        assert ours.flags.owndata


@pytest.mark.parametrize("batch", [0, 2])
def test_no_boxes(batch):
    crops, grad_images, grad_boxes = everything(Job(np.ones((batch, 4, 5, 3), np.uint8), [], [], (6, 7)))
    assert (crops.shape, grad_boxes.shape, crops.dtype) == ((0, 6, 7, 3), (0, 4), np.float32)
    assert_same_bits(grad_images, np.zeros((batch, 4, 5, 3), np.float32))


@pytest.mark.parametrize("like", ["tensorflow", "torch"])
def test_boxes_that_overflow_are_outside(like):
    job = Job(np.ones((1, 9, 9, 3), np.float32), [[-3e38, -3e38, 3e38, 3e38], [0, 0, 1, 1]], [0, 0], (4, 4))
    assert np.isnan(pf.crop_and_resize(*job, like=like, fill=np.nan)[0]).all()
    assert (pf.crop_and_resize(*job, like=like, fill="edge") == 1).all()


@pytest.mark.parametrize("direction", ["forward", "backward"])
@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"boxes": [[0, 0, 1, 1], [0, np.nan, 1, 1]]}, ValueError, r"finite in float32, but boxes\[1\]"),
        ({"boxes": [[0, 0, 1, 1], [0, 0, 1, 1e39]]}, ValueError, "finite in float32"),
        ({"boxes": [0, 0, 1, 1]}, ValueError, r"boxes must have shape \(count, 4\)"),
        ({"boxes": [[0, 0, 1, 1], [0, 0, 1]]}, ValueError, "boxes must be numbers"),
        ({"boxes": [["0"] * 4] * 2}, TypeError, "boxes must be numbers"),
        ({"box_indices": [0, 2]}, ValueError, r"box_indices\[1\] is 2"),
        ({"box_indices": [-1, 0]}, ValueError, r"box_indices\[0\] is -1"),
        ({"box_indices": [0, 2**32]}, ValueError, "is 4294967296"),
        ({"box_indices": [0]}, ValueError, "one for each box"),
        ({"box_indices": [0.0, 1.0]}, TypeError, "box_indices must be integers"),
        ({"images": np.ones((4, 5, 3))}, ValueError, "images must have shape"),
        ({"images": np.ones((2, 0, 5, 3))}, ValueError, "images must have shape"),
        ({"images": np.ones((2, 4, 5, 3), np.int32)}, TypeError, "uint8, float32 or float64"),
        ({"fill": "wrap"}, ValueError, "fill must be a number or 'edge'"),
        ({"fill": None}, TypeError, "fill must be a number or 'edge'"),
        ({"interpolation": "bicubic"}, ValueError, "interpolation must be one of"),
        ({"layout": "HWC"}, ValueError, "layout must be one of"),
        ({"like": "pillow"}, ValueError, "like must be one of"),
        ({"threads": 0}, ValueError, "threads must be at least 1"),
    ],
)
def test_wrong_arguments(direction, change, error, message):
    arguments = {"images": np.ones((2, 4, 5, 3)), "boxes": [[0, 0, 1, 1]] * 2, "box_indices": [0, 1]} | change
    function, own = (
        (pf.crop_and_resize, {"size": 3})
        if direction == "forward"
        else (pf.crop_and_resize_backward, {"grad": np.ones((2, 3, 3, 3))})
    )
    with pytest.raises(error, match=message):
        function(**arguments, **own)


def test_wrong_sizes():
    inputs = np.ones((1, 2, 2, 64)), [[0, 0, 1, 1]] * 2, [0, 0]
    with pytest.raises(ValueError, match="size must be at least 1"):
        pf.crop_and_resize(*inputs, (3, 0))
    for size in 2**31 - 1, 5000:
        with pytest.raises(pf.LimitError, match="past the limit"):
            pf.crop_and_resize(*inputs, size)
    for shape in (2, 3, 3), (1, 3, 3, 64), (2, 3, 3, 1), (2, 0, 3, 64):
        with pytest.raises(ValueError, match=r"shape of the crops, \(2, height, width, 64\)"):
            pf.crop_and_resize_backward(np.ones(shape), *inputs)


@pytest.mark.parametrize("like", [None, "tensorflow"])
def test_pixel_boxes_are_an_error(like):
    images, padded = np.ones((1, 50, 50, 1)), [[10, 10, 40, 30], [0] * 4, [0] * 4]
    with pytest.raises(ValueError, match="look like pixels.*like='torch'"):
        pf.crop_and_resize(images, padded, [0] * 3, 2, like=like)
    with pytest.raises(ValueError, match="look like pixels"):
        pf.crop_and_resize_backward(np.ones((3, 2, 2, 1)), images, padded, [0] * 3, like=like)
    assert pf.crop_and_resize(images, padded, [0] * 3, 2, like="torch")[0].all()
    assert pf.crop_and_resize(images, [[-1, -1, 2, 2], [0, 0, 1, 1], [0, 0, 9, 1]], [0] * 3, 2, like=like)[1].all()
