"""Names for the samples that a file stores."""

from enum import StrEnum

from pixfeed._util.pickling import public

__all__ = ["PixelFormat"]


@public()
class PixelFormat(StrEnum):
    """The channels that an image stores, then the bits in each, or F for floating point. Y is grey and A is alpha.

    Samples of 10 to 16 bits come as uint16 and keep their stored range: 0 to 4095 for 12 bits.
    A TIFF or an array may hold further bands after these channels; `ImageInfo.bands` counts them all.
    """

    Y8 = "Y8"
    Y10 = "Y10"
    Y12 = "Y12"
    Y14 = "Y14"
    Y16 = "Y16"
    Y32 = "Y32"
    YF = "YF"
    YA8 = "YA8"
    YA10 = "YA10"
    YA12 = "YA12"
    YA16 = "YA16"
    YA32 = "YA32"
    YAF = "YAF"
    RGB8 = "RGB8"
    RGB10 = "RGB10"
    RGB12 = "RGB12"
    RGB14 = "RGB14"
    RGB16 = "RGB16"
    RGB32 = "RGB32"
    RGBF = "RGBF"
    RGBA8 = "RGBA8"
    RGBA10 = "RGBA10"
    RGBA12 = "RGBA12"
    RGBA16 = "RGBA16"
    RGBA32 = "RGBA32"
    RGBAF = "RGBAF"
    YCbCr8 = "YCbCr8"
    YCbCr12 = "YCbCr12"
    CMYK8 = "CMYK8"
    CMYK12 = "CMYK12"
    CMYK16 = "CMYK16"
    CMYKA8 = "CMYKA8"
    CMYKA16 = "CMYKA16"
    LAB8 = "LAB8"


LAYOUTS = {1: "Y", 2: "YA", 3: "RGB", 4: "RGBA"}


def layout_of(pixel_format: PixelFormat) -> str:
    return pixel_format.rstrip("0123456789F")


def channels_of(pixel_format: PixelFormat) -> int:
    return sum(map(str.isupper, layout_of(pixel_format)))


def bits_of(pixel_format: PixelFormat) -> int | None:
    """None for floating point."""
    depth = pixel_format.removeprefix(layout_of(pixel_format))
    return None if depth == "F" else int(depth)
