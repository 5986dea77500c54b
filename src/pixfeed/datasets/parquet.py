"""Images in Parquet files, read a row group at a time."""

import contextlib
import functools
import itertools
import json
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from pixfeed._util import checks
from pixfeed._util.checks import Array
from pixfeed._util.extras import require
from pixfeed._util.pickling import public
from pixfeed.datasets.base import Batch, Dataset, Labels
from pixfeed.datasets.fingerprints import digest
from pixfeed.datasets.items import sample_index
from pixfeed.datasets.labels import collate_labels
from pixfeed.datasets.paths import Paths
from pixfeed.datasets.storage.block_cache import Block, BlockCache
from pixfeed.datasets.storage.blocks import WINDOW_BYTES, Blocks
from pixfeed.datasets.storage.data_files import DataFile, RangeReader, open_each, shown_files
from pixfeed.datasets.storage.read_pool import ReadPool
from pixfeed.errors import DecodeError

_BATCH_BYTES = 256 << 20  # a binary array holds at most 2 GiB, and a row group may hold more
_WINDOW_GROUPS, _LEAST_WINDOW_BYTES = 8, 32 << 20  # part of the order


@public()
class Parquet(Dataset):
    """The rows of Parquet files, such as a Hugging Face image dataset's. `dataset[i]` is `(encoded bytes, label)`.

    A loader shuffles it by row groups. It needs the "parquet" extra.

    Args:
        paths: A file, folder, URL, glob or brace pattern, or a list of them.
        image: The column of images: binary, or Hugging Face's struct of "bytes" and "path".
        label: The column of labels. A list gives a dict, and None gives None.
        storage_options: For fsspec: keys, an endpoint, headers.
        window_bytes: How much data is shuffled together, on all ranks in all; at least four row groups. None
            gives eight row groups, but from 32 to 128 MiB.

    Attributes:
        paths: The files.
        classes: The class names that Hugging Face stored for the label, or None.
    """

    def __init__(
        self,
        paths: Paths,
        *,
        image: str = "image",
        label: str | Sequence[str] | None = "label",
        storage_options: Mapping[str, Any] | None = None,
        window_bytes: int | None = None,
    ) -> None:
        if not isinstance(image, str):
            raise TypeError(f"image must be the name of a column, got {checks.shown(image)}")
        window_bytes = None if window_bytes is None else checks.byte_count("window_bytes", window_bytes)
        require("pyarrow.parquet", "parquet", "reading Parquet")
        self._image, self._labels = image, checks.names("label", label)
        self._is_dict = not isinstance(label, str | None)
        self._files: list[DataFile] = []
        self._footers: list[Any] = []
        self.classes: list[str] | None = None
        groups = []
        for file, (footer, classes) in open_each(paths, ".parquet", storage_options, self._examine):
            if self._files and classes and self.classes and classes != self.classes:
                raise ValueError(f"{file.name}: its class names differ from those of {self._files[0].name}")
            self.classes, first_row = self.classes or classes, 0
            for number in range(footer.num_row_groups):
                # Not the columns' own sizes: asking pyarrow for those of a damaged footer aborts the process.
                if rows := (group := footer.row_group(number)).num_rows:
                    groups.append((len(self._files), number, first_row, rows, max(1, group.total_byte_size)))
                    first_row += rows
            self._files.append(file)
            self._footers.append(footer)
        if not groups:
            raise ValueError(f"no rows in {shown_files(self._files)}")
        self.paths = [file.path for file in self._files]
        table = np.array(groups)
        self._groups, starts = table[:, :3], np.cumsum([0, *table[:, 3]])
        is_remote = any(file.store for file in self._files)
        if window_bytes is None:
            usual = int(table[:, 4].sum()) // len(table) + 1
            window_bytes = min(max(_WINDOW_GROUPS * usual, _LEAST_WINDOW_BYTES), WINDOW_BYTES)
        self._cache = BlockCache(self._load, starts, table[:, 4], window_bytes=window_bytes, is_remote=is_remote)
        self._blocks = Blocks(starts, self._cache)

    def __len__(self) -> int:
        return len(self._blocks)

    def __getitem__(self, index: int) -> tuple[Any, Any]:
        index = sample_index(index, len(self))
        source, label = self._cache.planned_item(index) or self._cache.loaded_item(index)
        return bytes(source) if isinstance(source, memoryview) else source, label

    def __iter__(self) -> Iterator[tuple[Any, Any]]:
        return self._cache.in_order(self.__getitem__)

    def __repr__(self) -> str:
        return f"<Parquet {shown_files(self._files)}: {len(self)} rows>"

    @functools.cached_property
    def labels(self) -> Labels:
        """Every row's label, read without the images."""
        if not self._labels:
            return [None] * len(self)

        def of_block(number: int) -> list[Any]:
            return [label for batch in self._read(number, self._labels) for label in self._labels_in(batch)]

        with ReadPool(self._cache.threads) as pool:
            return collate_labels([label for each in pool.map(of_block, range(len(self._groups))) for label in each])

    def get_batch(self, indices: Array) -> Batch | None:
        return self._cache.take(indices)

    def sample_name(self, index: int) -> str:
        number = self._cache.block_of(index)
        file, _, first_row = self._groups[number]
        return f"{self._files[file].name}, row {first_row + index - self._blocks.starts[number]}"

    def fingerprint(self) -> str:
        return digest(self._image, *self._labels, self._cache.starts.astype("<i8"))

    def sample_fingerprint(self, index: int) -> str:
        return digest(str(self._cache.sizes[self._cache.block_of(index)]))

    def get_blocks(self) -> Blocks:
        return self._blocks

    def _examine(self, file: DataFile) -> tuple[Any, list[str] | None]:
        """The footer and the class names, once the columns are known to be there."""
        import pyarrow.parquet

        source = RangeReader(file) if file.store else file.path
        with _as_bad_file(file.name, "not a whole Parquet file"), pyarrow.parquet.ParquetFile(source) as reader:
            footer, schema = reader.metadata, reader.schema_arrow
            counts = [footer.row_group(number).num_rows for number in range(footer.num_row_groups)]
            if min(counts, default=0) < 0 or sum(counts) != footer.num_rows:
                raise OSError("its counts of rows disagree")
        for argument, name in ("image", self._image), *(("label", name) for name in self._labels):
            if schema.names.count(name) != 1:
                choices = ", ".join(map(repr, [*schema.names, None] if argument == "label" else schema.names))
                fault = "several columns" if name in schema.names else "no column"
                raise ValueError(f"{file.name}: it has {fault} {name!r}; {argument}= must be one of {choices}")
        kind = schema.field(self._image).type
        if not _holds_images(kind):
            raise ValueError(f"{file.name}: column {self._image!r} holds {kind}, not the bytes of images")
        with contextlib.suppress(LookupError, TypeError, ValueError):
            (label,) = self._labels
            return footer, list(json.loads(schema.metadata[b"huggingface"])["info"]["features"][label]["names"])
        return footer, None

    def _read(self, number: int, columns: list[str]) -> list[Any]:
        """The record batches of one row group. Arrow's own threads are not used: they would not survive a fork."""
        import pyarrow.parquet

        place, group, _ = self._groups[number].tolist()
        file, footer = self._files[place], self._footers[place]
        layout = footer.row_group(group)
        batch_size = min(layout.num_rows, layout.num_rows * _BATCH_BYTES // self._cache.sizes.item(number))
        with _as_bad_file(file.name, f"row group {group} is damaged"):
            source = RangeReader(file) if file.store else file.path
            options = {"metadata": footer, "pre_buffer": False, "page_checksum_verification": True}
            with pyarrow.parquet.ParquetFile(source, **options) as reader:
                batches = list(reader.iter_batches(max(1, batch_size), [group], columns, use_threads=False))
            if sum(map(len, batches)) != layout.num_rows:
                raise OSError(f"it does not hold its {layout.num_rows} rows")
            for batch in batches:
                batch.validate(full=True)
        return batches

    def _load(self, number: int) -> Block:
        first, end = self._blocks.starts[number : number + 2].tolist()
        try:
            batches = self._read(number, list(dict.fromkeys([self._image, *self._labels])))
        except DecodeError as error:
            return [DecodeError(self.sample_name(index), error.cause) for index in range(first, end)]
        file = self._files[self._groups[number, 0]]
        block: Block = []
        for batch in batches:
            sources, labels = _sources(batch.column(self._image), file), self._labels_in(batch)
            start = len(block)
            block += zip(sources, labels, strict=True)
            columns = {self._image: sources} | ({} if self._is_dict else dict.fromkeys(self._labels, labels))
            for name, values in columns.items():
                for row in [row for row, value in enumerate(values, start) if value is None]:
                    block[row] = DecodeError(self.sample_name(first + row), f"column {name!r} is null")
        return block

    def _labels_in(self, batch: Any) -> list[Any]:
        if not self._labels:
            return [None] * len(batch)
        labels: list[Any] = (batch.select(self._labels) if self._is_dict else batch.column(self._labels[0])).to_pylist()
        return labels


@contextlib.contextmanager
def _as_bad_file(name: str, what: str) -> Iterator[None]:
    import pyarrow

    try:
        yield
    except (ConnectionError, TimeoutError, MemoryError, FileNotFoundError, PermissionError):
        raise
    except (pyarrow.ArrowException, OSError, UnicodeDecodeError) as error:
        raise DecodeError(name, f"{what} ({str(error).strip()})") from None


def _holds_images(kind: Any) -> bool:
    from pyarrow import types

    if types.is_struct(kind):
        return kind.get_field_index("bytes") >= 0 and _holds_images(kind.field("bytes").type)
    if types.is_dictionary(kind):
        return _holds_images(kind.value_type)
    tests = types.is_binary, types.is_large_binary, types.is_fixed_size_binary, types.is_binary_view
    return any(test(kind) for test in tests)


def _sources(column: Any, file: DataFile) -> list[Any]:
    """A view of each row's bytes, or None. A local file may give a path in their place."""
    import pyarrow

    if pyarrow.types.is_struct(column.type):
        fields = dict(zip((field.name for field in column.type), column.flatten(), strict=True))
        sources = _sources(fields["bytes"], file)
        if fields["bytes"].null_count and "path" in fields and not file.store:
            folder = os.path.dirname(file.path)
            paths = [
                os.path.join(folder, path) if isinstance(path, str) else None for path in fields["path"].to_pylist()
            ]
            return [path if source is None else source for source, path in zip(sources, paths, strict=True)]
        return sources
    column = column.cast(pyarrow.large_binary())
    _, offsets, values = column.buffers()
    bounds = np.frombuffer(offsets, np.int64, len(column) + 1, 8 * column.offset).tolist()
    data = memoryview(values or b"").cast("B").toreadonly()
    views: list[Any] = [data[start:end] for start, end in itertools.pairwise(bounds)]
    if column.null_count:
        return [None if is_null else view for view, is_null in zip(views, column.is_null().to_pylist(), strict=True)]
    return views
