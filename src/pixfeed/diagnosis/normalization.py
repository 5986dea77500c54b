"""Mean and std: fitted as a line per channel, then written with the numbers that someone would have typed."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pixfeed._util.checks import Array
from pixfeed.ops.values import IMAGENET_MEAN, IMAGENET_STD
from pixfeed.steps.fixed import Normalize
from pixfeed.steps.presets import CLIP_MEAN, CLIP_STD

UNCHANGED = Normalize(scale=1)

_IMAGENET_255 = (123.675, 116.28, 103.53), (58.395, 57.12, 57.375)
_CAFFE_MEAN = 123.68, 116.779, 103.939
_FLOAT32_NOISE = 2e-5  # in levels of 255
_NO_FIT = 1e9


class Line(NamedTuple):
    """tensor = gain * level + bias for each channel, in the tensor's order."""

    gain: Array
    bias: Array
    centre: Array  # the mean and standard deviation of the levels
    spread: Array
    error: float  # root mean square, in levels

    @property
    def contrast(self) -> float:
        return float(self.spread.max())


def fit_line(levels: Array, values: Array) -> Line:
    """Least squares over (samples, channels)."""
    if not len(levels):
        ones = np.ones(levels.shape[1])
        return Line(ones, ones, ones, ones, _NO_FIT)
    x, y = np.array(levels.T, float, order="C"), np.array(values.T, float, order="C")
    centre, middle = x.mean(1), y.mean(1)
    x -= centre[:, None]
    y -= middle[:, None]
    squares, products = np.einsum("ij,ij->i", x, x), np.einsum("ij,ij->i", x, y)
    # A flat channel says nothing about its gain, and takes that of the others.
    varies = squares > 1e-3
    gain = np.full(len(x), products.sum() / squares.sum() if varies.any() else 0.0)
    gain[varies] = products[varies] / squares[varies]
    error = float(np.sqrt(np.square(y / gain[:, None] - x).mean())) if gain.all() else _NO_FIT
    gain[gain == 0] = 1
    return Line(gain, middle - gain * centre, centre, np.sqrt(squares / x.shape[1]), error)


def line_of(step: Normalize, channels: int) -> tuple[Array, Array]:
    """The gain and bias that a step applies to levels of 0..255, in RGB order."""
    mean, std = np.resize(step.mean, channels), np.resize(step.std, channels)
    return (step.scale or 1 / 255) / std, -mean / std


def likely_steps(line: Line, backwards: bool) -> list[Normalize]:
    """Well-known statistics that fit about as well as the line, or else the shortest numbers that do."""
    order = slice(None, None, -1 if backwards else 1)
    gain, bias, centre, spread = (each[order] for each in line[:4])

    def distance(step: Normalize) -> float:
        """Root mean square between the step's values and the line's, in levels."""
        other_gain, other_bias = line_of(step, len(gain))
        slope, offset = (other_gain - gain) / gain, (other_bias - bias) / gain
        return float(np.sqrt(np.mean((slope * spread) ** 2 + (slope * centre + offset) ** 2)))

    # Another decoder or rounding can shift every value a little, so the more usual wins over the nearer.
    known = [step for step in _well_known() if np.size(step.mean) <= len(gain)]
    if fitting := [step for step in known if distance(step) <= min(2 * line.error, 1) + _FLOAT32_NOISE]:
        return fitting
    rounded = list(_roundings(-bias / gain, 1 / gain))
    allowed = max(line.error / 2 + _FLOAT32_NOISE, min(map(distance, rounded)))
    return [min((step for step in rounded if distance(step) <= allowed), key=lambda step: len(repr(step)))]


def _well_known() -> Iterator[Normalize]:
    yield from (UNCHANGED, Normalize(), Normalize(0.5, 0.5), Normalize(127.5, 127.5, scale=1))
    yield from (Normalize(1, 1, scale=1 / 127.5), Normalize(128, 128, scale=1), Normalize(127.5, 128, scale=1))
    # A BGR tensor often gets statistics that were meant for RGB, and the other way round.
    for order in slice(None), slice(None, None, -1):
        yield Normalize(IMAGENET_MEAN[order], IMAGENET_STD[order])
        yield Normalize(CLIP_MEAN[order], CLIP_STD[order])
        yield Normalize(_IMAGENET_255[0][order], _IMAGENET_255[1][order], scale=1)
        yield Normalize(_IMAGENET_255[0][order], scale=1)
        yield Normalize(_CAFFE_MEAN[order], scale=1)


def _roundings(mean: Array, std: Array) -> Iterator[Normalize]:
    """`mean` and `std`, given in levels, on both usual scales and with ever more decimals."""
    for decimals in (*range(10), 30):
        for white in 255, 1:
            means, stds = ([round(value / white, decimals) + 0.0 for value in each.tolist()] for each in (mean, std))
            if all(stds):
                scale = 1 if white == 1 else 1 / 255 if max(means) > 1 else None
                yield Normalize(one_if_equal(means), one_if_equal(stds), scale=scale)


def one_if_equal(values: list[float]) -> float | tuple[float, ...]:
    return values[0] if len(set(values)) == 1 else tuple(values)
