"""Threads for Python work that may block. Python would wait for those of a ThreadPoolExecutor before it exits."""

import collections
import contextlib
import functools
import threading
from collections.abc import Callable
from concurrent.futures import Executor, Future, InvalidStateError
from typing import Any, TypeVar

from pixfeed._util import threads

_T = TypeVar("_T")
_Task = tuple[Future[Any], Callable[[], Any]]

# How long exiting waits for threads that may be inside pyarrow, which would crash if it were torn down under them.
_PATIENCE_SECONDS = 2


class ThreadPool(Executor):
    """A thread lives only while there is work. Shutting down cancels what has not begun, and never waits."""

    def __init__(self, count: int) -> None:
        self._free = threading.Semaphore(count)
        self._tasks: collections.deque[_Task] = collections.deque()

    def submit(self, function: Callable[..., _T], /, *args: Any, **kwargs: Any) -> Future[_T]:
        future: Future[_T] = Future()
        self._tasks.append((future, functools.partial(function, *args, **kwargs)))
        if self._free.acquire(blocking=False):
            threads.start(self._serve, "pixfeed-fetch", self.shutdown, _PATIENCE_SECONDS)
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


def until_exit(request: Callable[[], _T]) -> _T:
    """`request()`, made on another thread, so that a daemon can give it up and leave pyarrow before Python exits."""
    if not threading.current_thread().daemon:
        return request()
    future: Future[_T] = Future()

    def give_up() -> None:
        with contextlib.suppress(InvalidStateError):
            future.set_exception(SystemExit())

    if threads.exiting.is_set():
        raise SystemExit
    threads.start(functools.partial(_perform, future, request), "pixfeed-request", give_up, 0)
    return future.result()


def _perform(future: Future[_T], function: Callable[[], _T]) -> None:
    with contextlib.suppress(InvalidStateError):  # it has been given up
        try:
            future.set_result(function())
        except BaseException as error:
            future.set_exception(error)
