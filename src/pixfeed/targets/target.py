"""The Target: what is annotated in one image."""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pixfeed._util import checks
from pixfeed._util.checks import Array, Size
from pixfeed._util.extras import imported
from pixfeed._util.pickling import public
from pixfeed.io.sources.source import resolve
from pixfeed.targets.skeletons import FlipPairs, GivenPairs, checked_pairs

MOST_FRACTION = 1.25  # tools let an object reach a little outside the image
_OBJECT_ARRAYS = ("boxes", "labels", "masks", "points")


@public()
@dataclass(init=False, eq=False, repr=False)
class Target:
    """What is annotated in one image. `pipe.transform` and the loader move it with the picture.

    Coordinates are pixels of the image as the pipeline reads it: upright, or as stored with `orient=False`.
    `boxes`, `labels`, `masks`, `points` and each of `fields` have a row for each object, and `len()` counts them.

    Args:
        boxes: (N, 4) as (x1, y1, x2, y2), far edges excluded; or torchvision's BoundingBoxes, in any upright format.
        labels: (N,) classes.
        masks: (N, height, width), nonzero on the object.
        points: (N, K, 2) keypoints as (x, y), or (N, K, 3) with a visibility that is 0 for an unseen point.
        class_map: (height, width) or (height, width, planes) class ids, or a palette or grey image that holds them.
        fields: Any other values with a row for each object, by name.
        flip_pairs: Pairs of keypoints, by position, that change places when the picture is mirrored, or a dict of
            them for each label. `()` says that there are none. Without it, mirroring keypoints is an error.
        size: The (height, width) that the annotation was made on. An image of another size is then an error.
            In a moved target it is the output's size, without a batch's padding.
        image_id: Carried along, for evaluation.
        orient: Whether the upright picture was annotated, or the stored one, where EXIF makes them differ.
            By default the pipeline's `orient` must say, unless the sizes do.

    Attributes:
        source_size: In a moved target, the image's (height, width) before the pipeline.
    """

    boxes: NDArray[np.float64] | None
    labels: Array | None
    masks: Array | None
    points: NDArray[np.float64] | None
    class_map: Any
    fields: dict[str, Array]
    flip_pairs: FlipPairs
    size: Size | None
    image_id: Any
    orient: bool | None = None
    source_size: Size | None = None
    _is_in_pixels: bool = False  # known to be, so that one tiny box in the corner is not taken for fractions
    _is_sized_by_header: bool = False  # the sizes come from the image file, so they do not tell which way up it was
    _left: NDArray[np.bool_] | None = None  # (N, K): the points that have left the picture, if they have no visibility

    def __init__(
        self,
        *,
        boxes: ArrayLike | None = None,
        labels: ArrayLike | None = None,
        masks: ArrayLike | None = None,
        points: ArrayLike | None = None,
        class_map: Any = None,
        fields: Mapping[str, ArrayLike] | None = None,
        flip_pairs: GivenPairs = None,
        size: Size | None = None,
        image_id: Any = None,
        orient: bool | None = None,
    ) -> None:
        if not isinstance(fields, Mapping | None):
            raise TypeError(f"fields must be a dict of arrays with a row for each object, got {checks.shown(fields)}")
        size = getattr(boxes, "canvas_size", None) if size is None else size
        self.size = None if size is None else checks.size("size", size)
        self.boxes = None if boxes is None else _boxes(boxes)
        self.labels = None if labels is None else _labels(labels)
        self.masks = None if masks is None else _masks(masks, self.size)
        self.points = None if points is None else _points(points)
        self.class_map = None if class_map is None else _class_map(class_map)
        self.fields = {name: _rows(f"fields[{name!r}]", values) for name, values in (fields or {}).items()}
        self.flip_pairs = checked_pairs(flip_pairs)
        self.image_id = image_id
        self.orient = None if orient is None else checks.flag("orient", orient)
        self._check_counts()

    def __len__(self) -> int:
        for rows in self.boxes, self.labels, self.masks, self.points, *self.fields.values():
            if rows is not None:
                return len(rows)
        return 0

    def __bool__(self) -> bool:
        return True  # an image with no objects still has a target

    def __repr__(self) -> str:
        held = [name for name in (*_OBJECT_ARRAYS, "class_map") if getattr(self, name) is not None]
        return f"<Target of {len(self)} objects: {', '.join([*held, *map(str, self.fields)]) or 'empty'}>"

    @property
    def visible(self) -> NDArray[np.bool_] | None:
        """(N, K): which keypoints are annotated and still on the picture, with or without a third column."""
        if self.points is None:
            return None
        seen: NDArray[np.bool_] = np.asarray(np.isfinite(self.points).all(-1))
        if self.points.shape[2] == 3:
            seen &= self.points[..., 2] > 0
        return seen if self._left is None else seen & ~self._left

    def select(self, objects: ArrayLike) -> "Target":
        """A target with only these objects, given as positions or as a bool for each."""
        chosen = np.asarray(objects)
        if chosen.ndim != 1 or (chosen.size and chosen.dtype.kind not in "biu"):
            raise ValueError(f"objects must be a list of positions or one bool each, got {checks.shown(objects)}")
        chosen = chosen if chosen.size else chosen.astype(np.intp)
        arrays = {
            name: rows[chosen] for name in (*_OBJECT_ARRAYS, "_left") if (rows := getattr(self, name)) is not None
        }
        return self._with(**arrays, fields={name: rows[chosen] for name, rows in self.fields.items()})

    def to_torchvision(self, *, device: Any = None) -> dict[str, Any]:
        """The tensors that torchvision's detectors train on: "boxes", "labels", "masks", "keypoints" and so on.

        Crowds are left out. Label 0 is an error, because those models take it for the background.
        """
        from pixfeed.targets import frameworks

        self._check()
        return frameworks.to_torchvision(self._without_crowds(), device)

    def to_transformers(self, *, device: Any = None, size: Size | None = None) -> dict[str, Any]:
        """The dict of tensors that the DETR family takes in `labels`: "class_labels", "boxes", "masks" and so on.

        Boxes are (centre x, centre y, width, height) as fractions of `size`, by default the target's own.
        Crowds are left out, as transformers' processors leave them out.
        """
        from pixfeed.targets import frameworks

        self._check()
        size = self.size if size is None else checks.size("size", size)
        if size is None:
            raise ValueError("size must be given, because this target has none and its boxes become fractions of it")
        return frameworks.to_transformers(self._without_crowds(), size, device)

    def _without_crowds(self) -> "Target":
        crowds = self.fields.get("iscrowd")
        return self if crowds is None else self.select(crowds == 0)

    def _with(self, **changes: Any) -> "Target":
        """A shallow copy, unchecked."""
        copy = object.__new__(type(self))
        copy.__dict__ = self.__dict__ | changes
        return copy

    def _per_object(self) -> dict[str, Array]:
        arrays = {name: rows for name in _OBJECT_ARRAYS if (rows := getattr(self, name)) is not None}
        return arrays | {f"fields[{name!r}]": rows for name, rows in self.fields.items()}

    def _check_counts(self) -> None:
        count = len(self)
        for rows in self.labels, self.masks, self.points, *self.fields.values():
            if rows is not None and len(rows) != count:
                listed = ", ".join(f"{name} has {len(each)}" for name, each in self._per_object().items())
                raise ValueError(f"a target's arrays must have a row for each object, but {listed}")
        if self.points is None or not len(self.points):
            return
        skeletons = self.flip_pairs.values() if isinstance(self.flip_pairs, dict) else [self.flip_pairs or ()]
        last = max((max(pair) for pairs in skeletons for pair in pairs), default=-1)
        if last >= self.points.shape[1]:
            raise ValueError(f"flip_pairs names keypoint {last}, but each object has {self.points.shape[1]}")

    def _check(self) -> list[list[float]]:
        """Gives its boxes as lists. The values are checked when it is used, where an error can name the sample."""
        self._check_counts()
        if not self._is_in_pixels and self.source_size is None:
            if self.boxes is not None:
                _check_pixels("boxes", self.boxes)
            if self.points is not None:
                _check_pixels("points", self.points[self.visible][:, :2])
        # For the usual few boxes, a loop is several times quicker than NumPy's calls.
        boxes, inf = [] if self.boxes is None else self.boxes.tolist(), math.inf
        for x1, y1, x2, y2 in boxes:
            if not (-inf < x1 <= x2 < inf and -inf < y1 <= y2 < inf):
                rule = "must be finite (x1, y1, x2, y2) with x1 <= x2 and y1 <= y2"
                raise ValueError(f"boxes[{boxes.index([x1, y1, x2, y2])}] {rule}, got {x1, y1, x2, y2}")
        return boxes


def _check_pixels(name: str, coordinates: Array) -> None:
    if are_fractions(coordinates):
        raise ValueError(
            f"{name} must be in pixels, but they look like fractions, "
            f"{checks.shown(coordinates.tolist())}; multiply them by the image's width and height"
        )


def are_fractions(coordinates: Array) -> bool:
    """Whether they all lie within about a pixel of the corner, as only fractions of the image's size do."""
    may_be = coordinates.size and coordinates.item(-1) <= MOST_FRACTION  # one value usually settles it
    return bool(may_be and np.abs(coordinates).max() <= MOST_FRACTION and (coordinates % 1).any())


def _rows(name: str, values: Any) -> Array:
    try:
        array = np.asarray(values)
    except ValueError:  # rows of several lengths, such as polygons
        array = np.fromiter(values, object)
    if array.ndim == 0:
        raise ValueError(f"{name} must have a row for each object, got {checks.shown(values)}")
    return array


def _corner_boxes(boxes: Any) -> Any:
    """torchvision's BoundingBoxes, in any upright format, as (x1, y1, x2, y2). Anything else is left as it is."""
    kind: Any = imported("torchvision.tv_tensors", "BoundingBoxes")
    if not isinstance(boxes, kind):
        return boxes
    form = checks.choice("the format of boxes", boxes.format.name, ("XYXY", "XYWH", "CXCYWH"))
    values = checks.numbers("boxes", boxes)
    if form == "CXCYWH":
        values[:, :2] -= values[:, 2:] / 2
    if form != "XYXY":
        values[:, 2:] += values[:, :2]
    return values


def _boxes(values: Any) -> NDArray[np.float64]:
    boxes = checks.numbers("boxes", _corner_boxes(values))
    if boxes.shape != (0,) and (boxes.ndim != 2 or boxes.shape[1] != 4):
        raise ValueError(f"boxes must have shape (N, 4), as (x1, y1, x2, y2), got {checks.shown(boxes)}")
    return boxes.reshape(-1, 4)


def _labels(values: Any) -> Array:
    labels = _rows("labels", values)
    return labels if labels.size or hasattr(values, "dtype") else labels.astype(np.int64)


def _masks(values: Any, size: Size | None) -> Array:
    masks = _rows("masks", values)
    if masks.shape == (0,):
        return np.zeros((0, *(size or (0, 0))), bool)
    if masks.ndim != 3 or masks.dtype.kind not in "biuf":
        hint = "; one (height, width) map of class ids is a class_map" if masks.ndim == 2 else ""
        raise ValueError(f"masks must be numbers of shape (N, height, width), got {checks.shown(masks)}{hint}")
    return masks


def _points(values: Any) -> NDArray[np.float64]:
    points = checks.numbers("points", values)
    if points.shape == (0,):
        return points.reshape(0, 0, 3)
    if points.ndim != 3 or points.shape[2] not in (2, 3):
        raise ValueError(f"points must have shape (N, K, 2) or (N, K, 3), got {checks.shown(points)}")
    return points


def _class_map(value: Any) -> Any:
    """A source stays as it is, to be read on the thread that moves it."""
    if isinstance(value, list | tuple) or (hasattr(value, "shape") and hasattr(value, "__array__")):
        ids = np.asarray(value)
        if ids.ndim == 3 and 1 in ids.shape[::2]:  # torchvision's Mask of a picture has its one channel first
            ids = ids[:, :, 0] if ids.shape[2] == 1 else ids[0]
        if ids.ndim not in (2, 3) or ids.dtype.kind not in "biuf":
            form = "class ids of shape (height, width) or (height, width, planes), or a source"
            raise ValueError(f"class_map must be {form}; got {checks.shown(ids)}")
        return ids
    try:
        if not isinstance(value, os.PathLike):  # which may download the file to give its path
            resolve(value)
    except TypeError:
        raise TypeError(f"class_map must be an array of class ids or a source, got {checks.shown(value)}") from None
    return value
