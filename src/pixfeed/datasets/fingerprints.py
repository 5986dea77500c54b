"""Digests by which a loader's state knows its dataset. Stored states hold them: they must never change."""

import hashlib
import os
from typing import Any

import numpy as np

from pixfeed.io.sources.source import resolve

_CONTENT_BYTES = 65536


def digest(*parts: Any) -> str:
    hashed = hashlib.sha256()
    for part in parts:
        hashed.update(part.encode(errors="surrogateescape") if isinstance(part, str) else part)
        hashed.update(b"\0")
    return hashed.hexdigest()[:16]


def file_name(source: Any) -> str:
    """Without its folder, so that a dataset can be moved."""
    if not isinstance(source, str) and isinstance(source := _resolved(source), dict):
        return "\0".join(map(file_name, source.values()))
    return os.path.basename(os.fsdecode(source)) if isinstance(source, str | os.PathLike) else ""


def content(source: Any) -> bytes:
    """The start of a file, or all the pixels."""
    if isinstance(source := _resolved(source), dict):
        return b"".join(map(content, source.values()))
    if isinstance(source, str | os.PathLike) and os.path.isfile(source):
        with open(source, "rb") as file:
            return file.read(_CONTENT_BYTES)
    if isinstance(source, bytes | bytearray | memoryview):
        return bytes(source)[:_CONTENT_BYTES]
    # Arrays and Pillow images. Reading a file object would move its position.
    return source.tobytes() if hasattr(source, "tobytes") else b""


def _resolved(source: Any) -> Any:
    try:
        return resolve(source).content
    except (TypeError, ValueError):  # a dict of sources, or one that the loader will refuse
        return source


def label_text(label: Any) -> str:
    """Only plain labels count: the text of any other may hold an address."""
    plain = label.item() if isinstance(label, np.generic) else label
    return str(plain) if isinstance(plain, int | float | str) else ""
