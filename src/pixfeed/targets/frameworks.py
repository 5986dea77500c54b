"""A target as the dicts that torchvision's and transformers' detectors train on."""

from typing import TYPE_CHECKING, Any

import numpy as np

from pixfeed._util import checks
from pixfeed._util.checks import Array, Size
from pixfeed._util.extras import require
from pixfeed.io.options import ReadOptions
from pixfeed.targets.class_maps import read_class_map

if TYPE_CHECKING:
    from pixfeed.targets.target import Target


def to_torchvision(target: "Target", device: Any) -> dict[str, Any]:
    values: dict[str, Any] = dict(target.fields)
    if target.boxes is not None:
        near, far, form = target.boxes[:, :2], target.boxes[:, 2:], getattr(target, "_box_format", "XYXY")
        boxes = np.hstack([(near + far) / 2 if form == "CXCYWH" else near, far if form == "XYXY" else far - near])
        values |= {"boxes": boxes.astype(np.float32), "area": _areas(target.boxes)}
    if target.labels is not None:
        values["labels"] = class_numbers(target.labels)
        if (values["labels"] < 1).any():
            raise ValueError(
                f"labels must count from 1, because torchvision's detectors take 0 for the background, got "
                f"{checks.shown(target.labels.tolist())}; pass first_label=1 to the dataset, or add 1 to your own"
            )
    if target.masks is not None:
        values["masks"] = (target.masks != 0).view(np.uint8)
    if target.points is not None:
        values["keypoints"] = keypoints(target)
    if target.class_map is not None:
        values["class_map"] = read_class_map(target.class_map, ReadOptions()).astype(np.int64)
    return _tensors(values, device) | ({} if target.image_id is None else {"image_id": target.image_id})


def to_transformers(target: "Target", size: Size, device: Any) -> dict[str, Any]:
    if target.boxes is None or target.labels is None:
        raise ValueError(f"transformers' detectors need boxes and labels, got {target!r}")
    near, far = target.boxes[:, :2], target.boxes[:, 2:]
    values: dict[str, Any] = {
        "iscrowd": np.zeros(len(target), np.int64),
        **target.fields,
        "size": np.array(size, np.int64),
        "orig_size": np.array(target.source_size or size, np.int64),
        "class_labels": class_numbers(target.labels),
        "boxes": (np.hstack([(near + far) / 2, far - near]) / (size[::-1] * 2)).astype(np.float32),
        "area": _areas(target.boxes),
    }
    if target.image_id is not None:
        values["image_id"] = np.array([target.image_id])
    if target.masks is not None:
        values["masks"] = target.masks != 0
    if target.points is not None:
        values["keypoints"] = keypoints(target)
    return _tensors(values, device)


def _areas(boxes: Array) -> Array:
    areas: Array = (boxes[:, 2:] - boxes[:, :2]).prod(1).astype(np.float32)
    return areas


def class_numbers(labels: Array) -> Array:
    if labels.dtype.kind not in "biuf" or (labels != labels.astype(np.int64)).any():
        raise ValueError(f"labels must be class numbers for a detector, got {checks.shown(labels.tolist())}")
    return labels.astype(np.int64)


def keypoints(target: "Target") -> Array:
    """(x, y, visibility), all 0 for a point that is not seen, as in COCO."""
    points, seen = np.asarray(target.points), np.asarray(target.visible)[..., None]
    return np.where(seen, points if points.shape[2] == 3 else np.dstack([points, seen]), 0).astype(np.float32)


def _tensors(values: dict[str, Array], device: Any) -> dict[str, Any]:
    """Arrays that are not numbers, such as names, stay arrays."""
    torch = require("torch", "torch", "Converting a target")
    return {
        name: torch.from_numpy(np.require(array, None, ["C", "W"])).to(device) if array.dtype.kind in "biuf" else array
        for name, array in values.items()
    }
