from .pixels.pixel_format import PixelFormat
from .reading import ImageInfo, info, read
from .writing import encode, write

__all__ = ["ImageInfo", "PixelFormat", "encode", "info", "read", "write"]
