"""From what a user typed to the files that it names: lists, braces, wildcards and folders."""

import errno
import glob
import math
import os
import re
import urllib.parse
from collections.abc import Iterable, Iterator
from typing import Any, Protocol

from braceexpand import braceexpand

from pixfeed._util import checks
from pixfeed._util.files import PathLike
from pixfeed._util.urls import is_http, is_url, shown_url
from pixfeed.errors import LimitError
from pixfeed.io import listing

Paths = PathLike | Iterable[PathLike]

MAX_FILES = 2**22  # that braces may name
_SPECIAL = re.compile(r"[*?\[{~:]")
_GROUP = re.compile(r"\{([^{}]*)\}")
_RANGE = re.compile(r"(-?\d+|[A-Za-z])\.\.(-?\d+|[A-Za-z])(?:\.\.-?(\d+))?")


class Lister(Protocol):
    """What can list URLs."""

    def glob(self, pattern: str) -> list[str]: ...

    def is_folder(self, url: str) -> bool: ...


def expand_paths(
    paths: Paths,
    extensions: tuple[str, ...] = listing.IMAGE_EXTENSIONS,
    *,
    argument: str = "paths",
    others: listing.OtherFiles | None = None,
    store: Lister | None = None,
    shallow: bool = False,
) -> Iterator[str]:
    """The files that a path or pattern, or a list of them, names. Lazily, in the list's order and then sorted.

    A folder or wildcard gives the files that end in `extensions`. A file is given as it is, even if it is missing, and
    a name that exists is never a pattern. A wildcard that finds nothing is an error. URLs need a `store`. With
    `shallow`, a folder must hold such files, and its subfolders count only if it has none of its own.
    """
    is_one = isinstance(paths, str | bytes | os.PathLike | set | frozenset) or not isinstance(paths, Iterable)
    listed: Any = [paths] if is_one else paths
    for each in listed:
        if not isinstance(each, str | os.PathLike):
            raise TypeError(f"{argument} must hold paths: one, or a list of them; got {checks.shown(each)}")
        pattern = os.fsdecode(each)
        # Asking the disk about each of a million files would take long.
        if pattern.lower().endswith(extensions) and not _SPECIAL.search(pattern):
            yield pattern
            continue
        for choices in _alternatives(_checked(pattern, argument, store is not None)):
            if any(map(_has_wildcards, choices)):
                yield from _matches(choices, extensions, store, shallow)
                continue
            for path in choices:
                is_folder = os.path.isdir(path)
                if store and is_url(path):
                    is_folder = not path.endswith(extensions) and store.is_folder(path)
                yield from _inside(path, extensions, others, store, shallow) if is_folder else [path]


def _checked(pattern: str, argument: str, takes_urls: bool) -> str:
    if pattern.startswith("file://"):
        return urllib.parse.unquote(pattern.removeprefix("file://"))
    if pattern.startswith("pipe:"):
        raise ValueError(f"{argument} cannot be commands; give the file's URL in place of {shown_url(pattern)!r}")
    if is_url(pattern) and not takes_urls:
        raise ValueError(f"{argument} must be on this machine, got the URL {shown_url(pattern)}; download it")
    return pattern if os.path.lexists(pattern) else os.path.expanduser(pattern)


def _alternatives(pattern: str) -> Iterable[list[str]]:
    """What the braces stand for. Those of "*.{jpg,png}" stay together, since it is enough that one of them matches."""
    if "{" not in pattern or os.path.lexists(pattern):
        return [[pattern]]
    if _count(pattern) > MAX_FILES:
        raise LimitError(shown_url(pattern), f"its braces name more files than the limit of {MAX_FILES}")
    if pattern.count("{") != pattern.count("}"):
        return [[pattern]]
    start, endings = re.fullmatch(r"(.*?)(\.\{[^{}/]*\})?", pattern, re.DOTALL).groups("")  # type: ignore[union-attr]
    endings = list(braceexpand(endings, escape=False))
    return ([each + ending for ending in endings] for each in braceexpand(start, escape=False))


def _count(pattern: str) -> int:
    """How many names the braces make. Each group, from the innermost out, is replaced by its count between zeros."""

    def product(text: str) -> int:
        return min(math.prod(map(int, text.split("\0")[1::2])), MAX_FILES + 1)

    def counted(group: re.Match[str]) -> str:
        if not (bounds := _RANGE.fullmatch(group[1])):
            return f"\0{sum(map(product, group[1].split(',')))}\0"
        first, last = (ord(end) if end.isalpha() else int(end) for end in bounds.group(1, 2))
        return f"\0{abs(last - first) // max(1, int(bounds[3] or 1)) + 1}\0"

    text, changes = pattern.replace("\0", ""), 1
    while changes:
        text, changes = _GROUP.subn(counted, text)
    return product(text)


def _has_wildcards(path: str) -> bool:
    return bool(re.search(r"[*?\[]", path.partition("?")[0] if is_http(path) else path)) and not os.path.lexists(path)


def _glob(pattern: str, store: Lister | None) -> list[str]:
    return store.glob(pattern) if store and is_url(pattern) else glob.glob(pattern, recursive=True)


def _matches(patterns: list[str], extensions: tuple[str, ...], store: Lister | None, any_name: bool) -> list[str]:
    found = sorted({path for pattern in patterns for path in _glob(pattern, store)})
    wanted = [path for path in found if path.lower().endswith(extensions)]
    if wanted or (any_name and (wanted := [path for path in found if not path.endswith(".pfidx")])):
        return wanted
    if not any_name and "*" not in patterns[0]:
        return patterns  # a missing file with a name such as "photo [1].jpg"
    raise _nothing_in(patterns[0], extensions)


def _inside(
    folder: str, extensions: tuple[str, ...], others: listing.OtherFiles | None, store: Lister | None, shallow: bool
) -> Iterable[str]:
    if not shallow:
        return listing.walk_images(folder, others, extensions)
    start = os.path.join(folder if is_url(folder) else glob.escape(folder), "")
    for depth in "*", "**/*":
        if found := sorted(path for path in _glob(start + depth, store) if path.endswith(extensions)):
            return found
    raise _nothing_in(folder, extensions)


def _nothing_in(where: str, extensions: tuple[str, ...]) -> FileNotFoundError:
    what = "images" if extensions == listing.IMAGE_EXTENSIONS else f"{' or '.join(extensions)} files"
    return FileNotFoundError(errno.ENOENT, f"no {what} found", shown_url(where))
