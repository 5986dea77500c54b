import pickle

import numpy as np
import pytest
from PIL import Image, ImageOps

import pixfeed as pf
from tests.support import PILLOW_LIKE, textured

IMAGE = textured(90, 130)
TRAINING = pf.Pipeline([pf.RandomResizedCrop(32), pf.RandomFlip()], layout="HWC", like=PILLOW_LIKE)


def window(pipe, size, seed):
    geometry = pipe.geometry(size, seed=seed)
    return geometry.boxes_to_source([0, 0, *geometry.output_size[::-1]], clip=False).round().astype(int).tolist()


def jitter(image, rng):
    image //= rng.integers(2, 200, dtype=np.uint8)
    return image


def test_a_random_crop_equals_pillow_for_the_same_window():
    flips = 0
    for seed in range(40):
        result, geometry = TRAINING(IMAGE, seed=seed, return_geometry=True)
        expected = (
            Image.fromarray(IMAGE).crop(window(TRAINING, (90, 130), seed)).resize((32, 32), Image.Resampling.BILINEAR)
        )
        flipped = np.diff(geometry.points_to_source([[0, 0], [1, 0]])[:, 0]) < 0
        flips += flipped.item()
        np.testing.assert_array_equal(result, ImageOps.mirror(expected) if flipped else expected)
    assert 10 < flips < 30


@pytest.mark.frameworks
@pytest.mark.parametrize("size", [(375, 500), (60, 500), (20, 900), (900, 20)])
def test_windows_have_torchvisions_distribution(size):
    import torch
    from torchvision.transforms import RandomResizedCrop

    torch.manual_seed(0)
    image, count = torch.empty(1, *size), 2000
    theirs = np.array([RandomResizedCrop.get_params(image, (0.08, 1), (3 / 4, 4 / 3)) for _ in range(count)])
    x1, y1, x2, y2 = np.array([window(TRAINING, size, seed) for seed in range(count)]).T
    for ours, expected in zip([y1, x1, y2 - y1, x2 - x1], theirs.T, strict=True):
        levels = np.arange(max(size) + 1)[:, None]
        assert np.abs((ours <= levels).mean(1) - (expected <= levels).mean(1)).max() < 0.06  # Kolmogorov-Smirnov


def test_random_crop_reaches_every_place():
    pipe = pf.Pipeline([pf.RandomCrop(4, pad_if_needed=True)])
    assert {tuple(window(pipe, (6, 3), seed)[:2]) for seed in range(80)} == {(x, y) for x in (-1, 0) for y in range(3)}
    with pytest.raises(ValueError, match="pad_if_needed"):
        pf.Pipeline([pf.RandomCrop(4)])(textured(6, 3))


def test_item_i_draws_from_the_seed_and_i_at_any_thread_count():
    pipe = TRAINING.replace(steps=[pf.Apply(jitter), *TRAINING.steps])
    expected = np.stack([pipe(IMAGE, seed=(7, i)) for i in range(9)])
    assert len({row.tobytes() for row in expected}) == 9
    np.testing.assert_array_equal(pipe(IMAGE, seed=7), expected[0])
    np.testing.assert_array_equal(pipe.batch([IMAGE] * 9, seed=7, threads=4), expected)
    streamed = [batch.images for batch in pickle.loads(pickle.dumps(pipe)).stream([IMAGE] * 9, batch_size=2, seed=7)]
    np.testing.assert_array_equal(np.concatenate(streamed), expected)
    assert not np.array_equal(pipe.batch([IMAGE] * 9), pipe.batch([IMAGE] * 9))
    np.testing.assert_array_equal(IMAGE, textured(90, 130))


def test_the_generator_is_shake_128_of_the_counter():
    import hashlib

    words = np.frombuffer(hashlib.shake_128(b"sample 0,1,0,3").digest(128), "<u8")
    pipe = pf.Pipeline([pf.RandomCrop(1)])
    corner = pipe.geometry((2**31 - 1, 2**31 - 1), seed=(1, 3)).points_to_source([0, 0])
    assert corner.tolist() == [int(word) * (2**31 - 1) >> 64 for word in words[-2:]]


def test_apply_takes_pillow_images_and_may_change_the_size():
    turned = pf.Apply(lambda picture, rng: picture.rotate(90, expand=True), input="pil")
    result = pf.Pipeline([pf.Resize(30), turned, pf.Flip()], layout="HWC", output_channels="BGR")(IMAGE)
    np.testing.assert_array_equal(result, np.rot90(pf.resize(IMAGE, 30))[:, ::-1, ::-1])


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (pf.Apply(lambda image, rng: None), "must return a uint8 array"),
        (pf.Apply(lambda image, rng: image / 255), "got a float64 array"),
        (pf.Apply(lambda image, rng: image.T), "looks like CHW"),
        (pf.Apply(lambda image, rng: image[..., :2]), r"\(height, width, 3\)"),
        (pf.Apply(lambda image, rng: image[1:], moves_pixels=False), "moves_pixels=False"),
    ],
)
def test_a_wrong_result_from_apply_is_an_error(step, message):
    with pytest.raises((TypeError, ValueError), match=message):
        pf.Pipeline([step])(IMAGE)


@pytest.mark.frameworks
def test_giving_torchvision_an_array_is_an_error():
    from torchvision.transforms import v2

    transform = v2.ColorJitter(0.5)
    with pytest.raises(TypeError, match="input='pil'"):
        pf.Apply(transform)
    for each in transform, v2.Compose([transform]), v2.RandomHorizontalFlip(0), v2.RandAugment():
        with pytest.raises(TypeError, match="input='pil'"):
            pf.Pipeline([pf.Apply(lambda image, rng, each=each: each(image))])(IMAGE)

    class Holder:
        held = transform

        def augment(self, image, rng):
            return self.held(image)

    for function in Holder().augment, lambda image, rng: Holder.held(image):
        with pytest.raises(TypeError, match="input='pil'"):
            pf.Pipeline([pf.Apply(function)])(IMAGE)
    assert pf.Pipeline([pf.Apply(lambda image, rng: image)])(IMAGE).shape == (3, 90, 130)
    assert pf.Pipeline([pf.Apply(lambda image, rng: transform(image), input="pil")])(IMAGE).shape == (3, 90, 130)
