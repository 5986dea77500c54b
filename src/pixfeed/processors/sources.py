"""A call's images, as transformers sees them: how they are listed, and what becomes of their channels."""

import functools
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from pixfeed._util import checks
from pixfeed._util.checks import Array
from pixfeed.io import encoded
from pixfeed.io.convert import upright_size
from pixfeed.io.in_memory import PillowImage
from pixfeed.io.opening import NamingErrors
from pixfeed.io.options import ReadOptions
from pixfeed.io.source import resolve
from pixfeed.io.stored import check_size
from pixfeed.io.yuv import frame_size, is_frame
from pixfeed.processors.pictures import Origin, Picture

_CHANNEL_COUNTS = (1, 3, 4)


class Reading(NamedTuple):
    converts: bool  # to RGB
    like: str
    input_data_format: str | None
    pixel_limit: int


class Opened(NamedTuple):
    """`source` is a file's bytes, or gives (height, width, channels) or a video frame."""

    picture: Picture
    source: bytes | Callable[[], Any]
    turn: tuple[int, ...] = ()  # sources are run in this order, and then in that of their numbers


def opened(number: int, image: Any, reading: Reading, header_only: bool, name: str = "") -> Opened:
    """Reads no pixel."""
    name = name or f"images[{number}]"
    image, own = resolved = resolve(image)
    name = name if own.startswith("<") else f"{name} ({own})"
    source: bytes | Callable[[], Any]
    if isinstance(image, np.ndarray):
        pixels = _channels_last(image, name, reading.input_data_format)
        (height, width, channels), floats = pixels.shape, pixels.dtype != np.uint8
        source = functools.partial(_on_white, pixels, name) if reading.converts and channels == 4 else lambda: pixels
        is_usual = channels != 4 and not floats
    elif is_frame(image):
        (height, width), channels, floats, is_usual, source = frame_size(image), 3, False, True, lambda: image
    elif resolved.is_encoded:
        options = read_options(reading.pixel_limit)
        with NamingErrors(name):
            source = b"" if header_only else encoded.load(image, options)
            stored = encoded.read_header(image) if header_only else encoded.open_data(source, options)
        (height, width), channels, floats, is_usual = (
            upright_size(stored.height, stored.width, stored.orientation),
            3,
            False,
            True,
        )
    else:
        (width, height), channels, floats = image.size, _pillow_channels(image, name, reading.converts), False
        source, is_usual = functools.partial(_pillow_pixels, image, name, reading.converts), channels % 2 == 1
    if not (is_usual or reading.like == "torch"):
        raise ValueError(
            f"{name} has floats or alpha, which pixfeed does not take with the PIL back end; convert it to RGB"
        )
    if height * width > reading.pixel_limit:
        with NamingErrors(name):
            check_size(height, width, reading.pixel_limit)
    origin = Origin(number, name, (height, width), reading.like, reading.pixel_limit)
    return Opened(Picture(origin, origin.size, 3 if reading.converts else channels, floats), source)


@functools.lru_cache(maxsize=8)
def read_options(pixel_limit: int) -> ReadOptions:
    return ReadOptions(background=None, max_pixels=pixel_limit)


def listed(images: Any) -> tuple[list[Any], list[int] | None]:
    """All the images, and how many each prompt has if there is a list for each."""
    if _is_batch(images):
        images = list(images)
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


def is_array(image: Any) -> bool:
    return isinstance(image, (np.ndarray, getattr(sys.modules.get("torch"), "Tensor", ())))


def _pillow_channels(image: Any, name: str, converts: bool) -> int:
    """Without conversion, transformers takes the bands as they are, and a palette's indices for grey."""
    if converts:
        return 3
    if image.mode in ("1", "I", "F") or image.mode.startswith("I;"):
        raise ValueError(
            f"{name} has mode {image.mode!r}, and this processor does not convert; pass do_convert_rgb=True"
        )
    return len(image.getbands())


def _pillow_pixels(image: Any, name: str, converts: bool) -> Array:
    from PIL import Image

    with NamingErrors(name):
        image = PillowImage(image).loaded()
        if converts and ("A" in image.getbands() or image.info.get("transparency") is not None):
            image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
            return np.asarray(image)[:, :, :3]
        if converts and image.mode not in ("RGB", "L"):
            image = image.convert("RGB")
        return np.asarray(image).reshape(image.height, image.width, -1)


def _channels_last(array: Array, name: str, input_data_format: str | None) -> Array:
    """A view. As in transformers, a first axis of 1, 3 or 4 is the channels unless the caller says otherwise."""
    if array.dtype.name not in ("uint8", "float32"):
        raise TypeError(f"{name} must be uint8 or float32, got {array.dtype}; convert it first")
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
