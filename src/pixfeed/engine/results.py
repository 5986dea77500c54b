"""What a caller gets for a batch that may have had bad files."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pixfeed._util.pickling import public


@public()
@dataclass(frozen=True, eq=False)
class Batch:
    """A batch that may have had bad files. Row k of `images` is input number `indices[k]`.

    `errors` holds (number, error) pairs. With `return_geometry`, `geometries` has each row's Geometry. From Views or
    Aligned, it and `images` hold one for each picture.
    """

    images: Any
    indices: "np.typing.NDArray[np.int64]"
    errors: list[tuple[int, Exception]]
    geometries: Any = field(default=None, kw_only=True)

    @property
    def ok(self) -> "np.typing.NDArray[np.bool_]":
        """For each row: False where `on_error="fill"` put zeros for a bad file."""
        return ~np.isin(self.indices, [number for number, _ in self.errors])
