"""Writing samples as WebDataset shards, each with its index."""

import contextlib
import hashlib
import json
import os
import re
import shutil
import tarfile
import tempfile
from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO

import numpy as np

from pixfeed.datasets.shards import index as tar_index
from pixfeed.datasets.shards.sidecars import CLASSES_FILE
from pixfeed.datasets.shards.tar import RECORD
from pixfeed.datasets.storage.data_files import INDEX_SUFFIX, DataFile
from pixfeed.tools.replace_files import STAGING_PREFIX, replace_files

Members = list[tuple[str, bytes]]  # one sample's names and contents

_UNFINISHED = "shard-unfinished.tar"  # not a tar file, so that no reader takes the folder for a dataset
_WRITTEN = re.compile(rf"shard-(\d+|unfinished)\.tar({re.escape(INDEX_SUFFIX)})?|{re.escape(CLASSES_FILE)}")
_NAME_CHARACTERS = 72  # with the number and the extension, a name fits the 100 bytes of a plain tar header


def members_of(number: int, name: str, image: bytes, extension: str, label: Any) -> Members:
    """The key is the sample's number, which no other has, and the end of its file's name, for people."""
    stem = re.sub(r"[^A-Za-z0-9_-]", "_", os.path.splitext(name)[0])[-_NAME_CHARACTERS:]
    key = f"{number:08}_{stem}"
    members = [(f"{key}.{extension}", image)]
    if label is not None:
        value = label.tolist() if isinstance(label, np.ndarray) else label
        members.append((f"{key}.{label_extension(label)}", json.dumps(value).encode()))
    return members


def label_extension(label: Any) -> str:
    return "cls" if isinstance(label, int) else "json"


def earlier_output(folder: str) -> list[str]:
    return sorted(filter(_WRITTEN.fullmatch, os.listdir(folder))) if os.path.isdir(folder) else []


def write_shards(
    samples: Iterable[Members], folder: str, *, classes: list[str] | None, most_bytes: int, most_samples: int | None
) -> list[str]:
    """Returns the shards' names. Nothing in `folder` changes until all are written: some would pass for a dataset."""
    os.makedirs(folder, exist_ok=True)
    staging = tempfile.mkdtemp(".part", STAGING_PREFIX, folder)
    try:
        names: list[str] = []
        rest = iter(samples)
        first = next(rest, None)
        while first is not None:
            names.append(f"shard-{len(names):06}.tar")
            path = os.path.join(staging, names[-1])
            with _synced(path) as file:
                first = _write_shard(file, first, rest, most_bytes, most_samples)
            shard = DataFile.local(path)
            with _synced(os.path.join(staging, names[-1] + INDEX_SUFFIX)) as file:
                file.write(tar_index.scan(shard).to_bytes(tar_index.portable_stamp(shard)))
        if not names:
            raise ValueError("there is no readable image to pack")
        if classes:
            with _synced(os.path.join(staging, CLASSES_FILE)) as file:
                file.write(json.dumps(classes).encode())
        replace_files(folder, earlier_output(folder), staging, marker=_UNFINISHED)
    finally:
        shutil.rmtree(staging, ignore_errors=True)
    return names


def _write_shard(
    file: BinaryIO, first: Members, rest: Iterator[Members], most_bytes: int, most_samples: int | None
) -> Members | None:
    """Returns the first sample that did not fit."""
    digest = hashlib.sha256()
    count = 0
    sample: Members | None = first
    while sample is not None and count != most_samples:
        # Up to a whole tar block of zeros ends the file.
        size = sum(RECORD + len(data) + -len(data) % RECORD for _, data in sample) + RECORD + tarfile.RECORDSIZE
        if count and file.tell() + size > most_bytes:
            break
        for place, (name, data) in enumerate(sample):
            header = _header(name, len(data))
            file.writelines([header, data, bytes(-len(data) % RECORD)])
            digest.update(header + data if place else header)
        sample, count = next(rest, None), count + 1
    file.write(bytes(2 * RECORD + -(file.tell() + 2 * RECORD) % tarfile.RECORDSIZE))
    # With all that an index holds summed up in the first header, one small read shows whether an index is this file's.
    file.seek(0)
    file.write(_header(first[0][0], len(first[0][1]), owner=digest.hexdigest()[:24]))
    return sample


def _header(name: str, size: int, owner: str = "") -> bytes:
    """Without a date, so that the same samples give the same bytes."""
    member = tarfile.TarInfo(name)
    member.size, member.uname = size, owner
    return member.tobuf(tarfile.USTAR_FORMAT)


@contextlib.contextmanager
def _synced(path: str) -> Iterator[BinaryIO]:
    with open(path, "xb") as file:
        yield file
        file.flush()
        os.fsync(file.fileno())
