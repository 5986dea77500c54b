"""What Albumentations' transforms share: the probability `p`, and the forms that their arguments take.

A transform's fields are the original's arguments in the original's order, `p` among them.
"""

import dataclasses
import functools
from collections.abc import Callable
from importlib import import_module
from typing import Annotated, Any, ClassVar

from pixfeed._util import checks
from pixfeed._util.checks import FAR
from pixfeed.ops.effects import branch
from pixfeed.ops.programs import Settings
from pixfeed.steps.base import Check, Step
from pixfeed.steps.fields import Range, pair, span


class Transform(Step):
    """With probability `p`, the engine's steps that `_steps` lists."""

    _draws: ClassVar[bool] = True  # False where p=1 does the same to every image
    _keeps_bands = True

    @property
    def _chance(self) -> Any:
        """`p` is not declared here, where it would become every transform's first argument."""
        return getattr(self, "p", 1)

    @property
    def _is_random(self) -> bool:  # type: ignore[override]
        return bool(self._draws or 0 < self._chance < 1)

    def _steps(self) -> list[Settings]:
        """Unless it is overridden, the engine's step "A.<name>", with the fields as its settings."""
        return [{**Step._settings(self), "kind": f"A.{self._kind()}"}]

    def _settings(self) -> Settings:
        p = self._chance
        return branch([self._steps()]) if p == 1 else branch([self._steps(), []], (p, 1 - p))

    def __call__(self, *args: Any, force_apply: bool = False, **data: Any) -> dict[str, Any]:
        """Run it alone, as in `transform(image=image, mask=mask)`."""
        step: Any = self
        result: dict[str, Any] = (step._with(p=1) if force_apply else step)._alone(*args, **data)
        return result

    @functools.cached_property
    def _alone(self) -> Any:
        return import_module("pixfeed.albumentations").Compose([self])  # which imports this module

    def __repr__(self) -> str:
        stated = (field.name for field in dataclasses.fields(self) if getattr(self, field.name) != field.default)
        return f"A.{type(self).__name__}({', '.join(f'{name}={getattr(self, name)!r}' for name in stated)})"


def limit(
    least: float = -FAR, most: float = FAR, *, other: Callable[[float], float] = lambda x: 0 - x, whole: bool = False
) -> Check:
    """Two bounds in either order, or one number x that stands for `other(x)` and x."""

    def check(name: str, value: Any) -> Any:
        bounds = (other(checks.number(name, value)), value) if checks.is_scalar(value) else value
        return span(least, most, whole=whole)(name, sorted(pair(checks.number, "a number or two")(name, bounds)))

    return check


Limit = Annotated[float | Range, limit()]  # x is (-x, x)
UnitRange = Annotated[Range, span(0, 1)]
