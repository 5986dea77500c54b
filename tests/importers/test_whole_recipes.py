"""Recipes as scripts write them convert in one call, and torchvision's arithmetic for tensors is kept."""

import pickle
import random
import time

import numpy as np
import pytest
import torch
from PIL import Image, ImageFilter, ImageOps
from timm.data.transforms import RandomResizedCropAndInterpolation
from torchvision import transforms as v1
from torchvision import tv_tensors
from torchvision.transforms import InterpolationMode as Mode
from torchvision.transforms import v2

import pixfeed as pf
from tests.support import PILLOW_LIKE, distance, textured, to_pillow

pytestmark = [pytest.mark.frameworks, pytest.mark.filterwarnings("ignore:these steps stay in Python")]

IMAGE = textured(45, 61)
TENSOR = torch.from_numpy(IMAGE).permute(2, 0, 1)
NORMALIZE = v1.Normalize(pf.IMAGENET_MEAN, pf.IMAGENET_STD)
FLOATS = v2.ToDtype(torch.float32, scale=True)


def converted(transform, **options):
    found = pf.Pipeline.from_torchvision(transform, **options)
    if isinstance(found, pf.Views):
        return pf.Views([each.replace(like=PILLOW_LIKE) for each in found])
    return found.replace(like=PILLOW_LIKE) if found.like == "pillow" else found


ON_TENSORS = [
    *(f"T.ColorJitter({name}=({x}, {x}))" for name in ("brightness", "contrast", "saturation") for x in (0.3, 1.77)),
    *(f"T.ColorJitter(hue=({x}, {x}))" for x in (-0.5, -0.07, 0.31)),
    *(f"T.RandomAdjustSharpness({x}, 1)" for x in (0, 1.9)),
    *(f"T.Random{name}(1)" for name in ("Grayscale", "Invert", "Autocontrast")),
    "T.Grayscale()",
    "T.RandomSolarize(0.4 * white, 1)",
    "T.GaussianBlur((5, 3), (1.2, 1.2))",
    "v2.RandomEqualize(1)",
    "v2.RandomPosterize(3, 1)",
    "T.RandomRotation((23, 23))",
    "T.RandomRotation((23, 23), Mode.BILINEAR)",
    "T.RandomRotation((-70, -70), Mode.BILINEAR, expand=True, fill=[white, 0, white])",
    "v2.RandomRotation((9, 9), Mode.BILINEAR, center=(10, 20), fill=None)",
    "T.RandomAffine((12, 12), scale=(0.8, 0.8), shear=(7, 7, 3, 3), interpolation=Mode.BILINEAR, fill=white)",
]


@pytest.mark.parametrize("library", [v1, v2], ids=["v1", "v2"])
@pytest.mark.parametrize("white", [255, 1])
@pytest.mark.parametrize("code", ON_TENSORS)
def test_tensors_get_their_own_arithmetic(code, white, library):
    step = eval(code, {"T": library, "v2": v2, "Mode": Mode, "white": white})
    transform = v2.Compose([step] if white == 255 else [FLOATS, step])
    pipe, wanted = converted(transform, input="tensor"), transform(TENSOR).numpy()
    found = pf.Pipeline.from_json(pipe.to_json())(IMAGE)
    assert (found.shape, found.dtype) == (wanted.shape, wanted.dtype)
    assert np.abs(found.astype(float) - wanted).max() <= (1 if white == 255 else 2e-5)


@pytest.mark.parametrize(
    "steps",
    [
        [v2.Resize(20), v2.Grayscale(), v1.ToTensor(), v2.Normalize([0.4], [0.2])],
        [v2.Resize(20), v2.Grayscale(), v2.Pad(2), v2.RGB(), v1.ToTensor(), NORMALIZE],
        [v2.JPEG(35), v1.ToTensor()],
        [v2.Resize(20), v2.Grayscale(), v2.JPEG(80), v1.ToTensor()],
        [v1.Resize(30), v1.Lambda(ImageOps.mirror), v1.ToTensor(), lambda x: x[[2, 1, 0]] * 2, NORMALIZE],
        [lambda image: image.convert("L"), v1.Resize(30), v1.ToTensor(), lambda x: x.repeat(3, 1, 1), NORMALIZE],
        [lambda image: torch.from_numpy(np.array(image)).permute(2, 0, 1) / 99, NORMALIZE],
        [np.array, lambda array: array[::2], v1.ToTensor(), v1.CenterCrop(9)],
        [v1.Pad(-3), v1.ToTensor(), v1.ToPILImage(), v1.PILToTensor()],
        [v1.ToTensor(), lambda x: x.flip(1), v1.ToPILImage(), v1.RandomInvert(1), v1.ToTensor(), NORMALIZE],
        [lambda image: image.convert("HSV"), v1.Resize(30), lambda image: image.convert("RGB"), v1.ToTensor()],
        [lambda image: image.convert("YCbCr"), v1.Grayscale(), v1.Resize(30), v1.ToTensor()],
        [lambda image: image.convert("1"), v1.Resize(30), v1.ToTensor()],
        [v1.RandomApply([lambda image: image.convert("HSV")], 1), v1.Grayscale(3), v1.ToTensor()],
        [lambda image: np.array(image).transpose(2, 0, 1), torch.from_numpy, v2.CenterCrop(9)],
        [v1.ToTensor(), lambda x: x[None], lambda x: torch.nn.functional.avg_pool2d(x, 2), torch.squeeze, NORMALIZE],
    ],
)
def test_steps_that_draw_nothing_are_equal(steps):
    transform = v1.Compose(steps)
    pipe, wanted = converted(transform, unknown="apply"), transform(to_pillow(IMAGE)).numpy()
    np.testing.assert_array_equal(pipe(IMAGE), wanted, strict=True)
    np.testing.assert_array_equal(next(iter(pf.Loader([(IMAGE, 0)] * 2, pipe, batch_size=2)))[0][1], wanted)


class Blur:
    def __init__(self, p=1.0):
        self.p = p

    def __call__(self, image):
        return image.filter(ImageFilter.GaussianBlur(random.uniform(0.1, 2))) if random.random() < self.p else image


class Solarization:
    def __call__(self, image):
        return ImageOps.solarize(image) if random.random() < 0.2 else image


class OwnCrop(v1.RandomResizedCrop):
    pass


class TwoCrops:
    def __init__(self, transform):
        self.transform = transform

    def __call__(self, image):
        return [self.transform(image), self.transform(image)]


class MultiCrop:
    def __init__(self):
        self.large = v1.Compose(
            [v1.RandomResizedCrop(24, (0.4, 1), interpolation=Mode.BICUBIC), *COLOURS, Solarization(), *END]
        )
        self.small, self.count = v1.Compose([v1.RandomResizedCrop(12, (0.05, 0.4)), *COLOURS, Blur(0.5), *END]), 2

    def __call__(self, image):
        return [self.large(image), *(self.small(image) for _ in range(self.count))]


def halved_and_cropped(image):
    array = np.array(image.resize((image.width // 2, image.height // 2), Image.BOX))
    return Image.fromarray(array[2:18, 7:23])


def to_rgb(image):
    return image.convert("RGB")


COLOURS = [v1.RandomApply([v1.ColorJitter(0.4, 0.4, 0.4, 0.1)], 0.8), v1.RandomGrayscale(0.2)]
END = [v1.RandomHorizontalFlip(), v1.ToTensor(), NORMALIZE]
RECIPES = {
    "MoCo v2": TwoCrops(v1.Compose([v1.RandomResizedCrop(24, (0.2, 1)), *COLOURS, v1.RandomApply([Blur()]), *END])),
    "DINO": MultiCrop(),
    "SimCLR": TwoCrops(v1.Compose([v1.RandomResizedCrop(24), *COLOURS, v1.GaussianBlur(3), v1.ToTensor()])),
    "DeiT III": v1.Compose(
        [
            RandomResizedCropAndInterpolation(24, interpolation="bicubic"),
            v1.RandomChoice([v1.Grayscale(3), Solarization(), Blur()]),
            v1.ColorJitter(0.3, 0.3, 0.3),
            *END,
        ]
    ),
    "DiT": v1.Compose([v1.Lambda(halved_and_cropped), *END]),
    "MAE": v1.Compose([OwnCrop(24, interpolation=Mode.BICUBIC), *END]),
    "open_clip": v1.Compose([v1.RandomResizedCrop(24, (0.9, 1), interpolation=Mode.BICUBIC), to_rgb, *END[1:]]),
    **{
        name: v1.Compose([*before, *END[1:]] if first else [v1.ToTensor(), *before])
        for name, first, before in [
            ("perspective", True, [v1.RandomPerspective(0.6, 0.8, fill=(9, 200, 50))]),
            ("perspective on floats", False, [v2.RandomPerspective(0.6, 0.8, fill=0.5)]),
            ("elastic", True, [v2.ElasticTransform(90, 3)]),
            ("AugMix", True, [v2.AugMix(7)]),
            ("plain AugMix", True, [v1.AugMix(alpha=0.3, chain_depth=1, all_ops=False)]),
            ("order", True, [v2.RandomOrder([v2.RandomInvert(1), v2.Pad(4), v2.JPEG((5, 90))])]),
            ("noise", False, [v2.GaussianNoise(0.1, 0.2)]),
            ("RandAugment on floats", False, [v2.RandAugment(interpolation=Mode.BILINEAR)]),
            ("distortion on floats", False, [v2.RandomPhotometricDistort()]),
        ]
    },
}


def features(views):
    image = np.asarray(views[-1] if isinstance(views, list) else views, float)
    return *image.mean((1, 2)), image.std(), np.abs(np.diff(image)).mean(), image[:, :3].mean(), image[..., :5].mean()


@pytest.mark.parametrize("name", RECIPES)
def test_recipes_keep_their_distribution(name):
    random.seed(0), torch.manual_seed(0)
    count, transform = 200, RECIPES[name]
    pipe = pickle.loads(pickle.dumps(converted(transform, unknown="apply")))
    found = [pipe(IMAGE, seed=seed) for seed in range(count)]
    wanted = [transform(to_pillow(IMAGE)) for _ in range(count)]
    assert [each.shape for each in found[0]] == [each.shape for each in wanted[0]]
    assert distance([*map(features, found)], [*map(features, wanted)], 3) < 0.2


@pytest.mark.parametrize("crops", [v1.FiveCrop((20, 25)), v1.TenCrop(21), v2.TenCrop(20, vertical_flip=True)])
def test_crops_are_views_as_in_chexnet(crops):
    stacked = v1.Lambda(lambda each: torch.stack([v1.ToTensor()(crop) for crop in each]))
    transform = v1.Compose(
        [v1.Resize(32), crops, stacked, lambda each: torch.stack([NORMALIZE(crop) for crop in each])]
    )
    np.testing.assert_array_equal(converted(transform, unknown="apply")(IMAGE), transform(to_pillow(IMAGE)))
    with pytest.raises(ValueError, match="one image for each of the"):
        converted(v1.Compose([crops, stacked, lambda each: each.mean(0)]), unknown="apply")


class Dimmer:
    def __call__(self, image):
        self.factor = random.random()
        image[0] *= self.factor
        time.sleep(0.001)
        image[1] *= self.factor
        return image


def test_a_transform_that_keeps_its_draws_in_itself_takes_one_image_at_a_time():
    pipe = converted(v1.Compose([v1.ToTensor(), Dimmer()]), unknown="apply")
    images = pipe.batch([np.full((4, 4, 3), 200, np.uint8)] * 24, threads=4)
    np.testing.assert_array_equal(images[:, 0], images[:, 1])
    assert not converted(RECIPES["MAE"], unknown="apply").steps[0].locked


def test_what_stays_in_python_is_told_and_what_is_replaced_is_not():
    transform = v1.Compose([v1.RandomApply([Blur(0.3)]), Solarization(), to_rgb])
    replace = {Blur: lambda own: pf.RandomApply([pf.GaussianBlur(None)], p=own.p), to_rgb: []}
    state = random.getstate()
    with pytest.warns(UserWarning, match=r"slower: Solarization \(step 1\)\. If") as caught:
        pf.Pipeline.from_torchvision(transform, unknown="apply", replace=replace)
    assert caught[0].filename == __file__
    assert random.getstate() == state
    pipe = pf.Pipeline.from_torchvision(transform, replace=replace | {Solarization: pf.RandomSolarize(128)})
    assert pipe.steps == (pf.RandomApply([pf.RandomApply([pf.GaussianBlur(None)], p=0.3)]), pf.RandomSolarize(128))
    with pytest.raises(ValueError, match="replace must give a pixfeed step"):
        pf.Pipeline.from_torchvision(transform, replace={Blur: 3})


@pytest.mark.parametrize("form", ["XYXY", "XYWH", "CXCYWH"])
def test_boxes_come_in_the_format_asked_for(form):
    transform = v2.Compose([v2.ToImage(), FLOATS, v2.ConvertBoundingBoxFormat(form), v2.RandomHorizontalFlip(1)])
    boxes = tv_tensors.BoundingBoxes([[3.0, 4, 20, 31]], format="XYXY", canvas_size=IMAGE.shape[:2])
    image, target = converted(transform).transform(IMAGE, pf.Target(boxes=boxes))
    wanted = transform(to_pillow(IMAGE), boxes)
    np.testing.assert_array_equal(image, wanted[0])
    np.testing.assert_array_equal(target.to_torchvision()["boxes"], wanted[1])


def test_an_empty_batch_has_the_channels_that_the_steps_leave():
    pipe = pf.Pipeline([pf.Resize((4, 5)), pf.Grayscale(), pf.Normalize(0.5, 0.5)])
    assert pipe.batch([]).shape == (0, 1, 4, 5)
    np.testing.assert_array_equal(pipe.restore(pipe(IMAGE)), pf.grayscale(pf.resize(IMAGE, (4, 5)))[..., :1])
