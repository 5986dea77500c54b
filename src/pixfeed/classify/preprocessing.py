"""Finds a model's pipeline, and fits it to the model's input."""

import contextlib
import dataclasses
import json
import os
import posixpath
import statistics
import tempfile
from pathlib import Path
from typing import Any, cast

import numpy as np

from pixfeed._util import checks
from pixfeed._util.checks import Array, Size
from pixfeed._util.configs import PREPROCESSOR, PROCESSOR
from pixfeed._util.files import read_text
from pixfeed._util.names import Preset
from pixfeed.classify.engine import InputForm
from pixfeed.classify.loading import Model
from pixfeed.classify.torch_models import is_timm_config
from pixfeed.pipeline import Pipeline
from pixfeed.pipeline.files import load_pipeline
from pixfeed.steps.fixed import Normalize
from pixfeed.steps.presets import PRESETS

_TRIAL_SIZES = ((240, 400), (411, 250), (3000, 4000), (4111, 3002))


@dataclasses.dataclass(frozen=True)
class PipelineRequest:
    """A `pipeline` argument, with changes to make once the model has been seen."""

    pipeline: object
    size: Size | None = None  # for a preset or the model's config
    options: dict[str, Any] = dataclasses.field(default_factory=dict)  # keywords of Pipeline
    remedy: str = "pipeline= a Pipeline, or the name of a preset such as 'imagenet'"  # how the caller names one


def choose_pipeline(model: Model, given: object) -> Pipeline:
    """The checked value of a `pipeline` argument, or what the model's files call for."""
    request = given if isinstance(given, PipelineRequest) else PipelineRequest(given)
    chosen = _chosen(model, request).replace(**request.options)
    fitted = _with_fitted_output(chosen, model.engine.input, model.name)
    for name in "layout", "dtype", "output_channels":
        if name in request.options and getattr(fitted, name) != getattr(chosen, name):
            raise ValueError(f"{name} must be {getattr(fitted, name)} for {model.name}, got {request.options[name]}")
    return fitted


def _chosen(model: Model, request: PipelineRequest) -> Pipeline:
    form, given, like = model.engine.input, request.pipeline, request.options.get("like")
    size = request.size or ((form.height, form.width) if form.height and form.width else None)
    if isinstance(given, Pipeline):
        return given
    if isinstance(given, str) and (given in PRESETS or not (given.endswith(".json") or os.path.isfile(given))):
        return _with_fitted_values(Pipeline.preset(cast(Preset, given), size=size), form)
    if isinstance(given, str | os.PathLike):
        return load_pipeline(given)
    if given is not None:
        raise TypeError(f"pipeline must be a Pipeline, a preset's name or a JSON file, got {checks.shown(given)}")
    if path := _file_beside(model):
        saved = load_pipeline(path)
        if request.size and output_sizes(saved) != {request.size}:
            raise ValueError(f"{path} has its own size; to change it, also give a preset, or a mean and std")
        return saved
    if configured := _from_config(model, None, like):
        if size and output_sizes(configured) != {size}:
            configured = _from_config(model, size, like) or configured
        return _with_fitted_values(configured, form)
    raise ValueError(
        f"{model.name} does not say how to preprocess, and a wrong guess gives wrong answers; give {request.remedy}"
    )


def output_sizes(pipeline: Pipeline) -> set[Size]:
    """What the pipeline makes of a few very different pictures: one size, if it always makes the same."""
    sizes = set()
    for trial in _TRIAL_SIZES:
        with contextlib.suppress(ValueError):
            shape = pipeline.output_shape(trial)
            sizes.add((shape[1], shape[2]) if pipeline.layout == "CHW" else (shape[0], shape[1]))
    return sizes


def sample_tensor(pipeline: Pipeline, form: InputForm) -> Array:
    """Noise that the model can take, to learn what it answers. No step is run, since one may refuse noise."""
    height, width = min(output_sizes(pipeline), default=(224, 224))
    noise = np.random.default_rng(0).integers(0, 256, (form.height or height, form.width or width, 3), np.uint8)
    normalizing = [step for step in pipeline.steps if isinstance(step, Normalize)]
    return pipeline.replace(steps=normalizing, max_pixels=checks.MAX_PIXELS, containers=None)(noise)


def _file_beside(model: Model) -> Path | None:
    if model.repository is None:
        return None
    onnx_name = model.onnx_name or "model"
    stem, folder = posixpath.splitext(onnx_name)[0], posixpath.dirname(onnx_name)
    for name in f"{stem}.pipeline.json", f"{stem}.json", posixpath.join(folder, "pipeline.json"), "pipeline.json":
        path = model.repository.path(name)
        # A file that only shares the model's name may hold something else, such as labels.
        if path and (name.endswith("pipeline.json") or '"steps"' in read_text(path)):
            return path
    return None


def _from_config(model: Model, size: Size | None, like: Any) -> Pipeline | None:
    repository = model.repository
    if repository and (is_timm_config(model.config) or any([*map(repository.path, (PROCESSOR, PREPROCESSOR))])):
        return Pipeline.from_pretrained(repository.location, revision=repository.revision, size=size, like=like)
    if is_timm_config(model.config):  # a module, which carries its config in memory
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "config.json").write_text(json.dumps(model.config, default=str))
            return Pipeline.from_pretrained(folder, size=size, like=like)
    return None


def _with_fitted_values(recipe: Pipeline, form: InputForm) -> Pipeline:
    """A recipe is written for float colour input. A model that takes uint8 normalises inside."""
    if form.dtype == "uint8":
        recipe = recipe.replace(steps=[step for step in recipe.steps if not isinstance(step, Normalize)], dtype=None)
    if form.channels == 1:
        recipe = recipe.replace(steps=[_for_grey(step) for step in recipe.steps], output_channels="L")
    return recipe


def _for_grey(step: Any) -> Any:
    colours = {name: value for name in ("mean", "std") if isinstance(value := getattr(step, name, 0), tuple)}
    grey = {name: statistics.fmean(value) for name, value in colours.items()}
    if isinstance(fill := getattr(step, "fill", 0), tuple):
        grey["fill"] = round(statistics.fmean(fill))
    return dataclasses.replace(step, **grey) if grey else step


def _with_fitted_output(pipeline: Pipeline, form: InputForm, name: str) -> Pipeline:
    """Changes how the result is stored, never what the steps do."""
    if form.channels not in (None, 1, 3) or (form.channels == 3 and pipeline.output_channels == "L"):
        made = pipeline.output_channels
        raise ValueError(f"{name} takes {form.channels} channels, but the pipeline makes {made!r} pictures")
    channels = "L" if form.channels == 1 else pipeline.output_channels
    try:
        fitted = pipeline.replace(layout=form.layout or pipeline.layout, dtype=form.dtype, output_channels=channels)
    except ValueError as error:
        raise ValueError(
            f"{name} takes {form.dtype} {channels} pictures, which the pipeline cannot make: {error}"
        ) from None
    # A pipeline that only normalises is for pictures that have the right size already.
    if not all(isinstance(step, Normalize) for step in fitted.steps):
        for height, width in sorted(output_sizes(fitted)):
            if form.height not in (None, height) or form.width not in (None, width):
                raise ValueError(
                    f"{name} takes {form.height or '?'}x{form.width or '?'} pictures, but the pipeline makes "
                    f"{height}x{width}; change its size, or give a preset by name, which is fitted to the model"
                )
    return fitted
