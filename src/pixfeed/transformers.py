"""Puts pixfeed inside one of transformers' processors. transformers is not imported here: the caller has done that."""

import base64
import copy
import functools
import importlib.util
import os
import re
import sys
import warnings
from dataclasses import dataclass, field
from typing import Any, TypeVar

from pixfeed._util import checks
from pixfeed._util.extras import install_hint
from pixfeed._util.threads import thread_count
from pixfeed.errors import LimitError
from pixfeed.io import info, read
from pixfeed.io.opening import encoded_bytes
from pixfeed.io.options import ReadOptions
from pixfeed.io.pixels.pixel_format import bits_of
from pixfeed.io.sources.source import is_picture, resolve
from pixfeed.processors import Processor, results, sources, versions, video_sources
from pixfeed.processors.config import BY_CLASS, VIDEO_CLASSES, Config, check_names, known_settings
from pixfeed.processors.families.family import Verbatim
from pixfeed.processors.families.known import VIDEOS
from pixfeed.processors.settings import Values, as_json

__all__ = ["FallbackWarning", "wrap"]

_T = TypeVar("_T")

_PARTS = ("image_processor", "video_processor")
_ABOUT_THE_CALL = ("return_tensors", "input_data_format", "device")
_MOST_SETTINGS = 16  # combinations remembered by one processor

_orients_by_class: dict[type, bool | None] = {}


class FallbackWarning(UserWarning):
    """A call went to transformers' own code. Its result is right, but no quicker."""


def wrap(processor: _T, *, threads: int | None = None, pixel_limit: int = checks.MAX_PIXELS) -> _T:
    """A copy of an image or video processor, or of a whole processor that has one, whose pixels pixfeed prepares.

    It is an instance of the same class, and gives the same results. What pixfeed does not cover is done by the
    original code, with one FallbackWarning for each reason. An image or a result past `pixel_limit` is a LimitError.
    """
    thread_count(threads)
    checks.integer("pixel_limit", pixel_limit, least=1)
    if any(hasattr(getattr(processor, name, None), "preprocess") for name in _PARTS):
        whole: Any = copy.copy(processor)
        for name in _PARTS:
            if getattr(whole, name, None) is not None:
                setattr(whole, name, wrap(getattr(whole, name), threads=threads, pixel_limit=pixel_limit))
        return whole  # type: ignore[no-any-return]
    if not hasattr(processor, "preprocess") or not hasattr(processor, "to_dict"):
        raise TypeError(
            "processor must be an image processor of transformers, or a processor that has one; "
            f"got {checks.shown(processor)}"
        )
    original = type(processor).__bases__[1] if isinstance(processor, _Wrapped) else type(processor)
    return _rebuilt(original, copy.deepcopy(vars(processor)), threads, pixel_limit)  # type: ignore[no-any-return]


def _rebuilt(original: type, attributes: Values, threads: int | None, pixel_limit: int = checks.MAX_PIXELS) -> Any:
    """Pickles name this function."""
    wrapped: Any = object.__new__(_subclass(original))
    vars(wrapped).update(attributes)
    wrapped._pixfeed = _State(threads, pixel_limit)
    return wrapped


@functools.cache
def _subclass(original: type) -> type:
    """It keeps the name, which save_pretrained writes. A slot keeps pixfeed's state out of what is saved."""
    members = {"__slots__": ("_pixfeed",), "__module__": original.__module__, "__doc__": original.__doc__}
    return type(original.__name__, (_Wrapped, original), members)


@dataclass
class _State:
    threads: int | None = None
    pixel_limit: int = checks.MAX_PIXELS
    # By settings; or why there is none.
    processors: dict[str, tuple[Processor, versions.Comparison] | str] = field(default_factory=dict)
    said: set[str] = field(default_factory=set)


class _Wrapped:
    __slots__ = ()
    _pixfeed: _State

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self._pixfeed = _State()  # type: ignore[misc]
        super().__init__(*args, **kwargs)

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuilt, (type(self).__bases__[1], vars(self), self._pixfeed.threads, self._pixfeed.pixel_limit)

    def preprocess(self, *args: Any, **kwargs: Any) -> Any:
        try:
            return _by_pixfeed(self, args, dict(kwargs))
        except LimitError:
            raise
        except (TypeError, ValueError) as error:
            reason = str(error).partition("; ")[0]  # its advice is for a Processor
        try:
            result = super().preprocess(*args, **kwargs)  # type: ignore[misc]
        except Exception as error:
            error.add_note(f"pixfeed had left this call to transformers: {reason}")
            raise
        topic = re.sub(r"^(images|videos)\[.*?:|[\d.]+", "", reason)  # without the image's name and sizes
        if topic not in self._pixfeed.said and len(self._pixfeed.said) < _MOST_SETTINGS:
            self._pixfeed.said.add(topic)
            warnings.warn(f"{type(self).__name__} ran without pixfeed: {reason}", FallbackWarning, stacklevel=3)
        return result

    def fetch_images(self, images: Any) -> Any:
        """Whole processors call this first, and need decoded images of it."""
        if isinstance(images, list | tuple):
            return [self.fetch_images(image) for image in images]
        if _like(self) == "torch" and (file := _plain_file(self, images)) is not None:
            try:
                pixels = read(file, background=None, orient=bool(_orients(self)), max_pixels=self._pixfeed.pixel_limit)
                return sys.modules["torch"].from_numpy(pixels).permute(2, 0, 1)
            except ValueError as error:
                if isinstance(error, LimitError):
                    raise sources.explained(error) from None
        return super().fetch_images(_as_text(images))  # type: ignore[misc]


def _as_text(image: Any) -> Any:
    """transformers takes a file only as a str: its path, or its bytes in base64."""
    if isinstance(image, os.PathLike):
        return os.fsdecode(image)
    return base64.b64encode(image).decode() if isinstance(image, bytes | bytearray | memoryview) else image


def _like(processor: Any) -> str:
    is_fast = type(processor).__name__.endswith(("Fast", "VideoProcessor"))
    if getattr(processor, "backend", None) == "torchvision" or is_fast:
        return "torch"
    return "pillow" if versions.version("PIL") >= (13, 0) else "pillow-12"


def _orients(wrapped: Any) -> bool | None:
    """Versions and back ends differ, so each class's own loader is tried once."""
    if type(wrapped) not in _orients_by_class:
        _orients_by_class[type(wrapped)] = versions.orients(super(_Wrapped, wrapped).fetch_images)
    return _orients_by_class[type(wrapped)]


def _plain_file(processor: Any, image: Any) -> Any:
    """The source, if it is a file that this processor's loader reads as pixfeed does."""
    if not isinstance(image, str | bytes | bytearray | memoryview | os.PathLike) or _orients(processor) is None:
        return None
    try:
        header = info(file := resolve(image))
        if header.container == "JPEG":
            file = file._replace(content=encoded_bytes(file, ReadOptions(max_pixels=processor._pixfeed.pixel_limit)))
    except LimitError:
        raise
    except ValueError:
        return None
    is_usual = header.container in ("JPEG", "PNG") and bits_of(header.pixel_format) == 8
    if header.bands % 2 == 0 and _like(processor) != "torch":
        return None  # Pillow's conversion to RGB keeps a PNG's transparent colour, which may then be made white
    if header.container == "JPEG" and not versions.has_end_marker(file.content):
        return None
    if is_usual and header.orientation != 1 and _orients(processor):
        is_usual = versions.leading_orientation(file.content) == header.orientation
    return file if is_usual else None


def _by_pixfeed(wrapped: Any, args: tuple[Any, ...], kwargs: Values) -> Any:
    original = type(wrapped).__bases__[1]
    name = BY_CLASS.get(original.__name__) or VIDEO_CLASSES.get(original.__name__)
    if name is None or not original.__module__.startswith("transformers.models."):
        raise ValueError("it does not know this class")
    if any(each is not None for each in args[1:]):
        raise ValueError("it takes only images, without annotations or maps")
    given = args[0] if args else kwargs.pop("videos" if name in VIDEOS else "images", None)
    metadata = kwargs.pop("video_metadata", None) if name in VIDEOS else None
    returned, layout, device = (as_json(kwargs.pop(key, getattr(wrapped, key, None))) for key in _ABOUT_THE_CALL)
    if str(device) not in ("None", "cpu"):
        raise ValueError(f"it works on the CPU, and device is {device}")
    needs_comparing = versions.needs_comparing(name, like := _like(wrapped), name in VIDEOS)
    processor, comparison = _processor(wrapped, name, kwargs)
    is_stacked = checks.choice("return_tensors", returned, ("pt", "np", None)) is not None
    form = results.Form(
        is_stacked, "torch" if returned == "pt" or (not returned and like == "torch") else "numpy", None
    )
    threads = wrapped._pixfeed.threads
    if name in VIDEOS:
        fields = processor._run_videos(_taken_videos(given), metadata, form, layout, threads)
        if "video_metadata" in fields:
            kind = sys.modules["transformers.video_utils"].VideoMetadata
            fields["video_metadata"] = Verbatim(kind(**each) for each in fields["video_metadata"])
    else:
        flat, counts = sources.listed(given)
        flat = [_taken(wrapped, image, processor._config.converts, layout) for image in flat]
        if needs_comparing:
            comparison.check(
                [processor.info(image, input_data_format=layout).size for image in flat],
                counts,
                returned,
                lambda images: results.plain_lists(processor._run(*sources.listed(images), form, None, threads)),
                functools.partial(super(_Wrapped, wrapped).preprocess, **kwargs, return_tensors=returned),
            )
        fields = processor._run(flat, counts, form, layout, threads)
    result = sys.modules["transformers"].BatchFeature(results.plain_lists(fields))
    result.skip_tensor_conversion = [key for key, value in fields.items() if isinstance(value, Verbatim)] or None
    return result


def _taken_videos(videos: Any) -> list[Any]:
    """transformers has rules of its own for lists of picture files."""
    listed = video_sources.listed(videos)
    if any(isinstance(video, list) and isinstance(video[0], str) for video in listed):
        raise ValueError("it takes a video as one file, or as pictures in memory")
    if any(isinstance(video, str) for video in listed) and not importlib.util.find_spec("av"):
        raise ValueError(f"it needs PyAV to read video files; {install_hint('video')}")
    return listed


def _taken(wrapped: Any, image: Any, converts: bool, layout: str | None) -> Any:
    """The image as a source. Versions agree only on RGB images in memory, so others convert the rest themselves."""
    if (file := _plain_file(wrapped, image)) is not None:
        return file
    if isinstance(image := _as_text(image), str):
        image = super(_Wrapped, wrapped).fetch_images(image)
    if getattr(image, "requires_grad", False):
        raise ValueError("it gives no gradients")
    if versions.version() == versions.FOLLOWED:
        return image.convert("RGB") if converts and is_picture(image) and sources.is_deep(image) else image
    if is_picture(image) and not _is_rgb(image) and layout is None and hasattr(wrapped, "process_image"):
        image = wrapped.process_image(image, do_convert_rgb=converts, input_data_format=None)
    if not _is_rgb(image):
        raise ValueError("with this version of transformers it takes only files, and images that are or become RGB")
    return image


def _is_rgb(image: Any) -> bool:
    if is_picture(image):
        return image.mode == "RGB" and "transparency" not in image.info
    shape = tuple(getattr(image, "shape", ()))
    is_plain = len(shape) == 3 and (shape[0] == 3 or (shape[2] == 3 and shape[0] > 4))
    return is_plain and "uint8" in str(image.dtype)


def _processor(wrapped: Any, name: str, arguments: Values) -> tuple[Processor, versions.Comparison]:
    """Settings are read at each call, because users assign to them."""
    check_names(name, arguments)
    stated = {key: getattr(wrapped, key, None) for key in sorted(known_settings(name))} | vars(wrapped)
    state: _State = wrapped._pixfeed
    if (found := state.processors.get(key := repr((stated, arguments)))) is None:
        try:
            stated = {key: value for key, value in stated.items() if key not in _ABOUT_THE_CALL}
            config = Config(name, as_json(_plain(stated)), _like(wrapped))
            config.check()
            options = ReadOptions(orient=name in VIDEOS or _orients(wrapped) is not False, max_pixels=state.pixel_limit)
            found = Processor(config, None, options)._with(_plain(arguments)), versions.Comparison()
        except (TypeError, ValueError) as error:
            found = str(error)
        if len(state.processors) >= _MOST_SETTINGS:
            state.processors.clear()
        state.processors[key] = found
    if isinstance(found, str):
        raise ValueError(found)
    return found


def _plain(settings: Values) -> Values:
    """A SizeDict is an object that lists its pairs."""
    return {key: dict(value) if type(value).__name__ == "SizeDict" else value for key, value in settings.items()}
