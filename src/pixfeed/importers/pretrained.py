"""Finds the config that describes a model's preprocessing, and hands it to the reader for its library."""

import os
from collections.abc import Callable, Sequence
from numbers import Real
from typing import Any, TypeVar

import pixfeed as pf
from pixfeed._util import checks
from pixfeed._util.checks import Size
from pixfeed._util.configs import MODEL, PREPROCESSOR, ModelFiles, blaming
from pixfeed._util.files import PathLike
from pixfeed.importers import timm_config
from pixfeed.processors import pipelines
from pixfeed.steps.base import Step
from pixfeed.steps.fixed import Resizing
from pixfeed.steps.recipe import Recipe

_Pipeline = TypeVar("_Pipeline")

_LIKES = ("torch", "pillow", "pillow-12")
_PROBES = ((300, 500), (500, 300))


def from_pretrained(
    make: Callable[[Recipe], _Pipeline],
    name_or_folder: PathLike,
    *,
    like: str | None,
    revision: str | None,
    size: int | Size | str | None,
) -> _Pipeline:
    """Raises ValueError for a config that cannot be followed exactly, and OSError where none can be had.

    `make` is called here so that its errors, too, name the config.
    """
    if like is not None:
        checks.choice("with a model's config, like", like, _LIKES)
    wanted, test = _checked_size(size), isinstance(size, str)
    configs = ModelFiles(name_or_folder, revision)

    model = configs.read(MODEL) or {}
    processor = None if timm_config.is_nested(model) else configs.image_processor()
    with blaming(processor.where if processor else configs.where(MODEL)):
        if processor is not None:
            if test:
                raise ValueError("size='test' is for timm models; this is a transformers model, which has one size")
            return make(pipelines.recipe_of(processor.stated, model, like=like or "torch", size=wanted))
        if timm_config.is_nested(model) or timm_config.is_flat(model):
            return make(timm_config.recipe_of(model, like=like or "pillow", size=wanted, test=test))
    raise FileNotFoundError(
        f"{os.fspath(name_or_folder)} does not describe its preprocessing: "
        f"it has neither transformers' {PREPROCESSOR} nor timm's {MODEL}"
    )


def _checked_size(size: Any) -> int | Size | None:
    if isinstance(size, str) and size != "test":
        raise ValueError(f"size must be an integer, (height, width) or 'test', got {checks.shown(size)}")
    if size is None or isinstance(size, str):
        return None
    return checks.side("size", size) if isinstance(size, Real) else checks.size("size", size)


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
    crop = pf.RandomResizedCrop(
        (height, width), interpolation=resizing.interpolation, antialias=resizing.antialias, like=resizing.like
    )
    return [crop, pf.RandomFlip(), *(step for step in evaluation if isinstance(step, pf.Normalize))]
