"""`pixfeed pack`: a folder or a table to WebDataset shards."""

import collections
import contextlib
import os
import re
from collections.abc import Generator
from concurrent.futures import Future
from typing import Any

import click

from pixfeed._util.threads import MAX_THREADS, thread_count
from pixfeed.cli.terminal import printable, progress, warn
from pixfeed.datasets.folders import ImageFolder
from pixfeed.datasets.images import Images
from pixfeed.datasets.samplers import random_order
from pixfeed.datasets.storage.read_pool import ReadPool
from pixfeed.datasets.table import Table
from pixfeed.errors import DecodeError
from pixfeed.io.listing import ClassFolders, holds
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
@click.option("--max-side", type=click.IntRange(min=1), help="Shrink larger images until their longer side is this.")
@click.option(
    "--quality",
    type=click.IntRange(1, 100),
    help=f"Encode every image again as JPEG at this quality. Without it, shrunk ones get {DEFAULT_QUALITY}.",
)
@click.option("--shard-size", type=_byte_size, default="500MB", show_default=True, metavar="SIZE", help="Of one shard.")
@click.option("--shard-samples", type=click.IntRange(min=1), help="The most samples in one shard.")
@click.option("--shuffle", is_flag=True, help="Mix the classes. Use it for shards that will be read remotely.")
@click.option("--seed", type=int, default=0, show_default=True, help="For --shuffle.")
@click.option("--skip-errors", is_flag=True, help="Leave unreadable files out. The exit status is still 1.")
@click.option("--overwrite", is_flag=True, help="Replace the shards that the folder has.")
@click.option("--threads", type=click.IntRange(1, MAX_THREADS), help="[default: the cores this process may use]")
def command(
    source: str,
    output: str,
    image: str | None,
    labels: tuple[str, ...],
    root: str | None,
    shard_size: int,
    shard_samples: int | None,
    shuffle: bool,
    seed: int,
    skip_errors: bool,
    overwrite: bool,
    **encoding: Any,
) -> None:
    """Write the images of SOURCE as standard tar shards, each with its index, for pf.Shards and webdataset.

    SOURCE is a folder of class folders, a folder of images, or a CSV or TSV table. Files are copied unchanged unless
    --max-side or --quality is given. The shards appear all together or not at all.
    """
    if "://" in output:
        raise click.UsageError("--output must be a local folder; upload its files afterwards")
    if (earlier := earlier_output(output)) and not overwrite:
        raise click.UsageError(f"{printable(output)} already has {earlier[0]}; --overwrite replaces its shards")
    dataset = _dataset(source, image, labels, root)
    if isinstance(dataset, ImageFolder) and holds(os.path.realpath(source), os.path.realpath(output)):
        raise click.UsageError("--output must lie outside SOURCE, where it would count as a class")
    order = random_order(len(dataset), (seed, 0, 0), "pack") if shuffle else range(len(dataset))
    skipped = 0

    def samples(results: Generator[Future[Members], None, None]) -> Generator[Members, None, None]:
        nonlocal skipped
        for result in results:
            try:
                yield result.result()
            except DecodeError as error:
                if not skip_errors:
                    raise
                skipped += 1
                warn(f"skipped {error}")
            bar.update()

    with progress(len(dataset)) as bar, contextlib.closing(_prepared(dataset, order, **encoding)) as results:
        classes = getattr(dataset, "classes", None)
        names = write_shards(
            samples(results), output, classes=classes, most_bytes=shard_size, most_samples=shard_samples
        )
    size = sum(os.path.getsize(os.path.join(output, name)) for name in names)
    shards = f"{len(names)} shard{'s' * (len(names) > 1)}"
    label = "" if (first := dataset[0][1]) is None else f", label={label_extension(first)!r}"
    click.echo(
        printable(f"{len(dataset) - skipped} images in {shards}, {size / 1e6:,.1f} MB: pf.Shards({output!r}{label})")
    )
    if skipped:
        warn(f"skipped {skipped} of {len(dataset)} files")
        raise SystemExit(1)


def _dataset(source: str, image: str | None, labels: tuple[str, ...], root: str | None) -> Any:
    if not os.path.isdir(source):
        if image is None:
            raise click.UsageError("a table needs --image, the name of its column of files, and usually --label")
        return Table(source, image=image, label=labels[0] if len(labels) == 1 else labels or None, root=root)
    if image or labels or root:
        raise click.UsageError("--image, --label and --root go with a table, but SOURCE is a folder")
    tree = ClassFolders(source)
    loose, subfolders = tree.loose, tree.names
    try:
        dataset = ImageFolder(source) if subfolders else Images(source)
    except FileNotFoundError:
        return Images(source)
    if loose and subfolders:
        warn(f"warning: left out the {len(loose)} images that are in no class folder")
    return dataset


def _prepared(
    dataset: Any, order: Any, max_side: int | None, quality: int | None, threads: int | None
) -> Generator[Future[Members], None, None]:
    """In order, with only a few samples in memory."""
    prefix = os.path.join(getattr(dataset, "root", ""), "")

    def prepare(index: int) -> Members:
        path, label = dataset[index]
        name = path.removeprefix(prefix) if prefix else os.path.basename(path)
        return members_of(index, name, *stored_image(path, max_side, quality), label)

    threads = thread_count(threads)
    waiting: collections.deque[Future[Members]] = collections.deque()
    with ReadPool(threads) as pool:
        for index in order:
            waiting.append(pool.submit(prepare, int(index)))
            if len(waiting) > 2 * threads:
                yield waiting.popleft()
        yield from waiting
