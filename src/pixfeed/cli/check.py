"""`pixfeed check`."""

import json
import sys
from collections.abc import Iterator
from typing import Any

import click

from pixfeed._threads import MAX_THREADS, thread_count
from pixfeed.cli.terminal import printable, progress, table
from pixfeed.data.survey import count_images, survey

_ROTATED_SHOWN = 10


@click.command("check", short_help="Decode a dataset and report what is in it.")
@click.argument("folder", type=click.Path(exists=True, file_okay=False))
@click.option("--json", "as_json", is_flag=True, help="Print the report as JSON.")
@click.option("--threads", type=click.IntRange(1, MAX_THREADS), help="By default, one for each core.")
def command(folder: str, as_json: bool, threads: int | None) -> None:
    """Decode every image below FOLDER, whose subfolders are the classes.

    Reports the count of each class, sizes, formats, files that EXIF rotates, and every unreadable file with its
    cause. The exit status is 1 if any file is unreadable.
    """
    with progress(count_images(folder) if sys.stderr.isatty() else None) as bar:
        report = survey(folder, threads=thread_count(threads), advance=bar.update).to_dict()
    print(json.dumps(report, indent=2) if as_json else "\n\n".join(_paragraphs(report)))
    if report["unreadable"]:
        sys.exit(1)


def _paragraphs(report: dict[str, Any]) -> Iterator[str]:
    unreadable, rotated = report["unreadable"], report["rotated"]
    counts = f"{report['readable']} readable, {len(unreadable)} unreadable, {len(rotated)} rotated"
    yield f"{printable(report['folder'])}: {counts}"
    if report["classes"]:
        outside = [("(in no class folder)", report["outside_classes"])] if report["outside_classes"] else []
        yield table([("class", "files"), *report["classes"].items(), *outside])
    if sizes := report["sizes"]:
        sides = [(side, *sizes[side].values()) for side in ("height", "width")]
        yield table([("size", "min", "median", "max"), *sides])
        commonest = [(f"{size['height']} x {size['width']}", size["count"]) for size in sizes["commonest"]]
        yield table([("commonest height x width", "files"), *commonest])
        yield table([("format", "files"), *report["formats"].items()])
        yield table([("pixel format", "files"), *report["pixel_formats"].items()])
    if rotated:
        rows = [(file["path"], file["orientation"]) for file in rotated[:_ROTATED_SHOWN]]
        more = [(f"and {len(rotated) - len(rows)} more (--json lists all)", "")] if len(rotated) > len(rows) else []
        yield table([("rotated or mirrored", "EXIF orientation"), *rows, *more])
    if unreadable:
        yield table([("unreadable", "cause"), *((file["path"], file["cause"]) for file in unreadable)])
