"""`pixfeed check`."""

import json
import os
import re
import sys
from collections.abc import Iterator, Sequence
from typing import Any

import click

from pixfeed._util.threads import MAX_THREADS, thread_count
from pixfeed._util.urls import shown_url
from pixfeed.cli.check_annotations import annotation_options, annotation_paragraphs, check_annotations
from pixfeed.cli.inputs import IMAGES_OR_VIDEOS, Inputs, by_content_option, image_option, label_option
from pixfeed.cli.read_flags import read_options
from pixfeed.cli.terminal import file_table, paragraph, printable, progress, table, with_flags
from pixfeed.io.options import ReadOptions
from pixfeed.tools.check import Report, Settings, check

_MOST_SHOWN = 10


@click.command("check", short_help="Decode a dataset and report what is in it.")
@click.argument("paths", nargs=-1, required=True, metavar="FOLDERS_OR_SHARDS...")
@click.option("--json", "as_json", is_flag=True, help="Print the report as JSON.")
@click.option("--stats", is_flag=True, help="Give each channel's mean and std on the 0..1 scale, for Normalize.")
@click.option("--duplicates", is_flag=True, help="List the files whose bytes are identical.")
@click.option("--near-duplicates", is_flag=True, help="List the pictures that look alike, also across splits.")
@click.option(
    "--distance",
    type=click.IntRange(0, 10),
    default=6,
    show_default=True,
    help="The most bits in which the perceptual hashes of near duplicates differ.",
)
@image_option
@label_option
@by_content_option
@read_options()
@annotation_options
@click.option("--threads", type=click.IntRange(1, MAX_THREADS), help="By default, one for each core.")
def command(
    paths: tuple[str, ...],
    as_json: bool,
    stats: bool,
    duplicates: bool,
    near_duplicates: bool,
    distance: int,
    image: str | None,
    label: str | None,
    by_content: bool,
    threads: int | None,
    reading: dict[str, Any],
    annotated: dict[str, Any],
) -> None:
    """Decode every image below a folder, whose subfolders are the classes, or in tar shards or Parquet files.

    Reports the count of each class, sizes, formats and colour profiles; the files that are transparent or that EXIF
    rotates; and every unreadable file with its cause. The exit status is 1 if any file is unreadable.
    A folder with no images gives its videos, of which every frame is decoded.

    For COCO, YOLO or VOC data, or images with --masks, it also counts each class and lists every faulty annotation.
    Any of those gives the exit status 1 too.

    \b
    Examples:
      pixfeed check train --stats
      pixfeed check train val --near-duplicates
      pixfeed check data.yaml --preview samples.jpg
      pixfeed check val2017 annotations/instances_val2017.json
    """
    name = shown_url(paths[0]) + (f" and {len(paths) - 1} more" if len(paths) > 1 else "")
    if missing := [path for path in paths if not (os.path.exists(path) or re.search(r"[*?\[{:]", path))]:
        raise click.UsageError(f"{missing[0]} does not exist")
    report = Report(name, Settings(ReadOptions(**reading), stats, duplicates, distance if near_duplicates else None))
    threads, note = thread_count(threads), None
    splits, images = check_annotations(paths, annotated, threads) or ([], [])
    if splits:
        with progress(len(images)) as bar:
            check(images, report, threads=threads, advance=bar.update)
    else:
        inputs = Inputs(paths, None, by_content, image, label=label, by_class=True, kinds=IMAGES_OR_VIDEOS)
        report.classes.update(dict.fromkeys(inputs.classes(), 0))
        with progress(inputs.progress_total()) as bar:
            check(inputs, report, threads=threads, advance=bar.update)
        report.passed_over, note = inputs.others.count, inputs.passed_over()
    found = report.to_dict() | ({"annotations": splits} if splits else {})
    for file in found["unreadable"]:
        file["cause"] = with_flags(file["cause"])
    print(json.dumps(found, indent=2) if as_json else "\n\n".join(_paragraphs(found, note)))
    if found["unreadable"] or any(split["faults"] for split in splits):
        sys.exit(1)


def _paragraphs(report: dict[str, Any], passed_over: str | None) -> Iterator[str]:
    counts = [f"{report['readable']} readable"]
    counts += [f"{len(report[key])} {key}" for key in ("unreadable", "rotated", "transparent") if key in report]
    if "profiles" in report:
        counts.append(f"{sum(report['profiles'].values())} with a colour profile")
    if "passed_over" in report:
        counts.append(f"{report['passed_over']} passed over")
    yield paragraph(f"{printable(report['folder'])}: {', '.join(counts)}")
    if passed_over:
        yield paragraph(printable(passed_over))
    if report["classes"]:
        outside = [("(in no class)", report["outside_classes"])] if report["outside_classes"] else []
        yield table([("class", "files"), *report["classes"].items(), *outside])
    if sizes := report["sizes"]:
        sides = [(side, *sizes[side].values()) for side in ("height", "width")]
        yield table([("size", "min", "median", "max"), *sides])
        commonest = [(f"{size['height']} x {size['width']}", size["count"]) for size in sizes["commonest"]]
        yield table([("commonest height x width", "files"), *commonest])
        yield table([("format", "files"), *report["formats"].items()])
        yield table([("pixel format", "files"), *report["pixel_formats"].items()])
    if "profiles" in report:
        yield _first_rows(("colour profile (applied by --color srgb)", "files"), list(report["profiles"].items()))
    if "transparent" in report:
        yield _first_rows(("transparent (see --background)", ""), [(path, "") for path in report["transparent"]])
    if rotated := report["rotated"]:
        yield _first_rows(("rotated or mirrored", "EXIF orientation"), [tuple(file.values()) for file in rotated])
    for stats in report.get("stats", ()):
        mean, std = (
            ", ".join(f"{value:.4g}" if 0 < abs(value) < 0.01 else f"{value:.4f}" for value in stats[key])
            for key in ("mean", "std")
        )
        yield f"over {stats['pixels']:,} pixels:\n" + paragraph(f"Normalize(mean=({mean}), std=({std}))")
    for key in "duplicates", "near_duplicates":
        if key in report:
            yield from _duplicates(key.replace("_", " "), report[key])
    if report["unreadable"]:
        yield file_table([("unreadable", "cause"), *(tuple(file.values()) for file in report["unreadable"])])
    yield from annotation_paragraphs(report.get("annotations", []))


def _first_rows(heading: tuple[str, str], rows: Sequence[tuple[Any, ...]]) -> str:
    more = [(f"and {len(rows) - _MOST_SHOWN} more (--json lists all)", "")] if len(rows) > _MOST_SHOWN else []
    return file_table([heading, *rows[:_MOST_SHOWN], *more])


def _duplicates(kind: str, groups: list[dict[str, Any]]) -> Iterator[str]:
    if not groups:
        yield f"no {kind}"
    for group in groups:
        heading = kind + "".join(f", across {what}" for what in ("splits", "classes") if group[f"across_{what}"])
        yield "\n  ".join([heading, *map(printable, group["paths"])])
