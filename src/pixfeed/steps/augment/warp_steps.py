"""Random rotations and affine maps. Geometry follows them."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

from pixfeed._util import checks
from pixfeed.ops.effects import between, checked_center, effect, within
from pixfeed.ops.programs import Settings
from pixfeed.steps.augment.base import Range, Warping, checked_range, either_way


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

    def _settings(self) -> Settings:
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

    def _settings(self) -> Settings:
        return {
            "kind": "RandomAffine",
            "degrees": self.degrees,
            "translate": self.translate or (0, 0),
            "scale": self.scale or (1, 1),
            "shear": (*_shears(self.shear or 0), 0, 0)[:4],
            "center": self.center,
            **self._style(),
        }
