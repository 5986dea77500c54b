"""The memory that a loader's batches are written to, and how they reach its user: as arrays, tensors or on a device."""

import math
from typing import Any

import numpy as np

from pixfeed import _core
from pixfeed._util import checks, tensors
from pixfeed._util.checks import Array
from pixfeed._util.extras import require
from pixfeed.engine.compiled import Shape, ValueTable
from pixfeed.engine.samples import Allocate

_KEPT_BATCHES = 3  # for reuse, since fresh pages cost a fifth of a cached image's time
_KEPT_LASTING = 8  # batches of buckets or mosaics are large or of many sizes, and an epoch may have only a few


class Delivery:
    """Arrays, or tensors that share their memory."""

    def __init__(self, to: tensors.To) -> None:
        self._to = to
        self._lasting: Allocate | None = None

    def allocator(self, arrays_per_batch: int, *, lasting: bool = False) -> Allocate:
        """A pass's threads call it. Only a `lasting` one keeps its memory for the next pass."""
        if not lasting:
            return _core.Recycler(_KEPT_BATCHES * arrays_per_batch)
        self._lasting = self._lasting or _core.Recycler(_KEPT_LASTING * arrays_per_batch)
        return self._lasting

    def deliver(self, images: list[Array], tables: list[ValueTable | None], labels: Any) -> tuple[list[Any], Any]:
        """`tables` has, for each array, what is left to do to it if it is uint8."""
        return [self._send(each) for each in images], self._send_labels(labels)

    def _send_labels(self, labels: Any) -> Any:
        if isinstance(labels, dict):
            return {name: self._send_labels(each) for name, each in labels.items()}
        if type(labels) is tuple:
            return tuple(map(self._send_labels, labels))
        return self._send(labels) if isinstance(labels, np.ndarray) and labels.dtype.kind in "biufc" else labels

    def _send(self, array: Array) -> Any:
        return tensors.handed_over(array, self._to)


class DeviceDelivery(Delivery):
    """Tensors on a device. uint8 is sent and looked up there, which unlike arithmetic gives the CPU's exact values."""

    def __init__(self, device: Any) -> None:
        super().__init__("torch")
        self._torch, self._device = require("torch", "torch", "device="), device
        self._tables: dict[ValueTable, tuple[Any, Any]] = {}

    def deliver(self, images: list[Array], tables: list[ValueTable | None], labels: Any) -> tuple[list[Any], Any]:
        batches, labels = super().deliver(images, tables, labels)
        return list(map(self._looked_up, batches, tables)), labels

    def _send_labels(self, labels: Any) -> Any:
        if isinstance(labels, self._torch.Tensor) and labels.is_cpu:  # from a collate function
            return self._send(tensors.as_array("labels", labels))
        return super()._send_labels(labels)

    def _looked_up(self, batch: Any, table: ValueTable | None) -> Any:
        if table is None or batch.dtype != self._torch.uint8:
            return batch
        if table not in self._tables:
            self._tables[table] = self._send(table.values), self._send(table.offsets)
        values, offsets = self._tables[table]
        return values.index_select(0, (batch + offsets).view(-1)).view(batch.shape)

    def _send(self, array: Array) -> Any:
        return super()._send(array).to(self._device)


class CudaDelivery(DeviceDelivery):
    """Copies from pinned memory on a side stream, so that a batch arrives while the one before is still in use."""

    def __init__(self, device: Any) -> None:
        super().__init__(device)
        self._stream = self._torch.cuda.Stream(device)
        self._sent: list[Any] = []

    def allocator(self, arrays_per_batch: int, *, lasting: bool = False) -> Allocate:
        return self._pinned

    def _pinned(self, shape: Shape, dtype: np.dtype[Any]) -> Array:
        torch = self._torch
        # A new thread starts on GPU 0, where pinning would open a context for every rank.
        with torch.cuda.device(self._device):
            memory = torch.empty(math.prod(shape) * dtype.itemsize, dtype=torch.uint8, pin_memory=True)
        pinned: Array = memory.numpy().view(dtype).reshape(shape)
        return pinned

    def deliver(self, images: list[Array], tables: list[ValueTable | None], labels: Any) -> tuple[list[Any], Any]:
        cuda = self._torch.cuda
        with cuda.stream(self._stream):
            batches, labels = super().deliver(images, tables, labels)
        user_stream = cuda.current_stream(self._device)
        user_stream.wait_stream(self._stream)
        for tensor in *batches, *self._sent:
            # Or the side stream could reuse its memory while the user's kernels still read it.
            tensor.record_stream(user_stream)
        self._sent.clear()
        return batches, labels

    def _send(self, array: Array) -> Any:
        host, owner = tensors.handed_over(array, "torch"), array.base
        while isinstance(owner, np.ndarray):
            owner = owner.base
        # Copying from the pinned tensor itself makes torch keep its memory until the copy is done.
        if isinstance(owner, self._torch.Tensor) and owner.is_pinned() and owner.shape == (array.nbytes,):
            host = owner.view(host.dtype).view(host.shape)
        else:
            host = self._torch.empty_like(host, pin_memory=True).copy_(host)
        self._sent.append(tensor := host.to(self._device, non_blocking=True))
        return tensor


def delivery_for(to: tensors.To, device: Any) -> Delivery:
    """Plain "cuda" is the GPU that is current now."""
    if device is None:
        return Delivery(to)
    torch = require("torch", "torch", "device=")
    try:
        resolved = torch.device(device)
    except (RuntimeError, TypeError):
        raise ValueError(f"device must be a torch device such as 'cuda', got {checks.shown(device)}") from None
    if resolved.type != "cuda":
        return DeviceDelivery(resolved)
    if (resolved.index or 0) >= (count := torch.cuda.device_count()):
        raise ValueError(f"device is {checks.shown(device)}, but torch sees {count} CUDA devices")
    return CudaDelivery(torch.device("cuda", torch.cuda.current_device()) if resolved.index is None else resolved)
