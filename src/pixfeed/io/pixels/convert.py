"""From stored samples to upright pixels in the modes that callers ask for. 8-bit results equal Pillow's."""

import numpy as np

from pixfeed import _core
from pixfeed._util.checks import Array
from pixfeed.io.failures import NeedsOption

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


def without_alpha(pixels: Array, background: tuple[int, int, int] | None) -> Array:
    """Grey or RGB in the same dtype; a view unless there is something to composite. A lost picture is an error."""
    if pixels.shape[2] % 2:
        return pixels
    colour = pixels[:, :, :-1] if background is None else composited(pixels, background)
    if _is_flat(colour) and not _is_flat(pixels[:, :, -1:]):
        cause = "dropping its alpha (background=None)" if background is None else f"the background {background}"
        other = 0 if colour[0, 0].mean() > _white(colour) / 2 else 255
        raise NeedsOption(
            f"its picture is all in its transparency, and {cause} leaves one flat colour; background={other} shows it"
        )
    return colour


def _white(pixels: Array) -> int:
    return 1 if pixels.dtype.kind == "f" else int(np.iinfo(pixels.dtype).max)


def _is_flat(pixels: Array) -> bool:
    """A sample of the pixels settles it for nearly every picture."""
    most = _core.FLAT_LEVELS * _white(pixels) / 255
    sample = pixels[:: len(pixels) // 8 + 1, :: pixels.shape[1] // 8 + 1]
    return all(np.ptp(part[:, :, channel]) <= most for part in (sample, pixels) for channel in range(part.shape[2]))


def composited(pixels: Array, background: tuple[int, int, int]) -> Array:
    """Grey or RGB with alpha, over a colour."""
    channels = pixels.shape[2]
    levels = background[:1] if channels == 2 and len(set(background)) == 1 else background
    result = np.empty((*pixels.shape[:2], len(levels)), pixels.dtype)
    if pixels.dtype == np.uint8:
        rgba = packed(pixels, [0, 0, 0, 1]) if channels == 2 else pixels if _has_packed_rows(pixels) else packed(pixels)
        _core.arrange(rgba, range(len(levels)), background, result)
        return result
    for channel, level in enumerate(levels):
        result[:, :, channel] = _blend(pixels[:, :, channel % (channels - 1)], pixels[:, :, -1], level)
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
        return through_pillow(pixels, "RGB", "L")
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
    if channels is None and (count == 1 or _has_packed_rows(pixels)):
        return np.array(pixels, order="C")
    order = list(range(count)) if channels is None else channels
    result = np.empty((height, width, len(order)), pixels.dtype)
    if pixels.dtype == np.uint8 and count <= 4 and _has_packed_rows(pixels):
        _core.arrange(pixels, [-1 if channel is None else channel for channel in order], None, result)
        return result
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


def _has_packed_rows(pixels: Array) -> bool:
    return pixels.strides[1:] == (pixels.shape[2] * pixels.itemsize, pixels.itemsize)


def upright_size(height: int, width: int, orientation: int) -> tuple[int, int]:
    return (width, height) if orientation > 4 else (height, width)


def upright(pixels: Array, orientation: int) -> Array:
    """A view of the stored pixels the right way up."""
    if orientation == 1:
        return pixels
    if orientation > 4:
        pixels = pixels.swapaxes(0, 1)
    return pixels[:: -1 if orientation in (3, 4, 7, 8) else 1, :: -1 if orientation in (2, 3, 6, 7) else 1]


def through_pillow(pixels: Array, mode: str, to: str) -> Array:
    from PIL import Image

    height, width, _ = pixels.shape
    picture = Image.frombuffer(mode, (width, height), np.ascontiguousarray(pixels), "raw", mode, 0, 1)
    return np.asarray(picture.convert(to)).reshape(height, width, -1)
