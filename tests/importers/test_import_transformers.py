"""Bit equality with transformers' image processors, on both of its back ends."""

import json

import pytest

from pixfeed import Pipeline
from tests.importers.import_support import assert_equal_on_files, files
from tests.support import PILLOW_LIKE, encode, textured

pytestmark = pytest.mark.frameworks

PROCESSORS = ("ViT", "DeiT", "Beit", "ConvNext", "Bit", "CLIP", "Siglip", "MobileNetV1", "MobileNetV2", "Detr")
ODD_STATISTICS = {"image_mean": [0.31, 0.47, 0.59], "image_std": [0.21, 0.33, 0.27]}
SMALL_DETR = {"size": {"shortest_edge": 40, "longest_edge": 67}}
VARIATIONS = [
    {"size": 48},
    {"size": [40, 56], "resample": 0},
    {"size": {"height": 33, "width": 47}, "resample": 1, **ODD_STATISTICS},
    {"size": {"shortest_edge": 40, "longest_edge": 67}, "do_center_crop": False},
    {"size": {"shortest_edge": 80, "longest_edge": 67}, "do_center_crop": False},
    {"size": {"max_height": 45, "max_width": 70}, "do_center_crop": False},
    {"size": 40, "do_center_crop": True, "crop_size": {"height": 35, "width": 51}},
    {
        "size": 40,
        "do_center_crop": True,
        "crop_size": [45, 31],
        "do_pad": True,
        "pad_size": {"height": 70, "width": 99},
    },
    {"size": 40, "default_to_square": False, "do_pad": True, "crop_pct": 0.7, "max_size": 50, "crop_size": 37},
    {"size": 40, "do_rescale": False, "image_mean": [120, 110, 100], "image_std": [60, 55, 58]},
    {"size": 40, "do_normalize": False, "do_convert_rgb": True},
    {"size": 40, "do_normalize": False, "do_rescale": False, "do_convert_rgb": False},
    {"size": 40, "rescale_factor": 1 / 127.5, "image_mean": 1, "image_std": 0.9, "do_reduce_labels": True},
    {"size": 40, "do_center_crop": None, "do_normalize": None, "do_convert_rgb": None, "default_to_square": None},
    {"do_resize": False, "crop_size": 60},
]


def compare(model, backend, sources=None, mode="RGB", **options):
    from transformers import AutoImageProcessor

    processor = AutoImageProcessor.from_pretrained(model, **({"backend": backend} if backend else {}))

    def library(image):
        # Without its own conversion a processor fails on other modes, and leaves converting to the caller.
        image = image if getattr(processor, "do_convert_rgb", False) else image.convert(mode)
        return processor(image, return_tensors="pt")["pixel_values"][0]

    pipe = Pipeline.from_pretrained(model, like=PILLOW_LIKE if backend else None, **options)
    assert_equal_on_files(pipe, library, sources)


def saved(folder, settings, name="preprocessor_config"):
    (folder / f"{name}.json").write_text(json.dumps(settings))
    return folder


@pytest.fixture(params=[None, "pil"], ids=["default", "pil"])
def backend(request):
    return request.param


@pytest.mark.hub
@pytest.mark.parametrize(
    "name", ["microsoft/resnet-50", "google/vit-base-patch16-224", "facebook/dinov2-small", "facebook/detr-resnet-50"]
)
def test_hub_models(name, backend):
    compare(name, backend, (*files(), encode(textured(500, 333), "JPEG"), encode(textured(427, 1500), "JPEG")))


@pytest.mark.parametrize("family", PROCESSORS)
def test_class_defaults(tmp_path, family, backend):
    compare(saved(tmp_path, {"image_processor_type": f"{family}ImageProcessor"}), backend)


@pytest.mark.parametrize("settings", VARIATIONS, ids=lambda settings: str(VARIATIONS.index(settings)))
@pytest.mark.parametrize("family", PROCESSORS)
def test_settings(tmp_path, family, settings, backend):
    if family == "ConvNext" and not isinstance(settings.get("size"), int):
        settings = {**settings, "size": {"shortest_edge": 45}}
    if family == "Detr":
        settings = {"max_size": 67, **settings}
    compare(saved(tmp_path, {"image_processor_type": f"{family}ImageProcessor", **settings}), backend)


@pytest.mark.parametrize(
    "settings",
    [
        {"feature_extractor_type": "DeiTFeatureExtractor", "size": 64, "crop_size": 56},
        {"feature_extractor_type": "BeitFeatureExtractor", "size": 64, "reduce_labels": True},
        {"feature_extractor_type": "ViTFeatureExtractor", "image_processor_type": "CLIPImageProcessor"},
        {"image_processor_type": "ViTImageProcessorFast", "data_format": "channels_first", "device": None},
        {"image_processor_type": "ViTImageProcessorPil"},
        {"image_processor_type": "CLIPImageProcessor", "size": 300, "use_square_size": True},
        {"image_processor_type": "ConvNextImageProcessor", "size": 383},
        {"image_processor_type": "ConvNextImageProcessor", "size": 45, "crop_pct": 1.2},
        {"image_processor_type": "DetrImageProcessor", "size": None, "max_size": 900, "format": "coco_panoptic"},
        {"image_processor_type": "DetrImageProcessor", **SMALL_DETR, "max_size": 50},
        {"image_processor_type": "DetrImageProcessor", **SMALL_DETR, "pad_size": 70},
        {
            "image_processor_type": "DetrImageProcessor",
            **SMALL_DETR,
            "pad_size": 70,
            "pad_and_return_pixel_mask": False,
        },
        {
            "image_processor_type": "DetrImageProcessor",
            "size": {"max_height": 48, "max_width": 64},
            "pad_size": [48, 64],
        },
    ],
    ids=lambda settings: "-".join(map(str, settings.values())),
)
def test_spellings_and_quirks(tmp_path, settings, backend):
    compare(saved(tmp_path, settings), backend)


@pytest.mark.parametrize("resample", [4, 5])
def test_filters_that_only_the_pil_back_end_has(tmp_path, resample):
    compare(saved(tmp_path, {"image_processor_type": "ViTImageProcessor", "size": 40, "resample": resample}), "pil")


@pytest.mark.parametrize("family", PROCESSORS)
def test_what_transformers_saves_today(tmp_path, family):
    import transformers

    getattr(transformers, f"{family}ImageProcessor")().save_pretrained(tmp_path)
    compare(tmp_path, None, files()[:1])


def test_a_whole_processors_file_comes_first(tmp_path, backend):
    saved(tmp_path, {"image_processor_type": "ViTImageProcessor"})
    nested = {"image_processor": {"image_processor_type": "SiglipImageProcessor", "size": [32, 48]}}
    compare(saved(tmp_path, nested, "processor_config"), backend)


def test_a_grey_model(tmp_path, backend):
    saved(tmp_path, {"model_type": "vit", "num_channels": 1}, "config")
    compare(saved(tmp_path, {"size": 28, "image_mean": [0.13], "image_std": [0.3]}), backend, mode="L")


@pytest.mark.parametrize(
    ("family", "size", "same"),
    [("ViT", 48, {}), ("ConvNext", 48, {}), ("ConvNext", 400, {}), ("Detr", 48, {}), ("CLIP", 48, {"crop_size": 48})],
)
def test_size_is_the_librarys_own_size_argument(tmp_path, family, size, same):
    import transformers

    processor = getattr(transformers, f"{family}ImageProcessor")(size=size, **same)
    pipe = Pipeline.from_pretrained(saved(tmp_path, {"image_processor_type": f"{family}ImageProcessor"}), size=size)
    assert_equal_on_files(pipe, lambda image: processor(image)["pixel_values"][0], files()[:3])
