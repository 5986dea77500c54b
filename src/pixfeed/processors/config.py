"""From the settings in a model's files to a family, and the settings that it runs with."""

from typing import NamedTuple

from pixfeed._util import checks
from pixfeed._util.configs import refuse_unknown, section
from pixfeed.processors.families import FAMILIES, VIDEOS
from pixfeed.processors.families.family import DEFAULTS, TOKEN_LENGTHS, Family
from pixfeed.processors.families.plain import Plain
from pixfeed.processors.settings import Settings, Values, as_json

# The suffix does not choose the back end: AutoImageProcessor takes its default one whatever the file says.
_SPELLINGS = ("ImageProcessor", "ImageProcessorFast", "ImageProcessorPil", "FeatureExtractor")
BY_CLASS = {name + spelling: name for name in FAMILIES for spelling in _SPELLINGS}
_BY_MODEL_TYPE = {model: name for name, family in FAMILIES.items() for model in family.models.split()}

_ALL = FAMILIES | VIDEOS

# Any class may store these. They concern labels or the caller, or only one class reads them when it is made.
_STORED = (
    *("auto_map", "data_format", "disable_grouping", "do_convert_annotations", "do_reduce_labels", "reduce_labels"),
    *("format", "ignore_index", "mask_size", "mask_pad_size", "num_labels", "model_input_names", "model_max_length"),
    *("transformers_version", "crop_pct", "max_size", "pad_and_return_pixel_mask", "use_square_size"),
)
# A whole processor's settings that give the number of tokens.
_ABOUT_TOKENS = (*TOKEN_LENGTHS, "spatial_merge_size")
_ABOUT_LLAVA_TOKENS = ("patch_size", "num_additional_image_tokens", "vision_feature_select_strategy")

# With neither, the classes of the PIL back end disagree about the dtype.
_TO_FLOATS = ("do_rescale", "do_normalize")

_REMEDY = "pixfeed.transformers.wrap leaves such a processor to transformers"


class Config(NamedTuple):
    """A processor's class, by its key in FAMILIES or VIDEOS, and the value of every setting that it knows."""

    name: str
    values: Values
    like: str

    @classmethod
    def loaded(cls, stated: Values, model: Values, whole: Values, like: str) -> "Config":
        """From the image processor's settings, those of config.json, and those of the whole processor.

        A missing setting takes the class's default. A null does not: it stays unset.
        """
        name = family_name(stated, model)
        family, stated = FAMILIES[name], as_json(stated)
        shared = _ABOUT_TOKENS + (_ABOUT_LLAVA_TOKENS if name == "LlavaNext" else ())
        stated = {key: as_json(whole[key]) for key in shared if key in whole} | stated
        config = cls.checked(name, family.on_load(stated) if family.on_load else stated, like)
        if isinstance(side := config.values["size"], int):  # so that a call's default_to_square cannot change it
            form = ("height", "width") if config.settings.flag("default_to_square") else ("shortest_edge",)
            config.values["size"] = dict.fromkeys(form, side)
        return config

    @classmethod
    def checked(cls, name: str, stated: Values, like: str) -> "Config":
        family, known = _ALL[name], known_settings(name)
        refuse_unknown(stated, known)
        checks.choice("data_format", stated.get("data_format"), ("channels_first", None))
        if like != "torch" and not family.pillow:
            raise ValueError(f"like={like!r} asks for transformers' PIL back end, whose {name} pixfeed does not follow")
        defaults = as_json(DEFAULTS | family.defaults)
        config = cls(name, defaults | {key: value for key, value in stated.items() if key in known}, like)
        if like != "torch" and not isinstance(family.recipe, Plain) and not any(map(config.settings.flag, _TO_FLOATS)):
            raise ValueError(
                f"with like={like!r}, {name} needs do_rescale or do_normalize; for bytes, pass dtype='uint8'"
            )
        for key, default in defaults.items():
            if isinstance(default, bool):
                config.settings.flag(key)
        return config

    @property
    def family(self) -> Family:
        return _ALL[self.name]

    @property
    def settings(self) -> Settings:
        return Settings(self.values, self.like)

    @property
    def converts(self) -> bool:
        """Whether it converts to RGB, with white behind what is transparent."""
        return self.family.converts and self.settings.flag("do_convert_rgb")

    def for_call(self, changes: Values) -> "Config":
        """With a call's keyword arguments."""
        check_names(self.name, changes)
        changes = as_json(changes)
        for key in self.family.fixed.split():
            if changes.get(key, self.values[key]) != self.values[key]:
                raise ValueError(f"{key} cannot be changed in a call of {self.name}; give it to from_pretrained")
        return Config.checked(self.name, self.values | changes, self.like)


def known_settings(name: str) -> frozenset[str]:
    return frozenset((*DEFAULTS, *_ALL[name].defaults, *_STORED, *_ABOUT_TOKENS))


def check_names(name: str, arguments: Values) -> None:
    """Unlike a file, a caller leaves no remarks."""
    known = known_settings(name)
    if unknown := [key for key, value in arguments.items() if key not in known and value is not None]:
        raise ValueError(f"pixfeed's {name} does not take {', '.join(unknown)}; pixfeed.transformers.wrap passes it on")


def family_name(stated: Values, model: Values) -> str:
    """The key in FAMILIES that a model's files lead to."""
    for config in stated, model:
        own_code = section(config, "auto_map")
        if name := own_code.get("AutoImageProcessor") or own_code.get("AutoFeatureExtractor"):
            raise ValueError(f"auto_map names the model's own code, {checks.shown(name)}, which pixfeed cannot follow")
    name = stated.get("image_processor_type") or stated.get("feature_extractor_type")
    if name := name or model.get("image_processor_type"):
        if str(name) not in BY_CLASS:
            raise ValueError(
                f"unknown image processor {name!r}; {_REMEDY}. The supported ones are {', '.join(FAMILIES)}"
            )
        return BY_CLASS[name]
    model_type = model.get("model_type")
    if str(model_type) not in _BY_MODEL_TYPE:
        raise ValueError(
            f"no image_processor_type, and none is known for model_type {model_type!r}; "
            'name the class there, as in "image_processor_type": "ViTImageProcessor"'
        )
    return _BY_MODEL_TYPE[str(model_type)]
