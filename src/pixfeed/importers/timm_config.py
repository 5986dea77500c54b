"""timm's config.json, as its evaluation transform reads it. transformers' timm wrapper uses the same file."""

import math
from typing import Any

from pixfeed._util import checks
from pixfeed._util.checks import Size
from pixfeed._util.configs import PILLOW_FILTERS, Values, crop_share, refuse_unknown, section
from pixfeed._util.names import TwoSideSizing
from pixfeed.importers.conversion import unit_normalize
from pixfeed.ops.values import IMAGENET_MEAN, IMAGENET_STD
from pixfeed.steps.base import Step, as_size
from pixfeed.steps.fixed import CenterCrop, Resize
from pixfeed.steps.recipe import Recipe

_DEFAULTS: Values = {
    "input_size": (3, 224, 224),
    "test_input_size": None,
    "interpolation": "bicubic",
    "crop_pct": 0.875,
    "test_crop_pct": None,
    "crop_mode": "center",
    "mean": IMAGENET_MEAN,
    "std": IMAGENET_STD,
}
_ABOUT_THE_MODEL = (
    *("architecture", "classifier", "custom_load", "first_conv", "fixed_input_size", "min_input_size", "notes"),
    *("label_descriptions", "label_names", "label_offset", "labels", "num_classes", "num_features", "paper_ids"),
    *("pool_size", "test_pool_size", "url"),
)


def is_nested(config: Values) -> bool:
    return config.get("pretrained_cfg") is not None


def is_flat(config: Values) -> bool:
    """Early versions of timm wrote the settings at the top level."""
    return "architecture" in config and not _DEFAULTS.keys().isdisjoint(config)


def recipe_of(config: Values, *, like: str, size: int | Size | None, test: bool) -> Recipe:
    stated = section(config, "pretrained_cfg") if is_nested(config) else config
    refuse_unknown(stated, {*_DEFAULTS, *_ABOUT_THE_MODEL})
    settings = {name: stated.get(name) or default for name, default in _DEFAULTS.items()}
    share_name = "test_crop_pct" if test and settings["test_crop_pct"] else "crop_pct"
    size_name = "test_input_size" if test and settings["test_input_size"] else "input_size"
    channels, height, width = checks.items(size_name, settings[size_name], 3, "[channels, height, width]")

    # The arguments that the model was built with outrank the settings of the weights that it started from.
    built_with = section(config, "model_args")
    resizable = built_with.get("dynamic_img_size") or built_with.get("use_naflex")
    fixed = stated.get("fixed_input_size") and not resizable and built_with.get("strict_img_size") is not False
    if fixed and size_name == "input_size" and built_with.get("img_size") is not None:
        height, width = checks.size("img_size", built_with["img_size"])
    channels = built_with.get("in_chans") or channels
    if channels not in (1, 3):
        raise ValueError(f"input_size and in_chans must give 1 or 3 channels, got {checks.shown(channels)}")

    if channels == 1:  # timm averages the statistics of colour weights that it adapts to grey
        for name in "mean", "std":
            values = checks.per_channel(name, settings[name])
            settings[name] = sum(values) / len(values)

    crop = as_size(size) if size else checks.size(size_name, (height, width))
    steps = _geometry(settings, crop, crop_share(share_name, settings[share_name]))
    steps.append(unit_normalize(settings["mean"], settings["std"]))
    return Recipe(steps, like=like, output_channels="L" if channels == 1 else "RGB")


def _geometry(settings: Values, crop: Size, share: float) -> list[Step]:
    mode = checks.choice("crop_mode", settings["crop_mode"], ("center", "squash", "border"))
    interpolation = checks.choice("interpolation", settings["interpolation"], PILLOW_FILTERS.values())
    height, width = (math.floor(side / share) for side in crop)
    if mode == "center" and height == width:
        return [Resize(height, interpolation=interpolation), CenterCrop(crop)]
    sizing: TwoSideSizing | None = None if mode == "squash" else "cover" if mode == "center" else "contain"
    fill = _mean_colour(settings["mean"]) if mode == "border" else 0
    return [Resize((height, width), interpolation=interpolation, sizing=sizing), CenterCrop(crop, fill=fill)]


def _mean_colour(mean: Any) -> tuple[int, ...]:
    means = checks.per_channel("mean", mean)
    if not all(0 <= each <= 1 for each in means):
        raise ValueError(f"mean must be from 0 to 1 to give the colour of crop_mode 'border', got {means}")
    return tuple(round(255 * each) for each in means)
