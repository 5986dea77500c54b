"""The steps that change colours or blur, and move no pixel."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

from pixfeed._util import checks
from pixfeed.ops.effects import MOST_SIGMA, between, blur, both, checked_kernel_size, choice, effect, within
from pixfeed.ops.programs import Settings
from pixfeed.steps.augment.base import Range, TorchvisionStep, checked_range, either_way, probability
from pixfeed.steps.base import Step


def _factor_range(name: str, value: Any) -> Range:
    if not checks.is_scalar(value):
        return checked_range(name, value, 0)
    reach = within(name, value, 0, 1e6)
    return max(1 - reach, 0.0), 1 + reach


@dataclass(frozen=True, repr=False)
class ColorJitter(TorchvisionStep):
    """Change brightness, contrast, saturation and hue by uniformly random amounts, in a random order.

    Each is (least, most), or one number: x means factors from 1 - x to 1 + x, and for hue -x to x turns (at most 0.5).
    """

    brightness: float | Range | None = None
    contrast: float | Range | None = None
    saturation: float | Range | None = None
    hue: float | Range | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in "brightness", "contrast", "saturation", "hue":
            if (value := getattr(self, name)) is not None:
                bounds = either_way(name, value, 0.5) if name == "hue" else _factor_range(name, value)
                # Not only quicker: a hue shift of zero would still round the colours to 8-bit HSV.
                self._store(**{name: None if bounds == ((0, 0) if name == "hue" else (1, 1)) else bounds})

    def _effects(self) -> Settings:
        ranges = {name: getattr(self, name) for name in ("brightness", "contrast", "saturation", "hue")}
        options = [[effect(f"adjust_{name}", between(bounds))] for name, bounds in ranges.items() if bounds]
        return choice(options, count=len(options), replace=False)


@dataclass(frozen=True, repr=False)
class GaussianBlur(TorchvisionStep):
    """Blur with a uniformly random `sigma`: (least, most), or one number.

    `kernel_size` is odd, or (width, height) as torchvision orders it. None gives Pillow's blur, as in MoCo and DINO.
    """

    kernel_size: int | tuple[int, int] | None
    _: KW_ONLY
    sigma: float | Range = (0.1, 2.0)

    def __post_init__(self) -> None:
        super().__post_init__()
        sigma = checked_range("sigma", both(self.sigma), 1e-6, MOST_SIGMA)
        if self.kernel_size is None and self.arithmetic == "tensor":
            raise ValueError('kernel_size must be given with arithmetic="tensor", because None is Pillow\'s blur')
        self._store(kernel_size=checked_kernel_size(self.kernel_size), sigma=sigma)

    def _effects(self) -> Settings:
        return blur(between(checked_range("sigma", self.sigma)), self.kernel_size)


@dataclass(frozen=True, repr=False)
class _Sometimes(TorchvisionStep):
    _function: ClassVar[str]
    p: float = 0.5

    def __post_init__(self) -> None:
        super().__post_init__()
        self._store(p=probability(self.p))

    def _effects(self) -> Settings:
        return effect(self._function, p=self.p)


@dataclass(frozen=True, repr=False)
class RandomGrayscale(_Sometimes):
    """With probability `p`, make the image grey. It keeps its number of channels."""

    _function: ClassVar[str] = "grayscale"
    p: float = 0.1


@dataclass(frozen=True, repr=False)
class RandomInvert(_Sometimes):
    """With probability `p`, replace each value by 255 minus it."""

    _function: ClassVar[str] = "invert"


@dataclass(frozen=True, repr=False)
class RandomAutocontrast(_Sometimes):
    """With probability `p`, stretch each channel to run from 0 to 255."""

    _function: ClassVar[str] = "autocontrast"


@dataclass(frozen=True, repr=False)
class RandomEqualize(_Sometimes):
    """With probability `p`, flatten each channel's histogram."""

    _function: ClassVar[str] = "equalize"


@dataclass(frozen=True, repr=False)
class RandomSolarize(TorchvisionStep):
    """With probability `p`, invert the values from `threshold` up. It is on the scale of 0 to 255."""

    threshold: float
    _: KW_ONLY
    p: float = 0.5

    def __post_init__(self) -> None:
        super().__post_init__()
        self._store(threshold=within("threshold", self.threshold, 0, 256), p=probability(self.p))

    def _effects(self) -> Settings:
        return effect("solarize", self.threshold, p=self.p)


@dataclass(frozen=True, repr=False)
class RandomPosterize(TorchvisionStep):
    """With probability `p`, keep only the highest `bits` of each value."""

    bits: int
    _: KW_ONLY
    p: float = 0.5

    def __post_init__(self) -> None:
        super().__post_init__()
        self._store(bits=checks.integer("bits", self.bits, least=0, most=8), p=probability(self.p))

    def _effects(self) -> Settings:
        return effect("posterize", self.bits, p=self.p)


@dataclass(frozen=True, repr=False)
class RandomAdjustSharpness(TorchvisionStep):
    """With probability `p`, change the sharpness: a factor of 0 smooths, 1 changes nothing and 2 sharpens."""

    sharpness_factor: float
    _: KW_ONLY
    p: float = 0.5

    def __post_init__(self) -> None:
        super().__post_init__()
        self._store(sharpness_factor=within("sharpness_factor", self.sharpness_factor, 0), p=probability(self.p))

    def _effects(self) -> Settings:
        return effect("adjust_sharpness", self.sharpness_factor, p=self.p)


@dataclass(frozen=True, repr=False)
class Grayscale(TorchvisionStep):
    """Make the image grey, with 1 or 3 channels from here on. To read it as grey, pass `output_channels="L"`."""

    _is_random: ClassVar[bool] = False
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


@dataclass(frozen=True, repr=False)
class GaussianNoise(Step):
    """Add normal noise. `mean` and `sigma` are on 0..1, for bytes too, and `clip` keeps the result to that range."""

    _is_random: ClassVar[bool] = True
    mean: float = 0.0
    sigma: float = 0.1
    clip: bool = True

    def __post_init__(self) -> None:
        self._store(mean=within("mean", self.mean, -1e3, 1e3), sigma=within("sigma", self.sigma, 0, 1e3))
        self._store(clip=checks.flag("clip", self.clip))
