"""`pixfeed info`."""

import json
from typing import Any

import click

from pixfeed.cli.inputs import IMAGES_AND_VIDEOS, Inputs, input_options
from pixfeed.cli.terminal import describe, file_table, progress, warn
from pixfeed.errors import DecodeError
from pixfeed.io import ImageInfo, info
from pixfeed.io.pixels.pixel_format import channels_of
from pixfeed.tools import videos
from pixfeed.video.video import Video

_ALWAYS = ("container", "height", "width", "pixel_format", "orientation")


@click.command("info")
@input_options
@click.option("--json", "as_json", is_flag=True, help="Print a JSON list with one object for each image.")
@click.option(
    "--orient/--no-orient", default=True, help="Give the size after EXIF orientation (default), or as stored."
)
def command(as_json: bool, orient: bool, **sources: Any) -> None:
    """Show each image's container, size, pixel format and orientation, and any further bands or colour profile.

    A video also gets its codec, number of frames, rate and duration, from its index and first frame.
    Of an image only the header is read. To find damaged pixel data, use `pixfeed check`.

    \b
    Example:
      pixfeed info photos --json
    """
    inputs = Inputs(**sources, kinds=IMAGES_AND_VIDEOS)
    rows, has_failed = [], False
    with progress(inputs.progress_total()) as bar:
        for item in inputs:
            try:
                if videos.is_video(item):
                    rows.append({"path": item.name, **videos.facts(Video(item.source), orient)})
                else:
                    rows.append({"path": item.name, **_facts(info(item.source, orient=orient))})
            except DecodeError as error:
                warn(f"error: {describe(error)}")
                has_failed = True
            bar.update()
    inputs.warn_of_passed_over()
    if as_json:
        click.echo(json.dumps(rows, indent=2))
    elif rows:
        columns = list(dict.fromkeys(name for row in rows for name in row))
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
