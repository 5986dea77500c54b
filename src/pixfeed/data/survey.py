"""Decodes every image in a folder, to find what would stop or skew a training run."""

import contextlib
import os
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pixfeed.data.folders import scan_root
from pixfeed.errors import DecodeError
from pixfeed.io import ImageInfo, info, listing, read
from pixfeed.pipeline.batching import Destination, fill_batches, in_groups

VERSION = 1
_GROUP = 32


@dataclass
class Survey:
    """Counts by class include the unreadable files, as a dataset's length does. The others are of readable files."""

    folder: str
    classes: dict[str, int] = field(default_factory=dict)
    outside_classes: int = 0
    sizes: Counter[tuple[int, int]] = field(default_factory=Counter)
    formats: Counter[str] = field(default_factory=Counter)
    pixel_formats: Counter[str] = field(default_factory=Counter)
    rotated: list[tuple[str, int]] = field(default_factory=list)
    unreadable: list[DecodeError] = field(default_factory=list)

    def to_dict(self) -> dict[str, Any]:
        return {
            "version": VERSION,
            "folder": self.folder,
            "files": self.sizes.total() + len(self.unreadable),
            "readable": self.sizes.total(),
            "classes": self.classes,
            "outside_classes": self.outside_classes,
            "sizes": self._size_summary(),
            "formats": dict(self.formats.most_common()),
            "pixel_formats": dict(self.pixel_formats.most_common()),
            "rotated": [{"path": path, "orientation": orientation} for path, orientation in self.rotated],
            "unreadable": [{"path": error.name, "cause": error.cause} for error in self.unreadable],
        }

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


def count_images(folder: str) -> int:
    return sum(1 for _ in _paths(Survey(folder)))


def survey(folder: str, *, threads: int, advance: Callable[[int], object]) -> Survey:
    """Covers the files that ImageFolder lists, and those directly in `folder`. `advance` is told of the progress."""
    found = Survey(folder)
    groups = in_groups(_paths(found), _GROUP)
    with contextlib.closing(fill_batches(groups, _inspect, threads=threads, tolerate=(DecodeError,))) as batches:
        for batch in batches:
            for path, header in zip(batch.items, batch.results, strict=True):
                found.sizes[header.height, header.width] += 1
                found.formats[str(header.container)] += 1
                found.pixel_formats[header.pixel_format.name] += 1
                if header.orientation != 1:
                    found.rotated.append((path, header.orientation))
            found.unreadable += [error for _, error in batch.failures if isinstance(error, DecodeError)]
            advance(len(batch.items) + len(batch.failures))
    if not found.sizes and not found.unreadable:
        raise ValueError(f"no images found in {folder}: expected files ending in {' '.join(listing.IMAGE_EXTENSIONS)}")
    return found


def _paths(found: Survey) -> Iterator[str]:
    """Lazily, counting them by class on the way."""
    loose, classes = scan_root(found.folder)
    for path in listing.paths(found.folder, loose):
        found.outside_classes += 1
        yield path
    real_root = os.path.realpath(found.folder)
    for name in classes:
        found.classes[name] = 0
        for folder, names in listing.walk_folders(os.path.join(found.folder, name), real_root=real_root):
            for path in listing.paths(folder, names):
                found.classes[name] += 1
                yield path


def _inspect(path: str, destination: Destination) -> ImageInfo:
    read(path)
    destination(path, (0,), np.dtype(np.uint8))  # only the findings are kept, not the pixels
    return info(path)
