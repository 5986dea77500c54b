"""What goes into one batch, and what comes out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Generic, Literal, NamedTuple, TypeVar

import numpy as np

from pixfeed import _core
from pixfeed._util.checks import Array, Size, shown
from pixfeed.engine.compiled import Shape
from pixfeed.engine.keys import Key
from pixfeed.errors import DecodeError
from pixfeed.io.sources.arrow import ArrowColumn, unless_null
from pixfeed.io.sources.source import source_name

if TYPE_CHECKING:
    from pixfeed.targets import Target

# (shape of the whole batch, dtype) -> a C-contiguous array. It may be called on a worker thread.
Allocate = Callable[[Shape, np.dtype[Any]], Array]


class Sample(NamedTuple):
    """A source with a target that moves with it. The source may be a dict of sources, or a clip."""

    source: Any
    target: Any  # a Target or None. For a mosaic or a blend, this and the source may be lists


class Part(NamedTuple):
    """One of the samples that a mosaic or a blend is made of."""

    source: Any
    target: "Target | None"
    name: str


class Samples:
    """One batch's samples, of which there is at least one. Each is a source or a Sample.

    The core reads those that it can by itself, and has a worker thread `fetch` the others, such as None.
    Row r draws from `key` with the index `indices[r]`. Without `indices` there is one sample, and `key` is its own.
    """

    # For each row, its own pairs of a program and the array that it fills, in place of the engine's columns.
    outputs: list[list[tuple[_core.Program, Array]]] | None = None
    column: ArrowColumn | None = None  # in place of `sources`, which are then all None
    takes_nulls = False  # whether None is a bad file, and not a mistake

    def __init__(
        self, sources: list[Any] | ArrowColumn, key: Key, indices: "np.typing.ArrayLike | None" = None
    ) -> None:
        if isinstance(sources, ArrowColumn):
            self.column, sources = sources, [None] * len(sources)
        self.sources, self.key = sources, key
        self.indices = np.asarray([key.index] if indices is None else indices, np.int64)
        self._is_numbered = indices is not None

    def key_of(self, row: int) -> Key:
        return self.key._replace(index=self.indices.item(row))

    def index(self, row: int) -> int | None:
        """The sample's place among its caller's sources."""
        return int(self.indices[row]) if self._is_numbered else None

    def name(self, row: int) -> str:
        """What to call the sample in an error."""
        sample = self.sources[row] if self.column is None else self.column.path(row)
        name = source_name(sample.source if isinstance(sample, Sample) else sample)
        # Bytes and arrays have no name to tell them apart by.
        return f"item {self.indices[row]} ({name})" if self._is_numbered and name.startswith("<") else name

    def note(self, row: int) -> str:
        """What to add to an error that does not name the sample."""
        return f"in item {self.indices[row]}" if self._is_numbered else ""

    def read_batch(self) -> None:
        """Called on one worker thread, before any `fetch`."""

    def fetch(self, row: int) -> Any:
        source = self.sources[row] if self.column is None else self.column[row]
        if isinstance(source := unless_null(source) if self.takes_nulls else source, DecodeError):
            raise type(source)(self.name(row), source.cause)
        return source

    def part(self, row: int, number: int, own: Sample, count: int) -> Part:
        """Part `number` of the `count` that this row may take. `own` is what `fetch` gave."""
        sources, targets = (each if type(each) in (list, tuple) else [each] for each in own)
        if len(sources) != count and (number or len(sources) != 1):
            raise ValueError(
                f"this pipeline combines {count} pictures, so source must be a list of {count}, got "
                f"{shown(own.source)}; a Loader draws them by itself"
            )
        if own.target is not None and len(targets) != len(sources):
            raise ValueError(f"target must be a list of {len(sources)}, one for each source, got {shown(own.target)}")
        name = source_name(sources[number])
        name = f"source[{number}] ({name})" if name.startswith("<") else name
        return Part(sources[number], None if own.target is None else targets[number], name)

    def replace_part(self, row: int, number: int, error: BaseException) -> bool:
        """Whether `part` will give another sample in place of the one that raised this error."""
        return False

    def substitute(self, row: int, entry: int, key: Key, name: str, source: Any, part: int = 0) -> Any:
        """What to use in place of one picture of a Sample, such as its pixels from a cache."""
        return source

    def blame(self, row: int, error: BaseException) -> BaseException:
        """The error to report for one that was raised on this row."""
        return error


SamplesType = TypeVar("SamplesType", bound=Samples)


@dataclass(eq=False, repr=False)
class BatchResult(Generic[SamplesType]):
    """Row k of each of `images` and `geometries`, which have an entry for each column, is sample `rows[k]`."""

    samples: SamplesType
    images: list[Array]  # empty if every sample failed, or the samples have their own outputs
    rows: Sequence[int]
    failures: list[tuple[int, DecodeError]]  # by row
    geometries: list[list[Any]] = field(default_factory=list)  # if asked for; None in a row that was filled
    targets: dict[int, list["Target"]] = field(default_factory=dict)  # by row: after each column that moves targets
    finished: Any = None  # what `BatchOptions.finish` returned
    first_size: Size | None = None  # of the source in the first row


class BatchOptions(NamedTuple):
    threads: int = 1
    allocate: Allocate = np.empty
    on_error: Literal["raise", "skip", "fill"] = "raise"  # for a DecodeError: its row may be dropped, or set to zero
    pad_to_multiple: int | None = None
    geometry: bool = False
    finish: Callable[[BatchResult[Any]], Any] | None = None  # called with each batch on a worker thread


def unequal_shapes(one: tuple[str, Shape, Any], other: tuple[str, Shape, Any]) -> ValueError:
    """Each is (name, shape, dtype)."""
    both = " and ".join(f"{name} gives {dtype} {shape}" for name, shape, dtype in (one, other))
    return ValueError(
        f"a batch needs images of one shape and dtype, but {both}; give the pipeline a step of fixed size, such as "
        "CenterCrop, Letterbox or Resize((height, width)), or pass pad_to_multiple="
    )
