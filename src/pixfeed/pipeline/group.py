"""What Views and Aligned share."""

import json
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar, Self

from pixfeed._util import checks
from pixfeed._util.names import Layout, SourceChannels
from pixfeed._util.tensors import To
from pixfeed.io.source import Source
from pixfeed.pipeline import storage
from pixfeed.pipeline.base import Pipe, Seed
from pixfeed.pipeline.calls import BatchTo, OnBadFile
from pixfeed.pipeline.pipeline import Pipeline
from pixfeed.targets import Target

_JSON_VERSION = 1


class Group(Pipe):
    """Several pipelines that stand where one does. The methods take Pipeline's arguments."""

    _format: ClassVar[str]

    def to_json(self) -> str:
        """As versioned JSON, which holds each pipeline as Pipeline.to_json writes it."""
        fields = {name: _as_records(value) for name, value in self._json_fields().items()}
        return json.dumps({"format": self._format, "version": _JSON_VERSION, **fields}, indent=2) + "\n"

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        with storage.reading(text, cls._format, _JSON_VERSION) as (_, record):
            return cls._from_json_fields(**{name: _from_records(value) for name, value in record.items()})

    def _json_fields(self) -> dict[str, Any]:
        raise NotImplementedError

    @classmethod
    def _from_json_fields(cls, **fields: Any) -> Self:
        return cls(**fields)

    def __call__(
        self,
        source: Source,
        *,
        seed: Seed = None,
        return_geometry: bool = False,
        source_channels: SourceChannels = "RGB",
        source_layout: Layout = "HWC",
        to: To = "numpy",
    ) -> Any:
        """Each picture's tensor; with `return_geometry`, those and each picture's Geometry."""
        return self._call(source_channels, source_layout, to, return_geometry).one(source, seed)

    def transform(self, source: Source, target: Target, seed: Seed = None, *, to: To = "numpy") -> tuple[Any, Any]:
        """Each picture's tensor, and the moved target: one for each of Views, and one for all of Aligned."""
        return self._call("RGB", "HWC", to, False).annotated(source, target, seed)

    def batch(
        self,
        sources: Iterable[Source],
        *,
        threads: int | None = None,
        seed: int | None = None,
        return_geometry: bool = False,
        source_channels: SourceChannels = "RGB",
        pad_to_multiple: int | None = None,
        on_error: OnBadFile = "raise",
        to: BatchTo = "numpy",
        source_layout: Layout = "HWC",
    ) -> Any:
        """Each picture's batch."""
        call = self._call(source_channels, source_layout, to, return_geometry)
        return call.batch(sources, None, threads, seed, on_error, pad_to_multiple)


def checked_pipelines(pipelines: Any) -> dict[str, Pipeline]:
    """A dict of them by name."""
    is_named = isinstance(pipelines, Mapping) and all(isinstance(name, str) and name for name in pipelines)
    if not (is_named and pipelines and all(isinstance(each, Pipeline) for each in pipelines.values())):
        kind = ValueError if is_named and not pipelines else TypeError
        raise kind(f"pipelines must be a dict from one or more names to a Pipeline each, got {checks.shown(pipelines)}")
    return dict(pipelines)


def _as_records(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {name: _as_records(each) for name, each in value.items()}
    if isinstance(value, tuple):
        return list(map(_as_records, value))
    return json.loads(value.to_json()) if isinstance(value, Pipeline) else value


def _from_records(value: Any) -> Any:
    if isinstance(value, dict) and value.get("format") == storage.FORMAT:
        return Pipeline.from_json(json.dumps(value))
    if isinstance(value, dict):
        return {name: _from_records(each) for name, each in value.items()}
    return list(map(_from_records, value)) if isinstance(value, list) else value
