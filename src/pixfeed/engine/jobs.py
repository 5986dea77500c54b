"""What goes into one batch, and what comes out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from pixfeed import _core
from pixfeed._util.checks import Array
from pixfeed.engine.compiled import Shape
from pixfeed.engine.sources import name_of
from pixfeed.errors import DecodeError
from pixfeed.targets import Target
from pixfeed.targets.geometry import Geometry

# Stands among a batch's sources for one that `Jobs.fetch` is to give, on a worker thread.
UNFETCHED = ...

# (shape of the whole batch, dtype) -> a C-contiguous array. It may be called on a worker thread.
Allocate = Callable[[Shape, np.dtype[Any]], Array]


class Jobs:
    """One batch's sources, of which there is at least one. Row r draws from the key `key + str(numbers[r])`.

    Without `numbers`, `key` is the whole key of a lone source.
    """

    layout = _core.Layout.stacked  # "separate" where `prepare` gives every result its own destination

    def __init__(self, sources: list[Any], key: str, numbers: Sequence[int] | None = None) -> None:
        self.sources, self.key, self.numbers = sources, key, numbers
        self.moved: dict[int, list[Target]] = {}  # by row: its target after each program

    def key_of(self, row: int) -> str:
        return self.key if self.numbers is None else f"{self.key}{self.numbers[row]}"

    def name(self, row: int) -> str:
        """What to call the source in an error."""
        name = name_of(self.sources[row])
        # Bytes and arrays have no name to tell them apart by.
        return f"item {self.numbers[row]} ({name})" if self.numbers is not None and name.startswith("<") else name

    def note(self, row: int) -> str:
        """What to add to an error that does not name the source."""
        return "" if self.numbers is None else f"in item {self.numbers[row]}"

    def fetch(self, row: int) -> Any:
        return self.sources[row]

    def target(self, row: int) -> Target | None:
        """What is to follow the row's image into `moved`. It is asked for after `fetch`, and only then."""
        return None

    def prepare(self, batch: _core.Batch) -> None:
        """Called before any job starts, to give rows programs or destinations of their own."""


class AnnotatedJob(Jobs):
    """A lone source with its target."""

    def __init__(self, source: Any, target: Target, key: str) -> None:
        super().__init__([UNFETCHED], key)
        self._source, self._target = source, target

    def name(self, row: int) -> str:
        return name_of(self._source)

    def fetch(self, row: int) -> Any:
        return self._source

    def target(self, row: int) -> Target:
        return self._target


JobsType = TypeVar("JobsType", bound=Jobs)


@dataclass
class Filled(Generic[JobsType]):
    """One batch. `images` and `geometries` have an entry for each program; row k of each is the jobs' `rows[k]`."""

    jobs: JobsType
    images: list[Array]  # empty if every source failed, or the results have their own destinations
    rows: Sequence[int]
    failures: list[tuple[int, DecodeError]]  # the rows that were skipped
    geometries: list[list[Geometry]]  # empty unless asked for
    finished: Any = None  # what `Batching.finish` returned


class Batching(NamedTuple):
    """How batches are filled."""

    threads: int = 1
    allocate: Allocate = np.empty
    skip: bool = False  # a DecodeError drops its row, instead of being raised
    pad_to_multiple: int | None = None
    geometry: bool = False
    finish: Callable[[Filled[Any]], Any] | None = None  # called with each batch on a worker thread


def unequal_shapes(one: tuple[str, Array], other: tuple[str, Array]) -> ValueError:
    both = " and ".join(f"{name} gives {image.dtype} {image.shape}" for name, image in (one, other))
    return ValueError(
        f"a batch needs images of one shape and dtype, but {both}; give the pipeline a step of fixed size, such as "
        "CenterCrop, Letterbox or Resize((height, width)), or pass pad_to_multiple="
    )
