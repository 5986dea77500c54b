"""What the importers of recipes share: a table converts each transform, and the rest is named or run as it is."""

import copy
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

from pixfeed._util import checks
from pixfeed._util.names import Arithmetic
from pixfeed.steps.base import Step
from pixfeed.steps.fixed import Normalize
from pixfeed.steps.foreign import name_of


@dataclass(kw_only=True)
class Conversion:
    """The steps so far. A library's subclass has the table, and says how to read and run its transforms."""

    library: ClassVar[str]
    table: ClassVar[Mapping[str, Callable[[Any, Any], None]]]  # by name: adds a transform's steps to a conversion

    unknown: str = "raise"
    replace: Mapping[Any, Any] = field(default_factory=dict)
    steps: list[Step] = field(default_factory=list)
    place: int = 0  # of the outermost transform at hand
    left: list[tuple[str, int]] = field(default_factory=list)  # the unconverted transforms, and their places

    def name(self, transform: Any) -> str | None:
        """Its key in the table. A subclass of a known class may do anything, so it has none."""
        raise NotImplementedError

    def parts(self, transform: Any) -> Iterable[Any] | None:
        """The transforms inside one that only runs them in turn."""
        raise NotImplementedError

    def run_as_it_is(self, transform: Any, is_known: bool) -> None:
        raise NotImplementedError

    def label(self, transform: Any) -> str:
        return name_of(transform)

    def advice(self) -> str:
        return ""

    def flattened(self, transforms: Iterable[Any]) -> Iterator[Any]:
        for transform in transforms:
            parts = self.parts(transform)
            yield from [transform] if parts is None else self.flattened(parts)

    def convert(self, transforms: Iterable[Any]) -> None:
        """A whole recipe. Raises ValueError naming every transform that the table lacks, unless they are to run."""
        checks.choice("unknown", self.unknown, ("raise", "apply"))
        checks.not_expanding("transforms", transforms)
        for self.place, transform in enumerate(self.flattened(transforms)):  # noqa: B020
            try:
                self.add(transform)
            except (TypeError, ValueError) as error:
                if not self.left or self.unknown == "apply":  # otherwise it may be that the unknown one is missed
                    raise ValueError(f"cannot convert {self.label(transform)} (step {self.place}): {error}") from None
        names = ", ".join(f"{name} (step {place})" for name, place in self.left)
        if names and self.unknown == "raise":
            raise ValueError(
                f"cannot convert {names}: it is not among the classes of {self.library} that pixfeed knows. "
                f'To run it as it is, in Python, pass unknown="apply"{self.advice()}'
            )
        if names:
            warnings.warn(f"these steps stay in Python, which is slower: {names}{self.advice()}", stacklevel=4)

    def add(self, transform: Any) -> None:
        if (steps := self._replacement(transform)) is not None:
            self.steps += steps
            return
        converter, count, left = self.table.get(self.name(transform) or ""), len(self.steps), len(self.left)
        if converter:
            try:
                converter(self, transform)
                return
            except (TypeError, ValueError):
                if self.unknown == "raise":
                    raise
                del self.steps[count:], self.left[left:]
        self.left.append((self.label(transform), self.place))
        if self.unknown == "apply":
            self.run_as_it_is(transform, is_known=bool(converter))

    def branch(self, transforms: Iterable[Any]) -> Self:
        """The conversion of transforms that only some samples take."""
        branch = copy.copy(self)
        branch.steps = []
        for transform in self.flattened(transforms):
            try:
                branch.add(transform)
            except (TypeError, ValueError) as error:
                raise ValueError(f"in its {self.label(transform)}, {error}") from None
        return branch

    def _replacement(self, transform: Any) -> list[Step] | None:
        for key, value in self.replace.items():
            if key is transform or key is type(transform):
                made = value(transform) if callable(value) and not isinstance(value, Step) else value
                steps = list(made) if isinstance(made, list | tuple) else [made]
                if not all(isinstance(each, Step) for each in steps):
                    raise TypeError(f"replace must give a pixfeed step or a list of them, got {checks.shown(made)}")
                return steps
        return None


def unit_normalize(mean: Any, std: Any, arithmetic: Arithmetic | None = None) -> Normalize:
    """Statistics that apply on the 0..1 scale, even where a mean above 1 makes them look as if they did not."""
    scale = 1 / 255 if max(checks.per_channel("mean", mean)) > 1 else None
    return Normalize(mean, std, scale=scale, arithmetic=arithmetic)
