"""One Parquet file, through pyarrow: its footer, and its row groups within limits."""

import contextlib
import itertools
import json
import os
import re
import urllib.parse
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from pixfeed._util.pickling import part
from pixfeed._util.urls import shown_url
from pixfeed.datasets.storage.data_files import DataFile, RangeReader
from pixfeed.errors import DecodeError, LimitError

# Runs of nulls, dictionaries and compression let a small file stand for any amount of data.
FREE_ROWS = 2**18  # and one more for each byte of the file
FREE_VALUES = 2**23  # in its lists, and MOST_EXPANSION more for each byte
FREE_BYTES, MOST_EXPANSION = 2**27, 64  # of a row group in memory, and how many more for each byte that is stored
_BATCH_BYTES = 256 << 20  # a binary array holds at most 2 GiB, and a row group may hold more


@part
class Footer(NamedTuple):
    metadata: Any
    names: list[str]  # of the columns and the partition's keys
    partition: dict[str, Any]  # the values that Hive's folders, such as label=3, give every row
    classes: list[str] | None  # as Hugging Face stores them


def read_footer(file: DataFile, *, images: list[str], labels: list[str]) -> Footer:
    """Makes sure that the columns are there."""
    with _reader(file, "not a whole Parquet file") as reader:
        metadata, schema = reader.metadata, reader.schema_arrow
        counts = [metadata.row_group(number).num_rows for number in range(metadata.num_row_groups)]
        if min(counts, default=0) < 0 or sum(counts) != metadata.num_rows:
            raise OSError("its counts of rows disagree")
        if metadata.num_rows > (most := FREE_ROWS + file.size):
            raise LimitError(file.name, f"it has {metadata.num_rows} rows, past the limit of {most} for its size")
        if (count := _values_in_lists(reader, images + labels)) > (most := FREE_VALUES + MOST_EXPANSION * file.size):
            raise LimitError(file.name, f"its lists hold {count} values, past the limit of {most} for its size")
    partition = {key: value for key, value in _partition(file.name).items() if key not in schema.names}
    names = [*schema.names, *partition]
    for argument, wanted, known in ("image", images, schema.names), ("label", labels, [*names, None]):
        for name in wanted:
            if known.count(name) != 1:
                fault, choices = "several columns" if name in known else "no column", ", ".join(map(repr, known))
                raise ValueError(f"{file.name}: it has {fault} {name!r}; {argument}= must be one of {choices}")
    for name in images:
        if not _holds_images(kind := schema.field(name).type):
            raise ValueError(f"{file.name}: column {name!r} holds {kind}, not the bytes of images")
    classes = None
    with contextlib.suppress(LookupError, TypeError, ValueError):
        (label,) = labels
        classes = list(json.loads(schema.metadata[b"huggingface"])["info"]["features"][label]["names"])
    return Footer(metadata, names, partition, classes)


def read_group(file: DataFile, footer: Footer, group: int, columns: list[str]) -> list[dict[str, Any]]:
    """A row group in batches, each a dict of arrays. Arrow's threads would not survive a fork, so none is used."""
    import pyarrow

    layout = footer.metadata.row_group(group)
    rows, size = layout.num_rows, max(1, layout.total_byte_size)
    most = FREE_BYTES + MOST_EXPANSION * min(size, file.size)
    too_large = LimitError(file.name, f"row group {group} expands past the limit of {most} bytes for its size")
    if size > most:
        raise too_large
    # Any row may refer to a dictionary entry that is as large as the whole group.
    batch_size = max(1, min(rows, rows * _BATCH_BYTES // size, most // (2 * size)))
    stored = [name for name in columns if name not in footer.partition]
    options = {"metadata": footer.metadata, "pre_buffer": False, "page_checksum_verification": True}
    batches, found_rows, found_bytes = [], 0, 0
    with _reader(file, f"row group {group} is damaged", **options) as reader:
        for batch in reader.iter_batches(batch_size, [group], stored, use_threads=False):
            batch.validate(full=True)
            found_rows, found_bytes = found_rows + len(batch), found_bytes + batch.get_total_buffer_size()
            if found_bytes > most:
                raise too_large
            fixed = {name: pyarrow.repeat(value, len(batch)) for name, value in footer.partition.items()}
            batches.append(fixed | {name: batch.column(name) for name in stored})
        if found_rows != rows:
            raise OSError(f"it does not hold its {rows} rows")
    return batches


def _values_in_lists(reader: Any, columns: list[str]) -> int:
    """One row may hold any number of them, so reading in batches does not bound them."""
    leaves, starts = map(reader.schema.column, range(len(reader.schema))), tuple(f"{name}." for name in columns)
    paths = {place: leaf.path for place, leaf in enumerate(leaves) if leaf.max_repetition_level}
    if not (paths := {place: path for place, path in paths.items() if path.startswith(starts)}):
        return 0
    reader.scan_contents(list(paths.values()))  # raises for a damaged footer, where column() aborts the process
    groups = map(reader.metadata.row_group, range(reader.num_row_groups))
    return sum(group.column(place).num_values for group in groups for place in paths)


def _partition(path: str) -> dict[str, Any]:
    pairs = re.findall(r"(?<=[/\\])([^/\\=]+)=([^/\\]*)(?=[/\\])", path)
    texts = {key: urllib.parse.unquote(text) for key, text in pairs}
    values = {key: int(text) if re.fullmatch(r"-?[0-9]{1,18}", text) else text for key, text in texts.items()}
    return {key: None if value == "__HIVE_DEFAULT_PARTITION__" else value for key, value in values.items()}


@contextlib.contextmanager
def _reader(file: DataFile, failure: str, **options: Any) -> Iterator[Any]:
    """An error of the machine or the network stays what it is; any other is the file's."""
    import pyarrow.parquet

    opened = contextlib.nullcontext(RangeReader(file)) if file.store else file.open(pyarrow.OSFile)
    try:
        with opened as source, pyarrow.parquet.ParquetFile(source, **options) as reader:
            yield reader
    except (ConnectionError, TimeoutError, MemoryError):
        raise
    except (pyarrow.ArrowException, OSError, UnicodeDecodeError) as error:
        if getattr(error, "errno", None):
            raise
        raise DecodeError(file.name, f"{failure} ({str(error).strip()})") from None


def _holds_images(kind: Any) -> bool:
    from pyarrow import types

    if types.is_struct(kind):
        return kind.get_field_index("bytes") >= 0 and _holds_images(kind.field("bytes").type)
    if types.is_dictionary(kind):
        return _holds_images(kind.value_type)
    tests = types.is_binary, types.is_large_binary, types.is_fixed_size_binary, types.is_binary_view
    return any(test(kind) for test in tests)


def sources_in(column: Any, folders: Sequence[str]) -> list[Any]:
    """A view of each row's bytes, or None. A row may give a path in their place, which starts from one of `folders`."""
    import pyarrow

    if pyarrow.types.is_struct(column.type):
        fields = dict(zip((field.name for field in column.type), column.flatten(), strict=True))
        sources = sources_in(fields["bytes"], folders)
        if fields["bytes"].null_count and "path" in fields and folders:
            for row, path in enumerate(fields["path"].to_pylist()):
                if sources[row] is None and isinstance(path, str):
                    places = [os.path.join(folder, shown_url(path)) for folder in folders]
                    sources[row] = next(filter(os.path.exists, places), places[0])
        return sources
    if pyarrow.types.is_dictionary(column.type):  # rows that share an entry share its bytes
        entries = sources_in(column.dictionary, folders)
        return [None if place is None else entries[place] for place in column.indices.to_pylist()]
    column = column.cast(pyarrow.large_binary())
    _, offsets, values = column.buffers()
    bounds = np.frombuffer(offsets, np.int64, len(column) + 1, 8 * column.offset).tolist()
    data = memoryview(values or b"").cast("B").toreadonly()
    views: list[Any] = [data[start:end] for start, end in itertools.pairwise(bounds)]
    if column.null_count:
        return [None if is_null else view for view, is_null in zip(views, column.is_null().to_pylist(), strict=True)]
    return views
