"""torchvision on tensors: v2's int16 path for uint8, and the float path that v1 and GPUs use for every dtype."""

from pixfeed._core import Arithmetic, Filter, Rounding, Sampling
from pixfeed.ops.conventions.base import (
    ALWAYS,
    NEVER,
    ON_BY_DEFAULT,
    UINT8,
    Convention,
    Request,
    Resampling,
    float_sums,
)

_NEAREST = {"nearest": Sampling.torch_nearest, "nearest-exact": Sampling.torch_nearest_exact}


def _curve(request: Request) -> Filter:
    cubic = Filter.cubic if request.antialias else Filter.sharp_cubic
    return {"bilinear": Filter.linear, "bicubic": cubic, "lanczos": Filter.lanczos3}[request.interpolation]


def _float_path(request: Request) -> Resampling:
    if request.interpolation in _NEAREST:
        return Resampling(_NEAREST[request.interpolation])
    sampling = Sampling.torch_window_single if request.antialias else Sampling.torch_point_single
    return float_sums(request, sampling, _curve(request), Rounding.half_even)


def _version_2(request: Request) -> Resampling:
    if request.dtype != UINT8 or request.interpolation in _NEAREST:
        return _float_path(request)
    sampling = Sampling.pillow_window if request.antialias else Sampling.torch_point
    return Resampling(sampling, _curve(request), Arithmetic.fixed16)


TORCH = Convention(
    {"bilinear": ON_BY_DEFAULT, "bicubic": ON_BY_DEFAULT, "lanczos": ALWAYS, **dict.fromkeys(_NEAREST, NEVER)},
    _version_2,
    "even",
    "multiply",
)
TORCH_V1 = TORCH._replace(resampling=_float_path, normalize_arithmetic="divide")
