"""`pixfeed info`."""

import dataclasses
import json

import click

from pixfeed.cli.inputs import Inputs, input_options
from pixfeed.cli.terminal import progress, table, warn
from pixfeed.errors import DecodeError
from pixfeed.io import info

_COLUMNS = ("path", "container", "height", "width", "pixel_format", "orientation")


@click.command("info")
@input_options
@click.option("--json", "as_json", is_flag=True, help="Print a JSON list with one object for each image.")
@click.option(
    "--orient/--no-orient", default=True, help="Give the size after EXIF orientation (default), or as stored."
)
def command(paths: tuple[str, ...], list_file: str | None, as_json: bool, orient: bool) -> None:
    """Show each image's container, size, pixel format and orientation.

    Only headers are read. To find damaged pixel data, use `pixfeed check`.
    """
    inputs = Inputs(paths, list_file)
    rows, has_failed = [], False
    with progress(inputs.progress_total()) as bar:
        for path in inputs:
            try:
                facts = {"path": path, **dataclasses.asdict(info(path, orient=orient))}
                rows.append([facts[column] for column in _COLUMNS])
            except DecodeError as error:
                warn(f"error: {error}")
                has_failed = True
            bar.update()
    if as_json:
        click.echo(json.dumps([dict(zip(_COLUMNS, row, strict=True)) for row in rows], indent=2))
    elif rows:
        click.echo(table([_COLUMNS, *rows]))
    if has_failed:
        raise SystemExit(1)
