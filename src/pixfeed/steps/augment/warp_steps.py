"""Random rotations, affine maps and distortions. Geometry follows them."""

from dataclasses import KW_ONLY
from typing import Annotated, Any, Literal

from pixfeed._util import checks
from pixfeed._util.checks import within
from pixfeed.ops.effects import AnyWarpFilter, between, both, checked_center, effect
from pixfeed.ops.programs import Settings
from pixfeed.steps.augment.base import Warping
from pixfeed.steps.fields import Range, Share, either_way, number, pair, span

_Degrees = Annotated[float | Range, either_way()]
_Center = Annotated[tuple[float, float], checked_center]


class RandomRotation(Warping):
    """Turn anticlockwise by a uniformly random angle: `degrees` is (least, most), or one number for either way.

    `center` is (x, y) in pixels, and the middle by default. `expand` enlarges the image to hold the whole picture.
    """

    _takes_bands = True
    degrees: _Degrees
    _: KW_ONLY
    expand: bool = False
    center: _Center | None = None

    def _effects(self) -> Settings:
        return effect("rotate", between(self.degrees), expand=self.expand, center=self.center, **self._style())


def _shears(name: str, value: Any) -> Any:
    if isinstance(value, list | tuple) and len(value) == 4:
        return span(-360, 360)(name, value[:2]) + span(-360, 360)(name, value[2:])
    return either_way(360)(name, value)


class RandomAffine(Warping):
    """Turn clockwise, shear and scale about `center`, then shift, each by a uniformly random amount.

    `translate` is the largest shift as a share of (width, height), and `scale` is (least, most). `degrees` and `shear`
    are (least, most) or one number for either way; `shear` is along x, unless two more numbers bound that along y.
    """

    _takes_bands = True
    degrees: _Degrees
    _: KW_ONLY
    translate: Annotated[Range, pair(number(0, 1), "(share of the width, share of the height)")] | None = None
    scale: Annotated[Range, span(1e-6)] | None = None
    shear: Annotated[float | tuple[float, ...], _shears] | None = None
    center: _Center | None = None


class RandomPerspective(Warping):
    """With probability `p`, pull each corner inwards by up to `distortion_scale` of half of each side."""

    _takes_bands = True
    distortion_scale: Share = 0.5
    _: KW_ONLY
    p: Share = 0.5
    interpolation: AnyWarpFilter = "bilinear"

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.choice("interpolation", self.interpolation, ("nearest", "bilinear"))


def _alphas(name: str, value: Any) -> Any:
    return pair(number(-1e6, 1e6), "a number or (x, y)")(name, both(value))


def _sigma(name: str, value: Any) -> float:
    sigma, *others = {within(name, each, 0, 1e3) for each in checks.per_channel(name, value)}
    if others:
        raise ValueError(f"{name} must be one number for both axes, got {checks.shown(value)}")
    return sigma


class ElasticTransform(Warping):
    """Displace the pixels by uniform noise that is blurred by `sigma` and scaled by `alpha`, which may be (x, y).

    As in torchvision, the arithmetic is always a tensor's.
    """

    alpha: Annotated[float | tuple[float, float], _alphas] = 50.0
    _: KW_ONLY
    sigma: Annotated[float, _sigma] = 5.0
    interpolation: AnyWarpFilter = "bilinear"
    arithmetic: Literal["tensor"] = "tensor"
