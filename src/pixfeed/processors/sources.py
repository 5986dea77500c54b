"""A call's images, as transformers sees them: how they are listed, and what becomes of their channels."""

import dataclasses
import functools
import os
import re
from collections.abc import Callable
from typing import Any, NamedTuple, ParamSpec, TypeVar

import numpy as np

from pixfeed import _core
from pixfeed._util import checks
from pixfeed._util.checks import Array, Size
from pixfeed.engine.sources import Decoded
from pixfeed.errors import DecodeError
from pixfeed.io import encoded
from pixfeed.io.failures import MissingOptionError, NamingErrors, NeedsOption
from pixfeed.io.opening import encoded_bytes, open_source
from pixfeed.io.options import ReadOptions
from pixfeed.io.pixels.convert import upright_size
from pixfeed.io.pixels.in_memory import PillowImage, as_array
from pixfeed.io.pixels.stored import check_size
from pixfeed.io.sources.arrow import as_rows
from pixfeed.io.sources.file_range import FileRange
from pixfeed.io.sources.source import Source, is_hub_image, is_picture, resolve, source_name
from pixfeed.io.sources.yuv import frame_size, is_frame
from pixfeed.processors.pictures import Origin, Picture

_Error = TypeVar("_Error", bound=Exception)
_P = ParamSpec("_P")
_T = TypeVar("_T")

_CHANNEL_COUNTS = (1, 3, 4)


class Reading(NamedTuple):
    converts: bool  # to RGB
    like: str
    input_data_format: str | None
    options: ReadOptions  # whose background "auto" stands for transformers' rules
    paths: bool


class Opened(NamedTuple):
    """`source` is a file's bytes, a Decoded or a video frame; or a function that gives an array or a frame."""

    picture: Picture
    source: Any
    turn: tuple[int, ...] = ()  # sources are run in this order, and then in that of their numbers

    @property
    def name(self) -> str:
        return self.picture.origin.name

    def loaded(self) -> Any:
        source = self.source() if callable(self.source) else self.source
        return decoded(source) if isinstance(source, np.ndarray) else source

    def renumbered(self, number: int) -> "Opened":
        return self._replace(picture=self.picture._replace(origin=self.picture.origin._replace(number=number)))


class _Header(NamedTuple):
    source: Any  # as in Opened
    size: Size
    channels: int = 3
    floats: bool = False


def decoded(pixels: Array) -> Decoded:
    return Decoded(pixels, pixels.shape[:2])


def opened(number: int, image: Any, reading: Reading, header_only: bool = False, name: str = "") -> Opened:
    """Reads no pixel."""
    name, options = name or f"images[{number}]", reading.options
    if type(image) is bytes:  # the tests of `_resolved` would show in the time of a whole call
        header = _of_bytes(image, name, options)
    else:
        content, name = source = _resolved(image, name, reading.paths)
        if isinstance(content, np.ndarray):
            header = _of_array(content, name, reading)
        elif is_picture(content):
            header = _of_pillow_image(source, reading)
        elif is_frame(content):
            header = _Header(content, frame_size(content, options.orient))
        elif header_only:
            with NamingErrors(name):
                file = content.load() if isinstance(content, FileRange) else content
                header = _Header(b"", _size(encoded.read_header(file, options.page, options.containers), options))
        else:
            header = _of_bytes(encoded_bytes(source, options), name, options)
    pixels, size, channels, floats = header
    if (floats or channels % 2 == 0) and reading.like != "torch":
        raise ValueError(f"{name} has floats or alpha, which the PIL back end's rules do not cover; convert it to RGB")
    if size[0] * size[1] > options.max_pixels:
        with NamingErrors(name):
            check_size(*size, options.max_pixels)
    origin = Origin(number, name, size, reading.like, options.max_pixels)
    return Opened(Picture(origin, size, 3 if reading.converts else channels, floats), pixels)


def _resolved(image: Any, name: str, paths: bool) -> Source:
    if isinstance(image, DecodeError):  # a null
        raise DecodeError(name, image.cause)
    if not paths and not (isinstance(image, str) and image[:5].lower() == "data:"):
        refuse_path(image, name)
    try:
        source = resolve(image, name=(name := named(name, image)))
    except DecodeError as error:
        raise DecodeError(name, error.cause) from None
    if not paths:  # it only looked like a data URL
        refuse_path(source.content, name)
    return source


def named(place: str, source: Any) -> str:
    return place if (own := source_name(source)).startswith("<") else f"{place} ({own})"


def _of_bytes(data: bytes, name: str, options: ReadOptions) -> _Header:
    file = None if options.page or options.containers is not None else _core.open_codec(data)
    if file and file.orientation:  # which is 0 where Python has to read the metadata
        return _Header(data, _size(file, options))
    with NamingErrors(name):
        return _Header(data, _size(encoded.open_data(data, options), options))


def _size(file: Any, options: ReadOptions) -> Size:
    return upright_size(file.height, file.width, file.orientation if options.orient else 1)


def _of_array(array: Array, name: str, reading: Reading) -> _Header:
    """As in transformers, a first axis of 1, 3 or 4 is the channels unless the caller says otherwise."""
    options, layout = reading.options, reading.input_data_format
    if array.dtype.type not in (np.uint8, np.float32) and options.value_range is None:
        raise TypeError(f"{name} must be uint8 or float32, got {array.dtype}; convert it, or pass value_range=")
    first = array.ndim == 3 and (layout == "channels_first" if layout else len(array) in _CHANNEL_COUNTS)
    pixels = checks.image(name, array.transpose(1, 2, 0) if first else array)
    size, channels, floats = pixels.shape[:2], pixels.shape[2], pixels.dtype != np.uint8
    if channels not in _CHANNEL_COUNTS:
        raise ValueError(f"{name} must have 1, 3 or 4 channels, first or last; got {checks.shown(array)}")
    if options.value_range or (channels == 4 and options.background != "auto"):
        return _Header(lambda: _read(Source(pixels, name), options), size, 3, floats and not options.value_range)
    source = functools.partial(_on_white, pixels, name) if reading.converts and channels == 4 else decoded(pixels)
    return _Header(source, size, channels, floats)


def _of_pillow_image(source: Source, reading: Reading) -> _Header:
    """Without conversion, transformers takes the bands as they are, and a palette's indices for grey."""
    (image, name), options = source, reading.options
    if options.changes_values or (options.background != "auto" and image.has_transparency_data):
        return _Header(lambda: _read(source, options), image.size[::-1])
    if not reading.converts and (image.mode == "1" or is_deep(image)):
        raise ValueError(f"{name} has mode {image.mode!r}, which this processor keeps; pass do_convert_rgb=True")
    channels = 3 if reading.converts else len(image.getbands())
    return _Header(lambda: _pillow_pixels(source, reading), image.size[::-1], channels)


def refuse_path(source: Any, name: str) -> None:
    if is_hub_image(source):  # as in `resolve`, either entry may hold any kind of source
        refuse_path(source.get("path") if source.get("bytes") is None else source["bytes"], name)
    elif isinstance(source, str | os.PathLike | FileRange):
        raise DecodeError(name, "it is text or a path, which paths=False never opens; pass the file's bytes")


def explained(error: _Error) -> _Error:
    """An error about an input, with the input's index, and with only the advice that a Processor can follow."""
    if isinstance(error, DecodeError | MissingOptionError):
        error.cause = re.sub(r"; [^;]*'native'[^;]*", "", error.cause.replace("max_pixels=", "pixel_limit="))
        error.args = error.name, error.cause
    if isinstance(error, DecodeError):
        error.index = int(place[1]) if (place := re.match(r"(?:images|videos)\[(\d+)]", error.name)) else None
    return error


def explaining(function: Callable[_P, _T]) -> Callable[_P, _T]:
    @functools.wraps(function)
    def call(*args: _P.args, **kwargs: _P.kwargs) -> _T:
        try:
            return function(*args, **kwargs)
        except ValueError as error:
            explained(error)
            raise

    return call


@functools.lru_cache(maxsize=8)
def for_files(options: ReadOptions) -> ReadOptions:
    """transformers' decoders drop alpha."""
    return dataclasses.replace(options, background=None) if options.background == "auto" else options


def listed(images: Any) -> tuple[list[Any], list[int] | None]:
    """All the images, and how many each prompt has if there is a list for each."""
    if (rows := as_rows(images)) is not images or _is_batch(images):
        images = list(rows)
    if not isinstance(images, list | tuple):
        return [images], None
    groups = [isinstance(each, list | tuple) or _is_batch(each) for each in images]
    if any(groups) and not all(groups):
        raise TypeError(f"images must be one image, a list, or a list for each prompt; got {checks.shown(images)}")
    flat = [image for group in images for image in group] if any(groups) else list(images)
    if not flat:
        raise ValueError(f"images must hold at least one image, got {checks.shown(images)}")
    return flat, [len(group) for group in images] if any(groups) else None


def _is_batch(value: Any) -> bool:
    return getattr(value, "ndim", None) == 4


def _read(source: Source, options: ReadOptions) -> Array:
    """Pixels in memory, by pixfeed's own rules. As in transformers, they are not turned upright."""
    return open_source(source, dataclasses.replace(options, orient=False, page=None)).pixels("RGB")


def _pillow_pixels(source: Source, reading: Reading) -> Array:
    if reading.converts and source.content.has_transparency_data and not is_deep(source.content):
        return _read(source, reading.options)
    with NamingErrors(source.name):
        image = PillowImage(source.content).loaded()
        if is_deep(image) and not 0 <= (values := np.asarray(image)).min() <= values.max() <= 255:
            raise NeedsOption(
                f"its values run from {values.min()} to {values.max()}, which transformers would clip to 0..255; "
                "value_range=(low, high) says which values are black and white"
            )
        return as_array(image.convert("RGB") if reading.converts and image.mode not in ("RGB", "L") else image)


def is_deep(image: Any) -> bool:
    return bool(image.mode in ("I", "F") or image.mode.startswith("I;"))


def _on_white(pixels: Array, name: str) -> Array:
    """RGBA as RGB. The torchvision back end composites arrays in float32, which rounds unlike Pillow."""
    if pixels.dtype != np.uint8 and (pixels.min() < 0 or pixels.max() > 1):
        raise ValueError(f"{name} is float RGBA, whose values must be on 0..1")
    unit = pixels * np.float32(1 / 255) if pixels.dtype == np.uint8 else pixels
    blended: Array = unit[:, :, :3] * unit[:, :, 3:] + (1 - unit[:, :, 3:])
    return (blended * np.float32(256 - 1e-3)).astype(np.uint8) if pixels.dtype == np.uint8 else blended
