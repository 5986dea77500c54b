import numpy as np
import pytest

import pixfeed as pf
from tests.support import textured

pytestmark = pytest.mark.frameworks

RNG = np.random.default_rng(0)
# torch returns wrong rows at an output width of 1.
SIZES = [((375, 500), (256, 341)), ((500, 333), (224, 224)), ((30, 1920), (41, 2500)), ((64, 64), (64, 31))]
SIZES += [(tuple(each[:2]), tuple(each[2:])) for each in RNG.integers(2, 90, (25, 4)).tolist()]
SETTINGS = [
    ("bilinear", True),
    ("bilinear", False),
    ("bicubic", True),
    ("bicubic", False),
    ("lanczos", True),
    ("nearest", False),
    ("nearest-exact", False),
]


def by_torchvision(image, size, name, antialias, version=2):
    import torch
    from torchvision import transforms
    from torchvision.transforms import v2

    resize = v2.functional.resize if version == 2 else transforms.functional.resize
    tensor = torch.from_numpy(image).permute(2, 0, 1)
    mode = transforms.InterpolationMode(name)
    return resize(tensor, list(size), interpolation=mode, antialias=antialias).permute(1, 2, 0).numpy()


@pytest.mark.parametrize(("name", "antialias"), SETTINGS)
def test_uint8_is_bit_equal(isa, name, antialias):
    for index, (source, size) in enumerate(SIZES):
        image = textured(*source, [3, 1, 4][index % 3])
        result = pf.resize(image, size, interpolation=name, antialias=antialias, like="torch")
        np.testing.assert_array_equal(result, by_torchvision(image, size, name, antialias))


@pytest.mark.parametrize(("name", "antialias"), SETTINGS)
def test_float_is_within_1e_4_on_noise(name, antialias):
    for source, size in SIZES:
        image = RNG.random((*source, 3), np.float32)
        result = pf.resize(image, size, interpolation=name, antialias=antialias, like="torch")
        np.testing.assert_allclose(result, by_torchvision(image, size, name, antialias), rtol=0, atol=1e-4)


@pytest.mark.parametrize(("name", "antialias"), SETTINGS[:4])
def test_v1_on_uint8_differs_only_at_rare_ties(name, antialias):
    image = textured(375, 500)
    result = pf.resize(image, (256, 341), interpolation=name, antialias=antialias, like="torch-v1")
    difference = np.abs(result.astype(int) - by_torchvision(image, (256, 341), name, antialias, version=1))
    assert difference.max() <= 1
    assert difference.mean() < 1e-3


def test_a_crop_keeps_the_precision_chosen_for_the_whole_axis():
    image = textured(300, 451)
    pipe = pf.Pipeline([pf.Resize((147, 222)), pf.Crop((50, 40, 90, 100))], like="torch", layout="HWC")
    np.testing.assert_array_equal(pipe(image), by_torchvision(image, (147, 222), "bilinear", True)[40:100, 50:90])
