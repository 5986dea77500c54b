"""What shards say besides their samples: the class names in a file beside them, and sizes in json members."""

import contextlib
import json
import operator
import os

import numpy as np

from pixfeed._util.checks import Array
from pixfeed._util.thread_pool import ThreadPool
from pixfeed.datasets.class_names import check_numbering
from pixfeed.datasets.shards.columns import columns_of
from pixfeed.datasets.shards.index import index_of
from pixfeed.datasets.shards.members import decode_member
from pixfeed.datasets.shards.tar import RECORD
from pixfeed.datasets.splits import training_twin
from pixfeed.datasets.storage.data_files import DataFile
from pixfeed.errors import DecodeError

CLASSES_FILE = "classes.json"
_MOST_BYTES = 1 << 26  # of a JSON text
_SIDES = operator.itemgetter("height", "width")
_ADVICE = "pack them again with the same --classes"


def one_of_each_folder(shards: list[DataFile]) -> list[DataFile]:
    return list({os.path.dirname(shard.name): shard for shard in shards}.values())


def classes_beside(shards: list[DataFile], *, must_agree: bool) -> list[str] | None:
    """The class names of the shards' folders. Those of several packs, and of a training pack beside them, agree."""
    files = [file for shard in one_of_each_folder(shards) if (file := shard.beside(CLASSES_FILE))]
    lists = {file.name: names for file in files if (names := _names_in(file))}
    if not (must_agree and lists):
        return next(iter(lists.values()), None)
    place, longest = max(lists.items(), key=lambda each: len(each[1]))
    for name, names in lists.items():
        if names != longest[: len(names)]:
            raise ValueError(f"{name} and {place} number their classes differently; {_ADVICE}")
    if not files[0].store and (twin := training_twin(place)):
        check_numbering(place, longest, twin, _names_in(DataFile.local(twin)) or (), _ADVICE)
    return longest


def _names_in(file: DataFile) -> list[str] | None:
    """None for another program's file of the same name."""
    with contextlib.suppress(json.JSONDecodeError, UnicodeDecodeError, RecursionError):
        names = json.loads(file.read(0, min(file.size, _MOST_BYTES)))
        return list(map(str, names)) if isinstance(names, list) else None
    return None


def stated_sizes(shards: list[DataFile]) -> list[Array]:
    """The heights and the widths in every sample's json member, as img2dataset writes them; or nothing."""
    with contextlib.suppress(KeyError, TypeError, DecodeError), ThreadPool(4) as pool:
        return list(np.concatenate(list(pool.map(_sizes_in, shards))).T)
    return []


def _sizes_in(shard: DataFile) -> Array:
    (column,) = columns_of(index_of(shard), [["json"]], [], shard.name)
    if not column.record.all() or int(column.size.max(initial=0)) > _MOST_BYTES:
        raise KeyError("json")
    sizes = []
    with shard.open() as stream:
        for record, size in zip(column.record.tolist(), column.size.tolist(), strict=True):
            stream.seek(record * RECORD)
            sizes.append([operator.index(side) for side in _SIDES(decode_member(stream.read(size), "json"))])
    return np.array(sizes, np.float64).reshape(-1, 2)
