"""A transformers ResNet as an ONNX graph, built without PyTorch and kept in the user's cache folder."""

import contextlib
import hashlib
import json
import os
import re
import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pixfeed._util.checks import Array, shown
from pixfeed._util.extras import require
from pixfeed._util.files import cache_folder, replacing
from pixfeed._util.tensors import BFLOAT16, widened
from pixfeed.classify.engine import Engine, UnloadableError, summary

_GRAPH_VERSION = 1  # part of the cached file's name: raise it when the graph changes
_OPSET, _IR_VERSION = 17, 8
_BATCH_NORM_EPSILON = 1e-5
_DEFAULTS: dict[str, Any] = {
    "depths": [3, 4, 6, 3],
    "layer_type": "bottleneck",
    "downsample_in_first_stage": False,
    "downsample_in_bottleneck": False,
}
_STORED_TYPES = {"F64": "<f8", "F32": "<f4", "F16": "<f2", "BF16": BFLOAT16.str}


def is_convertible(config: Mapping[str, Any]) -> bool:
    return config.get("model_type") == "resnet" and config.get("hidden_act", "relu") == "relu"


def load_converted(
    config: Mapping[str, Any], weights: Sequence[Path], name: str, start: Callable[[Path | bytes], Engine]
) -> Engine:
    """What `start` makes of the ONNX model. A cached file that is absent or does not load is made anew."""
    shape = {key: config.get(key, default) for key, default in _DEFAULTS.items()}
    if not (isinstance(shape["depths"], list) and all(isinstance(depth, int) for depth in shape["depths"])):
        raise ValueError(f"{name}: depths in config.json must be a list of integers, got {shown(shape['depths'])}")
    # Hashing the weights would cost more than loading the model, so the files are known by their place and dates.
    origin = f"resnet-v{_GRAPH_VERSION}-{_digest([shape, *map(os.path.realpath, weights)])}"
    path = cache_folder() / f"{origin}-{_digest([_state(path) for path in weights])}.onnx"
    if os.path.isfile(path):
        with contextlib.suppress(UnloadableError):
            return start(path)
    model = _build(shape, _read_weights(weights), name)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as file:
            file.write(model)
        for outdated in set(path.parent.glob(f"{origin}-*.onnx")) - {path}:
            outdated.unlink(missing_ok=True)
    except OSError as error:
        warnings.warn(f"the converted model was not cached ({error}); set PIXFEED_CACHE to a folder", stacklevel=2)
    return start(model)


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]


def _state(path: Path) -> tuple[int, ...]:
    """What changes when the file does. The hub's cache names files by their content, and survives being copied."""
    status = path.stat()
    if re.fullmatch("[0-9a-f]{64}", path.resolve().name):
        return (status.st_size,)
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _read_weights(paths: Sequence[Path]) -> dict[str, Array]:
    safetensors = require("safetensors", "classify", "reading a model's weights")
    weights = {}
    for path in paths:
        try:
            tensors = safetensors.deserialize(path.read_bytes())
        except safetensors.SafetensorError as error:
            raise ValueError(f"{path} is not a whole safetensors file: {summary(error)}") from None
        for key, tensor in tensors:
            if dtype := _STORED_TYPES.get(tensor["dtype"]):
                weights[key] = widened(np.frombuffer(tensor["data"], dtype)).reshape(tensor["shape"])
    return weights


class _Graph:
    """Collects nodes. Each method returns the name of the value that it made."""

    def __init__(self, weights: Mapping[str, Array], name: str) -> None:
        self.onnx = require("onnx", "classify", "converting a ResNet")
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self.unused = dict(weights)
        self._name = name

    def weight(self, key: str) -> Array:
        if key not in self.unused:
            raise ValueError(f"{self._name}: the weights lack {key}, which its config.json calls for")
        return self.unused.pop(key).astype(np.float64)

    def node(self, operator: str, *inputs: str | Array, output: str | None = None, **attributes: Any) -> str:
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        output = output or f"{operator}_{len(self.nodes)}"
        self.nodes.append(self.onnx.helper.make_node(operator, names, [output], **attributes))
        return output

    def convolution(self, source: str, prefix: str, stride: int) -> str:
        """A convolution with the batch normalisation after it folded in."""
        kernel = self.weight(f"{prefix}.convolution.weight")
        gain, shift, mean, variance = (
            self.weight(f"{prefix}.normalization.{part}") for part in ("weight", "bias", "running_mean", "running_var")
        )
        factor = gain / np.sqrt(variance + _BATCH_NORM_EPSILON)
        folded = kernel * factor[:, None, None, None], shift - mean * factor
        return self.node("Conv", source, *folded, strides=[stride] * 2, pads=[kernel.shape[-1] // 2] * 4)

    def _constant(self, values: Array) -> str:
        name = f"weight_{len(self.constants)}"
        self.constants.append(self.onnx.numpy_helper.from_array(values.astype(np.float32), name))
        return name


def _residual_block(graph: _Graph, source: str, prefix: str, stride: int, shape: Mapping[str, Any]) -> str:
    if shape["layer_type"] == "basic":
        strides = [stride, 1]
    else:
        strides = [stride, 1, 1] if shape["downsample_in_bottleneck"] else [1, stride, 1]
    value = graph.convolution(source, f"{prefix}.layer.0", strides[0])
    for position in range(1, len(strides)):
        value = graph.convolution(graph.node("Relu", value), f"{prefix}.layer.{position}", strides[position])
    if stride != 1 or f"{prefix}.shortcut.convolution.weight" in graph.unused:
        source = graph.convolution(source, f"{prefix}.shortcut", stride)
    return graph.node("Relu", graph.node("Add", value, source))


def _build(shape: Mapping[str, Any], weights: Mapping[str, Array], name: str) -> bytes:
    graph = _Graph(weights, name)
    stem = "resnet.embedder.embedder"
    value = graph.node("Relu", graph.convolution("pixel_values", stem, 2))
    value = graph.node("MaxPool", value, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for stage, depth in enumerate(shape["depths"]):
        for block in range(depth):
            stride = 2 if block == 0 and (stage > 0 or shape["downsample_in_first_stage"]) else 1
            value = _residual_block(graph, value, f"resnet.encoder.stages.{stage}.layers.{block}", stride, shape)
    # As a convolution, the last layer gives the same bits at any batch size; a matrix product does not.
    head, bias = graph.weight("classifier.1.weight"), graph.weight("classifier.1.bias")
    value = graph.node("Conv", graph.node("GlobalAveragePool", value), head[:, :, None, None], bias)
    graph.node("Flatten", value, output="logits")
    if graph.unused:
        raise ValueError(f"{name}: the weights hold {min(graph.unused)}, which its config.json has no place for")

    helper, floats = graph.onnx.helper, graph.onnx.TensorProto.FLOAT
    channels = weights[f"{stem}.convolution.weight"].shape[1]
    images = helper.make_tensor_value_info("pixel_values", floats, ["batch", channels, "height", "width"])
    logits = helper.make_tensor_value_info("logits", floats, ["batch", len(bias)])
    body = helper.make_graph(graph.nodes, "resnet", [images], [logits], graph.constants)
    model = helper.make_model(body, opset_imports=[helper.make_opsetid("", _OPSET)], ir_version=_IR_VERSION)
    return bytes(model.SerializeToString())
