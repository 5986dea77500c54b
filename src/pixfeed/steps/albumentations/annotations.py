"""How a Compose takes boxes and keypoints, and which of them it keeps."""

import math
from collections.abc import Sequence
from typing import Annotated, Any, Literal

import numpy as np

from pixfeed._util import checks
from pixfeed._util.checks import Array, Size
from pixfeed.ops.moves import Move
from pixfeed.ops.programs import Settings
from pixfeed.steps.albumentations.base import Transform
from pixfeed.steps.fields import Share, number
from pixfeed.targets.move_objects import follow_boxes, follow_keypoints

_SLACK = 1e-5  # how far outside the image a box may reach by rounding, as a share of the side

LabelFields = Annotated[Sequence[str], lambda name, value: tuple(checks.names(name, value))] | None
Least = Annotated[float, number(0, 1e30)]


def _leading(name: str, given: Any, count: int) -> Array:
    """The first numbers of each row, as a new array."""
    if not isinstance(given, list | tuple):
        given = np.asarray(given)
    try:
        if not len(given):
            return np.empty((0, count))
        leading = given[:, :count] if isinstance(given, np.ndarray) else [row[:count] for row in given]
        return np.array(leading, float).reshape(len(given), count)
    except (ValueError, TypeError, IndexError):
        raise ValueError(f"{name} must be rows that start with {count} numbers, got {checks.shown(given)}") from None


def _in_given_form(leading: Array, given: Any, rows: Array) -> Any:
    """With the rest of each row as it was."""
    count = leading.shape[1]
    if isinstance(given, list | tuple):
        return [[*values, *given[row][count:]] for values, row in zip(leading.tolist(), rows.tolist(), strict=True)]
    given = np.asarray(given)
    return np.hstack([leading, given[rows, count:]]) if given.ndim == 2 and given.shape[1] > count else leading


class BboxParams(Transform):
    """The `format` of a Compose's boxes, the keys of their labels, and the rules that a box must pass to stay.

    The rules apply after each transform, or without `check_each_transform` only at the end. `min_visibility` is the
    share of a box that a transform leaves on the picture. A given box that reaches outside the image is an error unless
    `clip`, and one without area unless `filter_invalid_bboxes`. In a pipeline, it holds a Target to the rules.
    """

    _draws = False
    format: Literal["pascal_voc", "coco", "yolo", "albumentations"]
    label_fields: LabelFields = None
    min_area: Least = 0.0
    min_visibility: Share = 0.0
    min_width: Least = 0.0
    min_height: Least = 0.0
    check_each_transform: bool = True
    clip: bool = False
    filter_invalid_bboxes: bool = False
    max_accept_ratio: Annotated[float, number(1, 1e30)] | None = None

    def _steps(self) -> list[Settings]:
        sizes = self.min_area, self.min_visibility, self.min_width, self.min_height
        return [{"kind": "BoxRules", "limits": (*sizes, self.max_accept_ratio or math.inf, self.check_each_transform)}]

    def _pixel_boxes(self, name: str, given: Any, size: Size) -> Array:
        """As (x1, y1, x2, y2). Those that `filter_invalid_bboxes` lets through have no area."""
        boxes, sides = _leading(name, given, 4), np.array(size[::-1] * 2, float)
        if self.format == "yolo":
            boxes[:, :2] -= boxes[:, 2:] / 2
        if self.format in ("yolo", "coco"):
            boxes[:, 2:] += boxes[:, :2]
        if self.format in ("yolo", "albumentations"):
            boxes *= sides
        inside: Array = np.minimum(np.maximum(boxes, 0), sides)
        if not (
            self.clip or self.filter_invalid_bboxes or (fits := (np.abs(inside - boxes) <= _SLACK * sides).all(1)).all()
        ):
            raise ValueError(
                f"{name}[{fits.argmin()}] must lie inside the image, which is {size[1]} wide and {size[0]} high, "
                f"but as a {self.format!r} box it is {checks.shown(given[fits.argmin()])}; "
                "to cut it, give BboxParams clip=True"
            )
        if not (has_area := (inside[:, :2] < inside[:, 2:]).all(1)).all():
            if not self.filter_invalid_bboxes:
                raise ValueError(
                    f"{name}[{has_area.argmin()}] has no area as a {self.format!r} box, got "
                    f"{checks.shown(given[has_area.argmin()])}; to drop it, give BboxParams filter_invalid_bboxes=True"
                )
            inside[~has_area] = 0
        return inside

    def _moved(self, name: str, given: Any, size: Size, moves: Sequence[Move]) -> tuple[Any, Array]:
        """The boxes in the form that they came in, and the row of each."""
        boxes, rows = follow_boxes(self._pixel_boxes(name, given, size), size, moves)
        if self.format in ("yolo", "albumentations"):
            boxes /= (moves[-1].after if moves else size)[::-1] * 2
        if self.format in ("yolo", "coco"):
            boxes[:, 2:] -= boxes[:, :2]
        if self.format == "yolo":
            boxes[:, :2] += boxes[:, 2:] / 2
        return _in_given_form(boxes, given, rows), rows


class KeypointParams(Transform):
    """The `format` of a Compose's keypoints, whose letters name x, y, z, an angle and a scale, and the keys of their
    labels. With `remove_invisible`, those that leave the picture are dropped, and one given outside it is an error.
    """

    _draws = False
    format: Literal["xy", "yx", "xya", "xys", "xyas", "xysa", "xyz"]
    label_fields: LabelFields = None
    remove_invisible: bool = True
    angle_in_degrees: bool = True
    check_each_transform: bool = True

    def _steps(self) -> list[Settings]:
        return []

    def _moved(self, name: str, given: Any, size: Size, moves: Sequence[Move]) -> tuple[Any, Array]:
        """The keypoints in the form that they came in, and the row of each."""
        columns = ["xyas".index(letter) for letter in self.format.removesuffix("z")]
        unit = np.pi / 180 if self.angle_in_degrees else 1
        leading = _leading(name, given, len(columns))
        points = np.zeros((len(leading), 4))
        points[:, columns] = leading
        points[:, 2] = points[:, 2] * unit % (2 * np.pi)
        if self.remove_invisible and not (fits := ((points[:, :2] >= 0) & (points[:, :2] < size[::-1])).all(1)).all():
            raise ValueError(
                f"{name}[{fits.argmin()}] must lie inside the image, which is {size[1]} wide and {size[0]} high, got "
                f"{checks.shown(given[fits.argmin()])}; to keep it, give KeypointParams remove_invisible=False"
            )
        rules = {"remove_invisible": self.remove_invisible, "check_each_transform": self.check_each_transform}
        points, rows = follow_keypoints(points, size, moves, **rules)
        points[:, 2] /= unit
        return _in_given_form(points[:, columns].astype(np.float32), given, rows), rows
