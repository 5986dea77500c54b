"""Images in Parquet files, read a row group at a time."""

import contextlib
import functools
import itertools
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from pixfeed._util import checks
from pixfeed._util.checks import Array
from pixfeed._util.extras import require
from pixfeed._util.pickling import public
from pixfeed._util.thread_pool import ThreadPool
from pixfeed.datasets.base import Batch, Labels, read_only
from pixfeed.datasets.fingerprints import digest
from pixfeed.datasets.items import Columns, checked_columns, column_names, picked_rows, sample_index
from pixfeed.datasets.labels import collate_labels
from pixfeed.datasets.parquet.files import Footer, read_footer, read_group, sources_in
from pixfeed.datasets.paths import Paths
from pixfeed.datasets.sizes import confirmed_sizes
from pixfeed.datasets.splits import Split
from pixfeed.datasets.storage.base import FileDataset
from pixfeed.datasets.storage.block_cache import Block, BlockCache, owned
from pixfeed.datasets.storage.blocks import WINDOW_BYTES, Blocks
from pixfeed.datasets.storage.data_files import DataFile
from pixfeed.errors import DecodeError

_WINDOW_GROUPS, _LEAST_WINDOW_BYTES = 8, 32 << 20  # part of the order


@public()
class Parquet(FileDataset):
    """The rows of Parquet files, such as a Hugging Face image dataset's. `dataset[i]` is `(encoded bytes, label)`.

    A loader shuffles it by row groups. It needs the "parquet" extra.

    Args:
        paths: A file, folder, URL, glob or brace pattern, or a list of them.
        image: The column of images: binary, or Hugging Face's struct of "bytes" and "path". A list of columns, or a
            dict from names to columns, gives a dict of images.
        label: The column of labels, or a key of a Hive partition. A list gives a dict, and None gives None.
        split: Keeps the files whose paths name this split, or one of a list. Several are never merged unasked.
        storage_options: For fsspec: keys, an endpoint, headers.
        window_bytes: How much data is shuffled together, on all ranks in all; at least four row groups. None
            gives eight row groups, but from 32 to 128 MiB, and up to 1 GiB if the rows are sorted by class.
        check_mixing: Refuse to shuffle rows that are sorted by class, if the window is too small to mix them.

    Attributes:
        paths: The files.
        classes: The class names that Hugging Face stored for the label, or None.
    """

    _blocks: Blocks

    def __init__(
        self,
        paths: Paths,
        *,
        image: Columns = "image",
        label: str | Sequence[str] | None = "label",
        split: Split = None,
        storage_options: Mapping[str, Any] | None = None,
        window_bytes: int | None = None,
        check_mixing: bool = True,
    ) -> None:
        window_bytes = None if window_bytes is None else checks.byte_count("window_bytes", window_bytes)
        require("pyarrow.parquet", "parquet", "reading Parquet")
        self._image, self._labels = checked_columns("image", image) or "", checks.names("label", label)
        self._images, self._here = column_names(self._image), os.getcwd()
        self._label = label if isinstance(label, str) else {name: name for name in self._labels}
        self._footers: list[Footer] = []
        self.classes: list[str] | None = None
        groups = []
        examine = functools.partial(read_footer, images=self._images, labels=self._labels)
        for file, footer in self._open(paths, (".parquet",), split, storage_options, examine):
            if footer.classes and self.classes and footer.classes != self.classes:
                raise ValueError(f"{file.name}: its class names differ from those of {self._files[0].name}")
            self.classes, first_row = self.classes or footer.classes, 0
            for number in range(footer.metadata.num_row_groups):
                # Not the columns' own sizes: asking pyarrow for those of a damaged footer aborts the process.
                if rows := (group := footer.metadata.row_group(number)).num_rows:
                    groups.append((len(self._footers), number, first_row, rows, max(1, group.total_byte_size)))
                    first_row += rows
            self._footers.append(footer)
        if not groups:
            raise ValueError(f"no rows in {self._where}")
        table = np.array(groups)
        self._groups, starts = table[:, :3], np.cumsum([0, *table[:, 3]])
        is_remote = any(file.store for file in self._files)
        if may_widen := window_bytes is None:
            usual = int(table[:, 4].sum()) // len(table) + 1
            window_bytes = min(max(_WINDOW_GROUPS * usual, _LEAST_WINDOW_BYTES), WINDOW_BYTES)
        self._cache = BlockCache(self._load, starts, table[:, 4], window_bytes=window_bytes, is_remote=is_remote)
        self._blocks = Blocks(starts, self._cache)
        if checks.flag("check_mixing", check_mixing) and self._labels:
            with contextlib.suppress(DecodeError):  # damage is reported with its rows
                labels_of = functools.partial(self._values, self._labels[0])
                self._blocks = self._blocks.mixing_classes(labels_of, self._where, may_widen)

    def __len__(self) -> int:
        return len(self._blocks)

    def __getitem__(self, index: int) -> tuple[Any, Any]:
        index = sample_index(index, len(self))
        try:
            source, label = self._cache.planned_item(index) or self._cache.loaded_item(index)
        except DecodeError as error:
            raise type(error)(self.sample_name(index), error.cause) from None
        return owned(source), label

    def __repr__(self) -> str:
        return f"<Parquet {self._where}: {len(self)} rows>"

    @read_only
    def labels(self) -> Labels:
        """Every row's label, read without the images."""
        if not self._labels:
            return [None] * len(self)
        return collate_labels(picked_rows({name: self.column(name) for name in self._labels}, self._label))

    def column(self, name: str) -> list[Any]:
        """Every row's value in any column."""
        if not all(name in footer.names for footer in self._footers):
            raise ValueError(f"{self._where}: no column is named {name!r} in every file")
        return list(itertools.chain.from_iterable(self._values(name, range(len(self._groups)))))

    def image_sizes(self) -> Array | None:
        names = [side for side in ("height", "width") if all(side in footer.names for footer in self._footers)]
        return confirmed_sizes(self, list(map(self.column, names)))

    def get_batch(self, indices: Array) -> Batch | None:
        return self._cache.take(indices)

    def sample_name(self, index: int) -> str:
        number = self._cache.block_of(index)
        file, _, first_row = self._groups[number]
        return f"{self._files[file].name}, row {first_row + index - self._blocks.starts[number]}"

    def fingerprint(self) -> str:
        return digest(*self._images, *self._labels, self._cache.starts.astype("<i8"))

    def sample_fingerprint(self, index: int) -> str:
        return digest(str(self._cache.sizes[self._cache.block_of(index)]))

    def _holds_same(self, number: int, file: DataFile) -> bool:
        return bool(read_footer(file, images=[], labels=[]).metadata.equals(self._footers[number].metadata))

    def _read(self, number: int, columns: list[str]) -> list[Any]:
        place, group, _ = self._groups[number].tolist()
        return read_group(self._files[place], self._footers[place], group, columns)

    def _values(self, name: str, numbers: Iterable[int]) -> list[list[Any]]:
        """A column's values in each of some row groups."""
        with ThreadPool(self._cache.threads) as pool:
            return list(pool.map(lambda number: _listed(self._read(number, [name]), name), numbers))

    def _load(self, number: int) -> Block:
        first, end = self._blocks.starts[number : number + 2].tolist()
        try:
            batches = self._read(number, list(dict.fromkeys([*self._images, *self._labels])))
        except DecodeError as error:
            return [type(error)("", error.cause)] * (end - first)
        file = self._files[self._groups[number, 0]]
        folders = () if file.store else (os.path.dirname(file.name), self._here)
        images = {name: [each for b in batches for each in sources_in(b[name], folders)] for name in self._images}
        values = {name: _listed(batches, name) for name in self._labels}
        labels = picked_rows(values, self._label) if values else [None] * (end - first)
        block: Block = list(zip(picked_rows(images, self._image), labels, strict=True))
        for name, column in (images | (values if isinstance(self._label, str) else {})).items():
            null = DecodeError("", f"column {name!r} is null")
            block = [null if value is None else item for item, value in zip(block, column, strict=True)]
        return block


def _listed(batches: list[Any], name: str) -> list[Any]:
    return [value for batch in batches for value in batch[name].to_pylist()]
