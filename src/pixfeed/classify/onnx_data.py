"""The weights that an ONNX model keeps in other files."""

from collections.abc import Iterator, Mapping
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from pixfeed._util.checks import Array
from pixfeed._util.extras import require
from pixfeed.classify.engine import UnloadableError, summary


def external_locations(path: Path, name: str) -> list[str]:
    """The files that the graph names, relative to its own folder."""
    onnx = require("onnx", "classify", "reading an ONNX model")
    try:
        model = onnx.load(path, format="protobuf", load_external_data=False)
    except require("google.protobuf.message", "classify", "reading an ONNX model").DecodeError as error:
        raise UnloadableError(f"{name} cannot be loaded as an ONNX model: {summary(error)}") from error
    tensors = _messages(model, onnx.TensorProto)
    locations = {entry.value for tensor in tensors for entry in tensor.external_data if entry.key == "location"}
    for location in locations:
        # Windows' rules cover both kinds of separator.
        if (parsed := PureWindowsPath(location)).anchor or ".." in parsed.parts:
            raise UnloadableError(f"{name} names external data outside its folder: {location!r}")
    return sorted(locations)


def _messages(message: Any, kind: type) -> Iterator[Any]:
    """At any depth: tensors also occur in attributes, subgraphs and functions."""
    if isinstance(message, kind):
        yield message
        return
    for field, value in message.ListFields():
        if field.message_type is not None:
            for child in [value] if hasattr(value, "ListFields") else value:
                yield from _messages(child, kind)


def add_external_data(options: Any, files: Mapping[str, Path]) -> list[Array]:
    """Hands the files to a session's options. The result must be kept as long as the session.

    ONNX Runtime refuses links that lead out of the model's folder, as those of the hub's shared blob store do.
    Versions that lack the method below follow links.
    """
    if not files or not hasattr(options, "add_external_initializers_from_files_in_memory"):
        return []
    buffers: list[Array] = [np.memmap(path, np.uint8, "c") for path in files.values()]
    options.add_external_initializers_from_files_in_memory(list(files), buffers, list(map(len, buffers)))
    return buffers
