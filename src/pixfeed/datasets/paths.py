"""From what a user typed to the files that it names: lists, braces, wildcards and folders."""

import errno
import fnmatch
import math
import os
import pathlib
import re
import urllib.parse
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any

from braceexpand import braceexpand

from pixfeed._util.files import PathLike
from pixfeed._util.urls import is_url, shown_url
from pixfeed.errors import LimitError
from pixfeed.io import listing

if TYPE_CHECKING:
    from pixfeed.datasets.storage.remote import Store

Paths = PathLike | Iterable[PathLike]

MAX_FILES = 2**22  # that braces may name
_SPECIAL = re.compile(r"[*?\[{~:]")
_WILDCARD = re.compile(r"[*?\[]")
_SEPARATOR = f"[/{re.escape(os.sep)}]"
_GROUP = re.compile(r"\{([^{}]*)\}")
_RANGE = re.compile(r"(-?\d+|[A-Za-z])\.\.(-?\d+|[A-Za-z])(?:\.\.-?(\d+))?")


def expand_paths(
    paths: Paths,
    extensions: tuple[str, ...] = listing.IMAGE_EXTENSIONS,
    *,
    argument: str = "paths",
    others: listing.OtherFiles | None = None,
    store: "Store | None" = None,
    shallow: bool = False,
    choose: Callable[[list[str]], list[str]] = list,
) -> Iterator[str]:
    """The files that a path or pattern, or a list of them, names. Lazily, in the list's order and then sorted.

    A folder or wildcard gives the files that end in `extensions`. A file is given as it is, even if it is missing, and
    a name that exists is never a pattern. A wildcard that finds nothing is an error. URLs need a `store`. With
    `shallow`, a folder must hold such files, and its subfolders count only if it has none of its own. `choose` then
    narrows what each folder or wildcard gives.
    """
    is_one = isinstance(paths, str | bytes | os.PathLike | set | frozenset) or not isinstance(paths, Iterable)
    listed: Any = [paths] if is_one else paths
    for each in listed:
        if not isinstance(each, str | os.PathLike):
            raise TypeError(f"{argument} must hold paths: one, or a list of them; got {type(each).__name__}")
        pattern = os.fsdecode(each)
        # Asking the disk about each of a million files would take long.
        if pattern.lower().endswith(extensions) and not _SPECIAL.search(pattern):
            yield pattern
            continue
        for choices in _alternatives(_checked(pattern, argument, store is not None)):
            if any(map(_has_wildcards, choices)):
                yield from choose(_matches(choices, extensions, store, shallow))
                continue
            for path in choices:
                is_folder = os.path.isdir(path)
                if store and is_url(path):
                    is_folder = not path.endswith(extensions) and store.is_folder(path)
                if not is_folder:
                    yield path
                elif shallow:
                    yield from choose(_nearest_files(path, extensions, store))
                else:
                    yield from listing.walk_images(path, others, extensions)


def local_path(path: Any, argument: str) -> str:
    """One file or folder on this machine."""
    return _checked(os.fsdecode(path), argument, False)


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
    if is_url(path):  # the host may be an IPv6 address in brackets, and over HTTP a question mark starts the query
        start, rest = _divided(path)
        path = rest.partition("?")[0] if re.match(r"(\w+::)*https?:", start) else rest
        return bool(_WILDCARD.search(path))
    return bool(_WILDCARD.search(path)) and not os.path.lexists(path)


def _divided(path: str) -> tuple[str, str]:
    """A URL's scheme and host, or a path's root, and the rest."""
    start = "/".join([*path.split("/")[:3], ""]) if is_url(path) else pathlib.PurePath(path).anchor
    return start, path[len(start) :]


def _entries(folder: str, store: "Store | None") -> dict[str, bool]:
    if store and is_url(folder):
        return store.entries(folder)
    real = os.path.realpath(folder)
    with os.scandir(folder or ".") as found:
        # A link that leads back up would be followed for ever.
        return {
            each.name: each.is_dir()
            for each in found
            if not (each.is_symlink() and listing.holds(os.path.realpath(each.path), real))
        }


def _glob(folder: str, parts: list[str], store: "Store | None", must_exist: bool = False) -> Iterator[str]:
    """The files below `folder` whose paths match `parts`. The globs of Python and fsspec hide a listing that fails."""
    part, *rest = parts
    if rest and not _WILDCARD.search(part):
        yield from _glob(_joined(folder, part), rest, store)
        return
    try:
        entries = _entries(folder, store)
    except (FileNotFoundError, NotADirectoryError):
        if must_exist:
            raise
        return
    if part == "**":
        yield from _glob(folder, rest or ["*"], store, True)
    for name in fnmatch.filter(entries, part):
        if (name.startswith(".") and not part.startswith(".")) or listing.is_litter(name):
            continue
        if entries[name] and (rest or part == "**"):
            yield from _glob(_joined(folder, name), parts if part == "**" else rest, store, True)
        elif not (entries[name] or rest):
            yield _joined(folder, name)


def _joined(folder: str, name: str) -> str:
    return f"{folder.removesuffix('/')}/{name}" if is_url(folder) else os.path.join(folder, name)


def _matches(patterns: list[str], extensions: tuple[str, ...], store: "Store | None", any_name: bool) -> list[str]:
    divided = map(_divided, patterns)
    found = sorted({path for start, rest in divided for path in _glob(start, re.split(_SEPARATOR, rest), store)})
    wanted = [path for path in found if path.lower().endswith(extensions)]
    if wanted or (any_name and (wanted := [path for path in found if not path.endswith(".pfidx")])):
        return wanted
    if not any_name and "*" not in patterns[0]:
        return patterns  # a missing file with a name such as "photo [1].jpg"
    raise _nothing_in(patterns[0], extensions)


def _nearest_files(folder: str, extensions: tuple[str, ...], store: "Store | None") -> list[str]:
    for parts in ["*"], ["**", "*"]:
        if found := sorted(path for path in _glob(folder, parts, store) if path.lower().endswith(extensions)):
            return found
    raise _nothing_in(folder, extensions)


def _nothing_in(where: str, extensions: tuple[str, ...]) -> FileNotFoundError:
    what = "images" if extensions == listing.IMAGE_EXTENSIONS else f"{extensions[0]} files"
    return FileNotFoundError(errno.ENOENT, f"no {what} found", shown_url(where))
