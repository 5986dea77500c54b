"""An opened picture: its size at once, its pixels on request."""

import traceback
from types import TracebackType
from typing import Any

import numpy as np

from pixfeed._util import checks
from pixfeed._util.checks import Array
from pixfeed.errors import DecodeError
from pixfeed.io import encoded
from pixfeed.io.failures import MissingOptionError, Unreadable, blames_the_file, decode_error
from pixfeed.io.options import ReadOptions
from pixfeed.io.pixels.convert import to_grey, upright, upright_size, without_alpha
from pixfeed.io.pixels.eight_bits import eight_bit_colours
from pixfeed.io.pixels.in_memory import ArrayImage, PillowImage, band_array, image_array
from pixfeed.io.pixels.stored import StoredImage, check_is_first_page, check_size
from pixfeed.io.sources.file_range import FileRange
from pixfeed.io.sources.source import Source, SourceLike, resolve
from pixfeed.io.sources.yuv import frame_rgb, frame_size, is_frame


class OpenImage:
    """A source whose header has been read and has passed the limits."""

    name: str
    height: int  # upright, as pixels() returns it
    width: int
    bands: int  # of pixels("native")
    dtype: np.dtype[Any]  # likewise. A TIFF or a Pillow image may have any integer or float type
    keeps_depth = False  # True for an array, whose colours stay in its dtype unless there is a `value_range`
    reducible: bool = False  # a JPEG that can be decoded at 1/2, 1/4 or 1/8 scale
    orientation: int = 1  # the EXIF orientation that pixels() applies
    exif_orientation: int = 1  # the file's, whether or not it is applied
    _options: ReadOptions

    def pixels(self, mode: str, reduce: int = 1) -> Array:
        """Upright (height, width, channels) in mode "RGB", "L" or "native", with any strides, perhaps the caller's own.

        A grey image may keep its one channel in mode "RGB". Files give uint8, and arrays keep their dtype unless there
        is a `value_range`. "native" gives what `read` does, but YCbCr as RGB. In the other modes a `reduce` of
        2, 4 or 8, for a `reducible` image only, divides the sides and rounds them up.
        """
        if mode == "native":
            self._options.check_keeps_samples(mode)
            return upright(self._samples(), self.orientation)
        pixels = self._colours(reduce)
        if pixels.shape[2] % 2 == 0:
            with NamingErrors(self.name):
                pixels = without_alpha(pixels, self._options.background_colour)
        return upright(to_grey(pixels) if mode == "L" else pixels, self.orientation)

    def _colours(self, reduce: int) -> Array:
        raise NotImplementedError

    def _samples(self) -> Array:
        raise NotImplementedError


class _OpenArray(OpenImage):
    name, keeps_depth = "<ndarray>", True

    def __init__(self, source: Array, options: ReadOptions, source_channels: str) -> None:
        self._source, self._options, self._source_channels = source, options, source_channels
        self.height, self.width, self.bands = checks.image("source", source).shape
        self.dtype = np.dtype(np.float32) if source.dtype.kind == "f" else source.dtype.newbyteorder("=")

    def _colours(self, reduce: int) -> Array:
        has_range = self._options.value_range is not None
        pixels = image_array(self._source, self._source_channels, any_integer=has_range)
        return eight_bit_colours(ArrayImage(pixels), self._options) if has_range else pixels

    def _samples(self) -> Array:
        return band_array(self._source, self._source_channels)


class _OpenStored(OpenImage):
    def __init__(self, name: str, stored: StoredImage, options: ReadOptions) -> None:
        self.name, self._stored, self._options = name, stored, options
        self.bands, self.dtype = stored.bands, stored.dtype
        self.reducible = stored.reducible and not (options.color and stored.pixel_format.startswith("CMYK"))
        self.exif_orientation = stored.orientation
        self.orientation = stored.orientation if options.orient else 1
        self.height, self.width = upright_size(stored.height, stored.width, self.orientation)

    def _colours(self, reduce: int) -> Array:
        with NamingErrors(self.name):
            return eight_bit_colours(self._stored, self._options, reduce)

    def _samples(self) -> Array:
        with NamingErrors(self.name):
            converts = self._stored.pixel_format.startswith("YCbCr") and not self._options.ycbcr
            return self._stored.rgb_samples() if converts else self._stored.samples()


class NamingErrors:
    """Turns whatever a bad file raises inside the block into a DecodeError that names it. Other errors pass."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __enter__(self) -> None:
        pass

    def __exit__(self, _kind: object, error: BaseException | None, trace: TracebackType | None) -> None:
        if error is None or isinstance(error, DecodeError | MissingOptionError):
            return
        if blames_the_file(error):
            traceback.clear_frames(trace)  # a caller who keeps the error must not keep the decoder's buffers
            raise decode_error(self._name, error) from (None if isinstance(error, Unreadable | OSError) else error)
        if isinstance(error, Exception):
            error.add_note(f"while reading {self._name[:300]}")


def open_source(source: SourceLike, options: ReadOptions, source_channels: str = "RGB") -> OpenImage:
    """Read the header and apply the limits. `source_channels` concerns arrays only."""
    if source_channels != "RGB":
        check_source_channels(source_channels)
    content, name = source = resolve(source)
    if is_frame(content):
        content, source_channels = frame_pixels(source, options), "RGB"
    if not isinstance(content, np.ndarray):
        return _OpenStored(name, open_stored(source, options), options)
    image = _OpenArray(content, options, source_channels)
    image.name = name
    if image.height * image.width > options.max_pixels or options.page:
        with NamingErrors(name):
            check_size(image.height, image.width, options.max_pixels)
            check_is_first_page(options.page)
    return image


def frame_pixels(frame: Source, options: ReadOptions) -> Array:
    """A video or camera frame as RGB, once it has passed the limits."""
    with NamingErrors(frame.name):
        check_size(*frame_size(frame.content), options.max_pixels)
        return frame_rgb(frame.content, options.orient)


def open_stored(source: Source, options: ReadOptions) -> StoredImage:
    """The reader for any source but an array, past the limits and ready to decode."""
    with NamingErrors(source.name):
        if source.is_encoded:
            return encoded.open_data(encoded_bytes(source, options), options)
        check_size(source.content.height, source.content.width, options.max_pixels)
        check_is_first_page(options.page)
        return PillowImage(source.content)


def encoded_bytes(source: Source, options: ReadOptions) -> bytes:
    with NamingErrors(source.name):
        return source.content.load() if isinstance(source.content, FileRange) else encoded.load(source.content, options)


def check_source_channels(source_channels: str) -> None:
    checks.choice("source_channels", source_channels, ("RGB", "BGR"))
