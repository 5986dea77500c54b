"""Recognises annotations in labels that are not a Target, and so would stay where they were while the image moves."""

import os
import re
import sys
from collections.abc import Mapping
from dataclasses import is_dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np

from pixfeed._util import checks
from pixfeed._util.checks import Array, Size
from pixfeed.io.sources.source import is_hub_image, is_picture
from pixfeed.targets.labels import DEPTH, hold_targets, nested_entries
from pixfeed.targets.target import Target

# A key counts only if its value has the right form: "mask" may be a class, and "attention_mask" is about tokens.
_BOX_KEY = re.compile(r"(^|_)(b?box(es)?|bndbox|bounding_?box(es)?|xyxy|xywh)($|_)")
_POINT_KEY = re.compile(r"(^|_)(key_?points?|kpts?|landmarks?|joints_2d|polygons?|segmentation)($|_)")
_MASK_KEY = re.compile(r"^(gt_|instance_|semantic_)?(masks?|seg|seg_?map|segmentations?|class_map|label_map)$")
_KEY_SETS = ("xmin ymin xmax ymax", "x1 y1 x2 y2", "x y w h", "x y width height", "counts size")


def annotation_in(value: Any, size: Size | None, key: Any = "", depth: int = DEPTH + 1) -> str | None:
    """What was found, if anything. `size` is the source picture's, if it is known."""
    key = key.lower() if isinstance(key, str) else ""
    tensors = sys.modules.get("torchvision.tv_tensors")
    if isinstance(value, tuple(getattr(tensors, name, ()) for name in ("BoundingBoxes", "Mask", "KeyPoints"))):
        return f"torchvision's {type(value).__name__}"
    if is_picture(value) or is_hub_image(value):
        return "a picture"
    if _MASK_KEY.search(key) and isinstance(value, str | os.PathLike) and os.path.isfile(value):
        return f"a file under the key {key!r}"
    has_attributes = isinstance(value, SimpleNamespace) or (is_dataclass(value) and not isinstance(value, Target))
    if has_attributes and hold_targets([value := getattr(value, "__dict__", {})]):
        return "a Target that is an attribute, and not in a dict or tuple"
    spelled = {str(name).lower().replace("_", "") for name in value} if isinstance(value, Mapping) else set()
    if spelled and any(spelled.issuperset(keys.split()) for keys in _KEY_SETS):
        return f"the keys {checks.shown(list(value))}"
    if (array := _as_numbers(value)) is not None:
        if _fits_key(array, key):
            return f"the key {key!r}"
        return checks.shown(array) if array.ndim > 1 and _looks_spatial(array, size) else None
    entries = nested_entries(value) if depth else ()
    found = (annotation_in(entry, size, name if isinstance(name, str) else key, depth - 1) for name, entry in entries)
    return next(filter(None, found), None)


def _as_numbers(value: Any) -> Array | None:
    first = value
    while isinstance(first, list | tuple) and first:
        first = first[0]
    if not (isinstance(first, int | float | np.number) and first is not value) and not hasattr(value, "__array__"):
        return None
    try:
        array = np.asarray(value)
    except (ValueError, TypeError, RuntimeError):  # rows of several lengths, or a tensor on a GPU
        return None
    return array if array.dtype.kind in "biuf" else None


def _fits_key(array: Array, key: str) -> bool:
    if _BOX_KEY.search(key):
        return array.shape[-1:] in ((4,), (5,), (6,), (8,))
    return bool((_POINT_KEY.search(key) and array.size > 1) or (_MASK_KEY.search(key) and array.ndim > 1))


def _looks_spatial(array: Array, size: Size | None) -> bool:
    """Whether it is a map of the picture's size, rows of boxes with or without a class, or rows of places on it."""
    if size in (array.shape[:2], array.shape[-2:]):
        return True
    columns = array.shape[-1]
    # In pixels, perhaps over the picture's edge, or with a score and a class.
    if array.ndim == 2 and 4 <= columns <= 6 and array.size and (array[:, 2:4] > np.maximum(array[:, :2], 4)).all():
        return True
    if not array.size or array.ndim > 3 or columns > 5 or not (array >= 0).all():
        return False
    if array.dtype.kind == "f" and np.allclose(array.sum(-1), 1):  # probabilities
        return False
    if columns > 3:  # as corners or with sizes, a box ends in two positive numbers
        return bool((array[..., 2:4] > 0).all() or (columns == 5 and (array[..., 3:] > 0).all())) and array.ndim == 2
    return columns > 1 and size is not None and array[..., :2].max() > 1 and bool((array[..., :2] <= size[::-1]).all())
