"""`pixfeed info`."""

import json
from typing import Any

import click

from pixfeed.cli.inputs import Inputs, input_options
from pixfeed.cli.terminal import describe, file_table, progress, warn
from pixfeed.errors import DecodeError
from pixfeed.io import ImageInfo, info
from pixfeed.io.pixel_format import channels_of

_ALWAYS = ("container", "height", "width", "pixel_format", "orientation")


@click.command("info")
@input_options
@click.option("--json", "as_json", is_flag=True, help="Print a JSON list with one object for each image.")
@click.option(
    "--orient/--no-orient", default=True, help="Give the size after EXIF orientation (default), or as stored."
)
def command(as_json: bool, orient: bool, **sources: Any) -> None:
    """Show each image's container, size, pixel format and orientation, and any further bands or colour profile.

    Only headers are read. To find damaged pixel data, use `pixfeed check`.

    \b
    Example:
      pixfeed info photos --json
    """
    inputs = Inputs(**sources)
    rows, has_failed = [], False
    with progress(inputs.progress_total()) as bar:
        for item in inputs:
            try:
                rows.append({"path": item.name, **_facts(info(item.source, orient=orient))})
            except DecodeError as error:
                warn(f"error: {describe(error)}")
                has_failed = True
            bar.update()
    inputs.warn_of_passed_over()
    if as_json:
        click.echo(json.dumps(rows, indent=2))
    elif rows:
        columns = [name for name in ("path", *_ALWAYS, "bands", "profile") if any(name in row for row in rows)]
        click.echo(file_table([columns, *([row.get(name, "") for name in columns] for row in rows)]))
    if has_failed:
        raise SystemExit(1)


def _facts(header: ImageInfo) -> dict[str, Any]:
    facts = {name: getattr(header, name) for name in _ALWAYS}
    if header.bands != channels_of(header.pixel_format):
        facts["bands"] = header.bands
    if header.profile:
        facts["profile"] = header.profile
    return facts
