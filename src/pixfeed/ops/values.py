"""Normalising: its arguments, and how to undo it."""

from typing import Any, NamedTuple, get_args

import numpy as np

from pixfeed._util import checks
from pixfeed._util.checks import Array
from pixfeed._util.names import Arithmetic

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)

ARITHMETICS = get_args(Arithmetic)


class Normalization(NamedTuple):
    """(value * scale - mean) / std, in one library's order of operations; `Normalize` documents them."""

    mean: tuple[float, ...]
    std: tuple[float, ...]
    scale: float | None
    arithmetic: str

    @classmethod
    def checked(cls, mean: Any, std: Any, scale: Any, arithmetic: Any) -> "Normalization":
        means, stds = checks.per_channel("mean", mean), checks.per_channel("std", std)
        tiny, huge = 1e-30, 1e30  # well inside float32
        if not all(tiny < abs(each) < huge for each in stds):
            raise ValueError(f"std must not be zero, and must fit float32, got {checks.shown(std)}")
        if not all(abs(each) < huge for each in means):
            raise ValueError(f"mean must fit float32, got {checks.shown(mean)}")
        if len({len(means), len(stds)} - {1}) > 1:
            raise ValueError(f"mean and std must have the same number of channels, got {means} and {stds}")
        if scale is not None and not tiny < (scale := checks.number("scale", scale)) < huge:
            raise ValueError(f"scale must be above zero, and must fit float32, got {scale}")
        if scale is None and max(means) > 1:
            raise ValueError(
                f"mean must be on the 0..1 scale, got {checks.shown(mean)}; for statistics on 0..255 pass scale=1"
            )
        return cls(means, stds, scale, checks.choice("arithmetic", arithmetic, ARITHMETICS))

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

    def undo(self, image: Array) -> Array:
        channels = image.shape[-1]
        restored: Array = (image * np.resize(self.std, channels) + np.resize(self.mean, channels)) / (self.scale or 1)
        return restored
