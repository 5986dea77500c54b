"""Random rotations, affine maps and distortions. Geometry follows them."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Literal

from pixfeed._util import checks
from pixfeed.ops.effects import AnyWarpFilter, between, both, checked_center, effect, within
from pixfeed.ops.programs import Settings
from pixfeed.steps.augment.base import Range, Warping, checked_range, either_way, probability


@dataclass(frozen=True, repr=False)
class RandomRotation(Warping):
    """Turn anticlockwise by a uniformly random angle: `degrees` is (least, most), or one number for either way.

    `center` is (x, y) in pixels, and the middle by default. `expand` enlarges the image to hold the whole picture.
    """

    _takes_bands: ClassVar[bool] = True
    degrees: float | Range
    _: KW_ONLY
    expand: bool = False
    center: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._store(
            degrees=either_way("degrees", self.degrees),
            expand=checks.flag("expand", self.expand),
            center=checked_center(self.center),
        )

    def _effects(self) -> Settings:
        angle = between(either_way("degrees", self.degrees))
        return effect("rotate", angle, expand=self.expand, center=self.center, **self._style())


def _shears(value: Any) -> tuple[float, ...]:
    if isinstance(value, list | tuple) and len(value) == 4:
        return (*checked_range("shear", value[:2], -360, 360), *checked_range("shear", value[2:], -360, 360))
    return either_way("shear", value, 360)


@dataclass(frozen=True, repr=False)
class RandomAffine(Warping):
    """Turn clockwise, shear and scale about `center`, then shift, each by a uniformly random amount.

    `translate` is the largest shift as a share of (width, height), and `scale` is (least, most). `degrees` and `shear`
    are (least, most) or one number for either way; `shear` is along x, unless two more numbers bound that along y.
    """

    _takes_bands: ClassVar[bool] = True
    degrees: float | Range
    _: KW_ONLY
    translate: tuple[float, float] | None = None
    scale: Range | None = None
    shear: float | tuple[float, ...] | None = None
    center: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._store(degrees=either_way("degrees", self.degrees), center=checked_center(self.center))
        if self.translate is not None:
            shares = checks.items("translate", self.translate, 2, "(share of the width, share of the height)")
            self._store(translate=tuple(within("translate", each, 0, 1) for each in shares))
        if self.scale is not None:
            self._store(scale=checked_range("scale", self.scale, 1e-6))
        if self.shear is not None:
            self._store(shear=_shears(self.shear))

    def _effects(self) -> Settings:
        return {
            "kind": "RandomAffine",
            "degrees": self.degrees,
            "translate": self.translate or (0, 0),
            "scale": self.scale or (1, 1),
            "shear": (*_shears(self.shear or 0), 0, 0)[:4],
            "center": self.center,
            **self._style(),
        }


@dataclass(frozen=True, repr=False)
class RandomPerspective(Warping):
    """With probability `p`, pull each corner inwards by up to `distortion_scale` of half of each side."""

    _takes_bands: ClassVar[bool] = True
    distortion_scale: float = 0.5
    _: KW_ONLY
    p: float = 0.5
    interpolation: AnyWarpFilter = "bilinear"

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.choice("interpolation", self.interpolation, ("nearest", "bilinear"))
        self._store(distortion_scale=within("distortion_scale", self.distortion_scale, 0, 1), p=probability(self.p))

    def _effects(self) -> Settings:
        return {"kind": "RandomPerspective", "distortion_scale": self.distortion_scale, "p": self.p, **self._style()}


@dataclass(frozen=True, repr=False)
class ElasticTransform(Warping):
    """Displace the pixels by uniform noise that is blurred by `sigma` and scaled by `alpha`, which may be (x, y).

    As in torchvision, the arithmetic is always a tensor's.
    """

    alpha: float | tuple[float, float] = 50.0
    _: KW_ONLY
    sigma: float = 5.0
    interpolation: AnyWarpFilter = "bilinear"
    arithmetic: Literal["tensor"] = "tensor"

    def __post_init__(self) -> None:
        checks.choice("arithmetic", self.arithmetic, ("tensor",))
        super().__post_init__()
        alphas = tuple(
            within("alpha", each, -1e6, 1e6)
            for each in checks.items("alpha", both(self.alpha), 2, "a number or (x, y)")
        )
        sigmas = {within("sigma", each, 0, 1e3) for each in checks.per_channel("sigma", self.sigma)}
        if len(sigmas) > 1:
            raise ValueError(f"sigma must be one number for both axes, got {checks.shown(self.sigma)}")
        self._store(alpha=alphas, sigma=sigmas.pop())

    def _effects(self) -> Settings:
        return {"kind": "ElasticTransform", "alpha": self.alpha, "sigma": self.sigma, **self._style()}
