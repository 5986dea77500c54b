"""WebDataset tar files, read in any order."""

import contextlib
import functools
import itertools
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from operator import attrgetter
from typing import Any

import numpy as np

from pixfeed._util import checks
from pixfeed._util.checks import Array
from pixfeed._util.pickling import public
from pixfeed.datasets.base import Batch, Labels, read_only
from pixfeed.datasets.fingerprints import digest
from pixfeed.datasets.items import Columns, checked_columns, column_names, picked, picked_rows, sample_index
from pixfeed.datasets.labels import collate_labels
from pixfeed.datasets.paths import Paths
from pixfeed.datasets.shards.columns import Column, block_starts, columns_of
from pixfeed.datasets.shards.index import Keys, index_of, scan
from pixfeed.datasets.shards.members import check_not_pickled, decode_member
from pixfeed.datasets.shards.sidecars import classes_beside, one_of_each_folder, stated_sizes
from pixfeed.datasets.shards.tar import RECORD
from pixfeed.datasets.sizes import confirmed_sizes
from pixfeed.datasets.splits import Split
from pixfeed.datasets.storage.base import FileDataset
from pixfeed.datasets.storage.block_cache import Block, BlockCache, Item, owned
from pixfeed.datasets.storage.blocks import WINDOW_BYTES, Blocks
from pixfeed.datasets.storage.data_files import DataFile
from pixfeed.errors import DecodeError, LimitError
from pixfeed.io.sources.file_range import FileRange

MAX_MEMBER_BYTES = 1 << 30
_USUAL_LABEL = "cls"
# Compressed ones are found in order to be refused: leaving them out would lose their samples.
_EXTENSIONS = (".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tar.xz", ".tar.zst")
_file_range = functools.partial(tuple.__new__, FileRange)  # FileRange() itself is a Python call


@public()
class Shards(FileDataset):
    """The samples of WebDataset tar files. `dataset[i]` is `(encoded bytes, label)`.

    Each file is indexed once. A loader gives local files a true shuffle, and shuffles remote ones by blocks.

    Args:
        paths: A file, folder, URL, glob or brace pattern such as "train-{0000..0099}.tar", or a list of them.
        image: The extension of the image member, or several as in "jpg;png". None takes each sample's only image.
            A list, or a dict from names to extensions, gives a dict of images.
        label: The extension of the label member. "cls" gives an integer, "txt" a string, "json" its value, "npy" an
            array and an unknown one bytes. A list gives a dict. None takes "cls" if there is one, else gives None.
        split: Keeps the files whose paths name this split, or one of a list. Several are never merged unasked.
        storage_options: For fsspec: keys, an endpoint, headers.
        window_bytes: How much remote data is shuffled together, on all ranks in all. None gives 128 MiB, or up to
            1 GiB if the samples are sorted by class.
        check_mixing: Refuse to shuffle remote samples that are sorted by class, if the window is too small to mix them.

    Attributes:
        paths: The files.
    """

    _takes_copies = True

    def __init__(
        self,
        paths: Paths,
        *,
        image: Columns | None = None,
        label: str | Sequence[str] | None = None,
        split: Split = None,
        storage_options: Mapping[str, Any] | None = None,
        window_bytes: int | None = None,
        check_mixing: bool = True,
    ) -> None:
        window = WINDOW_BYTES if window_bytes is None else checks.byte_count("window_bytes", window_bytes)
        self._image = checked_columns("image", image)
        self._suffixes = {name: [_suffix("image", s) for s in name.split(";")] for name in column_names(self._image)}
        self._suffixes = self._suffixes or {"": []}
        self._asked = {n: _suffix("label", n) for n in checks.names("label", _USUAL_LABEL if label is None else label)}
        self._is_dict = not isinstance(label, str | None)
        self._keys: list[Keys] = []
        parts, present = [], set()
        for file, index in self._open(paths, _EXTENSIONS, split, storage_options, index_of):
            self._keys.append(index.keys)
            present.update(index.suffixes)
            parts.append(columns_of(index, self._suffixes.values(), self._asked.values(), file.name))
        self._starts = np.cumsum([0, *(len(columns[0].record) for columns in parts)])
        if not self._starts[-1]:
            raise ValueError(f"no samples in {self._where}: members must be named as in 0001.jpg, 0001.cls")
        columns = list(map(Column.joined, zip(*parts, strict=True)))
        self._images = dict(zip(self._suffixes, columns, strict=False))
        self._first_image, labels = columns[0], columns[len(self._images) :]
        self._labels = dict(zip(self._asked, labels, strict=True)) if label or labels[0].record.any() else {}
        self._check_members(sorted(present))
        numbers = next((column.number for column in self._labels.values() if column.number is not None), None)
        if numbers is not None and (not self._files[0].store or len(one_of_each_folder(self._files)) > 1):
            self.classes = classes_beside(self._files, must_agree=True)
        self._blocks = blocks = self._make_blocks(window) if any(file.store for file in self._files) else None
        if checks.flag("check_mixing", check_mixing) and blocks and numbers is not None:
            self._blocks = blocks.mixing_classes(
                lambda chosen: (numbers[blocks.starts[b] : blocks.starts[b + 1]].tolist() for b in chosen),
                self._where,
                may_widen=window_bytes is None,
            )

    def __len__(self) -> int:
        return int(self._starts[-1])

    def __getitem__(self, index: int) -> tuple[Any, Any]:
        index = sample_index(index, len(self))
        item = self._blocks.cache.planned_item(index) if self._blocks else None
        source, label = item or self._item(index, self._files[self._shard_of(index)].read)
        return owned(source), label

    def __repr__(self) -> str:
        return f"<Shards {self._where}: {len(self)} samples>"

    @read_only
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
        return classes_beside(self._files, must_agree=False)

    def get_batch(self, indices: Array) -> Batch | None:
        if self._blocks:
            return self._blocks.cache.take(indices)
        if (labels := self._indexed_labels(indices)) is None or not self._are_plain(indices):
            return None
        files = list(map(self._files.__getitem__, self._shard_of(indices).tolist()))
        paths, identities, rechecks = (list(map(attrgetter(name), files)) for name in ("name", "identity", "check"))

        def ranges(offsets: list[int], sizes: list[int]) -> list[Any]:
            return list(map(_file_range, zip(paths, offsets, sizes, paths, identities, rechecks, strict=True)))

        return self._sources(indices, ranges), labels

    def image_sizes(self) -> Array | None:
        return confirmed_sizes(self, stated_sizes(self._files))

    def sample_name(self, index: int) -> str:
        shard = self._shard_of(index)
        return f"{self._files[shard].name}, sample {self._keys[shard][int(index - self._starts[shard])]}"

    def fingerprint(self) -> str:
        numbers = [column.number.astype("<i8") for column in self._labels.values() if column.number is not None]
        keys = [keys[0] for keys, count in zip(self._keys, np.diff(self._starts), strict=True) if count]
        return digest(*keys, *self._labels, self._starts.astype("<i8"), *numbers)

    def sample_fingerprint(self, index: int) -> str:
        return digest(str(self._first_image.size[index]))

    def _shard_of(self, indices: Any) -> Any:
        return self._starts.searchsorted(indices, "right") - 1

    def _holds_same(self, number: int, file: DataFile) -> bool:
        index = scan(file)  # not one that lies beside it, which a write with the old date would leave trusted
        parts = columns_of(index, self._suffixes.values(), self._asked.values(), file.name)
        columns = zip([*self._images.values(), *self._labels.values()], parts, strict=False)
        first, end = self._starts[number : number + 2]
        return index.keys == self._keys[number] and all(own.holds(part, first, end) for own, part in columns)

    def _are_plain(self, indices: Array | slice) -> bool:
        """Whether each of these samples has its images, as encoded files."""
        return all(
            not column.holds_arrays and column.record[indices].all() and column.size[indices].max() <= MAX_MEMBER_BYTES
            for column in self._images.values()
        )

    def _sources(self, indices: Array | slice, make: Callable[[list[int], list[int]], list[Any]]) -> list[Any]:
        """`make` gives the sources of one column, from their offsets and sizes."""
        made = {
            name: make((column.record[indices].astype(np.int64) * RECORD).tolist(), column.size[indices].tolist())
            for name, column in self._images.items()
        }
        return picked_rows(made, self._image or "")

    def _indexed_labels(self, indices: Array | slice) -> Labels | None:
        if not self._labels:
            return [None] * len(self._first_image.size[indices])
        return None if self._is_dict else next(iter(self._labels.values())).numbers(indices)

    def _item(self, index: int, read: Callable[[int, int], Any]) -> Item:
        row = {}
        for name, column in self._images.items():
            row[name] = self._member(column, index, read)
            if column.holds_arrays:
                with self._naming(index):
                    row[name] = decode_member(bytes(row[name]), "npy")
        return picked(row, self._image or ""), self._label(index, read)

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
            if (size := column.size.item(index)) > MAX_MEMBER_BYTES:
                cause = f"its {column.shown} member has {size} bytes, past the limit of {MAX_MEMBER_BYTES}"
                raise LimitError("", cause)
            return read(record * RECORD, size)

    @contextlib.contextmanager
    def _naming(self, index: int) -> Iterator[None]:
        try:
            yield
        except DecodeError as error:
            raise type(error)(self.sample_name(index), error.cause) from None

    def _check_members(self, present: list[str]) -> None:
        """A member that no sample has is a mistake. One that only some lack makes those samples unreadable."""
        for place, column in enumerate([*self._images.values(), *self._labels.values()]):
            argument = "image" if place < len(self._images) else "label"
            if len(missing := np.flatnonzero(column.record == 0)):
                first = f"{self.sample_name(missing[0])}: it has no {column.shown} member"
                if len(missing) == len(self._first_image.record):
                    raise ValueError(f"{first}, nor has any other; {argument}= must be one of {checks.shown(present)}")
                advice = "a sample's members must lie next to each other, as tar --sort=name puts them"
                warnings.warn(f"{first} ({len(missing)} of {self._starts[-1]} lack it; {advice})", stacklevel=3)

    def _make_blocks(self, window_bytes: int) -> Blocks:
        starts = block_starts(self._starts, self._columns_read(), window_bytes)
        sizes = np.array([end - start for start, end in itertools.starmap(self._span, itertools.pairwise(starts))])
        cache = BlockCache(self._load, starts, sizes, window_bytes=window_bytes, is_remote=True)
        return Blocks(starts, cache)

    def _columns_read(self) -> list[Column]:
        return [*self._images.values(), *(column for column in self._labels.values() if not column.is_indexed)]

    def _span(self, first: int, end: int) -> tuple[int, int]:
        """The bytes that hold these samples of one shard."""
        spans = [span for column in self._columns_read() if (span := column.span(first, end))] or [(0, 0)]
        return min(start for start, _ in spans), max(end for _, end in spans)

    def _load(self, number: int) -> Block:
        assert self._blocks
        first, end = self._blocks.starts[number : number + 2].tolist()
        start, stop = self._span(first, end)
        read = self._files[self._shard_of(first)].read
        if stop - start <= MAX_MEMBER_BYTES:  # else a huge member lies among those that are wanted
            data = memoryview(read(start, stop - start))

            def read(offset: int, size: int) -> Any:
                return data[offset - start : offset - start + size]

        if (labels := self._indexed_labels(slice(first, end))) is not None and self._are_plain(slice(first, end)):
            sources = self._sources(slice(first, end), lambda offsets, sizes: list(map(read, offsets, sizes)))
            return list(zip(sources, labels if isinstance(labels, list) else labels.tolist(), strict=True))
        block: Block = []
        for index in range(first, end):
            try:
                block.append(self._item(index, read))
            except DecodeError as error:
                block.append(error.with_traceback(None))
        return block


def _suffix(argument: str, name: str) -> str:
    suffix = name.strip().lstrip(".").lower()
    check_not_pickled(argument, suffix)
    return suffix
