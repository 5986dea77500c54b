"""Other libraries' augmentations in a loader, as docs/training.md shows them."""

import threading

import numpy as np
import pytest

import pixfeed as pf
from tests.loader.support import contents

pytestmark = pytest.mark.frameworks


def with_step(step):
    return pf.Pipeline([pf.RandomResizedCrop(16), step, pf.Normalize(pf.IMAGENET_MEAN, pf.IMAGENET_STD)])


def test_randaugment_gives_torchvisions_values(photos):
    import torch
    from PIL import Image
    from torchvision import transforms

    augment = transforms.RandAugment()
    pipe = with_step(pf.Apply(lambda image, rng: augment(image), input="pil"))
    torch.manual_seed(0)
    ((images, _),) = pf.Loader(photos, pipe, batch_size=23, threads=1)

    ((crops, _),) = pf.Loader(photos, pf.Pipeline([pf.RandomResizedCrop(16)], layout="HWC"), batch_size=23)
    rest = transforms.Compose([augment, transforms.ToTensor(), transforms.Normalize(pf.IMAGENET_MEAN, pf.IMAGENET_STD)])
    torch.manual_seed(0)
    assert np.array_equal(images, torch.stack([rest(Image.fromarray(crop)) for crop in crops]))


def test_an_array_given_to_torchvision_is_an_error_even_when_skipping(photos):
    from torchvision.transforms import v2

    augment = v2.ColorJitter(0.5)
    with pytest.raises(TypeError, match="input='pil'"):
        list(pf.Loader(photos, with_step(pf.Apply(lambda image, rng: augment(image))), batch_size=4, on_error="skip"))


def test_albumentations_seeded_from_the_sample_is_reproducible(photos):
    import albumentations

    own = threading.local()

    def distort(image, rng):
        if not hasattr(own, "transform"):
            own.transform = albumentations.Compose([albumentations.ColorJitter(), albumentations.CoarseDropout()])
        own.transform.set_random_seed(int(rng.integers(2**32)))
        return own.transform(image=image)["image"]

    def run(function, threads):
        return contents(pf.Loader(photos, with_step(pf.Apply(function)), batch_size=4, threads=threads))

    assert run(distort, 1) == run(distort, 4) != run(lambda image, rng: image, 1)
