"""WebDataset tar files, read in any order."""

import contextlib
import functools
import itertools
import json
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from pixfeed._util import checks
from pixfeed._util.checks import Array
from pixfeed._util.pickling import public
from pixfeed.datasets.base import Batch, Dataset, Labels
from pixfeed.datasets.fingerprints import digest
from pixfeed.datasets.items import sample_index
from pixfeed.datasets.labels import collate_labels
from pixfeed.datasets.paths import Paths
from pixfeed.datasets.shards.columns import Column, block_starts, image_column, label_column
from pixfeed.datasets.shards.index import Keys, index_of, portable_stamp
from pixfeed.datasets.shards.members import check_not_pickled, decode_member, extension_of
from pixfeed.datasets.shards.tar import RECORD
from pixfeed.datasets.storage.block_cache import Block, BlockCache, Item
from pixfeed.datasets.storage.blocks import WINDOW_BYTES, Blocks
from pixfeed.datasets.storage.data_files import DataFile, open_each, shown_files
from pixfeed.errors import DecodeError
from pixfeed.io.file_range import FileRange

CLASSES_FILE = "classes.json"
_USUAL_LABEL = "cls"
_file_range = functools.partial(tuple.__new__, FileRange)  # FileRange() itself is a Python call


@public()
class Shards(Dataset):
    """The samples of WebDataset tar files. `dataset[i]` is `(encoded bytes, label)`.

    Each file is indexed once. A loader gives local files a true shuffle, and shuffles remote ones by blocks.

    Args:
        paths: A file, folder, URL, glob or brace pattern such as "train-{0000..0099}.tar", or a list of them.
        image: The extension of the image member, or several as in "jpg;png". None takes each sample's only image.
        label: The extension of the label member. "cls" gives an integer, "txt" a string, "json" its value, "npy" an
            array and an unknown one bytes. A list gives a dict. None takes "cls" if there is one, else gives None.
        storage_options: For fsspec: keys, an endpoint, headers.
        window_bytes: How much remote data is shuffled together, on all ranks in all.

    Attributes:
        paths: The files.
    """

    def __init__(
        self,
        paths: Paths,
        *,
        image: str | None = None,
        label: str | Sequence[str] | None = None,
        storage_options: Mapping[str, Any] | None = None,
        window_bytes: int = WINDOW_BYTES,
    ) -> None:
        if not isinstance(image, str | None):
            raise TypeError(f"image must be an extension such as 'jpg' or 'jpg;png', got {checks.shown(image)}")
        window_bytes = checks.byte_count("window_bytes", window_bytes)
        self._images = [] if image is None else [_suffix("image", each) for each in image.split(";")]
        asked = {
            name: _suffix("label", name) for name in checks.names("label", _USUAL_LABEL if label is None else label)
        }
        self._is_dict = not isinstance(label, str | None)
        self._files: list[DataFile] = []
        self._keys: list[Keys] = []
        self._stamps: dict[DataFile, str] = {}  # of the local files
        parts, present = [], set()
        for file, index in open_each(paths, ".tar", storage_options, index_of):
            self._files.append(file)
            self._keys.append(index.keys)
            if not file.store:
                self._stamps[file] = portable_stamp(file)
            present.update(index.suffixes)
            labels = (label_column(index, suffix) for suffix in asked.values())
            parts.append([image_column(index, self._images, file.name), *labels])
        self.paths = [file.path for file in self._files]
        self._starts = np.cumsum([0, *(len(columns[0].record) for columns in parts)])
        if not len(self):
            raise ValueError(
                f"no samples in {shown_files(self._files)}: members must be named as in 0001.jpg, 0001.cls"
            )
        self._image, *columns = map(Column.joined, zip(*parts, strict=True))
        self._labels = dict(zip(asked, columns, strict=True)) if label or _USUAL_LABEL in present else {}
        self._check_members(sorted(present))
        self._blocks = self._make_blocks(window_bytes) if any(file.store for file in self._files) else None

    def __len__(self) -> int:
        return int(self._starts[-1])

    def __getitem__(self, index: int) -> tuple[Any, Any]:
        index = sample_index(index, len(self))
        item = self._blocks.cache.planned_item(index) if self._blocks else None
        source, label = item or self._item(index, self._files[self._shard_of(index)].read)
        return bytes(source) if isinstance(source, memoryview) else source, label

    def __iter__(self) -> Iterator[tuple[Any, Any]]:
        return (
            self._blocks.cache.in_order(self.__getitem__) if self._blocks else map(self.__getitem__, range(len(self)))
        )

    def __repr__(self) -> str:
        return f"<Shards {shown_files(self._files)}: {len(self)} samples>"

    @functools.cached_property
    def labels(self) -> Labels:
        """Every sample's label. Integers come from the index; any other kind is read from the files."""
        if (indexed := self._indexed_labels(slice(None))) is not None:
            return indexed
        if self._blocks:
            return collate_labels([label for _, label in Shards.__iter__(self)])
        return collate_labels([self._label(i, self._files[self._shard_of(i)].read) for i in range(len(self))])

    @functools.cached_property
    def classes(self) -> list[str] | None:
        """The class names that `pixfeed pack` left beside the shards, if any."""
        file = self._files[0].beside(CLASSES_FILE)
        return json.loads(file.read(0, file.size)) if file else None

    def check_unchanged(self) -> None:
        """Before each pass. In a shard that was written anew, the old places could hold other samples' images."""
        for file, stamp in self._stamps.items():
            with contextlib.suppress(OSError, DecodeError):  # a missing or cut file is reported with its samples
                if DataFile.local(file.path).version != file.version and portable_stamp(file) != stamp:
                    raise ValueError(f"{file.name}: it was replaced after the dataset was opened; make a new Shards")

    def get_batch(self, indices: Array) -> Batch | None:
        if self._blocks:
            return self._blocks.cache.take(indices)
        records, labels = self._image.record[indices], self._indexed_labels(indices)
        if labels is None or not records.all() or self._holds_arrays():
            return None
        paths = list(map(self.paths.__getitem__, self._shard_of(indices).tolist()))
        offsets, sizes = (records.astype(np.int64) * RECORD).tolist(), self._image.size[indices].tolist()
        return list(map(_file_range, zip(paths, offsets, sizes, paths, strict=True))), labels

    def sample_name(self, index: int) -> str:
        shard = self._shard_of(index)
        return f"{self._files[shard].name}, sample {self._keys[shard][int(index - self._starts[shard])]}"

    def fingerprint(self) -> str:
        numbers = [column.number.astype("<i8") for column in self._labels.values() if column.number is not None]
        keys = [keys[0] for keys, count in zip(self._keys, np.diff(self._starts), strict=True) if count]
        return digest(*keys, *self._labels, self._starts.astype("<i8"), *numbers)

    def sample_fingerprint(self, index: int) -> str:
        return digest(str(self._image.size[index]))

    def get_blocks(self) -> Blocks | None:
        return self._blocks

    def _shard_of(self, indices: Any) -> Any:
        return self._starts.searchsorted(indices, "right") - 1

    def _holds_arrays(self) -> bool:
        return "npy" in map(extension_of, self._images)

    def _indexed_labels(self, indices: Array | slice) -> Labels | None:
        if not self._labels:
            return [None] * len(self._image.size[indices])
        return None if self._is_dict else next(iter(self._labels.values())).numbers(indices)

    def _item(self, index: int, read: Callable[[int, int], Any]) -> Item:
        source = self._member(self._image, index, read)
        with self._naming(index):
            source = decode_member(bytes(source), "npy") if self._holds_arrays() else source
        return source, self._label(index, read)

    def _label(self, index: int, read: Callable[[int, int], Any]) -> Any:
        values = {}
        for name, column in self._labels.items():
            if (value := column.number_at(index)) is None:
                data = bytes(self._member(column, index, read))
                with self._naming(index):
                    value = decode_member(data, column.suffix)
            values[name] = value
        return values if self._is_dict else next(iter(values.values()), None)

    def _member(self, column: Column, index: int, read: Callable[[int, int], Any]) -> Any:
        with self._naming(index):
            if not (record := column.record.item(index)):
                raise DecodeError("", f"it has no {column.shown} member")
            return read(record * RECORD, column.size.item(index))

    @contextlib.contextmanager
    def _naming(self, index: int) -> Iterator[None]:
        try:
            yield
        except DecodeError as error:
            raise DecodeError(self.sample_name(index), error.cause) from None

    def _check_members(self, present: list[str]) -> None:
        """A member that no sample has is a mistake. One that only some lack makes those samples unreadable."""
        for argument, column in ("image", self._image), *(("label", column) for column in self._labels.values()):
            if len(missing := np.flatnonzero(column.record == 0)):
                first = f"{self.sample_name(missing[0])}: it has no {column.shown} member"
                if len(missing) == len(self):
                    raise ValueError(f"{first}, nor has any other; {argument}= must be one of {checks.shown(present)}")
                advice = "a sample's members must lie next to each other, as tar --sort=name puts them"
                warnings.warn(f"{first} ({len(missing)} of {len(self)} lack it; {advice})", stacklevel=3)

    def _make_blocks(self, window_bytes: int) -> Blocks:
        starts = block_starts(self._starts, self._columns_read(), window_bytes)
        sizes = np.array([end - start for start, end in itertools.starmap(self._span, itertools.pairwise(starts))])
        cache = BlockCache(self._load, starts, sizes, window_bytes=window_bytes, is_remote=True)
        return Blocks(starts, cache)

    def _columns_read(self) -> list[Column]:
        return [self._image, *(column for column in self._labels.values() if not column.is_indexed)]

    def _span(self, first: int, end: int) -> tuple[int, int]:
        """The bytes that hold these samples of one shard."""
        spans = [span for column in self._columns_read() if (span := column.span(first, end))] or [(0, 0)]
        return min(start for start, _ in spans), max(end for _, end in spans)

    def _load(self, number: int) -> Block:
        assert self._blocks
        first, end = self._blocks.starts[number : number + 2].tolist()
        start, stop = self._span(first, end)
        data = memoryview(self._files[self._shard_of(first)].read(start, stop - start))
        records, labels = self._image.record[first:end], self._indexed_labels(slice(first, end))
        if labels is not None and records.all() and not self._holds_arrays():
            offsets, sizes = (records.astype(np.int64) * RECORD - start).tolist(), self._image.size[first:end].tolist()
            sources = [data[offset : offset + size] for offset, size in zip(offsets, sizes, strict=True)]
            return list(zip(sources, labels if isinstance(labels, list) else labels.tolist(), strict=True))
        block: Block = []
        for index in range(first, end):
            try:
                block.append(self._item(index, lambda offset, size: data[offset - start : offset - start + size]))
            except DecodeError as error:
                block.append(error.with_traceback(None))
        return block


def _suffix(argument: str, name: str) -> str:
    suffix = name.strip().lstrip(".").lower()
    check_not_pickled(argument, suffix)
    return suffix
