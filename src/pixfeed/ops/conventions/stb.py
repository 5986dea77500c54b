"""`stbir_resize_uint8` of stb_image_resize 0.9x: Catmull-Rom when enlarging, else Mitchell, even at the same size."""

from pixfeed._core import Filter, Rounding, Sampling
from pixfeed.ops.conventions.base import ALWAYS, Convention, Request, Resampling, float_sums


def _resampling(request: Request) -> Resampling:
    return float_sums(request, Sampling.stb, Filter.cubic, Rounding.half_up)


STB = Convention({"bicubic": ALWAYS}, _resampling, "floor", "double", copies_same_size=False)
