"""What a diagnosis is given: a tensor in some layout, and the ways in which a loader may have read the photo."""

import contextlib
import os
from typing import Any, NamedTuple, cast

import numpy as np

from pixfeed._util import checks
from pixfeed._util.checks import Array
from pixfeed._util.names import Layout, SourceChannels
from pixfeed.diagnosis.alignment import Photo
from pixfeed.errors import DecodeError
from pixfeed.io import info, read
from pixfeed.io.failures import MissingOptionError
from pixfeed.io.options import Background
from pixfeed.io.sources.source import SourceLike, resolve

MIN_SIDE = 8
MAX_TENSOR_PIXELS = 2**24


class Tensor:
    """One image's tensor. `values` is (height, width, channels) and at least float32."""

    def __init__(self, item: Array, layout: Layout) -> None:
        self.layout = layout
        self.dtype = item.dtype.newbyteorder("=")
        self.values: Array = np.array(self.channels_last(item), np.promote_types(self.dtype, np.float32), order="C")
        if bad := np.count_nonzero(~(np.abs(self.values) < 1e15)):
            raise ValueError(f"tensor must hold finite values below 1e15, got {bad} that are not, of {item.size}")

    def channels_last(self, array: Array) -> Array:
        return array.transpose(1, 2, 0) if self.layout == "CHW" else array


def tensor_batch(tensor: Any) -> tuple[Array, Layout]:
    """The tensor with exactly one batch axis, and the layout of its items."""
    array = given = _as_array(tensor)
    if array.dtype.kind not in "iuf":
        raise TypeError(f"tensor must hold integers or floats, got {checks.shown(array)}")
    while array.ndim > 4 and len(array) == 1:
        array = array[0]
    if array.ndim in (2, 3):
        array = array[(None,) * (4 - array.ndim)]
    if array.ndim == 4 and len(array):
        for layout, channels, size in (
            ("CHW", array.shape[1], array.shape[2:]),
            ("HWC", array.shape[3], array.shape[1:3]),
        ):
            if channels in (1, 3) and min(size) >= MIN_SIDE:
                if size[0] * size[1] > MAX_TENSOR_PIXELS:
                    raise ValueError(f"tensor must have at most {MAX_TENSOR_PIXELS} pixels, got {checks.shown(given)}")
                return array, cast(Layout, layout)
    raise ValueError(
        "tensor must be (H, W), (C, H, W) or (H, W, C), or a batch of the last two, with 1 or 3 channels "
        f"and at least {MIN_SIDE} pixels a side; got {checks.shown(given)}"
    )


def _as_array(tensor: Any) -> Array:
    if isinstance(tensor, str | os.PathLike):
        # A memory map cannot hold pickled objects, and allocates nothing on a header's word.
        try:
            return np.asarray(np.lib.format.open_memmap(tensor, "r"))
        except OSError as error:
            raise DecodeError(os.fsdecode(tensor), error.strerror or str(error)) from None
        except Exception as error:  # NumPy's header parser raises several kinds
            cause = f"not a complete .npy file of numbers ({error}); save the tensor with numpy.save"
            raise DecodeError(os.fsdecode(tensor), cause) from None
    if hasattr(tensor, "detach"):
        tensor = tensor.detach().cpu()
        tensor = tensor.float() if str(tensor.dtype).endswith("bfloat16") else tensor
    return np.asarray(tensor)


class Decoding(NamedTuple):
    """The options of `read` that change what a photo looks like."""

    orient: bool = True
    background: Background = "auto"


class Original:
    """The source under every decoding that gives different pixels."""

    def __init__(self, source: SourceLike, source_channels: SourceChannels, source_layout: Layout) -> None:
        content, name = resolved = resolve(source, source_layout)
        if isinstance(content, np.ndarray) and content.dtype != np.uint8:
            raise TypeError(f"source must be uint8 when it is an array, got {checks.shown(content)}")
        source = resolved._replace(content=content.read()) if hasattr(content, "read") else resolved
        self.source = source
        header = info(source)
        self.is_turned = header.orientation > 1
        self.is_transparent = "A" in header.pixel_format and bool(read(source, "RGBA")[:, :, 3].min() < 255)
        self.pixels = {}
        backgrounds: tuple[Background, ...] = (None, 255, 0) if self.is_transparent else ("auto",)
        for orient in (True, False)[: 1 + self.is_turned]:
            for background in backgrounds:
                # A background that loses the picture cannot have made the tensor.
                with contextlib.suppress(*[MissingOptionError] * self.is_transparent):
                    pixels = read(source, orient=orient, background=background, source_channels=source_channels)
                    self.pixels[Decoding(orient, background)] = pixels
        self.photos = {decoding: Photo(pixels) for decoding, pixels in self.pixels.items()}
        if all(photo.is_flat() for photo in self.photos.values()):
            raise ValueError(f"{name} is one flat colour, which says nothing about a pipeline; use a photo")
