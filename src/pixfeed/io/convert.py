"""From stored samples to the modes that callers ask for. 8-bit results equal Pillow's."""

import numpy as np

from pixfeed._util.checks import Array
from pixfeed.io.pixel_format import PixelFormat, bits_of, channels_of, layout_of

_GREY_WEIGHTS = (19595, 38470, 7471)  # of 65536
_TILE = 128  # pixels along each side of a piece that is transposed within the cache
_BAND_BYTES = 2**17


def to_8_bits(samples: Array, bits: int | None) -> Array:
    """Integers keep their 8 highest bits. Floats go from 0..1 to 0..255, rounded. The rest clips, and NaN is 0."""
    if samples.dtype == np.uint8:
        return samples
    if bits is None:
        scaled = np.fmin(np.fmax(samples, np.float32(0)), 1) * 255
        return np.asarray(np.rint(scaled, out=scaled), np.uint8)
    if samples.dtype.kind == "i":
        samples = np.maximum(samples, 0).astype(f"u{samples.itemsize}") << 1
    return np.asarray(samples >> (bits - 8), np.uint8)


def to_colours(samples: Array, pixel_format: PixelFormat) -> Array:
    """uint8 grey or RGB, with alpha if there is one."""
    pixels = to_8_bits(samples[:, :, : channels_of(pixel_format)], bits_of(pixel_format))
    layout = layout_of(pixel_format)
    if layout == "CMYKA":
        return np.dstack([_through_pillow(pixels[:, :, :4], "CMYK", "RGB"), pixels[:, :, 4]])
    return _through_pillow(pixels, layout, "RGB") if layout in ("CMYK", "YCbCr", "LAB") else pixels


def without_alpha(pixels: Array, background: tuple[int, int, int] | None) -> Array:
    """Grey or RGB in the same dtype; a view unless there is something to composite."""
    channels = pixels.shape[2]
    if channels % 2:
        return pixels
    colour, alpha = pixels[:, :, :-1], pixels[:, :, -1]
    if background is None:
        return colour
    levels = background[:1] if channels == 2 and len(set(background)) == 1 else background
    result = np.empty((*alpha.shape, len(levels)), pixels.dtype)
    for channel, level in enumerate(levels):
        result[:, :, channel] = _blend(colour[:, :, channel % (channels - 1)], alpha, level)
    return result


def _blend(plane: Array, alpha: Array, level: int) -> Array:
    if plane.dtype.kind == "f":
        return np.asarray(plane * alpha + np.float32(level / 255) * (1 - alpha))
    opaque = int(np.iinfo(plane.dtype).max)
    weight = alpha.astype(f"u{2 * plane.itemsize}")
    return np.asarray((plane * weight + level * (opaque // 255) * (opaque - weight) + opaque // 2) // opaque)


def to_grey(pixels: Array) -> Array:
    """One channel from one or three, in the same dtype."""
    if pixels.shape[2] == 1:
        return pixels
    if pixels.dtype == np.uint8 and pixels.flags.c_contiguous:
        return _through_pillow(pixels, "RGB", "L")
    wide = np.float64 if pixels.dtype.kind == "f" else np.uint32
    red, green, blue = (pixels[:, :, c : c + 1] * wide(weight) for c, weight in enumerate(_GREY_WEIGHTS))
    total: Array = red + green + blue
    return np.asarray(total / 65536 if pixels.dtype.kind == "f" else (total + 32768) >> 16, pixels.dtype)


def packed(pixels: Array, channels: list[int | None] | None = None) -> Array:
    """A new C-contiguous array of the listed channels (default: all), where None is opaque 8-bit alpha.

    NumPy copies a flipped or transposed image three bytes at a time. Copying a channel at a time, in pieces that stay
    in the cache, is several times faster.
    """
    height, width, count = pixels.shape
    if channels is None and (count == 1 or pixels.strides[1:] == (count * pixels.itemsize, pixels.itemsize)):
        return np.array(pixels, order="C")
    order = list(range(count)) if channels is None else channels
    result = np.empty((height, width, len(order)), pixels.dtype)
    if abs(pixels.strides[1]) > abs(pixels.strides[0]):
        rows, columns = _TILE, 2 * _TILE
    else:
        rows, columns = max(1, _BAND_BYTES // result.strides[0]), width
    for top in range(0, height, rows):
        for left in range(0, width, columns):
            piece = np.s_[top : top + rows, left : left + columns]
            source, target = pixels[piece], result[piece]
            for position, channel in enumerate(order):
                target[:, :, position] = 255 if channel is None else source[:, :, channel]
    return result


def _through_pillow(pixels: Array, mode: str, to: str) -> Array:
    from PIL import Image

    height, width, _ = pixels.shape
    picture = Image.frombuffer(mode, (width, height), np.ascontiguousarray(pixels), "raw", mode, 0, 1)
    return np.asarray(picture.convert(to)).reshape(height, width, -1)
