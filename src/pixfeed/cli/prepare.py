"""`pixfeed prepare`: image files to one .npy file."""

import itertools
import os
from collections.abc import Iterator
from typing import Any

import click
import numpy as np

from pixfeed._util.checks import Array
from pixfeed.cli.inputs import IMAGES_OR_VIDEOS, Inputs, input_options
from pixfeed.cli.outputs import check_inputs_survive, check_name, check_picture_name
from pixfeed.cli.pipelines import PipelineFlags, pipeline_options
from pixfeed.cli.terminal import describe, printable, progress, warn
from pixfeed.io.listing import VIDEO_EXTENSIONS
from pixfeed.io.writing import write
from pixfeed.pipeline import Pipeline
from pixfeed.steps.clips import CenterClip, ClipStep, UniformClip
from pixfeed.tools.items import Item
from pixfeed.tools.prepare import list_path, named_batches, write_npy
from pixfeed.tools.videos import is_video

_PREVIEWED = 32


@click.command("prepare")
@input_options
@click.option("-o", "--output", required=True, type=click.Path(dir_okay=False), help="The .npy file to write.")
@pipeline_options
@click.option("--model", metavar="NAME", help="Use the preprocessing of a timm or transformers model or folder.")
@click.option("--frames", type=click.IntRange(min=1), help="Take videos, and this many frames spread over each.")
@click.option("--stride", type=click.IntRange(min=1), help="Take the frames this far apart, around the middle.")
@click.option("--skip-errors", is_flag=True, help="Leave unreadable files out. The exit status is still 1.")
@click.option("--preview", type=click.Path(dir_okay=False), help=f"Save a picture of the first {_PREVIEWED} results.")
@click.option("--threads", type=click.IntRange(min=1), help="[default: the cores this process may use]")
@click.option("--seed", type=int, help="For a pipeline with random steps.")
def command(
    output: str,
    skip_errors: bool,
    preview: str | None,
    threads: int | None,
    seed: int | None,
    model: str | None,
    frames: int | None,
    stride: int | None,
    flags: PipelineFlags,
    **sources: Any,
) -> None:
    """Write images, or clips of videos, as one model-ready .npy array.

    Beside it goes NAME.files.txt, whose line k names the file in row k. Both appear whole or not at all.

    \b
    Examples:
      pixfeed prepare photos --preset imagenet -o batch.npy
      pixfeed prepare photos --size 480x640 --fit letterbox -o frames.npy
      pixfeed prepare videos --size 224 --frames 16 -o clips.npy
    """
    _check_targets(output, preview)
    pipe = _with_clip(_pipeline(flags, model), frames, stride)
    takes_clips = any(isinstance(step, ClipStep) for step in pipe.steps)
    inputs = Inputs(**sources, kinds=(VIDEO_EXTENSIONS,) if takes_clips else IMAGES_OR_VIDEOS)
    for option, targets in ("--output", [output, list_path(output)]), ("--preview", [preview]):
        check_inputs_survive(option, targets, itertools.chain([flags.file], inputs.files()))
    skipped = 0
    with progress(inputs.progress_total()) as bar:

        def skip(error: Exception) -> None:
            nonlocal skipped
            skipped += 1
            warn(f"skipped {describe(error)}")
            bar.update()

        def watched() -> Iterator[tuple[list[str], Array]]:
            shown: list[tuple[str, Array]] = []
            items = inputs if takes_clips else map(_not_a_video, inputs)
            batches = named_batches(pipe, items, threads=threads, seed=seed, on_skip=skip if skip_errors else None)
            for names, images in batches:
                if preview and (room := _PREVIEWED - len(shown)):
                    pictures = pipe.restore(images[:room])
                    shown += zip(names[:room], map(np.hstack, pictures) if takes_clips else pictures, strict=True)
                yield names, images
                bar.update(len(names))
            if preview and shown:
                _write_preview(preview, shown)

        shape, dtype = write_npy(watched(), output)
    inputs.warn_of_passed_over()
    click.echo(printable(f"{output}: {dtype} {shape}, rows listed in {list_path(output)}"))
    if skipped:
        warn(f"skipped {skipped} of {skipped + shape[0]} files")
        raise SystemExit(1)


def _check_targets(output: str, preview: str | None) -> None:
    """Mistakes that would otherwise show only after the whole run, or cost a picture."""
    if output == "-":
        raise click.UsageError("--output must name a .npy file; it cannot be standard output")
    check_name("--output", output, [".npy"], "a .npy file")
    check_picture_name("--preview", preview)
    for path in filter(None, (output, preview)):
        if not os.path.isdir(folder := os.path.dirname(path) or "."):
            raise click.UsageError(f"cannot write {path}: there is no folder {folder}")


def _pipeline(flags: PipelineFlags, model: str | None) -> Pipeline:
    if model and not (flags.preset or flags.file):
        flags.check_steps_are_alone(model)
        size, options = flags.size, dict(flags.options)
        side = size[0] if size and size[0] == size[1] else size
        return Pipeline.from_pretrained(model, like=options.pop("like", None), size=side).replace(**options)
    if model or (pipeline := flags.pipeline()) is None:
        raise click.UsageError("give one of --preset, --pipeline and --model, or --size alone")
    return pipeline


def _with_clip(pipe: Pipeline, frames: int | None, stride: int | None) -> Pipeline:
    if frames is None:
        if stride:
            raise click.UsageError("--stride goes with --frames")
        return pipe
    rest = [step for step in pipe.steps if not isinstance(step, ClipStep)]
    return pipe.replace(steps=[CenterClip(frames, stride=stride) if stride else UniformClip(frames), *rest])


def _not_a_video(item: Item) -> Item:
    if is_video(item):
        raise click.UsageError(f"{item.name} is a video; --frames says how many frames to take of each")
    return item


def _write_preview(path: str, shown: list[tuple[str, Array]]) -> None:
    from pixfeed.draw import grid

    write(path, grid([image for _, image in shown], [printable(os.path.basename(name)) for name, _ in shown]))
