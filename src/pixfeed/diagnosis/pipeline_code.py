"""From a trial to the pipeline, and the code, that a person would write for it."""

import dataclasses
import re
from typing import Any, cast

import numpy as np

from pixfeed._util.checks import Array
from pixfeed._util.names import OutputChannels
from pixfeed.diagnosis.framing import Fill
from pixfeed.diagnosis.inputs import Decoding, Tensor
from pixfeed.diagnosis.normalization import UNCHANGED, line_of, one_if_equal
from pixfeed.diagnosis.search import Recipe, Trial, padding_value
from pixfeed.engine.engine import engine_of
from pixfeed.io import read
from pixfeed.ops.conventions import BILINEAR, ResizeRule, resize_rule
from pixfeed.ops.programs import FLOAT32, run_steps
from pixfeed.ops.values import ARITHMETICS
from pixfeed.pipeline.single import Pipeline
from pixfeed.steps.apply import Apply
from pixfeed.steps.base import Step
from pixfeed.steps.fixed import Normalize
from pixfeed.steps.framing import Flip, Letterbox


@dataclasses.dataclass(frozen=True)
class _GreyInThreeChannels:
    """No step does this, so it is an Apply whose function prints as the code that does the same."""

    def __call__(self, image: Array, _rng: object) -> Array:
        return read(image, "L").repeat(3, axis=2)

    def __repr__(self) -> str:
        return "lambda image, rng: pf.read(image, 'L').repeat(3, axis=2)"


TO_GREY = Apply(_GreyInThreeChannels(), moves_pixels=False)


def closest_spelling(spellings: list[Normalize], trial: Trial) -> Normalize:
    """Of statistics that differ only in their last bits, those that the tensor was made with."""
    if trial.error > 1e-3 or trial.recipe.floats or spellings[0] == UNCHANGED:
        return spellings[0]
    order = slice(None, None, -1 if trial.recipe.channels == "BGR" else 1)

    def misses(step: Normalize) -> int:
        levels = trial.levels[None, :, order].astype(FLOAT32)
        settings = {**step._resolved(trial.recipe.rule.like)._settings(), "scale": step.scale or 1 / 255}
        values = run_steps([settings], levels)[0]
        return int(np.count_nonzero(values != FLOAT32.type(trial.values[:, order])))

    steps = [dataclasses.replace(step, arithmetic=each) for each in (None, *ARITHMETICS) for step in spellings]
    return next((step for step in steps if not misses(step)), spellings[0])


def pipeline_for(trial: Trial, normalize: Normalize, decoding: Decoding, mirrored: bool, tensor: Tensor) -> Pipeline:
    recipe = trial.recipe
    steps = _steps(trial, normalize, tensor.values[:, ::-1] if mirrored else tensor.values)
    if normalize == UNCHANGED and not recipe.floats:
        steps.remove(normalize)
    if recipe.channels == "LLL":
        steps.insert(0, TO_GREY)
    if mirrored:
        steps.append(Flip())
    channels = cast(OutputChannels, recipe.channels.replace("LLL", "RGB"))
    pipeline = Pipeline(
        steps, like=recipe.rule.like, layout=tensor.layout, output_channels=channels, **decoding._asdict()
    )

    natural = engine_of(pipeline).columns[0].compiled.output_form(recipe.framing.source)[1]
    possible = ["float16", "float32", "float64"] + ["uint8"] * (normalize not in steps)
    return (
        pipeline.replace(dtype=tensor.dtype) if tensor.dtype != natural and tensor.dtype.name in possible else pipeline
    )


def code_for(pipeline: Pipeline) -> str:
    """Python source that makes the pipeline."""
    options = re.sub(r"^Pipeline\(\[\],? ?|\)$", "", repr(pipeline.replace(steps=())))
    steps = "".join(f"        pf.{step!r},\n" for step in pipeline._given_steps)
    return f"pf.Pipeline(\n    [\n{steps}    ],\n" + (f"    {options},\n" if options else "") + ")"


def _steps(trial: Trial, normalize: Normalize, values: Array) -> list[Step]:
    recipe = trial.recipe
    framing, filter_ = recipe.framing, _stated_options(recipe.rule)
    value, level = _fill(recipe, normalize, values)
    if recipe.floats:
        return [normalize, *framing.usual_steps(recipe.rule.like, _short(value), recipe.pad_mode, **filter_)]
    whole = np.rint(level).clip(0, 255) + 0.0
    fill = one_if_equal(whole.tolist())
    if recipe.native_letterbox:
        return [Letterbox(framing.output, fill=fill, **filter_), normalize]
    if (
        np.abs(level - whole).max() < 0.01 + 3 * min(trial.error, 0.3)
        or not framing.resize_first
        or normalize == UNCHANGED
    ):
        return [*framing.usual_steps(recipe.rule.like, fill, recipe.pad_mode, **filter_), normalize]
    # No level gives this value, so the padding came after normalising. Only a Pad has edge mode, so one ends the steps.
    *steps, _ = framing.usual_steps(recipe.rule.like, 0, "edge", **filter_)
    return [*steps, normalize, *framing.cuts(_short(value), "constant")[1]]


def _fill(recipe: Recipe, normalize: Normalize, values: Array) -> tuple[Array, Array]:
    """Constant padding in RGB order: as the tensor holds it, and as a level of 0..255."""
    if recipe.pad_mode != "constant" or not any(recipe.framing.padding()):
        return np.zeros(1, np.float32), np.zeros(1)
    value = padding_value(values, recipe.framing)
    value = value[::-1] if recipe.channels == "BGR" else value
    gain, bias = line_of(normalize, len(value))
    return value, (value - bias) / gain


def _short(values: Array) -> Fill:
    return one_if_equal([float(str(value)) for value in values.astype(np.float32)])


def _stated_options(rule: ResizeRule) -> dict[str, Any]:
    """The options of a resize that are not the convention's defaults."""
    options: dict[str, Any] = {}
    if resize_rule(rule.like, BILINEAR, None).interpolation != rule.interpolation:
        options["interpolation"] = rule.interpolation
    if resize_rule(rule.like, rule.interpolation, None).antialias != rule.antialias:
        options["antialias"] = rule.antialias
    return options
