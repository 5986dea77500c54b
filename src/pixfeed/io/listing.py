"""Which files in a folder count as images, and in what order."""

import contextlib
import heapq
import os
import re
from collections.abc import Iterator

IMAGE_EXTENSIONS = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".apng", ".webp", ".bmp", ".dib", ".gif", ".tif", ".tiff"),
    *(".ppm", ".pgm", ".pbm", ".pnm", ".avif", ".heic", ".heif", ".hif", ".jp2", ".j2k", ".tga", ".hdr", ".qoi"),
)

# Folders that operating systems, file servers, archivers and interpreters leave. They often hold files named like
# images: resource forks, thumbnails, deleted pictures. Hidden names cover .DS_Store, ._* and .ipynb_checkpoints.
_LITTER = re.compile(
    r"\..*|__MACOSX|__pycache__|PaxHeaders?(\.\w+)?|lost\+found|\$RECYCLE\.BIN|System Volume Information"
    r"|@eaDir|@Recycle|@Recently-Snapshot|#recycle|#snapshot",
    re.IGNORECASE | re.DOTALL,
)


def walk_images(folder: str) -> Iterator[str]:
    """The paths of the images below `folder`, lazily, in sorted order."""
    for parent, names in walk_folders(folder):
        prefix = os.path.join(parent, "")
        yield from (prefix + name for name in names)


def walk_folders(top: str, *, real_root: str | None = None) -> Iterator[tuple[str, list[str]]]:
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
        names, subfolders = scan(folder)
        for name in subfolders:
            path, target = os.path.join(folder, name), os.path.join(real, name)
            if os.path.islink(path):
                target = os.path.realpath(path)
                if holds(target, real_top) or holds(target, real_root or real_top):
                    continue
            heapq.heappush(waiting, (path, target))
        yield folder, names


def holds(outer: str, inner: str) -> bool:
    """Whether one real path is, or is above, another."""
    return os.path.join(inner, "").startswith(os.path.join(outer, ""))


def scan(folder: str) -> tuple[list[str], list[str]]:
    """The sorted names of the images, and of the subfolders, directly inside `folder`."""
    names, others, subfolders = [], [], []
    with _entries(folder) as entries:
        for entry in entries:
            if entry.is_file(follow_symlinks=False):
                names.append(entry.name)
            else:
                others.append(entry.name)
    for name in others:
        path = os.path.join(folder, name)
        if os.path.isdir(path):
            subfolders.append(name)
        # A broken link is listed, so that it is reported. Pipes and devices are not: reading one may never end.
        elif os.path.isfile(path) or not os.path.exists(path):
            names.append(name)
    return sorted(_image_names(names)), sorted(name for name in subfolders if not _LITTER.fullmatch(name))


@contextlib.contextmanager
def _entries(folder: str) -> Iterator[Iterator[os.DirEntry[str]]]:
    """Given a descriptor in place of a path, scandir builds no path for each entry, which saves a sixth of its time."""
    with contextlib.ExitStack() as stack:
        where: str | int = folder
        if os.scandir in os.supports_fd:
            where = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
            stack.callback(os.close, where)
        yield stack.enter_context(os.scandir(where))


def _image_names(names: list[str]) -> list[str]:
    if names and names[0].lower().endswith(IMAGE_EXTENSIONS):
        # Usually every name ends like the first and none is hidden, which two searches of one string can show.
        joined = "/".join(["", *names, ""])
        if joined.count(names[0][names[0].rfind(".") :] + "/") == len(names) and "/." not in joined:
            return names
    return [name for name in names if name.lower().endswith(IMAGE_EXTENSIONS) and not name.startswith(".")]
