"""Pillow's `Image.resize`. Two and four channels are LA and RGBA, whose colours are weighted by alpha."""

from pixfeed._core import Arithmetic, Filter, Rounding, Sampling
from pixfeed.ops.conventions.base import ALWAYS, NEVER, UINT8, UINT16, Convention, Request, Resampling

_FILTERS = {
    "bilinear": Filter.linear,
    "bicubic": Filter.cubic,
    "lanczos": Filter.lanczos3,
    "box": Filter.box,
    "hamming": Filter.hamming,
}


def _resampling(request: Request, vertical_first: bool) -> Resampling:
    if request.interpolation == "nearest":
        return Resampling(Sampling.pillow_nearest_16bit if request.dtype == UINT16 else Sampling.pillow_nearest)
    curve = _FILTERS[request.interpolation]
    if request.dtype == UINT8:
        alpha = request.channels in (2, 4)
        return Resampling(Sampling.pillow_window, curve, Arithmetic.fixed22, Rounding.none, vertical_first, alpha)
    arithmetic = Arithmetic.doubles_uint16 if request.dtype == UINT16 else Arithmetic.doubles
    return Resampling(Sampling.pillow_window, curve, arithmetic, Rounding.none, vertical_first)


def _version_13(request: Request) -> Resampling:
    """Goes vertically first when that removes many more rows than columns, which changes the rounding."""
    fewer_rows, fewer_columns = request.source[0] - request.output[0], request.source[1] - request.output[1]
    return _resampling(request, fewer_rows > max(0, 2 * fewer_columns))


def _version_12(request: Request) -> Resampling:
    return _resampling(request, False)


PILLOW = Convention({**dict.fromkeys(_FILTERS, ALWAYS), "nearest": NEVER}, _version_13, "even", "divide")
PILLOW_12 = PILLOW._replace(resampling=_version_12)
