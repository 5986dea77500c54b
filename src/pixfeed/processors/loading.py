"""Finding a model's image and video processors, as AutoImageProcessor and AutoVideoProcessor do."""

import os
from collections.abc import Mapping
from typing import Any

from pixfeed._util import checks, configs
from pixfeed.processors.config import Config, check_names, family_name, known_settings, video_name
from pixfeed.processors.families.known import VIDEOS
from pixfeed.processors.settings import Values, as_json

_VIDEO_PREPROCESSOR = "video_preprocessor_config.json"
NO_VIDEO: str = f"the model's files name no video processor, as {_VIDEO_PREPROCESSOR} does"


def load(source: Any, revision: str | None, settings: Values, like: str) -> tuple[Config, Config | str]:
    """The image processor, or else the video processor; and the video processor, or why there is none."""
    where, found, model, for_video = _files(source, revision)
    video: Config | str = NO_VIDEO
    shared: frozenset[str] = frozenset()
    try:
        with configs.blaming(where):
            stated = (for_video or (found.stated if found else {})) | settings
            if name := video_name(stated, model):
                shared = known_settings(name) | {"video_processor_type"}
                video = Config(name, VIDEOS[name].on_load(as_json(stated)), like)
                video.check()
    except ValueError as error:
        if found is None:
            raise
        video = str(error)
    if found is None:
        if isinstance(video, str):
            raise ValueError(f"{where}: no video_processor_type, and none is known for the model's type")
        check_names(video.name, {key: value for key, value in settings.items() if key not in shared})
        return video, NO_VIDEO
    with configs.blaming(found.where):
        own = known_settings(name := family_name(found.stated | settings, model))
        settings = {key: value for key, value in settings.items() if key in own or key not in shared}
        config = Config.loaded(found.stated | settings, model, found.whole, like)
        check_names(name, {key: value for key, value in settings.items() if key != "image_processor_type"})
        config.check()
    return config, video


def _files(source: Any, revision: str | None) -> tuple[str, configs.ImageProcessorFiles | None, Values, Values | None]:
    """What to call the model, and the settings of its image processor, of config.json and of its video processor."""
    found: configs.ImageProcessorFiles | None
    is_file = isinstance(source, str | os.PathLike) and os.path.isfile(os.path.expanduser(source))
    if is_file or isinstance(source, Mapping):
        if revision is not None:
            raise ValueError(f"revision is for models on the hub, got {checks.shown(revision)} with a local config")
        where = os.fspath(source) if is_file else "the config"
        values = configs.read_json(os.path.expanduser(source), where) if is_file else dict(source)
        found, model, video = configs.image_processor_in(values, where), {}, _video_settings(values)
        if video is not None and not found.stated.get("image_processor_type"):
            found = None
    else:
        files = configs.ModelFiles(source, revision)
        where, model, found, video = os.fspath(source), files.read(configs.MODEL) or {}, files.image_processor(), None
        try:  # as in transformers, a whole processor's file comes first
            video = _video_settings(files.read(configs.PROCESSOR) or {}) or files.read(_VIDEO_PREPROCESSOR)
        except OSError:  # without a network, a cache may hold only the image processor's files
            if found is None:
                raise
    if "pretrained_cfg" in model or (found and "pretrained_cfg" in found.stated):
        raise ValueError(f"{where} is a timm model; use Pipeline.from_pretrained")
    if found is None and video is None:
        raise FileNotFoundError(f"{where} has no image processor: it has no {configs.PREPROCESSOR}")
    return where, found, model, video


def _video_settings(values: Values) -> Values | None:
    """From the contents of a video processor's file, or a whole processor's."""
    if values.get("video_processor") is not None:
        return configs.section(values, "video_processor")
    return values if values.get("video_processor_type") else None
