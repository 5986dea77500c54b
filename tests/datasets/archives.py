"""Shards and Parquet files written by the standard library and pyarrow."""

import functools
import io
import tarfile

import pyarrow as pa
import pyarrow.parquet as pq

from tests.support import encode, textured


@functools.cache
def jpeg(number):
    return encode(textured(24 + number % 5, 32 - number % 7, seed=number), "JPEG")


def samples(count):
    return [(jpeg(number), number) for number in range(count)]


def write_tar(path, members, **options):
    with tarfile.open(path, "w", **options) as archive:
        for name, data in members:
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return path


def members_of(items):
    return [
        member
        for data, label in items
        for member in ((f"k{label:04}.cls", str(label).encode()), (f"k{label:04}.jpg", data))
    ]


def write_shards(folder, counts):
    """Returns the samples. Each one's label is its index."""
    items, start = samples(sum(counts)), 0
    for number, count in enumerate(counts):
        write_tar(folder / f"part-{number:02}.tar", members_of(items[start : start + count]))
        start += count
    return items


def write_parquet(folder, counts, rows_per_group=5):
    items, start = samples(sum(counts)), 0
    for number, count in enumerate(counts):
        rows = [
            {"image": {"bytes": data, "path": None}, "label": label} for data, label in items[start : start + count]
        ]
        pq.write_table(pa.Table.from_pylist(rows), folder / f"part-{number:02}.parquet", row_group_size=rows_per_group)
        start += count
    return items
