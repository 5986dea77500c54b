"""Finds the config that describes a model's preprocessing, and hands it to the reader for its library."""

import contextlib
import json
import os
from collections.abc import Iterator
from numbers import Real
from typing import Any

from pixfeed import _checks, _hub
from pixfeed._checks import Size
from pixfeed._files import PathLike, read_text
from pixfeed.pipeline.importers import timm_config, transformers_config
from pixfeed.pipeline.importers.settings import Settings, section
from pixfeed.pipeline.importers.training import training_pipeline
from pixfeed.pipeline.pipeline import Pipeline

_LIKES = (None, "torch", "pillow", "pillow-12")
_MODEL, _PREPROCESSOR, _PROCESSOR = "config.json", "preprocessor_config.json", "processor_config.json"


def from_pretrained(
    name_or_folder: PathLike,
    *,
    like: str | None = None,
    revision: str | None = None,
    size: int | Size | str | None = None,
    train: bool = False,
) -> Pipeline:
    """Raises ValueError for a config that cannot be followed exactly, and OSError where none can be had."""
    if _checks.flag("train", train):
        return training_pipeline(
            from_pretrained(name_or_folder, like=like, revision=revision, size=size), _checked_size(size)
        )
    _checks.choice("like", like, _LIKES)
    wanted, test = _checked_size(size), isinstance(size, str)
    configs = _Configs(name_or_folder, revision)

    model = configs.read(_MODEL) or {}
    filename, processor = (_MODEL, None) if timm_config.is_nested(model) else configs.image_processor()
    with configs.blaming(filename):
        if processor is not None:
            if test:
                raise ValueError("size='test' is for timm models; this is a transformers model, which has one size")
            return transformers_config.pipeline(processor, model, like=like or "torch", size=wanted)
        if timm_config.is_nested(model) or timm_config.is_flat(model):
            return timm_config.pipeline(model, like=like or "pillow", size=wanted, test=test)
    raise FileNotFoundError(
        f"{os.fspath(name_or_folder)} does not describe its preprocessing: "
        f"it has neither transformers' {_PREPROCESSOR} nor timm's {_MODEL}"
    )


def _checked_size(size: Any) -> int | Size | None:
    if isinstance(size, str) and size != "test":
        raise ValueError(f"size must be an integer, (height, width) or 'test', got {_checks.shown(size)}")
    if size is None or isinstance(size, str):
        return None
    return _checks.side("size", size) if isinstance(size, Real) else _checks.size("size", size)


def _whole_as_int(text: str) -> float:
    """JSON has one kind of number, and some writers save a size as 32.0."""
    value = float(text)
    return int(value) if value.is_integer() and abs(value) < 2**31 else value


class _Configs:
    """The JSON files of one model."""

    def __init__(self, name_or_folder: PathLike, revision: str | None) -> None:
        self._model, self._revision = name_or_folder, revision

    def read(self, filename: str) -> Settings | None:
        path = _hub.model_file(self._model, filename, revision=self._revision)
        if path is None:
            return None
        text = read_text(path)
        with self.blaming(filename):
            try:
                settings = json.loads(text, parse_float=_whole_as_int)
            except (ValueError, RecursionError) as error:
                raise ValueError(f"not valid JSON ({error})") from None
            if not isinstance(settings, dict):
                raise ValueError(f"must hold a JSON object, got {_checks.shown(settings)}")
        return settings

    def image_processor(self) -> tuple[str, Settings | None]:
        """transformers' settings and the file they are in. As there, a whole processor's file comes first."""
        whole = self.read(_PROCESSOR) or {}
        if whole.get("image_processor") is not None:
            with self.blaming(_PROCESSOR):
                return _PROCESSOR, section(whole, "image_processor")
        settings = self.read(_PREPROCESSOR)
        return _MODEL if settings is None else _PREPROCESSOR, settings

    @contextlib.contextmanager
    def blaming(self, filename: str) -> Iterator[None]:
        """A value of the wrong type in a file is not the caller's TypeError."""
        try:
            yield
        except (TypeError, ValueError) as error:
            raise ValueError(f"{os.path.join(self._model, filename)}: {error}") from None
