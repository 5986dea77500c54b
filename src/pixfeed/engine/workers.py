"""The threads that are lent to the engine's pool. They end promptly, however their owner ends."""

import atexit
import contextlib
import threading
import time
from typing import Any

from pixfeed import _core
from pixfeed.engine.partial_batch import PartialBatch

_NAME = "pixfeed-worker"
# How long stopping waits for threads. One that is blocked in a read or in a user's code ends when that returns.
_PATIENCE_SECONDS = 0.5

_running: set["Workers"] = set()


class Workers:
    def __init__(self, most_threads: int) -> None:
        self.pool = _core.Pool()
        self._most_threads = most_threads
        self._threads: list[threading.Thread] = []
        self._batches: dict[int, PartialBatch[Any]] = {}
        self._started = 0
        self._stopped = False

    def start(self, batch: PartialBatch[Any]) -> None:
        self._started += 1
        self._batches[self._started] = batch
        batch.native.start(self._started)
        for _ in range(min(self._most_threads - len(self._threads), len(batch.jobs.sources))):
            _running.add(self)
            # A daemon, or the interpreter would wait for it before it runs the exit handler that stops it.
            thread = threading.Thread(target=self._serve, name=_NAME, daemon=True)
            thread.start()
            self._threads.append(thread)

    def wait(self, *, work: bool = False) -> None:
        """Until the oldest batch is done. With `work`, this thread takes its share."""
        number, batch = next(iter(self._batches.items()))
        # Each native call returns within a moment, which lets signals through.
        while not (batch.native.is_done() if work else batch.native.wait()):
            while work and (task := self.pool.work(batch.native)):
                self._perform(*task)
        if self._stopped:
            raise RuntimeError("this iterator's threads were stopped because the interpreter is exiting")
        del self._batches[number]

    def stop(self) -> None:
        self._stopped = True
        self.pool.close()
        self._batches.clear()
        _running.discard(self)
        # The collector can close an abandoned iterator on a worker, which may hold a lock that the others need.
        if self._threads and threading.current_thread().name != _NAME:
            deadline = time.monotonic() + _PATIENCE_SECONDS
            for thread in self._threads:
                thread.join(max(deadline - time.monotonic(), 0))

    def _serve(self) -> None:
        while task := self.pool.work():
            with contextlib.suppress(BaseException):  # the batch has kept it for its owner
                self._perform(*task)

    def _perform(self, number: int, need: _core.Need, row: int) -> None:
        if batch := self._batches.get(number):
            batch.perform(need, row)


@atexit.register
def _stop_all() -> None:
    """A thread that still writes to an array when the interpreter is torn down would crash it."""
    for workers in list(_running):
        workers.stop()
