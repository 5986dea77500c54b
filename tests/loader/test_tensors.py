import numpy as np
import pytest

import pixfeed as pf
from tests.loader.support import damage
from tests.support import run_python, textured

DEVICES = [pytest.param("cpu"), pytest.param("cuda", marks=pytest.mark.gpu)]
NORMALIZE = pf.Normalize(pf.IMAGENET_MEAN, pf.IMAGENET_STD)
CROP = [pf.RandomResizedCrop(16), pf.RandomFlip()]


def assert_same_on(device, dataset, pipe, **options):
    on_device = list(pf.Loader(dataset, pipe, device=device, **options))
    for tensors, arrays in zip(on_device, pf.Loader(dataset, pipe, **options), strict=True):
        for tensor, array in zip(tensors, arrays, strict=True):
            assert tensor.device.type == device
            assert tensor.is_contiguous()
            np.testing.assert_array_equal(tensor.cpu().numpy(), array, strict=True)


def test_without_torch_the_error_names_the_extra():
    code = "import sys; sys.modules['torch'] = None; import pixfeed as pf\n"
    code += "pf.Loader([], pf.Pipeline([pf.Flip()]), batch_size=1, to='torch')"
    assert "pixfeed[torch]" in run_python(code).stderr


@pytest.mark.frameworks
def test_tensors_share_the_memory_that_the_threads_wrote(photos, plain, monkeypatch):
    import torch

    from pixfeed.loader.delivery import Delivery

    written = []
    monkeypatch.setattr(
        Delivery, "allocator", lambda *_, **__: lambda *form: written.append(np.empty(*form)) or written[-1]
    )
    ((images, labels),) = pf.Loader(photos, plain, batch_size=30, to="torch")
    assert images.data_ptr() == written[0].ctypes.data
    assert torch.equal(labels, torch.arange(23))
    ((_, names),) = pf.Loader([(photos[0][0], "cat")], plain, batch_size=1, to="torch")
    assert names == ["cat"]


@pytest.mark.frameworks
def test_a_tensor_that_the_caller_holds_is_never_overwritten(photos, augment):
    loader = pf.Loader(photos, augment, batch_size=1, to="torch")
    held = [(images[0, 1:].detach(), images[0, 1:].clone()) for images, _ in loader]
    assert all(view.equal(copy) for view, copy in held)


@pytest.mark.frameworks
@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    ("steps", "options"),
    [
        ([*CROP, NORMALIZE], {}),
        ([*CROP, NORMALIZE], {"layout": "HWC", "output_channels": "BGR", "dtype": "float16"}),
        ([*CROP, NORMALIZE], {"like": "torch", "dtype": "float64"}),
        ([*CROP, pf.Normalize(0.5, 0.25)], {"output_channels": "L"}),
        ([pf.Letterbox(24, fill=114), NORMALIZE, pf.RandomFlip()], {}),
        ([*CROP, NORMALIZE, pf.Pad(1, 2, 3, 4)], {}),
        ([pf.Resize((16, 16)), NORMALIZE], {"like": "tensorflow"}),
        ([*CROP, pf.TimmRandAugment("rand-m9-mstd0.5-inc1"), NORMALIZE, pf.RandomErasing(1)], {}),
        ([*CROP, pf.ColorJitter(0.4, 0.4, 0.4, 0.1), pf.GaussianBlur(5), NORMALIZE], {}),
        (CROP, {}),
        (CROP, {"dtype": "float32"}),
    ],
)
def test_a_device_gets_the_same_values(photos, device, steps, options):
    assert_same_on(device, photos, pf.Pipeline(steps, **options), batch_size=5, shuffle=True)


@pytest.mark.frameworks
@pytest.mark.parametrize("device", DEVICES)
def test_sources_that_are_not_uint8_get_the_same_values(device):
    images = [textured(20, 30, seed=seed) for seed in range(6)]
    dataset = [(image.astype(np.uint16) * 250 if index > 2 else image, index) for index, image in enumerate(images)]
    assert_same_on(device, dataset, pf.Pipeline([*CROP, NORMALIZE]), batch_size=2)


@pytest.mark.frameworks
@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("sharding", [{}, {"shard": "pad", "rank": 0, "world_size": 2}])
def test_skipping_and_the_cache_work_with_a_device(photos, augment, device, sharding):
    damage(photos, 0, 2, 8)
    assert_same_on(device, photos, augment, batch_size=2, on_error="skip", cache_bytes=10**6, **sharding)


@pytest.mark.frameworks
@pytest.mark.parametrize("device", ["gpu", "cuda:99", 1.5])
def test_a_device_that_is_not_there_is_refused_at_once(plain, device):
    with pytest.raises(ValueError, match="device"):
        pf.Loader([], plain, batch_size=1, device=device)


@pytest.mark.frameworks
@pytest.mark.gpu
def test_uint8_travels_from_pinned_memory_on_a_side_stream(photos, augment, monkeypatch):
    import torch

    loader = pf.Loader(photos, augment, batch_size=30, device="cuda")
    copies, send = [], torch.Tensor.to

    def recording(tensor, *arguments, **options):
        copies.append((tensor.dtype, tensor.is_pinned(), torch.cuda.current_stream() != torch.cuda.default_stream()))
        return send(tensor, *arguments, **options)

    monkeypatch.setattr(torch.Tensor, "to", recording)
    list(loader)
    assert copies == [(torch.uint8, True, True), (torch.int64, True, True)]


@pytest.mark.frameworks
@pytest.mark.gpu
@pytest.mark.parametrize("behind", ["the user's stream", "the side stream"])
def test_no_memory_is_reused_while_the_gpu_is_behind(photos, behind):
    import torch

    pipe = pf.Pipeline([pf.RandomResizedCrop(96), NORMALIZE])
    options = {"batch_size": 4, "sampler": list(range(23)) * 8}
    loader = pf.Loader(photos, pipe, device="cuda", **options)
    slow = loader._maker._delivery._stream if behind == "the side stream" else torch.cuda.current_stream()
    copies = []
    for images, labels in loader:
        with torch.cuda.stream(slow):
            torch.cuda._sleep(20_000_000)
        copies.append((images.clone(), labels.clone()))
    for tensors, arrays in zip(copies, pf.Loader(photos, pipe, **options), strict=True):
        assert all(np.array_equal(tensor.cpu().numpy(), array) for tensor, array in zip(tensors, arrays, strict=True))


@pytest.mark.frameworks
def test_a_tables_numeric_columns_are_one_tensor(photos, plain, tmp_path):
    import torch

    (tmp_path / "table.csv").write_text("file,a,b\n" + "".join(f"{path},{k},0.5\n" for path, k in photos))
    table = pf.Table(tmp_path / "table.csv", image="file", label=["a", "b"])
    labels = next(iter(pf.Loader(table, plain, batch_size=2, to="torch")))[1]
    assert (labels.dtype, labels.tolist()) == (torch.float32, [[0, 0.5], [1, 0.5]])


@pytest.mark.frameworks
@pytest.mark.parametrize("views", [False, True])
def test_a_dataset_that_applies_its_own_to_tensor_is_told_to_remove_it(photos, plain, tmp_path, views):
    from torchvision import datasets, transforms

    transform = (lambda image: [transforms.ToTensor()(image)] * 2) if views else transforms.ToTensor()
    dataset = datasets.FakeData(4, (3, 20, 20), transform=transform)
    for pipe in plain, pf.Processor.from_pretrained({"image_processor_type": "ViTImageProcessor"}):
        with pytest.raises(ValueError, match="ToTensor would; remove the dataset's transform"):
            list(pf.Loader(dataset, pipe, batch_size=2, on_error="skip"))
