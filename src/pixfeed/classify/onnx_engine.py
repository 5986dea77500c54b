"""ONNX models, on ONNX Runtime."""

import math
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from pixfeed._util import checks
from pixfeed._util.checks import Array
from pixfeed._util.extras import require
from pixfeed.classify.engine import InputForm, UnloadableError, not_a_classifier, shape_text, summary

_CPU = "CPUExecutionProvider"
_INPUT_TYPES = {
    "tensor(float)": "float32",
    "tensor(float16)": "float16",
    "tensor(double)": "float64",
    "tensor(uint8)": "uint8",
}
_SCORE_TYPES = (*_INPUT_TYPES, "tensor(int8)")
_SCORE_NAME = re.compile("logit|prob|softmax|prediction", re.IGNORECASE)
_GPU_HINT = ". For NVIDIA GPUs: pip uninstall onnxruntime onnxruntime-gpu, then pip install onnxruntime-gpu"
_FATAL_ONLY = 4  # the runtime's errors arrive as exceptions; it need not print them too

Provider = str | tuple[str, dict[str, Any]]


class OnnxEngine:
    """`model` is a file, or the bytes of one. `external` holds its external data, by name."""

    def __init__(
        self,
        model: Path | bytes,
        external: Mapping[str, Path] | None = None,
        *,
        name: str,
        providers: Sequence[Provider] | None,
        threads: int,
        output: str | None,
    ) -> None:
        self._name = name
        self._session, self._external_data = _open_session(model, external or {}, name, providers, threads)
        image = _image_input(self._session.get_inputs(), name)
        scores = _scores_output(self._session.get_outputs(), name, output)
        self._input_name, self._output_name = image.name, scores.name
        self.input, self._absent_axis = _input_form(image, name)
        self.classes = _class_count(scores, name)
        provider = self._session.get_providers()[0]
        self.runtime = f"ONNX Runtime, {provider}"
        self.accelerated = provider != _CPU

    def run(self, images: Array) -> Array:
        tensor = images if self._absent_axis is None else images.squeeze(self._absent_axis)
        try:
            outputs: Array = self._session.run([self._output_name], {self._input_name: tensor})[0]
        except Exception as error:  # the runtime's errors have no base class of their own
            hint = "; some models need a batch size of 1" if len(images) > 1 and self.input.batch is None else ""
            raise ValueError(f"{self._name} failed on {checks.shown(tensor)}: {summary(error)}{hint}") from error
        return outputs


def _open_session(
    model: Path | bytes, external: Mapping[str, Path], name: str, providers: Sequence[Provider] | None, threads: int
) -> tuple[Any, list[Array]]:
    # Official builds of the runtime report usage to their vendor unless told otherwise before they load.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    runtime = require("onnxruntime", "classify", "running an ONNX model")
    chosen = _checked_providers(providers, runtime.get_available_providers())
    options = runtime.SessionOptions()
    options.log_severity_level = _FATAL_ONLY
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.force_spinning_stop", "1")  # between runs, the cores go to decoding
    try:
        buffers = _add_external_data(options, external)
        session = runtime.InferenceSession(
            model if isinstance(model, bytes) else os.fspath(model), options, providers=chosen, enable_fallback=False
        )
    except Exception as error:
        raise UnloadableError(f"{name} cannot be loaded as an ONNX model: {summary(error)}") from error
    if chosen[0][0] not in session.get_providers():
        raise ValueError(f"{chosen[0][0]} is installed but did not start; check its drivers and libraries")
    return session, buffers


def _checked_providers(providers: Sequence[Provider] | None, available: list[str]) -> list[tuple[str, dict[str, Any]]]:
    """Full names with their options. "cuda" stands for "CUDAExecutionProvider"."""
    if providers is None:
        return [(_CPU, {})]
    if isinstance(providers, str):
        providers = [providers]
    if not isinstance(providers, list | tuple) or not providers:
        raise ValueError(f"providers must be a list of execution providers, got {checks.shown(providers)}")
    full_names = {name.lower().removesuffix("executionprovider"): name for name in available}
    chosen = []
    for provider in providers:
        pair: object = (provider, {}) if isinstance(provider, str) else provider
        name, options = checks.items("each of providers", pair, 2, "a name or (name, options)")
        full_name = full_names.get(str(name).lower().removesuffix("executionprovider"))
        if full_name is None:
            hint = _GPU_HINT if re.match("cuda|tensorrt", str(name), re.IGNORECASE) else ""
            raise ValueError(f"providers must be among this ONNX Runtime's {', '.join(available)}; got {name!r}{hint}")
        chosen.append((full_name, options))
    return chosen


def _listed(tensors: Sequence[Any]) -> str:
    return ", ".join(f"{tensor.name} {shape_text(tensor.shape)}" for tensor in tensors)


def _fixed_sides(tensor: Any) -> list[int | None]:
    return [side if isinstance(side, int) and side > 0 else None for side in tensor.shape]


def _image_input(inputs: Sequence[Any], name: str) -> Any:
    if len(inputs) != 1:
        raise not_a_classifier(name, f"it takes {len(inputs)} inputs instead of one image: {_listed(inputs)}")
    if inputs[0].type not in _INPUT_TYPES:
        raise not_a_classifier(name, f"its input {_listed(inputs)} is a {inputs[0].type}, not float or uint8")
    return inputs[0]


def _input_form(image: Any, name: str) -> tuple[InputForm, int | None]:
    """The form, and which axis of a four-dimensional batch the model does without."""
    sides, absent_axis = _fixed_sides(image), None
    if len(sides) == 3 and 3 in (sides[0], sides[2]):
        sides, absent_axis = [1, *sides], 0
    elif len(sides) == 3 and sides[1] is not None and sides[1] == sides[2]:
        # Only a square passes for a grey image: sequences and spectrograms have three axes too.
        sides, absent_axis = [*sides, 1], 3
    if not sides:  # the model does not declare a shape
        return InputForm(_INPUT_TYPES[image.type]), None
    if len(sides) != 4:
        raise not_a_classifier(name, f"its input {_listed([image])} is not a batch of images, NCHW or NHWC")
    if math.prod(side or 1 for side in sides) > 3 * checks.MAX_PIXELS:
        raise ValueError(f"{name}: the input {_listed([image])} is past the limit of {checks.MAX_PIXELS} pixels")

    dtype, (batch, first, middle, last) = _INPUT_TYPES[image.type], sides
    named_channels = ["channel" in str(side).lower() for side in image.shape]
    if first == 3 or (first == 1 and last != 3) or named_channels[1]:
        return InputForm(dtype, "CHW", first, middle, last, batch), absent_axis
    if last in (1, 3) or named_channels[-1]:
        return InputForm(dtype, "HWC", last, first, middle, batch), absent_axis
    if first is None and last is None:
        return InputForm(dtype, batch=batch), absent_axis
    if first is None and middle is not None:
        return InputForm(dtype, "CHW", None, middle, last, batch), absent_axis
    if last is None and middle is not None:
        return InputForm(dtype, "HWC", None, first, middle, batch), absent_axis
    raise not_a_classifier(name, f"its input {_listed([image])} has neither 1 nor 3 channels")


def _scores_output(outputs: Sequence[Any], name: str, wanted: str | None) -> Any:
    if wanted is not None:
        names = [output.name for output in outputs]
        return outputs[names.index(checks.choice("output_name", wanted, names))]
    if len(outputs) == 1:
        return outputs[0]
    named = [output for output in outputs if _SCORE_NAME.search(output.name)]
    if not named or any("box" in output.name.lower() for output in outputs):
        raise not_a_classifier(
            name, f"it has the outputs {_listed(outputs)}; if one holds class scores, give it as the output name"
        )
    return min(named, key=lambda output: (len(output.name), output.name))  # "logits" before "aux_logits"


def _class_count(scores: Any, name: str) -> int | None:
    sides = _fixed_sides(scores)[1:]
    if scores.type not in _SCORE_TYPES:
        raise not_a_classifier(name, f"its output {_listed([scores])} is a {scores.type}, not scores")
    if sum(side not in (None, 1) for side in sides) > 1:
        raise not_a_classifier(name, f"its output {_listed([scores])} is not one score for each class")
    return math.prod(filter(None, sides)) if sides and None not in sides else None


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


def _add_external_data(options: Any, files: Mapping[str, Path]) -> list[Array]:
    """Hands the files to a session's options. The result must be kept as long as the session.

    ONNX Runtime refuses links that lead out of the model's folder, as those of the hub's shared blob store do.
    Versions that lack the method below follow links.
    """
    if not files or not hasattr(options, "add_external_initializers_from_files_in_memory"):
        return []
    buffers: list[Array] = [np.memmap(path, np.uint8, "c") for path in files.values()]
    options.add_external_initializers_from_files_in_memory(list(files), buffers, list(map(len, buffers)))
    return buffers
