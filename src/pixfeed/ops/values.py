"""What happens to each value by itself. On uint8 all of it collapses into one table per channel."""

import functools
import math
from typing import Any, NamedTuple

import numpy as np

from pixfeed import _checks
from pixfeed._checks import Array

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)

ARITHMETICS = ("divide", "multiply", "fused", "double-scale", "double")


class Normalization(NamedTuple):
    """(value * scale - mean) / std, in one library's order of operations; `Normalize` documents them."""

    mean: tuple[float, ...]
    std: tuple[float, ...]
    scale: float | None
    arithmetic: str

    @classmethod
    def checked(cls, mean: Any, std: Any, scale: Any, arithmetic: Any) -> "Normalization":
        means, stds = _checks.per_channel("mean", mean), _checks.per_channel("std", std)
        tiny, huge = 1e-30, 1e30  # well inside float32
        if not all(tiny < abs(each) < huge for each in stds):
            raise ValueError(f"std must not be zero, and must fit float32, got {_checks.shown(std)}")
        if not all(abs(each) < huge for each in means):
            raise ValueError(f"mean must fit float32, got {_checks.shown(mean)}")
        if len({len(means), len(stds)} - {1}) > 1:
            raise ValueError(f"mean and std must have the same number of channels, got {means} and {stds}")
        if scale is not None and not tiny < (scale := _checks.number("scale", scale)) < huge:
            raise ValueError(f"scale must be above zero, and must fit float32, got {scale}")
        if scale is None and max(means) > 1:
            raise ValueError(
                f"mean must be on the 0..1 scale, got {_checks.shown(mean)}; for statistics on 0..255 pass scale=1"
            )
        return cls(means, stds, scale, _checks.choice("arithmetic", arithmetic, ARITHMETICS))

    def fitted(self, channels: int, white: int | None) -> "Normalization":
        """For an image whose brightest value is `white`; None where that is unknown."""
        for name, values in ("mean", self.mean), ("std", self.std):
            if len(values) != channels and len(set(values)) > 1:
                raise ValueError(f"{name} has {len(values)} values, but the image has {channels} channel(s): {values}")
        if self.scale is not None:
            return self
        if white is None:
            raise ValueError("scale must be stated for float values: 1 if they are on 0..1 already, 1/255 for 0..255")
        return Normalization(self.mean, self.std, 1 / white, self.arithmetic)

    def apply(self, image: Array) -> None:
        """In place, on float32 with the channels last."""
        scale = self.scale or 1.0
        for channel in range(image.shape[-1]):
            values = image[..., channel]
            mean, std = self.mean[channel % len(self.mean)], self.std[channel % len(self.std)]
            if self.arithmetic == "double":
                values[...] = (values.astype(np.float64) * scale - mean) / std
                continue
            factor = np.float32(1 / scale if self.arithmetic == "fused" else 1)
            if self.arithmetic == "divide":
                values /= np.float32(1 / scale)
            elif self.arithmetic == "multiply":
                values *= np.float32(scale)
            elif self.arithmetic == "double-scale":
                values[...] = values.astype(np.float64) * scale
            values -= np.float32(mean) * factor
            values /= np.float32(std) * factor

    def undo(self, image: Array) -> Array:
        channels = image.shape[-1]
        restored: Array = (image * np.resize(self.std, channels) + np.resize(self.mean, channels)) / (self.scale or 1)
        return restored


class Rounded(NamedTuple):
    """To whole numbers from 0 to `white`."""

    white: int

    def apply(self, image: Array) -> None:
        np.clip(np.rint(image, out=image), 0, self.white, out=image)


Values = tuple[Normalization | Rounded, ...]


def mapped(samples: Array, values: Values, dtype: np.dtype[Any]) -> Array:
    """A copy of `samples` (channels last) after each of `values`."""
    result = samples.astype(np.float32)
    for each in values:
        each.apply(result)
    return result.astype(dtype, copy=False)


@functools.lru_cache(maxsize=256)
def value_table(values: Values, channels: int, dtype: np.dtype[Any]) -> tuple[bytes, bytes]:
    """What becomes of each uint8 value, as (channels, 256) of `dtype`; and the kernels' formulas for it, if any."""
    table = mapped(np.arange(256)[:, None].repeat(channels, 1), values, dtype).T.tobytes()
    formulas = _formulas(values, channels) if dtype == np.float32 else None
    if formulas is not None:
        level = np.arange(256, dtype=np.float32)
        coarse, fine, mean, deviation = formulas.T[:, :, None]
        if ((level * coarse + level * fine - mean) / deviation).tobytes() == table:
            return table, formulas.tobytes()
    return table, b""


def _formulas(values: Values, channels: int) -> Array | None:
    """A guess at (coarse, fine, mean, deviation) for each channel. Its caller checks every entry of the table."""
    rule = values[0] if values else Normalization((0.0,), (1.0,), 1.0, "divide")
    if len(values) > 1 or not isinstance(rule, Normalization):
        return None
    scale = rule.scale or 1.0
    factor = np.float32(1 / scale if rule.arithmetic == "fused" else 1)
    scale = {"multiply": float(np.float32(scale)), "fused": 1.0}.get(rule.arithmetic, scale)
    # A byte times 16 bits is exact in float32, so the sum of the two products is rounded only once.
    fraction, exponent = math.frexp(scale)
    coarse = math.ldexp(math.floor(fraction * 2**16), exponent - 16)
    formulas = np.empty((channels, 4), np.float32)
    formulas.T[:] = np.broadcast_arrays(
        coarse, scale - coarse, np.resize(rule.mean, channels), np.resize(rule.std, channels)
    )
    formulas[:, 2:] *= factor
    return formulas
