"""`pixfeed pack`: a folder or a table to WebDataset shards."""

import json
import os
import re
from collections.abc import Iterator
from typing import Any

import click

from pixfeed._util.files import read_text
from pixfeed._util.threads import MAX_THREADS, thread_count
from pixfeed.cli.outputs import check_inputs_survive, check_name
from pixfeed.cli.read_flags import read_options
from pixfeed.cli.terminal import describe, printable, progress, warn
from pixfeed.datasets.folders import ImageFolder, VideoFolder
from pixfeed.datasets.images import Images
from pixfeed.datasets.paths import expand_paths
from pixfeed.datasets.samplers import random_order
from pixfeed.datasets.shards.sidecars import CLASSES_FILE
from pixfeed.datasets.splits import chosen
from pixfeed.datasets.table.table import Table
from pixfeed.errors import DecodeError
from pixfeed.io.listing import IMAGE_EXTENSIONS, VIDEO_EXTENSIONS, ClassFolders, OtherFiles, holds, walk_images
from pixfeed.tools.map_ahead import map_ahead
from pixfeed.tools.pack import Members, earlier_output, label_extension, members_of, write_shards
from pixfeed.tools.reencode import DEFAULT_QUALITY, stored_image

_UNITS = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9, "ki": 2**10, "mi": 2**20, "gi": 2**30}


def _byte_size(text: str) -> int:
    if not (match := re.fullmatch(r"(\d{1,15}(?:\.\d+)?) ?([kmg]i?|)b?", text.strip().lower())) or not float(match[1]):
        raise click.BadParameter(f"expected a size such as 500MB or 1GB, got {text!r}")
    return int(float(match[1]) * _UNITS[match[2]])


@click.command("pack", short_help="Write a folder or a table as WebDataset shards.")
@click.argument("source", type=click.Path(exists=True))
@click.option("-o", "--output", required=True, type=click.Path(file_okay=False), help="The folder for the shards.")
@click.option("--image", metavar="COLUMN", help="A table's column of file names.")
@click.option("--label", "labels", metavar="COLUMN", multiple=True, help="A table's column of labels; may be repeated.")
@click.option("--root", type=click.Path(exists=True, file_okay=False), help="Where a table's file names start.")
@click.option("--extension", metavar=".EXT", help="Completes a table's bare file names.")
@click.option(
    "--classes",
    type=click.Path(exists=True),
    help="Number the classes as another pack or folder of class folders does, or as a text file lists them.",
)
@click.option(
    "--split", metavar="NAME", help="Which split of a folder to pack, such as train; without classes, several: a,b."
)
@click.option("--no-labels", is_flag=True, help="Pack every image below a folder, without classes.")
@click.option("--max-side", type=click.IntRange(min=1), help="Shrink larger images until their longer side is this.")
@click.option(
    "--quality",
    type=click.IntRange(1, 100),
    help=f"Encode every image again as JPEG at this quality. Without it, shrunk ones get {DEFAULT_QUALITY}.",
)
@click.option("--shard-size", type=_byte_size, default="500MB", show_default=True, metavar="SIZE", help="Of one shard.")
@click.option("--shard-samples", type=click.IntRange(min=1), help="The most samples in one shard.")
@click.option("--shuffle/--no-shuffle", default=True, help="Mix the classes (default), or keep the order of SOURCE.")
@click.option("--seed", type=int, default=0, show_default=True, help="For the shuffle.")
@click.option("--skip-errors", is_flag=True, help="Leave unreadable files out. The exit status is still 1.")
@click.option("--overwrite", is_flag=True, help="Replace the shards that the folder has.")
@click.option("--threads", type=click.IntRange(1, MAX_THREADS), help="[default: the cores this process may use]")
@read_options("background", "value_range")
def command(
    source: str,
    output: str,
    image: str | None,
    labels: tuple[str, ...],
    root: str | None,
    extension: str | None,
    classes: str | None,
    split: str | None,
    no_labels: bool,
    shard_size: int,
    shard_samples: int | None,
    shuffle: bool,
    seed: int,
    skip_errors: bool,
    overwrite: bool,
    threads: int | None,
    **encoding: Any,
) -> None:
    """Write the images of SOURCE as standard tar shards, each with its index, for pf.Shards and webdataset.

    SOURCE is a folder of class folders, a folder of images, or a CSV or TSV table. Files are copied unchanged unless
    --max-side or --quality is given. A folder with no images gives its videos.
    The shards appear all together or not at all.

    \b
    Examples:
      pixfeed pack train -o shards/train --max-side 512
      pixfeed pack val -o shards/val --classes shards/train
    """
    if "://" in output:
        raise click.UsageError("--output must be a local folder; upload its files afterwards")
    check_name("--output", output, [], "a folder of shards")
    if (earlier := earlier_output(output)) and not overwrite:
        raise click.UsageError(f"{output} already has {earlier[0]}; --overwrite replaces its shards")
    check_inputs_survive("--output", [os.path.join(output, name) for name in earlier], [source, classes])
    label = labels[0] if len(labels) == 1 else labels or None
    table = {"image": image, "label": label, "root": root, "extension": extension}
    dataset = _dataset(source, _class_names(classes) if classes else None, split, no_labels, table)
    if isinstance(dataset, ImageFolder) and holds(os.path.realpath(source), os.path.realpath(output)):
        raise click.UsageError("--output must lie outside SOURCE, where it would count as a class")
    order = random_order(len(dataset), (seed, 0, 0), "pack") if shuffle else range(len(dataset))
    skipped, left_out = 0, _left_out(dataset, _folders(source, split)) if os.path.isdir(source) else []
    if left_out and not skip_errors:
        raise click.UsageError(f"{left_out[0]}; or leave out such files ({len(left_out)}) with --skip-errors")
    for cause in left_out:
        warn(f"skipped {cause}")

    prefix = os.path.join(getattr(dataset, "root", ""), "")

    def prepare(index: int) -> Members | DecodeError:
        path, label = dataset[index]
        name = path.removeprefix(prefix) if prefix else os.path.basename(path)
        try:
            return members_of(index, name, *stored_image(path, **encoding), label)
        except DecodeError as error:
            if not skip_errors:
                raise
            return error

    def samples() -> Iterator[Members]:
        nonlocal skipped
        for result in map_ahead(prepare, map(int, order), thread_count(threads), group=1):
            if isinstance(result, DecodeError):
                skipped += 1
                warn(f"skipped {describe(result)}")
            else:
                yield result
            bar.update()

    with progress(len(dataset)) as bar:
        stated = getattr(dataset, "classes", None)
        names = write_shards(samples(), output, classes=stated, most_bytes=shard_size, most_samples=shard_samples)
    size = sum(os.path.getsize(os.path.join(output, name)) for name in names)
    shards = f"{len(names)} shard{'s' * (len(names) > 1)}"
    hint = "" if (first := dataset[0][1]) is None else f", label={label_extension(first)!r}"
    noun = "videos" if _holds_videos(dataset) else "images"
    click.echo(
        printable(f"{len(dataset) - skipped} {noun} in {shards}, {size / 1e6:,.1f} MB: pf.Shards({output!r}{hint})")
    )
    if skipped or left_out:
        warn(f"skipped {skipped + len(left_out)} of {len(dataset) + len(left_out)} files")
        raise SystemExit(1)


def _class_names(path: str) -> Any:
    if os.path.isdir(path):
        packed = os.path.join(path, CLASSES_FILE)
        return _class_names(packed) if earlier_output(path) else ClassFolders(path).names
    text = read_text(path)
    return json.loads(text) if path.lower().endswith(".json") else list(filter(None, map(str.strip, text.splitlines())))


def _dataset(source: str, classes: Any, split: str | None, no_labels: bool, table: dict[str, Any]) -> Any:
    given = {name: value for name, value in table.items() if value is not None}
    if not os.path.isdir(source):
        if split:
            raise click.UsageError("--split goes with a folder, but SOURCE is a table")
        if "image" not in given:
            raise click.UsageError("a table needs --image, the name of its column of files, and usually --label")
        return Table(source, classes=classes, label=given.pop("label", None), **given)
    if given:
        raise click.UsageError("--image, --label, --root and --extension go with a table, but SOURCE is a folder")
    folders = _folders(source, split)
    videos = [] if any(walk_images(source)) else list(expand_paths(folders, VIDEO_EXTENSIONS))
    trees = (ClassFolders(each, None, VIDEO_EXTENSIONS if videos else IMAGE_EXTENSIONS) for each in folders)
    if not no_labels and any(any(tree.files(name)) for tree in trees for name in tree.names):
        return (VideoFolder if videos else ImageFolder)(source, classes=classes, split=split)
    if classes:
        raise click.UsageError("--classes goes with class folders or a table")
    return Images(videos) if videos else Images(source, split=split and split.split(","))


def _holds_videos(dataset: Any) -> bool:
    return str(dataset[0][0]).lower().endswith(VIDEO_EXTENSIONS)


def _folders(source: str, split: str | None) -> list[str]:
    if not split:
        return [source]
    return [os.path.join(source, name) for name in chosen(ClassFolders(source).names, split.split(","), source)]


def _left_out(dataset: Any, folders: list[str]) -> list[str]:
    """Why each image below `folders` that the dataset does not list is left out, with the remedy."""
    listed = {os.path.abspath(dataset[index][0]) for index in range(len(dataset))}
    causes = []
    extensions = VIDEO_EXTENSIONS if _holds_videos(dataset) else IMAGE_EXTENSIONS
    for path in expand_paths(folders, extensions, others=OtherFiles(by_content=True)):
        if not path.lower().endswith(extensions):
            causes.append(f"{path} is an image under another name: give it an image's extension")
        elif os.path.abspath(path) not in listed:
            causes.append(f"{path} is in no class folder: move it into one, or pack all images with --no-labels")
    return causes
