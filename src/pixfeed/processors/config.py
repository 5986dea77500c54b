"""From the settings in a model's files to a family, and the settings that it runs with."""

import contextlib
import functools
from collections.abc import Iterable
from typing import NoReturn

from pixfeed._util import checks
from pixfeed._util.configs import refuse_unknown, section
from pixfeed.errors import DecodeError
from pixfeed.io.failures import MissingOptionError
from pixfeed.processors.families.family import DEFAULTS, TOKEN_LENGTHS
from pixfeed.processors.families.frame_sampling import EXCLUSIVE, embedding_gemma
from pixfeed.processors.families.known import FAMILIES, VIDEOS
from pixfeed.processors.families.plain import Plain
from pixfeed.processors.pictures import blank_request
from pixfeed.processors.settings import Settings, Values, as_json

# The suffix does not choose the back end: AutoImageProcessor takes its default one whatever the file says.
_SPELLINGS = ("ImageProcessor", "ImageProcessorFast", "ImageProcessorPil", "FeatureExtractor")
BY_CLASS = {name + spelling: name for name in FAMILIES for spelling in _SPELLINGS}
_BY_MODEL_TYPE = {model: name for name, family in FAMILIES.items() for model in family.models.split()}
VIDEO_CLASSES = {f"{name}Processor": name for name in VIDEOS}
_VIDEO_BY_MODEL_TYPE = {model: name for name, family in VIDEOS.items() for model in family.models.split()}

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

# One file often serves both processors, and a video processor ignores what only image processors read.
_NOT_FOR_VIDEO = {key for family in FAMILIES.values() for key in family.defaults} | {"model_valid_processing_keys"}
_SAMPLING = ("fps", "num_frames", "min_frames", "max_frames", "initial_shift")


class Config(Settings):
    """A processor's class, by its key in FAMILIES or VIDEOS, and the value of every setting that it knows."""

    def __init__(self, name: str, stated: Values, like: str) -> None:
        """A missing setting takes the class's default. A null does not: it stays unset."""
        self.name, self.family, known = name, _ALL[name], known_settings(name)
        if self.family.sampler:
            stated = {key: value for key, value in stated.items() if key in known or key not in _NOT_FOR_VIDEO}
        refuse_unknown(stated, known)
        checks.choice("data_format", stated.get("data_format"), ("channels_first", None))
        if like != "torch" and not self.family.pillow:
            raise ValueError(f"like={like!r} asks for transformers' PIL back end, whose {name} pixfeed does not follow")
        defaults = as_json(DEFAULTS | self.family.defaults)
        super().__init__(defaults | {key: value for key, value in stated.items() if key in known}, like)
        if like != "torch" and not isinstance(self.family.recipe, Plain) and not any(map(self.flag, _TO_FLOATS)):
            raise ValueError(
                f"with like={like!r}, {name} needs do_rescale or do_normalize; for bytes, pass dtype='uint8'"
            )
        for key, default in defaults.items():
            if isinstance(default, bool):
                self.flag(key)
        self.converts = self.family.converts and self.flag("do_convert_rgb")  # to RGB, on white

    @classmethod
    def loaded(cls, stated: Values, model: Values, whole: Values, like: str) -> "Config":
        """From the image processor's settings, those of config.json, and those of the whole processor."""
        name = family_name(stated, model)
        family, stated = FAMILIES[name], as_json(stated)
        shared = _ABOUT_TOKENS + (_ABOUT_LLAVA_TOKENS if name == "LlavaNext" else ())
        stated = {key: as_json(whole[key]) for key in shared if key in whole} | stated
        config = cls(name, family.on_load(stated), like)
        if isinstance(side := config.values["size"], int):  # so that a call's default_to_square cannot change it
            form = ("height", "width") if config.flag("default_to_square") else ("shortest_edge",)
            config.values["size"] = dict.fromkeys(form, side)
        return config

    def check(self) -> None:
        """A recipe reads its settings before it makes any picture, and here the first picture is past the limit."""
        with contextlib.suppress(DecodeError, MissingOptionError):
            self.family.recipe(self, blank_request((224, 224), self.like, pixel_limit=1))

    def for_call(self, changes: Values) -> "Config":
        """With a call's keyword arguments."""
        sampler = self.family.sampler
        if sampler and sampler is not embedding_gemma:  # for a None, the class goes back to its own setting
            changes = {key: value for key, value in changes.items() if value is not None or key not in _SAMPLING}
        values = self.values | (changes := as_json(changes))
        if (
            sampler in EXCLUSIVE
            and values["do_sample_frames"]
            and "fps" in changes
            and values["num_frames"] is not None
        ):
            raise ValueError(
                f"fps and num_frames exclude each other, and num_frames is {values['num_frames']}; "
                "to sample by fps, pass num_frames=None to from_pretrained"
            )
        check_names(self.name, changes)
        for key in self.family.fixed.split():
            if values[key] != self.values[key]:
                raise ValueError(f"{key} cannot be changed in a call of {self.name}; give it to from_pretrained")
        return Config(self.name, values, self.like)


@functools.cache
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
        _refuse_own_code(config, "AutoImageProcessor", "AutoFeatureExtractor")
    name = stated.get("image_processor_type") or stated.get("feature_extractor_type")
    if name := name or model.get("image_processor_type"):
        return BY_CLASS.get(str(name)) or _refuse_class("image", name, FAMILIES)
    model_type = model.get("model_type")
    if str(model_type) not in _BY_MODEL_TYPE:
        raise ValueError(
            f"no image_processor_type, and none is known for model_type {model_type!r}; "
            'name the class there, as in "image_processor_type": "ViTImageProcessor"'
        )
    return _BY_MODEL_TYPE[str(model_type)]


def video_name(stated: Values, model: Values) -> str | None:
    """The key in VIDEOS. `stated` is the video processor's settings, or else the image processor's."""
    _refuse_own_code(stated, "AutoVideoProcessor")
    if name := stated.get("video_processor_type"):
        return VIDEO_CLASSES.get(str(name)) or _refuse_class("video", name, VIDEO_CLASSES)
    twin = str(stated.get("image_processor_type")).replace("ImageProcessor", "VideoProcessor")
    return VIDEO_CLASSES.get(twin) or _VIDEO_BY_MODEL_TYPE.get(str(model.get("model_type")))


def _refuse_own_code(config: Values, *keys: str) -> None:
    if name := next(filter(None, map(section(config, "auto_map").get, keys)), None):
        raise ValueError(f"auto_map names the model's own code, {checks.shown(name)}, which pixfeed cannot follow")


def _refuse_class(kind: str, name: object, known: Iterable[str]) -> NoReturn:
    raise ValueError(
        f"unknown {kind} processor {name!r}; pixfeed.transformers.wrap leaves such a processor to transformers. "
        f"The supported ones are {', '.join(known)}"
    )
