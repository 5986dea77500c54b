"""Reads a picture whose values are class ids, or colours that stand for them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from pixfeed._util.checks import Array
from pixfeed.io.options import ReadOptions
from pixfeed.io.pixels.pixel_format import bits_of, channels_of, layout_of
from pixfeed.io.pixels.stored import StoredImage
from pixfeed.io.sources.source import resolve

Colours = Mapping[tuple[int, ...], int]

LOSSY = (
    "a class map must not be a JPEG or another lossy file, which invents classes along every edge; "
    "export it as a PNG, or threshold it and give the array as a Target's class_map"
)
_PNG_DEPTH = 24  # where a PNG's header has the bits of a sample


def read_class_map(source: Any, options: ReadOptions, colours: Colours | None = None) -> Array:
    """A palette image's indices, stored values, or the ids of `colours`: (height, width), and then any planes."""
    if isinstance(source, np.ndarray):
        return source
    from pixfeed.io.failures import NamingErrors, Unreadable
    from pixfeed.io.opening import open_stored
    from pixfeed.io.pixels.convert import upright

    source, name = resolved = resolve(source)
    # Of the image's options, only these suit a file of ids: padding one that is cut short would invent labels.
    stored = open_stored(resolved, ReadOptions(orient=options.orient, max_pixels=options.max_pixels))
    if _is_lossy(stored, source):
        raise ValueError(f"{name}: {LOSSY}")
    with NamingErrors(name):
        try:
            values = stored.colours() if colours else stored.indices()
        except Unreadable:
            values = _as_stored(stored.samples(), stored, source)
    values = upright(values, stored.orientation if options.orient else 1)
    return _ids_of_colours(values, colours, name) if colours else _planes(values, stored, name)


def remapped(ids: Array, remap: Mapping[int, int]) -> Array:
    """Values that `remap` does not list stay as they are."""
    values, places, lengths = _runs(ids)
    new = np.array([remap.get(value, value) for value in values.tolist()], holding(ids.dtype, *remap.values()))
    return new[places].repeat(lengths).reshape(ids.shape)


def holding(dtype: np.dtype[Any], *values: int) -> np.dtype[Any]:
    """The smallest dtype that also holds these values, such as -100 beside a uint8 file."""
    if dtype.kind == "f" or (dtype.kind == "b" and set(values) <= {0, 1}):
        return dtype
    if dtype.kind != "b" and all(np.iinfo(dtype).min <= value <= np.iinfo(dtype).max for value in values):
        return dtype
    return np.result_type(dtype, *map(np.min_scalar_type, values))


def _is_lossy(stored: StoredImage, source: Any) -> bool:
    if stored.container == "WEBP":
        return b"VP8L" not in stored.data  # the chunk of a lossless picture
    return stored.is_lossy or (stored.container or getattr(source, "format", None)) in ("JPEG", "MPO")


def _as_stored(samples: Array, stored: StoredImage, source: Any) -> Array:
    """Readers stretch grey of 1, 2 or 4 bits to 0..255, which would make class 1 of a two-class map 255."""
    bits = stored.data[_PNG_DEPTH] if stored.container == "PNG" else stored.packed_bits
    bits = 1 if getattr(source, "mode", "") == "1" else bits
    return samples // np.uint8(255 // (2**bits - 1)) if bits in (1, 2, 4) else samples


def _planes(values: Array, stored: StoredImage, name: str) -> Array:
    """Leaves out only what holds nothing: an opaque alpha, and the copies of a grey that is stored as RGB."""
    layout, planes = layout_of(stored.pixel_format), list(range(values.shape[2]))
    if len(planes) > 1 and len(planes) == channels_of(stored.pixel_format) and stored.has_colours:
        if layout.endswith("A") and (values[:, :, -1] == 2 ** (bits_of(stored.pixel_format) or 1) - 1).all():
            planes.pop()
        if layout.startswith("RGB"):
            if (values[:, :, 1:3] != values[:, :, :1]).any():
                raise ValueError(
                    f"class_map must be a palette or grey image, but {name} holds {stored.pixel_format} colours; "
                    'list them in Pairs(colors=) or, if each plane holds ids, give pixfeed.read(path, "native")'
                )
            del planes[1:3]
    return values[:, :, planes if len(planes) > 1 else 0]


def _ids_of_colours(pixels: Array, colours: Colours, name: str) -> Array:
    packed = np.zeros((*pixels.shape[:2], 4), np.uint8)
    for channel in range(3):
        packed[:, :, channel] = pixels[:, :, channel if pixels.shape[2] > 2 else 0]
    values, places, lengths = _runs(numbers := packed.view(np.uint32)[:, :, 0])
    found = list(map(tuple, values.view(np.uint8).reshape(-1, 4)[:, :3].tolist()))
    if unlisted := [place for place, colour in enumerate(found) if colour not in colours]:
        y, x = np.argwhere(numbers == values[unlisted[0]])[0]
        others = f", nor {len(unlisted) - 1} more of its colours" if len(unlisted) > 1 else ""
        raise ValueError(
            f"{name} has the colour {found[unlisted[0]]} at x={x}, y={y}, which colors does not list{others}"
        )
    ids = np.array([colours[colour] for colour in found], holding(np.dtype(np.uint8), *colours.values()))
    return ids[places].repeat(lengths).reshape(numbers.shape)


def _runs(array: Array) -> tuple[Array, Array, Array]:
    """The distinct values, which of them each run of equal ones has, and its length. A class map has few runs."""
    flat = array.ravel()
    starts = np.append(0, np.flatnonzero(flat[1:] != flat[:-1]) + 1)
    values, places = np.unique(flat[starts], return_inverse=True)
    return values, places, np.diff(starts, append=flat.size)
