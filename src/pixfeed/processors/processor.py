"""Stands where one of transformers' image or video processors does."""

import copy
import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from pixfeed._util import checks, configs
from pixfeed._util.checks import Size
from pixfeed._util.files import PathLike
from pixfeed._util.names import DtypeObject, PretrainedLike
from pixfeed._util.pickling import public
from pixfeed._util.threads import thread_count
from pixfeed.errors import LimitError
from pixfeed.processors import execution, results, sources, video_config, video_sources
from pixfeed.processors.config import Config, check_names, family_name, known_settings
from pixfeed.processors.families.family import TOKENS, Fields, Recipe, Verbatim
from pixfeed.processors.pictures import Origin, Picture, Request
from pixfeed.processors.results import Features
from pixfeed.processors.settings import Values, as_json

Tensors = Literal["np", "pt"] | None
Dtype = Literal["uint8", "float16", "bfloat16", "float32"] | DtypeObject | None
Layout = Literal["channels_first", "channels_last"] | None

_MOST_SIZES, _MOST_VARIANTS = 256, 16  # that a processor remembers
_MOST_VALUES = 8  # for each pixel of the limit: room for four channels in two frames


@dataclass(frozen=True)
class OutputInfo:
    """What a processor makes of one image or video by itself.

    `size` is the image's (height, width), upright. `shapes` has the shape under each key of the result. `tokens` is
    how many image tokens the model makes of it, or None where the processor's files do not say. For a video,
    `frames` has the numbers of those that are sampled.
    """

    size: Size
    shapes: dict[str, tuple[int, ...]]
    tokens: int | None
    frames: tuple[int, ...] | None = None


@public()
class Processor:
    """A model's image and video processors, without transformers. Immutable, picklable, and safe between threads."""

    # Beside an image processor: the model's video processor, or why there is none.
    _video: "Processor | str" = f"the model's files name no video processor, as {video_config.VIDEO_PREPROCESSOR} does"

    def __init__(self, config: Config, dtype: Dtype = None, pixel_limit: int = checks.MAX_PIXELS) -> None:
        if not isinstance(config, Config):
            raise TypeError("a Processor is made by Processor.from_pretrained")
        self._config, self._dtype = config, results.checked_dtype(dtype)
        self._pixel_limit = checks.integer("pixel_limit", pixel_limit, least=1)
        self._recipe: Recipe = config.family.recipe(config.settings)
        self._converts = config.converts
        self._variants: dict[str, Processor] = {}  # by a call's settings
        self._by_size: dict[tuple[Any, ...], Fields] = {}  # for requests of one image, whose sizes tend to repeat

    @classmethod
    def from_pretrained(
        cls,
        name_or_folder: PathLike | Mapping[str, Any],
        *,
        revision: str | None = None,
        like: PretrainedLike = "torch",
        dtype: Dtype = None,
        pixel_limit: int = checks.MAX_PIXELS,
        **settings: Any,
    ) -> "Processor":
        """From a hub name, a model's folder, a config file, or the dict that such a file holds.

        `settings` override the file's, under transformers' names. `like="pillow"` gives its PIL back end. `dtype` is
        that of the pixels; "uint8" leaves out rescaling and normalising. An image or a result of more than
        `pixel_limit` pixels is a LimitError. A class or setting that is not understood is a ValueError.
        """
        checks.choice("like", like, ("torch", "pillow", "pillow-12"))
        results.checked_dtype(dtype)
        checks.integer("pixel_limit", pixel_limit, least=1)
        where, found, model, for_video = _files(name_or_folder, revision)
        video: Processor | str = cls._video
        shared: frozenset[str] = frozenset()
        try:
            with configs.blaming(where):
                stated = (for_video or (found.stated if found else {})) | settings
                if name := video_config.video_name(stated, model):
                    shared = known_settings(name) | {"video_processor_type"}
                    video = cls(video_config.video_config(name, stated, like), dtype, pixel_limit)
        except ValueError as error:
            if found is None:
                raise
            video = str(error)
        if found is None:
            if isinstance(video, str):
                raise ValueError(f"{where}: no video_processor_type, and none is known for the model's type")
            check_names(video._config.name, {key: value for key, value in settings.items() if key not in shared})
            return video
        with configs.blaming(found.where):
            own = known_settings(name := family_name(found.stated | settings, model))
            settings = {key: value for key, value in settings.items() if key in own or key not in shared}
            config = Config.loaded(found.stated | settings, model, found.whole, like)
            check_names(name, {key: value for key, value in settings.items() if key != "image_processor_type"})
            processor = cls(config, dtype, pixel_limit)
        processor._video = video
        return processor

    @property
    def name(self) -> str:
        """The class that it stands for; where there are two, the one for images."""
        return self._config.name + ("Processor" if self._config.family.sampler else "ImageProcessor")

    @property
    def settings(self) -> dict[str, Any]:
        """A copy of every setting, with the class's defaults filled in."""
        return copy.deepcopy(self._config.values)

    def __call__(
        self,
        images: Any = None,
        *,
        videos: Any = None,
        video_metadata: Any = None,
        return_tensors: Tensors = "np",
        dtype: Dtype = None,
        threads: int | None = None,
        input_data_format: Layout = None,
        **settings: Any,
    ) -> Features:
        """transformers' result for one image, a list, or a list for each prompt.

        `return_tensors` is "np", "pt" (torch), or None for arrays in the lists that transformers would leave.
        `settings` hold for this call. `input_data_format` says where arrays have their channels.

        `videos` is one video or a list. Each is a file, a Video, a Frames, a 4-D array or a list of pictures.
        `video_metadata` gives the rate and duration of those that are not files, for sampling by time.
        """
        checks.choice("return_tensors", return_tensors, ("np", "pt", None))
        form = results.Form(
            return_tensors is not None, return_tensors == "pt", results.checked_dtype(dtype) or self._dtype
        )
        if videos is None and self._config.family.sampler:
            images, videos = None, images
        fields: Fields = {}
        if videos is not None:
            video = self._for_videos()
            if video is self and images is not None:
                raise ValueError(f"images must be None, since {self.name} takes only videos")
            # Where there are both, each processor takes the settings that it knows.
            names, own = known_settings(video._config.name), () if images is None else known_settings(self._config.name)
            video = video._with({key: value for key, value in settings.items() if key in names or key not in own})
            settings = {key: value for key, value in settings.items() if key in own}
            fields = video._run_videos(videos, video_metadata, form, input_data_format, threads)
        if images is not None or videos is None:
            of_images = self._with(settings)._run(*sources.listed(images), form, input_data_format, threads)
            if clashes := of_images.keys() & fields.keys():
                raise ValueError(f"images and videos both give {sorted(clashes)}; pass them in separate calls")
            fields = of_images | fields
        return Features(results.plain_lists(fields))

    def info(
        self,
        image: Any = None,
        *,
        video: Any = None,
        video_metadata: Any = None,
        input_data_format: Layout = None,
        **settings: Any,
    ) -> OutputInfo:
        """The shapes and the number of tokens for a source, from its header alone, or for a (height, width).

        Of a video it reads the index and the first frame.
        """
        if video is None and (self._config.family.sampler or video_sources.is_video(image)):
            video = image
        frames = None
        if video is not None:
            processor = self._for_videos()._with(settings)
            (opened,) = processor._opened_videos([video], video_metadata, input_data_format, 1)
            request = video_sources.request([opened])
            frames = tuple(opened.metadata["frames_indices"] or range(len(opened.frames)))
        elif isinstance(image, tuple | list):
            processor, size = self._with(settings), checks.size("image", image)
            origin = Origin(0, "the image", size, self._config.like, self._pixel_limit)
            request = Request([Picture(origin, size, 3)], None)
        else:
            processor = self._with(settings)
            request = Request([processor._opened(0, image, input_data_format, header_only=True).picture], None)
        fields = processor._described(request)
        shapes = {key: results.shape_of(value) for key, value in fields.items() if key != TOKENS}
        return OutputInfo(request.images[0].size, shapes, fields.get(TOKENS, [None])[0], frames)

    def __getstate__(self) -> dict[str, Any]:
        name, settings, like = self._config
        return {
            "name": name,
            "settings": settings,
            "like": like,
            "dtype": self._dtype,
            "pixel_limit": self._pixel_limit,
            "video": self._video,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        config = Config.checked(state["name"], state["settings"], state["like"])
        Processor.__init__(self, config, state["dtype"], state["pixel_limit"])
        self._video = state.get("video", self._video)

    def __repr__(self) -> str:
        return f"<pixfeed.Processor for {self.name}>"

    def _with(self, settings: Values) -> "Processor":
        if not settings:
            return self
        if (variant := self._variants.get(key := repr(as_json(settings)))) is None:
            if len(self._variants) >= _MOST_VARIANTS:
                self._variants.clear()
            if self._config.family.sampler:
                settings = video_config.call_settings(self._config, settings)
            variant = self._variants[key] = Processor(self._config.for_call(settings), self._dtype, self._pixel_limit)
        return variant

    def _for_videos(self) -> "Processor":
        video = self if self._config.family.sampler else self._video
        if isinstance(video, str):
            raise ValueError(f"this processor cannot take videos: {video}")
        return video

    def _reading(self, layout: Layout) -> sources.Reading:
        checks.choice("input_data_format", layout, ("channels_first", "channels_last", None))
        return sources.Reading(self._converts, self._config.like, layout, self._pixel_limit)

    def _opened(self, number: int, image: Any, layout: Layout, *, header_only: bool = False) -> sources.Opened:
        return sources.opened(number, image, self._reading(layout), header_only)

    def _opened_videos(self, videos: Any, metadata: Any, layout: Layout, threads: int) -> list[video_sources.OpenVideo]:
        return video_sources.opened(videos, metadata, self._config, self._reading(layout), threads)

    def _described(self, request: Request) -> Fields:
        """The caller must not change the result."""
        if len(request.images) > 1:
            return self._describe(request)
        image = request.images[0]
        if (
            fields := self._by_size.get(key := (image.size, image.channels, image.floats, str(request.counts)))
        ) is None:
            if len(self._by_size) >= _MOST_SIZES:
                self._by_size.clear()
            fields = self._by_size[key] = self._describe(request)
        return fields

    def _describe(self, request: Request) -> Fields:
        fields = self._recipe(request)
        # Each picture has passed the limit, but padding and tiles multiply them.
        most = _MOST_VALUES * self._pixel_limit * len(request.images)
        for key, value in fields.items():
            if (count := results.value_count(value)) > most:
                name = max(request.images, key=lambda image: max(image.size)).origin.name
                raise LimitError(
                    name, f"{key} would hold {count} values, past the limit pixel_limit={self._pixel_limit}"
                )
        return fields

    def _run(
        self, images: list[Any], counts: list[int] | None, form: results.Form, layout: Layout, threads: int | None
    ) -> Fields:
        threads = thread_count(threads) if threads is not None else None
        opened = [self._opened(number, image, layout) for number, image in enumerate(images)]
        return self._made(Request([each.picture for each in opened], counts), opened, form, threads)

    def _run_videos(
        self, videos: Any, metadata: Any, form: results.Form, layout: Layout, threads: int | None
    ) -> Fields:
        threads = thread_count(threads)
        opened = self._opened_videos(videos, metadata, layout, threads)
        frames = [frame for video in opened for frame in video.frames]
        fields = self._made(video_sources.request(opened), frames, form, threads)
        if self._config.settings.flag("return_metadata"):
            fields["video_metadata"] = Verbatim(video.metadata for video in opened)
        return fields

    def _made(self, request: Request, opened: list[sources.Opened], form: results.Form, threads: int | None) -> Fields:
        output = results.Output(form)
        fields = {key: output.made(value) for key, value in self._described(request).items() if key != TOKENS}
        execution.run(opened, output.writes, threads)
        return fields


def _files(source: Any, revision: str | None) -> tuple[str, configs.ImageProcessorFiles | None, Values, Values | None]:
    """What to call the model, and the settings of its image processor, of config.json and of its video processor."""
    found: configs.ImageProcessorFiles | None
    if isinstance(source, Mapping) or (
        isinstance(source, str | os.PathLike) and os.path.isfile(os.path.expanduser(source))
    ):
        if revision is not None:
            raise ValueError(f"revision is for models on the hub, got {checks.shown(revision)} with a local config")
        where = "the config" if isinstance(source, Mapping) else os.fspath(source)
        values = dict(source) if isinstance(source, Mapping) else configs.read_json(os.path.expanduser(source), where)
        found, model, video = configs.image_processor_in(values, where), {}, video_config.video_settings_in(values)
        if video is not None and not found.stated.get("image_processor_type"):
            found = None
    else:
        files = configs.ModelFiles(source, revision)
        where, model, found = os.fspath(source), files.read(configs.MODEL) or {}, files.image_processor()
        video = video_config.read_video_settings(files, required=found is None)
    if "pretrained_cfg" in model or (found and "pretrained_cfg" in found.stated):
        raise ValueError(f"{where} is a timm model; use Pipeline.from_pretrained")
    if found is None and video is None:
        raise FileNotFoundError(f"{where} has no image processor: it has no {configs.PREPROCESSOR}")
    return where, found, model, video
