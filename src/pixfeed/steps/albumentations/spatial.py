"""What Albumentations' transforms that move pixels share: OpenCV's constants, and the group that holds their steps."""

from typing import Annotated, ClassVar, Literal

from pixfeed.ops.conventions import OPENCV_FILTERS
from pixfeed.ops.programs import Settings
from pixfeed.ops.warps import BORDERS
from pixfeed.steps.albumentations.base import Transform
from pixfeed.steps.base import Step
from pixfeed.steps.fields import integer

NEAREST, LINEAR, CONSTANT = 0, 1, 0

ResizeFilter = Annotated[int, integer(0, len(OPENCV_FILTERS) - 1)]
WarpFilter = Annotated[int, integer(0, OPENCV_FILTERS.index("lanczos"))]
BorderMode = Annotated[int, integer(0, len(BORDERS) - 1)]
AreaFor = Literal["image", "image_mask"] | None
Position = Literal["center", "top_left", "top_right", "bottom_left", "bottom_right", "random"]


class SpatialTransform(Transform):
    """One that moves pixels, by the engine's steps of the kinds in `_moves`. Each has every field as its settings."""

    _moves: ClassVar[tuple[str, ...]]

    def _derived(self) -> Settings:
        """Settings that the engine takes in another form than a field has."""
        return {}

    def _engine_steps(self, settings: Settings) -> list[Settings]:
        return [{**settings, "kind": kind} for kind in self._moves]

    def _steps(self) -> list[Settings]:
        given = {"fill": 0, **Step._settings(self)}
        named = {
            "like": "opencv",
            "interpolation": OPENCV_FILTERS[given.get("interpolation", NEAREST)],
            "border": BORDERS[given.get("border_mode", CONSTANT)],
            "size": (given["height"], given["width"]) if "height" in given else given.get("size"),
        }
        for_targets = {
            "mask_interpolation": OPENCV_FILTERS[given.get("mask_interpolation", NEAREST)],
            "mask_fill": given["fill_mask"] if given.get("border_mode") == CONSTANT else (),
            "method": given.get("rotate_method") or given.get("keypoint_remapping_method", ""),
        }
        return [{"kind": "Group", "steps": self._engine_steps({**given, **named, **self._derived()}), **for_targets}]
