"""Albumentations' transforms that hold transforms. They may hold pixfeed's own steps too."""

from collections.abc import Sequence
from typing import Annotated, Any, ClassVar

from pixfeed._util import checks
from pixfeed.ops.effects import branch
from pixfeed.ops.programs import Settings
from pixfeed.steps.albumentations.base import Transform
from pixfeed.steps.augment.containers import Branching, Nested, checked_transforms, in_turn
from pixfeed.steps.augment.policies import MOST_OPERATIONS
from pixfeed.steps.base import Step
from pixfeed.steps.fields import Share, integer


class Nestable:
    """The base of Compose. Among other transforms, it stands for a Sequential."""

    transforms: Sequence[Any]
    p: float


def as_list(transforms: Any) -> list[Any]:
    """One transform may stand for a list."""
    if isinstance(transforms, Step | Nestable):
        return [transforms]
    if not isinstance(transforms, list | tuple):
        raise TypeError(f"transforms must be a list of transforms, got {checks.shown(transforms)}")
    return list(transforms)


def _as_step(transform: Any) -> Any:
    return Sequential(transform.transforms, transform.p) if isinstance(transform, Nestable) else transform


def flattened(transforms: Sequence[Any]) -> list[Any]:
    """A Compose's steps. Those inside a Compose that always runs take its place, so that they may normalise."""
    steps: list[Any] = []
    for each in transforms:
        steps += flattened(each.transforms) if isinstance(each, Nestable) and each.p == 1 else [_as_step(each)]
    return steps


class NoOp(Transform):
    """Change nothing."""

    _draws = False
    p: Share = 0.5

    def _steps(self) -> list[Settings]:
        return []


def _transforms(name: str, value: Any) -> tuple[Nested, ...]:
    return checked_transforms(name, [*map(_as_step, as_list(value))] or [NoOp()])


class _Container(Transform, Branching):  # type: ignore[override]
    transforms: Annotated[Sequence[Nested], _transforms]


class Sequential(_Container):
    """With probability `p`, all of `transforms` in turn, each with its own probability."""

    p: Share = 0.5

    def _steps(self) -> list[Settings]:
        return in_turn(self.transforms)


class OneOf(_Container):
    """With probability `p`, one of `transforms`. Their own `p` are the weights; one that has none weighs 1."""

    p: Share = 0.5

    def __post_init__(self) -> None:
        super().__post_init__()
        if not any(map(_weight, self.transforms)):
            raise ValueError("transforms must hold one whose p is above zero, because OneOf takes those as weights")

    def _steps(self) -> list[Settings]:
        return [branch((in_turn(_forced(each)) for each in self.transforms), [*map(_weight, self.transforms)])]


def _weight(step: Any) -> float:
    return p if isinstance(p := getattr(step, "p", None), float) else 1


def _forced(step: Any) -> Any:
    """Albumentations' SomeOf tosses its own coin even when it is the one chosen."""
    return step if _weight(step) == 1 or isinstance(step, SomeOf) else step._with(p=1)


class SomeOf(_Container):
    """With probability `p`, `n` of `transforms`, chosen evenly. They run in the list's order, each with its own `p`."""

    _sorted: ClassVar[bool] = True
    n: Annotated[int, integer(0, MOST_OPERATIONS)] = 1
    replace: bool = False
    p: Share = 1.0

    def _steps(self) -> list[Settings]:
        count = self.n if self.replace else min(self.n, len(self.transforms))
        return [branch(map(in_turn, self.transforms), count=count, replace=self.replace, sorted=self._sorted)]


class RandomOrder(SomeOf):
    """As SomeOf, in the order in which they are drawn."""

    _sorted = False
