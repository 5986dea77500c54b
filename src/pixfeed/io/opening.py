"""An opened picture: its size at once, its pixels on request."""

import numpy as np

from pixfeed._util import checks
from pixfeed._util.checks import Array
from pixfeed.io import encoded
from pixfeed.io.failures import NamingErrors
from pixfeed.io.options import ReadOptions
from pixfeed.io.pixels.convert import to_grey, upright, upright_size, without_alpha
from pixfeed.io.pixels.eight_bits import eight_bit_colours
from pixfeed.io.pixels.in_memory import ArrayImage, PillowImage, band_array, image_array
from pixfeed.io.pixels.stored import StoredImage, check_is_first_page, check_size
from pixfeed.io.sources.file_range import FileRange
from pixfeed.io.sources.source import Source, SourceLike, resolve
from pixfeed.io.sources.yuv import frame_rgb, frame_size, is_frame


class OpenImage:
    """A source whose header has been read and has passed the limits.

    `height` and `width` are upright. `bands` and `dtype` are those of pixels("native"), where a TIFF or a Pillow
    image may have any integer or float type.
    """

    reducible = False  # a JPEG that can be decoded at 1/2, 1/4 or 1/8 scale
    orientation = 1  # the EXIF orientation that pixels() applies
    exif_orientation = 1  # the file's, whether or not it is applied

    def __init__(self, name: str, content: Array | StoredImage, options: ReadOptions, source_channels: str) -> None:
        self.name, self._content, self._options, self._source_channels = name, content, options, source_channels
        # An array's colours stay in its dtype unless there is a `value_range`.
        self.keeps_depth = isinstance(content, np.ndarray)
        if isinstance(content, np.ndarray):
            self.height, self.width, self.bands = checks.image("source", content).shape
            self.dtype = np.dtype(np.float32) if content.dtype.kind == "f" else content.dtype.newbyteorder("=")
            return
        self.bands, self.dtype, self.exif_orientation = content.bands, content.dtype, content.orientation
        self.reducible = content.reducible and not (options.color and content.pixel_format.startswith("CMYK"))
        self.orientation = content.orientation if options.orient else 1
        self.height, self.width = upright_size(content.height, content.width, self.orientation)

    def stored(self, mode: str) -> StoredImage:
        """The reader. An array that `mode` cannot take is the caller's mistake, so call it outside NamingErrors."""
        if not isinstance(self._content, np.ndarray):
            return self._content
        if mode == "native":
            return ArrayImage(band_array(self._content, self._source_channels))
        has_range = self._options.value_range is not None
        return ArrayImage(image_array(self._content, self._source_channels, any_integer=has_range))

    def pixels(self, mode: str, reduce: int = 1) -> Array:
        """Upright (height, width, channels) in mode "RGB", "L" or "native", with any strides, perhaps the caller's own.

        A grey image may keep its one channel in mode "RGB". Files give uint8, and arrays keep their dtype unless there
        is a `value_range`. "native" gives what `read` does, but YCbCr as RGB. In the other modes a `reduce` of
        2, 4 or 8, for a `reducible` image only, divides the sides and rounds them up.
        """
        options = self._options
        if mode == "native":
            options.check_keeps_samples(mode)
        stored = self.stored(mode)
        with NamingErrors(self.name):
            if mode == "native":
                converts = stored.pixel_format.startswith("YCbCr") and not options.ycbcr
                return upright(stored.rgb_samples() if converts else stored.samples(), self.orientation)
            is_kept = self.keeps_depth and options.value_range is None
            pixels = stored.samples() if is_kept else eight_bit_colours(stored, options, reduce)
            pixels = without_alpha(pixels, options.background_colour)
        return upright(to_grey(pixels) if mode == "L" else pixels, self.orientation)


def open_source(source: SourceLike, options: ReadOptions, source_channels: str = "RGB") -> OpenImage:
    """Read the header and apply the limits. `source_channels` concerns arrays only."""
    if source_channels != "RGB":
        check_source_channels(source_channels)
    content, name = source = resolve(source)
    if is_frame(content):
        with NamingErrors(name):
            check_size(*frame_size(content), options.max_pixels)
            content, source_channels = frame_rgb(content, options.orient), "RGB"
    if not isinstance(content, np.ndarray):
        return OpenImage(name, open_stored(source, options), options, source_channels)
    image = OpenImage(name, content, options, source_channels)
    if image.height * image.width > options.max_pixels or options.page:
        with NamingErrors(name):
            check_size(image.height, image.width, options.max_pixels)
            check_is_first_page(options.page)
    return image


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
