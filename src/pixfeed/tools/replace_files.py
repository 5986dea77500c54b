"""Replacing several files of a folder at once."""

import contextlib
import ctypes
import os
import shutil
import signal
import sys
from collections.abc import Iterator, Sequence

STAGING_PREFIX = ".pixfeed-"  # of what is being written, or was left by a killed run
_CURRENT_FOLDER, _EXCHANGE = -100, 2  # AT_FDCWD; RENAME_EXCHANGE on Linux and RENAME_SWAP on macOS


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
    """Builds the new folder beside the old from hard links. Fails for a mount point, or a folder with subfolders."""
    twin = os.path.join(os.path.dirname(folder), os.path.basename(staging))
    kept = {name for name in os.listdir(folder) if not name.startswith(STAGING_PREFIX)} - set(old)
    if sys.platform == "win32" or os.path.samefile(folder, os.curdir):  # a shell would be left in the old folder
        return False
    try:
        os.mkdir(twin)
        for home, names in (folder, kept), (staging, os.listdir(staging)):
            for name in names:
                os.link(os.path.join(home, name), os.path.join(twin, name), follow_symlinks=False)
        status = os.stat(folder)
        os.chown(twin, status.st_uid, status.st_gid)
        shutil.copystat(folder, twin)
        libc, one, other = ctypes.CDLL(None), os.fsencode(twin), os.fsencode(folder)
        if sys.platform == "darwin":
            return not libc.renamex_np(one, other, _EXCHANGE)
        return not libc.renameat2(_CURRENT_FOLDER, one, _CURRENT_FOLDER, other, _EXCHANGE)
    except (OSError, AttributeError):
        return False
    finally:
        shutil.rmtree(twin, ignore_errors=True)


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
