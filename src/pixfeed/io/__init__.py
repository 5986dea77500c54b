"""Reading and writing image files."""

from pixfeed.io.pixel_format import PixelFormat
from pixfeed.io.reading import ImageInfo, info, read
from pixfeed.io.writing import write

__all__ = ["ImageInfo", "PixelFormat", "info", "read", "write"]
