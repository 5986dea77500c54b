"""The transforms that run in Python: the one that needs a codec, and the real Albumentations' own."""

import copy
import functools
import threading
from collections.abc import Mapping
from dataclasses import KW_ONLY, field
from importlib import import_module
from typing import Annotated, Any, Literal

import numpy as np

from pixfeed._util import checks
from pixfeed._util.checks import Array
from pixfeed.ops.programs import Settings
from pixfeed.steps.albumentations.base import Transform
from pixfeed.steps.apply import PythonStep
from pixfeed.steps.augment.compression import checked_qualities, drawn_quality, recompressed
from pixfeed.steps.fields import Share
from pixfeed.steps.foreign import as_pixels
from pixfeed.targets import Target


class _InPython(Transform, PythonStep):  # type: ignore[override]
    _takes_any_form = True

    def _steps(self) -> list[Settings]:
        return [PythonStep._settings(self)]


class ImageCompression(_InPython):
    """Compress and decompress the image as "jpeg" or "webp", at a quality from `quality_range`."""

    compression_type: Literal["jpeg", "webp"] = "jpeg"
    quality_range: Annotated[tuple[int, int], checked_qualities] = (99, 100)
    p: Share = 0.5

    def _run(self, image: Array, target: Any, seed: int, native: bool) -> tuple[Array, Any]:
        if image.dtype == np.float32:
            rounded = np.rint(image * 255).clip(0, 255).astype(np.uint8)
            return self._run(rounded, None, seed, native)[0] / np.float32(255), target
        if image.dtype != np.uint8:
            raise ValueError(f"ImageCompression works on uint8 or float values, got {image.dtype}")
        quality, count = drawn_quality(self.quality_range, seed), image.shape[2]
        # OpenCV takes the first three channels for blue, green and red. Each further one is a grey image.
        first = np.pad(image, ((0, 0), (0, 0), (0, 1))) if count == 2 else image[:, :, :3]
        parts = first, *(image[:, :, c : c + 1] for c in range(3, count))
        first, *rest = (recompressed(each, self.compression_type.upper(), quality, "BGR") for each in parts)
        return np.dstack([first, *rest]) if rest else first[:, :, :count], target


class Original(_InPython):
    """With probability `p`, one of the real Albumentations' transforms, or a subclass, on the image and its Target.

    It is seeded for each sample. `box_rules` are arguments of BboxParams, such as `min_visibility`.
    """

    transform: Any
    p: Share = 1.0
    _: KW_ONLY
    box_rules: Mapping[str, Any] = field(default_factory=dict, hash=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not hasattr(self.transform, "set_random_seed"):
            raise TypeError(f"transform must be one of Albumentations', got {checks.shown(self.transform)}")
        moves = not any(kind.__name__ == "ImageOnlyTransform" for kind in type(self.transform).__mro__)
        self._store(moves_pixels=moves, _takes_target=moves)

    @functools.cached_property
    def _threads(self) -> threading.local:
        return threading.local()

    def _compose(self) -> Any:
        """Each thread has its own, because a transform keeps its generators and its last draws."""
        if not hasattr(self._threads, "compose"):
            library, transform = import_module("albumentations"), copy.deepcopy(self.transform)
            if isinstance(transform, library.BasicTransform):
                transform.p = 1
            boxes = {"format": "pascal_voc", "clip": True, "filter_invalid_bboxes": True, **self.box_rules}
            formats = (boxes, {"format": "xy", "remove_invisible": False}) if self.moves_pixels else ()
            self._threads.compose = library.Compose([transform], *formats)
        return self._threads.compose

    def _run(self, image: Array, target: Any, seed: int, native: bool) -> tuple[Array, Any]:
        compose = self._compose()
        compose.set_random_seed(seed % 2**32)
        result = compose(image=image, **_arguments(target or Target()))
        pixels = as_pixels(result["image"], self.transform)[0]
        return pixels, target and _moved(target, result, pixels.shape[:2])


def _numbered(rows: Array) -> Array:
    return np.column_stack([rows, np.arange(len(rows))])


def _arguments(target: Target) -> dict[str, Array]:
    """Boxes and keypoints carry their own positions, which tell afterwards which of them are left."""
    given = {"mask": target.class_map}
    if len(target) and target.masks is not None:
        given["masks"] = target.masks.astype(np.uint8)
    if len(target) and target.boxes is not None:
        given["bboxes"] = _numbered(target.boxes)
    if target.points is not None and target.visible is not None and target.visible.any():
        given["keypoints"] = _numbered(target.points[..., :2].reshape(-1, 2))[target.visible.ravel()]
    return {key: value for key, value in given.items() if value is not None}


def _moved(target: Target, result: Mapping[str, Any], size: tuple[int, ...]) -> Target:
    changes = {"class_map": result.get("mask"), "size": size}
    if target.masks is not None:
        changes["masks"] = np.reshape(result.get("masks", ()), (len(target), *size)).astype(target.masks.dtype)
    if target.points is not None and target.visible is not None:
        found = np.reshape(result.get("keypoints", ()), (-1, 3))
        found = found[((found[:, :2] >= 0) & (found[:, :2] < size[::-1])).all(1)]
        rows, columns = np.unravel_index(found[:, 2].astype(int), target.visible.shape)
        points, hidden = target.points.copy(), np.ones_like(target.visible)
        points[rows, columns, :2], hidden[rows, columns] = found[:, :2], False
        points[hidden, 2:] = 0
        changes |= {"points": points, "_left": hidden if points.shape[2] == 2 else None}
    target = target._with(**changes)
    if "bboxes" not in result:
        return target
    boxes = np.array(result["bboxes"], float).reshape(-1, 5)
    return target.select(boxes[:, 4].astype(int))._with(boxes=boxes[:, :4])
