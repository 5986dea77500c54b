"""The forms in which a picture may be given."""

import io
import os
import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias, Union

import numpy as np

from pixfeed._util import checks
from pixfeed._util.checks import Array
from pixfeed._util.tensors import as_array, widened

if TYPE_CHECKING:
    from PIL import Image


class Readable(Protocol):
    def read(self, size: int = ..., /) -> bytes: ...


class Tensor(Protocol):
    def __dlpack__(self, *args: Any, **options: Any) -> Any: ...


Source: TypeAlias = Union[
    str, os.PathLike[str], bytes, bytearray, memoryview, Readable, Array, Tensor, Mapping[str, Any], "Image.Image"
]

_BYTES_OR_PATH = (bytes, str, os.PathLike, bytearray, memoryview)


def is_hub_image(source: Any) -> bool:
    """Whether it is a Hugging Face image that is not decoded."""
    return isinstance(source, Mapping) and ("bytes" in source or "path" in source)


def unwrapped(source: Any, source_layout: str = "HWC") -> Any:
    """A tensor as an array with its channels last, and a Hugging Face image as its bytes or its path."""
    channels_first = checks.choice("source_layout", source_layout, ("HWC", "CHW")) == "CHW"
    if is_hub_image(source):
        return source.get("path") if source.get("bytes") is None else source["bytes"]
    if not isinstance(source := as_array("source", source), np.ndarray):
        return source
    return widened(source.transpose(1, 2, 0) if channels_first and source.ndim == 3 else source)


def source_name(source: Any) -> str:
    """What to call a source in an error."""
    if isinstance(source, bytes):
        return "<bytes>"
    if isinstance(source, str):
        return source
    if isinstance(source, os.PathLike):
        return os.fsdecode(source)
    if is_hub_image(source):
        return source_name(source.get("path") or b"")
    for attribute in ["name"] if isinstance(source, io.IOBase) else ["filename", "name"]:
        name = getattr(source, attribute, None)
        if name and isinstance(name, str | bytes | os.PathLike):
            return os.fsdecode(name)
    return f"<{type(source).__name__}>"


def check_kind(source: Any) -> bool:
    """True for an encoded source and False for a Pillow image. Anything else is the caller's mistake."""
    if isinstance(source, _BYTES_OR_PATH):
        return True
    is_picture = isinstance(source, getattr(sys.modules.get("PIL.Image"), "Image", ()))
    if is_picture:
        if 0 in source.size:
            raise ValueError(f"source must not be empty, got a Pillow image of size {source.size}")
        return False
    if isinstance(source, io.TextIOBase):
        raise TypeError(f"source must be opened in binary mode ('rb'), got the text file {source_name(source)}")
    if getattr(source, "closed", False) is True:
        raise ValueError(f"source must be open, got the closed file {source_name(source)}")
    if not callable(getattr(source, "read", None)):
        raise TypeError(
            "source must be a path, encoded bytes, a binary file object, a NumPy array or a Pillow image "
            f"(or a CPU tensor, or a dict with 'bytes' or 'path'), got {type(source).__name__}"
        )
    return True
