"""What a command works on: files, folders, tar shards and Parquet files, or the files listed in a text file."""

import contextlib
import importlib.util
import itertools
import os
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import click

from pixfeed._util.files import decode_text, from_one_line
from pixfeed._util.urls import is_url, shown_url
from pixfeed.cli.terminal import warn
from pixfeed.datasets.base import Dataset
from pixfeed.datasets.paths import expand_paths
from pixfeed.datasets.splits import split_folders, split_of
from pixfeed.io.listing import IMAGE_EXTENSIONS, VIDEO_EXTENSIONS, ClassFolders, Extensions, OtherFiles, walk_images
from pixfeed.tools.items import Item, class_items, dataset_items, splits_among

_Command = TypeVar("_Command", bound=Callable[..., Any])

_ARCHIVES = (".tar", ".parquet")
# What a dataset's folder gives. Beside images, a video is more likely a stray than a sample.
IMAGES_OR_VIDEOS = (IMAGE_EXTENSIONS, VIDEO_EXTENSIONS)
# For a look at a folder. Without the video extra, a phone's folder still shows its photos.
IMAGES_AND_VIDEOS = (IMAGE_EXTENSIONS + VIDEO_EXTENSIONS,) if importlib.util.find_spec("av") else IMAGES_OR_VIDEOS

by_content_option = click.option(
    "--by-content", is_flag=True, help="In folders, also take images that have no extension or an odd one."
)
image_option = click.option("--image", metavar="NAME", help="The member or column of shards or Parquet with the image.")
label_option = click.option("--label", metavar="NAME", help="The one with the class.  [default: cls or label]")


def input_options(command: _Command) -> _Command:
    """Adds the parameters `paths`, `list_file`, `by_content` and `image`, to be passed on to `Inputs`."""
    command = click.option(
        "--list",
        "--files-from",
        "list_file",
        type=click.Path(exists=True, dir_okay=False, allow_dash=True),
        help="A text file with one image path per line; - is standard input.",
    )(by_content_option(image_option(command)))
    return click.argument("paths", nargs=-1, metavar="[FILES_FOLDERS_OR_SHARDS]...")(command)


class Inputs:
    """Iterates over items, as often as asked. Folders are walked lazily; finding no image is an error.

    With `by_class`, a folder's subfolders are classes, and shards and Parquet give their labels. A folder or pattern
    gives its files with the first of `kinds`, lists of extensions, that it has any of.
    """

    def __init__(
        self,
        paths: Sequence[str],
        list_file: str | None,
        by_content: bool,
        image: str | None,
        *,
        label: str | None = None,
        by_class: bool = False,
        kinds: Sequence[Extensions] = (IMAGE_EXTENSIONS,),
    ) -> None:
        if not paths and list_file is None:
            raise click.UsageError("name at least one file or folder, or give --list")
        self._by_content, self._by_class, self._list_file = by_content, by_class, list_file
        self._kinds = kinds
        self._named = [*paths, *filter(None, [list_file])]
        self._listed = [] if list_file is None else _listed_paths(list_file)
        self.others = OtherFiles(by_content)  # what the latest pass left out
        self._parts: list[str | Dataset] = []
        # Datasets refuse to merge splits, so each split of each folder is opened apart.
        for key, group in itertools.groupby((each for path in paths for each in _archives(path) or [path]), _split):
            files = list(group)
            self._parts += files if key is None else [_opened(files, image, label, by_class)]
        self.datasets = [part for part in self._parts if isinstance(part, Dataset)]
        if (image or label) and not self.datasets:
            raise click.UsageError("--image and --label are for shards and Parquet")

    def __iter__(self) -> Iterator[Item]:
        return self._items(dataset_items)

    def names(self) -> Iterator[str]:
        """Each item's name. Nothing is read."""
        return (item.name for item in self._items(_names_alone))

    def files(self) -> Iterator[str | int]:
        """Every file that is read: a path, or the descriptor of standard input."""
        if self._list_file is not None:
            yield 0 if self._list_file == "-" else self._list_file
        for item in self._items(lambda dataset: (Item(path, path) for path in getattr(dataset, "paths", ()))):
            yield item.source

    def classes(self) -> list[str]:
        """The names of the class folders, even empty ones, and those that datasets state."""
        trees = [tree for part in self._parts if isinstance(part, str) for tree in self._trees(part)]
        stated = [name for dataset in self.datasets for name in getattr(dataset, "classes", None) or ()]
        return list(dict.fromkeys([*(name for tree in trees for name in tree.names), *stated]))

    def splits(self) -> list[str]:
        """The splits that the folders are divided into, or that the folders and datasets are."""
        folders = [part for part in self._parts if isinstance(part, str) and os.path.isdir(part)]
        inner = [os.path.join(path, name) for path in folders for name in split_folders(path, ClassFolders(path).names)]
        return splits_among(inner or [*folders, *(getattr(dataset, "paths", [""])[0] for dataset in self.datasets)])

    def progress_total(self) -> int | None:
        """The number of images. Counting walks the folders, so it is done only when a bar will show."""
        return sum(1 for _ in self.names()) if sys.stderr.isatty() else None

    def passed_over(self) -> str | None:
        """A note on the files of the latest pass that may be images, but were not taken."""
        count, unknown = self.others.count, self.others.unknown
        if not unknown:
            return None
        some = "" if unknown == count else f", {unknown} of them"
        return (
            f"passed over {count} file{'s' * (count > 1)}{some} with no extension or an unknown one, "
            f"such as {self.others.example}; --by-content takes those that are images"
        )

    def warn_of_passed_over(self) -> None:
        if note := self.passed_over():
            warn(note)

    def _items(self, items_of: Callable[[Dataset], Iterator[Item]]) -> Iterator[Item]:
        found, self.others = False, OtherFiles(self._by_content)
        parts = (items_of(part) if isinstance(part, Dataset) else self._below(part) for part in self._parts)
        listed = (self._files(path) if os.path.isdir(path) else [path] for path in self._listed)
        for item in itertools.chain(*parts, map(_file_item, itertools.chain.from_iterable(listed))):
            found = True
            yield item
        if not found:
            cause = self.passed_over() or f"expected files ending in {' '.join(itertools.chain(*self._kinds))}"
            raise ValueError(f"no images found in {', '.join(map(shown_url, self._named))}: {cause}")

    def _extensions(self, path: str) -> Extensions:
        for extensions in self._kinds if len(self._kinds) > 1 else ():
            with contextlib.suppress(FileNotFoundError):
                if any(expand_paths(path, extensions, argument="the files")):
                    return extensions
        return self._kinds[0]

    def _files(self, path: str) -> Iterator[str]:
        return expand_paths(path, self._extensions(path), argument="the files", others=self.others)

    def _below(self, path: str) -> Iterator[Item]:
        if not (self._by_class and os.path.isdir(path)):
            yield from map(_file_item, self._files(path))
        for tree in self._trees(path):
            yield from class_items(tree)

    def _trees(self, path: str) -> list[ClassFolders]:
        """A folder's classes. Where its subfolders are splits, the classes are inside those."""
        if not (self._by_class and os.path.isdir(path)):
            return []
        tree = ClassFolders(path, self.others, extensions := self._extensions(path))
        splits = split_folders(path, tree.names)
        tree.names = [name for name in tree.names if name not in splits]
        return [tree, *(ClassFolders(os.path.join(path, name), self.others, extensions) for name in splits)]


def _file_item(path: str) -> Item:
    return Item(shown_url(path), path)


def _names_alone(dataset: Dataset) -> Iterator[Item]:
    return (Item(str(dataset.sample_name(index)), None) for index in range(len(dataset)))


def _listed_paths(list_file: str) -> list[str]:
    """One path a line. One that does not exist is still given, to fail in its turn like any bad file."""
    with click.open_file(list_file, "rb") as file:
        text = decode_text(file.read(), list_file, errors="surrogateescape")
    if "\0" in text or list_file.lower().endswith((".json", ".jsonl")):
        raise ValueError(f"--list takes a text file with one path a line, got {list_file}")
    paths, folders = [], ("", os.path.dirname(list_file))
    for line in re.split("\r\n?|\n", text):
        tidy = re.sub(r'^"([^"]+)"$', r"\1", line.strip())
        spellings = (from_one_line(line), line, from_one_line(tidy), tidy)
        tried = (os.path.join(folder, name) for name in spellings if name for folder in folders)
        if path := next(filter(os.path.lexists, tried), "" if tidy.startswith("#") else tidy):
            paths.append(path)
    return paths


def _archives(path: str) -> list[str]:
    """The shards or Parquet files that an argument names. A folder names them only if it holds no image or video."""
    if is_url(path):
        return [path]
    if os.path.isdir(path):
        return (
            []
            if any(walk_images(path, None, IMAGE_EXTENSIONS + VIDEO_EXTENSIONS))
            else list(walk_images(path, None, _ARCHIVES))
        )
    return list(expand_paths(path, _ARCHIVES, shallow=True)) if path.lower().endswith(_ARCHIVES) else []


def _split(path: str) -> tuple[str, str | None, str] | None:
    """What the files of one dataset share. None for an image or a folder of images."""
    folder, name = os.path.split(shown_url(path).lower())
    is_archive = name.endswith(_ARCHIVES) or (is_url(path) and not name.endswith(IMAGE_EXTENSIONS))
    return (folder, split_of(name), os.path.splitext(name)[1]) if is_archive and not os.path.isdir(path) else None


def _opened(paths: list[str], image: str | None, label: str | None, by_class: bool) -> Dataset:
    from pixfeed.datasets.parquet import Parquet
    from pixfeed.datasets.shards.shards import Shards

    if not shown_url(paths[0]).lower().endswith(".parquet"):
        return Shards(paths, image=image, label=label)
    try:
        return Parquet(paths, image=image or "image", label=label or "label" if by_class else None)
    except ValueError:
        if label or not by_class:
            raise
        return Parquet(paths, image=image or "image", label=None)
