"""The options by which a command is told its pipeline."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

from pixfeed.pipeline import Pipeline
from pixfeed.pipeline.files import load_pipeline
from pixfeed.pipeline.presets import PRESETS

_Command = TypeVar("_Command", bound=Callable[..., Any])


def pipeline_options(command: _Command) -> _Command:
    """Adds the parameters `preset` and `pipeline_file`, to be passed on to `chosen_pipeline`."""
    command = click.option(
        "--pipeline",
        "pipeline_file",
        type=click.Path(exists=True, dir_okay=False),
        help="A pipeline saved with to_json.",
    )(command)
    return click.option("--preset", type=click.Choice(list(PRESETS)), help="A well-known recipe.")(command)


def chosen_pipeline(preset: str | None, pipeline_file: str | None) -> Pipeline | None:
    if preset and pipeline_file:
        raise click.UsageError("give --preset or --pipeline, not both")
    if pipeline_file:
        return load_pipeline(pipeline_file)
    return Pipeline.preset(preset) if preset else None
