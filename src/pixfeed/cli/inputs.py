"""The files that a command works on: named, found in folders, or listed in a text file."""

import itertools
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import click

from pixfeed.cli.file_list import FileList
from pixfeed.io.listing import walk_images

_Command = TypeVar("_Command", bound=Callable[..., Any])


def input_options(command: _Command) -> _Command:
    """Adds the parameters `paths` and `list_file`, to be passed on to `Inputs`."""
    command = click.option(
        "--list",
        "--files-from",
        "list_file",
        type=click.Path(exists=True, dir_okay=False, allow_dash=True),
        help="A text file with one image path per line; - is standard input.",
    )(command)
    return click.argument("paths", nargs=-1, metavar="[FILES_OR_FOLDERS]...")(command)


class Inputs:
    """Iterates over image paths, as often as asked. Folders are walked lazily; finding none is an error."""

    def __init__(self, paths: Sequence[str], list_file: str | None) -> None:
        if not paths and list_file is None:
            raise click.UsageError("name at least one file or folder, or give --list")
        self._paths = paths
        self._list_file = list_file
        self._listed = () if list_file is None else FileList(list_file)

    def __iter__(self) -> Iterator[str]:
        found = False
        for path in itertools.chain(self._paths, self._listed):
            for image in walk_images(path) if os.path.isdir(path) else [path]:
                found = True
                yield image
        if not found:
            where = ", ".join([*self._paths, *filter(None, [self._list_file])])
            raise ValueError(f"no images found in {where}")

    def progress_total(self) -> int | None:
        """The number of images. Counting walks the folders, so it is done only when a bar will show."""
        return sum(1 for _ in self) if sys.stderr.isatty() else None
