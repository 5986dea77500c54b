"""`pixfeed show`: images in the terminal."""

import os
import shutil
import sys
from typing import Any

import click

from pixfeed.cli.inputs import IMAGES_AND_VIDEOS, Inputs, input_options
from pixfeed.cli.read_flags import read_options
from pixfeed.cli.terminal import describe, printable, warn
from pixfeed.draw import terminal
from pixfeed.draw.viewing import over_contrast
from pixfeed.io import read
from pixfeed.tools import videos
from pixfeed.video.video import Video


@click.command("show")
@input_options
@click.option("-w", "--width", type=click.IntRange(1, 2000), help="Columns.  [default: fit the terminal]")
@click.option("--height", type=click.IntRange(1, 2000), help="Lines.  [default: keep the image's shape]")
@click.option(
    "--ascii/--color",
    "plain",
    default=None,
    help="Plain characters or colour blocks.  [default: colour on a terminal, unless NO_COLOR is set]",
)
@click.option("--levels", type=click.Choice([10, 70]), help="Characters in the ramp; implies --ascii.  [default: 10]")
@click.option("--invert", is_flag=True, help="Dense characters for dark pixels, for a light page; implies --ascii.")
@read_options("color")
def command(
    width: int | None,
    height: int | None,
    plain: bool | None,
    levels: int | None,
    invert: bool,
    reading: dict[str, Any],
    **sources: Any,
) -> None:
    """Show images in the terminal: as colour blocks, or as ASCII when piped or asked. A video is a contact sheet.

    \b
    Example:
      pixfeed show photo.jpg --width 60
    """
    if plain is None:
        plain = bool(levels or invert) or not _shows_color()
    elif not plain and (levels or invert):
        raise click.UsageError("--levels and --invert are for --ascii, not --color")
    failed, inputs = False, Inputs(**sources, kinds=IMAGES_AND_VIDEOS)
    for item in inputs:
        try:
            source = videos.contact_sheet(Video(item.source)) if videos.is_video(item) else item.source
            image = read(source, "RGBA", **reading)
            image = over_contrast(image, 255 if invert else 0)
        except (ValueError, OSError) as error:
            warn(f"error: {describe(error)}")
            failed = True
            continue
        lines, columns = height, width
        if lines is None and columns is None:
            screen = shutil.get_terminal_size()
            # Two lines are left for the name and the prompt. A pipe has no bottom edge.
            room = max(1, screen.lines - 2) if sys.stdout.isatty() else screen.columns
            lines, columns = terminal.fit_text((image.shape[0], image.shape[1]), room, screen.columns)
        if sources["paths"] != (item.name,):
            print(printable(item.name))
        if plain:
            print(terminal.ascii(image, width=columns, height=lines, levels=levels or 10, invert=invert))
        else:
            print(terminal.color_blocks(image, width=columns, height=lines, true_color=_shows_true_color()))
    inputs.warn_of_passed_over()
    if failed:
        sys.exit(1)


def _shows_color() -> bool:
    has_blocks = bool("▀".encode(sys.stdout.encoding, "ignore"))
    return sys.stdout.isatty() and has_blocks and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def _shows_true_color() -> bool:
    """ssh drops COLORTERM, so 24-bit colour is assumed except on the terminals known to lack it."""
    if os.environ.get("COLORTERM") in ("truecolor", "24bit"):
        return True
    return os.environ.get("TERM_PROGRAM") != "Apple_Terminal" and not os.environ.get("TERM", "").startswith("screen")
