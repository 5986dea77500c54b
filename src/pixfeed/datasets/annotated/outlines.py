"""COCO's two forms of mask: polygons, which pycocotools fills, and run lengths down the columns."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pixfeed._util import checks
from pixfeed._util.checks import Array

_COMPRESSED = re.compile(rb"(?:[P-o]{0,6}[0-O])+")
_REACH = 16  # times the image's long side. Filling takes memory in proportion to a polygon's perimeter


def fill_polygons(mask: NDArray[np.bool_], polygons: Sequence[Array]) -> None:
    """Set the pixels that COCO's evaluation counts as inside any of the (points, 2) polygons."""
    from pycocotools.mask import frPyObjects, merge

    if not all((np.abs(polygon) <= _REACH * max(mask.shape)).all() for polygon in polygons):
        raise ValueError("its polygon has a point that is not finite, or is far outside the image")
    fill_run_lengths(mask, merge(frPyObjects([polygon.ravel().tolist() for polygon in polygons], *mask.shape)))


def fill_run_lengths(mask: NDArray[np.bool_], encoded: dict[str, Any]) -> None:
    """Not pycocotools' decode, which leaves memory unset when the runs fall short, and warns under NumPy 2."""
    height, width = mask.shape
    if (size := encoded.get("size")) != [height, width]:
        raise ValueError(f"its mask must have the image's size, {[height, width]}, got {checks.shown(size)}")
    counts = _counts(encoded.get("counts"))
    if counts.min() < 0 or counts.max() > mask.size or counts.sum() != mask.size:
        raise ValueError(f"the runs of its mask must add up to the image's {mask.size} pixels, got {counts.sum()}")
    if len(counts) < 2:
        return
    # Only the columns that the object touches are expanded and turned.
    counts = counts[: len(counts) // 2 * 2]
    left, right = int(counts[0]) // height, -(-int(counts.sum()) // height)
    counts = np.append(counts, right * height - counts.sum())
    counts[0] -= left * height
    mask[:, left:right] = (np.arange(len(counts)) % 2 == 1).repeat(counts).reshape(right - left, height).T


def _counts(counts: Any) -> NDArray[np.int64]:
    """The lengths of the runs, background first, from a list or from COCO's compressed string."""
    if isinstance(counts, list) and counts and all(type(count) is int and abs(count) < 2**40 for count in counts):
        return np.array(counts, np.int64)
    text = counts.encode() if isinstance(counts, str) else counts
    if not isinstance(text, bytes) or not _COMPRESSED.fullmatch(text):
        raise ValueError(
            f"its mask's counts must be whole numbers or COCO's string of them, got {checks.shown(counts)}"
        )
    # A character holds 5 bits of a signed number, lowest first, and a bit that says that more follow.
    digits = np.frombuffer(text, np.uint8).astype(np.int64) - 48
    is_last = digits < 32
    starts = np.append(0, is_last.nonzero()[0] + 1)
    places = np.arange(len(digits)) - starts[:-1].repeat(np.diff(starts))
    values: NDArray[np.int64] = np.add.reduceat(
        (digits % 32 - 32 * (is_last & (digits >= 16))) << 5 * places, starts[:-1]
    )
    for first in 1, 2:  # from the fourth on, each is a difference from the run two before it
        values[first::2] = values[first::2].cumsum()
    return values
