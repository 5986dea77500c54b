"""The steps that aligned pictures share, as one of those pictures takes them."""

import dataclasses
from collections.abc import Iterable, Iterator
from typing import Any

from pixfeed.ops.conventions import OPENCV_FILTERS
from pixfeed.ops.programs import Settings
from pixfeed.steps.base import Step, as_tuple, walk
from pixfeed.steps.fixed import Resizing
from pixfeed.steps.recipe import works_on_bytes


class SharedSteps(Step):
    """Resolved steps that draw from the first picture's key, for a picture that is `scale` times as large."""

    steps: tuple[Step, ...]
    scale: int
    is_native: bool

    @property
    def _is_random(self) -> bool:  # type: ignore[override]
        return any(step._is_random for step in self.steps)

    def _settings(self) -> Settings:
        steps = [{**step._settings(), "needs_bytes": works_on_bytes(step, self.is_native)} for step in self.steps]
        plain = (step for step in walk(self.steps) if step._role != "branch")
        styles = (_style(step) for step in plain for _ in _leaves([step._settings()]))
        for leaf, style in zip(_leaves(steps), styles, strict=True):
            leaf["style"] = [style]
        return {"kind": "Aligned", "steps": steps, "scale": self.scale}


def restyled(value: Any, interpolation: str | None, fill: Any) -> Any:
    """A step, or nested steps, with this filter and fill wherever it has one. None leaves it as it is."""
    if isinstance(value, tuple):
        return tuple(restyled(each, interpolation, fill) for each in value)
    if not isinstance(value, Step) or (interpolation is None and fill is None):
        return value
    fields = {each.name: restyled(getattr(value, each.name), interpolation, fill) for each in dataclasses.fields(value)}
    if interpolation and "interpolation" in fields:
        is_numbered = isinstance(fields["interpolation"], int) and interpolation in OPENCV_FILTERS
        fields["interpolation"] = OPENCV_FILTERS.index(interpolation) if is_numbered else interpolation
        fields |= {"antialias": None} if "antialias" in fields else {}
    if fill is not None and "fill" in fields:
        fields["fill"] = fill
    return value._with(**fields)


def _leaves(steps: Iterable[Settings]) -> Iterator[Any]:
    """The engine's steps in the order in which they are written, with each branch replaced by its options."""
    for step in steps:
        if step["kind"] == "Branch":
            yield from _leaves(each for option in step["options"] for each in option["steps"])
        else:
            yield step


def _style(step: Step) -> Settings:
    """The filter and fill with which a larger picture repeats the step's moves."""
    fill = getattr(step, "fill", 0)
    if isinstance(step, Resizing):
        return {**step._rule._asdict(), "fill": fill}
    filters: Any = getattr(step, "interpolation", "nearest")
    name: Any = as_tuple(filters)[0]
    like, name = ("opencv", OPENCV_FILTERS[name]) if isinstance(name, int) else ("pillow", name)
    return {"like": like, "interpolation": name, "fill": fill}
