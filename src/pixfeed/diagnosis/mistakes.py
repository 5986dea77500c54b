"""Common mistakes in hand-written preprocessing, recognised by what they do to the values."""

from collections.abc import Iterator

import numpy as np

from pixfeed._util.checks import Array
from pixfeed.ops.values import IMAGENET_MEAN, IMAGENET_STD
from pixfeed.steps.presets import CLIP_MEAN, CLIP_STD

_USUAL_STATISTICS = (IMAGENET_MEAN, IMAGENET_STD), (CLIP_MEAN, CLIP_STD), (0.5, 0.5), (0.1307, 0.3081), (0.0, 1.0)
_LEVELS = np.array([[0.0], [255.0]])


def arithmetic_mistake(found: tuple[Array, Array], expected: tuple[Array, Array] | None = None) -> str | None:
    """What was done wrong, given the (gain, bias) of the tensor and, if known, of what was wanted."""
    gain, bias = found
    if expected is None and np.allclose(gain, 1) and np.allclose(bias, 0):
        return None  # values of 0..255 are a mistake only if something else was wanted
    wanted = _USUAL_STATISTICS if expected is None else [(-expected[1] / expected[0] / 255, 1 / expected[0] / 255)]
    for mean, std in wanted:
        for words, ends in _wrong_formulas(np.asarray(mean), np.asarray(std)):
            for order in 1, -1:  # BGR tensors often get the statistics of RGB
                gap = np.abs(ends[:, ::order] - (gain * _LEVELS + bias))
                if (gap < 0.5 * np.abs(gain) + 1e-6 * np.abs(bias)).all():
                    return words
    return None


def _wrong_formulas(mean: Array, std: Array) -> Iterator[tuple[str | None, Array]]:
    """What each makes of black and white. The right one comes first, since some equal it for a mean of 0."""
    x, wanted = _LEVELS, "in place of (x / 255 - mean) / std"
    yield None, (x / 255 - mean) / std
    yield "the values were not divided by 255", (x - mean) / std
    yield "the values were not divided by 255, nor normalised", x
    yield "the values were not divided by 255: the mean is on 0..255, but the std on 0..1", (x - 255 * mean) / std
    yield "the values were divided by 255 twice", (x / 255 / 255 - mean) / std
    yield "the values were divided by 255 twice, the second time after normalising", (x / 255 - mean) / std / 255
    yield "the values were divided by 255 twice, and not normalised", x / 255 / 255
    yield f"the brackets are misplaced: x / 255 - mean / std {wanted}", x / 255 - mean / std
    yield f"the brackets are misplaced: (x - mean) / 255 / std {wanted}", (x - mean) / 255 / std
    yield f"the brackets are misplaced: x / 255 / std - mean {wanted}", x / 255 / std - mean
    yield f"the brackets are misplaced: x / (255 - mean) / std {wanted}", x / (255 - mean) / std
    yield f"the brackets are misplaced: x - mean / std {wanted}", x - mean / std


def is_cast_after_normalising(values: Array) -> bool:
    """Whether the values are what uint8 keeps of -3..3, which is too little to find the photo in."""
    return bool(
        np.isin(values, (0, 1, 2, 253, 254, 255)).all() and np.isin(values, (1, 254)).any() and values.max() > 2
    )


def undone(values: Array, layout: str) -> Iterator[tuple[str, Array]]:
    """Mistakes that no pipeline makes, each with the (height, width, channels) values as they were before it."""
    height, width, channels = values.shape
    yield "with its height and width axes exchanged", values.transpose(1, 0, 2)
    yield "upside down", values[::-1]
    for turns in 1, 2, 3:
        yield f"turned by {90 * turns} degrees clockwise", np.rot90(values, turns)
    if channels > 1 and layout == "CHW":
        yield "reshaped from HWC to CHW where it needed a transpose", values.transpose(2, 0, 1).reshape(values.shape)
    elif channels > 1:
        planes = values.reshape(channels, height, width)
        yield "reshaped from CHW to HWC where it needed a transpose", planes.transpose(1, 2, 0)
    unwrapped = np.dstack([_unwrapped(plane) for plane in values.transpose(2, 0, 1)])
    if not np.array_equal(unwrapped, values):
        yield "with uint8 wrap-around: values went below 0 or above 255; convert to float first", unwrapped


def _unwrapped(plane: Array) -> Array:
    """The plane with its lowest values moved above its highest, from the level at which that makes it smoothest."""
    step = (plane.max() - plane.min()) / 255
    levels = np.rint((plane - plane.min()) / (step or 1)).astype(np.int16)
    change = np.zeros(257)
    for one, other in (levels[1:], levels[:-1]), (levels[:, 1:], levels[:, :-1]):
        # A cut between two neighbours' levels turns their difference d into 256 - d.
        low, high = np.minimum(one, other).ravel(), np.maximum(one, other).ravel()
        cost = 256 - 2 * (high - low)
        change += np.bincount(low + 1, cost, 257) - np.bincount(high + 1, cost, 257)
    return np.asarray(plane + 256 * step * (levels < change.cumsum()[:256].argmin()))
