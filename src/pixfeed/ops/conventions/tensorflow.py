"""`tf.image.resize`. Every filter but nearest returns float32, neither rounded nor clamped."""

from pixfeed._core import Arithmetic, Filter, Sampling
from pixfeed.ops.conventions.base import ALWAYS, NEVER, OFF_BY_DEFAULT, Convention, Request, Resampling

_FILTERS = {"bilinear": Filter.linear, "bicubic": Filter.cubic, "lanczos": Filter.lanczos3}
_WITHOUT_ANTIALIAS = {"bicubic": Sampling.tensorflow_cubic, "lanczos": Sampling.tensorflow_point}


def _resampling(request: Request) -> Resampling:
    interpolation = request.interpolation
    if interpolation == "nearest":
        return Resampling(Sampling.torch_nearest_exact)
    if interpolation == "area":
        return Resampling(Sampling.tensorflow_area, Filter.box, Arithmetic.singles)
    if interpolation == "bilinear" and not request.antialias:
        return Resampling(Sampling.tensorflow_linear, Filter.linear, Arithmetic.lerp)
    sampling = Sampling.tensorflow_window if request.antialias else _WITHOUT_ANTIALIAS[interpolation]
    return Resampling(sampling, _FILTERS[interpolation], Arithmetic.singles)


TENSORFLOW = Convention(
    {**dict.fromkeys(_FILTERS, OFF_BY_DEFAULT), "area": ALWAYS, "nearest": NEVER},
    _resampling,
    "floor",
    "multiply",
    copies_same_size=False,
    float_results=True,
)
