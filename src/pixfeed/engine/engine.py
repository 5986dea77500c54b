"""What a sample is made of, and what is made of it. Pipeline, Views and Aligned each describe themselves as one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from pixfeed import _core
from pixfeed._util import checks
from pixfeed._util.checks import Array
from pixfeed.engine.compiled import Compiled, Split
from pixfeed.engine.sources import Reader
from pixfeed.io.sources.source import is_hub_image


class Entry(NamedTuple):
    """One picture, or clip, of each sample."""

    reader: Reader
    name: str = ""  # in a dict of sources
    scale: int = 0  # if not 0, its sides must be this many times the first entry's


class Column(NamedTuple):
    """One array of each batch."""

    compiled: Compiled
    entry: int = 0
    view: int = 0  # of the key
    split: Split | None = None  # where uint8 sources stay uint8, for a device to finish


@dataclass(eq=False, repr=False)
class Engine:
    """It never changes, so threads may share it. Columns of one entry share one decode."""

    entries: Sequence[Entry]
    columns: Sequence[Column]
    gives_list: bool = False  # of results. Named entries give a dict, and otherwise there is one result

    def __post_init__(self) -> None:
        if self.part_count and (self.gives_list or self.names):
            raise ValueError("Mosaic and DetectionMixUp work in a Pipeline by itself, not in Views or Aligned")

    @cached_property
    def part_count(self) -> int:
        """How many samples a mosaic or a blend may combine, and otherwise 0."""
        return max((column.compiled.part_count for column in self.columns), default=0)

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(entry.name for entry in self.entries if entry.name)

    @cached_property
    def is_random(self) -> bool:
        return any(column.compiled.is_random for column in self.columns)

    @cached_property
    def is_aligned(self) -> bool:
        return bool(self.entries[0].scale)

    @cached_property
    def has_clip_step(self) -> bool:
        return any(column.compiled.clip for column in self.columns)

    @cached_property
    def takes_bare_sources(self) -> bool:
        """Whether one source is all that a sample needs, so that the core can take it without Python."""
        return (
            not self.names
            and not self.has_clip_step
            and not self.part_count
            and not any(each.compiled.needs_annotations for each in self.columns)
        )

    @cached_property
    def needs_only_the_core(self) -> bool:
        """Whether a regular file becomes its one result without Python."""
        return self.takes_bare_sources and not self.gives_list and not self.columns[0].compiled.python_steps

    @cached_property
    def native_entries(self) -> list[tuple[_core.SourceReader, str, int, bool]]:
        return [
            (reader.native, name, scale, reader.first.target_rules.orient is not None)
            for reader, name, scale in self.entries
        ]

    @cached_property
    def native_columns(self) -> list[tuple[_core.Program, int, int, tuple[_core.Program, _core.Program] | None]]:
        return [
            (split.first if split else compiled.program, entry, view, split and (compiled.program, split.rest))
            for compiled, entry, view, split in self.columns
        ]

    @property
    def target_columns(self) -> range:
        """Those that a target follows. Aligned pictures share one."""
        return range(1 if self.is_aligned else len(self.columns))

    def arranged(self, results: Sequence[Any]) -> Any:
        """A result for each column, as the caller gets them."""
        return dict(zip(self.names, results, strict=True)) if self.names else results if self.gives_list else results[0]

    def arranged_targets(self, targets: Sequence[Any]) -> Any:
        return targets[0] if self.is_aligned else self.arranged(targets)

    def entry_sources(self, source: Any) -> list[Any]:
        """A sample's source for each entry, or only one where they can share its decode."""
        if not self.names:
            return [source] * (1 if self._can_share else len(self.entries))
        if isinstance(source, Mapping) and (source.keys() >= set(self.names) or not is_hub_image(source)):
            if missing := [name for name in self.names if name not in source]:
                raise ValueError(f"source must have the entries {list(self.names)}, but {list(source)} lacks {missing}")
            return [source[name] for name in self.names]
        if self.is_aligned:
            raise TypeError(f"source must be a dict with the entries {list(self.names)}, got {checks.shown(source)}")
        return [source] * (1 if self._can_share else len(self.entries))

    @cached_property
    def _can_share(self) -> bool:
        readers = [entry.reader for entry in self.entries]
        clip = readers[0].first.clip
        has_same_frames = all(reader.first.clip == clip for reader in readers) and not (clip and clip._is_random)
        return has_same_frames and all(each.decodes_like(readers[0]) and not each.first.shrinks for each in readers)

    def for_arrays(self, source_channels: str, source_layout: str) -> "Engine":
        """An engine for callers whose arrays are in this order."""
        if (source_channels, source_layout) == ("RGB", "HWC"):
            return self
        readers = (
            Reader(each.reader.options, each.reader.first, source_channels, source_layout) for each in self.entries
        )
        return replace(
            self, entries=[each._replace(reader=reader) for each, reader in zip(self.entries, readers, strict=True)]
        )

    def leaving_uint8(self) -> "Engine":
        """An engine that stops at uint8 where it can. The table in each column's `split` does the rest."""
        return replace(self, columns=[each._replace(split=each.compiled.split_at_values()) for each in self.columns])

    def snapshot(self, source: Any) -> Any:
        """A sample's source as it is now, whatever its owner does with it next."""
        if not self.names or source is None:
            return self.entries[0].reader.snapshot(source)
        sources = zip(self.entries, self.entry_sources(source), strict=False)
        taken = {entry.name: entry.reader.snapshot(each) for entry, each in sources}
        return taken if len(taken) == len(self.names) else taken[self.names[0]]

    def empty_batch(self, pad_to_multiple: int | None) -> list[Array]:
        forms = (each.compiled.empty_batch_form(self.multiple(each, pad_to_multiple)) for each in self.columns)
        return [np.empty(*form) for form in forms]

    def multiple(self, column: Column, pad_to_multiple: int | None) -> int:
        """What a column's padded sides are a multiple of. Aligned pictures keep their scale."""
        return pad_to_multiple * (self.entries[column.entry].scale or 1) if pad_to_multiple else 1

    def check_geometry_known(self) -> None:
        for column in self.columns:
            column.compiled.check_geometry_known()


def engine_of(pipe: Any) -> Engine:
    """Of a Pipeline, Views or Aligned."""
    engine: Engine = pipe._engine
    return engine
