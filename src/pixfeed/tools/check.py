"""Decodes every image of a dataset, to find what would stop or skew a training run."""

import hashlib
import itertools
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from pixfeed._util.checks import Array, shown
from pixfeed.errors import DecodeError
from pixfeed.io import ImageInfo, encoded, listing
from pixfeed.io.convert import without_alpha
from pixfeed.io.eight_bits import eight_bit_colours
from pixfeed.io.opening import NamingErrors
from pixfeed.io.options import ReadOptions
from pixfeed.io.reading import described
from pixfeed.tools.moments import band_moments, colour_moments, merged

if TYPE_CHECKING:
    from pixfeed.datasets.parquet import Parquet
    from pixfeed.datasets.shards.shards import Shards

VERSION = 1
_GROUP = 16  # files given to a thread at a time

Item = tuple[str, Any, str | None]  # a name; an encoded source, or the error in its place; and any class


@dataclass(frozen=True)
class Settings:
    options: ReadOptions
    stats: bool = False
    duplicates: bool = False


class _Finding(NamedTuple):
    name: str
    header: ImageInfo
    is_transparent: bool
    warnings: list[str]
    digest: bytes | None
    moments: Array | None


@dataclass
class Report:
    """Counts by class include the unreadable files, as a dataset's length does. The others are of readable files."""

    folder: str
    settings: Settings
    classes: Counter[str] = field(default_factory=Counter)
    outside_classes: int = 0
    passed_over: int = 0
    sizes: Counter[tuple[int, int]] = field(default_factory=Counter)
    formats: Counter[str] = field(default_factory=Counter)
    pixel_formats: Counter[str] = field(default_factory=Counter)
    profiles: Counter[str] = field(default_factory=Counter)
    transparent: list[str] = field(default_factory=list)
    rotated: list[tuple[str, int]] = field(default_factory=list)
    suspect: list[tuple[str, str]] = field(default_factory=list)
    unreadable: list[tuple[str, str]] = field(default_factory=list)
    _first_with: dict[bytes, tuple[str, str | None]] = field(default_factory=dict)
    _copies: dict[bytes, list[tuple[str, str | None]]] = field(default_factory=dict)
    _moments: dict[int, Array] = field(default_factory=dict)  # by the number of channels

    def add(self, found: _Finding | DecodeError, label: str | None) -> None:
        if label is None:
            self.outside_classes += 1
        else:
            self.classes[label] += 1
        if isinstance(found, DecodeError):
            self.unreadable.append((found.name, found.cause))
            return
        header = found.header
        self.sizes[header.height, header.width] += 1
        self.formats[str(header.container)] += 1
        self.pixel_formats[header.pixel_format.name] += 1
        if header.profile:
            self.profiles[header.profile] += 1
        if found.is_transparent:
            self.transparent.append(found.name)
        if header.orientation != 1:
            self.rotated.append((found.name, header.orientation))
        if found.warnings:
            self.suspect.append((found.name, "; ".join(dict.fromkeys(found.warnings))))
        if (
            found.digest
            and (first := self._first_with.setdefault(found.digest, this := (found.name, label))) is not this
        ):
            self._copies.setdefault(found.digest, [first]).append(this)
        if found.moments is not None:
            known = self._moments.get(channels := found.moments.shape[1])
            self._moments[channels] = found.moments if known is None else merged(known, found.moments)

    def to_dict(self) -> dict[str, Any]:
        report = {
            "version": VERSION,
            "folder": self.folder,
            "files": self.sizes.total() + len(self.unreadable),
            "readable": self.sizes.total(),
            "classes": dict(self.classes),
            "outside_classes": self.outside_classes,
            "sizes": self._size_summary(),
            "formats": dict(self.formats.most_common()),
            "pixel_formats": dict(self.pixel_formats.most_common()),
            "rotated": [{"path": path, "orientation": orientation} for path, orientation in self.rotated],
            "unreadable": [{"path": path, "cause": cause} for path, cause in self.unreadable],
        }
        where_any = {
            "suspect": [{"path": path, "cause": cause} for path, cause in self.suspect],
            "transparent": self.transparent,
            "profiles": dict(self.profiles.most_common()),
            "passed_over": self.passed_over,
        }
        report |= {key: value for key, value in where_any.items() if value}
        if self.settings.stats:
            report["stats"] = [
                {"mean": mean.tolist(), "std": np.sqrt(squares / count.clip(1)).tolist(), "pixels": int(count.max())}
                for count, mean, squares in sorted(self._moments.values(), key=lambda moments: -moments[0].max())
            ]
        if self.settings.duplicates:
            report["duplicates"] = [
                {"paths": [path for path, _ in group], "across_classes": len({label for _, label in group}) > 1}
                for group in self._copies.values()
            ]
        return report

    def _size_summary(self) -> dict[str, Any] | None:
        if not self.sizes:
            return None
        sides = np.sort(np.repeat(list(self.sizes), list(self.sizes.values()), axis=0), axis=0)
        least, median, most = sides[[0, (len(sides) - 1) // 2, -1]].tolist()
        summary: dict[str, Any] = {
            name: {"min": least[axis], "median": median[axis], "max": most[axis]}
            for axis, name in enumerate(["height", "width"])
        }
        summary["commonest"] = [{"height": h, "width": w, "count": n} for (h, w), n in self.sizes.most_common(5)]
        return summary


def folder_items(folder: str, others: listing.OtherFiles, classes: Counter[str]) -> Iterator[Item]:
    """The files that ImageFolder lists, and those directly in `folder`, lazily. Each class is entered in `classes`."""
    tree = listing.ClassFolders(folder, others)
    yield from ((path, path, None) for path in tree.loose)
    for name in tree.names:
        classes[name] += 0
        yield from ((path, path, name) for path in tree.files(name))


def dataset_items(dataset: "Shards | Parquet") -> Iterator[Item]:
    """Every sample, including those that the dataset itself cannot give."""
    names = dataset.classes or ()

    def item(index: int) -> Any:
        name = dataset.sample_name(index)
        try:
            source, label = dataset[index]
        except DecodeError as error:
            return name, error, None
        if not isinstance(source, bytes | str):
            raise ValueError(f"{name}: only encoded images can be checked, got {shown(source)}")
        if isinstance(label, int) and 0 <= label < len(names):
            label = names[label]
        return name, source, str(label) if isinstance(label, int | str) else None

    blocks = dataset.get_blocks()
    items: Iterator[Any] = blocks.cache.in_order(item) if blocks else map(item, range(len(dataset)))
    return items


def check(items: Iterable[Item], report: Report, *, threads: int, advance: Callable[[int], object]) -> None:
    """Add each item to `report`, in order. `advance` is told of the progress."""

    def examine_all(group: list[Item]) -> list[tuple[_Finding | DecodeError, str | None]]:
        return [(_examine(name, source, report.settings), label) for name, source, label in group]

    iterator = iter(items)
    waiting: deque[Future[list[tuple[_Finding | DecodeError, str | None]]]] = deque()
    pool = ThreadPoolExecutor(threads)
    try:
        while True:
            while len(waiting) < 2 * threads and (group := list(itertools.islice(iterator, _GROUP))):
                waiting.append(pool.submit(examine_all, group))
            if not waiting:
                return
            for found, label in (results := waiting.popleft().result()):
                report.add(found, label)
            advance(len(results))
    finally:
        pool.shutdown(cancel_futures=True)


def _examine(name: str, source: Any, settings: Settings) -> _Finding | DecodeError:
    if isinstance(source, DecodeError):
        return source
    options = settings.options
    try:
        with NamingErrors(name):
            data = encoded.load(source, options)
            stored = encoded.open_data(data, options)
            header = described(stored)
            pixels = eight_bit_colours(stored, options, alpha=True) if stored.has_colours else stored.samples()
    except DecodeError as error:
        return type(error)(error.name, error.cause)  # without its traceback, which holds the file's bytes
    is_transparent = stored.has_colours and pixels.shape[2] % 2 == 0 and bool(pixels[:, :, -1].min() < 255)
    moments = None
    if settings.stats:
        moments = (
            colour_moments(without_alpha(pixels, options.background)) if stored.has_colours else band_moments(pixels)
        )
    digest = hashlib.sha256(data).digest() if settings.duplicates else None
    return _Finding(name, header, is_transparent, stored.warnings, digest, moments)
