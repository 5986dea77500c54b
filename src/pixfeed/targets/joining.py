"""Several targets' objects as one target's, or as one batch's."""

from collections.abc import Callable, Sequence

import numpy as np

from pixfeed._util.checks import Array
from pixfeed.targets.frameworks import class_numbers
from pixfeed.targets.moving import naming
from pixfeed.targets.target import Target


def joined(targets: Sequence[Target], names: Sequence[str]) -> Target:
    """The objects in turn. All else is the first target's."""
    # One with no objects need not say which arrays it would have.
    filled = [(target, name) for target, name in zip(targets, names, strict=True) if len(target)]
    (model, model_name), *others = filled or [(targets[0], names[0])]
    for target, name in others:
        if _form(target) != _form(model):
            raise ValueError(
                f"objects that are put together must have the same arrays, but {model_name} has {_form(model)} "
                f"and {name} has {_form(target)}"
            )
    if len({target.class_map is None for target in targets}) > 1:
        raise ValueError(f"of {list(names)}, which are put together, only some have a class_map")
    sources = [model, *(target for target, _ in others)]
    arrays = {
        name: None if getattr(model, name) is None else np.concatenate([getattr(each, name) for each in sources])
        for name in ("boxes", "labels", "masks", "points", "_left")
    }
    fields = {name: np.concatenate([each.fields[name] for each in sources]) for name in model.fields}
    return targets[0]._with(**arrays, fields=fields, flip_pairs=model.flip_pairs)


def _form(target: Target) -> dict[str, tuple[int, ...]]:
    return {name: rows.shape[1:] for name, rows in target._per_object().items()}


def yolo_batch(targets: Sequence[Target | None], name: Callable[[int], str]) -> dict[str, Array]:
    """A row for each object but crowds. Boxes are (centre x, centre y, width, height) as fractions of the picture."""
    columns: list[tuple[Array, ...]] = [(np.empty(0), np.empty((0, 4)), np.empty(0))]
    for place, given in enumerate(targets):
        target = given and given._without_crowds()
        if target and target.boxes is not None and target.labels is not None and target.size:
            with naming(name(place)):
                labels = class_numbers(target.labels)
            columns.append((labels, target.boxes / (target.size[::-1] * 2), np.full(len(labels), place)))
        elif target is None or len(target):
            raise ValueError(f"collate='yolo' needs a Target with boxes and labels, but {name(place)} has {target!r}")
    labels, boxes, places = map(np.concatenate, zip(*columns, strict=True))
    near, far = boxes[:, :2], boxes[:, 2:]
    arrays = {"cls": labels[:, None], "bboxes": np.hstack([(near + far) / 2, far - near]), "batch_idx": places}
    return {key: array.astype(np.float32) for key, array in arrays.items()}
