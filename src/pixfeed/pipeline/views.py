"""Several pipelines that each draw for themselves."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pixfeed._util import checks
from pixfeed._util.checks import Size
from pixfeed._util.pickling import public
from pixfeed.engine.engine import Column, Engine, engine_of
from pixfeed.pipeline.arguments import sample_key
from pixfeed.pipeline.base import Seed
from pixfeed.pipeline.group import Group, checked_pipelines
from pixfeed.pipeline.single import Pipeline


@public()
@dataclass(frozen=True)
class Views(Group):
    """Independent views. It stands where a pipeline does, and gives a list or a dict, as `pipelines` is.

    Each view draws its own numbers, even where a pipeline is listed twice; the first draws what it would alone.
    A list of views shares one decode, so they must read their source alike, and without `shrink_on_load`.
    A dict of views also takes a dict of sources, such as a robot's cameras, of which each takes its own entry.
    """

    _format = "pixfeed-views"
    pipelines: Sequence[Pipeline] | Mapping[str, Pipeline]

    def __post_init__(self) -> None:
        pipelines: Any
        if isinstance(self.pipelines, Mapping):
            pipelines = checked_pipelines(self.pipelines)
            entries = [engine_of(pipe).entries[0]._replace(name=name) for name, pipe in pipelines.items()]
            columns = [Column(pipe._compiled, view, view) for view, pipe in enumerate(pipelines.values())]
        else:
            pipelines = _sharing_a_decode(self.pipelines)
            apart = any(pipe._compiled.clip for pipe in pipelines)  # each chooses its own frames
            entries = [engine_of(pipe).entries[0] for pipe in (pipelines if apart else pipelines[:1])]
            columns = [Column(pipe._compiled, view if apart else 0, view) for view, pipe in enumerate(pipelines)]
        vars(self).update(pipelines=pipelines, _engine=Engine(entries, columns, isinstance(pipelines, tuple)))

    def __len__(self) -> int:
        return len(self.pipelines)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.pipelines)

    def __getitem__(self, index: Any) -> Pipeline:
        return self.pipelines[index]

    def __hash__(self) -> int:
        return hash(tuple(self.pipelines))

    def operations(self, size: Size, *, seed: Seed = None) -> Any:
        """Each view's operations."""
        if seed is None and self._engine.is_random:
            raise ValueError("seed must be given, because a view is random")
        size, key, columns = checks.size("size", size), sample_key(seed), self._engine.columns
        return self._engine.arranged([each.compiled.operations(size, key._replace(view=each.view)) for each in columns])


def _sharing_a_decode(given: Any) -> tuple[Pipeline, ...]:
    pipelines = tuple(given) if isinstance(given, Iterable) else ()
    if not pipelines or not all(isinstance(each, Pipeline) for each in pipelines):
        kind = ValueError if isinstance(given, Iterable) and not pipelines else TypeError
        raise kind(f"pipelines must be a list of one or more Pipeline, or a dict of them, got {checks.shown(given)}")
    first = _reading(pipelines[0])
    for index, pipe in enumerate(pipelines):
        if pipe.shrink_on_load:
            raise ValueError(f"pipelines[{index}] has shrink_on_load, but views share one decode at full size")
        if differing := [name for name, value in _reading(pipe).items() if value != first[name]]:
            raise ValueError(f"views share one decode, but pipelines[0] and [{index}] differ in {differing[0]}")
    return pipelines


def _reading(pipe: Pipeline) -> dict[str, Any]:
    reader = engine_of(pipe).entries[0].reader
    return vars(reader.options) | {"output_channels": reader.mode}
