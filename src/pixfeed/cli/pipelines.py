"""The flags by which `prepare` and `classify` are told their pipeline."""

import functools
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import click

from pixfeed._util.checks import MAX_PIXELS, Size
from pixfeed._util.names import Interpolation, Preset
from pixfeed.cli.read_flags import flag, grouped, read_options
from pixfeed.ops.conventions import BILINEAR, CONVENTIONS, INTERPOLATIONS
from pixfeed.pipeline import Pipeline
from pixfeed.pipeline.arguments import DTYPES
from pixfeed.pipeline.files import load_pipeline
from pixfeed.steps.fixed import Normalize
from pixfeed.steps.presets import FITS, PRESETS, fitted


def _size(text: str) -> Size:
    if not (match := re.fullmatch(r"(\d+)(?:\s*[xX×, ]\s*(\d+))?", text.strip())):
        raise click.BadParameter(f"expected a positive size such as 224, or HEIGHTxWIDTH such as 480x640, got {text!r}")
    height, width = int(match[1]), int(match[2] or match[1])
    if height * width > MAX_PIXELS:
        raise click.BadParameter(f"{height}x{width} pixels is past the limit of {MAX_PIXELS:,}")
    return height, width


def _numbers(text: str) -> tuple[float, ...]:
    return tuple(float(each) for each in text.strip("()[] ").replace(",", " ").split())


def _means(text: str) -> tuple[float, ...]:
    if any(each > 1 for each in _numbers(text)):
        raise click.BadParameter(f"expected values on the 0..1 scale, got {text!r}; divide --mean and --std by 255")
    return _numbers(text)


# These choose the steps. Each key is a field of PipelineFlags.
_STEP_FLAGS = {
    "preset": flag("A well-known recipe.", type=click.Choice(list(PRESETS))),
    "file": flag("A pipeline saved with to_json.", "--pipeline", type=click.Path(exists=True, dir_okay=False)),
    "size": flag("The output size, alone or for a preset or model.", type=_size, metavar="N|HxW"),
    "fit": flag("How --size alone is reached.  [default: crop]", type=click.Choice(FITS)),
    "interpolation": flag(
        f"For --size alone: {', '.join(INTERPOLATIONS)}.  [default: bilinear]",
        type=click.Choice(INTERPOLATIONS),
        metavar="FILTER",
    ),
    "mean": flag("Normalise, on the 0..1 scale. For --size alone.", type=_means, metavar="R,G,B"),
    "std": flag("See --mean.", type=_numbers, metavar="R,G,B"),
}

# These apply to any steps. Each key is a keyword of Pipeline.
_OPTION_FLAGS = {
    "like": flag("Whose arithmetic to reproduce.", type=click.Choice(list(CONVENTIONS))),
    "layout": flag("The order of each image's axes.", type=click.Choice(["CHW", "HWC"])),
    "output_channels": flag(
        "L is grey; native keeps every band.", "--channels", type=click.Choice(["RGB", "BGR", "L", "native"])
    ),
    "dtype": flag("[default: float32 if normalised, else uint8]", type=click.Choice(DTYPES)),
    "orient": flag("Whether to apply EXIF orientation.  [default: orient]", "--orient/--no-orient", default=None),
    "shrink_on_load": flag("Decode large JPEGs smaller; changes values.", is_flag=True, default=None),
}


@dataclass(frozen=True)
class PipelineFlags:
    options: dict[str, Any]  # the keywords of Pipeline that were given
    preset: Preset | None = None
    file: str | None = None
    size: Size | None = None
    fit: str | None = None
    interpolation: Interpolation | None = None
    mean: tuple[float, ...] | None = None
    std: tuple[float, ...] | None = None

    def __post_init__(self) -> None:
        if self.preset and self.file:
            raise click.UsageError("give --preset or --pipeline, not both")
        if self.file and self.size:
            raise click.UsageError("--pipeline has its own size, so it takes no --size")
        self.check_steps_are_alone(self.preset or self.file or not self.size)

    @property
    def spells_out_steps(self) -> bool:
        return any(each is not None for each in (self.fit, self.interpolation, self.mean, self.std))

    def check_steps_are_alone(self, rival: object) -> None:
        if rival and self.spells_out_steps:
            raise click.UsageError("--fit, --interpolation, --mean and --std go with --size alone")

    def pipeline(self) -> Pipeline | None:
        """What the flags describe without the help of a model."""
        if self.file:
            return load_pipeline(self.file).replace(**self.options)
        if self.preset:
            return Pipeline.preset(self.preset, size=self.size).replace(**self.options)
        if not self.size:
            return None
        steps = fitted(self.size, self.fit or "crop", self.interpolation or BILINEAR)
        if self.mean is not None or self.std is not None:
            steps.append(Normalize(0.0 if self.mean is None else self.mean, 1.0 if self.std is None else self.std))
        return Pipeline(steps, **self.options)


def pipeline_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the flags, which reach the command as one parameter: `flags`, a `PipelineFlags`."""

    @grouped("steps", _STEP_FLAGS)
    @grouped("keywords", _OPTION_FLAGS)
    @read_options()
    @functools.wraps(command)
    def with_flags(steps: dict[str, Any], keywords: dict[str, Any], reading: dict[str, Any], **given: Any) -> None:
        command(flags=PipelineFlags(keywords | reading, **steps), **given)

    return with_flags
