"""A function over many items, on threads, in order and in constant memory."""

import itertools
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future
from typing import TypeVar

from pixfeed._util.thread_pool import ThreadPool

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def map_ahead(
    function: Callable[[_Item], _Result], items: Iterable[_Item], threads: int, *, group: int = 16
) -> Generator[_Result, None, None]:
    """Each thread takes `group` items at a time."""
    rest = iter(items)
    waiting: deque[Future[list[_Result]]] = deque()
    with ThreadPool(threads) as pool:
        while True:
            while len(waiting) < 2 * threads and (some := list(itertools.islice(rest, group))):
                waiting.append(pool.submit(list, map(function, some)))
            if not waiting:
                return
            yield from waiting.popleft().result()
