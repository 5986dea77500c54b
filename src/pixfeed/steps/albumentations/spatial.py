"""What Albumentations' transforms that move pixels share: OpenCV's constants, and the group that holds their steps."""

from typing import Annotated, Any

from pixfeed._util import checks
from pixfeed.ops.programs import Settings
from pixfeed.ops.warps import BORDERS
from pixfeed.steps.albumentations.base import Transform, integer, one_of, optional
from pixfeed.steps.base import as_tuple, one_or_each

# By the values of OpenCV's INTER_ constants.
FILTERS = ("nearest", "bilinear", "bicubic", "area", "lanczos", "linear-exact", "nearest-exact")
NEAREST, LINEAR, CONSTANT = 0, 1, 0

Side = Annotated[int, checks.side]
ResizeFilter = Annotated[int, integer(0, len(FILTERS) - 1)]
WarpFilter = Annotated[int, integer(0, FILTERS.index("lanczos"))]
BorderMode = Annotated[int, integer(0, len(BORDERS) - 1)]
Fill = Annotated[float | tuple[float, ...], one_or_each]
AreaFor = Annotated[str | None, optional(one_of("image", "image_mask"))]
Position = Annotated[str, one_of("center", "top_left", "top_right", "bottom_left", "bottom_right", "random")]


class SpatialTransform(Transform):
    """One that moves pixels. The helpers read the fields that they name, where the transform has them."""

    def _moves(self) -> list[Settings]:
        raise NotImplementedError

    def _steps(self) -> list[Settings]:
        given = vars(self)
        rules = {
            "mask_interpolation": FILTERS[given.get("mask_interpolation", NEAREST)],
            "mask_fill": as_tuple(given["fill_mask"]) if given.get("border_mode") == CONSTANT else (),
            "method": given.get("rotate_method") or given.get("keypoint_remapping_method", ""),
        }
        return [{"kind": "Group", "steps": self._moves(), **rules}]

    def _resize(self, kind: str, **settings: Any) -> Settings:
        given = vars(self)
        by_area = (None, "image", "image_mask").index(given.get("area_for_downscale"))
        rule = {"like": "opencv", "interpolation": FILTERS[given["interpolation"]], "shrinks_by_area": by_area}
        return {"kind": kind, **rule, **settings}

    def _filling(self, kind: str, **settings: Any) -> Settings:
        given = vars(self)
        style = {"border": BORDERS[given.get("border_mode", CONSTANT)], "fill": given.get("fill", 0)}
        return {"kind": kind, **style, "interpolation": FILTERS[given.get("interpolation", NEAREST)], **settings}

    def _pad_to(self, size: tuple[int, int], position: str, **settings: Any) -> Settings:
        return self._filling("PadIfNeeded", size=size, position=position, **{"multiple": 1, "refusal": ""} | settings)
