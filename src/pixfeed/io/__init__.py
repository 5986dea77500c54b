"""Reading and writing image files."""

from pixfeed.io.pixel_format import PixelFormat
from pixfeed.io.reading import ImageInfo, info, read
from pixfeed.io.writing import encode, write

__all__ = ["ImageInfo", "PixelFormat", "encode", "info", "read", "write"]
