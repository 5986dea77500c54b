"""Stands where one of transformers' image processors does."""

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
from pixfeed.processors import execution, results, sources
from pixfeed.processors.config import Config, check_names
from pixfeed.processors.families.family import TOKENS, Fields, Recipe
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
    """What a processor makes of one image by itself.

    `size` is the image's (height, width), upright. `shapes` has the shape under each key of the result. `tokens` is
    how many image tokens the model makes of it, or None where the processor's files do not say.
    """

    size: Size
    shapes: dict[str, tuple[int, ...]]
    tokens: int | None


@public()
class Processor:
    """One of transformers' image processors, without transformers. Immutable, picklable, and safe between threads."""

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
        found, model = _files(name_or_folder, revision)
        with configs.blaming(found.where):
            config = Config.loaded(found.stated | settings, model, found.whole, like)
            check_names(config.name, {key: value for key, value in settings.items() if key != "image_processor_type"})
            return cls(config, dtype, pixel_limit)

    @property
    def name(self) -> str:
        """The class that it stands for."""
        return f"{self._config.name}ImageProcessor"

    @property
    def settings(self) -> dict[str, Any]:
        """A copy of every setting, with the class's defaults filled in."""
        return copy.deepcopy(self._config.values)

    def __call__(
        self,
        images: Any,
        *,
        return_tensors: Tensors = "np",
        dtype: Dtype = None,
        threads: int | None = None,
        input_data_format: Layout = None,
        **settings: Any,
    ) -> Features:
        """transformers' result for one image, a list, or a list for each prompt.

        `return_tensors` is "np", "pt" (torch), or None for arrays in the lists that transformers would leave.
        `settings` hold for this call. `input_data_format` says where arrays have their channels.
        """
        checks.choice("return_tensors", return_tensors, ("np", "pt", None))
        flat, counts = sources.listed(images)
        form = results.Form(
            return_tensors is not None, return_tensors == "pt", results.checked_dtype(dtype) or self._dtype
        )
        return Features(results.plain_lists(self._with(settings)._run(flat, counts, form, input_data_format, threads)))

    def info(self, image: Any, *, input_data_format: Layout = None, **settings: Any) -> OutputInfo:
        """The shapes and the number of tokens for a source, from its header alone, or for a (height, width)."""
        processor = self._with(settings)
        if isinstance(image, tuple | list):
            size = checks.size("image", image)
            picture = Picture(Origin(0, "the image", size, self._config.like, self._pixel_limit), size, 3)
        else:
            picture = processor._opened(0, image, input_data_format, header_only=True).picture
        fields = processor._described(Request([picture], None))
        shapes = {key: results.shape_of(value) for key, value in fields.items() if key != TOKENS}
        return OutputInfo(picture.size, shapes, fields.get(TOKENS, [None])[0])

    def __getstate__(self) -> dict[str, Any]:
        name, settings, like = self._config
        return {
            "name": name,
            "settings": settings,
            "like": like,
            "dtype": self._dtype,
            "pixel_limit": self._pixel_limit,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        config = Config.checked(state["name"], state["settings"], state["like"])
        Processor.__init__(self, config, state["dtype"], state["pixel_limit"])

    def __repr__(self) -> str:
        return f"<pixfeed.Processor for {self.name}>"

    def _with(self, settings: Values) -> "Processor":
        if not settings:
            return self
        if (variant := self._variants.get(key := repr(as_json(settings)))) is None:
            if len(self._variants) >= _MOST_VARIANTS:
                self._variants.clear()
            variant = self._variants[key] = Processor(self._config.for_call(settings), self._dtype, self._pixel_limit)
        return variant

    def _opened(self, number: int, image: Any, layout: Layout, *, header_only: bool = False) -> sources.Opened:
        checks.choice("input_data_format", layout, ("channels_first", "channels_last", None))
        reading = sources.Reading(self._converts, self._config.like, layout, self._pixel_limit)
        return sources.opened(number, image, reading, header_only)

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
        fields = self._described(Request([each.picture for each in opened], counts))
        output = results.Output(form)
        fields = {key: output.made(value) for key, value in fields.items() if key != TOKENS}
        execution.run(opened, output.writes, threads)
        return fields


def _files(source: Any, revision: str | None) -> tuple[configs.ImageProcessorFiles, Values]:
    """The image processor's settings, and those of config.json."""
    found: configs.ImageProcessorFiles | None
    if isinstance(source, Mapping) or (
        isinstance(source, str | os.PathLike) and os.path.isfile(os.path.expanduser(source))
    ):
        if revision is not None:
            raise ValueError(f"revision is for models on the hub, got {checks.shown(revision)} with a local config")
        where = "the config" if isinstance(source, Mapping) else os.fspath(source)
        values = source if isinstance(source, Mapping) else configs.read_json(os.path.expanduser(source), where)
        found, model = configs.image_processor_in(values, where), {}
    else:
        files = configs.ModelFiles(source, revision)
        where, model, found = os.fspath(source), files.read(configs.MODEL) or {}, files.image_processor()
    if "pretrained_cfg" in model or (found and "pretrained_cfg" in found.stated):
        raise ValueError(f"{where} is a timm model; use Pipeline.from_pretrained")
    if found is None:
        raise FileNotFoundError(f"{where} has no image processor: it has no {configs.PREPROCESSOR}")
    return found, model
