"""From a model's outputs to ranked scores."""

import math
from typing import get_args

import numpy as np

from pixfeed._util.checks import Array
from pixfeed._util.names import Scores
from pixfeed.classify.engine import not_a_classifier

SCORE_RULES = get_args(Scores)


def class_rows(outputs: Array, images: int, name: str) -> Array:
    """(images, classes). Axes of length one may be anywhere, and one image needs no batch axis."""
    batched = outputs.ndim > 0 and len(outputs) == images
    sides = outputs.shape[1:] if batched else outputs.shape
    if not (batched or images == 1) or sum(side > 1 for side in sides) > 1 or outputs.size == 0:
        raise not_a_classifier(
            name, f"its output for a batch of {images} has shape {outputs.shape}, not one score for each class"
        )
    return outputs.reshape(images, math.prod(sides))


def flaw(row: Array) -> str | None:
    """Why a row cannot be ranked. Minus infinity for some classes is fine: it is the logarithm of zero."""
    best = float(row.max())
    return None if math.isfinite(best) else "NaN" if math.isnan(best) else "infinity"


def sums_to_one(row: Array) -> bool:
    # Wide enough for probabilities that passed through half precision, even if they are stored wider.
    return bool(row.min() >= 0 and abs(row.sum(dtype=np.float64) - 1) < 5e-3)


def scored(row: Array, rule: str) -> Array:
    values = row.astype(np.float64)
    if rule == "softmax":
        values = np.exp(values - values.max())
        values /= values.sum()
    elif rule == "sigmoid":
        values = np.exp(-np.logaddexp(0, -values))
    return values


def best_first(row: Array, top: int) -> list[int]:
    """The indices of the `top` largest values. Of equal values, the lower index comes first."""
    negated = -row.astype(np.float64)
    last = min(top, len(row)) - 1
    (candidates,) = np.nonzero(negated <= np.partition(negated, last)[last])
    return [int(index) for index in candidates[np.argsort(negated[candidates], kind="stable")][:top]]
