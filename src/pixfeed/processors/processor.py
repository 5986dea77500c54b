"""Stands where one of transformers' image or video processors does."""

import copy
import os
from collections.abc import Generator, Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal, cast

import numpy as np

from pixfeed._util import checks
from pixfeed._util.checks import Size
from pixfeed._util.files import PathLike
from pixfeed._util.names import DtypeObject, OnError, PretrainedLike
from pixfeed._util.pickling import public
from pixfeed._util.tensors import To, check_to
from pixfeed._util.threads import thread_count
from pixfeed.engine.results import Batch
from pixfeed.errors import LimitError
from pixfeed.io.options import Background, ReadOptions
from pixfeed.io.sources.source import Source
from pixfeed.ops.moves import Framed
from pixfeed.processors import execution, loading, results, sources, video_sources
from pixfeed.processors.config import Config, known_settings
from pixfeed.processors.families.family import TOKENS, Fields, Verbatim
from pixfeed.processors.families.plain import Plain
from pixfeed.processors.pictures import Request, blank_request
from pixfeed.processors.results import Features
from pixfeed.processors.settings import Values, as_json
from pixfeed.processors.streaming import Stream
from pixfeed.targets.geometry import Geometry

Tensors = Literal["np", "pt"] | None
Dtype = Literal["uint8", "float16", "bfloat16", "float32"] | DtypeObject | None
Layout = Literal["channels_first", "channels_last"] | None

_MOST_SIZES, _MOST_VARIANTS = 256, 16  # that a processor remembers
_MOST_VALUES = 8  # for each pixel of the limit: room for four channels in two frames
_AS_TRANSFORMERS = ReadOptions()
_IN_LISTS = results.Form(False, "numpy", None)
# Reading options that a call may change. The limits are not among them, since a server may pass on a client's settings.
_FOR_A_CALL = frozenset({"background", "color", "orient", "page", "truncated", "value_range"})


@public()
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
    """A model's image and video processors, without transformers. Immutable, picklable, and safe between threads.

    Its results are those of transformers 5.27, whichever version is installed.
    """

    # Beside an image processor: the model's video processor, or why there is none.
    _video: "Processor | str" = loading.NO_VIDEO

    def __init__(
        self, config: Config, dtype: Dtype = None, options: ReadOptions = _AS_TRANSFORMERS, paths: bool = True
    ) -> None:
        if not isinstance(config, Config):
            raise TypeError("a Processor is made by Processor.from_pretrained")
        options = replace(options, orient=True, page=None) if config.family.sampler else options
        self._config, self._dtype = config, results.checked_dtype(dtype)
        self._reading = sources.Reading(config.converts, config.like, None, options, paths)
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
        paths: bool = True,
        containers: Iterable[str] | None = None,
        background: Background = "auto",
        color: Literal["srgb"] | None = None,
        orient: bool = True,
        page: int | None = None,
        truncated: Literal["raise", "pad"] = "raise",
        value_range: tuple[float, float] | None = None,
        **settings: Any,
    ) -> "Processor":
        """From a hub name, a model's folder, a config file, or the dict that such a file holds.

        `settings` override the file's, under transformers' names. `like="pillow"` gives its PIL back end. `dtype` is
        that of the pixels; "uint8" leaves out rescaling and normalising. An image or a result of more than
        `pixel_limit` pixels is a LimitError. A class or setting that is not understood is a ValueError.

        With `paths=False` no file is ever opened by name: a path, or text other than a data URL, is a DecodeError.
        The other options are those of `read`, except that `background="auto"` treats alpha as transformers does.
        """
        checks.choice("like", like, ("torch", "pillow", "pillow-12"))
        results.checked_dtype(dtype)
        limit, paths = checks.integer("pixel_limit", pixel_limit, least=1), checks.flag("paths", paths)
        options = ReadOptions(orient, background, truncated, limit, cast(Any, containers), value_range, color, page)
        config, video = loading.load(name_or_folder, revision, settings, like)
        processor = cls(config, dtype, options, paths)
        processor._video = video if isinstance(video, str) else cls(video, dtype, options, paths)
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
        `settings`, and reading options other than the limits, hold for this call. `input_data_format` says where
        arrays have their channels.

        `videos` is one video or a list. Each is a file, a Video, a Frames, a 4-D array or a list of pictures.
        `video_metadata` gives the rate and duration of those that are not files, for sampling by time.
        """
        form = self._form(return_tensors, dtype)
        if videos is None and self._config.family.sampler:
            images, videos = None, images
        fields: Fields = {}
        if videos is not None:
            video = self._for_videos()
            # Where there are both, each processor takes the settings that it knows.
            names = known_settings(video._config.name) | _FOR_A_CALL
            own = () if images is None else known_settings(self._config.name) | _FOR_A_CALL
            video = video._with({key: value for key, value in settings.items() if key in names or key not in own})
            settings = {key: value for key, value in settings.items() if key in own}
            fields = video._run_videos(videos, video_metadata, form, input_data_format, threads)
        if images is not None or videos is None:
            processor = self._for_images()._with(settings)
            of_images = processor._run(*sources.listed(images), form, input_data_format, threads)
            if clashes := of_images.keys() & fields.keys():
                raise ValueError(f"images and videos both give {sorted(clashes)}; pass them in separate calls")
            fields = of_images | fields
        return Features(results.plain_lists(fields))

    def stream(
        self,
        iterable: Iterable[Any],
        *,
        batch_size: int,
        on_error: OnError = "raise",
        return_tensors: Tensors = "np",
        dtype: Dtype = None,
        threads: int | None = None,
        input_data_format: Layout = None,
        **settings: Any,
    ) -> Generator[Batch, None, None]:
        """Batches from an iterable of images or an Arrow column, read lazily. Each one's `images` is a call's result.

        With `on_error="skip"` a bad file, or a null, is left out and listed in the batch's `errors`.
        """
        if isinstance(iterable, str | bytes | os.PathLike | Mapping) or not isinstance(iterable, Iterable):
            raise TypeError(f"iterable must be a list or an iterator of images, got {checks.shown(iterable)}")
        processor = self._for_images()._with(settings)
        skips = checks.choice("on_error", on_error, ("raise", "skip")) == "skip"
        form, threads = self._form(return_tensors, dtype), thread_count(threads)
        stream = Stream(processor._reading_as(input_data_format), processor._described, form, threads, skips)
        return stream.batches(iterable, checks.integer("batch_size", batch_size, least=1))

    @sources.explaining
    def geometry(self, size: Size, **settings: Any) -> Geometry:
        """Where the pixels of an upright image of (height, width) go, before they are cut into patches or tiles.

        It maps a model's boxes and points back to the image. A ValueError if the image is shown at several scales.
        """
        processor, request = self._for_images()._with(settings), self._blank("size", size)
        pixels = results.stacked(next(iter(processor._described(request, _IN_LISTS).values())))
        writes = results.allocated({"pixels": pixels}, _IN_LISTS)[1]
        if len(pictures := {each.picture for each in writes}) != 1:
            raise ValueError(
                f"{self.name} makes {len(pictures)} pictures of an image of {size}, so no one geometry holds"
            )
        moves = (picture := pictures.pop()).moves()
        if isinstance(self._config.family.recipe, Plain) and pixels.shape[-2:] != picture.size:
            moves.append(Framed(picture.size, pixels.shape[-2:], (0, 0), "constant"))
        return Geometry(request.images[0].size, moves)

    @sources.explaining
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
            reading = processor._reading_as(input_data_format)
            (opened,) = video_sources.opened([video], video_metadata, processor._config, reading, 1)
            request = video_sources.request([opened])
            frames = tuple(opened.metadata["frames_indices"] or range(len(opened.frames)))
        elif isinstance(image, tuple | list) and not isinstance(image, Source):
            processor, request = self._with(settings), self._blank("image", image)
        else:
            processor = self._with(settings)
            request = Request([sources.opened(0, image, processor._reading_as(input_data_format), True).picture])
        fields = processor._described(request, _IN_LISTS)
        shapes = {key: np.shape(results.stacked(value)) for key, value in fields.items() if key != TOKENS}
        return OutputInfo(request.images[0].size, shapes, fields.get(TOKENS, [None])[0], frames)

    def __getstate__(self) -> dict[str, Any]:
        config, reading = self._config, asdict(self._reading.options)
        state = {"name": config.name, "settings": config.values, "like": config.like, "dtype": self._dtype}
        state |= {"video": self._video, "pixel_limit": reading.pop("max_pixels")}
        return state | {"reading": reading, "paths": self._reading.paths}

    def __setstate__(self, state: dict[str, Any]) -> None:
        config = Config(state["name"], state["settings"], state["like"])
        options = ReadOptions(max_pixels=state["pixel_limit"], **state.get("reading", {}))
        Processor.__init__(self, config, state["dtype"], options, state.get("paths", True))
        self._video = state.get("video", self._video)

    def __repr__(self) -> str:
        return f"<pixfeed.Processor for {self.name}>"

    def _with(self, settings: Values) -> "Processor":
        if not settings:
            return self
        if (variant := self._variants.get(key := repr(as_json(settings)))) is None:
            if len(self._variants) >= _MOST_VARIANTS:
                self._variants.clear()
            if limits := settings.keys() & {"pixel_limit", "paths", "containers"}:
                raise ValueError(f"{min(limits)} cannot be changed in a call; give it to from_pretrained")
            options = replace(self._reading.options, **{name: settings[name] for name in settings.keys() & _FOR_A_CALL})
            config = self._config.for_call({name: value for name, value in settings.items() if name not in _FOR_A_CALL})
            config.check()
            variant = self._variants[key] = Processor(config, self._dtype, options, self._reading.paths)
        return variant

    def _for_images(self) -> "Processor":
        if self._config.family.sampler:
            raise ValueError(f"images must be None, since {self.name} takes only videos")
        return self

    def _for_videos(self) -> "Processor":
        video = self if self._config.family.sampler else self._video
        if isinstance(video, str):
            raise ValueError(f"this processor cannot take videos: {video}")
        return video

    def _reading_as(self, layout: Layout) -> sources.Reading:
        if layout is None:
            return self._reading
        checks.choice("input_data_format", layout, ("channels_first", "channels_last", None))
        return self._reading._replace(input_data_format=layout)

    def _form(self, return_tensors: Tensors, dtype: Dtype) -> results.Form:
        to: To = "torch" if checks.choice("return_tensors", return_tensors, ("np", "pt", None)) == "pt" else "numpy"
        check_to(to)
        return results.Form(return_tensors is not None, to, results.checked_dtype(dtype) or self._dtype)

    def _blank(self, argument: str, size: Any) -> Request:
        return blank_request(checks.size(argument, size), self._config.like, self._reading.options.max_pixels)

    def _described(self, request: Request, form: results.Form) -> Fields:
        """The caller must not change the result."""
        first = request.images[0]
        key = first.size, first.channels, first.floats, first.origin.frames, str(request.counts), form
        if len(request.images) == 1 and (fields := self._by_size.get(key)):
            return fields
        fields, limit = self._config.family.recipe(self._config, request), self._reading.options.max_pixels
        for name, value in fields.items():
            # Each picture has passed the limit, but padding and tiles multiply them.
            if (count := results.value_count(value)) > _MOST_VALUES * limit * len(request.images):
                largest = max(request.images, key=lambda image: max(image.size)).origin.name
                raise LimitError(largest, f"{name} would hold {count} values, past the limit pixel_limit={limit}")
        if form.stacked:
            fields = {name: results.stacked(value, form.to) for name, value in fields.items() if name != TOKENS}
        if len(request.images) == 1:
            if len(self._by_size) >= _MOST_SIZES:
                self._by_size.clear()
            self._by_size[key] = fields
        return fields

    @sources.explaining
    def _run(
        self, images: list[Any], counts: list[int] | None, form: results.Form, layout: Layout, threads: int | None
    ) -> Fields:
        threads = thread_count(threads) if threads is not None else None
        reading = self._reading_as(layout)
        opened = [sources.opened(number, image, reading) for number, image in enumerate(images)]
        return self._made(Request([each.picture for each in opened], counts), opened, form, threads)

    @sources.explaining
    def _run_videos(
        self, videos: Any, metadata: Any, form: results.Form, layout: Layout, threads: int | None
    ) -> Fields:
        threads = thread_count(threads)
        opened = video_sources.opened(videos, metadata, self._config, self._reading_as(layout), threads)
        frames = [frame for video in opened for frame in video.frames]
        fields = self._made(video_sources.request(opened), frames, form, threads)
        if self._config.flag("return_metadata"):
            fields["video_metadata"] = Verbatim(video.metadata for video in opened)
        return fields

    def _made(self, request: Request, opened: list[sources.Opened], form: results.Form, threads: int | None) -> Fields:
        fields, writes = results.allocated(self._described(request, form), form)
        execution.run(opened, writes, self._reading.options, threads)
        return fields
