"""A text file with one path a line, as `--list` takes it."""

import csv
import os
import re
from collections.abc import Iterator

import click

from pixfeed._util.files import decode_text, from_one_line
from pixfeed.cli.terminal import warn


class FileList:
    """Iterates over the paths. One that does not exist is still given, to fail in its turn like any bad file."""

    def __init__(self, path: str) -> None:
        self._path, self._name = path, "standard input" if path == "-" else path
        self._causes_told: set[str] = set()
        with click.open_file(path, "rb") as file:
            text = decode_text(file.read(), self._name, errors="surrogateescape")
        if "\0" in text:
            raise ValueError(f"{self._name} is not a text file; --list takes one with a path on each line")
        self._text = text.removesuffix("\x1a").replace("\r\n", "\n").replace("\r", "\n")

    def __iter__(self) -> Iterator[str]:
        for number, match in enumerate(re.finditer("^.*", self._text, re.MULTILINE), 1):
            line = match[0]
            tidy = re.sub(r'^"([^"]+)"$', r"\1", line.strip())
            if path := self._existing(line) or self._existing(tidy):
                yield path
            elif tidy and not tidy.startswith("#"):
                if (cause := self._likely_cause(tidy)) and cause not in self._causes_told:
                    self._causes_told.add(cause)
                    warn(f"{self._name}, line {number}: no file is named {tidy[:200]!r}; {cause}")
                yield tidy

    def _existing(self, name: str) -> str | None:
        for folder in "", os.path.dirname(self._path):
            for spelling in from_one_line(name), name:
                if name and os.path.lexists(path := os.path.join(folder, spelling)):
                    return path
        return None

    def _likely_cause(self, line: str) -> str | None:
        if re.match(r"[a-zA-Z][\w+.-]+:(//|[\w/]+;)", line):
            return "a URL is not fetched; download the file and list its path"
        if re.fullmatch(r"""[\[\]{},]+|[\[{]\s*["'{].*|["'].*["'],""", line):
            return "the list looks like JSON; write one path a line, without brackets or commas"
        cells = [cell for mark in ",;\t " for cell in next(csv.reader([line[:4096]], delimiter=mark))]
        if any(self._existing(cell) for cell in cells if "." in cell.strip(".")):
            return "the line has more than a path on it; keep only the column of paths"
        if "\\" in line and os.sep == "/":
            return "this looks like a Windows path; write / between folders"
        if line.startswith(("~", "$", "'")) or "*" in line:
            return "~, $, * and single quotes mean nothing in a list; write each path in full"
        if re.search("[\udc80-\udcff]", line):
            return "the list is not UTF-8; save it as UTF-8"
        if not os.path.splitext(line)[1]:
            return "a name needs its extension, and a header or title must be removed or begin with #"
        if not os.path.isabs(line):
            return "a relative path starts from the current folder, or else from the list's"
        return None
