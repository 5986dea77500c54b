"""A dataset's objects in a few flat arrays. A Python object for each would take ten times the memory."""

import json
from array import array
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pixfeed._util import checks
from pixfeed._util.checks import Array, Size
from pixfeed._util.pickling import part
from pixfeed.datasets.annotated import outlines
from pixfeed.errors import LimitError

_MOST_MASK_PIXELS = 2**30  # in all the masks of one image


@part
class _Ragged:
    """Rows of different lengths, end to end."""

    def __init__(self, typecode: str) -> None:
        self.values: array[Any] = array(typecode)
        self._starts = array("q", [0])

    def __len__(self) -> int:
        return len(self._starts) - 1

    def __getitem__(self, row: int) -> Array:
        return np.asarray(self.values[self._starts[row] : self._starts[row + 1]])

    def append(self, values: Iterable[Any]) -> None:
        self.values.extend(values)
        self._starts.append(len(self.values))

    def longest(self) -> int:
        return int(np.diff(self._starts).max(initial=0))


@part
class Objects:
    """Add them in any order, then call `group`. An object's row is its place in the order of adding."""

    def __init__(self) -> None:
        self._images, self._labels, self._boxes, self._flags = array("q"), array("q"), array("d"), array("b")
        self._polygons, self._first_polygon = _Ragged("d"), array("q", [0])
        self._run_lengths, self._points = _Ragged("B"), _Ragged("d")

    def __len__(self) -> int:
        return len(self._labels)

    def add(
        self,
        image: int,
        label: int,
        box: Sequence[float],
        *,
        flag: bool = False,
        polygons: Iterable[Sequence[float]] = (),
        run_lengths: Sequence[dict[str, Any]] = (),
        points: Sequence[float] = (),
    ) -> None:
        """`box` is (x1, y1, x2, y2), a polygon is x, y, x, y ..., and `points` is x, y, visibility, x, y ...

        `flag` marks a crowd, or a difficult object.
        """
        self._images.append(image)
        self._boxes.extend(box)
        self._flags.append(flag)
        for polygon in polygons:
            self._polygons.append(polygon)
        self._first_polygon.append(len(self._polygons))
        self._run_lengths.append(json.dumps(run_lengths, separators=(",", ":")).encode() if run_lengths else b"")
        self._points.append(points)
        self._labels.append(label)

    def group(self, image_count: int, image_of: Sequence[int] | None = None) -> None:
        """`image_of` turns the numbers that were given to `add` into positions in the dataset."""
        images = np.asarray(self._images) if image_of is None else np.array(image_of, np.int64)[self._images]
        self._order = images.argsort(kind="stable")
        self._starts = np.searchsorted(images[self._order], np.arange(image_count + 1))
        self._images = array("q")
        self.point_count = self._points.longest() // 3

    @property
    def has_outlines(self) -> bool:
        return bool(self._polygons.values or self._run_lengths.values)

    def rows(self, image: int) -> NDArray[np.intp]:
        return self._order[self._starts[image] : self._starts[image + 1]]

    @property
    def labels(self) -> NDArray[np.int64]:
        """Every object's, as a writable view."""
        return np.asarray(self._labels)

    def boxes(self, rows: NDArray[np.intp] | slice) -> Array:
        return np.asarray(self._boxes).reshape(-1, 4)[rows]

    def flags(self, rows: NDArray[np.intp]) -> Array:
        return np.asarray(self._flags)[rows].astype(np.int64)

    def points(self, rows: NDArray[np.intp]) -> Array:
        """(N, K, 3). An object with fewer points than K has the rest invisible."""
        points = np.zeros((len(rows), self.point_count * 3))
        for place, row in zip(points, rows.tolist(), strict=True):
            values = self._points[row]
            place[: len(values)] = values
        return points.reshape(len(rows), self.point_count, 3)

    def masks(self, rows: NDArray[np.intp], size: Size, name: str, *, scale: Size = (1, 1)) -> NDArray[np.bool_]:
        """(N, height, width). `scale` multiplies a polygon's x and y. `name` is what to call the image in an error."""
        if size[0] * size[1] > checks.MAX_PIXELS or len(rows) * size[0] * size[1] > _MOST_MASK_PIXELS:
            raise LimitError(
                name,
                f"{len(rows)} masks of {size[0]}x{size[1]} pixels are past the limit of {checks.MAX_PIXELS:,} pixels "
                f"in one and {_MOST_MASK_PIXELS:,} in all; masks=False gives the boxes alone",
            )
        masks = np.zeros((len(rows), *size), bool)
        for number, (mask, row) in enumerate(zip(masks, rows.tolist(), strict=True)):
            parts = range(self._first_polygon[row], self._first_polygon[row + 1])
            try:
                if parts:
                    outlines.fill_polygons(mask, [self._polygons[part].reshape(-1, 2) * scale for part in parts])
                for encoded in json.loads(self._run_lengths[row].tobytes() or "[]"):
                    outlines.fill_run_lengths(mask, encoded)
            except LimitError as error:
                raise LimitError(name, f"object {number}: {error}") from None
            except ValueError as error:
                raise ValueError(f"{name}: object {number}: {error}") from None
        return masks
