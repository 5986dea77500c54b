"""Checks of the Triton kernels against the CPU results, run in Triton's interpreter and on a GPU alike."""

import itertools

import numpy as np

from tests.crop_reference import random_job, relative_error

RULES = list(itertools.product(["tensorflow", "torch"], ["bilinear", "nearest"], [-7.1, "edge"]))
# (like, interpolation, fill, layout, dtype, channels, size)
CASES = [
    *(
        (*rules, layout, "float32", 3, (5, 7))
        for rules, layout in zip(RULES, ["NHWC", "NCHW", "NCHW"] * 3, strict=False)
    ),
    ("tensorflow", "bilinear", 0.0, "NHWC", "float32", 1, (22, 13)),
    ("tensorflow", "bilinear", 0.0, "NHWC", "float32", 133, (1, 9)),
    ("tensorflow", "bilinear", 0.0, "NCHW", "float32", 37, (3, 1)),
    ("tensorflow", "bilinear", 0.1, "NHWC", "float64", 2, (4, 5)),
    ("torch", "bilinear", 0.1, "NCHW", "float64", 5, (4, 5)),
    ("tensorflow", "bilinear", 0.0, "NHWC", "uint8", 4, (4, 5)),
    ("tensorflow", "bilinear", 0.0, "NHWC", "float16", 16, (4, 5)),
    ("torch", "bilinear", 0.0, "NCHW", "bfloat16", 3, (4, 5)),
]
GRADIENT_TOLERANCES = {"float64": 1e-12, "float16": 1e-3, "bfloat16": 8e-3}


def tensors(job, like, layout, dtype):
    """CPU images, boxes, indices and a gradient, as the kernels take them."""
    import torch

    job = job.in_pixels() if like == "torch" else job
    images = torch.from_numpy(job.images).to(getattr(torch, dtype))
    grad = torch.from_numpy(job.grad()).to(torch.float32 if dtype == "uint8" else images.dtype)
    if layout == "NCHW":
        images, grad = images.permute(0, 3, 1, 2).contiguous(), grad.permute(0, 3, 1, 2).contiguous()
    boxes = torch.from_numpy(job.boxes).to(torch.float64 if dtype == "float64" else torch.float32)
    return images, boxes, torch.from_numpy(job.indices), grad


def results(backend, images, boxes, indices, grad, sampling):
    size = sampling.sides(grad.shape)[:2]
    return (
        backend.sample(images, boxes, indices, size, sampling),
        backend.image_gradient(grad, images.shape, boxes, indices, sampling),
        backend.box_gradient(grad, images, boxes, indices, sampling),
    )


def check_case(device, like, interpolation, fill, layout, dtype, channels, size, *, first_box=0):
    from pixfeed.ops.crop_sampling import checked_sampling
    from pixfeed.torch import cpu, cuda

    sampling = checked_sampling(interpolation, fill, layout, like)
    job = random_job(channels, channels, image=(4, 11), size=size)
    # The interpreter is slow, so it gets every third box, and the cases differ in which.
    some = slice(first_box, None, 3) if device == "cpu" else slice(None)
    inputs = tensors(job._replace(boxes=job.boxes[some], indices=job.indices[some]), like, layout, dtype)
    expected = results(cpu, *inputs, sampling)
    actual = results(cuda, *(tensor.to(device) for tensor in inputs), sampling)
    for ours, theirs in zip(actual, expected, strict=True):
        assert (ours.dtype, ours.shape, ours.device.type) == (theirs.dtype, theirs.shape, device)
        assert ours.is_contiguous()
    actual, expected = ([tensor.cpu().double().numpy() for tensor in each] for each in (actual, expected))
    # The interpreter truncates to bfloat16 where a GPU rounds.
    truncated = dtype == "bfloat16" and device == "cpu"
    np.testing.assert_allclose(actual[0], expected[0], rtol=2**-7 if truncated else 0)
    assert relative_error(actual[1], expected[1]) < GRADIENT_TOLERANCES.get(dtype, 1e-5)
    assert relative_error(actual[2], expected[2]) < (1e-12 if dtype == "float64" else 1e-5)


def check_unsound_boxes(device):
    """Unchecked boxes give NaN and no gradient, and leave the other boxes alone."""
    import torch

    from pixfeed.ops.crop_sampling import checked_sampling
    from pixfeed.torch import cpu, cuda

    sampling = checked_sampling("bilinear", "edge", "NHWC", "tensorflow")
    images, boxes, indices, grad = tensors(random_job(0, image=(6, 7), size=(3, 4)), "tensorflow", "NHWC", "float32")
    indices[:2] = torch.tensor([-1, 2**40])
    boxes[2, 0], boxes[3, 3], boxes[4] = torch.nan, -torch.inf, torch.tensor([-3e38, 3e38, 3e38, 0])
    expected = results(cpu, images, boxes[4:], indices[4:], grad[4:], sampling)
    on_device = (tensor.to(device) for tensor in (images, boxes, indices, grad))
    crops, grad_images, grad_boxes = (tensor.cpu() for tensor in results(cuda, *on_device, sampling))
    assert crops[:4].isnan().all()
    assert not grad_boxes[:4].any()
    assert torch.equal(crops[4:], expected[0])
    assert relative_error(grad_images.numpy(), expected[1].numpy()) < 1e-5


def check_rounded_edges(device):
    """In float32, 4 rows to 22 puts the last sample just outside."""
    import torch

    from pixfeed.ops.crop_sampling import checked_sampling
    from pixfeed.torch import cpu, cuda

    job = random_job(0, image=(4, 4), size=(22, 2))._replace(boxes=np.float32([[0, 0, 1, 1]]), indices=np.int64([0]))
    for like, dtype in itertools.product([None, "tensorflow"], ["float32", "float64"]):
        sampling, inputs = checked_sampling("bilinear", 0.0, "NHWC", like), tensors(job, like, "NHWC", dtype)
        actual = results(cuda, *(tensor.to(device) for tensor in inputs), sampling)
        assert like or actual[0].all()
        for ours, theirs in zip(actual, results(cpu, *inputs, sampling), strict=True):
            torch.testing.assert_close(ours.cpu(), theirs, rtol=1e-4, atol=1e-4)


if __name__ == "__main__":
    for number, case in enumerate(CASES):
        print(case, flush=True)
        check_case("cpu", *case, first_box=number % 3)
    check_unsound_boxes("cpu")
    check_rounded_edges("cpu")
