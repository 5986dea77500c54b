"""What a classifier answers."""

import json
import math
from dataclasses import dataclass, field
from typing import Any

from pixfeed._util.checks import Array
from pixfeed._util.pickling import public
from pixfeed.errors import SourceError


@public()
@dataclass(frozen=True)
class Prediction:
    """One class: its `index` among the model's outputs, its `label` and its `score`."""

    index: int
    label: str
    score: float

    def to_dict(self) -> dict[str, Any]:
        """The three fields, ready for `json.dumps`. A raw score of minus infinity, which JSON lacks, is None."""
        return {"index": self.index, "label": self.label, "score": self.score if math.isfinite(self.score) else None}

    def to_json(self) -> str:
        """`to_dict` as a JSON object."""
        return json.dumps(self.to_dict())


@public()
@dataclass(frozen=True, eq=False)
class Classification:
    """The answer for one `source`: `predictions`, best first, and the model's raw `outputs`; or else an `error`."""

    source: Any
    predictions: list[Prediction] = field(default_factory=list)
    outputs: Array | None = field(default=None, repr=False)
    error: Exception | None = None


class OutputError(SourceError):
    """The model's output for one source cannot be ranked."""


def error_text(error: Exception | None) -> str | None:
    """The cause alone, for a row that names its file already."""
    if error is None:
        return None
    text = getattr(error, "cause", None) or getattr(error, "strerror", None) or str(error)
    return storable(text)


def storable(text: str) -> str:
    """`text` with the bytes of a file name that are not UTF-8 spelled out."""
    return text.encode(errors="backslashreplace").decode()
