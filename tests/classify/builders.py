"""Tiny models and pictures for the tests of the classifier."""

import json

import numpy as np
import onnx
from onnx import helper, numpy_helper

from tests.support import encode, textured

CLASSES = 7


def save_graph(path, nodes, inputs, outputs, constants=None, **options):
    """`inputs` and `outputs` map each name to (dtype, shape)."""

    def described(tensors):
        return [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape)
            for name, (dtype, shape) in tensors.items()
        ]

    weights = [numpy_helper.from_array(np.asarray(value), name) for name, value in (constants or {}).items()]
    graph = helper.make_graph(nodes, "test", described(inputs), described(outputs), weights)
    path.parent.mkdir(parents=True, exist_ok=True)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), path, **options)
    return path


def linear_weights(values, classes=CLASSES):
    """Every input value has its own weight, so any mistake of layout, size or channel order shows."""
    return (np.random.default_rng(values).normal(size=(values, classes)) / np.sqrt(values)).astype(np.float32)


def linear_logits(tensor, classes=CLASSES):
    return tensor.astype(np.float64).ravel() @ linear_weights(tensor.size, classes)


def linear_model(path, shape=("batch", 3, 16, 16), dtype="float32", *, last="Identity", classes=CLASSES, **options):
    """Computes `linear_logits`, then the operator `last`."""
    values = int(np.prod([side for side in shape[-3:] if isinstance(side, int)]))
    nodes = [
        helper.make_node("Cast", ["image"], ["floats"], to=onnx.TensorProto.FLOAT),
        helper.make_node("Reshape", ["floats", "rows"], ["flat"]),
        helper.make_node("MatMul", ["flat", "weights"], ["product"]),
        helper.make_node(last, ["product"], ["out"]),
    ]
    constants = {"rows": np.array([-1, values]), "weights": linear_weights(values, classes)}
    return save_graph(
        path, nodes, {"image": (dtype, shape)}, {"out": ("float32", [None, classes])}, constants, **options
    )


def colour_model(path, shape=("batch", 3, "height", "width"), *, last="Identity"):
    """Its three outputs are the means of the channels, so the reddest picture is class 0."""
    nodes = [
        helper.make_node("ReduceMean", ["image"], ["means"], axes=[2, 3], keepdims=0),
        helper.make_node(last, ["means"], ["out"]),
    ]
    return save_graph(path, nodes, {"image": ("float32", shape)}, {"out": ("float32", [None, 3])})


def resnet_folder(folder, *, seed=0, **config):
    """A one-block transformers ResNet, written without transformers."""
    from safetensors.numpy import save_file

    rng = np.random.default_rng(seed)
    weights = {"classifier.1.weight": rng.normal(size=(CLASSES, 4)), "classifier.1.bias": rng.normal(size=CLASSES)}
    block = "resnet.encoder.stages.0.layers.0.layer"
    kernels = {"resnet.embedder.embedder": (4, 3, 7, 7), f"{block}.0": (4, 4, 3, 3), f"{block}.1": (4, 4, 3, 3)}
    for prefix, shape in kernels.items():
        weights[f"{prefix}.convolution.weight"] = rng.normal(size=shape) / 10
        for part in "weight", "bias", "running_mean", "running_var":
            weights[f"{prefix}.normalization.{part}"] = rng.uniform(0.5, 1, 4)
    folder.mkdir(exist_ok=True)
    save_file({key: value.astype(np.float32) for key, value in weights.items()}, folder / "model.safetensors")
    settings = {"model_type": "resnet", "depths": [1], "layer_type": "basic", "id2label": dict(enumerate("abcdefg"))}
    (folder / "config.json").write_text(json.dumps(settings | config))
    processor = {"image_processor_type": "ConvNextImageProcessor", "size": {"shortest_edge": 32}}
    (folder / "preprocessor_config.json").write_text(json.dumps(processor))
    return folder


def save_pictures(folder, count):
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{number:04}.png" for number in range(count)]
    for number, path in enumerate(paths):
        path.write_bytes(encode(textured(30 + number % 7, 44 - number % 5, seed=number)))
    return paths


def tinted(channel):
    picture = textured(40, 40) // 4
    picture[:, :, channel] += 180
    return picture


def softmax(logits):
    powers = np.exp(logits - logits.max())
    return powers / powers.sum()


def scores_by_index(predictions):
    return np.array([prediction.score for prediction in sorted(predictions, key=lambda each: each.index)])
