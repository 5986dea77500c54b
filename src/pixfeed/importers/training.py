"""A plain training recipe from a model's evaluation pipeline."""

from collections.abc import Callable, Sequence

from pixfeed._util import checks
from pixfeed._util.checks import Size
from pixfeed.steps.base import Step
from pixfeed.steps.fixed import Normalize, Resizing
from pixfeed.steps.random import RandomFlip, RandomResizedCrop

_PROBES = ((300, 500), (500, 300))


def training_steps(
    evaluation: Sequence[Step], output_shape: Callable[[Size], tuple[int, ...]], size: int | Size | str | None
) -> list[Step]:
    """A random resized crop and a flip, with the model's size, filter and statistics."""
    is_stated = size is not None and not isinstance(size, str)
    sizes = {checks.size("size", size)} if is_stated else {output_shape(probe)[-2:] for probe in _PROBES}
    if len(sizes) > 1:
        raise ValueError("train=True needs a size, because this model takes images of any shape; pass size=")
    height, width = sizes.pop()
    resizing = next((step for step in evaluation if isinstance(step, Resizing)), Resizing())
    crop = RandomResizedCrop(
        (height, width), interpolation=resizing.interpolation, antialias=resizing.antialias, like=resizing.like
    )
    return [crop, RandomFlip(), *(step for step in evaluation if isinstance(step, Normalize))]
