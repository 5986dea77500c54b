import enum
from typing import Annotated, overload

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

class JpegFile:
    @property
    def channels(self) -> int: ...

def open_jpeg(data: bytes) -> JpegFile | None: ...

class Sampling(enum.Enum):
    identity = 0

    pillow_nearest = 1

    pillow_nearest_16bit = 2

    pillow_window = 3

    torch_nearest = 4

    torch_nearest_exact = 5

    torch_window_single = 6

    torch_point = 7

    torch_point_single = 8

    opencv_nearest = 9

    opencv_point = 10

    opencv_linear = 11

    opencv_linear_exact = 12

    opencv_area = 13

    opencv_area_blocks = 14

    opencv_area_enlarging = 15

    tensorflow_linear = 16

    tensorflow_cubic = 17

    tensorflow_area = 18

    tensorflow_window = 19

    tensorflow_point = 20

    stb = 21

    hasktorch_nearest = 22

class Filter(enum.Enum):
    box = 0

    linear = 1

    hamming = 2

    cubic = 3

    sharp_cubic = 4

    lanczos3 = 5

class Arithmetic(enum.Enum):
    pick = 0

    fixed22 = 1

    fixed16 = 2

    doubles = 3

    doubles_uint16 = 4

    singles = 5

    lerp = 6

    opencv_linear = 7

    block_mean = 8

class Rounding(enum.Enum):
    none = 0

    half_even = 1

    half_up = 2

class Method:
    def __init__(self, sampling: Sampling, filter: Filter, arithmetic: Arithmetic, rounding: Rounding, vertical_first: bool, premultiply: bool) -> None: ...

class Stage:
    def __init__(self, method: Method, vertical: tuple[int, int, float, float, int, int, int, int], horizontal: tuple[int, int, float, float, int, int, int, int], mirror: bool, table: bytes, formulas: bytes, fill: bytes, most_pixels: int) -> None: ...

    def run(self, source: object, canvas: object) -> None:
        """Raises OverflowError past a limit."""

    def run_jpeg(self, file: JpegFile, reduce: int, orientation: int, canvas: object) -> bool:
        """False if the file is left to the library decoder."""

def picks(sampling: Sampling, length: int, extent: float, resized: int, first: int, count: int) -> list[int]:
    """The source pixel that a nearest rule takes for each output."""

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

class TrainingCrop:
    """Each method returns False where it leaves the sample to Python."""

    def __init__(self, scale: tuple[float, float], ratio: tuple[float, float], flip: float, method: Method, tall_goes_vertical_first: bool, table: bytes, formulas: bytes, planar: bool, backwards: bool, orient: bool, most_pixels: int) -> None: ...

    def from_path(self, path: object, draws: bytes, row: object) -> bool: ...

    def from_bytes(self, data: bytes, draws: bytes, row: object) -> bool: ...

    def from_pixels(self, pixels: object, draws: bytes, row: object) -> bool: ...
