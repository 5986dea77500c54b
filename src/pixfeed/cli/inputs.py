"""The files that a command works on: named, found in folders, or listed in a text file."""

import itertools
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import click

from pixfeed.cli.file_list import FileList
from pixfeed.cli.terminal import warn
from pixfeed.io.listing import OtherFiles, walk_images

_Command = TypeVar("_Command", bound=Callable[..., Any])

by_content_option = click.option(
    "--by-content", is_flag=True, help="In folders, also take images that have no extension or an odd one."
)


def passed_over_note(others: OtherFiles) -> str | None:
    if not others.unknown:
        return None
    some = "" if others.unknown == others.count else f", {others.unknown} of them"
    return (
        f"passed over {others.count} file{'s' * (others.count > 1)}{some} with no extension or an unknown one, "
        f"such as {others.example}; --by-content takes those that are images"
    )


def input_options(command: _Command) -> _Command:
    """Adds the parameters `paths`, `list_file` and `by_content`, to be passed on to `Inputs`."""
    command = click.option(
        "--list",
        "--files-from",
        "list_file",
        type=click.Path(exists=True, dir_okay=False, allow_dash=True),
        help="A text file with one image path per line; - is standard input.",
    )(by_content_option(command))
    return click.argument("paths", nargs=-1, metavar="[FILES_OR_FOLDERS]...")(command)


class Inputs:
    """Iterates over image paths, as often as asked. Folders are walked lazily; finding none is an error."""

    def __init__(self, paths: Sequence[str], list_file: str | None, by_content: bool = False) -> None:
        if not paths and list_file is None:
            raise click.UsageError("name at least one file or folder, or give --list")
        self._paths, self._by_content, self._has_reported = paths, by_content, False
        self._list_file = list_file
        self._listed = () if list_file is None else FileList(list_file)

    def __iter__(self) -> Iterator[str]:
        found, others = False, OtherFiles(self._by_content)
        for path in itertools.chain(self._paths, self._listed):
            for image in walk_images(path, others) if os.path.isdir(path) else [path]:
                found = True
                yield image
        if not self._has_reported and (note := passed_over_note(others)):
            self._has_reported = True
            warn(note)
        if not found:
            where = ", ".join([*self._paths, *filter(None, [self._list_file])])
            raise ValueError(f"no images found in {where}")

    def progress_total(self) -> int | None:
        """The number of images. Counting walks the folders, so it is done only when a bar will show."""
        return sum(1 for _ in self) if sys.stderr.isatty() else None
