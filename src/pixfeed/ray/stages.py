"""The callables that `map_batches` takes."""

import os
import uuid
from collections.abc import Mapping
from typing import Any

import numpy as np

from pixfeed._util import checks
from pixfeed._util.extras import require
from pixfeed._util.names import OnError
from pixfeed.classify.classifier import DEFAULT_MODEL, Classifier
from pixfeed.classify.results import Classification
from pixfeed.pipeline import Pipeline
from pixfeed.ray.tables import result_columns

_ray = require("ray", "ray", "pixfeed.ray")

_TENSOR_COLUMN = "tensor"
_SOURCE_COLUMNS = ("bytes", "image", "path", "item")  # as Ray's readers and from_items name them
_MODELS_PER_WORKER = 4

# Tasks get a fresh copy of their stage, so the loaded models live beside the stages, by each stage's id.
_loaded: dict[str, Classifier] = {}


class Preprocess:
    """Adds the column "tensor": each row's image after `pipeline`.

    Args:
        pipeline: A `Pipeline` whose output has one shape.
        column: The column of sources. By default the first of "bytes", "image", "path" and "item" that exists.
            It is dropped unless it holds paths.
        on_error: "raise", or "skip" to leave out the rows that cannot be read.
    """

    def __init__(self, pipeline: Pipeline, *, column: str | None = None, on_error: OnError = "raise") -> None:
        if not isinstance(pipeline, Pipeline):
            raise TypeError(f"pipeline must be a Pipeline, got {checks.shown(pipeline)}")
        self._pipeline, self._column = pipeline, column
        self._on_error = checks.choice("on_error", on_error, ("raise", "skip"))

    def __call__(self, batch: Mapping[str, Any]) -> dict[str, Any]:
        column = _source_column(batch, self._column, _SOURCE_COLUMNS)
        sources = _sources(batch[column])
        stream = self._pipeline.stream(
            sources, batch_size=max(len(sources), 1), on_error=self._on_error, threads=_assigned_cpus()
        )
        for done in list(stream):
            if len(done.indices):
                kept = {name: values[done.indices] for name, values in _kept_columns(batch, column).items()}
                return {**kept, _TENSOR_COLUMN: done.images}
        return {}


class Classify:
    """Adds the best class's "index", "label" and "score", the `top` "predictions", and an "error" for a bad file.

    Args:
        model: As for `Classifier`, which also takes the other `options`. A path must exist on every node.
        column: The column of sources, dropped unless it holds paths. By default "tensor", as `Preprocess` makes it,
            or else the first of "bytes", "image", "path" and "item" that exists.
        top: How many predictions to keep.
    """

    def __init__(self, model: Any = DEFAULT_MODEL, *, column: str | None = None, top: int = 5, **options: Any) -> None:
        self._model, self._column, self._options = model, column, options
        self._top = checks.integer("top", top, least=1)
        self._id = uuid.uuid4().hex

    def __call__(self, batch: Mapping[str, Any]) -> Any:
        column = _source_column(batch, self._column, (_TENSOR_COLUMN, *_SOURCE_COLUMNS))
        results = self._results(column, batch[column])
        added = result_columns(results)
        if not (kept := {name: values for name, values in _kept_columns(batch, column).items() if name not in added}):
            return require("pyarrow", "ray", "pixfeed.ray").table(added)
        blocks = require("ray.data.block", "ray", "pixfeed.ray").BlockAccessor
        table = blocks.for_block(blocks.batch_to_block(kept)).to_arrow()
        for name, values in added.items():
            table = table.append_column(name, values)
        return table

    def _results(self, column: str, values: Any) -> list[Classification]:
        if column == _TENSOR_COLUMN:
            return self._classifier()._classify_tensors(np.asarray(values), self._top)
        return list(self._classifier().stream(_sources(values), top=self._top, on_error="skip"))

    def _classifier(self) -> Classifier:
        if self._id not in _loaded:
            if len(_loaded) >= _MODELS_PER_WORKER:
                del _loaded[next(iter(_loaded))]
            threads = self._options.get("threads") or _assigned_cpus()
            _loaded[self._id] = Classifier(self._model, **{**self._options, "threads": threads})
        return _loaded[self._id]


def _assigned_cpus() -> int | None:
    """None outside a Ray worker."""
    if not _ray.is_initialized():
        return None
    try:
        return max(1, int(_ray.get_runtime_context().get_assigned_resources().get("CPU", 1)))
    except AssertionError:  # how Ray says that this is the driver
        return None


def _source_column(batch: Mapping[str, Any], column: str | None, usual: tuple[str, ...]) -> str:
    if not isinstance(batch, Mapping):
        raise TypeError(f"the batch must be a dict of columns (batch_format='numpy'), got {type(batch).__name__}")
    found = column if column is not None else next((name for name in usual if name in batch), None)
    return str(checks.choice("column", found, list(batch)))


def _sources(values: Any) -> list[Any]:
    """A Hugging Face dataset stores each image as {"bytes": ..., "path": ...}. A null reads as an empty file."""
    sources = ((value.get("bytes") or value.get("path")) if isinstance(value, dict) else value for value in values)
    return [b"" if source is None else source for source in sources]


def _kept_columns(batch: Mapping[str, Any], column: str) -> dict[str, Any]:
    paths = all(isinstance(value, str | os.PathLike | None) for value in batch[column])
    return {name: np.asarray(values) for name, values in batch.items() if name != column or paths}
