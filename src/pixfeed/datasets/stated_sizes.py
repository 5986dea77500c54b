"""Image sizes that a dataset's metadata states."""

import contextlib
from typing import Any

import numpy as np

from pixfeed._util.checks import Array
from pixfeed.datasets.base import Dataset
from pixfeed.errors import DecodeError
from pixfeed.io import info
from pixfeed.io.source import is_hub_image

_COMPARED = 5


def confirmed_sizes(dataset: Dataset, columns: list[Any]) -> Array | None:
    """Heights and widths as an (N, 2) array, if a few headers agree. They may be a box's, or an original's."""
    try:
        sizes = np.array(columns, np.float64).T
    except (TypeError, ValueError):
        return None
    if sizes.shape != (len(dataset), 2) or not ((sizes >= 1) & (sizes < 2**31)).all():
        return None
    for index in np.linspace(0, len(sizes) - 1, _COMPARED).astype(int).tolist():
        with contextlib.suppress(DecodeError):
            source = dataset.read_sample(index)[0]
            header = info(next(iter(source.values())) if type(source) is dict and not is_hub_image(source) else source)
            if [header.height, header.width] != sizes[index].tolist():
                return None
    return sizes.astype(np.int32)
