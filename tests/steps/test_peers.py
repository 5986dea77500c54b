"""Converted transforms against torchvision and timm themselves: their values, and their distributions."""

import collections
import random

import numpy as np
import pytest

import pixfeed as pf
from pixfeed import Pipeline
from tests.importers.test_import_torchvision import composed, converted
from tests.steps.oracle import NORMALIZE, PILLOW
from tests.support import textured, to_pillow

pytestmark = [pytest.mark.frameworks, pytest.mark.filterwarnings("ignore:The transform `ToTensor")]

IMAGE = (textured(24, 31) * 0.7 + [30, 5, 50]).astype(np.uint8)
STATISTICS = f"T.ToTensor(), T.Normalize({pf.IMAGENET_MEAN}, {pf.IMAGENET_STD})"
SIMCLR = (
    "T.RandomResizedCrop(20), T.RandomHorizontalFlip(), T.RandomApply([T.ColorJitter(0.8, 0.8, 0.8, 0.2)], 0.8), "
    f"T.RandomGrayscale(0.2), T.RandomApply([T.GaussianBlur(9)]), {STATISTICS}"
)
TRIVIAL = (
    "T.RandomResizedCrop(20), T.RandomHorizontalFlip(), T.TrivialAugmentWide(interpolation=Mode.BILINEAR), "
    f"{STATISTICS}, T.RandomErasing(0.25)"
)
DEIT = {"auto_augment": "rand-m9-mstd0.5-inc1", "interpolation": "bicubic", "re_prob": 0.25, "re_mode": "pixel"}


def timm_transform(**options):
    from timm.data import create_transform

    return create_transform(20, is_training=True, **options)


def peer_samples(transform, count):
    import torch

    torch.manual_seed(0), random.seed(0), np.random.seed(0)
    results = [transform(to_pillow(IMAGE)) for _ in range(count)]
    return np.stack([each.permute(1, 2, 0) if hasattr(each, "permute") else each for each in results])


def own_samples(pipe, count):
    return pipe.replace(layout="HWC").batch([IMAGE] * count, seed=0, threads=1)


def features(images):
    """Numbers for each image that tell of its brightness, contrast, colour, sharpness, position and holes."""
    images = images.transpose(0, 3, 1, 2).astype(np.float32, order="C")
    across, down = np.diff(images, axis=3), np.diff(images, axis=2)
    masks = np.random.default_rng(0).standard_normal((3, *images.shape[1:]), np.float32)
    return np.round(
        [
            *images.mean((2, 3)).T,
            images.std((1, 2, 3)),
            images.max((1, 2, 3)),
            np.ptp(images, axis=1).mean((1, 2)),
            np.abs(across).mean((1, 2, 3)),
            np.abs(np.diff(down, axis=2)).mean((1, 2, 3)),
            across.mean((1, 2, 3)),
            down.mean((1, 2, 3)),
            (across[:, :, 1:] * down[..., 1:]).mean((1, 2, 3)),
            (across == 0).mean((1, 2, 3)),
            (images == 0).mean((1, 2, 3)),
            *((images * mask).sum((1, 2, 3)) for mask in masks),
        ],
        6,
    )


def distance(ours, theirs):
    """The largest two-sample Kolmogorov-Smirnov statistic among the rows, in units in which chance stays under 2.3."""
    gaps = []
    for a, b in zip(np.sort(ours), np.sort(theirs), strict=True):
        points = np.concatenate([a, b])
        gaps.append(np.abs(a.searchsorted(points, "right") / len(a) - b.searchsorted(points, "right") / len(b)).max())
    return max(gaps) / np.sqrt(1 / len(a) + 1 / len(b))


def assert_same_distribution(transform, count=1000):
    ours, theirs = own_samples(converted(transform), 2 * count), peer_samples(transform, count)
    assert distance(features(ours), features(theirs)) < 2.3


@pytest.mark.parametrize(
    "steps",
    [
        "T.ColorJitter(0.4, 1.2, (0.5, 0.9), 0.2)",
        "T.RandomGrayscale(0.3), T.RandomInvert(0.2), T.RandomAutocontrast(), T.RandomEqualize(0.1)",
        "T.RandomSolarize(90, 0.3), T.RandomPosterize(3), T.RandomAdjustSharpness(3, 0.7), T.RandomVerticalFlip(0.2)",
        "T.GaussianBlur((3, 7), (0.3, 1.5))",
        "T.RandomRotation((-10, 60), Mode.BILINEAR, center=(5, 9), fill=(1, 2, 3))",
        "T.RandomAffine((0, 20), (0.3, 0.1), (0.6, 1.1), (0, 20, -30, 0), Mode.BICUBIC, fill=9)",
        "T.ToTensor(), T.RandomErasing(0.8, (0.1, 0.9), (0.5, 3))",
        "T.ToTensor(), T.RandomErasing(value='random')",
        "T.RandAugment(3, 15)",
        "T.RandomChoice([T.RandomInvert(1), T.Compose([T.RandomCrop(9), T.Resize((24, 31))])], [0.25, 0.75])",
    ],
)
def test_torchvisions_distributions(steps):
    assert Pipeline.from_torchvision(composed(steps, "v1")) == Pipeline.from_torchvision(composed(steps))
    assert_same_distribution(composed(steps))


@pytest.mark.parametrize(
    "options",
    [
        {"auto_augment": "rand-m12-mmax15-mstd2-n3-p0.8"},
        {"auto_augment": "rand-m8-mstd101-t3aw"},
        {"auto_augment": "rand-m5-tweights-n3"},
        {"auto_augment": "3a"},
        {"auto_augment": "originalr-mstd0.5"},
        {"re_prob": 0.9, "re_mode": "rand", "re_count": 3, "vflip": 0.3, "grayscale_prob": 0.2},
    ],
    ids=str,
)
def test_timms_distributions(options):
    assert_same_distribution(timm_transform(scale=(0.9, 1), **options))


@pytest.mark.parametrize("recipe", ["simclr", "trivial", "deit"])
def test_a_recipes_distribution_shows_any_step_that_is_left_out(recipe):
    transform = timm_transform(**DEIT) if recipe == "deit" else composed(SIMCLR if recipe == "simclr" else TRIVIAL)
    pipe, theirs = converted(transform), features(peer_samples(transform, 2000))
    assert distance(features(own_samples(pipe, 3000)), theirs) < 2.3
    for index, step in enumerate(pipe.steps):
        stand_in = [pf.Resize((20, 20))] if index == 0 else [pf.Normalize()] if type(step) is pf.Normalize else []
        fewer = pipe.replace(steps=[*pipe.steps[:index], *stand_in, *pipe.steps[index + 1 :]])
        assert distance(features(own_samples(fewer, 3000)), theirs) > 2.3, step


def assert_same_results(transform, count):
    """For transforms with few outcomes: each of the peer's is one of ours, bit for bit, and about as frequent."""
    theirs = collections.Counter(each.tobytes() for each in peer_samples(transform, count))
    ours = collections.Counter(each.tobytes() for each in own_samples(converted(transform), 15 * count))
    assert len(theirs) > 10
    assert not set(theirs) - set(ours)
    deviations = [(theirs[each] - ours[each] / 15) ** 2 / (ours[each] / 15) for each in ours]
    assert sum(deviations) < 1.05 * len(ours) + 6 * np.sqrt(2 * len(ours))


@pytest.mark.parametrize(
    "steps",
    [
        "T.RandAugment(1, interpolation=Mode.BICUBIC, fill=[1, 2, 3])",
        "T.RandAugment(1, 17, 20)",
        "T.TrivialAugmentWide(interpolation=Mode.BILINEAR)",
        *(f"T.AutoAugment(v1.AutoAugmentPolicy.{name})" for name in ("IMAGENET", "CIFAR10", "SVHN")),
    ],
)
def test_torchvisions_policies_give_the_same_images(steps):
    assert Pipeline.from_torchvision(composed(steps, "v1")) == Pipeline.from_torchvision(composed(steps))
    assert_same_results(composed(steps), 1200)


@pytest.mark.parametrize("config", ["rand-m9-n1-inc1-p1", "rand-m3-n1-p1", "rand-m14-mmax20-n1-inc1", "v0", "original"])
def test_timms_policies_give_the_same_images(config):
    assert_same_results(timm_transform(auto_augment=config, hflip=0).transforms[1], 800)


def on_torchvision(operations, image):
    """Replays with torchvision's own functions; the matrices and timm's one extra go to Pillow, as timm sends them."""
    import torch
    from torchvision.transforms import InterpolationMode as Mode
    from torchvision.transforms import functional as v1
    from torchvision.transforms.v2 import functional as v2

    def erase(image, box, fill, seed=None):
        x1, y1, x2, y2 = box
        noise = pf.erase(np.zeros((y2 - y1, x2 - x1, 3), np.float32), (0, 0, x2 - x1, y2 - y1), fill=fill, seed=seed)
        return v2.erase(image, y1, x1, y2 - y1, x2 - x1, torch.from_numpy(noise).permute(2, 0, 1))

    special = {
        "crop": lambda image, box: image.crop(box),
        "resize": lambda image, size, interpolation, **_: v2.resize(image, size, Mode(interpolation)),
        "flip": v2.horizontal_flip,
        "grayscale": lambda image: v2.rgb_to_grayscale(image, 3),
        "gaussian_blur": lambda image, sigma, kernel_size: v2.gaussian_blur(image, kernel_size, sigma),
        "rotate": lambda image, angle, interpolation, fill: v2.rotate(image, angle, Mode(interpolation), fill=fill),
        "normalize": lambda image, mean, std, **_: v2.normalize(v1.to_tensor(image), mean, std),
        "erase": erase,
        **{name: PILLOW[name] for name in ("affine", "solarize_add", "posterize")},
    }
    for name, arguments in operations:
        image = special[name](image, **arguments) if name in special else getattr(v2, name)(image, *arguments.values())
    return image.numpy()


@pytest.mark.parametrize("recipe", ["simclr", "trivial", "deit"])
def test_whole_recipes_equal_torchvision(recipe):
    transform = timm_transform(**DEIT) if recipe == "deit" else composed(SIMCLR if recipe == "simclr" else TRIVIAL)
    pipe, image = converted(transform), textured(61, 83)
    differing = 0
    for seed in range(200):
        operations = pipe.operations(image.shape[:2], seed=seed)
        difference = np.abs(pipe(image, seed=seed) - on_torchvision(operations, to_pillow(image)))
        assert difference.max() <= (1.001 / 255 / min(pf.IMAGENET_STD) if "gaussian_blur" in dict(operations) else 0)
        differing += np.count_nonzero(difference)
    assert differing < 20


def test_timms_training_transform_becomes_the_steps_one_would_write():
    steps = [
        pf.RandomResizedCrop(20, interpolation="bicubic"),
        pf.RandomFlip(),
        pf.TimmRandAugment("rand-m9-mstd0.5-inc1", interpolation="bicubic", fill=(124, 116, 104)),
    ]
    *first, normalize, erasing = Pipeline.from_torchvision(timm_transform(**DEIT)).steps
    assert tuple(first) == Pipeline(steps).steps
    assert normalize.mean == pytest.approx(NORMALIZE.mean)
    assert (erasing.p, erasing.value) == (0.25, "random")
    crop = Pipeline.from_torchvision(timm_transform(interpolation="random")).steps[0]
    assert [each.interpolation for each in crop.transforms] == ["bilinear", "bicubic"]


def test_steps_take_torchvisions_enums():
    from torchvision.transforms import AutoAugmentPolicy, InterpolationMode

    step = pf.AutoAugment(AutoAugmentPolicy.SVHN, interpolation=InterpolationMode.BILINEAR, fill=None)
    assert step == pf.AutoAugment("svhn", interpolation="bilinear")
    assert pf.RandomRotation(5, interpolation=InterpolationMode.NEAREST_EXACT) == pf.RandomRotation(5)
    for kind in pf.RandomResizedCrop, pf.Resize:
        assert kind(8, interpolation=InterpolationMode.BICUBIC) == kind(8, interpolation="bicubic")
    assert pf.GaussianBlur([9], sigma=[1.5]) == pf.GaussianBlur(9, sigma=1.5)


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ("T.Resize(8), T.RandomApply([T.RandomChoice([T.Lambda(abs)])])", r"Lambda \(step 1\)"),
        ("T.RandomApply([T.ToTensor()])", "RandomApply .*only some samples"),
        ("T.PILToTensor(), T.RandomErasing(value='random')", "RandomErasing .*needs floats"),
    ],
)
def test_what_cannot_be_converted_is_named(steps, message):
    with pytest.raises(ValueError, match=f"cannot convert {message}"):
        Pipeline.from_torchvision(composed(steps))
