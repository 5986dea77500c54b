"""One file object, or one lazily opened Pillow image, may be in a batch many times and so on many threads at once.

The members of a tar archive are separate objects, but all move one file's position, with no lock of their own.
"""

import contextlib
import os
import threading
import weakref
from collections.abc import Iterator
from typing import Any

from pixfeed._util.extras import imported

_locks: "weakref.WeakValueDictionary[int, threading.RLock]" = weakref.WeakValueDictionary()
_guard = threading.Lock()


@contextlib.contextmanager
def lock_for(shared: object) -> Iterator[None]:
    with _lock(shared), _lock(archive_of(shared) or shared):
        yield


def archive_of(source: object) -> object | None:
    """The file beneath a member of a tar archive, or beneath a Pillow image that has yet to be loaded from one."""
    file: Any = getattr(source, "fp", source)
    is_member = isinstance(file, imported("tarfile", "ExFileObject"))
    return getattr(file.raw, "fileobj", None) if is_member else None


def _lock(shared: object) -> "threading.RLock":
    with _guard:
        return _locks.setdefault(id(shared), threading.RLock())


def _forget_other_threads() -> None:
    global _guard
    _guard = threading.Lock()
    _locks.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_other_threads)
