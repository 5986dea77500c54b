"""PyTorch modules as engines."""

import contextlib
import copy
import itertools
import threading
from collections.abc import Iterator, Mapping
from typing import Any

from pixfeed._util import checks
from pixfeed._util.checks import Array
from pixfeed._util.extras import require
from pixfeed.classify.engine import InputForm, not_a_classifier, summary


def torch_device(device: object, name: str) -> Any:
    """The checked value of a `device` argument."""
    torch = require("torch", "torch", f"running {name}")
    try:
        return torch.empty(0, device=device).device
    except (RuntimeError, AssertionError, ImportError, TypeError) as error:  # a build without CUDA asserts
        raise ValueError(f"device must be one that PyTorch can use here, got {device!r}: {summary(error)}") from None


class TorchEngine:
    """Leaves the module as it found it: one that lives on another device is copied, and its mode is put back."""

    def __init__(self, module: Any, name: str, *, device: object, threads: int | None) -> None:
        self._torch = torch = require("torch", "torch", "running a PyTorch model")
        self._name, self._threads, self._lock = name, threads, threading.Lock()
        tensors = list(itertools.chain(module.parameters(), module.buffers()))
        home = tensors[0].device if tensors else torch.device("cpu")
        self._device = home if device is None else torch_device(device, name)
        self._module = module if self._device == home else copy.deepcopy(module).to(self._device)
        self._dtype = next((tensor.dtype for tensor in tensors if tensor.is_floating_point()), torch.float32)

        first_layer = next((layer for layer in module.modules() if list(layer.parameters(recurse=False))), None)
        channels = first_layer.in_channels if isinstance(first_layer, torch.nn.Conv2d) else None
        dtype = {torch.float16: "float16", torch.float64: "float64"}.get(self._dtype, "float32")
        self.input = InputForm(dtype, channels=channels if channels in (1, 3) else None)
        self.classes: int | None = None
        self.runtime = f"PyTorch, {self._device}"
        self.accelerated = self._device.type != "cpu"

    def run(self, images: Array) -> Array:
        torch = self._torch
        with self._lock, self._evaluating(), torch.inference_mode():
            try:
                output = self._module(torch.from_numpy(images).to(self._device, self._dtype))
            except (RuntimeError, AssertionError, TypeError, ValueError, IndexError) as error:
                raise ValueError(f"{self._name} failed on {checks.shown(images)}: {summary(error)}") from error
            if isinstance(output, Mapping) and "logits" in output:
                output = output["logits"]
            elif isinstance(output, tuple | list) and len(output) == 1:
                output = output[0]
            if not (isinstance(output, torch.Tensor) and output.is_floating_point()):
                kind = f"{output.dtype} tensor" if isinstance(output, torch.Tensor) else type(output).__name__
                raise not_a_classifier(self._name, f"it returns a {kind}, not a tensor of scores")
            scores: Array = (output.float() if output.dtype == torch.bfloat16 else output).cpu().numpy()
            return scores

    @contextlib.contextmanager
    def _evaluating(self) -> Iterator[None]:
        modes = [(layer, layer.training) for layer in self._module.modules()]
        threads_before = self._torch.get_num_threads()
        try:
            if any(training for _, training in modes):
                self._module.eval()
            if self._threads not in (None, threads_before):
                self._torch.set_num_threads(self._threads)
            yield
        finally:
            if self._threads not in (None, threads_before):
                self._torch.set_num_threads(threads_before)
            for layer, training in modes:
                if layer.training != training:
                    layer.training = training
