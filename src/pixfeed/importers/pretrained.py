"""Finds the config that describes a model's preprocessing, and hands it to the reader for its library."""

import os
from collections.abc import Callable
from numbers import Real
from typing import Any, TypeVar

from pixfeed._util import checks
from pixfeed._util.checks import Size
from pixfeed._util.configs import MODEL, PREPROCESSOR, ModelFiles, blaming
from pixfeed._util.files import PathLike
from pixfeed.importers import timm_config
from pixfeed.processors import pipelines
from pixfeed.steps.recipe import Recipe

_Pipeline = TypeVar("_Pipeline")

_LIKES = ("torch", "pillow", "pillow-12")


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
