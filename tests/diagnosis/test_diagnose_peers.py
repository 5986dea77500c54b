"""Tensors made by the frameworks themselves."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import pixfeed as pf
from tests.support import run_cli

PHOTO = Path(__file__).parents[2] / "examples/photos/rocket.jpg"
MEAN, STD = pf.IMAGENET_MEAN, pf.IMAGENET_STD


def best_match(tensor, tolerance=0):
    best = pf.diagnose(PHOTO, tensor)[0]
    assert best.exact
    np.testing.assert_allclose(best.pipeline(PHOTO), np.asarray(tensor).squeeze(), rtol=0, atol=tolerance)
    return best.pipeline


@pytest.mark.frameworks
def test_torchvision_v1():
    from torchvision import transforms

    steps = [transforms.Resize(232), transforms.CenterCrop(224), transforms.ToTensor(), transforms.Normalize(MEAN, STD)]
    found = best_match(transforms.Compose(steps)(Image.open(PHOTO)))
    assert found == pf.Pipeline([pf.Resize(232), pf.CenterCrop(224), pf.Normalize(MEAN, STD)])
    floats_first = transforms.Compose([steps[2], *steps[:2], steps[3]])
    assert best_match(floats_first(Image.open(PHOTO)), 1e-4).steps[1].antialias


@pytest.mark.frameworks
@pytest.mark.parametrize(("interpolation", "antialias"), [("bicubic", True), ("bilinear", False)])
def test_torchvision_v2(interpolation, antialias):
    import torch
    from torchvision.transforms import v2

    resize = v2.Resize(183, v2.InterpolationMode(interpolation), antialias=antialias)
    steps = [v2.ToImage(), resize, v2.CenterCrop(176), v2.ToDtype(torch.float32, scale=True), v2.Normalize(MEAN, STD)]
    expected = [pf.Resize(183, interpolation=interpolation, antialias=antialias), pf.CenterCrop(176)]
    found = best_match(v2.Compose(steps)(Image.open(PHOTO)))
    assert found == pf.Pipeline([*expected, pf.Normalize(MEAN, STD)], like="torch")


@pytest.mark.frameworks
def test_random_resized_crop_in_bfloat16_with_gradients():
    import torch
    from torchvision import transforms

    torch.manual_seed(0)
    tensor = transforms.ToTensor()(transforms.RandomResizedCrop(128)(Image.open(PHOTO)))
    best = pf.diagnose(PHOTO, tensor.bfloat16().requires_grad_())[0]
    np.testing.assert_allclose(best.pipeline(PHOTO), tensor, atol=1 / 250)


@pytest.mark.frameworks
@pytest.mark.parametrize(("crop_mode", "crop_pct"), [("center", 0.95), ("squash", 0.923), ("border", 0.9)])
def test_timm(crop_mode, crop_pct):
    from timm.data import create_transform

    transform = create_transform(160, interpolation="bicubic", crop_mode=crop_mode, crop_pct=crop_pct)
    assert best_match(transform(Image.open(PHOTO))[None]).steps[0].interpolation == "bicubic"


@pytest.mark.frameworks
@pytest.mark.parametrize("name", ["CLIPImageProcessor", "ViTImageProcessorPil", "DetrImageProcessor"])
def test_transformers(name):
    import transformers

    tensor = getattr(transformers, name)()(Image.open(PHOTO), return_tensors="pt")["pixel_values"]
    assert best_match(tensor).like == ("pillow" if name.endswith("Pil") else "torch")


@pytest.mark.slow
def test_tensorflow():
    import tensorflow as tf

    data = tf.io.read_file(str(PHOTO))
    image = tf.io.decode_jpeg(data, dct_method="INTEGER_ACCURATE")
    assert best_match(tf.image.resize(image, (224, 224)) / 127.5 - 1).like == "tensorflow"
    best_match(tf.image.resize(tf.image.central_crop(image, 0.875), (299, 299))[None] / 255)
    best_match(tf.image.resize_with_pad(image, 256, 256))
    best_match(tf.image.resize(image, (128, 128), "bicubic", antialias=True), 2e-3)

    roughly_decoded = pf.diagnose(PHOTO, tf.image.resize(tf.io.decode_jpeg(data), (224, 224)) / 127.5 - 1)[0]
    assert not roughly_decoded.exact
    assert roughly_decoded.pipeline == pf.Pipeline(
        [pf.Resize((224, 224)), pf.Normalize(0.5, 0.5)], like="tensorflow", layout="HWC"
    )


@pytest.mark.hub
def test_command_expects_a_hub_model(tmp_path):
    np.save(tmp_path / "input.npy", pf.Pipeline.preset("imagenet")(PHOTO))
    result = run_cli("diagnose", PHOTO, tmp_path / "input.npy", "--expect", "timm/resnet18.a1_in1k")
    assert "expected short side resized to 235" in result.stdout
    assert "expected pillow bicubic" in result.stdout
