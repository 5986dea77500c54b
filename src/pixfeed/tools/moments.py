"""Each channel's mean and spread, in a form that adds up over images.

Moments are three rows with a column for each channel: the count, the mean, and the sum of squared distances from it.
"""

import numpy as np
from PIL import Image

from pixfeed._util.checks import Array


def colour_moments(pixels: Array) -> Array:
    """Of red, green and blue, from the histogram, which is several times quicker than sums of floats."""
    picture = Image.fromarray(pixels[:, :, 0] if pixels.shape[2] == 1 else pixels)
    counts = np.broadcast_to(np.reshape(picture.histogram(), (-1, 256)), (3, 256))
    levels, count = np.arange(256) / 255, counts.sum(1)
    mean = counts @ levels / count
    return np.stack([count, mean, (counts * (levels - mean[:, None]) ** 2).sum(1)])


def band_moments(bands: Array) -> Array:
    """Of each stored band, as a share of its type's greatest value. NaN and infinities are left out."""
    greatest = 1 if bands.dtype.kind == "f" else np.iinfo(bands.dtype).max
    moments = []
    for band in np.moveaxis(bands, 2, 0):
        values = band[np.isfinite(band)] / np.float64(greatest)
        moments.append((values.size, values.mean(), values.var() * values.size) if values.size else (0, 0, 0))
    return np.array(moments, np.float64).T


def merged(one: Array, other: Array) -> Array:
    count, step = one[0] + other[0], other[1] - one[1]
    share = other[0] / count.clip(1)
    return np.stack([count, one[1] + step * share, one[2] + other[2] + step**2 * one[0] * share])
