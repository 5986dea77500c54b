"""The value of a shard's member, by webdataset's rules for its extension. Nothing is ever unpickled."""

import io
import json
from typing import Any

import numpy as np

from pixfeed.errors import DecodeError

NO_NUMBER = -(2**63)
_INTEGERS = ("cls", "cls2", "class", "count", "index", "inx", "id")
_TEXTS = ("txt", "text", "transcript")
_PICKLES = ("pyd", "pickle", "pkl", "pth", "pt")


def extension_of(suffix: str) -> str:
    return suffix.rpartition(".")[2]


def holds_integer(suffix: str) -> bool:
    return extension_of(suffix) in _INTEGERS


def check_not_pickled(argument: str, suffix: str) -> None:
    if extension_of(suffix) in _PICKLES:
        raise ValueError(
            f"{argument}={suffix!r} names pickled members, which are never read because a pickle can run any code; "
            "store them as json or npy"
        )


def integer_in(data: bytes) -> int:
    try:
        number = int(data)
    except ValueError:
        return NO_NUMBER
    return number if NO_NUMBER < number < 2**63 else NO_NUMBER


def decode_member(data: bytes, suffix: str) -> Any:
    """An unknown kind stays bytes. The DecodeError has no name: the caller knows the sample's."""
    extension = extension_of(suffix)
    try:
        if extension in _INTEGERS:
            return int(data)
        if extension in _TEXTS:
            return data.decode()
        if extension in ("json", "jsn"):
            return json.loads(data)
        if extension == "npy":
            return np.lib.format.read_array(io.BytesIO(data), allow_pickle=False)
    except Exception as error:  # NumPy parses an array's header as Python, which can fail in many ways
        if isinstance(error, MemoryError) and extension != "npy":  # an array's header may claim any size
            raise
        raise DecodeError("", f"its {suffix!r} member cannot be read: {error}") from None
    return data
