"""What every step has in common."""

import dataclasses
import functools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from pixfeed._util import checks
from pixfeed._util.checks import Size
from pixfeed.ops.conventions import Unstated
from pixfeed.ops.programs import Settings


@dataclass(frozen=True)
class Step:
    _is_random: ClassVar[bool] = False
    _needs_boxes: ClassVar[bool] = False
    _needs_mask: ClassVar[bool] = False
    _shares_draws: ClassVar[bool] = False  # see Program::Entry in csrc/plan/program.h
    _second_number_hint: ClassVar[str] = ""

    def __init_subclass__(cls) -> None:
        # Pickles and JSON name a step by its public home, so the module that defines it may move.
        if cls.__module__.startswith("pixfeed.steps."):
            is_albumentations = cls.__module__.startswith("pixfeed.steps.albumentations")
            cls.__module__ = "pixfeed.albumentations" if is_albumentations else "pixfeed"

    def __getstate__(self) -> dict[str, Any]:
        return self._stated(vars(self))

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(self._stated(state))

    @classmethod
    def _stated(cls, state: dict[str, Any]) -> dict[str, Any]:
        """Without what the class supplies again: cached properties, and defaults that the caller did not state."""
        return {
            name: value
            for name, value in state.items()
            if not isinstance(default := getattr(cls, name, None), functools.cached_property)
            and not (isinstance(value, Unstated) and isinstance(default, Unstated))
        }

    def __new__(cls, *args: Any, **options: Any) -> Self:
        names: tuple[str, ...] = cls.__match_args__
        if len(args) > 1 and len(names) == 1 and is_built_in(cls):
            checks.not_spread(cls.__name__, names[0], args, after=cls._second_number_hint)
        return super().__new__(cls)

    def _resolved(self, like: str) -> Self:
        """This step with every rule that it left open taken from the convention."""
        return self

    def _settings(self) -> Settings:
        """This step for the engine, whose factory is found by the kind. Called on resolved steps only."""
        fields = {field.name: _plain(getattr(self, field.name)) for field in dataclasses.fields(self)}
        return {"kind": self._kind(), "shares_draws": self._shares_draws, **fields}

    @classmethod
    def _kind(cls) -> str:
        """A user's subclass does what its pixfeed base does."""
        return next(base for base in cls.__mro__ if is_built_in(base)).__name__

    def _store(self, **checked: Any) -> None:
        for name, value in checked.items():
            object.__setattr__(self, name, value)

    def __repr__(self) -> str:
        """The call that makes this step, without the arguments left at their defaults."""
        shown = []
        for field in sorted(dataclasses.fields(self), key=lambda field: bool(field.kw_only)):
            value = getattr(self, field.name)
            if not field.kw_only:
                shown.append(repr(value))
            elif value != field.default:
                shown.append(f"{field.name}={value!r}")
        return f"{type(self).__name__}({', '.join(shown)})"


def is_built_in(kind: type) -> bool:
    return kind.__module__.partition(".")[0] == "pixfeed"


def _plain(value: Any) -> Any:
    if isinstance(value, Step):
        return value._settings()
    return tuple(map(_plain, value)) if isinstance(value, tuple | list) else value


def walk(steps: Iterable[Any]) -> Iterator[Step]:
    """The steps, each followed by those nested in its fields."""
    for each in steps:
        if isinstance(each, Step):
            yield each
            yield from walk(getattr(each, field.name) for field in dataclasses.fields(each))
        elif isinstance(each, tuple | list):
            yield from walk(each)


def one_or_each(name: str, value: Any) -> float | tuple[float, ...]:
    values = tuple(int(each) if each.is_integer() else each for each in checks.per_channel(name, value))
    return values if len(values) > 1 else values[0]


def as_size(size: int | Size) -> Size:
    return size if isinstance(size, tuple) else (size, size)


def as_tuple(value: float | Sequence[float]) -> tuple[float, ...]:
    return tuple(value) if isinstance(value, Sequence) and not isinstance(value, str) else (value,)
