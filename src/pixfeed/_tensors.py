"""Hands arrays to torch, and to a device. torch is imported only when one of these is made."""

import sys
import threading
from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np

from pixfeed import _checks
from pixfeed._checks import Array
from pixfeed._extras import require

Allocate = Callable[[tuple[int, ...], np.dtype[Any]], Array]


class _Recycler:
    """Hands a batch out again once nothing else refers to it. Fresh pages cost a fifth of a cached image's time.

    Views, tensors and buffers all hold a reference to the array whose memory they share.
    """

    def __init__(self) -> None:
        self._recent: deque[Array] = deque(maxlen=6)  # those being filled, the caller's, and the one before it
        self._lock = threading.Lock()

    def __call__(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
        with self._lock:
            array = self._take_unshared()
            if array is None or (array.shape, array.dtype) != (shape, dtype) or not array.flags.carray:
                array = np.empty(shape, dtype)
            self._recent.append(array)
            return array

    def _take_unshared(self) -> Array | None:
        unshared = _references(deque([np.empty(0)]), 0)  # the count differs between versions of Python
        for place in range(len(self._recent)):
            if _references(self._recent, place) == unshared:
                array = self._recent[place]
                del self._recent[place]
                return array
        return None


def _references(arrays: deque[Array], place: int) -> int:
    return sys.getrefcount(arrays[place])


class Output:
    """Where a batch is written, and what its user receives: here, the arrays themselves."""

    def allocator(self) -> Allocate:
        """For one pass. Its threads call it."""
        return _Recycler()

    def deliver(self, images: Array, labels: Array | list[Any]) -> tuple[Any, Any]:
        return images, labels


class TorchOutput(Output):
    """Tensors that share the arrays' memory."""

    def __init__(self) -> None:
        self._torch = require("torch", "torch", "A loader that gives tensors")

    def deliver(self, images: Array, labels: Array | list[Any]) -> tuple[Any, Any]:
        return self._torch.from_numpy(images), labels if isinstance(labels, list) else self._torch.from_numpy(labels)


class DeviceOutput(TorchOutput):
    """Tensors on a device. With a `table` of (channels, 256) values, uint8 is sent and looked up there.

    A look-up, unlike arithmetic on the device, gives exactly the values that the CPU would.
    """

    def __init__(self, device: Any, table: Array | None, channel_axis: int) -> None:
        super().__init__()
        self._device = device
        self._table = self._offsets = None
        if table is not None:
            self._table = self._torch.tensor(table.ravel(), device=device)
            offsets = self._torch.arange(0, table.size, 256, dtype=self._torch.int32, device=device)
            self._offsets = offsets.view([-1 if axis == channel_axis else 1 for axis in range(4)])

    def deliver(self, images: Array, labels: Array | list[Any]) -> tuple[Any, Any]:
        batch = self._send(images)
        if self._table is not None and images.dtype == np.uint8:
            batch = self._table.index_select(0, (batch + self._offsets).view(-1)).view(batch.shape)
        return batch, labels if isinstance(labels, list) else self._send(labels)

    def _send(self, array: Array) -> Any:
        return self._torch.from_numpy(array).to(self._device)


class CudaOutput(DeviceOutput):
    """Copies from pinned memory on a side stream, so that a batch arrives while the one before is still in use."""

    def __init__(self, device: Any, table: Array | None, channel_axis: int) -> None:
        super().__init__(device, table, channel_axis)
        self._stream = self._torch.cuda.Stream(device)
        self._stream.wait_stream(self._torch.cuda.current_stream(device))  # which made the table

    def allocator(self) -> Allocate:
        return self._pinned

    def _pinned(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
        torch = self._torch
        # A new thread starts on GPU 0, where pinning would open a context for every rank.
        with torch.cuda.device(self._device):
            pinned: Array = torch.empty(shape, dtype=getattr(torch, dtype.name), pin_memory=True).numpy()
        return pinned

    def deliver(self, images: Array, labels: Array | list[Any]) -> tuple[Any, Any]:
        cuda = self._torch.cuda
        with cuda.stream(self._stream):
            batch = super().deliver(images, labels)
        user_stream = cuda.current_stream(self._device)
        user_stream.wait_stream(self._stream)
        for tensor in batch:
            if not isinstance(tensor, list):
                # Or the side stream could reuse its memory while the user's kernels still read it.
                tensor.record_stream(user_stream)
        return batch

    def _send(self, array: Array) -> Any:
        # Copying from the pinned tensor itself makes torch keep its memory until the copy is done.
        torch = self._torch
        host = array.base if isinstance(array.base, torch.Tensor) else torch.from_numpy(array).pin_memory()
        return host.to(self._device, non_blocking=True)


def resolve_device(device: Any) -> Any:
    """The checked torch.device. Plain "cuda" is the GPU that is current now."""
    torch = require("torch", "torch", "device=")
    try:
        resolved = torch.device(device)
    except (RuntimeError, TypeError):
        raise ValueError(f"device must be a torch device such as 'cuda', got {_checks.shown(device)}") from None
    if resolved.type != "cuda":
        return resolved
    if (resolved.index or 0) >= (count := torch.cuda.device_count()):
        raise ValueError(f"device is {_checks.shown(device)}, but torch sees {count} CUDA devices")
    return torch.device("cuda", torch.cuda.current_device()) if resolved.index is None else resolved


def device_output(device: Any, table: Array | None, channel_axis: int) -> DeviceOutput:
    return (CudaOutput if device.type == "cuda" else DeviceOutput)(device, table, channel_axis)
