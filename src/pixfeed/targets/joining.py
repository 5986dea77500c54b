"""Several targets' objects as one target's, or as one batch's."""

from collections.abc import Callable, Sequence

import numpy as np

from pixfeed._util.checks import Array
from pixfeed.targets.frameworks import class_numbers, keypoints
from pixfeed.targets.moving import naming
from pixfeed.targets.target import Target


def joined(targets: Sequence[Target], name: Callable[[int], str]) -> Target:
    """The objects in turn. All else is the first target's. `name` gives a target's sample, for errors."""
    # One with no objects need not say which arrays it would have.
    places = [place for place, target in enumerate(targets) if len(target)] or [0]
    sources = [targets[place] for place in places]
    model, form = sources[0], _form(sources[0])
    for place in places[1:]:
        if _form(targets[place]) != form:
            raise ValueError(
                f"objects that are put together must have the same arrays, but {name(places[0])} has {form} "
                f"and {name(place)} has {_form(targets[place])}"
            )
    arrays = {
        key: None if getattr(model, key) is None else np.concatenate([getattr(each, key) for each in sources])
        for key in ("boxes", "labels", "masks", "points", "_left")
    }
    fields = {key: np.concatenate([each.fields[key] for each in sources]) for key in model.fields}
    return targets[0]._with(**arrays, fields=fields, flip_pairs=model.flip_pairs)


def _form(target: Target) -> dict[str, tuple[int, ...]]:
    return {name: rows.shape[1:] for name, rows in target._per_object().items()}


def yolo_batch(given: Sequence[Target | None], name: Callable[[int], str]) -> dict[str, Array]:
    """A row for each object but crowds. Boxes and keypoints are in fractions of the picture."""
    targets = []
    for place, target in enumerate(given):
        if target is None or (len(target) and (target.boxes is None or target.labels is None or not target.size)):
            raise ValueError(f"collate='yolo' needs a Target with boxes and labels, but {name(place)} has {target!r}")
        targets.append(target._without_crowds()._with(fields={}))
        if len(target) and target.labels is not None and target.labels.dtype.kind not in "iu":
            with naming(name(place)):
                class_numbers(target.labels)
    whole, places = joined(targets or [Target()], name), np.repeat(np.arange(len(targets)), list(map(len, targets)))
    sides = np.reshape([target.size or (1, 1) for target in targets], (-1, 2))[places, None, ::-1]
    boxes, labels = (np.empty(0) if each is None else each for each in (whole.boxes, whole.labels))
    near, far = (boxes.reshape(-1, 2, 2) / sides).transpose(1, 0, 2)
    arrays = {"cls": labels.reshape(-1, 1), "bboxes": np.hstack([(near + far) / 2, far - near]), "batch_idx": places}
    if whole.points is not None:
        points = keypoints(whole)
        arrays["keypoints"] = np.dstack([points[..., :2] / sides, points[..., 2]])
    masks = {} if whole.masks is None else {"masks": (whole.masks != 0).view(np.uint8)}
    return {key: array.astype(np.float32) for key, array in arrays.items()} | masks
