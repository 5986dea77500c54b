"""Replacing several files of a folder at once."""

import contextlib
import ctypes
import itertools
import os
import shutil
import signal
import stat
import sys
from collections.abc import Iterator, Sequence

STAGING_PREFIX = ".pixfeed-"  # of what is being written, or was left by a killed run
_CURRENT_FOLDER, _EXCHANGE = -100, 2  # AT_FDCWD; RENAME_EXCHANGE on Linux and RENAME_SWAP on macOS
_MOST_LINKS = 100_000  # a few seconds, in which signals are ignored


def replace_files(folder: str, old: Sequence[str], staging: str, *, marker: str) -> None:
    """Removes the files `old` from `folder` and moves in those of `staging`, a folder inside it: all or none.

    Where two folders cannot be swapped in one step, files move one by one. A process that is killed outright during
    those moves leaves the file `marker`, which should stop readers.
    """
    with _uninterrupted():
        if not _swap_whole(os.path.realpath(folder), old, staging):
            _move_each(folder, old, staging, marker)


@contextlib.contextmanager
def _uninterrupted() -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        for name in "SIGINT", "SIGTERM", "SIGHUP":
            with contextlib.suppress(AttributeError, ValueError):  # not on Windows; not the main thread
                number = getattr(signal, name)
                stack.callback(signal.signal, number, signal.signal(number, signal.SIG_IGN))
        yield


def _swap_whole(folder: str, old: Sequence[str], staging: str) -> bool:
    """Builds the new folder beside the old from hard links, and exchanges the two. Fails for a mount point."""
    twin = os.path.join(os.path.dirname(folder), os.path.basename(staging))
    kept = {name for name in os.listdir(folder) if not name.startswith(STAGING_PREFIX)} - set(old)
    if sys.platform == "win32" or os.path.samefile(folder, os.curdir):  # a shell would be left in the old folder
        return False
    is_swapped, links = False, itertools.count()
    with contextlib.ExitStack() as undo, contextlib.suppress(OSError, AttributeError):
        _link_copy(staging, twin, links)
        pairs = [(os.path.join(folder, name), os.path.join(twin, name)) for name in kept]
        subfolders = [pair for pair in pairs if _link_copy(*pair, links)]
        status = os.stat(folder)
        os.chown(twin, status.st_uid, status.st_gid)
        shutil.copystat(folder, twin)
        # A subfolder may be in use, so it moves itself. Its copy only holds its place until the last exchange.
        for pair in subfolders:
            _exchange(*pair)
            undo.callback(_exchange, *pair)
        _exchange(twin, folder)
        undo.pop_all()
        is_swapped = True
    shutil.rmtree(twin, ignore_errors=True)
    return is_swapped


def _link_copy(source: str, target: str, links: Iterator[int]) -> bool:
    """Copies a file or a whole folder as hard links. Returns whether it is a folder."""
    if next(links) > _MOST_LINKS:
        raise OSError("too many files to link")
    if not stat.S_ISDIR(mode := os.lstat(source).st_mode):
        os.link(source, target, follow_symlinks=False)
        return False
    os.mkdir(target, stat.S_IMODE(mode) | stat.S_IRWXU)
    for name in os.listdir(source):
        _link_copy(os.path.join(source, name), os.path.join(target, name), links)
    return True


def _exchange(one: str, other: str) -> None:
    libc, first, second = ctypes.CDLL(None), os.fsencode(one), os.fsencode(other)
    if sys.platform == "darwin":
        failed = libc.renamex_np(first, second, _EXCHANGE)
    else:
        failed = libc.renameat2(_CURRENT_FOLDER, first, _CURRENT_FOLDER, second, _EXCHANGE)
    if failed:
        raise OSError(f"{one} and {other} could not change places")


def _move_each(folder: str, old: Sequence[str], staging: str, marker: str) -> None:
    """Old files leave in sorted order and new ones arrive in the reverse, so the first is absent throughout."""
    new, retired = sorted(os.listdir(staging), reverse=True), os.path.join(staging, "old")
    os.mkdir(retired)
    with open(os.path.join(staging, marker), "x") as file:
        file.write("This folder was being rewritten when the program was killed. Run the command again.\n")
    moves = [(staging, folder, marker), *((folder, retired, name) for name in sorted(set(old) - {marker}))]
    moves += [*((staging, folder, name) for name in new), (folder, retired, marker)]
    with contextlib.ExitStack() as undo:
        for source, target, name in moves:
            os.replace(os.path.join(source, name), os.path.join(target, name))
            undo.callback(os.replace, os.path.join(target, name), os.path.join(source, name))
        undo.pop_all()
