"""One file object, or one lazily opened Pillow image, may be in a batch many times and so on many threads at once."""

import contextlib
import os
import threading
import weakref
from collections.abc import Iterator

_locks: "weakref.WeakValueDictionary[int, threading.RLock]" = weakref.WeakValueDictionary()
_guard = threading.Lock()


@contextlib.contextmanager
def lock_for(shared: object) -> Iterator[None]:
    with _guard:
        lock = _locks.setdefault(id(shared), threading.RLock())
    with lock:
        yield


def _forget_other_threads() -> None:
    global _guard
    _guard = threading.Lock()
    _locks.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_other_threads)
