"""Which files in a folder count as images, and in what order."""

import heapq
import os
import re
import sys
from collections.abc import Iterator

from pixfeed import _core

# File names in one string, each followed by a zero. A list of a million takes too long to make and too much memory.
Names = str
Extensions = tuple[str, ...]  # in lower case, each with its dot

IMAGE_EXTENSIONS = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".apng", ".webp", ".bmp", ".dib", ".gif", ".tif", ".tiff"),
    *(".ppm", ".pgm", ".pbm", ".pnm", ".avif", ".heic", ".heif", ".hif", ".jp2", ".j2k", ".tga", ".hdr", ".qoi"),
)
VIDEO_EXTENSIONS = (
    *(".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".ts", ".m2ts", ".mts", ".mpg", ".mpeg", ".flv", ".wmv", ".ogv"),
    ".3gp",
)

# Folders that operating systems, file servers, archivers and interpreters leave. They often hold files named like
# images: resource forks, thumbnails, deleted pictures. Hidden names cover .DS_Store, ._* and .ipynb_checkpoints.
_LITTER = (
    r"(?i)__MACOSX|__pycache__|PaxHeaders?(\.\w+)?|lost\+found|\$RECYCLE\.BIN|System Volume Information"
    r"|@eaDir|@Recycle|@Recently-Snapshot|#recycle|#snapshot"
)

# Files that are expected beside images: annotations, notes, and what Windows leaves.
_COMPANIONS = (
    r"(?is).*\.(txt|md|jsonl?|csv|tsv|xml|ya?ml|html?|log|np[yz]|xmp|db|ini|py|ipynb|sh)"
    r"|.*:Zone\.Identifier|LICEN[CS]E|README"
)


class OtherFiles:
    """Decides about the files whose names are not those of images, and counts the ones that are passed over."""

    count = 0
    unknown = 0  # those of them that might be images
    example = ""

    def __init__(self, by_content: bool = False) -> None:
        self.by_content = by_content

    def takes(self, folder: str, name: str) -> bool:
        path = os.path.join(folder, name)
        if self.by_content:
            from pixfeed.io.encoded import holds_image  # with the decoders, which most listings do without

            if holds_image(path):
                return True
        self.count += 1
        if not self.by_content and not re.fullmatch(_COMPANIONS, name):
            self.unknown, self.example = self.unknown + 1, self.example or path
        return False


def walk_images(
    folder: str, others: OtherFiles | None = None, extensions: Extensions = IMAGE_EXTENSIONS
) -> Iterator[str]:
    """The paths of the images below `folder`, lazily, in sorted order."""
    for parent, names in walk_folders(folder, others=others, extensions=extensions):
        yield from paths(parent, names)


def paths(folder: str, names: Names) -> Iterator[str]:
    return map(os.path.join(folder, "").__add__, _split(names))


def walk_folders(
    top: str,
    *,
    real_root: str | None = None,
    others: OtherFiles | None = None,
    extensions: Extensions = IMAGE_EXTENSIONS,
) -> Iterator[tuple[str, Names]]:
    """Each folder from `top` down with the names of its images, in the order of the folders' paths.

    Links are followed, but never to a folder already entered, nor up to one that holds `top` or `real_root`.
    """
    real_top = os.path.realpath(top)
    entered: set[str] = set()
    # Sorting by whole path, as torchvision does, puts "a b" between "a" and "a/b". Depth first would not.
    waiting = [(top, real_top)]
    while waiting:
        folder, real = heapq.heappop(waiting)
        if real in entered:
            continue
        entered.add(real)
        names, subfolders = scan(folder, others, extensions)
        for name in subfolders:
            path, target = os.path.join(folder, name), os.path.join(real, name)
            if os.path.islink(path):
                target = os.path.realpath(path)
                if holds(target, real_top) or holds(target, real_root or real_top):
                    continue
            heapq.heappush(waiting, (path, target))
        yield folder, names


class ClassFolders:
    """A folder with a subfolder for each class: their sorted `names`, and the `loose` files beside them."""

    def __init__(self, root: str, others: OtherFiles | None = None, extensions: Extensions = IMAGE_EXTENSIONS) -> None:
        self._root, self._real_root, self._others, self._extensions = root, os.path.realpath(root), others, extensions
        loose, subfolders = scan(root, others, extensions)
        self.loose = list(paths(root, loose))
        self.names = [name for name in subfolders if not self._leads_back(os.path.join(root, name))]

    def walk(self, name: str) -> Iterator[tuple[str, Names]]:
        """Each folder of a class, with the names of its files."""
        top = os.path.join(self._root, name)
        return walk_folders(top, real_root=self._real_root, others=self._others, extensions=self._extensions)

    def files(self, name: str) -> Iterator[str]:
        """The paths of a class's files, lazily."""
        for folder, names in self.walk(name):
            yield from paths(folder, names)

    def _leads_back(self, path: str) -> bool:
        return os.path.islink(path) and holds(os.path.realpath(path), self._real_root)


def holds(outer: str, inner: str) -> bool:
    """Whether one real path is, or is above, another."""
    return os.path.join(inner, "").startswith(os.path.join(outer, ""))


def scan(
    folder: str, others: OtherFiles | None = None, extensions: Extensions = IMAGE_EXTENSIONS
) -> tuple[Names, list[str]]:
    """The images and the subfolders directly inside `folder`, both sorted."""
    if sys.platform == "win32":
        files, unsorted = "", os.listdir(folder)
    else:
        files, rest = map(os.fsdecode, _core.list_folder(os.fsencode(folder)))
        unsorted = _split(rest)
    more_files, subfolders = [], []
    for name in unsorted:
        if name.startswith("."):
            continue
        path = os.path.join(folder, name)
        if os.path.isdir(path):
            subfolders.append(name)
        # A broken link is listed, so that it is reported. Pipes and devices are not: reading one may never end.
        elif os.path.isfile(path) or not os.path.exists(path):
            more_files.append(name)
    if more_files or not _all_plainly_wanted(files, extensions):
        visible = sorted(name for name in _split(files) + more_files if not name.startswith("."))
        taken = (name for name in visible if _is_wanted(name, extensions) or (others and others.takes(folder, name)))
        files = "\0".join([*taken, ""])
    return files, sorted(name for name in subfolders if not is_litter(name))


def is_litter(name: str) -> bool:
    return re.fullmatch(_LITTER, name) is not None


def _is_wanted(name: str, extensions: Extensions) -> bool:
    return name.lower().endswith(extensions) and not name.startswith(".")


def _all_plainly_wanted(names: Names, extensions: Extensions) -> bool:
    """The usual case: every name ends like the first, none is hidden, and their bytes sort as their text does."""
    first = names[: names.find("\0")]
    ending = first[first.rfind(".") :] + "\0"
    return (
        _is_wanted(first, extensions)
        and names.isascii()
        and "\0." not in names
        and names.count(ending) == names.count("\0")
    )


def _split(names: Names) -> list[str]:
    return names.split("\0")[:-1]
