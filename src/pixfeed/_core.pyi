from collections.abc import Callable, Sequence
import enum
from typing import Annotated, Any, overload

import numpy
from numpy.typing import NDArray


def supported_isas() -> list[str]: ...

def active_isa() -> str: ...

def force_isa(name: str) -> None: ...

class Form(enum.Enum):
    grey = 0

    rgb = 1

    bgr = 2

    rgba = 3

    samples = 4

    indices = 5

class CodecFile:
    @property
    def container(self) -> str: ...

    @property
    def height(self) -> int: ...

    @property
    def width(self) -> int: ...

    @property
    def channels(self) -> int: ...

    @property
    def orientation(self) -> int: ...

    @property
    def reducible(self) -> bool: ...

    @property
    def transparent(self) -> bool: ...

    @property
    def deep(self) -> bool: ...

    @property
    def has_profile(self) -> bool: ...

    def pixel_bytes(self, form: Form) -> int: ...

    def decode_into(self, out: Annotated[NDArray, dict(shape=(None, None, None), order='C', device='cpu')], form: Form, reduce: int) -> bool: ...

def open_codec(data: bytes) -> CodecFile | None: ...

class Dtype(enum.Enum):
    uint8 = 0

    uint16 = 1

    int16 = 2

    float16 = 3

    bfloat16 = 4

    float32 = 5

    float64 = 6

class Sampling(enum.Enum):
    pillow_nearest = 1

    pillow_nearest_16bit = 2

    torch_nearest = 4

    torch_nearest_exact = 5

    opencv_nearest = 9

    hasktorch_nearest = 22

class PastWorkLimit(OverflowError):
    pass

class Unsuitable(ValueError):
    pass

class PastLimit(OverflowError):
    pass

class Plan:
    @property
    def size(self) -> tuple[int, int]: ...

    @property
    def channels(self) -> int: ...

    @property
    def dtype(self) -> Dtype: ...

    @property
    def reduce(self) -> int: ...

    @property
    def operation_count(self) -> int: ...

    @property
    def moves(self) -> list[tuple[Any, ...]]: ...

    def run(self, source: object, canvas: object) -> None:
        """Both are (height, width, channels), with any strides."""

class Program:
    def __init__(self, settings: dict[str, Any]) -> None: ...

    def calls(self, size: tuple[int, int], channels: int, key: str) -> list[tuple[str, list[tuple[str, bool | int | float | str | list[int] | list[float]]]]]: ...

    def plans(self, size: tuple[int, int], channels: int, dtype: Dtype, key: str = '0,0,0', shrinkable: int = 0) -> list[Plan]: ...

def picks(sampling: Sampling, length: int, extent: float, resized: int, first: int, count: int) -> list[int]:
    """The source pixel that a nearest rule takes for each output."""

def centre_offset(length: int, wanted: int, rounding: str) -> int: ...

def letterbox_size(source: tuple[int, int], target: tuple[int, int], upscale: bool) -> tuple[int, int]: ...

class CropRules:
    def __init__(self, like_torch: bool, nearest: bool, clamp: bool, fill: float) -> None: ...

@overload
def crop_and_resize(images: Annotated[NDArray[numpy.float32], dict(shape=(None, None, None, None, None), order='C', device='cpu', writable=False)], boxes: Annotated[NDArray[numpy.float32], dict(shape=(None, 4), order='C', device='cpu', writable=False)], box_indices: Annotated[NDArray[numpy.int64], dict(shape=(None,), order='C', device='cpu', writable=False)], rules: CropRules, threads: int, out: Annotated[NDArray[numpy.float32], dict(shape=(None, None, None, None, None), order='C', device='cpu')]) -> None: ...

@overload
def crop_and_resize(images: Annotated[NDArray[numpy.uint8], dict(shape=(None, None, None, None, None), order='C', device='cpu', writable=False)], boxes: Annotated[NDArray[numpy.float32], dict(shape=(None, 4), order='C', device='cpu', writable=False)], box_indices: Annotated[NDArray[numpy.int64], dict(shape=(None,), order='C', device='cpu', writable=False)], rules: CropRules, threads: int, out: Annotated[NDArray[numpy.float32], dict(shape=(None, None, None, None, None), order='C', device='cpu')]) -> None: ...

@overload
def crop_and_resize(images: Annotated[NDArray[numpy.float64], dict(shape=(None, None, None, None, None), order='C', device='cpu', writable=False)], boxes: Annotated[NDArray[numpy.float32], dict(shape=(None, 4), order='C', device='cpu', writable=False)], box_indices: Annotated[NDArray[numpy.int64], dict(shape=(None,), order='C', device='cpu', writable=False)], rules: CropRules, threads: int, out: Annotated[NDArray[numpy.float32], dict(shape=(None, None, None, None, None), order='C', device='cpu')]) -> None: ...

@overload
def crop_and_resize(images: Annotated[NDArray[numpy.float64], dict(shape=(None, None, None, None, None), order='C', device='cpu', writable=False)], boxes: Annotated[NDArray[numpy.float64], dict(shape=(None, 4), order='C', device='cpu', writable=False)], box_indices: Annotated[NDArray[numpy.int64], dict(shape=(None,), order='C', device='cpu', writable=False)], rules: CropRules, threads: int, out: Annotated[NDArray[numpy.float64], dict(shape=(None, None, None, None, None), order='C', device='cpu')]) -> None: ...

@overload
def crop_box_gradient(grad: Annotated[NDArray[numpy.float32], dict(shape=(None, None, None, None, None), order='C', device='cpu', writable=False)], images: Annotated[NDArray[numpy.float32], dict(shape=(None, None, None, None, None), order='C', device='cpu', writable=False)], boxes: Annotated[NDArray[numpy.float32], dict(shape=(None, 4), order='C', device='cpu', writable=False)], box_indices: Annotated[NDArray[numpy.int64], dict(shape=(None,), order='C', device='cpu', writable=False)], rules: CropRules, threads: int, out: Annotated[NDArray[numpy.float32], dict(shape=(None, 4), order='C', device='cpu')]) -> None: ...

@overload
def crop_box_gradient(grad: Annotated[NDArray[numpy.float32], dict(shape=(None, None, None, None, None), order='C', device='cpu', writable=False)], images: Annotated[NDArray[numpy.uint8], dict(shape=(None, None, None, None, None), order='C', device='cpu', writable=False)], boxes: Annotated[NDArray[numpy.float32], dict(shape=(None, 4), order='C', device='cpu', writable=False)], box_indices: Annotated[NDArray[numpy.int64], dict(shape=(None,), order='C', device='cpu', writable=False)], rules: CropRules, threads: int, out: Annotated[NDArray[numpy.float32], dict(shape=(None, 4), order='C', device='cpu')]) -> None: ...

@overload
def crop_box_gradient(grad: Annotated[NDArray[numpy.float32], dict(shape=(None, None, None, None, None), order='C', device='cpu', writable=False)], images: Annotated[NDArray[numpy.float64], dict(shape=(None, None, None, None, None), order='C', device='cpu', writable=False)], boxes: Annotated[NDArray[numpy.float32], dict(shape=(None, 4), order='C', device='cpu', writable=False)], box_indices: Annotated[NDArray[numpy.int64], dict(shape=(None,), order='C', device='cpu', writable=False)], rules: CropRules, threads: int, out: Annotated[NDArray[numpy.float32], dict(shape=(None, 4), order='C', device='cpu')]) -> None: ...

@overload
def crop_box_gradient(grad: Annotated[NDArray[numpy.float64], dict(shape=(None, None, None, None, None), order='C', device='cpu', writable=False)], images: Annotated[NDArray[numpy.float64], dict(shape=(None, None, None, None, None), order='C', device='cpu', writable=False)], boxes: Annotated[NDArray[numpy.float64], dict(shape=(None, 4), order='C', device='cpu', writable=False)], box_indices: Annotated[NDArray[numpy.int64], dict(shape=(None,), order='C', device='cpu', writable=False)], rules: CropRules, threads: int, out: Annotated[NDArray[numpy.float64], dict(shape=(None, 4), order='C', device='cpu')]) -> None: ...

@overload
def crop_image_gradient(grad: Annotated[NDArray[numpy.float32], dict(shape=(None, None, None, None, None), order='C', device='cpu', writable=False)], boxes: Annotated[NDArray[numpy.float32], dict(shape=(None, 4), order='C', device='cpu', writable=False)], box_indices: Annotated[NDArray[numpy.int64], dict(shape=(None,), order='C', device='cpu', writable=False)], rules: CropRules, threads: int, out: Annotated[NDArray[numpy.float32], dict(shape=(None, None, None, None, None), order='C', device='cpu')]) -> None: ...

@overload
def crop_image_gradient(grad: Annotated[NDArray[numpy.float64], dict(shape=(None, None, None, None, None), order='C', device='cpu', writable=False)], boxes: Annotated[NDArray[numpy.float64], dict(shape=(None, 4), order='C', device='cpu', writable=False)], box_indices: Annotated[NDArray[numpy.int64], dict(shape=(None,), order='C', device='cpu', writable=False)], rules: CropRules, threads: int, out: Annotated[NDArray[numpy.float64], dict(shape=(None, None, None, None, None), order='C', device='cpu')]) -> None: ...

def list_folder(path: bytes) -> tuple[bytes, bytes]:
    """
    The sorted names of a folder's plain files, and the names of all else. Each ends in a zero byte.
    """

class SourceReader:
    """Which sources the engine reads by itself, and how."""

    def __init__(self, *, channels: int, orient: bool, composites: bool, applies_profile: bool, jpeg: bool, png: bool, max_pixels: int, arrays: bool, bgr: bool, channels_first: bool, array_type: type, range_type: type, decoded_type: type, path_type: type) -> None: ...

class Need(enum.Enum):
    fetch = 2

    load = 3

    decode = 4

    apply = 5

    report = 6

    follow = 7

    output = 8

    finish = 9

class Layout(enum.Enum):
    stacked = 0

    padded = 1

    separate = 2

class Pool:
    def __init__(self) -> None: ...

    def work(self, until: Batch | None = None) -> tuple[int, Need, int] | None:
        """Runs jobs until one needs Python: (batch id, need, row)."""

    def close(self) -> None: ...

class Batch:
    def __init__(self, pool: Pool, reader: SourceReader, programs: Sequence[Program], sources: list[Any], key: str, numbers: Sequence[int] | None, layout: Layout, finish: bool) -> None: ...

    def start(self, id: int) -> None: ...

    def wait(self) -> bool:
        """Whether it was done or cancelled within a moment."""

    def is_done(self) -> bool: ...

    def outcome(self) -> tuple[int, bool]:
        """The last row that matters, and whether every row lies in the outputs."""

    def set_programs(self, row: int, programs: Sequence[Program], destinations: Sequence[object] | None = None) -> None: ...

    def set_outputs(self, arrays: Sequence[object], guess: bool) -> None: ...

    def wanted_forms(self) -> list[tuple[tuple[int, int], int, Dtype]]: ...

    def take_another(self, need: Need) -> int | None: ...

    def set_target(self, row: int, boxes: Sequence[Sequence[float]]) -> None:
        """The row will end with a follow task."""

    def set_followed(self, row: int) -> None: ...

    def give(self, row: int, source: object | None, now: bool) -> bool:
        """
        False if the engine cannot read the source. With `now` it runs at once, and the source is not kept.
        """

    def file_bytes(self, row: int) -> bytes | None:
        """What the engine read for this row, if it read a file."""

    def applies(self, row: int) -> list[tuple[int, int] | None]: ...

    def resume(self, row: int, applied: Sequence[object | None]) -> None: ...

    def take_pixels(self, row: int, result: int) -> NDArray[numpy.uint8]:
        """The bytes of a result that is not in the outputs."""

    def has_pixels(self, row: int, result: int) -> bool: ...

    def form(self, row: int, result: int) -> tuple[tuple[int, int], int, Dtype]: ...

    def source_size(self, row: int) -> tuple[int, int]: ...

    def moves(self, row: int, result: int) -> list[tuple[Any, ...]]: ...

    def raise_error(self, row: int) -> None: ...

    def fail(self, row: int, fatal: bool) -> None: ...

    def set_finished(self) -> None: ...

    def cancel(self) -> None: ...

def run_alone(reader: SourceReader, program: Program, source: object | None, key: str, allocate: Callable[[tuple[int, int], int, Dtype], Any]) -> tuple[bool, bytes | None]: ...

class Recycler:
    """
    Like numpy.empty. While it lives, it keeps the memory of a few freed arrays.
    """

    def __init__(self, most_spare: int) -> None: ...

    def __call__(self, shape: tuple[int, ...], dtype: Any, /) -> Any: ...

def mix_with_partners(batch: object, weights: object, boxes: object) -> None:
    """In place, on (images, planes, lines, samples). See csrc/mix/mix.h."""
