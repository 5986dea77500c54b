"""The image processors of transformers that are understood: their names, old and new, and their defaults."""

from typing import NamedTuple

from pixfeed import _checks
from pixfeed.ops.values import IMAGENET_MEAN, IMAGENET_STD
from pixfeed.pipeline.importers.settings import Settings, section
from pixfeed.pipeline.presets import CLIP_MEAN, CLIP_STD

DEFAULTS: Settings = {
    "do_convert_rgb": False,
    "do_resize": True,
    "size": {"height": 224, "width": 224},
    "default_to_square": True,
    "resample": 2,
    "do_center_crop": False,
    "crop_size": None,
    "do_rescale": True,
    "rescale_factor": 1 / 255,
    "do_normalize": True,
    "image_mean": 0.5,
    "image_std": 0.5,
    "do_pad": False,
    "pad_size": None,
}


class Processor(NamedTuple):
    defaults: Settings  # where they differ from DEFAULTS
    model_types: str  # the models that get this processor when no file names one
    ignores: tuple[str, ...] = ()  # switches that this class stores and never looks at


_BICUBIC = {"resample": 3}
_SHORT_SIDE = {"default_to_square": False}
_CROPPED = {"do_center_crop": True, "crop_size": 224}
_MOBILENET: Settings = {**_SHORT_SIDE, **_CROPPED, "size": {"shortest_edge": 256}}
_CLIP: Settings = {
    **_BICUBIC,
    **_SHORT_SIDE,
    **_CROPPED,
    "size": {"shortest_edge": 224},
    "do_convert_rgb": True,
    "image_mean": CLIP_MEAN,
    "image_std": CLIP_STD,
}
_DETR: Settings = {
    **_SHORT_SIDE,
    "size": {"shortest_edge": 800, "longest_edge": 1333},
    "max_size": 1333,
    "do_pad": True,
    "image_mean": IMAGENET_MEAN,
    "image_std": IMAGENET_STD,
}

PROCESSORS = {
    "ViT": Processor({}, "vit vit_mae vit_msn clipseg dinat ijepa mgp-str swiftformer swin swinv2 trocr"),
    "DeiT": Processor({**_BICUBIC, **_CROPPED, "size": {"height": 256, "width": 256}}, "deit"),
    "Beit": Processor({**_BICUBIC, "crop_size": 224}, "beit data2vec-vision", ("do_pad",)),
    "ConvNext": Processor(
        {**_BICUBIC, **_SHORT_SIDE, "size": {"shortest_edge": 384}, "crop_pct": 0.875},
        "convnext convnextv2 cvt regnet resnet",
        ("do_pad",),
    ),
    "Bit": Processor(_CLIP, "bit dinov2 focalnet hiera pixio"),
    "CLIP": Processor(
        _CLIP, "clip aimv2 aimv2_vision_model altclip florence2 git groupvit kosmos-2 metaclip_2 mlcd vipllava xclip"
    ),
    "Siglip": Processor({**_BICUBIC, **_SHORT_SIDE, "do_convert_rgb": True}, "siglip colpali gemma3n paligemma"),
    "MobileNetV1": Processor(_MOBILENET, "mobilenet_v1"),
    "MobileNetV2": Processor(_MOBILENET, "mobilenet_v2", ("do_pad",)),
    "Detr": Processor(_DETR, "detr omdet-turbo table-transformer", ("do_center_crop",)),
}

# The suffix does not choose the back end: AutoImageProcessor takes its default one whatever the file says.
_SPELLINGS = ("ImageProcessor", "ImageProcessorFast", "ImageProcessorPil", "FeatureExtractor")
_BY_CLASS = {family + spelling: family for family in PROCESSORS for spelling in _SPELLINGS}
_BY_MODEL_TYPE = {name: family for family, processor in PROCESSORS.items() for name in processor.model_types.split()}


def family_of(settings: Settings, model: Settings) -> str:
    """The key in PROCESSORS that a model's two files lead to."""
    for config in settings, model:
        own_code = section(config, "auto_map")
        if name := own_code.get("AutoImageProcessor") or own_code.get("AutoFeatureExtractor"):
            raise ValueError(f"auto_map names the model's own code, {_checks.shown(name)}, which pixfeed cannot follow")
    supported = f"the supported image processors are {', '.join(PROCESSORS)}"
    name = (
        settings.get("image_processor_type")
        or settings.get("feature_extractor_type")
        or model.get("image_processor_type")
    )
    if name:
        if str(name) not in _BY_CLASS:
            raise ValueError(f"unknown image processor {name!r}; {supported}")
        return _BY_CLASS[name]
    model_type = model.get("model_type")
    if str(model_type) not in _BY_MODEL_TYPE:
        raise ValueError(f"no image_processor_type, and none is known for model_type {model_type!r}; {supported}")
    return _BY_MODEL_TYPE[str(model_type)]
