"""A call's images, as transformers sees them: how they are listed, and what becomes of their channels."""

import contextlib
import dataclasses
import functools
import os
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeVar

import numpy as np

from pixfeed._util import checks
from pixfeed._util.checks import Array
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
from pixfeed.io.sources.source import Source, is_hub_image, resolve, source_name
from pixfeed.io.sources.yuv import frame_size, is_frame
from pixfeed.processors.pictures import Origin, Picture

_Error = TypeVar("_Error", bound=Exception)

_CHANNEL_COUNTS = (1, 3, 4)


class Reading(NamedTuple):
    converts: bool  # to RGB
    like: str
    input_data_format: str | None
    options: ReadOptions  # whose background "auto" stands for transformers' rules
    paths: bool


class Opened(NamedTuple):
    """`source` is a file's bytes, or gives (height, width, channels) or a video frame."""

    picture: Picture
    source: bytes | Callable[[], Any]
    turn: tuple[int, ...] = ()  # sources are run in this order, and then in that of their numbers

    def renumbered(self, number: int) -> "Opened":
        return self._replace(picture=self.picture._replace(origin=self.picture.origin._replace(number=number)))


def opened(number: int, image: Any, reading: Reading, header_only: bool = False, name: str = "") -> Opened:
    """Reads no pixel."""
    name, options = name or f"images[{number}]", reading.options
    if isinstance(image, DecodeError):  # a null
        raise DecodeError(name, image.cause)
    if not reading.paths and not (isinstance(image, str) and image[:5].lower() == "data:"):
        refuse_path(image, name)
    name = name if (own := source_name(image)).startswith("<") else f"{name} ({own})"
    try:
        image = (resolved := resolve(image, name=name)).content
    except DecodeError as error:
        raise DecodeError(name, error.cause) from None
    if not reading.paths:  # it only looked like a data URL
        refuse_path(image, name)
    source: bytes | Callable[[], Any]
    channels, floats = 3, False
    if is_frame(image):
        size, source = frame_size(image, options.orient), lambda: image
    elif resolved.is_encoded:
        source = b"" if header_only and not isinstance(image, FileRange) else encoded_bytes(resolved, options)
        with NamingErrors(name):
            if header_only:
                stored = encoded.read_header(source or image, options.page, options.containers)
            else:
                stored = encoded.open_data(source, options)
        size = upright_size(stored.height, stored.width, stored.orientation if options.orient else 1)
    elif isinstance(image, np.ndarray):
        pixels = _channels_last(image, name, reading.input_data_format, options.value_range is not None)
        size, channels, floats = pixels.shape[:2], pixels.shape[2], pixels.dtype != np.uint8
        source = functools.partial(_on_white, pixels, name) if reading.converts and channels == 4 else lambda: pixels
        if options.value_range or (channels == 4 and options.background != "auto"):
            channels, floats = 3, floats and not options.value_range
            source = functools.partial(_read, resolved._replace(content=pixels), options)
    else:
        size, has_background = (image.height, image.width), image.has_transparency_data and options.background != "auto"
        if options.changes_values or has_background:
            source = functools.partial(_read, resolved, options)
        else:
            channels = _pillow_channels(image, name, reading.converts)
            source = functools.partial(_pillow_pixels, resolved, reading)
    if (floats or channels % 2 == 0) and reading.like != "torch":
        raise ValueError(f"{name} has floats or alpha, which the PIL back end's rules do not cover; convert it to RGB")
    if size[0] * size[1] > options.max_pixels:
        with NamingErrors(name):
            check_size(*size, options.max_pixels)
    origin = Origin(number, name, size, reading.like, options.max_pixels)
    return Opened(Picture(origin, size, 3 if reading.converts else channels, floats), source)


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


@contextlib.contextmanager
def explaining() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        explained(error)
        raise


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


def _pillow_channels(image: Any, name: str, converts: bool) -> int:
    """Without conversion, transformers takes the bands as they are, and a palette's indices for grey."""
    if converts:
        return 3
    if image.mode == "1" or is_deep(image):
        raise ValueError(f"{name} has mode {image.mode!r}, which this processor keeps; pass do_convert_rgb=True")
    return len(image.getbands())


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


def _channels_last(array: Array, name: str, input_data_format: str | None, has_range: bool) -> Array:
    """A view. As in transformers, a first axis of 1, 3 or 4 is the channels unless the caller says otherwise."""
    if array.dtype.name not in ("uint8", "float32") and not has_range:
        raise TypeError(f"{name} must be uint8 or float32, got {array.dtype}; convert it, or pass value_range=")
    first = input_data_format == "channels_first" if input_data_format else array.shape[:1] in zip(_CHANNEL_COUNTS)
    pixels = checks.image(name, array.transpose(1, 2, 0) if first and array.ndim == 3 else array)
    if pixels.shape[2] not in _CHANNEL_COUNTS:
        raise ValueError(f"{name} must have 1, 3 or 4 channels, first or last; got {checks.shown(array)}")
    return pixels


def _on_white(pixels: Array, name: str) -> Array:
    """RGBA as RGB. The torchvision back end composites arrays in float32, which rounds unlike Pillow."""
    if pixels.dtype != np.uint8 and (pixels.min() < 0 or pixels.max() > 1):
        raise ValueError(f"{name} is float RGBA, whose values must be on 0..1")
    unit = pixels * np.float32(1 / 255) if pixels.dtype == np.uint8 else pixels
    blended: Array = unit[:, :, :3] * unit[:, :, 3:] + (1 - unit[:, :, 3:])
    return (blended * np.float32(256 - 1e-3)).astype(np.uint8) if pixels.dtype == np.uint8 else blended
