"""The Triton kernels: in the interpreter and the compiler anywhere, and for real where there is a GPU."""

import os
from pathlib import Path

import pytest

from tests.crop_reference import random_job, relative_error
from tests.support import run_python
from tests.torch import triton_cases

pytestmark = pytest.mark.frameworks


def run_module(name, **environment):
    # Triton chooses between interpreting and compiling when it is imported, so each needs its own process.
    code = f"import runpy; runpy.run_module('tests.torch.{name}', run_name='__main__')"
    result = run_python(code, cwd=Path(__file__).parents[2], env=os.environ | environment, timeout=600)
    assert result.returncode == 0, result.stdout + result.stderr


def test_the_interpreter_gives_the_cpu_results():
    run_module("triton_cases", TRITON_INTERPRET="1")


def test_the_kernels_compile_for_sm_90(tmp_path):
    run_module("triton_compile", TRITON_INTERPRET="0", TRITON_CACHE_DIR=str(tmp_path))


def cuda_inputs(seed=0, layout="NHWC", dtype="float32", channels=3):
    job = random_job(seed, channels, image=(9, 11), size=(5, 7), awkward=False)
    return [tensor.cuda() for tensor in triton_cases.tensors(job, "tensorflow", layout, dtype)]


@pytest.mark.gpu
@pytest.mark.parametrize("case", triton_cases.CASES, ids=str)
def test_the_gpu_gives_the_cpu_results(case):
    triton_cases.check_case("cuda", *case)


@pytest.mark.gpu
def test_unchecked_boxes_are_harmless():
    triton_cases.check_unsound_boxes("cuda")


@pytest.mark.gpu
def test_the_gpu_fills_the_same_last_rows_as_the_cpu():
    import torch

    from pixfeed.torch import crop_and_resize

    triton_cases.check_rounded_edges("cuda")
    for pixels in range(1, 40):
        images = torch.rand(1, pixels, pixels + 40, 3, generator=torch.Generator().manual_seed(pixels))
        for side in range(1, 40):
            arguments = [[0, 0, 1, 1]], [0], (side, side + 20)
            assert torch.equal(crop_and_resize(images.cuda(), *arguments).cpu(), crop_and_resize(images, *arguments))


@pytest.mark.gpu
def test_gradcheck_and_opcheck():
    import torch

    from pixfeed.torch import crop_and_resize

    images, boxes, indices, _ = cuda_inputs(dtype="float64", channels=2)
    inputs = images.requires_grad_(), boxes.requires_grad_()
    assert torch.autograd.gradcheck(lambda *both: crop_and_resize(*both, indices, 3), inputs, nondet_tol=1e-9)
    torch.library.opcheck(torch.ops.pixfeed.crop_and_resize.default, (*inputs, indices, [3, 4]))


@pytest.mark.gpu
@pytest.mark.parametrize("mode", ["default", "reduce-overhead"])
def test_compiled_half_precision_training(mode):
    import torch

    from pixfeed.torch import crop_and_resize

    def crops(images, boxes, indices):
        return crop_and_resize(images * 0.5, boxes, indices, (5, 7), layout="NCHW") * 2

    def step(function, seed):
        images, boxes, indices, grad = cuda_inputs(seed, "NCHW", "float16")
        out = function(images.requires_grad_(), boxes.requires_grad_(), indices)
        return [each.detach().float().cpu().numpy() for each in (out, *torch.autograd.grad(out, (images, boxes), grad))]

    compiled = torch.compile(crops, fullgraph=True, mode=mode)
    for seed in range(4):
        for ours, expected in zip(step(compiled, seed), step(crops, seed), strict=True):
            assert relative_error(ours, expected) < 2e-3


@pytest.mark.gpu
def test_bad_boxes_raise_unless_unchecked():
    import torch

    from pixfeed.torch import crop_and_resize

    images, boxes, indices, _ = cuda_inputs()
    with pytest.raises(ValueError, match="box_indices"):
        crop_and_resize(images, boxes, indices + 3, 4)
    with pytest.raises(ValueError, match="finite"):
        crop_and_resize(images, boxes / 0, indices, 4)
    with pytest.raises(ValueError, match="look like pixels"):
        crop_and_resize(images, boxes * 100, indices, 4)
    torch.cuda.set_sync_debug_mode("error")
    try:
        crops = crop_and_resize(images.requires_grad_(), boxes.requires_grad_(), indices + 3, 4, check_boxes=False)
        crops.sum().backward()
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert crops.isnan().all()
    assert not images.grad.any()


@pytest.mark.gpu
def test_no_boxes_and_boxes_on_the_cpu():
    from pixfeed.torch import crop_and_resize

    images, boxes, indices, _ = cuda_inputs()
    crop_and_resize(images.requires_grad_(), boxes[:0].requires_grad_(), indices[:0], 4).sum().backward()
    assert not images.grad.any()
    host_boxes = boxes.cpu().requires_grad_()
    crops = crop_and_resize(images, host_boxes, indices.cpu(), 4)
    crops.sum().backward()
    assert crops.is_cuda
    assert host_boxes.grad.any()


@pytest.mark.gpu
def test_tracing_sees_the_operator():
    import torch
    from torch.fx.experimental.proxy_tensor import make_fx

    from pixfeed.torch import crop_and_resize

    def crops(images, boxes, indices):
        return crop_and_resize(images, boxes, indices, 4)

    example, other = cuda_inputs(0)[:3], cuda_inputs(1)[:3]
    assert torch.equal(make_fx(crops)(*example)(*other), crops(*other))
    assert torch.equal(torch.vmap(crops, (0, None, None))(other[0][None], *other[1:])[0], crops(*other))


@pytest.mark.gpu
def test_offsets_past_32_bits():
    import torch

    from pixfeed.torch import crop_and_resize

    images = torch.zeros(3, 20_000, 20_000, 3, dtype=torch.uint8, device="cuda")
    images[2, -1, -1] = torch.tensor([1, 2, 3])
    assert crop_and_resize(images, [[1, 1, 1, 1]], [2], 1).ravel().tolist() == [1, 2, 3]


@pytest.mark.gpu
def test_deterministic_mode_is_not_broken_silently():
    import torch

    from pixfeed.torch import crop_and_resize

    images, boxes, indices, _ = cuda_inputs()
    crops = crop_and_resize(images.requires_grad_(), boxes, indices, 4)
    torch.use_deterministic_algorithms(True)
    try:
        with pytest.raises(RuntimeError, match="no fixed order"):
            crops.sum().backward()
    finally:
        torch.use_deterministic_algorithms(False)
