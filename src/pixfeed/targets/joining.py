"""Several targets' objects as one target's, or as one batch's."""

from collections.abc import Callable, Sequence
from operator import attrgetter
from types import NoneType
from typing import Any

import numpy as np

from pixfeed._util.checks import Array
from pixfeed.targets.frameworks import class_numbers, keypoints
from pixfeed.targets.moving import naming
from pixfeed.targets.target import Target

_ARRAYS = ("boxes", "labels", "masks", "points", "_left")


def joined(
    targets: Sequence[Target], name: Callable[[int], str], rows: Array | slice = slice(None), **given: Any
) -> Target:
    """The objects in turn, or `rows` of those. All else is as `given`, or the first target's.

    `name` gives a target's sample, for errors.
    """
    # One with no objects need not say which arrays it would have.
    sources = list(filter(len, targets)) or [targets[0]]
    try:
        for key, arrays in zip(_ARRAYS, zip(*map(attrgetter(*_ARRAYS), sources), strict=True), strict=True):
            if key not in given:
                given[key] = None if set(map(type, arrays)) == {NoneType} else np.concatenate(arrays)[rows]
        if "fields" not in given:
            keys = {key: None for each in sources for key in each.fields}
            given["fields"] = {key: np.concatenate([each.fields[key] for each in sources])[rows] for key in keys}
    except (KeyError, ValueError):
        forms = [(place, _form(target)) for place, target in enumerate(targets) if len(target)]
        (first, form), (other, its_form) = forms[0], next((each for each in forms if each[1] != forms[0][1]), forms[-1])
        raise ValueError(
            f"objects that are put together must have the same arrays, but {name(first)} has {form} "
            f"and {name(other)} has {its_form}"
        ) from None
    return targets[0]._with(**given, flip_pairs=sources[0].flip_pairs)


def _form(target: Target) -> dict[str, tuple[int, ...]]:
    return {name: rows.shape[1:] for name, rows in target._per_object().items()}


def yolo_batch(given: Sequence[Target | None], name: Callable[[int], str]) -> dict[str, Array]:
    """A row for each object but crowds. Boxes and keypoints are in fractions of the picture."""
    targets = []
    for place, target in enumerate(given):
        if target is None or ((target.boxes is None or target.labels is None or not target.size) and len(target)):
            raise ValueError(f"collate='yolo' needs a Target with boxes and labels, but {name(place)} has {target!r}")
        targets.append(target._without_crowds())
        if target.labels is not None and target.labels.dtype.kind not in "iu" and len(target):
            with naming(name(place)):
                class_numbers(target.labels)
    whole = joined(targets or [Target()], name, fields={})
    places = np.arange(len(targets)).repeat(list(map(len, targets)))
    sides = np.array([target.size or (1, 1) for target in targets]).reshape(-1, 2)[places, None, ::-1]
    boxes, labels = (np.empty(0) if each is None else each for each in (whole.boxes, whole.labels))
    near, far = (boxes.reshape(-1, 2, 2) / sides).transpose(1, 0, 2)
    arrays = {
        "cls": labels.reshape(-1, 1),
        "bboxes": np.concatenate([(near + far) / 2, far - near], 1),
        "batch_idx": places,
    }
    if whole.points is not None:
        points = keypoints(whole)
        arrays["keypoints"] = np.dstack([points[..., :2] / sides, points[..., 2]])
    masks = {} if whole.masks is None else {"masks": (whole.masks != 0).view(np.uint8)}
    return {key: array.astype(np.float32) for key, array in arrays.items()} | masks
