"""The samples of class folders, shards and Parquet files, in the one form that commands take."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from pixfeed._util.checks import shown
from pixfeed.datasets.base import Dataset
from pixfeed.datasets.splits import split_of
from pixfeed.errors import DecodeError
from pixfeed.io.listing import ClassFolders
from pixfeed.io.sources.source import resolve


class Item(NamedTuple):
    name: str  # fit to print
    source: Any
    label: str | None = None  # the name of its class


@dataclass
class _Unreadable:
    """A source for a sample that its dataset cannot give, so that it fails in its turn like any bad file."""

    name: str
    cause: str

    def read(self, _size: int = -1) -> bytes:
        raise DecodeError(self.name, self.cause)


def splits_among(names: Iterable[str]) -> list[str]:
    """The splits that these paths lie in, going by the folder or file at which they part."""
    paths = [os.path.abspath(name).split(os.sep) for name in names]
    depth = next((at for at, parts in enumerate(zip(*paths, strict=False)) if len(set(parts)) > 1), 0)
    return sorted({split for path in paths if (split := split_of(path[depth].partition(", ")[0]))})


def class_items(tree: ClassFolders) -> Iterator[Item]:
    """The files that ImageFolder lists, after those that are in no class folder."""
    yield from (Item(path, path) for path in tree.loose)
    for name in tree.names:
        yield from (Item(path, path, name) for path in tree.files(name))


def dataset_items(dataset: Dataset) -> Iterator[Item]:
    classes = getattr(dataset, "classes", None) or ()

    def item(index: int) -> Any:
        name = str(dataset.sample_name(index))
        try:
            source, label = dataset.read_sample(index)
        except DecodeError as error:
            return Item(name, _Unreadable(name, error.cause))
        if not isinstance(source, bytes | str):
            raise ValueError(f"{name}: expected an encoded image, got {shown(source)}")
        if isinstance(label, int) and 0 <= label < len(classes):
            label = classes[label]
        return Item(name, resolve(source, name=name), str(label) if isinstance(label, int | str) else None)

    blocks = dataset.get_blocks()
    items: Iterator[Any] = blocks.cache.in_order(item) if blocks else map(item, range(len(dataset)))
    return items
