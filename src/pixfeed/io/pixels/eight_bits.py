"""From any stored image to 8-bit colours, as `value_range` and `color` ask, or an error where values would be lost."""

import contextlib
import functools
import io
from typing import TYPE_CHECKING

import numpy as np

from pixfeed._util.checks import Array
from pixfeed.io.failures import NeedsCodecs, NeedsOption, Unreadable, Unsupported
from pixfeed.io.options import ReadOptions
from pixfeed.io.pixels.convert import to_8_bits
from pixfeed.io.pixels.pixel_format import LAYOUTS, bits_of, layout_of
from pixfeed.io.pixels.stored import StoredImage, to_colours

if TYPE_CHECKING:
    from PIL.ImageCms import ImageCmsTransform

_TWELVE_BITS = 16  # the levels that 12-bit data in a 16-bit file is left with
_OVERSHOOT = 0.1  # of the values' span: what a resampling filter may add at either end
_SPACES = {b"GRAY": "L", b"RGB ": "RGB", b"CMYK": "CMYK"}  # Pillow's mode for each colour space of a profile


def eight_bit_colours(stored: StoredImage, options: ReadOptions, reduce: int = 1) -> Array:
    """uint8 grey or RGB, followed by any alpha."""
    layout, bits, value_range = layout_of(stored.pixel_format), bits_of(stored.pixel_format), options.value_range
    if not stored.has_colours:
        raise NeedsOption(
            f"it has {stored.bands} bands and does not say which are colours; "
            "mode 'native' or output_channels='native' gives them all"
        )
    if value_range and stored.dtype != np.uint8 and layout in LAYOUTS.values():
        pixels = _rescaled(stored.samples()[:, :, : len(layout)], bits, *value_range)
        return _in_srgb(stored, pixels) if options.color else pixels
    if options.color and layout == "CMYK" and not value_range and stored.icc()[16:20] == b"CMYK":
        return _in_srgb(stored, to_8_bits(stored.samples()[:, :, :4], bits), "CMYK")

    pixels = stored.colours(reduce) if stored.dtype == np.uint8 or value_range else _from_deep(stored, bits)
    if value_range:
        scale = 255 / (2 ** (bits or 8) - 1)
        pixels = _rescaled(pixels, 8, value_range[0] * scale, value_range[1] * scale)
    return _in_srgb(stored, pixels) if options.color else pixels


def _from_deep(stored: StoredImage, bits: int | None) -> Array:
    """A file that states a depth of 10, 12 or 14 bits is taken at its word."""
    if stored.dtype != np.uint16:
        samples = stored.samples()
        pixels = to_colours(samples, stored.pixel_format)
        _check_values_survive(stored, samples, bits)
        return pixels
    # Nothing can clip, and some decoders give the high bytes alone, so the samples are decoded only if those are few.
    pixels = stored.colours()
    if bits == 16 and _crowded_levels(_without_alpha(pixels), _TWELVE_BITS) is not None:
        with contextlib.suppress(NeedsCodecs, Unsupported):
            _check_values_survive(stored, stored.samples(), bits)
            return pixels
        if np.ptp(_without_alpha(pixels)):  # the low bytes cannot be had
            raise _needs_range(pixels.astype(np.uint16) << 8, 2**16 - 1, "nearly all of them fall on a few levels")
    return pixels


def _check_values_survive(stored: StoredImage, samples: Array, bits: int | None) -> None:
    colour = samples[:, :, : 1 if layout_of(stored.pixel_format) in ("Y", "YA") else 3]
    is_signed = samples.dtype.kind == "i"
    white = 1 if bits is None else 2 ** (bits - is_signed) - 1
    low, high = _extremes(colour)
    margin = _OVERSHOOT * max(0, min(high, white) - max(low, 0))
    if low < -margin or high > white + margin:
        # More than stray pixels, not counting a black ground. In Radiance files the highlights are meant to pass 1.
        share = 0.25 if stored.container == "HDR" else 0.01
        clipped = np.count_nonzero(((colour < -margin) | (colour > white + margin)).any(axis=2))
        if clipped > max(colour[:, :, 0].size > 16, share * np.count_nonzero(colour.any(axis=2))):
            raise _needs_range(colour, white, "the rest would be clipped")
    # Floats have a stated range, so a dark picture is only that, unless nothing is left of it.
    if bits in (None, 16, 32, 64):
        levels = to_8_bits(colour, bits)
        crowd = _crowded_levels(levels, 1 if bits is None else _TWELVE_BITS << (is_signed and bits == 16))
        if crowd is None or (bits is None and levels[crowd].any()):
            return
        values = colour[crowd] if bits else colour[crowd & (colour >= 0)]
        if len(np.unique(values)) >= 2 * max(1, len(np.unique(levels[crowd]))):
            raise _needs_range(values, white, "they would fall on a few levels", has_strays=not crowd.all())


def _crowded_levels(levels: Array, span: int) -> Array | None:
    """Which values are within `span` levels of each other, if all are but hot pixels and a fill for missing data."""
    pixel_count, channels = levels[:, :, 0].size, levels.shape[2]
    strays = channels * max(4, pixel_count // 2000)
    for part in levels[:: len(levels) // 16 + 1], levels:  # a few rows are enough for nearly every picture
        counts = np.bincount(part.ravel(), minlength=256)
        # A fill may outnumber the picture, so the span with the most levels in use is tried too.
        starts = {int(np.convolve(each, np.ones(span, int), "valid").argmax()) for each in (counts, counts > 0)}
        outside = {start: np.delete(counts, np.s_[start : start + span]) for start in starts}
        fitting = [start for start, rest in outside.items() if np.sort(rest)[:-2].sum() <= strays]
        if not fitting:
            return None
    start = max(fitting, key=lambda start: np.count_nonzero(counts[start : start + span]))
    is_most = counts[start : start + span].sum() >= max(16 * channels, levels.size // 8) or not outside[start].any()
    return (levels >= start) & (levels <= start + span - 1) if is_most else None


def _extremes(values: Array) -> tuple[float, float]:
    """Of those that are finite."""
    if not np.isfinite((high := float(values.max())) - (low := float(values.min()))):
        finite = values[np.isfinite(values)]
        low, high = (float(finite.min()), float(finite.max())) if finite.size else (0, 0)
    return low, high


def _needs_range(values: Array, white: int, loss: str, has_strays: bool = False) -> NeedsOption:
    low, high = _extremes(values)
    return NeedsOption(
        f"its values run from {low:.7g} to {high:.7g}{', apart from strays' * has_strays}, "
        f"but 0 to {white} becomes 0 to 255, so {loss}; "
        "value_range=(low, high) says which values are black and white; 'native' keeps them all"
    )


def _without_alpha(pixels: Array) -> Array:
    return pixels if pixels.shape[2] % 2 else pixels[:, :, :-1]


def _rescaled(samples: Array, bits: int | None, low: float, high: float) -> Array:
    """`low` to `high` as 0 to 255, rounded. The rest clips, and NaN is 0. Alpha keeps its own range."""
    values = _without_alpha(samples).astype(np.float64)
    np.fmin(np.fmax(values, low, out=values), high, out=values)
    values -= low
    values /= high - low
    values *= 255
    colour = np.rint(values, out=values).astype(np.uint8)
    if samples.shape[2] % 2:
        return colour
    return np.dstack([colour, to_8_bits(samples[:, :, -1], bits)])


def _in_srgb(stored: StoredImage, pixels: Array, mode: str | None = None) -> Array:
    if not (icc := stored.icc()):
        return pixels
    colour = pixels if mode else _without_alpha(pixels)
    converted = _to_srgb(colour, mode or ("L" if colour.shape[2] == 1 else "RGB"), icc)
    if converted is None:
        raise Unreadable("its colour profile is damaged or does not fit its channels; without color=, it reads")
    return converted if colour is pixels else np.dstack([converted, pixels[:, :, -1]])


@functools.lru_cache(maxsize=8)
def profile_name(icc: bytes) -> str | None:
    """The profile's name. None if there is no profile, or it is damaged."""
    if not icc:
        return None
    from PIL import ImageCms

    try:
        return ImageCms.getProfileDescription(ImageCms.getOpenProfile(io.BytesIO(icc))).strip() or "unnamed"
    except ImageCms.PyCMSError:
        return None


def _to_srgb(pixels: Array, mode: str, icc: bytes) -> Array | None:
    """uint8 pixels in Pillow's `mode` as sRGB. None if the profile is damaged, or is for other channels."""
    from PIL import Image

    space = _SPACES.get(icc[16:20])
    if (mode, space) == ("L", "RGB"):
        pixels, mode = pixels.repeat(3, axis=2), "RGB"
    if mode != space or (transform := _transform(icc, mode)) is None:
        return None
    picture = Image.frombytes(mode, pixels.shape[1::-1], pixels.tobytes())
    return np.asarray(transform.apply(picture))


@functools.lru_cache(maxsize=8)  # building one takes longer than applying it to a photo
def _transform(icc: bytes, mode: str) -> "ImageCmsTransform | None":
    from PIL import ImageCms

    try:
        return ImageCms.buildTransform(
            ImageCms.getOpenProfile(io.BytesIO(icc)), ImageCms.createProfile("sRGB"), mode, "RGB"
        )
    except ImageCms.PyCMSError:
        return None
