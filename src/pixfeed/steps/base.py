"""What every step has in common."""

import copy
import dataclasses
import functools
import operator
import typing
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from types import NoneType, UnionType
from typing import Annotated, Any, ClassVar, Literal, Self, dataclass_transform

from pixfeed._util import checks
from pixfeed._util.checks import Size
from pixfeed.ops.conventions import Unstated
from pixfeed.ops.programs import Settings

Check = Callable[[str, Any], Any]  # takes an argument's name and value, and returns the value to keep


@dataclass_transform(frozen_default=True, field_specifiers=(dataclasses.field,))
@dataclass(frozen=True, eq=False, repr=False)
class Step:
    """Each of pixfeed's subclasses becomes a frozen dataclass, whose fields are checked as they are annotated."""

    _is_random: ClassVar[bool] = False
    _needs_boxes: ClassVar[bool] = False
    _needs_mask: ClassVar[bool] = False
    _shares_draws: ClassVar[bool] = False  # see Program::Entry in csrc/plan/program.h
    _keeps_bands: ClassVar[bool] = False  # its library never takes an array's second or fourth band for alpha
    # What pipelines must know of a step, without importing its class.
    _role: ClassVar[Literal["branch", "python", "clip", "mosaic", "blend"] | None] = None
    _second_number_hint: ClassVar[str] = ""
    _checks: ClassVar[dict[str, Check]] = {}
    _compared: ClassVar[Any] = operator.attrgetter("__class__")
    _hashed: ClassVar[Any] = _compared

    def __init_subclass__(cls, kw_only: bool = False, **options: Any) -> None:
        super().__init_subclass__(**options)
        if not cls.__module__.startswith("pixfeed.steps."):
            return
        # Pickles and JSON name a step by its public home, so the module that defines it may move.
        is_albumentations = cls.__module__.startswith("pixfeed.steps.albumentations")
        cls.__module__ = "pixfeed.albumentations" if is_albumentations else "pixfeed"
        found = {name: check for base in cls.__bases__ for name, check in getattr(base, "_checks", {}).items()}
        for name, annotation in cls.__annotations__.items():
            cls.__annotations__[name], check = _type_and_check(annotation)
            found |= {name: check} if check else {}
        # Each method that a dataclass generates is compiled at import, so equality is shared instead.
        dataclass(frozen=True, eq=False, repr=False, kw_only=kw_only)(cls)
        fields = dataclasses.fields(cls)
        cls._checks = {field.name: found[field.name] for field in fields if field.name in found}
        cls._compared = operator.attrgetter("__class__", *(field.name for field in fields))
        cls._hashed = operator.attrgetter("__class__", *(field.name for field in fields if field.hash is not False))

    def __post_init__(self) -> None:
        for name, check in self._checks.items():
            object.__setattr__(self, name, check(name, getattr(self, name)))

    def __eq__(self, other: object) -> bool:
        return self._compared(self) == self._compared(other) if type(other) is type(self) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._hashed(self))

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

    def _with(self, **changes: Any) -> Self:
        """A checked copy. Unlike dataclasses.replace, it does not run a user's __init__ or __post_init__ again."""
        step = copy.copy(self)
        step._store(**changes)
        self._built_in_base().__post_init__(step)
        return step

    def _resolved(self, like: str) -> Self:
        """This step with every rule that it left open taken from the convention."""
        return self

    def _needs_bytes(self, native: bool) -> bool:
        """Whether it works only on 8-bit values. `native` says that the pipeline keeps bands at their depth."""
        return False

    def _check_channels(self, channels: int) -> None:
        """Refuses settings, other than a fill, that do not suit this many channels."""

    def _settings(self) -> Settings:
        """This step for the engine, which finds its function by the kind. Called on resolved steps only."""
        fields = {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}
        return {"kind": self._kind(), "shares_draws": self._shares_draws, **fields}

    @classmethod
    def _built_in_base(cls) -> type["Step"]:
        """A user's subclass does what its pixfeed base does."""
        return next(filter(is_built_in, cls.__mro__))

    @classmethod
    def _kind(cls) -> str:
        return cls._built_in_base().__name__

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


def _type_and_check(annotation: Any) -> tuple[Any, Check | None]:
    """`Annotated[type, check]`, a bool and a Literal have a check, and each may be followed by `| None`."""
    origin, parts = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is Annotated:
        return parts[0], parts[1]
    if origin is Literal:
        return annotation, _one_of(*parts)
    if origin in (typing.Union, UnionType) and parts[1:] == (NoneType,):
        if typing.get_origin(parts[0]) is Literal:
            return annotation, _one_of(*typing.get_args(parts[0]), None)
        plain, check = _type_and_check(parts[0])
        return plain | None, check and optional(check)
    return annotation, checks.flag if annotation is bool else None


def _one_of(*choices: Any) -> Check:
    return lambda name, value: checks.choice(name, value, choices)


def optional(check: Check) -> Check:
    return lambda name, value: None if value is None else check(name, value)


def is_built_in(kind: type) -> bool:
    return kind.__module__.partition(".")[0] == "pixfeed"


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
