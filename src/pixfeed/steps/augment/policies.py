"""torchvision's RandAugment, TrivialAugmentWide, AutoAugment and AugMix."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY
from enum import Enum
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np

from pixfeed._util import checks
from pixfeed.ops.effects import Amount, AnyWarpFilter, choice, effect
from pixfeed.ops.programs import Settings
from pixfeed.steps.augment.base import Warping
from pixfeed.steps.augment.learned_policies import learned_policy
from pixfeed.steps.fields import Fill, integer, number

MOST_OPERATIONS = 1000
_Bins = Annotated[int, integer(2, 10_000)]
ENHANCEMENTS = {"Color": "saturation", "Contrast": "contrast", "Brightness": "brightness", "Sharpness": "sharpness"}
_DRAWN_FROM = (
    *("ShearX", "ShearY", "TranslateX", "TranslateY", "Rotate", "Brightness", "Color", "Contrast", "Sharpness"),
    *("Posterize", "Solarize", "AutoContrast", "Equalize"),
)


class _Space(NamedTuple):
    """What the last of the `bins` magnitudes does; the first changes nothing."""

    bins: int
    shear: float = 0.3
    shift: float = 150 / 331
    shift_is_share: bool = True  # of the side; otherwise it is in pixels
    degrees: float = 30
    enhancement: float = 0.9
    bits: int = 8
    bits_dropped: int = 4

    def effect(self, name: str, chosen: Sequence[int], style: dict[str, Any], p: float = 1) -> Settings:
        """The operation of that name, at one of the `chosen` bins."""

        def magnitudes(first: float, last: float) -> list[float]:
            return [_linspace(first, last, self.bins, index) for index in chosen]

        if name.startswith("Shear"):  # torchvision goes through the angle, which changes the last bit
            angles = [math.radians(math.degrees(math.atan(each))) for each in magnitudes(0, self.shear)]
            slopes = [math.tan(each) if name == "ShearX" else math.sin(each) / math.cos(each) for each in angles]
            return effect("matrix_entry", Amount(slopes, signed=True), p=p, entry=1 if name == "ShearX" else 3, **style)
        if name.startswith("Translate"):
            shares = [self.shift * index / (self.bins - 1) for index in chosen]
            shifts = Amount(shares if self.shift_is_share else magnitudes(0, self.shift), signed=True)
            place = {"entry": 2 if name == "TranslateX" else 5, "relative": self.shift_is_share, "whole_pixels": True}
            return effect("matrix_entry", shifts, p=p, **place, **style)
        if name == "Rotate":
            return effect("rotate", Amount(magnitudes(0, self.degrees), signed=True), p=p, **style)
        if name == "Posterize":
            dropped = np.array(chosen, np.float32) / np.float32((self.bins - 1) / self.bits_dropped)
            return effect("posterize", Amount(np.rint(self.bits - dropped).tolist()), p=p)
        if name == "Solarize":
            return effect("solarize", Amount(magnitudes(1, 0), slope=255), p=p)
        function = f"adjust_{ENHANCEMENTS[name]}" if name in ENHANCEMENTS else name.lower()
        return effect(function, Amount(magnitudes(0, self.enhancement), signed=True, offset=1), p=p)

    def any_operation(self, chosen: Sequence[int], style: dict[str, Any], count: int) -> Settings:
        return choice([[], *([self.effect(name, chosen, style)] for name in _DRAWN_FROM)], count=count)


def _linspace(first: float, last: float, count: int, index: int) -> float:
    """An entry of torch.linspace, which works in float32 from the nearer end."""
    start, end = np.float32(first), np.float32(last)
    step = float((end - start) / np.float32(count - 1))
    value = float(start) + step * index if index < count // 2 else float(end) - step * (count - 1 - index)
    return float(np.float32(value))


class RandAugment(Warping):
    """`num_ops` operations drawn from torchvision's 14, each at bin `magnitude` of `num_magnitude_bins`.

    timm's has other operations and magnitudes: see `TimmRandAugment`.
    """

    num_ops: Annotated[int, integer(0, MOST_OPERATIONS)] = 2
    _: KW_ONLY
    magnitude: Annotated[int, integer(0)] = 9
    num_magnitude_bins: _Bins = 31

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.integer("magnitude", self.magnitude, most=self.num_magnitude_bins - 1)

    def _effects(self) -> Settings:
        return _Space(self.num_magnitude_bins).any_operation([self.magnitude], self._style(), self.num_ops)


class TrivialAugmentWide(Warping):
    """One of torchvision's 14 operations, at a random one of `num_magnitude_bins` magnitudes from a wide range."""

    num_magnitude_bins: _Bins = 31

    def _effects(self) -> Settings:
        bins = self.num_magnitude_bins
        space = _Space(bins, shear=0.99, shift=32, shift_is_share=False, degrees=135, enhancement=0.99, bits_dropped=6)
        return space.any_operation(range(bins), self._style(), 1)


class AutoAugment(Warping):
    """One of the 25 pairs of operations that were learned on "imagenet", "cifar10" or "svhn"."""

    policy: Literal["imagenet", "cifar10", "svhn"] | Enum = "imagenet"

    def __post_init__(self) -> None:
        super().__post_init__()
        name = getattr(self.policy, "value", self.policy)  # torchvision's AutoAugmentPolicy
        self._store(policy=checks.choice("policy", name, ("imagenet", "cifar10", "svhn")))

    def _effects(self) -> Settings:
        space, style = _Space(10), self._style()
        pairs = learned_policy(str(self.policy))
        return choice([[space.effect(name, [level], style, p) for name, p, level in pair] for pair in pairs])


class AugMix(Warping):
    """Blend the image with `mixture_width` changed copies, by Dirichlet weights of concentration `alpha`.

    Each copy gets `chain_depth` operations, or by default 1 to 3, at up to `severity` of 10. `all_ops` adds brightness,
    colour, contrast and sharpness. As in torchvision, the arithmetic is always a tensor's. Targets stay where they are.
    """

    severity: Annotated[int, integer(1, 10)] = 3
    _: KW_ONLY
    mixture_width: Annotated[int, integer(1, 100)] = 3
    chain_depth: Annotated[int, integer(None, 100)] = -1
    alpha: Annotated[float, number(1e-6)] = 1.0
    all_ops: bool = True
    interpolation: AnyWarpFilter = "bilinear"
    fill: Fill | None = None
    arithmetic: Literal["tensor"] = "tensor"

    def _effects(self) -> Settings:
        space = _Space(10, shift=1 / 3, bits=4)
        names = [name for name in _DRAWN_FROM if self.all_ops or name not in ENHANCEMENTS]
        options = [[space.effect(name, range(self.severity), self._style())] for name in names]
        depths = [self.chain_depth] if self.chain_depth > 0 else [1, 2, 3]
        return {**super()._effects(), "chain": choice([[choice(options, count=depth)] for depth in depths])}
