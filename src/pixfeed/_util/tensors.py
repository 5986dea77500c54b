"""Between NumPy's arrays and other libraries' tensors, sharing their memory. torch is imported only on request."""

import sys
from importlib import import_module
from typing import Any, Literal

import numpy as np

from pixfeed._util import checks
from pixfeed._util.checks import BFLOAT16 as BFLOAT16
from pixfeed._util.checks import Array
from pixfeed._util.extras import require

To = Literal["numpy", "torch"]


def dtype_name(dtype: np.dtype[Any]) -> str:
    return "bfloat16" if dtype == BFLOAT16 else dtype.name


def is_torch(value: Any) -> bool:
    return (torch := sys.modules.get("torch")) is not None and isinstance(value, torch.Tensor)


def as_array(name: str, value: Any) -> Any:
    """A tensor in the CPU's memory as an array. Anything but a tensor is returned as it is."""
    if isinstance(value, np.ndarray):
        return value.view(BFLOAT16) if value.dtype.kind == "V" and value.dtype.name == "bfloat16" else value
    if not hasattr(value, "__dlpack__") or not hasattr(value, "shape"):
        return value
    try:
        if not is_torch(value):
            return np.from_dlpack(value)
        torch = sys.modules["torch"]
        if value.dtype == torch.bfloat16:
            return value.detach().view(torch.int16).numpy().view(BFLOAT16)
        return value.detach().numpy()
    except (TypeError, RuntimeError, BufferError) as error:
        raise TypeError(f"{name} must be a dense tensor on the CPU, of a dtype that NumPy has ({error})") from None


def check_to(to: Any) -> None:
    """Fails now if the library that results will need is missing."""
    if to != "numpy":
        checks.choice("to", to, ("numpy", "torch"))
        require("torch", "torch", "to='torch'")


def handed_over(array: Array, to: To) -> Any:
    """The array as its user asked for it."""
    if to == "numpy":
        return array.view(numpy_bfloat16()) if array.dtype == BFLOAT16 else array
    torch = sys.modules["torch"]
    if array.dtype == BFLOAT16:
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(array)


def widened(array: Array) -> Array:
    """bfloat16 as float32. Any other array is returned as it is."""
    if array.dtype != BFLOAT16:
        return array
    return (array.view(np.uint16).astype(np.uint32) << 16).view(np.float32)


def numpy_bfloat16() -> Any:
    try:
        return import_module("ml_dtypes").bfloat16
    except ImportError:
        raise ImportError("NumPy has no bfloat16: pass to='torch', or install the ml_dtypes package") from None
