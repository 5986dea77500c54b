"""Perceptual hashes, and finding those that are nearly equal."""

import itertools
from collections.abc import Iterable
from typing import Any

import numpy as np

from pixfeed._util.checks import Array
from pixfeed.io.sources.source import SourceLike
from pixfeed.pipeline import Pipeline
from pixfeed.steps.fixed import Resize

_SIDE, _KEPT = 32, 8
_BATCH = 256
_SHARED_PARTS = 3

# As Pillow opens a file: not turned upright, and with alpha dropped.
THUMBNAIL = Pipeline(
    [Resize((_SIDE, _SIDE), interpolation="lanczos")], output_channels="L", orient=False, background=None
)


def phash(sources: Iterable[SourceLike], *, threads: int | None = None, **options: Any) -> Array:
    """Each source's 64-bit perceptual hash, as uint64: `int(str(imagehash.phash(Image.open(source))), 16)`.

    Pictures that look alike differ in few bits: `np.bitwise_count(a ^ b)`. As in imagehash, EXIF orientation and
    transparency are ignored, unless `options`, which are those of `read`, include `orient` or `background`.
    """
    pipe = THUMBNAIL.replace(**options) if options else THUMBNAIL
    batches = pipe.stream(sources, batch_size=_BATCH, threads=threads)
    return np.concatenate([np.empty(0, np.uint64), *(thumbnail_hashes(batch.images[:, 0]) for batch in batches)])


def thumbnail_hashes(thumbnails: Array) -> Array:
    """Which of the lowest frequencies lie above their median, for grey thumbnails of shape (count, 32, 32)."""
    low = _dct(_dct(thumbnails.astype(np.float64).swapaxes(1, 2)).swapaxes(1, 2)).reshape(len(thumbnails), -1)
    bits = low > np.median(low, axis=1, keepdims=True)
    return np.packbits(bits, axis=1).view(">u8")[:, 0].astype(np.uint64)


def _dct(rows: Array) -> Array:
    """The first terms of each row's DCT-II, through a real FFT in the order of SciPy's operations.

    In a flat or symmetric picture most terms are zero, and so is their median. Rounding then decides the bits.
    """
    odd, even = rows[..., 1:-1:2], rows[..., 2::2]
    spectrum = np.concatenate([2 * rows[..., :1], even + odd + 1j * (even - odd), 2 * rows[..., -1:]], axis=-1)
    values = np.fft.irfft(spectrum, norm="forward")
    angles = np.arange(1, _KEPT) * (np.pi / (2 * _SIDE))
    front, back, cosine, sine = values[..., 1:_KEPT], values[..., :-_KEPT:-1], np.cos(angles), np.sin(angles)
    rest = 0.5 * ((cosine * back + sine * front) + (cosine * front - sine * back))
    return np.concatenate([values[..., :1], rest], axis=-1)


def near_groups(hashes: Array, distance: int) -> list[list[int]]:
    """The indices of each group of hashes that are linked by differences of at most `distance` bits.

    The bits are dealt into `distance` + 3 parts, so near hashes agree in at least three. For each choice of three
    parts, only the hashes that agree in them are compared.
    """
    distinct, place = np.unique(hashes, return_inverse=True)
    parents = np.arange(len(distinct))
    count = distance + _SHARED_PARTS
    parts = [sum(1 << bit for bit in range(first, 64, count)) for first in range(count)]
    for chosen in itertools.combinations(parts, _SHARED_PARTS):
        mask = np.uint64(sum(chosen))
        order = np.argsort(distinct & mask)
        values, starts = distinct[order], np.arange(len(distinct))
        for gap in itertools.count(1):
            starts = starts[: np.searchsorted(starts, len(values) - gap)]
            differences = values[starts] ^ values[starts + gap]
            agree = differences & mask == 0
            near = starts[agree & (np.bitwise_count(differences) <= distance)]
            _join(parents, order[near], order[near + gap])
            if not len(starts := starts[agree]):
                break
    roots = _roots(parents, place)
    groups: dict[int, list[int]] = {}
    for index in np.flatnonzero(np.bincount(roots)[roots] > 1).tolist():
        groups.setdefault(roots[index], []).append(index)
    return list(groups.values())


def _join(parents: Array, one: Array, other: Array) -> None:
    """Union-find on arrays. Where several pairs claim one root, one wins and the rest try again."""
    while len(one):
        one, other = _roots(parents, one), _roots(parents, other)
        one, other = np.maximum(one, other)[one != other], np.minimum(one, other)[one != other]
        parents[one] = other


def _roots(parents: Array, nodes: Array) -> Array:
    while ((above := parents[nodes]) != nodes).any():
        parents[nodes] = parents[above]  # halves the way for the next search
        nodes = parents[nodes]
    return nodes
