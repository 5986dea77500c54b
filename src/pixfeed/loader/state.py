"""A loader's checkpoint: a position, and enough about the loader to refuse one that belongs to another."""

import functools
import hashlib
import os
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, fields
from typing import Any

import numpy as np

from pixfeed._util import checks
from pixfeed.datasets.folders import ImageFolder
from pixfeed.datasets.items import fetch
from pixfeed.datasets.subsets import Subset
from pixfeed.errors import DecodeError

VERSION = 1
_PROBES = 9
_PROBE_BYTES = 65536


@dataclass(frozen=True)
class State:
    epoch: int
    position: int  # how much of the epoch's sequence has been handed over, on all ranks together
    seed: int
    order: str  # see Order.kind
    sampler_head: str  # digest of the first indices that a sampler gave in this epoch, else ""
    dataset_length: int
    dataset_listing: str  # digest of every file name and label, where those are at hand, else ""
    dataset_probes: list[str]  # digests of the contents of a few samples

    def to_dict(self) -> dict[str, Any]:
        return {"version": VERSION, **asdict(self)}

    @classmethod
    def from_dict(cls, stored: Any) -> "State":
        if not isinstance(stored, Mapping) or "version" not in stored:
            raise ValueError(f"state must be what Loader.state_dict() returned, got {checks.shown(stored)}")
        if checks.integer("state['version']", stored["version"]) != VERSION:
            raise ValueError(f"state has version {stored['version']}, but this pixfeed reads {VERSION}; upgrade it")
        values = {field.name: stored.get(field.name) for field in fields(cls)}
        for name, least in ("epoch", 0), ("position", 0), ("seed", None), ("dataset_length", 0):
            most = 2**62 if name == "position" else None
            values[name] = checks.integer(f"state[{name!r}]", values[name], least=least, most=most)
        for name, kind in ("order", str), ("sampler_head", str), ("dataset_listing", str), ("dataset_probes", list):
            if not isinstance(values[name], kind):
                raise TypeError(f"state[{name!r}] must be a {kind.__name__}, got {checks.shown(values[name])}")
        return cls(**values)  # type: ignore[arg-type]

    def dataset_difference(self, other: "State") -> str | None:
        """How the dataset of `other` differs from this one's, if it does."""
        if self.dataset_length != other.dataset_length:
            return f"it had {self.dataset_length} samples and this one has {other.dataset_length}"
        if self.dataset_listing and other.dataset_listing and self.dataset_listing != other.dataset_listing:
            return "its file names or labels differ"
        # A majority is enough, so that repairing the file that stopped a run does not forfeit its checkpoint.
        matches = sum(a == b for a, b in zip(self.dataset_probes, other.dataset_probes, strict=False))
        return None if 2 * matches >= len(other.dataset_probes) else "its images or labels differ"


def digest(*parts: Any) -> str:
    hashed = hashlib.sha256()
    for part in parts:
        hashed.update(part.encode(errors="surrogateescape") if isinstance(part, str) else part)
        hashed.update(b"\0")
    return hashed.hexdigest()[:16]


def describe_dataset(dataset: Any) -> tuple[str, list[str]]:
    """The listing's digest and the probes. Neither depends on where the files are, so a dataset can be moved."""
    length = len(dataset)
    count = min(length, _PROBES)
    listing, probe = _description(dataset)
    return listing, [probe((2 * k + 1) * length // (2 * count)) for k in range(count)]


def _description(dataset: Any) -> tuple[str, Callable[[int], str]]:
    """The listing's digest, and a function from an index to the digest of that sample."""
    read = functools.partial(_probe, dataset)
    if isinstance(dataset, Subset):
        listing, of_whole = _description(dataset.dataset)
        return digest(listing, dataset.indices.astype("<i8")), lambda index: of_whole(dataset.indices.item(index))
    if isinstance(dataset, ImageFolder):
        return digest(*dataset._listing(), *map(_label_text, dataset._folder_labels)), read
    if isinstance(dataset, list | tuple):
        return digest("\0".join(_entry(dataset, index) for index in range(len(dataset)))), read
    # Such a dataset gives the parts of its listing and, if its samples are slow to reach, what stands for each.
    if hasattr(type(dataset), "_description"):
        parts, stand_in = dataset._description()
        return digest(*parts), (lambda index: digest(stand_in(index))) if stand_in else read
    return "", read


def _entry(dataset: Any, index: int) -> str:
    source, label, _ = fetch(dataset, index)
    name = os.path.basename(os.fsdecode(source)) if isinstance(source, str | os.PathLike) else ""
    return f"{name}\0{_label_text(label)}"


def _probe(dataset: Any, index: int) -> str:
    try:
        source, label, _ = fetch(dataset, index)
        return digest(_content(source), _label_text(label))
    except (DecodeError, OSError):
        return "unreadable"


def _content(source: Any) -> bytes:
    if isinstance(source, str | os.PathLike) and os.path.isfile(source):
        with open(source, "rb") as file:
            return file.read(_PROBE_BYTES)
    if isinstance(source, bytes | bytearray | memoryview):
        return bytes(source)[:_PROBE_BYTES]
    # Arrays and Pillow images. Reading a file object would move its position.
    return source.tobytes() if hasattr(source, "tobytes") else b""


def _label_text(label: Any) -> str:
    """Only plain labels count: the text of any other may hold an address."""
    plain = label.item() if isinstance(label, np.generic) else label
    return str(plain) if isinstance(plain, int | float | str) else ""
