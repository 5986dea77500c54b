"""A short-lived pool of threads that ends promptly, however its owner ends."""

import atexit
import os
import queue
import threading
from collections.abc import Callable

_running: set["Workers"] = set()


class Workers:
    """Runs tasks in the order given. A task must not raise, and must return soon after `stopping` is set."""

    def __init__(self, most_threads: int) -> None:
        self.stopping = False
        self._most_threads = most_threads
        self._process = os.getpid()
        self._tasks: queue.SimpleQueue[Callable[[], None] | None] = queue.SimpleQueue()
        self._threads: list[threading.Thread] = []
        _running.add(self)

    def submit(self, task: Callable[[], None]) -> None:
        self._tasks.put(task)
        if len(self._threads) < self._most_threads:
            # A daemon, or the interpreter would wait for it before it runs the exit handler that stops it.
            thread = threading.Thread(target=self._work, name="pixfeed-worker", daemon=True)
            self._threads.append(thread)
            thread.start()

    def check_alive(self) -> None:
        if os.getpid() != self._process:
            raise RuntimeError("this iterator was started before a fork and its threads are gone; start a new one")
        if self.stopping:
            raise RuntimeError("this iterator's threads were stopped because the interpreter is exiting")

    def stop(self) -> None:
        self.stopping = True
        for _ in self._threads:
            self._tasks.put(None)
        for thread in self._threads:
            # The garbage collector can close an abandoned iterator on one of its own threads.
            if thread.is_alive() and thread is not threading.current_thread():
                thread.join()
        _running.discard(self)

    def _work(self) -> None:
        while task := self._tasks.get():
            task()
            del task  # it holds a batch, which must not outlive its use while this thread sleeps


@atexit.register
def _stop_all() -> None:
    """A thread still inside native code when the interpreter is torn down would crash it."""
    for workers in list(_running):
        workers.stop()
