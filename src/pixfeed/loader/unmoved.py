"""Notices annotations in labels that are not a Target, and so stay where they were while the image moves."""

import sys
import warnings
from collections.abc import Mapping
from typing import Any

from pixfeed.io.source import is_picture
from pixfeed.targets import Target

_USUAL_KEYS = frozenset(("boxes", "bbox", "bboxes", "mask", "masks", "keypoints", "segmentation"))
_DEPTH = 3  # as in (label, {"objects": [boxes]})
_LOOKED_AT = 16  # of a list's entries; a long one holds tokens or numbers


def warn_of_unmoved(labels: list[Any], *, by_key: bool) -> bool:
    """Whether it warned. With `by_key`, a Pillow image counts too, and so does any dict with a key such as "boxes"."""
    tensors = sys.modules.get("torchvision.tv_tensors")
    kinds = (Target, *(getattr(tensors, name, Target) for name in ("BoundingBoxes", "Mask", "KeyPoints")))
    for label in labels:
        if not isinstance(label, Target) and (found := _annotation_in(label, kinds, by_key, _DEPTH)):
            warnings.warn(
                f"the labels hold annotations that do not move with the image ({found}); "
                "make each label a pixfeed.Target(boxes=..., labels=..., masks=..., class_map=...)",
                stacklevel=6,
            )
            return True
    return False


def _annotation_in(value: Any, kinds: tuple[type, ...], by_key: bool, depth: int) -> str | None:
    if isinstance(value, kinds):
        return f"a {type(value).__name__}"
    if by_key and is_picture(value):
        return "a Pillow image"
    if not depth or not isinstance(value, Mapping | list | tuple):
        return None
    entries = value.values() if isinstance(value, Mapping) else value[:_LOOKED_AT]
    found = next(filter(None, (_annotation_in(entry, kinds, by_key, depth - 1) for entry in entries)), None)
    keys = _USUAL_KEYS.intersection(value) if by_key and isinstance(value, Mapping) else ()
    return found or (f"the key {min(keys)!r}" if keys else None)
