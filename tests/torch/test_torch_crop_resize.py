import numpy as np
import pytest

import pixfeed as pf
from tests.crop_reference import random_job, relative_error
from tests.torch.triton_cases import tensors

pytestmark = pytest.mark.frameworks


@pytest.fixture
def torch():
    import torch

    return torch


@pytest.fixture
def crop_and_resize():
    from pixfeed.torch import crop_and_resize

    return crop_and_resize


def small_inputs(like="tensorflow", layout="NHWC", dtype="float64", seed=1):
    images, boxes, indices, grad = tensors(
        random_job(seed, 2, image=(5, 6), size=(3, 4), awkward=False), like, layout, dtype
    )
    return images.requires_grad_(images.is_floating_point()), boxes.requires_grad_(), indices, grad


@pytest.mark.parametrize("like", ["tensorflow", "torch"])
@pytest.mark.parametrize("layout", ["NHWC", "NCHW"])
@pytest.mark.parametrize(("interpolation", "fill"), [("bilinear", 2.5), ("nearest", "edge")])
def test_equals_the_numpy_functions(crop_and_resize, like, layout, interpolation, fill):
    options = {"like": like, "layout": layout, "interpolation": interpolation, "fill": fill}
    images, boxes, indices, grad = tensors(random_job(0, size=(6, 9)), like, layout, "float32")
    arrays = images.numpy(), boxes.numpy(), indices.numpy()
    crops = crop_and_resize(images.requires_grad_(), boxes.requires_grad_(), indices, (6, 9), **options)
    crops.backward(grad)
    np.testing.assert_array_equal(crops.detach(), pf.crop_and_resize(*arrays, (6, 9), **options))
    grad_images, grad_boxes = pf.crop_and_resize_backward(grad.numpy(), *arrays, **options)
    np.testing.assert_array_equal(images.grad, grad_images)
    np.testing.assert_array_equal(boxes.grad, grad_boxes)


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-12), (np.float32, 1e-5)])
def test_like_torch_is_roi_align(torch, dtype, tolerance):
    from torchvision.ops import roi_align

    for seed in range(40):
        job = random_job(seed, dtype=dtype).in_pixels()
        images = torch.from_numpy(pf.hwc_to_chw(job.images)).requires_grad_()
        rois = torch.from_numpy(np.column_stack([job.indices, job.boxes]).astype(dtype))
        expected = roi_align(images, rois, job.size, sampling_ratio=1, aligned=True)
        grad = pf.hwc_to_chw(job.grad(dtype))
        expected.backward(torch.from_numpy(grad))
        arrays, options = (images.detach().numpy(), job.boxes, job.indices), {"like": "torch", "layout": "NCHW"}
        assert relative_error(pf.crop_and_resize(*arrays, job.size, **options), expected.detach().numpy()) < tolerance
        assert relative_error(pf.crop_and_resize_backward(grad, *arrays, **options)[0], images.grad.numpy()) < tolerance


@pytest.mark.parametrize("like", ["tensorflow", "torch"])
@pytest.mark.parametrize(("layout", "fill", "size"), [("NHWC", 0, (3, 4)), ("NCHW", "edge", (1, 2))])
def test_gradcheck(torch, crop_and_resize, like, layout, fill, size):
    images, boxes, indices, _ = small_inputs(like, layout)
    options = {"like": like, "layout": layout, "fill": fill}
    assert torch.autograd.gradcheck(lambda *both: crop_and_resize(*both, indices, size, **options), (images, boxes))


@pytest.mark.usefixtures("crop_and_resize")
@pytest.mark.parametrize(("like", "rows"), [(None, 22), ("tensorflow", 21)])
def test_rounding_fills_the_last_row_only_like_tensorflow(torch, crop_and_resize, like, rows):
    images = torch.ones(1, 4, 4, 1, requires_grad=True)
    (total := crop_and_resize(images, [[0, 0, 1, 1]], [0], (22, 4), like=like).sum()).backward()
    assert (total.item(), images.grad.sum().item()) == (4 * rows, pytest.approx(4 * rows))


def test_opcheck(torch):
    operators = torch.ops.pixfeed
    images, boxes, indices, grad = small_inputs()
    torch.library.opcheck(operators.crop_and_resize.default, (images, boxes, indices, [3, 4]))
    images, boxes = images.detach(), boxes.detach()
    torch.library.opcheck(operators.crop_and_resize.default, (images, boxes[:0], indices[:0], [3, 4]))
    torch.library.opcheck(operators.crop_image_gradient.default, (grad, list(images.shape), boxes, indices))
    torch.library.opcheck(operators.crop_box_gradient.default, (grad, images, boxes, indices))
    images, boxes, indices, _ = small_inputs("torch", "NCHW", "uint8")
    arguments = images, boxes, indices.int(), [2, 5], "nearest", None, "NCHW", "torch"
    torch.library.opcheck(operators.crop_and_resize.default, arguments)


@pytest.mark.parametrize("backend", ["aot_eager", "inductor"])
def test_compiles_whole_with_a_changing_number_of_boxes(torch, crop_and_resize, backend):
    def crops(images, boxes, indices):
        return crop_and_resize(images, boxes, indices, (3, 4), fill="edge", layout="NCHW")

    compiled = torch.compile(crops, fullgraph=True, backend=backend)
    images, boxes, indices, grad = small_inputs(layout="NCHW", dtype="float32")
    for count in 5, 4, 3:
        inputs = images, boxes[:count].detach().requires_grad_()
        ours, expected = compiled(*inputs, indices[:count]), crops(*inputs, indices[:count])
        assert torch.equal(ours, expected)
        torch.testing.assert_close(*(torch.autograd.grad(out, inputs, grad[:count]) for out in (ours, expected)))


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_half_precision_is_float32_rounded_once(torch, crop_and_resize, dtype):
    images, boxes, indices, grad = small_inputs(dtype=dtype)
    crops = crop_and_resize(images, boxes, indices, (3, 4))
    crops.backward(grad)
    assert torch.equal(crops, crop_and_resize(images.float(), boxes, indices, (3, 4)).to(images.dtype))
    assert (images.grad.dtype, boxes.grad.dtype) == (images.dtype, torch.float32)


def test_channels_last_stays_channels_last(torch, crop_and_resize):
    images, boxes, indices, _ = small_inputs(layout="NCHW")
    crops = crop_and_resize(images.contiguous(memory_format=torch.channels_last), boxes, indices, 3, layout="NCHW")
    assert crops.is_contiguous(memory_format=torch.channels_last)
    assert torch.equal(crops, crop_and_resize(images, boxes, indices, 3, layout="NCHW"))


def test_lists_no_boxes_and_inference_mode(torch, crop_and_resize):
    images, boxes, indices, _ = small_inputs()
    with torch.inference_mode():
        from_lists = crop_and_resize(images, boxes.tolist(), indices.tolist(), 3)
    assert torch.equal(from_lists, crop_and_resize(images, boxes, indices, 3))
    crops = crop_and_resize(images, [], [], 3)
    crops.sum().backward()
    assert crops.shape == (0, 3, 3, 2)
    assert not images.grad.any()


def test_a_second_derivative_is_refused(torch, crop_and_resize):
    images, boxes, indices, _ = small_inputs()
    (grad,) = torch.autograd.grad(crop_and_resize(images, boxes, indices, 3).square().sum(), boxes, create_graph=True)
    with pytest.raises(RuntimeError, match="differentiate twice"):
        grad.sum().backward()


def test_forward_mode_is_refused(torch, crop_and_resize):
    images, boxes, indices, _ = (tensor.detach() for tensor in small_inputs())
    with pytest.raises(RuntimeError, match=r"autograd\.Function"):
        torch.func.jvp(lambda x: crop_and_resize(x, boxes, indices, 3), (images,), (images,))


def test_wrong_arguments(torch, crop_and_resize):
    images, boxes, indices, _ = small_inputs()
    for error, message, arguments in [
        (ValueError, "boxes must be finite", (images, boxes / 0, indices, 3)),
        (ValueError, "box_indices must be at least 0", (images, boxes, indices - 3, 3)),
        (ValueError, "one for each box", (images, boxes, indices[1:], 3)),
        (ValueError, "images must have shape", (images[0], boxes, indices, 3)),
        (ValueError, "size must be at least 1", (images, boxes, indices, (3, 0))),
        (pf.LimitError, "past the limit", (images, boxes, indices, 100_000)),
        (TypeError, "box_indices must hold integers", (images, boxes, indices.float(), 3)),
        (TypeError, "images must be uint8", (images.detach().int(), boxes, indices, 3)),
        (TypeError, "images must be a tensor", (images.detach().numpy(), boxes, indices, 3)),
    ]:
        with pytest.raises(error, match=message):
            crop_and_resize(*arguments, check_boxes=False)
    with pytest.raises(ValueError, match="look like pixels"):
        crop_and_resize(images, boxes * 100, indices, 3)
