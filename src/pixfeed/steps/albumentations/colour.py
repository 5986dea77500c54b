"""Albumentations' transforms that change colours. They take uint8, and float32 on 0..1."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

from pixfeed._util import checks
from pixfeed.steps.albumentations.base import Limit, Transform, UnitRange, limit
from pixfeed.steps.fields import Range, Share, factors, integer, pair

_FromOne = Annotated[float | Range, limit(1, other=lambda _: 1)]
_Factors = Annotated[float | Range, factors(999, 1000)]


def _bits(name: str, value: Any) -> Any:
    bounds = limit(0, 8, other=lambda x: x, whole=True)
    if isinstance(value, list | tuple) and len(value) > 2:
        return tuple(bounds(name, each) for each in value)
    return bounds(name, value)


def _no_mask(name: str, value: Any) -> Any:
    if value is not None:
        raise ValueError(f"{name} must be None, as pixfeed equalizes by the whole image; got {checks.shown(value)}")


class RandomBrightnessContrast(Transform):
    """value * (1 + contrast) + brightness * white, or times the image's mean with `brightness_by_max=False`.

    `ensure_safe_range` weakens both until no value is clamped.
    """

    brightness_limit: Limit = (-0.2, 0.2)
    contrast_limit: Limit = (-0.2, 0.2)
    brightness_by_max: bool = True
    ensure_safe_range: bool = False
    p: Share = 0.5


class RandomGamma(Transform):
    """Raise the values, taken on 0..1, to a hundredth of a number from `gamma_limit`."""

    gamma_limit: _FromOne = (80, 120)
    p: Share = 0.5


class HueSaturationValue(Transform):
    """Add to the channels of OpenCV's 8-bit HSV, in which hues run to 180."""

    hue_shift_limit: Limit = (-20, 20)
    sat_shift_limit: Limit = (-30, 30)
    val_shift_limit: Limit = (-20, 20)
    p: Share = 0.5


class ColorJitter(Transform):
    """Scale brightness, contrast and saturation and turn the hue, in a random order, in OpenCV's arithmetic."""

    brightness: _Factors = (0.8, 1.2)
    contrast: _Factors = (0.8, 1.2)
    saturation: _Factors = (0.8, 1.2)
    hue: Annotated[float | Range, limit(-1, 1)] = (-0.5, 0.5)
    p: Share = 0.5


class RGBShift(Transform):
    """Add a number to each channel. Limits are on 0..255, unless both are within 1: those are shares of white."""

    r_shift_limit: Limit = (-20, 20)
    g_shift_limit: Limit = (-20, 20)
    b_shift_limit: Limit = (-20, 20)
    p: Share = 0.5


class CLAHE(Transform):
    """Equalize the lightness in tiles, (across, down) of them, with the contrast limited."""

    clip_limit: _FromOne = 4.0
    tile_grid_size: Annotated[tuple[int, int], pair(integer(1, 256))] = (8, 8)
    p: Share = 0.5


class ToGray(Transform):
    """Make the image grey, in `num_output_channels` equal channels."""

    _draws = False
    num_output_channels: Annotated[int, integer(1, 512)] = 3
    method: Literal["weighted_average", "from_lab", "desaturation", "average", "max"] = "weighted_average"
    p: Share = 0.5

    @property
    def _channels_out(self) -> int | None:
        return None if self.num_output_channels == 3 else self.num_output_channels


class InvertImg(Transform):
    """Replace each value by white minus it."""

    _draws = False
    p: Share = 0.5


class ChannelShuffle(Transform):
    """Put the channels in a random order."""

    p: Share = 0.5


class Equalize(Transform):
    """Flatten each channel's histogram, or with `by_channels=False` the luma's."""

    _draws = False
    mode: Literal["cv", "pil"] = "cv"
    by_channels: bool = True
    mask: Annotated[None, _no_mask] = None
    mask_params: Annotated[Sequence[str], lambda name, value: tuple(checks.names(name, value or None))] = ()
    p: Share = 0.5


class Posterize(Transform):
    """Keep the highest `num_bits` of each value: a number, (least, most), or a list of those for each channel."""

    num_bits: Annotated[int | tuple[int, int] | Sequence[tuple[int, int]], _bits] = 4
    p: Share = 0.5


class Solarize(Transform):
    """Invert the values from a threshold up. It is a share of white."""

    threshold_range: UnitRange = (0.5, 0.5)
    p: Share = 0.5
