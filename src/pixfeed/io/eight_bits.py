"""From any stored image to 8-bit colours, as `value_range` and `color` ask, with a warning where values are lost."""

import contextlib

import numpy as np

from pixfeed._util.checks import Array
from pixfeed.io import profiles
from pixfeed.io.convert import to_8_bits, to_colours
from pixfeed.io.failures import Unreadable
from pixfeed.io.options import ReadOptions
from pixfeed.io.pixel_format import LAYOUTS, bits_of, layout_of
from pixfeed.io.stored import StoredImage

_FEWEST_LEVELS = 16  # what 12-bit data in a 16-bit file is left with
_LEAST_KEPT = 0.9  # of the span of the values; a resampling filter's overshoot is not worth a warning
_REMEDY = "value_range=(low, high), or --value-range, says which values are black and white; 'native' keeps them all"


def eight_bit_colours(stored: StoredImage, options: ReadOptions, alpha: bool, reduce: int = 1) -> Array:
    """uint8 grey or RGB, perhaps followed by alpha, which may be left out unless `alpha` is set."""
    layout, bits, value_range = layout_of(stored.pixel_format), bits_of(stored.pixel_format), options.value_range
    if not stored.has_colours:
        raise Unreadable(
            f"it has {stored.bands} bands and does not say which are colours; "
            "mode 'native' or output_channels='native' gives them all"
        )
    if value_range and stored.dtype != np.uint8 and layout in LAYOUTS.values():
        pixels = _rescaled(stored.samples()[:, :, : len(layout)], bits, *value_range)
        return _in_srgb(stored, pixels) if options.color else pixels
    if options.color and layout == "CMYK" and not value_range and profiles.colour_space(stored.icc()) == "CMYK":
        return _in_srgb(stored, to_8_bits(stored.samples()[:, :, :4], bits), "CMYK")

    if stored.dtype == np.uint8 or value_range:
        pixels = stored.colours(alpha, reduce)
    else:
        pixels = _from_deep(stored, bits, alpha)
    if value_range:
        scale = 255 / (2 ** (bits or 8) - 1)
        pixels = _rescaled(pixels, 8, value_range[0] * scale, value_range[1] * scale)
    return _in_srgb(stored, pixels) if options.color else pixels


def _from_deep(stored: StoredImage, bits: int | None, alpha: bool) -> Array:
    if stored.dtype != np.uint16:
        samples = stored.samples()
        pixels = to_colours(samples, stored.pixel_format)
        _note_loss(stored, samples, bits)
        return pixels
    # Nothing can clip, and some decoders give the high bytes alone, so the samples are decoded only to explain a loss.
    pixels = stored.colours(alpha)
    if np.ptp(_without_alpha(pixels)) < _FEWEST_LEVELS:
        samples = pixels.astype(np.uint16) << ((bits or 8) - 8)
        with contextlib.suppress(Unreadable):
            samples = samples if stored.pixel_format.startswith("YCbCr") else stored.samples()
        _note_loss(stored, samples, bits)
    return pixels


def _note_loss(stored: StoredImage, samples: Array, bits: int | None) -> None:
    colour = samples[:, :, : 3 if layout_of(stored.pixel_format) not in ("Y", "YA") else 1]
    low, high = float(colour.min()), float(colour.max())
    if not np.isfinite(high - low):
        finite = colour[np.isfinite(colour)]
        low, high = (float(finite.min()), float(finite.max())) if finite.size else (0, 0)
    white = 1 if bits is None else 2 ** (bits - (samples.dtype.kind == "i")) - 1
    if min(high, white) - max(low, 0) < _LEAST_KEPT * (high - low) and _clips_many(stored, colour, white):
        loss = "the rest is clipped"
    elif 0 < (high - low) * 255 / white < _FEWEST_LEVELS:
        loss = f"they are flattened to {_FEWEST_LEVELS} levels or fewer"
    else:
        return
    stored.warnings.append(
        f"its values run from {low:.7g} to {high:.7g}, but 0 to {white} becomes 0 to 255, so {loss}; {_REMEDY}"
    )


def _clips_many(stored: StoredImage, colour: Array, white: int) -> bool:
    """More than stray pixels, not counting a black ground. In Radiance files the highlights are meant to pass 1."""
    share = 0.25 if stored.container == "HDR" else 0.01
    return bool(np.count_nonzero((colour < 0) | (colour > white)) > share * np.count_nonzero(colour))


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
    converted = profiles.to_srgb(colour, mode or ("L" if colour.shape[2] == 1 else "RGB"), icc)
    if converted is None:
        stored.warnings.append("its colour profile is damaged or does not fit its channels, so it was not applied")
        return stored.colours(False) if mode else pixels
    return converted if colour is pixels else np.dstack([converted, pixels[:, :, -1]])
