"""What Views and Aligned share."""

import dataclasses
import functools
from collections.abc import Mapping
from typing import Any, ClassVar, Self

from pixfeed._util import checks
from pixfeed.pipeline.base import Runnable
from pixfeed.pipeline.single import Pipeline


class Group(Runnable[Any, Any, Any]):
    """Several pipelines that stand where one does."""

    _format: ClassVar[str]

    def to_json(self) -> str:
        """As versioned JSON, which holds each pipeline as Pipeline.to_json writes it."""
        from pixfeed.pipeline import storage  # slow to import, and seldom needed

        return storage.dump_group(self._format, self._json_fields())

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        from pixfeed.pipeline import storage

        return storage.load_group(text, cls._format, cls._from_json_fields, Pipeline)

    def output_shape(self, size: checks.Size) -> Any:
        """Each tensor's shape, where the first picture is (height, width)."""
        height, width = checks.size("size", size)
        pairs = ((each.compiled, self._engine.entries[each.entry].scale or 1) for each in self._engine.columns)
        return self._engine.arranged([each.output_form((height * scale, width * scale))[0] for each, scale in pairs])

    def __reduce__(self) -> tuple[Any, ...]:
        return functools.partial(self._public_class(), **self._fields()), ()

    def _public_class(self) -> Any:  # a user's subclass may take other arguments
        return next(kind for kind in type(self).__mro__ if kind.__module__ == "pixfeed")

    def _fields(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self._public_class())}

    _json_fields = _fields

    @classmethod
    def _from_json_fields(cls, **fields: Any) -> Self:
        return cls(**fields)


def checked_pipelines(pipelines: Any) -> dict[str, Pipeline]:
    """A dict of them by name."""
    is_named = isinstance(pipelines, Mapping) and all(isinstance(name, str) and name for name in pipelines)
    if not (is_named and pipelines and all(isinstance(each, Pipeline) for each in pipelines.values())):
        kind = ValueError if is_named and not pipelines else TypeError
        raise kind(f"pipelines must be a dict from one or more names to a Pipeline each, got {checks.shown(pipelines)}")
    return dict(pipelines)


Pipe = Pipeline | Group  # whatever stands where a pipeline does
