"""Several pipelines on one decode."""

import dataclasses
from collections.abc import Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from pixfeed._util import checks
from pixfeed._util.checks import Size
from pixfeed._util.names import Layout, OnError, SourceChannels
from pixfeed._util.tensors import To
from pixfeed.engine.engine import Engine, engine_of
from pixfeed.io.source import Source
from pixfeed.pipeline.arguments import sample_key
from pixfeed.pipeline.calls import Batch, Call
from pixfeed.pipeline.pipeline import Pipeline, Seed
from pixfeed.targets import Target


@dataclass(frozen=True)
class Views:
    """Independent views of each source, from one decode. It stands where a pipeline does, and gives a list.

    Each view draws its own numbers, even where a pipeline is listed twice; the first draws what it would alone. The
    pipelines must read their sources alike, and without `shrink_on_load`. The methods take Pipeline's arguments.
    """

    pipelines: Sequence[Pipeline]

    def __post_init__(self) -> None:
        pipelines = tuple(self.pipelines) if isinstance(self.pipelines, Iterable) else ()
        if not pipelines or not all(isinstance(each, Pipeline) for each in pipelines):
            kind = ValueError if isinstance(self.pipelines, Iterable) and not pipelines else TypeError
            raise kind(f"pipelines must be a list of one or more Pipeline, got {checks.shown(self.pipelines)}")
        engines = list(map(engine_of, pipelines))
        first = _reading(pipelines[0])
        for index, pipe in enumerate(pipelines):
            if pipe.shrink_on_load:
                raise ValueError(f"pipelines[{index}] has shrink_on_load, but views share one decode at full size")
            if differing := [name for name, value in _reading(pipe).items() if value != first[name]]:
                raise ValueError(f"views share one decode, but pipelines[0] and [{index}] differ in {differing[0]}")
        vars(self).update(pipelines=pipelines, _engine=Engine([e.programs[0] for e in engines], engines[0].options))

    def __len__(self) -> int:
        return len(self.pipelines)

    def __iter__(self) -> Iterator[Pipeline]:
        return iter(self.pipelines)

    def __getitem__(self, index: int) -> Pipeline:
        return self.pipelines[index]

    def __reduce__(self) -> tuple[Any, ...]:
        return Views, (self.pipelines,)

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
        """A list with each view's tensor; with `return_geometry`, that and a list with each view's Geometry."""
        return Call(engine_of(self), False, source_channels, source_layout, to, return_geometry).one(source, seed)

    def transform(self, source: Source, target: Target, seed: Seed = None, *, to: To = "numpy") -> tuple[Any, Any]:
        """A list with each view's tensor, and a list with each view's target."""
        return Call(engine_of(self), False, "RGB", "HWC", to, False).annotated(source, target, seed)

    def batch(
        self,
        sources: Iterable[Source],
        *,
        threads: int | None = None,
        seed: int | None = None,
        return_geometry: bool = False,
        source_channels: SourceChannels = "RGB",
        pad_to_multiple: int | None = None,
        on_error: OnError = "raise",
        to: To = "numpy",
        source_layout: Layout = "HWC",
    ) -> Any:
        """A list with each view's batch."""
        call = Call(engine_of(self), False, source_channels, source_layout, to, return_geometry)
        return call.batch(sources, None, threads, seed, on_error, pad_to_multiple)

    def stream(
        self,
        iterable: Iterable[Source],
        *,
        batch_size: int,
        on_error: OnError = "raise",
        threads: int | None = None,
        seed: int | None = None,
        source_channels: SourceChannels = "RGB",
        pad_to_multiple: int | None = None,
        return_geometry: bool = False,
        to: To = "numpy",
        source_layout: Layout = "HWC",
    ) -> Generator[Batch, None, None]:
        """Batches whose `images` is a list with each view's array."""
        call = Call(engine_of(self), False, source_channels, source_layout, to, return_geometry)
        return call.stream(iterable, batch_size, threads, seed, on_error, pad_to_multiple)

    def map(
        self,
        sources: Iterable[Source],
        *,
        threads: int | None = None,
        seed: int | None = None,
        return_geometry: bool = False,
        source_channels: SourceChannels = "RGB",
        to: To = "numpy",
        source_layout: Layout = "HWC",
    ) -> Generator[Any, None, None]:
        """For each source, a list with each view's tensor."""
        call = Call(engine_of(self), False, source_channels, source_layout, to, return_geometry)
        return call.map(sources, threads, seed)

    def output_shape(self, size: Size) -> list[tuple[int, ...]]:
        """A list with each view's shape."""
        return [pipe.output_shape(size) for pipe in self.pipelines]

    def operations(self, size: Size, *, seed: Seed = None) -> list[list[tuple[str, dict[str, Any]]]]:
        """A list with each view's operations."""
        first, key = self.pipelines[0].operations(size, seed=seed), sample_key(seed)
        if seed is None and engine_of(self).is_random:
            raise ValueError("seed must be given, because a view is random")
        # The keys are those that csrc/bindings/batch.cpp gives to a job's programs.
        others = enumerate(engine_of(self).programs[1:], 1)
        return [first, *(each.operations(checks.size("size", size), f"{key},view {k}") for k, each in others)]


def _reading(pipe: Pipeline) -> dict[str, Any]:
    return dataclasses.asdict(engine_of(pipe).options) | {"output_channels": pipe.output_channels.replace("BGR", "RGB")}
