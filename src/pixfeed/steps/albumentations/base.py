"""What Albumentations' transforms share: the probability `p`, and the forms that their arguments take.

A transform is a frozen dataclass whose fields are the original's arguments in the original's order, `p` among them.
A field annotated as `Annotated[type, check]` is replaced by `check(name, value)`.
"""

import dataclasses
import functools
from collections.abc import Callable
from importlib import import_module
from typing import Annotated, Any, ClassVar

from pixfeed._util import checks
from pixfeed.ops.effects import FAR, branch, within
from pixfeed.ops.programs import Settings
from pixfeed.steps.augment.base import Range, checked_range, probability
from pixfeed.steps.base import Step

Check = Callable[[str, Any], Any]


class Transform(Step):
    """With probability `p`, the engine's steps that `_steps` lists."""

    _draws: ClassVar[bool] = True  # False where p=1 does the same to every image
    p: float

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            for check in getattr(field.type, "__metadata__", ()):
                self._store(**{field.name: check(field.name, getattr(self, field.name))})
        self._store(p=probability(self.p))

    @property
    def _is_random(self) -> bool:  # type: ignore[override]
        return self._draws or 0 < self.p < 1

    def _steps(self) -> list[Settings]:
        """Unless it is overridden, the engine's step "A.<name>", with the fields as its settings."""
        return [{**Step._settings(self), "kind": f"A.{self._kind()}"}]

    def _settings(self) -> Settings:
        return branch([self._steps()]) if self.p == 1 else branch([self._steps(), []], (self.p, 1 - self.p))

    def __call__(self, *args: Any, force_apply: bool = False, **data: Any) -> dict[str, Any]:
        """Run it alone, as in `transform(image=image, mask=mask)`."""
        step: Any = self
        result: dict[str, Any] = (dataclasses.replace(step, p=1) if force_apply else step)._alone(*args, **data)
        return result

    @functools.cached_property
    def _alone(self) -> Any:
        return import_module("pixfeed.albumentations").Compose([self])  # which imports this module

    def __repr__(self) -> str:
        stated = (field.name for field in dataclasses.fields(self) if getattr(self, field.name) != field.default)
        return f"A.{type(self).__name__}({', '.join(f'{name}={getattr(self, name)!r}' for name in stated)})"


def number(least: float = -FAR, most: float = FAR) -> Check:
    return lambda name, value: within(name, value, least, most)


def integer(least: int, most: int = checks.MAX_SIDE) -> Check:
    return lambda name, value: checks.integer(name, value, least=least, most=most)


def one_of(*choices: str) -> Check:
    return lambda name, value: checks.choice(name, value, choices)


def optional(check: Check) -> Check:
    return lambda name, value: None if value is None else check(name, value)


def pair(check: Check, form: str = "two numbers") -> Check:
    """Two values in the order given."""
    return lambda name, value: tuple(check(name, each) for each in checks.items(name, value, 2, form))


def span(least: float = -FAR, most: float = FAR, *, whole: bool = False) -> Check:
    """(least, most), in that order."""

    def check(name: str, value: Any) -> Range:
        bounds: Range = checked_range(name, value, least, most)
        if whole and not all(each.is_integer() for each in bounds):
            raise ValueError(f"{name} must be two integers, got {checks.shown(value)}")
        return (int(bounds[0]), int(bounds[1])) if whole else bounds

    return check


def limit(
    least: float = -FAR, most: float = FAR, *, other: Callable[[float], float] = lambda x: 0 - x, whole: bool = False
) -> Check:
    """Two bounds in either order, or one number x that stands for `other(x)` and x."""

    def check(name: str, value: Any) -> Any:
        bounds = (other(checks.number(name, value)), value) if checks.is_scalar(value) else value
        return span(least, most, whole=whole)(name, sorted(pair(checks.number, "a number or two")(name, bounds)))

    return check


Flag = Annotated[bool, checks.flag]
Limit = Annotated[float | Range, limit()]  # x is (-x, x)
UnitRange = Annotated[Range, span(0, 1)]
