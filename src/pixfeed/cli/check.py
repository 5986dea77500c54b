"""`pixfeed check`."""

import json
import os
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import click

from pixfeed._util.threads import MAX_THREADS, thread_count
from pixfeed._util.urls import shown_url
from pixfeed.cli.inputs import by_content_option, passed_over_note
from pixfeed.cli.read_flags import read_option
from pixfeed.cli.terminal import file_table, paragraph, printable, progress, table
from pixfeed.datasets.parquet import Parquet
from pixfeed.datasets.shards.shards import Shards
from pixfeed.io.listing import IMAGE_EXTENSIONS, OtherFiles
from pixfeed.io.options import ReadOptions
from pixfeed.tools.check import Report, Settings, check, dataset_items, folder_items

_MOST_SHOWN = 10


@click.command("check", short_help="Decode a dataset and report what is in it.")
@click.argument("paths", nargs=-1, required=True, metavar="FOLDER_OR_SHARDS...")
@click.option("--json", "as_json", is_flag=True, help="Print the report as JSON.")
@click.option("--stats", is_flag=True, help="Give each channel's mean and std on the 0..1 scale, for Normalize.")
@click.option("--duplicates", is_flag=True, help="List the files whose bytes are identical.")
@click.option("--image", metavar="NAME", help="The member or column of shards or Parquet that holds the image.")
@click.option("--label", metavar="NAME", help="The one that holds the class.  [default: cls or label]")
@by_content_option
@read_option("background")
@read_option("value_range")
@read_option("color")
@click.option("--threads", type=click.IntRange(1, MAX_THREADS), help="By default, one for each core.")
def command(
    paths: tuple[str, ...],
    as_json: bool,
    stats: bool,
    duplicates: bool,
    image: str | None,
    label: str | None,
    by_content: bool,
    threads: int | None,
    **options: Any,
) -> None:
    """Decode every image below a folder, whose subfolders are the classes, or in tar shards or Parquet files.

    Reports the count of each class, sizes, formats and colour profiles; the files that are transparent or that EXIF
    rotates; and every suspect or unreadable file with its cause. The exit status is 1 if any file is unreadable.
    """
    name = shown_url(paths[0]) + (f" and {len(paths) - 1} more" if len(paths) > 1 else "")
    report, others = Report(name, Settings(ReadOptions(**options), stats, duplicates)), OtherFiles(by_content)
    total: int | None
    if (dataset := _dataset(paths, image, label)) is not None:
        report.classes.update(dict.fromkeys(dataset.classes or (), 0))
        items, total = dataset_items(dataset), len(dataset)
    else:
        items = folder_items(paths[0], others, report.classes)
        total = (
            sum(1 for _ in folder_items(paths[0], OtherFiles(by_content), Counter())) if sys.stderr.isatty() else None
        )
    with progress(total) as bar:
        check(items, report, threads=thread_count(threads), advance=bar.update)
    report.passed_over, note = others.count, passed_over_note(others)
    found = report.to_dict()
    if not found["files"]:
        raise ValueError(
            f"no images found in {name}: {note or 'expected files ending in ' + ' '.join(IMAGE_EXTENSIONS)}"
        )
    print(json.dumps(found, indent=2) if as_json else "\n\n".join(_paragraphs(found, note)))
    if found["unreadable"]:
        sys.exit(1)


def _dataset(paths: tuple[str, ...], image: str | None, label: str | None) -> Shards | Parquet | None:
    """None for one folder of image files."""
    first = paths[0]
    if os.path.isdir(first):
        has_images = next(folder_items(first, OtherFiles(), Counter()), None) is not None
        names = [] if has_images else os.listdir(first)
    else:
        names = [first.partition("?")[0] if first.startswith("http") else first]
    if any(name.endswith(".parquet") for name in names):
        try:
            return Parquet(paths, image=image or "image", label=label or "label")
        except ValueError:
            if label:
                raise
            return Parquet(paths, image=image or "image", label=None)
    if any(name.endswith(".tar") for name in names) or ("://" in first and not os.path.isdir(first)):
        return Shards(paths, image=image, label=label)
    if not os.path.exists(first):
        raise click.UsageError(f"{printable(first)} does not exist")
    if len(paths) > 1 or not os.path.isdir(first):
        raise click.UsageError("give one folder of images, or .tar or .parquet files")
    if image or label:
        raise click.UsageError("--image and --label are for shards and Parquet")
    return None


def _paragraphs(report: dict[str, Any], passed_over: str | None) -> Iterator[str]:
    counts = [f"{report['readable']} readable"]
    counts += [
        f"{len(report[key])} {key}" for key in ("unreadable", "rotated", "suspect", "transparent") if key in report
    ]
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
    if "duplicates" in report:
        yield from _duplicates(report["duplicates"])
    for key in "suspect", "unreadable":
        if report.get(key):
            yield file_table([(key, "cause"), *(tuple(file.values()) for file in report[key])])


def _first_rows(heading: tuple[str, str], rows: Sequence[tuple[Any, ...]]) -> str:
    more = [(f"and {len(rows) - _MOST_SHOWN} more (--json lists all)", "")] if len(rows) > _MOST_SHOWN else []
    return file_table([heading, *rows[:_MOST_SHOWN], *more])


def _duplicates(groups: list[dict[str, Any]]) -> Iterator[str]:
    if not groups:
        yield "no duplicates"
    for group in groups:
        heading = "duplicates, across classes" if group["across_classes"] else "duplicates"
        yield "\n  ".join([heading, *map(printable, group["paths"])])
