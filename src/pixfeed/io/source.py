"""Any source as the pipeline sees it: its size at once, its pixels on request."""

import io
import os
import sys
import traceback
import warnings
from collections.abc import Mapping
from types import TracebackType
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias, Union

import numpy as np

from pixfeed import _checks
from pixfeed._checks import Array
from pixfeed._tensors import as_array, widened
from pixfeed.errors import DecodeError, DecodeWarning
from pixfeed.io import encoded
from pixfeed.io.convert import to_grey, without_alpha
from pixfeed.io.eight_bits import eight_bit_colours
from pixfeed.io.failures import DATA_ERRORS, Unreadable, decode_error
from pixfeed.io.in_memory import ArrayImage, PillowImage, band_array, image_array
from pixfeed.io.options import ReadOptions
from pixfeed.io.orientation import upright, upright_size
from pixfeed.io.stored import StoredImage, check_size

if TYPE_CHECKING:
    from PIL import Image

__all__ = ["OpenImage", "ReadOptions", "Source", "open_source", "source_name"]


class Readable(Protocol):
    def read(self, size: int = ..., /) -> bytes: ...


class Tensor(Protocol):
    def __dlpack__(self, *args: Any, **options: Any) -> Any: ...


Source: TypeAlias = Union[
    str, os.PathLike[str], bytes, bytearray, memoryview, Readable, Array, Tensor, Mapping[str, Any], "Image.Image"
]

_BYTES_OR_PATH = (bytes, str, os.PathLike, bytearray, memoryview)


class OpenImage:
    """A source whose header has been read and has passed the limits."""

    name: str
    height: int  # upright, as pixels() returns it
    width: int
    bands: int  # of pixels("native")
    dtype: np.dtype[Any]  # likewise. A TIFF or a Pillow image may have any integer or float type
    reducible: bool = False  # a JPEG that can be decoded at 1/2, 1/4 or 1/8 scale
    orientation: int = 1  # the EXIF orientation that pixels() applies
    _options: ReadOptions

    def pixels(self, mode: str, reduce: int = 1) -> Array:
        """Upright (height, width, channels) in mode "RGB", "L" or "native", with any strides, perhaps the caller's own.

        A grey image may keep its one channel in mode "RGB". Files give uint8, and arrays keep their dtype unless there
        is a `value_range`. "native" gives what `read` does. In the other modes a `reduce` of 2, 4 or 8, for a
        `reducible` image only, divides the sides and rounds them up.
        """
        if mode == "native":
            self._options.check_keeps_samples(mode)
            return upright(self._samples(), self.orientation)
        pixels = without_alpha(self._colours(reduce), self._options.background)
        return upright(to_grey(pixels) if mode == "L" else pixels, self.orientation)

    def _colours(self, reduce: int) -> Array:
        raise NotImplementedError

    def _samples(self) -> Array:
        raise NotImplementedError


class _OpenArray(OpenImage):
    name = "<ndarray>"

    def __init__(self, source: Array, options: ReadOptions, source_channels: str) -> None:
        self._source, self._options, self._source_channels = source, options, source_channels
        self.height, self.width, self.bands = _checks.image("source", source).shape
        self.dtype = np.dtype(np.float32) if source.dtype.kind == "f" else source.dtype.newbyteorder("=")

    def _colours(self, reduce: int) -> Array:
        alpha, has_range = self._options.background is not None, self._options.value_range is not None
        pixels = image_array(self._source, self._source_channels, alpha, any_integer=has_range)
        return eight_bit_colours(ArrayImage(pixels), self._options, alpha) if has_range else pixels

    def _samples(self) -> Array:
        return band_array(self._source, self._source_channels)


class _OpenStored(OpenImage):
    def __init__(self, name: str, stored: StoredImage, options: ReadOptions) -> None:
        self.name, self._stored, self._options = name, stored, options
        self.bands, self.dtype = stored.bands, stored.dtype
        self.reducible = stored.reducible and not (options.color and stored.pixel_format.startswith("CMYK"))
        self.orientation = stored.orientation if options.orient else 1
        self.height, self.width = upright_size(stored.height, stored.width, self.orientation)

    def _colours(self, reduce: int) -> Array:
        with NamingErrors(self.name):
            pixels = eight_bit_colours(self._stored, self._options, self._options.background is not None, reduce)
        issue_warnings(self.name, self._stored)
        return pixels

    def _samples(self) -> Array:
        with NamingErrors(self.name):
            samples = self._stored.samples()
        issue_warnings(self.name, self._stored)
        return samples


def issue_warnings(name: str, stored: StoredImage) -> None:
    causes = dict.fromkeys(stored.warnings)
    stored.warnings.clear()
    for cause in causes:
        warnings.warn(f"{name}: {cause}", DecodeWarning, stacklevel=3)


class NamingErrors:
    """Turns whatever a bad file raises inside the block into a DecodeError that names it. Other errors pass."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __enter__(self) -> None:
        pass

    def __exit__(self, _kind: object, error: BaseException | None, trace: TracebackType | None) -> None:
        if isinstance(error, DATA_ERRORS) and not isinstance(error, DecodeError):
            traceback.clear_frames(trace)  # a caller who keeps the error must not keep the decoder's buffers
            raise decode_error(self._name, error) from (None if isinstance(error, Unreadable | OSError) else error)
        if isinstance(error, Exception) and not isinstance(error, DecodeError):
            error.add_note(f"while reading {self._name[:300]}")


def is_hub_image(source: Any) -> bool:
    """Whether it is a Hugging Face image that is not decoded."""
    return isinstance(source, Mapping) and ("bytes" in source or "path" in source)


def unwrapped(source: Any, source_layout: str = "HWC") -> Any:
    """A tensor as an array with its channels last, and a Hugging Face image as its bytes or its path."""
    channels_first = _checks.choice("source_layout", source_layout, ("HWC", "CHW")) == "CHW"
    if is_hub_image(source):
        return source.get("path") if source.get("bytes") is None else source["bytes"]
    if not isinstance(source := as_array("source", source), np.ndarray):
        return source
    return widened(source.transpose(1, 2, 0) if channels_first and source.ndim == 3 else source)


def source_name(source: Any) -> str:
    """What to call a source in an error."""
    if isinstance(source, bytes):
        return "<bytes>"
    if isinstance(source, str):
        return source
    if isinstance(source, os.PathLike):
        return os.fsdecode(source)
    if is_hub_image(source):
        return source_name(source.get("path") or b"")
    for attribute in ["name"] if isinstance(source, io.IOBase) else ["filename", "name"]:
        name = getattr(source, attribute, None)
        if name and isinstance(name, str | bytes | os.PathLike):
            return os.fsdecode(name)
    return f"<{type(source).__name__}>"


def open_source(source: Source, options: ReadOptions, source_channels: str = "RGB", name: str = "") -> OpenImage:
    """Read the header and apply the limits. `source_channels` concerns arrays only. `name` replaces the source's."""
    if source_channels != "RGB":
        check_source_channels(source_channels)
    if isinstance(source, np.ndarray):
        image = _OpenArray(source, options, source_channels)
        image.name = name or image.name
        if image.height * image.width > options.max_pixels:
            with NamingErrors(image.name):
                check_size(image.height, image.width, options.max_pixels)
        return image
    name = name or source_name(source)
    return _OpenStored(name, open_stored(source, name, options), options)


def open_stored(source: Any, name: str, options: ReadOptions) -> StoredImage:
    """The reader for any source but an array, past the limits and ready to decode."""
    is_encoded = check_kind(source)
    with NamingErrors(name):
        if is_encoded:
            return encoded.open_data(encoded.load(source, options), options)
        check_size(source.height, source.width, options.max_pixels)
        return PillowImage(source)


def check_source_channels(source_channels: str) -> None:
    _checks.choice("source_channels", source_channels, ("RGB", "BGR"))


def check_kind(source: Any) -> bool:
    """True for an encoded source and False for a Pillow image. Anything else is the caller's mistake."""
    if isinstance(source, _BYTES_OR_PATH):
        return True
    is_picture = isinstance(source, getattr(sys.modules.get("PIL.Image"), "Image", ()))
    if is_picture:
        if 0 in source.size:
            raise ValueError(f"source must not be empty, got a Pillow image of size {source.size}")
        return False
    if isinstance(source, io.TextIOBase):
        raise TypeError(f"source must be opened in binary mode ('rb'), got the text file {source_name(source)}")
    if getattr(source, "closed", False) is True:
        raise ValueError(f"source must be open, got the closed file {source_name(source)}")
    if not callable(getattr(source, "read", None)):
        raise TypeError(
            "source must be a path, encoded bytes, a binary file object, a NumPy array or a Pillow image "
            f"(or a CPU tensor, or a dict with 'bytes' or 'path'), got {type(source).__name__}"
        )
    return True
