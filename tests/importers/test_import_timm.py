"""Bit equality with timm's evaluation transform, built from the same config.json by timm's own code."""

import json

import pytest

from pixfeed import Pipeline
from tests.importers.import_support import assert_equal_on_files, files
from tests.support import PILLOW_LIKE, encode, textured

pytestmark = pytest.mark.frameworks

PHOTOS = (500, 333), (375, 500)


def transform_of(settings, size=None):
    from timm.data import create_transform, resolve_data_config

    arguments = {"input_size": (3, *size)} if isinstance(size, tuple) else {}
    config = resolve_data_config(arguments, settings, use_test_size=size == "test")
    transform = create_transform(**config)
    return lambda image: transform(image.convert("L" if config["input_size"][0] == 1 else "RGB"))


def compare(folder, config, size=None):
    from timm.models._hub import load_model_config_from_path

    (folder / "config.json").write_text(json.dumps(config))
    library = transform_of(load_model_config_from_path(folder)[0], size)
    assert_equal_on_files(Pipeline.from_pretrained(folder, like=PILLOW_LIKE, size=size), library)


def nested(**settings):
    return {"architecture": "resnet18", "pretrained_cfg": settings}


@pytest.mark.hub
@pytest.mark.parametrize("size", [None, "test", (160, 160), (96, 200)], ids=str)
def test_hub_model(size):
    from timm.models._hub import load_model_config_from_hf

    name = "timm/resnet18.a1_in1k"
    library = transform_of(load_model_config_from_hf(name)[0], size)
    photos = [encode(textured(*each), "JPEG") for each in PHOTOS]
    assert_equal_on_files(Pipeline.from_pretrained(name, like=PILLOW_LIKE, size=size), library, (*files(), *photos))


@pytest.mark.parametrize("crop_mode", ["center", "squash", "border"])
@pytest.mark.parametrize("crop_pct", [0.875, 0.95, 1, 1.15])
@pytest.mark.parametrize("input_size", [(3, 48, 48), (3, 37, 64), (1, 41, 41)], ids=str)
def test_crop_modes(tmp_path, crop_mode, crop_pct, input_size):
    grey = {"mean": [0.45], "std": [0.22]} if input_size[0] == 1 else {}
    compare(tmp_path, nested(crop_mode=crop_mode, crop_pct=crop_pct, input_size=input_size, **grey))


@pytest.mark.parametrize("interpolation", ["nearest", "bilinear", "box", "hamming", "lanczos"])
def test_filters(tmp_path, interpolation):
    compare(tmp_path, nested(input_size=(3, 40, 40), interpolation=interpolation))


@pytest.mark.parametrize("size", [None, "test"])
@pytest.mark.parametrize(
    "config",
    [
        nested(tag="bare"),
        nested(input_size=(3, 40, 40), mean=[0, 0, 0], std=[1, 1, 1], test_crop_pct=1.0),
        nested(input_size=(3, 40, 40), mean=[1.5, 1.2, 2], std=[2, 2, 2], test_input_size=(3, 50, 50)),
        {"architecture": "resnet18", "input_size": (3, 40, 40), "crop_pct": 0.9, "labels": ["a"], "num_features": 8},
        {**nested(fixed_input_size=True, test_input_size=(3, 50, 50)), "model_args": {"img_size": [32, 64]}},
        {**nested(fixed_input_size=True), "model_args": {"img_size": 32, "dynamic_img_size": True}},
        {**nested(input_size=(3, 40, 40), mean=[0.4], std=[0.3]), "model_args": {"in_chans": 1, "img_size": 32}},
    ],
    ids=["bare", "raw", "large-mean", "flat", "built-smaller", "resizable", "built-grey"],
)
def test_other_configs(tmp_path, config, size):
    compare(tmp_path, config, size)


def test_colour_statistics_of_a_grey_model(tmp_path):
    import timm
    from timm.data.model_config import resolve_input_data_config

    (tmp_path / "config.json").write_text(json.dumps({**nested(), "model_args": {"in_chans": 1}}))
    library = transform_of(resolve_input_data_config(timm.create_model(f"local-dir:{tmp_path}")))
    assert_equal_on_files(Pipeline.from_pretrained(tmp_path, like=PILLOW_LIKE), library)


def test_like_torch_is_the_same_recipe_in_torchvision_v2(tmp_path):
    import torch
    from timm.data import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
    from torchvision.transforms import v2

    (tmp_path / "config.json").write_text(json.dumps(nested(input_size=(3, 49, 49))))
    values = [v2.ToDtype(torch.float32, scale=True), v2.Normalize(IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD)]
    transform = v2.Compose([v2.ToImage(), v2.Resize(56, v2.InterpolationMode.BICUBIC), v2.CenterCrop(49), *values])
    assert_equal_on_files(
        Pipeline.from_pretrained(tmp_path, like="torch"), lambda image: transform(image.convert("RGB"))
    )


def test_every_recipe_in_timms_registry_is_understood(tmp_path):
    import timm

    recipes = {}
    for name in timm.list_pretrained():
        settings = timm.get_pretrained_cfg(name).to_dict(remove_source=True)
        recipes[str([*settings, settings["crop_mode"], settings["interpolation"], settings["crop_pct"]])] = settings
    assert len(recipes) > 30
    for settings in recipes.values():
        (tmp_path / "config.json").write_text(json.dumps(nested(**settings)))
        assert_equal_on_files(Pipeline.from_pretrained(tmp_path, like=PILLOW_LIKE), transform_of(settings), files()[:1])


def test_transformers_wrapper_of_timm(tmp_path):
    from transformers import AutoImageProcessor, TimmWrapperConfig

    settings = {"input_size": [3, 48, 48], "crop_pct": 0.9, "crop_mode": "squash"}
    TimmWrapperConfig(architecture="resnet18", pretrained_cfg=settings).save_pretrained(tmp_path)
    processor = AutoImageProcessor.from_pretrained(tmp_path)
    pipe = Pipeline.from_pretrained(tmp_path, like=PILLOW_LIKE)
    assert_equal_on_files(pipe, lambda image: processor(image.convert("RGB"))["pixel_values"][0])


def test_the_inception_preset_is_timms_recipe():
    import timm

    library = transform_of(timm.get_pretrained_cfg("inception_v3.tf_in1k").to_dict())
    assert_equal_on_files(Pipeline.preset("inception").replace(like=PILLOW_LIKE), library)
