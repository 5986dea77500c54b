import pytest

import pixfeed as pf
from tests.support import encode, textured


@pytest.fixture
def photos(tmp_path):
    """23 JPEG and PNG files of different sizes. The label of each is its index."""
    samples = []
    for index in range(23):
        container = "PNG" if index % 4 == 3 else "JPEG"
        path = tmp_path / f"photo{index:02}.{container.lower()}"
        path.write_bytes(encode(textured(30 + index, 60 - index, seed=index), container))
        samples.append((str(path), index))
    return samples


@pytest.fixture
def plain():
    return pf.Pipeline([pf.Resize(20), pf.CenterCrop(16), pf.Normalize(pf.IMAGENET_MEAN, pf.IMAGENET_STD)])


@pytest.fixture
def augment():
    return pf.Pipeline([pf.RandomResizedCrop(16), pf.RandomFlip(), pf.Normalize(pf.IMAGENET_MEAN, pf.IMAGENET_STD)])
