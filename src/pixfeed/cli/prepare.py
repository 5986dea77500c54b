"""`pixfeed prepare`: image files to one .npy file."""

import os
from collections.abc import Iterator

import click

from pixfeed._util.checks import Array
from pixfeed.cli.inputs import Inputs, input_options
from pixfeed.cli.pipelines import PipelineFlags, pipeline_options
from pixfeed.cli.terminal import printable, progress, warn
from pixfeed.io import info, read
from pixfeed.io.listing import IMAGE_EXTENSIONS
from pixfeed.io.pixel_format import layout_of
from pixfeed.io.writing import EXTENSIONS, write
from pixfeed.ops import resize
from pixfeed.pipeline import Pipeline
from pixfeed.tools.prepare import list_path, named_batches, write_npy

_PREVIEWED = 32
_PREVIEW_EXTENSIONS = tuple(f".{each}" for each in EXTENSIONS)


@click.command("prepare")
@input_options
@click.option("-o", "--output", required=True, type=click.Path(dir_okay=False), help="The .npy file to write.")
@pipeline_options
@click.option("--model", metavar="NAME", help="Use the preprocessing of a timm or transformers model or folder.")
@click.option("--skip-errors", is_flag=True, help="Leave unreadable files out. The exit status is still 1.")
@click.option("--preview", type=click.Path(dir_okay=False), help=f"Save a picture of the first {_PREVIEWED} results.")
@click.option("--threads", type=click.IntRange(min=1), help="[default: the cores this process may use]")
@click.option("--seed", type=int, help="For a pipeline with random steps.")
def command(
    paths: tuple[str, ...],
    list_file: str | None,
    by_content: bool,
    output: str,
    skip_errors: bool,
    preview: str | None,
    threads: int | None,
    seed: int | None,
    model: str | None,
    flags: PipelineFlags,
) -> None:
    """Write images as one model-ready .npy array.

    Beside it goes NAME.files.txt, whose line k names the file in row k. Both appear whole or not at all.
    """
    inputs = Inputs(paths, list_file, by_content)
    _check_targets(output, preview)
    _check_inputs_survive(inputs, [list_file, flags.file], output, preview)
    pipe = _pipeline(flags, model)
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
                _write_preview(preview, shown, pipe)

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


def _pipeline(flags: PipelineFlags, model: str | None) -> Pipeline:
    if model and not (flags.preset or flags.file):
        flags.check_steps_are_alone(model)
        size, options = flags.size, dict(flags.options)
        side = size[0] if size and size[0] == size[1] else size
        return Pipeline.from_pretrained(model, like=options.pop("like", None), size=side).replace(**options)
    if model or (pipeline := flags.pipeline()) is None:
        raise click.UsageError("give one of --preset, --pipeline and --model, or --size alone")
    return pipeline


def _write_preview(path: str, shown: list[tuple[str, Array]], pipe: Pipeline) -> None:
    """Each result. One whose alpha was dropped may look nothing like its file, so the file is shown before it."""
    from pixfeed.draw import grid
    from pixfeed.draw.viewing import over_contrast

    cells: list[tuple[Array, str]] = []
    for source, image in shown:
        name = printable(os.path.basename(source))
        if (
            pipe.background is None
            and os.path.isfile(source)
            and layout_of(info(source).pixel_format) in ("YA", "RGBA")
        ):
            names = ("orient", "truncated", "max_pixels", "value_range", "color")
            rgba = read(source, "RGBA", **{option: getattr(pipe, option) for option in names})
            if rgba[:, :, 3].min() < 255:
                cells.append((resize(over_contrast(rgba, 255), image.shape[:2]), name))
                name = "without --background"
        cells.append((image, name))
    write(path, grid([image for image, _ in cells], [name for _, name in cells]))
