"""A plain training pipeline from a model's evaluation pipeline."""

from pixfeed._checks import Size
from pixfeed.pipeline.pipeline import Pipeline
from pixfeed.pipeline.random_steps import RandomFlip, RandomResizedCrop
from pixfeed.pipeline.steps import Normalize, Resizing, as_size

_PROBES = ((300, 500), (500, 300))


def training_pipeline(evaluation: Pipeline, size: int | Size | None) -> Pipeline:
    """A random resized crop and a flip, with the model's size, filter and statistics."""
    sizes = {as_size(size)} if size else {evaluation.output_shape(probe)[-2:] for probe in _PROBES}
    if len(sizes) > 1:
        raise ValueError("train=True needs a size, because this model takes images of any shape; pass size=")
    height, width = sizes.pop()
    resizing = next((step for step in evaluation._given_steps if isinstance(step, Resizing)), Resizing())
    crop = RandomResizedCrop(
        (height, width), interpolation=resizing.interpolation, antialias=resizing.antialias, like=resizing.like
    )
    normalizing = [step for step in evaluation._given_steps if isinstance(step, Normalize)]
    return evaluation.replace(steps=[crop, RandomFlip(), *normalizing])
