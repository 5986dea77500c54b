"""transformers' preprocessor_config.json, as its torchvision back end or its PIL back end reads it."""

from pixfeed import _checks
from pixfeed._checks import Size
from pixfeed.pipeline.importers.settings import PILLOW_FILTERS, Settings, refuse_unknown
from pixfeed.pipeline.importers.transformers_classes import DEFAULTS, PROCESSORS, family_of
from pixfeed.pipeline.importers.transformers_sizes import sizes_of
from pixfeed.pipeline.pipeline import Pipeline
from pixfeed.pipeline.steps import CenterCrop, Normalize, PadTo, Resize, Step

_WHITE = (255, 255, 255)
_OF_ONE_CLASS = ("crop_pct", "max_size", "pad_and_return_pixel_mask", "use_square_size")  # the others ignore them
_NOT_ABOUT_PIXELS = (
    *("auto_map", "data_format", "disable_grouping", "do_convert_annotations", "do_reduce_labels", "reduce_labels"),
    *("image_seq_length", "model_input_names", "model_max_length", "num_labels", "transformers_version"),
)


def pipeline(stated: Settings, model: Settings, *, like: str, size: int | Size | None) -> Pipeline:
    """`stated` holds the image processor's settings, and `model` those of config.json."""
    family = family_of(stated, model)
    settings = _with_defaults(family, stated)
    on_tensors = like == "torch"
    sizes = sizes_of(family, settings, size)

    steps: list[Step] = []
    if sizes.resize:
        steps.append(Resize(**sizes.resize._asdict(), interpolation=_interpolation(settings, on_tensors)))
    steps += [CenterCrop(crop, rounding="floor" if on_tensors else "floor-pad-ceil") for crop in sizes.crops]
    steps += _values(settings, on_tensors)
    if sizes.pad:
        steps.append(PadTo(sizes.pad))

    # Without the conversion, transformers keeps whatever channels it is given, and the model says how many it takes.
    converts = settings["do_convert_rgb"]
    channels = 3 if converts else model.get("num_channels") or 3
    if channels not in (1, 3):
        raise ValueError(f"the model must take 1 or 3 channels, but its num_channels is {_checks.shown(channels)}")
    return Pipeline(
        steps, like=like, output_channels="L" if channels == 1 else "RGB", background=_WHITE if converts else None
    )


def _with_defaults(family: str, stated: Settings) -> Settings:
    """A missing setting takes the class's default. A null does not: it stays unset."""
    refuse_unknown(stated, {*DEFAULTS, *_OF_ONE_CLASS, *_NOT_ABOUT_PIXELS})
    _checks.choice("data_format", stated.get("data_format"), ("channels_first", None))
    processor = PROCESSORS[family]
    settings = {**DEFAULTS, **processor.defaults, **stated, **dict.fromkeys(processor.ignores, False)}
    if family == "Detr":
        settings["size"] = processor.defaults["size"] if settings["size"] is None else settings["size"]
        settings["do_pad"] = stated.get("do_pad", stated.get("pad_and_return_pixel_mask", True))
    if family == "CLIP" and stated.get("use_square_size"):
        settings["size"] = DEFAULTS["size"]  # transformers squares the class's size, not the file's
    for name, default in DEFAULTS.items():
        if isinstance(default, bool) and settings[name] not in (True, False, None):
            raise ValueError(f"{name} must be true or false, got {_checks.shown(settings[name])}")
    return settings


def _interpolation(settings: Settings, on_tensors: bool) -> str:
    number = _checks.integer("resample", settings["resample"], least=0, most=max(PILLOW_FILTERS))
    name = PILLOW_FILTERS[number]
    if on_tensors and name in ("box", "hamming"):
        raise ValueError(f"resample {number} ({name}) exists only in transformers' PIL back end; pass like='pillow'")
    return "nearest-exact" if on_tensors and name == "nearest" else name


def _values(settings: Settings, on_tensors: bool) -> list[Step]:
    scale = _checks.number("rescale_factor", settings["rescale_factor"]) if settings["do_rescale"] else 1
    if settings["do_normalize"]:
        mean, std = (_checks.per_channel(name, settings[name]) for name in ("image_mean", "image_std"))
        return [Normalize(mean, std, scale=scale, arithmetic="fused" if on_tensors else "double-scale")]
    if settings["do_rescale"]:
        return [Normalize(scale=scale, arithmetic="multiply" if on_tensors else "double-scale")]
    return []
