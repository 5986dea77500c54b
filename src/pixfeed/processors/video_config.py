"""Finding a model's video processor, as AutoVideoProcessor does."""

from pixfeed._util import checks, configs
from pixfeed.processors.config import Config, known_settings
from pixfeed.processors.families import FAMILIES, VIDEOS
from pixfeed.processors.families.frame_sampling import EXCLUSIVE, embedding_gemma
from pixfeed.processors.settings import Values, as_json

VIDEO_PREPROCESSOR = "video_preprocessor_config.json"
VIDEO_CLASSES = {f"{name}Processor": name for name in VIDEOS}

_BY_MODEL_TYPE = {model: name for name, family in VIDEOS.items() for model in family.models.split()}
# One file often serves both processors, and a video processor ignores what only image processors read.
_IGNORED = {key for family in FAMILIES.values() for key in family.defaults} | {"model_valid_processing_keys"}
_SAMPLING = ("fps", "num_frames", "min_frames", "max_frames", "initial_shift")


def video_settings_in(values: Values) -> Values | None:
    """From the contents of a video processor's file, or a whole processor's."""
    if values.get("video_processor") is not None:
        return configs.section(values, "video_processor")
    return values if values.get("video_processor_type") else None


def read_video_settings(files: configs.ModelFiles, *, required: bool) -> Values | None:
    """As in transformers, a whole processor's file comes first."""
    try:
        return video_settings_in(files.read(configs.PROCESSOR) or {}) or files.read(VIDEO_PREPROCESSOR)
    except OSError:
        if required:
            raise
        return None  # without a network, a cache may hold only the image processor's files


def video_name(stated: Values, model: Values) -> str | None:
    """The key in VIDEOS. `stated` is the video processor's settings, or else the image processor's."""
    if own_code := configs.section(stated, "auto_map").get("AutoVideoProcessor"):
        raise ValueError(f"auto_map names the model's own code, {checks.shown(own_code)}, which pixfeed cannot follow")
    if name := stated.get("video_processor_type"):
        if str(name) not in VIDEO_CLASSES:
            raise ValueError(
                f"unknown video processor {name!r}; pixfeed.transformers.wrap leaves such a processor to transformers. "
                f"The supported ones are {', '.join(VIDEO_CLASSES)}"
            )
        return VIDEO_CLASSES[name]
    twin = str(stated.get("image_processor_type")).replace("ImageProcessor", "VideoProcessor")
    return VIDEO_CLASSES.get(twin) or _BY_MODEL_TYPE.get(str(model.get("model_type")))


def without_image_settings(name: str, stated: Values) -> Values:
    known = known_settings(name)
    return {key: as_json(value) for key, value in stated.items() if key in known or key not in _IGNORED}


def video_config(name: str, stated: Values, like: str) -> Config:
    stated, on_load = without_image_settings(name, stated), VIDEOS[name].on_load
    return Config.checked(name, on_load(stated) if on_load else stated, like)


def call_settings(config: Config, changes: Values) -> Values:
    """A call's keyword arguments, without those for which the class goes back to its own setting."""
    sampler = config.family.sampler
    if sampler is not embedding_gemma:
        changes = {key: value for key, value in changes.items() if value is not None or key not in _SAMPLING}
    values = config.values | changes
    if sampler in EXCLUSIVE and values["do_sample_frames"] and "fps" in changes and values["num_frames"] is not None:
        raise ValueError(
            f"fps and num_frames exclude each other, and num_frames is {values['num_frames']}; "
            "to sample by fps, pass num_frames=None to from_pretrained"
        )
    return changes
