"""COCO's two forms of mask: polygons, which pycocotools fills, and run lengths down the columns."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pixfeed._util import checks
from pixfeed._util.checks import Array
from pixfeed.errors import LimitError

BOX_AMONG_OUTLINES = "it has only a box, while other objects have masks; pass masks=False to take every box"

_COMPRESSED = re.compile(rb"(?:[P-o]{0,6}[0-O])+")
_REACH = 16  # times the image's long side
_LONGEST_OUTLINE = 2**21  # pixels. pycocotools takes up to 80 bytes for each, and does not check that it got them


def fill_polygons(mask: NDArray[np.bool_], polygons: Sequence[Array]) -> None:
    """Set the pixels that COCO's evaluation counts as inside any of the (points, 2) polygons."""
    from pycocotools.mask import frPyObjects, merge

    if not all(np.isfinite(polygon).all() for polygon in polygons):
        raise ValueError("its polygon has a point that is not finite")
    if any(np.abs(polygon).max() > _REACH * max(mask.shape) for polygon in polygons):
        raise LimitError("its polygon", f"a point is far outside the image, past the limit of {_REACH} times its size")
    if sum(np.abs(np.diff(each, axis=0, append=each[:1])).max(1).sum() for each in polygons) > _LONGEST_OUTLINE:
        raise LimitError("its polygon", f"the outline is past the limit of {_LONGEST_OUTLINE:,} pixels in length")
    fill_run_lengths(mask, merge(frPyObjects([polygon.ravel().tolist() for polygon in polygons], *mask.shape)))


def fill_run_lengths(mask: NDArray[np.bool_], encoded: dict[str, Any]) -> None:
    """Not pycocotools' decode, which leaves memory unset when the runs fall short, and warns under NumPy 2."""
    height, width = mask.shape
    if (size := encoded.get("size")) != [height, width]:
        raise ValueError(f"its mask must have the image's size, {[height, width]}, got {checks.shown(size)}")
    if len(counts := _checked_counts(encoded)) < 2:
        return
    # Only the columns that the object touches are expanded and turned.
    counts = counts[: len(counts) // 2 * 2]
    left, right = int(counts[0]) // height, -(-int(counts.sum()) // height)
    counts = np.append(counts, right * height - counts.sum())
    counts[0] -= left * height
    mask[:, left:right] |= (np.arange(len(counts)) % 2 == 1).repeat(counts).reshape(right - left, height).T


def run_length_bounds(encoded: dict[str, Any]) -> tuple[int, ...]:
    """(x1, y1, x2, y2), or nothing for an empty mask, without expanding the runs."""
    height, counts = encoded["size"][0], _checked_counts(encoded)
    lengths, ends = counts[1::2], counts.cumsum()[1::2]
    (x1, y1), (x2, y2) = (np.divmod(places[lengths > 0], height) for places in (ends - lengths, ends - 1))
    if not len(x1):
        return ()
    top, bottom = (0, height - 1) if (x1 != x2).any() else (y1.min(), y2.max())  # a run may go on in the next column
    return x1[0], top, x2[-1] + 1, bottom + 1


def _checked_counts(encoded: dict[str, Any]) -> NDArray[np.int64]:
    counts, pixels = _counts(encoded.get("counts")), encoded["size"][0] * encoded["size"][1]
    if counts.min() < 0 or counts.max() > pixels or counts.sum() != pixels:
        raise ValueError(f"the runs of its mask must add up to the image's {pixels} pixels, got {counts.sum()}")
    return counts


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
