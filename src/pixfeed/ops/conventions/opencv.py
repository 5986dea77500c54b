"""OpenCV's `resize`. Only "area" antialiases, and alpha is a channel like any other."""

import sys

from pixfeed._core import Arithmetic, Filter, Rounding, Sampling
from pixfeed.ops.conventions.base import ALWAYS, NEVER, UINT8, Convention, Request, Resampling, float_sums

_NEAREST = {"nearest": Sampling.opencv_nearest, "nearest-exact": Sampling.pillow_nearest}


def _linear(request: Request, sampling: Sampling) -> Resampling:
    if request.dtype == UINT8:
        return Resampling(sampling, Filter.linear, Arithmetic.opencv_linear, Rounding.half_even)
    return float_sums(request, sampling, Filter.linear, Rounding.none)


def _area(request: Request, scales: list[float]) -> Resampling:
    if min(scales) < 1:
        return _linear(request, Sampling.opencv_area_enlarging)
    # A row of a block must also sum exactly in float32.
    whole_blocks = all(abs(scale - round(scale)) < sys.float_info.epsilon for scale in scales) and scales[1] < 2**16
    if request.dtype == UINT8 and whole_blocks and scales[0] * scales[1] < 2**23:
        rounding = Rounding.half_up if scales == [2, 2] and request.channels in (1, 3, 4) else Rounding.half_even
        return Resampling(Sampling.opencv_area_blocks, Filter.box, Arithmetic.block_mean, rounding)
    return float_sums(request, Sampling.opencv_area, Filter.box, Rounding.half_even)


def _resampling(request: Request) -> Resampling:
    interpolation = request.interpolation
    if interpolation in _NEAREST:
        return Resampling(_NEAREST[interpolation])
    scales = [1 / (after / before) for before, after in zip(request.source, request.output, strict=True)]
    if interpolation == "area" or (interpolation == "bilinear" and scales == [2, 2]):
        return _area(request, scales)
    if interpolation == "bicubic":
        # The x86 wheels run Intel's closed code here, which the unquantised filter matches best.
        return float_sums(request, Sampling.opencv_point, Filter.sharp_cubic, Rounding.half_even)
    if interpolation == "linear-exact" and request.dtype == UINT8:
        # Weights of 8 bits on both axes leave every sum exact in float32.
        return float_sums(request, Sampling.opencv_linear_exact, Filter.linear, Rounding.half_up)
    return _linear(request, Sampling.opencv_linear if request.dtype == UINT8 else Sampling.opencv_point)


OPENCV = Convention(
    {**dict.fromkeys(["bilinear", "linear-exact", "bicubic", *_NEAREST], NEVER), "area": ALWAYS},
    _resampling,
    "floor",
    "divide",
)
