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

    def shape(self, form: Form, reduce: int) -> tuple[int, int, int]:
        """Height, width, and the bytes in a pixel."""

    def decode_into(self, out: Annotated[NDArray, dict(shape=(None, None, None), order='C', device='cpu')], form: Form, reduce: int, background: Sequence[int] | None) -> bool: ...

class Reading:
    """The options of reading, as far as the native decoders follow them."""

    def __init__(self, *, channels: int, orient: bool, background: Sequence[int] | None, applies_profile: bool, containers: Sequence[str], max_pixels: int) -> None: ...

def open_codec(data: bytes) -> CodecFile | None: ...

def arrange(source: Annotated[NDArray[numpy.uint8], dict(shape=(None, None, None), device='cpu', writable=False)], channels: Sequence[int], background: Sequence[int] | None, out: Annotated[NDArray, dict(shape=(None, None, None), order='C', device='cpu')]) -> None: ...

def look_up(indices: Annotated[NDArray[numpy.uint8], dict(order='C', device='cpu', writable=False)], palette: Annotated[NDArray[numpy.uint8], dict(shape=(256, 4), order='C', device='cpu', writable=False)], out: Annotated[NDArray, dict(shape=(None, None, None), order='C', device='cpu')]) -> None: ...

class JpegDamage(enum.Enum):
    none = 0

    cut_short = 1

    bad_table = 2

    bad_code = 3

    bad_restart = 4

    zeroed = 5

    left_over = 6

def find_jpeg_damage(scans: Sequence[tuple[bytes, bytes, int]]) -> JpegDamage: ...

def filter_png_rows(rows: Annotated[NDArray[numpy.uint8], dict(shape=(None, None), order='C', device='cpu', writable=False)], step: int, out: Annotated[NDArray[numpy.uint8], dict(order='C', device='cpu')]) -> None: ...

def png_pixel_chunks(rows: Annotated[NDArray[numpy.uint8], dict(shape=(None, None), order='C', device='cpu', writable=False)], step: int) -> bytes: ...

FLAT_LEVELS: int = 2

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

    def calls(self, size: tuple[int, int], channels: int, key: tuple[int, int, int, int]) -> list[tuple[str, list[tuple[str, bool | int | float | str | list[int] | list[float] | tuple[int, bytes]]]]]: ...

    def plans(self, size: tuple[int, int], channels: int, dtype: Dtype, key: tuple[int, int, int, int], shrinkable: int = 0, boxes: Sequence[Sequence[float]] = ()) -> list[Plan]: ...

def following(moves: Sequence, channels: int, dtype: Dtype, fill: Sequence[float], interpolation: str | None, fixed_point: bool) -> Plan:
    """
    The plan for a picture that makes these moves, with one of OpenCV's filters or, without one, as a mask.
    """

def inverse_matrix(terms: Sequence[float]) -> list[float]: ...

def map_points(points: Annotated[NDArray[numpy.float64], dict(order='C', device='cpu')], moves: Sequence, forward: bool) -> None:
    """In place."""

def map_boxes(boxes: Annotated[NDArray[numpy.float64], dict(order='C', device='cpu')], moves: Sequence, forward: bool, clip: bool) -> None:
    """In place."""

def first_outputs(move: object, boxes: Sequence[Sequence[int]]) -> list[list[int]]:
    """
    The (x, y) of the first output pixel that shows part of each box. y is -1 where none does.
    """

def centre_offset(length: int, wanted: int, rounding: str) -> int: ...

def letterbox_size(source: tuple[int, int], target: tuple[int, int], upscale: bool) -> tuple[int, int]: ...

@overload
def crop_and_resize(request: tuple[Annotated[NDArray[numpy.float32], dict(shape=(None, 4), order='C', device='cpu', writable=False)], Annotated[NDArray[numpy.int64], dict(shape=(None,), order='C', device='cpu', writable=False)], tuple[bool, bool, bool, bool, float], int, object], images: Annotated[NDArray[numpy.float32], dict(shape=(None, None, None, None, None), order='C', device='cpu', writable=False)], out: Annotated[NDArray[numpy.float32], dict(shape=(None, None, None, None, None), order='C', device='cpu')]) -> None: ...

@overload
def crop_and_resize(request: tuple[Annotated[NDArray[numpy.float32], dict(shape=(None, 4), order='C', device='cpu', writable=False)], Annotated[NDArray[numpy.int64], dict(shape=(None,), order='C', device='cpu', writable=False)], tuple[bool, bool, bool, bool, float], int, object], images: Annotated[NDArray[numpy.uint8], dict(shape=(None, None, None, None, None), order='C', device='cpu', writable=False)], out: Annotated[NDArray[numpy.float32], dict(shape=(None, None, None, None, None), order='C', device='cpu')]) -> None: ...

@overload
def crop_and_resize(request: tuple[Annotated[NDArray[numpy.float32], dict(shape=(None, 4), order='C', device='cpu', writable=False)], Annotated[NDArray[numpy.int64], dict(shape=(None,), order='C', device='cpu', writable=False)], tuple[bool, bool, bool, bool, float], int, object], images: Annotated[NDArray[numpy.float64], dict(shape=(None, None, None, None, None), order='C', device='cpu', writable=False)], out: Annotated[NDArray[numpy.float32], dict(shape=(None, None, None, None, None), order='C', device='cpu')]) -> None: ...

@overload
def crop_and_resize(request: tuple[Annotated[NDArray[numpy.float64], dict(shape=(None, 4), order='C', device='cpu', writable=False)], Annotated[NDArray[numpy.int64], dict(shape=(None,), order='C', device='cpu', writable=False)], tuple[bool, bool, bool, bool, float], int, object], images: Annotated[NDArray[numpy.float64], dict(shape=(None, None, None, None, None), order='C', device='cpu', writable=False)], out: Annotated[NDArray[numpy.float64], dict(shape=(None, None, None, None, None), order='C', device='cpu')]) -> None: ...

@overload
def crop_box_gradient(request: tuple[Annotated[NDArray[numpy.float32], dict(shape=(None, 4), order='C', device='cpu', writable=False)], Annotated[NDArray[numpy.int64], dict(shape=(None,), order='C', device='cpu', writable=False)], tuple[bool, bool, bool, bool, float], int, object], grad: Annotated[NDArray[numpy.float32], dict(shape=(None, None, None, None, None), order='C', device='cpu', writable=False)], images: Annotated[NDArray[numpy.float32], dict(shape=(None, None, None, None, None), order='C', device='cpu', writable=False)], out: Annotated[NDArray[numpy.float32], dict(shape=(None, 4), order='C', device='cpu')]) -> None: ...

@overload
def crop_box_gradient(request: tuple[Annotated[NDArray[numpy.float32], dict(shape=(None, 4), order='C', device='cpu', writable=False)], Annotated[NDArray[numpy.int64], dict(shape=(None,), order='C', device='cpu', writable=False)], tuple[bool, bool, bool, bool, float], int, object], grad: Annotated[NDArray[numpy.float32], dict(shape=(None, None, None, None, None), order='C', device='cpu', writable=False)], images: Annotated[NDArray[numpy.uint8], dict(shape=(None, None, None, None, None), order='C', device='cpu', writable=False)], out: Annotated[NDArray[numpy.float32], dict(shape=(None, 4), order='C', device='cpu')]) -> None: ...

@overload
def crop_box_gradient(request: tuple[Annotated[NDArray[numpy.float32], dict(shape=(None, 4), order='C', device='cpu', writable=False)], Annotated[NDArray[numpy.int64], dict(shape=(None,), order='C', device='cpu', writable=False)], tuple[bool, bool, bool, bool, float], int, object], grad: Annotated[NDArray[numpy.float32], dict(shape=(None, None, None, None, None), order='C', device='cpu', writable=False)], images: Annotated[NDArray[numpy.float64], dict(shape=(None, None, None, None, None), order='C', device='cpu', writable=False)], out: Annotated[NDArray[numpy.float32], dict(shape=(None, 4), order='C', device='cpu')]) -> None: ...

@overload
def crop_box_gradient(request: tuple[Annotated[NDArray[numpy.float64], dict(shape=(None, 4), order='C', device='cpu', writable=False)], Annotated[NDArray[numpy.int64], dict(shape=(None,), order='C', device='cpu', writable=False)], tuple[bool, bool, bool, bool, float], int, object], grad: Annotated[NDArray[numpy.float64], dict(shape=(None, None, None, None, None), order='C', device='cpu', writable=False)], images: Annotated[NDArray[numpy.float64], dict(shape=(None, None, None, None, None), order='C', device='cpu', writable=False)], out: Annotated[NDArray[numpy.float64], dict(shape=(None, 4), order='C', device='cpu')]) -> None: ...

@overload
def crop_image_gradient(request: tuple[Annotated[NDArray[numpy.float32], dict(shape=(None, 4), order='C', device='cpu', writable=False)], Annotated[NDArray[numpy.int64], dict(shape=(None,), order='C', device='cpu', writable=False)], tuple[bool, bool, bool, bool, float], int, object], grad: Annotated[NDArray[numpy.float32], dict(shape=(None, None, None, None, None), order='C', device='cpu', writable=False)], out: Annotated[NDArray[numpy.float32], dict(shape=(None, None, None, None, None), order='C', device='cpu')]) -> None: ...

@overload
def crop_image_gradient(request: tuple[Annotated[NDArray[numpy.float64], dict(shape=(None, 4), order='C', device='cpu', writable=False)], Annotated[NDArray[numpy.int64], dict(shape=(None,), order='C', device='cpu', writable=False)], tuple[bool, bool, bool, bool, float], int, object], grad: Annotated[NDArray[numpy.float64], dict(shape=(None, None, None, None, None), order='C', device='cpu', writable=False)], out: Annotated[NDArray[numpy.float64], dict(shape=(None, None, None, None, None), order='C', device='cpu')]) -> None: ...

def list_folder(path: bytes) -> tuple[bytes, bytes]:
    """
    The sorted names of a folder's plain files, and the names of all else. Each ends in a zero byte.
    """

class SourceReader:
    """Which sources the engine reads by itself, and how."""

    def __init__(self, *, reading: Reading, arrays: bool, bgr: bool, channels_first: bool, array_type: type, range_type: type, decoded_type: type, frame_type: type) -> None: ...

class Layout(enum.Enum):
    stacked = 0

    padded = 1

    separate = 2

class Verdict(enum.Enum):
    fail = 0

    skip = 1

    retry = 2

class Pool:
    def __init__(self) -> None: ...

    def work(self) -> None:
        """Lends this thread until the pool is closed."""

    def close(self) -> None: ...

class Batch:
    def __init__(self, pool: Pool, handler: object, entries: Sequence[tuple[SourceReader, str, int, bool]], columns: Sequence[tuple[Program, int, int, tuple[Program, Program] | None]], sources: list[Any], bare: bool, key: tuple[int, int, int, int], indices: Annotated[NDArray[numpy.int64], dict(shape=(None,), device='cpu', writable=False)], layout: Layout, finish: bool, moves: bool, spans: tuple[list[Any], Annotated[NDArray[numpy.int64], dict(shape=(None, 3), device='cpu', writable=False)]] | None) -> None: ...

    def set_outputs(self, row: int, pairs: list[Any]) -> None:
        """Pairs of a program and its destination."""

    def start(self, guess: Sequence[tuple[tuple[int, int], int, Dtype, int]]) -> None: ...

    def wait(self, work: bool) -> bool:
        """
        Whether it was done within a moment. With `work`, this thread takes its share.
        """

    @property
    def last_row(self) -> int: ...

    @property
    def is_whole(self) -> bool: ...

    def first_unlike(self, rows: Sequence[int]) -> int | None: ...

    def assemble(self, rows: Sequence[int]) -> None: ...

    def source(self, row: int, column: int) -> tuple[tuple[int, int], int]:
        """The picture's upright size and its EXIF orientation."""

    def form(self, row: int, column: int) -> tuple[tuple[int, int], int, Dtype, int]: ...

    def moves(self, row: int, column: int, frame: int = 0) -> list[tuple[Any, ...]]: ...

    def pictures(self, row: int) -> list[tuple[Any, ...]]:
        """
        Of a mosaic or blend: each one's size, orientation and moves on to the canvas.
        """

    def moved_boxes(self, row: int, column: int) -> Any: ...

    def close(self) -> None: ...

def run_alone(reader: SourceReader, programs: list[Program], source: object | None, key: tuple[int, int, int, int], allocate: Callable[[tuple[tuple[int, int], int, Dtype, int]], Any], moves: list[tuple[Any, ...]] | None) -> tuple[bool, bytes | None]: ...

def take_pairs(items: object, indices: Annotated[NDArray[numpy.int64], dict(shape=(None,), device='cpu', writable=False)]) -> tuple[list[Any], Any] | None:
    """
    The sources and labels of these items of a list. None unless each is a pair, or a path, bytes or an array alone.
    """

def take_names(prefix: bytes, blocks: Sequence[tuple[bytearray, Annotated[NDArray[numpy.int64], dict(shape=(None,), device='cpu', writable=False)], Annotated[NDArray[numpy.int64], dict(shape=(None,), device='cpu', writable=False)]]]) -> list[Any]: ...

def may_overlap(sources: list[Any], out: object) -> list[int]:
    """The rows of the sources that may share memory with the array `out`."""

class Recycler:
    """
    Like numpy.empty. While it lives, it keeps the memory of a few freed arrays.
    """

    def __init__(self, most_spare: int) -> None: ...

    def __call__(self, shape: tuple[int, ...], dtype: Any, /) -> Any: ...

def mix_with_partners(batch: object, weights: object, boxes: object) -> None:
    """
    In place, on (images, planes, lines, samples). See csrc/kernels/mix/mix.h.
    """

def yuv_to_rgb(frame: object, out: object) -> None: ...
