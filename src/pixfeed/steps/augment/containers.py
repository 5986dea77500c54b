"""The steps that hold other steps, and give them to only some samples."""

from collections.abc import Sequence
from dataclasses import KW_ONLY
from typing import Annotated, Any, Self

from pixfeed._util import checks
from pixfeed._util.checks import within
from pixfeed.ops.effects import branch
from pixfeed.ops.programs import Settings
from pixfeed.steps.base import Step
from pixfeed.steps.fields import Share
from pixfeed.steps.fixed import Normalize

Nested = Step | Sequence["Nested"]


def _checked(name: str, value: Any) -> Any:
    if isinstance(value, list | tuple):
        steps = tuple(_checked(f"{name}[{index}]", each) for index, each in enumerate(value))
        return steps[0] if len(steps) == 1 and isinstance(steps[0], Step) else steps
    if not isinstance(value, Step):
        raise TypeError(f"{name} must be a pixfeed step or a list of them, got {checks.shown(value)}")
    if isinstance(value, Normalize):
        raise ValueError(f"{name} must not be a Normalize, because every sample must come out on one scale")
    return value


def checked_transforms(name: str, value: Any) -> tuple[Nested, ...]:
    if not isinstance(value, list | tuple):
        raise TypeError(f"{name} must be a list of steps, got {checks.shown(value)}")
    if not value:
        raise ValueError(f"{name} must hold at least one step, got none")
    checks.not_expanding(name, value)
    return tuple(_checked(f"{name}[{index}]", each) for index, each in enumerate(value))


def _resolved(nested: Any, like: str) -> Any:
    return nested._resolved(like) if isinstance(nested, Step) else tuple(_resolved(each, like) for each in nested)


def in_turn(nested: Nested) -> list[Settings]:
    return [nested._settings()] if isinstance(nested, Step) else [step for each in nested for step in in_turn(each)]


class Branching(Step):
    _is_random = True
    _role = "branch"
    transforms: Annotated[Sequence[Nested], checked_transforms]

    def _resolved(self, like: str) -> Self:
        return self._with(transforms=_resolved(self.transforms, like))


class RandomApply(Branching):
    """With probability `p`, all of the steps in `transforms`; otherwise none."""

    _: KW_ONLY
    p: Share = 0.5

    def _settings(self) -> Settings:
        return branch([in_turn(self.transforms), []], (self.p, 1 - self.p))


class RandomChoice(Branching):
    """One of `transforms`, in proportion to the weights `p`, or all equally. Each is a step or a list of steps."""

    _: KW_ONLY
    p: Sequence[float] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.p is not None:
            given = checks.items("p", self.p, len(self.transforms), "one weight for each of transforms")
            weights = tuple(within("p", each, 0) for each in given)
            if not any(weights):
                raise ValueError(f"p must have a weight above zero, got {checks.shown(self.p)}")
            self._store(p=weights)

    def _settings(self) -> Settings:
        return branch(map(in_turn, self.transforms), self.p)


class RandomOrder(Branching):
    """All of `transforms`, in a random order. Each is a step or a list of steps."""

    def _settings(self) -> Settings:
        return branch(map(in_turn, self.transforms), count=len(self.transforms), replace=False)
