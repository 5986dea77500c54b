from .pixels.pixel_format import PixelFormat
from .quick_read import read
from .reading import ImageInfo, info
from .writing import encode, write

__all__ = ["ImageInfo", "PixelFormat", "encode", "info", "read", "write"]
