"""Converted torchvision transforms against the transforms themselves."""

import numpy as np
import pytest

import pixfeed as pf
from pixfeed import Pipeline
from tests.importers.import_support import assert_equal_on_files, files, opened
from tests.support import PILLOW_LIKE, textured, to_pillow

frameworks = pytest.mark.frameworks
STATISTICS = "[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]"
NORMALIZE = f"T.ToTensor(), T.Normalize({STATISTICS})"
FLOATS = "v2.ToDtype(torch.float32, scale=True)"


def composed(steps, version="v2"):
    """The steps are text so that collecting these tests imports no framework. `T` is the version under test."""
    import PIL.Image
    import torch
    from torchvision import transforms, tv_tensors
    from torchvision.transforms import v2

    chosen = v2 if version == "v2" else transforms
    names = {"T": chosen, "v1": transforms, "v2": v2, "torch": torch, "tv": tv_tensors, "PIL": PIL}
    return chosen.Compose(eval(f"[{steps}]", {**names, "Mode": transforms.InterpolationMode}))


def converted(transform, input="pil"):
    pipe = Pipeline.from_torchvision(transform, input=input)
    return pipe.replace(like=PILLOW_LIKE) if pipe.like == "pillow" else pipe


def run(transform, input="pil"):
    from torchvision.transforms.functional import pil_to_tensor

    def library(image):
        image = image.convert("RGB")
        result = transform(image if input == "pil" else pil_to_tensor(image))
        return result if hasattr(result, "dtype") else pil_to_tensor(result)

    return library


def assert_close_on_files(transform, input, tolerance):
    pipe = converted(transform, input)
    for file in files():
        expected = run(transform, input)(opened(file)).numpy()
        np.testing.assert_allclose(pipe(file).astype(float), expected.astype(float), rtol=0, atol=tolerance)


@pytest.fixture(params=["v1", "v2"])
def version(request):
    return request.param


@frameworks
@pytest.mark.filterwarnings("ignore:The transform `ToTensor", "ignore:Anti-alias option")
@pytest.mark.parametrize(
    "steps",
    [
        f"T.Resize(56), T.CenterCrop(49), {NORMALIZE}",
        f"T.Resize([40], Mode.BICUBIC, max_size=70, antialias=False), T.CenterCrop((45, 33)), {NORMALIZE}",
        "T.Resize((31, 47), Mode.NEAREST), T.PILToTensor()",
        "T.Resize((31, 47), Mode.NEAREST_EXACT), T.Resize(20, Mode.BOX), T.Resize(30, 1)",
        "T.Pad(3), T.Pad([2], (9, 8, 7)), T.Pad((1, 2), 77.9), T.Pad((1, 2, 3, 4), padding_mode='edge'), T.ToTensor()",
        "T.Pad((7, 2, 0, 4), padding_mode='reflect'), T.Resize(30), T.ToTensor()",
        "T.Resize(30), T.PILToTensor(), T.ConvertImageDtype(torch.float32), T.Normalize((0.5,), (0.25,))",
        f"T.Resize(30), {NORMALIZE}, T.CenterCrop(37), T.Pad(2, 0.5), T.Normalize([2], [3])",
        f"T.ToTensor(), T.CenterCrop(70), T.RandomHorizontalFlip(1), T.Normalize({STATISTICS})",
        "T.ToTensor(), T.Normalize(torch.tensor([1.5, 0.1, 0.2]), torch.tensor([0.3, 0.4, 0.7]))",
        "T.CenterCrop(60), T.Grayscale(), T.Resize(28), T.ToTensor(), T.Normalize((0.1307,), (0.3081,))",
        f"T.Resize(40), T.Grayscale(3), T.Pad(2, (9, 80, 7)), {NORMALIZE}",
        "T.Compose([T.Resize(30)]), torch.nn.Sequential(T.CenterCrop(20), torch.nn.Identity()), T.ToTensor()",
        "T.PILToTensor(), T.CenterCrop(50), T.ToPILImage(), T.Resize(30), T.RandomHorizontalFlip(0)",
        f"v2.RGB(), T.Resize(30), v2.ToImage(), {FLOATS}, T.Normalize({STATISTICS}), v2.ToPureTensor()",
        f"T.Resize(60), v2.ToImage(), v2.ToDtype(torch.uint8, True), v2.Resize(33, 'bicubic'), {FLOATS}",
        "v2.ToImage(), v2.ToDtype(torch.float32), T.Normalize([120, 110, 100], [60, 55, 58])",
        "v2.Pad(2, {PIL.Image.Image: 9, 'others': 0}), v2.ToImage(), v2.ToDtype({tv.Image: torch.float32}, True)",
        "v2.ToImage(), v2.Pad(2, {tv.Mask: 255, 'others': 5}), v2.ToDtype({tv.Mask: torch.int64, 'others': None})",
        "v2.Resize(None, max_size=50), T.ToTensor()",
    ],
)
def test_fed_pillow_images(steps, version):
    transform = composed(steps, version)
    assert_equal_on_files(converted(transform), run(transform))


@frameworks
@pytest.mark.parametrize("antialias", [True, False, None])
@pytest.mark.parametrize("mode", ["BILINEAR", "BICUBIC", "NEAREST", "NEAREST_EXACT"])
def test_fed_tensors(mode, antialias):
    resize = f"T.Resize(45, Mode.{mode}, antialias={antialias}), T.CenterCrop(40)"
    transform = composed(f"{resize}, {FLOATS}, T.Normalize({STATISTICS})")
    assert_equal_on_files(converted(transform, "tensor"), run(transform, "tensor"))
    # These resize in floats, whose last bits depend on how torch was compiled.
    assert_close_on_files(composed(resize, "v1"), "tensor", 1)
    for version in "v1", "v2":
        assert_close_on_files(composed(f"T.ConvertImageDtype(torch.float32), {resize}", version), "tensor", 1e-4)


@frameworks
@pytest.mark.parametrize(
    "name",
    [
        "ResNet50_Weights.IMAGENET1K_V2",
        "EfficientNet_B0_Weights.DEFAULT",
        "DeepLabV3_ResNet50_Weights.DEFAULT",
        "FasterRCNN_ResNet50_FPN_Weights.DEFAULT",
    ],
)
def test_weights_transforms(name):
    from torchvision.models import get_weight

    weights = get_weight(name)
    assert_equal_on_files(converted(weights.transforms()), run(weights.transforms()))
    assert_close_on_files(weights.transforms(), "tensor", 1.001 / 255 / min(pf.IMAGENET_STD))
    for uncalled in weights, weights.transforms:
        with pytest.raises(TypeError, match=r"weights\.transforms\(\)"):
            Pipeline.from_torchvision(uncalled)


@frameworks
@pytest.mark.parametrize(
    "options", [{}, {"crop_mode": "border"}, {"input_size": (3, 40, 64)}, {"normalize": False}], ids=str
)
def test_timms_evaluation_transforms(options):
    from timm.data import create_transform

    transform = create_transform(**{"input_size": 48, **options})
    assert_equal_on_files(converted(transform), run(transform))


@frameworks
@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        (
            "T.RandomResizedCrop(32, (0.2, 0.9), (0.5, 2), Mode.BICUBIC), T.RandomHorizontalFlip(0.3)",
            [pf.RandomResizedCrop(32, scale=(0.2, 0.9), ratio=(0.5, 2), interpolation="bicubic"), pf.RandomFlip(0.3)],
        ),
        ("T.RandomCrop((32, 20))", [pf.RandomCrop((32, 20))]),
        ("T.RandomCrop(32, 4, padding_mode='reflect')", [pf.Pad(4, 4, 4, 4, mode="reflect"), pf.RandomCrop(32)]),
    ],
)
def test_random_steps(steps, expected, version):
    assert Pipeline.from_torchvision(composed(steps, version)) == Pipeline(expected, background=None)


@frameworks
@pytest.mark.parametrize("arguments", ["(5, 7), (1, 0, 2, 1), fill=9", "(8, 5), (1, 0), True, (1, 2, 3)"])
def test_random_crop_gives_the_same_set_of_results(arguments, version):
    import torch

    torch.manual_seed(0)
    transform, image = composed(f"T.RandomCrop({arguments})", version), textured(6, 6)
    pipe = converted(transform)
    expected = {run(transform)(to_pillow(image)).numpy().tobytes() for _ in range(300)}
    assert len(expected) > 8
    assert {pipe(image, seed=seed).tobytes() for seed in range(300)} == expected


@frameworks
@pytest.mark.parametrize(
    ("steps", "input", "message"),
    [
        ("T.Lambda(abs), T.Resize(8), abs", "pil", r"Lambda \(step 0\), abs \(step 2\)"),
        ("T.RandomHorizontalFlip(), T.TenCrop(4)", "pil", "RandomFlip beside crops"),
        ("T.RandomPerspective(interpolation=Mode.BICUBIC)", "pil", "RandomPerspective .*bicubic"),
        ("T.Lambda(abs)", "pil", "Lambda"),
        ("abs", "pil", r"abs \(step 0\)"),
        ("type('Resize', (T.Resize,), {'__module__': 'own'})(8)", "pil", "Resize"),
        ("T.Pad(-1)", "pil", "Pad .*-1"),
        ("T.Pad(1, 300)", "pil", "Pad .*fill"),
        ("T.RandomCrop(8, pad_if_needed=True, padding_mode='edge')", "pil", "RandomCrop .*edge"),
        ("type('GaussianBlur', (T.Resize,), {'__module__': 'own'})(8)", "pil", r"GaussianBlur .*pf.GaussianBlur\(None"),
        ("T.Normalize([0.5], [0.5])", "tensor", "Normalize .*floats"),
        ("v1.ToTensor()", "tensor", "ToTensor .*input='pil'"),
        (FLOATS, "pil", "ToDtype .*input='tensor'"),
        ("T.ConvertImageDtype(torch.float16)", "tensor", "ConvertImageDtype .*float16"),
        ("v1.ToTensor(), T.ToPILImage()", "pil", "ToPILImage"),
        ("T.Resize(8, Mode.BOX)", "tensor", "Resize .*box"),
    ],
)
def test_what_cannot_be_converted_is_named(steps, input, message, version):
    with pytest.raises(ValueError, match=f"cannot convert {message}"):
        Pipeline.from_torchvision(composed(steps, version), input=input)


@frameworks
def test_presets_are_torchvisions_recipes():
    from timm.data import OPENAI_CLIP_MEAN, OPENAI_CLIP_STD
    from torchvision.models import ResNet18_Weights

    normalize = f"T.ToTensor(), T.Normalize({OPENAI_CLIP_MEAN}, {OPENAI_CLIP_STD})"
    clip = f"T.Resize(224, Mode.BICUBIC), T.CenterCrop(224), {normalize}"
    for name, transform in ("imagenet", ResNet18_Weights.DEFAULT.transforms()), ("clip-openai", composed(clip, "v1")):
        assert Pipeline.from_torchvision(transform) == Pipeline.preset(name)
        assert_equal_on_files(Pipeline.preset(name).replace(like=PILLOW_LIKE), run(transform))


def test_wrong_arguments():
    with pytest.raises(TypeError, match=r"transform must be .* got 'imagenet'"):
        Pipeline.from_torchvision("imagenet")
    with pytest.raises(ValueError, match="input must be one of 'pil', 'tensor'"):
        Pipeline.from_torchvision(abs, input="array")
    with pytest.raises(ValueError, match="cannot convert abs"):
        Pipeline.from_torchvision(abs)
