"""Decodes every image of a dataset, to find what would stop or skew a training run."""

import hashlib
from array import array
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from pixfeed._util.checks import Array
from pixfeed.errors import DecodeError, SourceError
from pixfeed.io import encoded
from pixfeed.io.failures import NamingErrors
from pixfeed.io.options import ReadOptions
from pixfeed.io.pixels.convert import upright, without_alpha
from pixfeed.io.pixels.eight_bits import eight_bit_colours
from pixfeed.io.reading import described
from pixfeed.io.sources.source import resolve
from pixfeed.tools import videos
from pixfeed.tools.hashes import THUMBNAIL, near_groups, thumbnail_hashes
from pixfeed.tools.items import Item, splits_among
from pixfeed.tools.map_ahead import map_ahead
from pixfeed.tools.moments import band_moments, colour_moments, merged
from pixfeed.video.video import Video

VERSION = 1


@dataclass(frozen=True)
class Settings:
    options: ReadOptions
    stats: bool = False
    duplicates: bool = False
    near_distance: int | None = None  # the most bits in which the hashes of near duplicates differ


class _Finding(NamedTuple):
    name: str
    size: tuple[int, int]
    container: str
    pixel_format: str
    orientation: int
    profile: str | None
    is_transparent: bool
    digest: bytes | None
    moments: Array | None
    phash: int | None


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
    unreadable: list[tuple[str, str]] = field(default_factory=list)
    _first_with: dict[bytes, tuple[str, str | None]] = field(default_factory=dict)
    _copies: dict[bytes, list[tuple[str, str | None]]] = field(default_factory=dict)
    _moments: dict[int, Array] = field(default_factory=dict)  # by the number of channels
    _hashed: list[tuple[str, str | None]] = field(default_factory=list)
    _hashes: "array[int]" = field(default_factory=lambda: array("Q"))

    def add(self, found: _Finding | DecodeError, label: str | None) -> None:
        if label is None:
            self.outside_classes += 1
        else:
            self.classes[label] += 1
        if isinstance(found, DecodeError):
            self.unreadable.append((found.name, found.cause))
            return
        self.sizes[found.size] += 1
        self.formats[found.container] += 1
        self.pixel_formats[found.pixel_format] += 1
        if found.profile:
            self.profiles[found.profile] += 1
        if found.is_transparent:
            self.transparent.append(found.name)
        if found.orientation != 1:
            self.rotated.append((found.name, found.orientation))
        this = found.name, label
        if found.digest and (first := self._first_with.setdefault(found.digest, this)) is not this:
            self._copies.setdefault(found.digest, [first]).append(this)
        if found.phash is not None:
            self._hashed.append(this)
            self._hashes.append(found.phash)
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
            report["duplicates"] = list(map(_group, self._copies.values()))
        if self.settings.near_distance is not None:
            groups = near_groups(np.array(self._hashes, np.uint64), self.settings.near_distance)
            report["near_duplicates"] = [_group([self._hashed[index] for index in group]) for group in groups]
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


def _group(files: list[tuple[str, str | None]]) -> dict[str, Any]:
    paths, labels = zip(*files, strict=True)
    return {"paths": list(paths), "across_classes": len(set(labels)) > 1, "across_splits": len(splits_among(paths)) > 1}


def check(items: Iterable[Item], report: Report, *, threads: int, advance: Callable[[int], object]) -> None:
    """Add each item to `report`, in order. `advance` is told of the progress."""
    for found, label in map_ahead(lambda item: (_examine(item, report.settings), item.label), items, threads):
        report.add(found, label)
        advance(1)


def _examine(item: Item, settings: Settings) -> _Finding | DecodeError:
    try:
        return (_examine_video if videos.is_video(item) else _examine_image)(item.name, item.source, settings)
    except SourceError as error:
        return DecodeError(item.name, error.cause)  # without its traceback, which holds the file's bytes


def _examine_video(name: str, source: Any, settings: Settings) -> _Finding:
    """Every frame is decoded. The middle one stands for the video among near duplicates."""
    video, moments = Video(source, max_pixels=settings.options.max_pixels), None
    for number in range(len(video)):
        if settings.stats:
            own = colour_moments(video[number])
            moments = own if moments is None else merged(moments, own)
        else:
            video._frames([number], settings.options.max_pixels)
    digest = videos.digest(video) if settings.duplicates else None
    phash = None if settings.near_distance is None else int(thumbnail_hashes(THUMBNAIL(video[len(video) // 2]))[0])
    facts = videos.facts(video)
    size, kind = (video.height, video.width), f"{facts['container']} {video.codec}"
    return _Finding(name, size, kind, facts["pixel_format"], facts["orientation"], None, False, digest, moments, phash)


def _examine_image(name: str, source: Any, settings: Settings) -> _Finding:
    options = settings.options
    with NamingErrors(name):
        data = encoded.load(resolve(source).content, options)
        stored = encoded.open_data(data, options)
        header = described(stored)
        pixels = eight_bit_colours(stored, options) if stored.has_colours else stored.samples()
        colours = without_alpha(pixels, options.background_colour) if stored.has_colours else pixels
    is_transparent = stored.has_colours and pixels.shape[2] % 2 == 0 and bool(pixels[:, :, -1].min() < 255)
    moments = None
    if settings.stats:
        moments = colour_moments(colours) if stored.has_colours else band_moments(pixels)
    digest = hashlib.sha256(data).digest() if settings.duplicates else None
    phash = None
    if settings.near_distance is not None and stored.has_colours:
        phash = int(thumbnail_hashes(THUMBNAIL(upright(colours, header.orientation)))[0])
    facts = (header.height, header.width), str(header.container), header.pixel_format.name, header.orientation
    return _Finding(name, *facts, header.profile, is_transparent, digest, moments, phash)
