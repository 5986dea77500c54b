"""`pixfeed prepare`: image files to one .npy file."""

import os
import re
from collections.abc import Iterator
from typing import Any

import click

from pixfeed._checks import MAX_PIXELS, Array, Size
from pixfeed.cli.inputs import Inputs, input_options
from pixfeed.cli.pipelines import chosen_pipeline, pipeline_options
from pixfeed.cli.terminal import printable, progress, warn
from pixfeed.io.listing import IMAGE_EXTENSIONS
from pixfeed.io.writing import EXTENSIONS, write
from pixfeed.ops.conventions import BILINEAR, CONVENTIONS, INTERPOLATIONS
from pixfeed.pipeline import Normalize, Pipeline
from pixfeed.pipeline.arguments import DTYPES
from pixfeed.pipeline.export import list_path, named_batches, write_npy
from pixfeed.pipeline.presets import FITS, fitted

_PREVIEWED = 32
_PREVIEW_EXTENSIONS = tuple(f".{each}" for each in EXTENSIONS)


def _size(text: str) -> Size:
    if not (match := re.fullmatch(r"(\d+)(?:\s*[xX×, ]\s*(\d+))?", text.strip())):
        raise click.BadParameter(f"expected a positive size such as 224, or HEIGHTxWIDTH such as 480x640, got {text!r}")
    height, width = int(match[1]), int(match[2] or match[1])
    if height * width > MAX_PIXELS:
        raise click.BadParameter(f"{height}x{width} pixels is past the limit of {MAX_PIXELS:,}")
    return height, width


def _numbers(text: str) -> list[float]:
    return [float(each) for each in text.strip("()[] ").replace(",", " ").split()]


def _means(text: str) -> list[float]:
    if any(each > 1 for each in _numbers(text)):
        raise click.BadParameter(f"expected values on the 0..1 scale, got {text!r}; divide --mean and --std by 255")
    return _numbers(text)


@click.command("prepare")
@input_options
@click.option("-o", "--output", required=True, type=click.Path(dir_okay=False), help="The .npy file to write.")
@pipeline_options
@click.option("--model", metavar="NAME", help="Use the preprocessing of a timm or transformers model or folder.")
@click.option("--size", type=_size, metavar="N|HxW", help="The output size, alone or for a preset or model.")
@click.option("--fit", type=click.Choice(FITS), help="How --size alone is reached.  [default: crop]")
@click.option("--interpolation", type=click.Choice(INTERPOLATIONS), help="For --size alone.  [default: bilinear]")
@click.option("--mean", type=_means, metavar="R,G,B", help="Normalise, on the 0..1 scale. For --size alone.")
@click.option("--std", type=_numbers, metavar="R,G,B", help="See --mean.")
@click.option("--like", type=click.Choice(list(CONVENTIONS)), help="Whose arithmetic to reproduce.")
@click.option("--layout", type=click.Choice(["CHW", "HWC"]), help="The order of each image's axes.")
@click.option("--channels", "output_channels", type=click.Choice(["RGB", "BGR", "L"]), help="L is grey.")
@click.option("--dtype", type=click.Choice(DTYPES), help="[default: float32 if normalised, else uint8]")
@click.option("--orient/--no-orient", default=None, help="Whether to apply EXIF orientation.  [default: orient]")
@click.option("--shrink-on-load", is_flag=True, default=None, help="Decode large JPEGs smaller; changes values.")
@click.option("--skip-errors", is_flag=True, help="Leave unreadable files out. The exit status is still 1.")
@click.option("--preview", type=click.Path(dir_okay=False), help=f"Save a picture of the first {_PREVIEWED} results.")
@click.option("--threads", type=click.IntRange(min=1), help="[default: the cores this process may use]")
@click.option("--seed", type=int, help="For a pipeline with random steps.")
def command(
    paths: tuple[str, ...],
    list_file: str | None,
    output: str,
    skip_errors: bool,
    preview: str | None,
    threads: int | None,
    seed: int | None,
    **recipe: Any,
) -> None:
    """Write images as one model-ready .npy array.

    Beside it goes NAME.files.txt, whose line k names the file in row k. Both appear whole or not at all.
    """
    inputs = Inputs(paths, list_file)
    _check_targets(output, preview)
    _check_inputs_survive(inputs, [list_file, recipe["pipeline_file"]], output, preview)
    pipe = _pipeline(**recipe)
    skipped = 0
    with progress(inputs.progress_total()) as bar:

        def skip(error: Exception) -> None:
            nonlocal skipped
            skipped += 1
            warn(f"skipped {error}")
            bar.update()

        def watched() -> Iterator[tuple[list[str], Array]]:
            shown: list[tuple[str, Array]] = []
            batches = named_batches(pipe, inputs, threads=threads, seed=seed, on_skip=skip if skip_errors else None)
            for names, images in batches:
                if preview and (room := _PREVIEWED - len(shown)):
                    shown += zip(names[:room], pipe.restore(images[:room]), strict=True)
                yield names, images
                bar.update(len(names))
            if preview and shown:
                _write_preview(preview, shown)

        shape, dtype = write_npy(watched(), output)
    click.echo(printable(f"{output}: {dtype} {shape}, rows listed in {list_path(output)}"))
    if skipped:
        warn(f"skipped {skipped} of {skipped + shape[0]} files")
        raise SystemExit(1)


def _check_targets(output: str, preview: str | None) -> None:
    """Mistakes that would otherwise show only after the whole run, or cost a picture."""
    if output == "-":
        raise click.UsageError("--output must name a .npy file; it cannot be standard output")
    if output.lower().endswith(tuple(IMAGE_EXTENSIONS)):
        raise click.UsageError(f"--output must name a .npy file, not an image: {printable(output)}")
    if preview and not preview.lower().endswith(_PREVIEW_EXTENSIONS):
        raise click.UsageError(f"--preview must end in one of {', '.join(_PREVIEW_EXTENSIONS)}")
    for path in filter(None, (output, preview)):
        if not os.path.isdir(folder := os.path.dirname(path) or "."):
            raise click.UsageError(f"cannot write {printable(path)}: there is no folder {printable(folder)}")


def _check_inputs_survive(inputs: Inputs, texts: list[str | None], output: str, preview: str | None) -> None:
    for option, target, sources in ("--output", output, texts), ("--preview", preview, inputs):
        if target and os.path.exists(target):
            for source in sources:
                if source and os.path.exists(source) and os.path.samefile(source, target):
                    raise click.UsageError(f"{option} would replace one of the inputs: {printable(source)}")


def _pipeline(
    preset: str | None,
    pipeline_file: str | None,
    model: str | None,
    size: Size | None,
    fit: str | None,
    interpolation: str | None,
    mean: list[float] | None,
    std: list[float] | None,
    **options: Any,
) -> Pipeline:
    stated = {name: value for name, value in options.items() if value is not None}
    recipes = sum(each is not None for each in (preset, pipeline_file, model))
    if recipes > 1 or not (recipes or size):
        raise click.UsageError("give one of --preset, --pipeline and --model, or --size alone")
    if not recipes and size:
        steps = fitted(size, fit or "crop", interpolation or BILINEAR)
        if mean is not None or std is not None:
            steps.append(Normalize(0.0 if mean is None else tuple(mean), 1.0 if std is None else tuple(std)))
        return Pipeline(steps, **stated)
    if any(each is not None for each in (fit, interpolation, mean, std)) or (size and pipeline_file):
        raise click.UsageError(
            "--fit, --interpolation, --mean and --std go with --size alone, and --pipeline has its own size"
        )
    if model:
        side = size[0] if size and size[0] == size[1] else size
        return Pipeline.from_pretrained(model, like=stated.pop("like", None), size=side).replace(**stated)
    return (chosen_pipeline(None, pipeline_file) or Pipeline.preset(str(preset), size=size)).replace(**stated)


def _write_preview(path: str, shown: list[tuple[str, Array]]) -> None:
    from pixfeed.draw import grid

    write(path, grid([image for _, image in shown], [printable(os.path.basename(name)) for name, _ in shown]))
