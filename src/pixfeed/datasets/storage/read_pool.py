"""Threads for reads that may block. Python would wait for those of a ThreadPoolExecutor before it exits."""

import atexit
import collections
import contextlib
import functools
import threading
import time
from collections.abc import Callable
from concurrent.futures import Executor, Future, InvalidStateError
from typing import Any, TypeVar

_T = TypeVar("_T")
_Task = tuple[Future[Any], Callable[[], Any]]

# How long exiting waits for threads that may be inside pyarrow, which would crash if it were torn down under them.
_PATIENCE_SECONDS = 2

_running: dict[threading.Thread, "ReadPool"] = {}
_waits: dict[Future[Any], threading.Thread] = {}
_exiting = threading.Event()


class ReadPool(Executor):
    """A thread lives only while there is work. Shutting down cancels what has not begun, and never waits."""

    def __init__(self, threads: int) -> None:
        self._free = threading.Semaphore(threads)
        self._tasks: collections.deque[_Task] = collections.deque()

    def submit(self, function: Callable[..., _T], /, *args: Any, **kwargs: Any) -> Future[_T]:
        future: Future[_T] = Future()
        self._tasks.append((future, functools.partial(function, *args, **kwargs)))
        if self._free.acquire(blocking=False):
            thread = threading.Thread(target=self._serve, name="pixfeed-fetch", daemon=True)
            _running[thread] = self
            thread.start()
        return future

    def shutdown(self, wait: bool = False, *, cancel_futures: bool = True) -> None:
        with contextlib.suppress(IndexError):
            while True:
                self._tasks.popleft()[0].cancel()

    def _serve(self) -> None:
        while True:
            with contextlib.suppress(IndexError):
                while True:
                    future, function = self._tasks.popleft()
                    if future.set_running_or_notify_cancel():
                        _perform(future, function)
            self._free.release()
            # A task that came just before the release found no place for a thread of its own.
            if not (self._tasks and self._free.acquire(blocking=False)):
                break
        del _running[threading.current_thread()]


def until_exit(request: Callable[[], _T]) -> _T:
    """`request()`, made on another thread, so that a daemon can give it up and leave pyarrow before Python exits."""
    if not threading.current_thread().daemon:
        return request()
    future: Future[_T] = Future()
    _waits[future] = threading.current_thread()
    try:
        if _exiting.is_set():
            raise SystemExit
        threading.Thread(target=_perform, args=(future, request), name="pixfeed-request", daemon=True).start()
        return future.result()
    finally:
        del _waits[future]


def _perform(future: Future[_T], function: Callable[[], _T]) -> None:
    with contextlib.suppress(InvalidStateError):  # it has been given up
        try:
            future.set_result(function())
        except BaseException as error:
            future.set_exception(error)


@atexit.register
def _stop_all() -> None:
    _exiting.set()
    running, waits = _running.copy(), _waits.copy()
    for pool in running.values():
        pool.shutdown()
    for future in waits:
        with contextlib.suppress(InvalidStateError):
            future.set_exception(SystemExit())
    deadline = time.monotonic() + _PATIENCE_SECONDS
    for thread in *running, *waits.values():
        if thread.is_alive():
            thread.join(max(deadline - time.monotonic(), 0))
