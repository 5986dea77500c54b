import io
import itertools

import numpy as np
import pytest

import pixfeed as pf

pytestmark = pytest.mark.frameworks

SHAPES = [("CHW", (4, 5)), ("CHW", (3, 4, 5)), ("NCHW", (2, 3, 1, 5)), ("HWC", (4, 5, 3)), ("NHWC", (2, 4, 5, 3))]


@pytest.fixture
def torch():
    import torch

    return torch


@pytest.fixture
def layers():
    import pixfeed.torch

    return pixfeed.torch


@pytest.fixture
def head(torch, layers):
    """All three layers in a row, and inputs for them."""
    modules = torch.nn.ModuleList(
        [
            layers.CropAndResize((4, 6), layout="NCHW", fill="edge"),
            layers.Pad(1, 2, 3, 0, fill=(1, 2)),
            layers.Pad(1, 0, 2, 9, mode="reflect"),
            layers.Crop((1, 2, 8, 11)),
        ]
    )
    images = torch.rand(2, 2, 7, 5, dtype=torch.float64, generator=torch.Generator().manual_seed(0))
    boxes = torch.tensor([[0.11, 0.23, 0.87, 0.94], [0.72, 0.13, 0.21, 0.58]], dtype=torch.float64)
    return modules, (images.requires_grad_(), boxes.requires_grad_(), torch.tensor([1, 0]))


def run(modules, *inputs):
    for module in modules:
        inputs = (module(*inputs),)
    return inputs[0]


@pytest.mark.parametrize("mode", ["constant", "edge", "reflect", "symmetric", "wrap"])
def test_pad_equals_the_numpy_functions(torch, layers, mode):
    rng = np.random.default_rng(0)
    for (layout, shape), sides in itertools.product(SHAPES, [(1, 0, 3, 2), (0, 0, 0, 0), (11, 7, 5, 13)]):
        image = rng.integers(0, 99, shape).astype(np.float64)
        layer, x = layers.Pad(*sides, fill=7, mode=mode, layout=layout), torch.tensor(image, requires_grad=True)
        padded = layer(x)
        np.testing.assert_array_equal(padded.detach(), pf.pad(image, *sides, fill=7, mode=mode, layout=layout))
        np.testing.assert_array_equal(layer(x.detach().byte()), padded.detach())
        assert layer.output_shape(shape) == padded.shape
        grad = rng.integers(-9, 9, padded.shape).astype(np.float64)
        padded.backward(torch.from_numpy(grad))
        np.testing.assert_array_equal(x.grad, pf.pad_backward(grad, *sides, mode=mode, layout=layout))


def test_fills(torch, layers):
    image = np.zeros((2, 2, 3), np.float32)
    for fill in (1, 2, 3), -np.inf:
        padded = layers.Pad(1, 2, 0, 1, fill=fill, layout="HWC")(torch.from_numpy(image))
        np.testing.assert_array_equal(padded, pf.pad(image, 1, 2, 0, 1, fill=fill))


@pytest.mark.parametrize(("layout", "shape"), SHAPES)
def test_crop_equals_the_numpy_function(torch, layers, layout, shape):
    x, layer = torch.arange(np.prod(shape)).reshape(shape), layers.Crop((1, 0, 4, 1), layout=layout)
    cropped = layer(x)
    np.testing.assert_array_equal(cropped, pf.crop(x.numpy(), (1, 0, 4, 1), layout=layout))
    assert layer.output_shape(shape) == cropped.shape
    assert not np.shares_memory(cropped.numpy(), x.numpy())


def test_shapes_ahead_of_time(layers):
    assert layers.CropAndResize(7).output_shape((2, None, None, 256), 10) == (10, 7, 7, 256)
    assert layers.CropAndResize((7, 9), layout="NCHW").output_shape((2, 256, 50, 68)) == (None, 256, 7, 9)
    assert layers.Pad(1, 2, 3, 4).output_shape((None, 3, 10, None)) == (None, 3, 16, None)
    assert layers.Crop((1, 2, 5, 9), layout="NHWC").output_shape((None, None, 8, 3)) == (None, 7, 4, 3)


def test_saved_and_loaded(torch, layers, head):
    modules, inputs = head
    file = io.BytesIO()
    torch.save(modules, file)
    file.seek(0)
    with torch.serialization.safe_globals([torch.nn.ModuleList, layers.CropAndResize, layers.Pad, layers.Crop, set]):
        loaded = torch.load(file, weights_only=True)
    assert repr(loaded) == repr(modules)
    assert "Pad(1, 0, 2, 9, fill=0.0, mode='reflect', layout='CHW')" in repr(loaded)
    assert torch.equal(run(loaded, *inputs), run(modules, *inputs))


def test_gradcheck_and_compile(torch, head):
    modules, (images, boxes, indices) = head
    assert torch.autograd.gradcheck(lambda *both: run(modules, *both, indices), (images, boxes))
    expected = run(modules, images, boxes, indices)
    for dynamic in False, True:
        torch.compiler.reset()
        compiled = torch.compile(run, fullgraph=True, dynamic=dynamic, backend="aot_eager")
        assert torch.equal(compiled(modules, images, boxes, indices), expected)


def test_exported_with_any_number_of_boxes(torch, head):
    (layer, *_), (images, boxes, indices) = head
    count = {0: torch.export.Dim("count")}
    program = torch.export.export(layer, (images, boxes, indices), dynamic_shapes=(None, count, count))
    file = io.BytesIO()
    torch.export.save(program, file)
    more = images, boxes.repeat(3, 1), indices.repeat(3)
    assert torch.equal(torch.export.load(file).module()(*more), layer(*more))


def test_wrong_arguments(torch, layers):
    x = torch.zeros(3, 4, 5, dtype=torch.uint8)
    for message, mistake in [
        ("top must be at least 0", lambda: layers.Pad(1, -1, 1, 1)),
        ("mode must be one of", lambda: layers.Pad(1, 1, 1, 1, mode="mirror")),
        ("that torch.uint8 holds", lambda: layers.Pad(1, 1, 1, 1, fill=300)(x)),
        ("each of the 3 channels", lambda: layers.Pad(1, 1, 1, 1, fill=(1, 2))(x)),
        ("past the limit", lambda: layers.Pad(10**5, 10**5, 0, 0)(x)),
        ("4 dimensions", lambda: layers.Pad(1, 1, 1, 1, layout="NCHW")(x)),
        ("reaches outside", lambda: layers.Crop((0, 0, 6, 4))(x)),
        ("like must be one of", lambda: layers.CropAndResize(3, like="pillow")),
    ]:
        with pytest.raises(ValueError, match=message):
            mistake()
