"""Pictures that share their moves."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

from pixfeed._util import checks
from pixfeed._util.names import Interpolation, Like
from pixfeed._util.pickling import public
from pixfeed.engine.engine import Column, Engine, engine_of
from pixfeed.engine.keys import Key
from pixfeed.ops.conventions import INTERPOLATIONS, convention, usual_spelling
from pixfeed.pipeline import arguments
from pixfeed.pipeline.group import Group, checked_pipelines
from pixfeed.pipeline.single import Pipeline
from pixfeed.steps.aligned import SharedSteps, restyled
from pixfeed.steps.apply import PythonStep
from pixfeed.steps.base import Step, one_or_each, walk
from pixfeed.steps.clips import ClipStep

_MOST_SCALE = 1024
_TRIAL_SIDE, _TRIALS = 512, 8


@public()
@dataclass(frozen=True)
class Aligned(Group):
    """Pictures that move together, such as an image and its depth. It stands where a pipeline does.

    A source is a dict with an entry for each of `pipelines`, and so is the result. A target belongs to the first entry.
    Pictures whose sizes disagree are an error.

    Args:
        steps: Steps that only move pixels. They are drawn once, on the first entry, and the others follow.
        pipelines: By name: how each picture is read, and what is done to it after `steps`. Each draws for itself, and
            may recolour, normalise and resize, but not crop, pad, flip or warp.
        scales: By name: how many times as large as the first entry it is, and stays. The default is 1.
        interpolation: By name: the filter that it gets in place of the steps' own, such as "nearest" for depth.
        fill: By name: the value of its padding, in place of the steps' own.
        like: The convention of `steps`.
    """

    _format = "pixfeed-aligned"
    steps: Sequence[Step]
    pipelines: Mapping[str, Pipeline]
    _: KW_ONLY
    scales: Mapping[str, int] | None = None
    interpolation: Mapping[str, Interpolation] | None = None
    fill: Mapping[str, float | Sequence[float]] | None = None
    like: Like = "pillow"

    def __post_init__(self) -> None:
        convention(self.like)
        vars(self).update(steps=arguments.checked_steps(self.steps), pipelines=checked_pipelines(self.pipelines))
        if any(isinstance(step, PythonStep) for step in walk(self.steps)):
            raise ValueError("steps must only move pixels, so an Apply goes in an entry's own pipeline")
        scales = self._by_name("scales", lambda name, value: checks.integer(name, value, least=1, most=_MOST_SCALE))
        filters = self._by_name(
            "interpolation", lambda name, value: checks.choice(name, usual_spelling(value), INTERPOLATIONS)
        )
        fills = self._by_name("fill", one_or_each)
        if scales.get(first := next(iter(self.pipelines)), 1) != 1:
            raise ValueError(
                f"scales are relative to the first entry, {first!r}, on whose pixels the crops are drawn; "
                "put the smallest picture first"
            )
        entries, columns = [], []
        for view, (name, pipe) in enumerate(self.pipelines.items()):
            if view and any(step._takes_target for step in pipe._compiled.python_steps):
                raise ValueError(f"a target belongs to the first entry, {first!r}, but a step of {name!r} takes one")
            steps = tuple(
                restyled(step, filters.get(name), fills.get(name))._resolved(self.like) for step in self.steps
            )
            clip = steps[:1] if steps and isinstance(steps[0], ClipStep) else ()
            shared = SharedSteps(steps[len(clip) :], scales.get(name, 1), pipe.output_channels == "native")
            whole = _joined(name, clip, shared, pipe)
            entries.append(engine_of(whole).entries[0]._replace(name=name, scale=shared.scale))
            columns.append(Column(whole._compiled, view, view))
        vars(self).update(_engine=Engine(entries, columns))

    def _json_fields(self) -> dict[str, Any]:
        return self._fields() | {"steps": Pipeline(self.steps, like=self.like, output_channels="native")}

    @classmethod
    def _from_json_fields(cls, steps: Any = None, **fields: Any) -> Self:
        return cls(steps._given_steps if isinstance(steps, Pipeline) else steps, **fields)

    def __hash__(self) -> int:
        return hash((*self.steps, *self.pipelines))

    def _by_name(self, option: str, check: Callable[[str, Any], Any]) -> dict[str, Any]:
        """Checks an option that has a value for some of the entries, and stores it so."""
        given = getattr(self, option)
        if not isinstance(given, Mapping | None):
            raise TypeError(f"{option} must be a dict by the entries' names, got {checks.shown(given)}")
        checked = {
            checks.choice(f"each name in {option}", name, self.pipelines): check(f"{option}[{name!r}]", value)
            for name, value in (given or {}).items()
        }
        vars(self)[option] = checked or None
        return checked


def _joined(name: str, clip: Sequence[Step], shared: SharedSteps, pipe: Pipeline) -> Pipeline:
    """One entry's whole pipeline. The core refuses a misplaced step when it fires, which a few trials show now."""
    try:
        whole = pipe.replace(steps=[*clip, shared, *pipe._given_steps])
    except ValueError as error:
        hint = f"; give it one of its own, as in fill={{{name!r}: 0}}" if str(error).startswith("fill") else ""
        raise ValueError(f"for the entry {name!r}, {error}{hint}") from None
    for index in range(_TRIALS):
        try:
            whole._compiled.plans((_TRIAL_SIDE * shared.scale,) * 2, Key(index=index))
        except ValueError as error:
            if str(error).startswith("in Aligned"):
                raise
    return whole
