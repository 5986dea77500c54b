"""The forms in which a picture may be given, and the one function that tells them apart."""

import io
import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeAlias, Union

import numpy as np

from pixfeed._util import checks
from pixfeed._util.checks import Array
from pixfeed._util.extras import imported
from pixfeed._util.tensors import as_array, widened
from pixfeed._util.urls import is_url, shown_url
from pixfeed.errors import DecodeError
from pixfeed.io.sources.file_range import FileRange
from pixfeed.io.sources.yuv import YUVFrame, is_frame

if TYPE_CHECKING:
    from PIL import Image


class Readable(Protocol):
    def read(self, size: int = ..., /) -> bytes: ...


class Tensor(Protocol):
    def __dlpack__(self, *args: Any, **options: Any) -> Any: ...


class Source(NamedTuple):
    # Encoded: a path as a str, a FileRange, bytes or a binary file. Or pixels: an array, a Pillow image or a
    # video frame.
    content: Any
    name: str  # fit to print

    @property
    def is_encoded(self) -> bool:
        if type(self.content) in (bytes, str):
            return True
        return not (isinstance(self.content, np.ndarray) or is_picture(self.content) or is_frame(self.content))


SourceLike: TypeAlias = Union[
    str,
    os.PathLike[str],
    bytes,
    bytearray,
    memoryview,
    Readable,
    Array,
    Tensor,
    Mapping[str, Any],
    "Image.Image",
    YUVFrame,
    Source,
]


def resolve(source: Any, layout: str = "HWC", name: str = "") -> Source:
    """Any source in one of a few forms. Nothing is read. An array gets its channels last; `name` replaces its own."""
    channels_first = layout != "HWC" and checks.choice("source_layout", layout, ("HWC", "CHW"))
    if type(source) is bytes:  # the tests below would show in the time of a whole call
        return Source(source, name or "<bytes>")
    if isinstance(source, os.PathLike):
        source = os.fsdecode(source)
    name = name or source_name(source)
    if isinstance(source, Source):
        source = source.content
    elif is_hub_image(source):
        return resolve(source.get("path") if source.get("bytes") is None else source["bytes"], layout, name)
    if isinstance(source, str):
        return Source(_from_text(source, name), name)
    if isinstance(source, bytes | bytearray | memoryview | FileRange) or is_frame(source):
        return Source(source, name)
    if isinstance(array := as_array("source", source), np.ndarray):
        return Source(widened(array.transpose(1, 2, 0) if channels_first and array.ndim == 3 else array), name)
    _check_picture_or_file(source, name)
    return Source(source, name)


def source_name(source: Any) -> str:
    """What to call a source in an error. One without a name of its own gets its type's, in angle brackets."""
    if type(source) in (bytes, np.ndarray):
        return f"<{type(source).__name__}>"
    if isinstance(source, str | os.PathLike):
        path = os.fsdecode(source)
        return "<data URL>" if _is_data_url(path) else shown_url(path)
    if isinstance(source, Mapping):
        if is_hub_image(source):
            return source_name(source.get("path") or b"")
        return next((name for name in map(source_name, source.values()) if not name.startswith("<")), "<dict>")
    for attribute in ["name"] if isinstance(source, io.IOBase) else ["filename", "name"]:
        name = getattr(source, attribute, None)
        if name and isinstance(name, str | bytes | os.PathLike):
            return shown_url(os.fsdecode(name))
    return f"<{type(source).__name__}>"


def is_hub_image(source: Any) -> bool:
    """Whether it is a Hugging Face image that is not decoded."""
    return isinstance(source, Mapping) and ("bytes" in source or "path" in source)


def is_picture(source: Any) -> bool:
    return isinstance(source, imported("PIL.Image", "Image"))


def _is_data_url(text: str) -> bool:
    return text[:5].lower() == "data:" and "," in text[:200] and (len(text) > 4096 or not os.path.exists(text))


def _from_text(text: str, name: str) -> str | bytes:
    if _is_data_url(text):
        from urllib.request import DataHandler, Request  # slow to import

        try:
            with DataHandler().data_open(Request(text)) as response:
                return bytes(response.read())
        except ValueError as error:
            raise DecodeError(name, f"it is a data URL whose base64 is damaged ({error})") from None
    if is_url(text) and not os.path.exists(text):
        raise DecodeError(shown_url(text), "URLs are not fetched, so download it and pass the bytes")
    return text


def _check_picture_or_file(source: Any, name: str) -> None:
    if is_picture(source):
        if 0 in source.size:
            raise ValueError(f"source must not be empty, got a Pillow image of size {source.size}")
    elif isinstance(source, io.TextIOBase):
        raise TypeError(f"source must be opened in binary mode ('rb'), got the text file {name}")
    elif getattr(source, "closed", False) is True:
        raise ValueError(f"source must be open, got the closed file {name}")
    elif not callable(getattr(source, "read", None)):
        raise TypeError(
            "source must be a path, encoded bytes, a binary file object, a NumPy array or a Pillow image "
            f"(or a CPU tensor, a data URL, or a dict with 'bytes' or 'path'), got {type(source).__name__}"
        )
