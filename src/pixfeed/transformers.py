"""Puts pixfeed inside one of transformers' processors. transformers is not imported here: the caller has done that."""

import copy
import functools
import importlib.util
import os
import sys
import warnings
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

from pixfeed._util import checks
from pixfeed._util.extras import install_hint
from pixfeed._util.threads import thread_count
from pixfeed.errors import LimitError
from pixfeed.io import info
from pixfeed.io.pixel_format import bits_of
from pixfeed.io.source import is_picture, resolve
from pixfeed.pipeline import Pipeline
from pixfeed.processors import Processor, results, sources, video_config, video_sources
from pixfeed.processors.config import BY_CLASS, Config, check_names, known_settings
from pixfeed.processors.families import VIDEOS
from pixfeed.processors.families.family import Verbatim
from pixfeed.processors.settings import Values, as_json

__all__ = ["FallbackWarning", "wrap"]

_T = TypeVar("_T")

# The families describe this version. With any other, each processor is first compared with the original on a sample.
_KNOWN_VERSION = (5, 27)
_FIRST_WITH_LANCZOS = (0, 27)  # of torchvision
_PARTS = ("image_processor", "video_processor")
_SAMPLE_FRAMES = 40
_SAMPLE_TIMING: Values = {"video_metadata": [{"total_num_frames": _SAMPLE_FRAMES, "fps": 8, "duration": 5}]}
_MOST_SETTINGS = 16  # combinations remembered by one processor


class FallbackWarning(UserWarning):
    """A call went to transformers' own code. Its result is right, but no quicker."""


def wrap(processor: _T, *, threads: int | None = None) -> _T:
    """A copy of an image or video processor, or of a whole processor that has one, whose pixels pixfeed prepares.

    It is an instance of the same class, and gives the same results. What pixfeed does not cover is done by the
    original code, with one FallbackWarning for each reason.
    """
    thread_count(threads)
    if any(hasattr(getattr(processor, name, None), "preprocess") for name in _PARTS):
        whole: Any = copy.copy(processor)
        for name in _PARTS:
            if getattr(whole, name, None) is not None:
                setattr(whole, name, wrap(getattr(whole, name), threads=threads))
        return whole  # type: ignore[no-any-return]
    if not hasattr(processor, "preprocess") or not hasattr(processor, "to_dict"):
        raise TypeError(
            "processor must be an image processor of transformers, or a processor that has one; "
            f"got {checks.shown(processor)}"
        )
    original = type(processor).__bases__[1] if isinstance(processor, _Wrapped) else type(processor)
    return _rebuilt(original, copy.deepcopy(vars(processor)), threads)  # type: ignore[no-any-return]


def _rebuilt(original: type, attributes: Values, threads: int | None) -> Any:
    """Pickles name this function."""
    wrapped: Any = object.__new__(_subclass(original))
    vars(wrapped).update(attributes)
    wrapped._pixfeed = _State(threads)
    return wrapped


@functools.cache
def _subclass(original: type) -> type:
    """It keeps the name, which save_pretrained writes. A slot keeps pixfeed's state out of what is saved."""
    members = {"__slots__": ("_pixfeed",), "__module__": original.__module__, "__doc__": original.__doc__}
    return type(original.__name__, (_Wrapped, original), members)


@dataclass
class _State:
    threads: int | None = None
    processors: dict[str, Processor | str] = field(default_factory=dict)  # by settings; or why there is none
    said: set[str] = field(default_factory=set)


class _Wrapped:
    __slots__ = ()
    _pixfeed: _State

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self._pixfeed = _State()  # type: ignore[misc]
        super().__init__(*args, **kwargs)

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuilt, (type(self).__bases__[1], vars(self), self._pixfeed.threads)

    def preprocess(self, *args: Any, **kwargs: Any) -> Any:
        try:
            return _by_pixfeed(self, args, dict(kwargs))
        except LimitError:
            raise
        except (TypeError, ValueError) as error:
            reason = str(error)
        try:
            result = super().preprocess(*args, **kwargs)  # type: ignore[misc]
        except Exception as error:
            error.add_note(f"pixfeed had left this call to transformers: {reason}")
            raise
        topic = reason.partition(",")[0].partition(":")[0] if reason.startswith("images") else reason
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
                return sys.modules["torch"].from_numpy(_DECODE(file)).permute(2, 0, 1)
            except ValueError as error:
                if isinstance(error, LimitError):
                    raise
        return super().fetch_images(images)  # type: ignore[misc]


_DECODE = Pipeline(layout="HWC", background=None)


def _version(module: str) -> tuple[int, ...]:
    return tuple(int(part) for part in sys.modules[module].__version__.split(".")[:2])


def _like(processor: Any) -> str:
    is_fast = type(processor).__name__.endswith(("Fast", "VideoProcessor"))
    if getattr(processor, "backend", None) == "torchvision" or is_fast:
        return "torch"
    return "pillow" if _version("PIL") >= (13, 0) else "pillow-12"


def _is_known_version(processor: Any) -> bool:
    has_lanczos = _like(processor) != "torch" or _version("torchvision") >= _FIRST_WITH_LANCZOS
    return _version("transformers") == _KNOWN_VERSION and has_lanczos


def _plain_file(processor: Any, image: Any) -> Any:
    """The source, if it is a file that every decoder of transformers reads as pixfeed does."""
    if not isinstance(image, str | bytes | os.PathLike) or not _is_known_version(processor):
        return None
    try:
        header = info(file := resolve(image))
    except LimitError:
        raise
    except ValueError:
        return None
    return file if header.container in ("JPEG", "PNG") and bits_of(header.pixel_format) == 8 else None


def _by_pixfeed(wrapped: Any, args: tuple[Any, ...], kwargs: Values) -> Any:
    original = type(wrapped).__bases__[1]
    name = BY_CLASS.get(original.__name__) or video_config.VIDEO_CLASSES.get(original.__name__)
    if name is None or not original.__module__.startswith("transformers.models."):
        raise ValueError("it does not know this class")
    if any(each is not None for each in args[1:]):
        raise ValueError("it takes only images, without annotations or maps")
    given = args[0] if args else kwargs.pop("videos" if name in VIDEOS else "images", None)
    metadata = kwargs.pop("video_metadata", None) if name in VIDEOS else None
    returned, layout, device = (
        as_json(kwargs.pop(key, getattr(wrapped, key, None)))
        for key in ("return_tensors", "input_data_format", "device")
    )
    if str(device) not in ("None", "cpu"):
        raise ValueError(f"it works on the CPU, and device is {device}")
    processor = _processor(wrapped, name, kwargs)
    tensors = returned == "pt" or (returned is None and _like(wrapped) == "torch")
    form = results.Form(checks.choice("return_tensors", returned, ("pt", "np", None)) is not None, tensors, None)
    if name in VIDEOS:
        fields = processor._run_videos(_taken_videos(given), metadata, form, layout, wrapped._pixfeed.threads)
        if "video_metadata" in fields:
            kind = sys.modules["transformers.video_utils"].VideoMetadata
            fields["video_metadata"] = Verbatim(kind(**each) for each in fields["video_metadata"])
    else:
        flat, counts = sources.listed(given)
        flat = [_taken(wrapped, image) for image in flat]
        fields = processor._run(flat, counts, form, layout, wrapped._pixfeed.threads)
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


def _taken(wrapped: Any, image: Any) -> Any:
    """The image as a source. Versions and back ends agree only on RGB images in memory."""
    if (file := _plain_file(wrapped, image)) is not None:
        return file
    image = super(_Wrapped, wrapped).fetch_images(image) if isinstance(image, str) else image
    if is_picture(image):
        is_rgb = image.mode == "RGB" and "transparency" not in image.info
    else:
        is_rgb = sources.is_array(image) and 3 in (image.shape[0], image.shape[-1]) and "uint8" in str(image.dtype)
    if not (is_rgb or _is_known_version(wrapped)) or getattr(image, "requires_grad", False):
        raise ValueError(
            "with this version of transformers it takes only RGB images, and never one that needs gradients"
        )
    return image


def _processor(wrapped: Any, name: str, arguments: Values) -> Processor:
    """Settings are read at each call, because users assign to them."""
    check_names(name, arguments)
    stated = {key: getattr(wrapped, key, None) for key in sorted(known_settings(name))} | vars(wrapped)
    processors, key = wrapped._pixfeed.processors, repr((stated, arguments))
    if (found := processors.get(key)) is None:
        try:
            # A size is an object that lists its pairs.
            stated = {
                key: dict(value) if type(value).__name__ == "SizeDict" else value for key, value in stated.items()
            }
            changes = {
                key: dict(value) if type(value).__name__ == "SizeDict" else value for key, value in arguments.items()
            }
            for ignored in "return_tensors", "input_data_format", "device":
                stated.pop(ignored, None)
            stated = video_config.without_image_settings(name, stated) if name in VIDEOS else stated
            found = Processor(Config.checked(name, as_json(stated), _like(wrapped)))._with(changes)
            if not _is_known_version(wrapped):
                _compare(found, wrapped, arguments)
        except (TypeError, ValueError) as error:
            found = str(error)
        if len(processors) >= _MOST_SETTINGS:
            processors.clear()
        processors[key] = found
    if isinstance(found, str):
        raise ValueError(found)
    return found  # type: ignore[no-any-return]


def _compare(processor: Processor, wrapped: Any, arguments: Values) -> None:
    from PIL import Image

    noise = np.random.default_rng(0).integers(0, 256, (1100, 1500, 3), np.uint8)
    for size in (123, 167), (1100, 640), (410, 1500):
        image: Any = Image.fromarray(noise[: size[0], : size[1]])
        if processor._config.family.sampler:
            image = np.stack([noise[step : step + size[0] // 4, : size[1] // 4] for step in range(_SAMPLE_FRAMES)])
            arguments = arguments | {"return_metadata": False} | _SAMPLE_TIMING
        try:
            theirs = super(_Wrapped, wrapped).preprocess([image], **arguments | {"return_tensors": "pt"})
        except Exception as error:
            raise ValueError(f"it could not be compared with the original, which raised {error!r}") from None
        ours = (
            processor(videos=image, return_metadata=False, **_SAMPLE_TIMING)
            if "video_metadata" in arguments
            else processor(image)
        )
        if ours.keys() != theirs.keys() or not all(_alike(ours[key], theirs[key]) for key in ours):
            raise ValueError(f"its results differ from those of transformers {sys.modules['transformers'].__version__}")


def _alike(ours: Any, theirs: Any) -> bool:
    ours, theirs = np.asarray(ours), np.asarray(theirs)
    return bool(
        (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype) and np.allclose(ours, theirs, rtol=0, atol=1e-4)
    )
