"""The steps that change colours or blur, and move no pixel."""

from dataclasses import KW_ONLY
from typing import Annotated, ClassVar

from pixfeed._util import checks
from pixfeed.ops.effects import MOST_SIGMA, between, blur, both, checked_kernel_size, choice, effect
from pixfeed.ops.programs import Settings
from pixfeed.steps.augment.base import TorchvisionStep
from pixfeed.steps.base import Step
from pixfeed.steps.fields import Range, Share, either_way, factors, integer, number, span

_Factors = Annotated[float | Range, factors(1e6)]


class ColorJitter(TorchvisionStep):
    """Change brightness, contrast, saturation and hue by uniformly random amounts, in a random order.

    Each is (least, most), or one number: x means factors from 1 - x to 1 + x, and for hue -x to x turns (at most 0.5).
    """

    brightness: _Factors | None = None
    contrast: _Factors | None = None
    saturation: _Factors | None = None
    hue: Annotated[float | Range, either_way(0.5)] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        # Not only quicker: a hue shift of zero would still round the colours to 8-bit HSV.
        idle = {"brightness": (1, 1), "contrast": (1, 1), "saturation": (1, 1), "hue": (0, 0)}
        self._store(**{name: None for name, bounds in idle.items() if getattr(self, name) == bounds})

    def _effects(self) -> Settings:
        ranges = {name: getattr(self, name) for name in ("brightness", "contrast", "saturation", "hue")}
        options = [[effect(f"adjust_{name}", between(bounds))] for name, bounds in ranges.items() if bounds]
        return choice(options, count=len(options), replace=False)


class GaussianBlur(TorchvisionStep):
    """Blur with a uniformly random `sigma`: (least, most), or one number.

    `kernel_size` is odd, or (width, height) as torchvision orders it. None gives Pillow's blur, as in MoCo and DINO.
    """

    kernel_size: Annotated[int | tuple[int, int], checked_kernel_size] | None
    _: KW_ONLY
    sigma: Annotated[float | Range, lambda name, value: span(1e-6, MOST_SIGMA)(name, both(value))] = (0.1, 2.0)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.kernel_size is None and self.arithmetic == "tensor":
            raise ValueError('kernel_size must be given with arithmetic="tensor", because None is Pillow\'s blur')

    def _effects(self) -> Settings:
        return blur(between(self.sigma), self.kernel_size)


class _Sometimes(TorchvisionStep):
    _function: ClassVar[str]
    p: Share = 0.5

    def _effects(self) -> Settings:
        return effect(self._function, p=self.p)


class RandomGrayscale(_Sometimes):
    """With probability `p`, make the image grey. It keeps its number of channels."""

    _function = "grayscale"
    p: Share = 0.1


class RandomInvert(_Sometimes):
    """With probability `p`, replace each value by 255 minus it."""

    _function = "invert"


class RandomAutocontrast(_Sometimes):
    """With probability `p`, stretch each channel to run from 0 to 255."""

    _function = "autocontrast"


class RandomEqualize(_Sometimes):
    """With probability `p`, flatten each channel's histogram."""

    _function = "equalize"


class RandomSolarize(TorchvisionStep):
    """With probability `p`, invert the values from `threshold` up. It is on the scale of 0 to 255."""

    threshold: Annotated[float, number(0, 256)]
    _: KW_ONLY
    p: Share = 0.5

    def _effects(self) -> Settings:
        return effect("solarize", self.threshold, p=self.p)


class RandomPosterize(TorchvisionStep):
    """With probability `p`, keep only the highest `bits` of each value."""

    bits: Annotated[int, integer(0, 8)]
    _: KW_ONLY
    p: Share = 0.5

    def _effects(self) -> Settings:
        return effect("posterize", self.bits, p=self.p)


class RandomAdjustSharpness(TorchvisionStep):
    """With probability `p`, change the sharpness: a factor of 0 smooths, 1 changes nothing and 2 sharpens."""

    sharpness_factor: Annotated[float, number(0)]
    _: KW_ONLY
    p: Share = 0.5

    def _effects(self) -> Settings:
        return effect("adjust_sharpness", self.sharpness_factor, p=self.p)


class Grayscale(TorchvisionStep):
    """Make the image grey, with 1 or 3 channels from here on. To read it as grey, pass `output_channels="L"`."""

    _is_random = False
    num_output_channels: int = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        if (count := checks.integer("num_output_channels", self.num_output_channels)) not in (1, 3):
            raise ValueError(f"num_output_channels must be 1 or 3, got {count}")
        self._store(num_output_channels=count)

    @property
    def _channels_out(self) -> int:
        return self.num_output_channels

    def _effects(self) -> Settings:
        return choice([[effect("grayscale"), {"kind": "GreyChannels", "channels": self.num_output_channels}]])


class GaussianNoise(Step):
    """Add normal noise. `mean` and `sigma` are on 0..1, for bytes too, and `clip` keeps the result to that range."""

    _is_random = True
    mean: Annotated[float, number(-1e3, 1e3)] = 0.0
    sigma: Annotated[float, number(0, 1e3)] = 0.1
    clip: bool = True
