"""Object stores and HTTP, through fsspec, with passing failures retried."""

import os
import random
import re
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar

from pixfeed._util.extras import install_hint, require
from pixfeed._util.urls import is_http, shown_url
from pixfeed.datasets.storage.read_pool import until_exit

CONCURRENT_REQUESTS = 24
RETRY_DELAYS = (0.05, 0.1, 0.2, 0.4, 0.8, 1.6, 3.2, 6.4)  # seconds
RETRY_SECONDS = 30  # no attempt starts later than this after the first failure
_SILENCE_SECONDS = 30
_ABSENT, _TRY_AGAIN = (404, 410), (408, 425, 429)  # among the HTTP statuses that blame the request
_VERSION_FIELDS = ("etag", "last-modified", "lastmodified", "last_modified", "mtime", "generation", "blob_id")

_T = TypeVar("_T")
_jitter = random.SystemRandom()  # leaves the user's global generator alone


class Store:
    """The clients for one dataset's URLs. Each process makes its own."""

    def __init__(self, options: Mapping[str, Any]) -> None:
        self._options = dict(options)
        # A parent's clients stay here after a fork: closing them would close its connections.
        self._clients: dict[tuple[int, str], Any] = {}
        self._locks: dict[int, threading.Lock] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Store, (self._options,)

    def glob(self, pattern: str) -> list[str]:
        client, path = self._open(pattern)
        return [client.unstrip_protocol(found) for found in _retried(pattern, lambda: client.glob(path))]

    def is_folder(self, url: str) -> bool:
        client, path = self._open(url)
        return url.endswith("/") or (not is_http(url) and _retried(url, lambda: client.isdir(path)))

    def stat(self, url: str) -> tuple[int, str]:
        """The size, and whatever the store offers that changes with the contents."""
        client, path = self._open(url)
        info = _retried(url, lambda: client.info(path))
        if info.get("size") is None:
            raise ConnectionError(f"{shown_url(url)}: the server does not give the file's size; download the file")
        return info["size"], " ".join(str(info[field]) for field in sorted(info) if field.lower() in _VERSION_FIELDS)

    def read(self, url: str, offset: int, size: int) -> bytes:
        """Any failure is a ConnectionError, which a loader never takes for a bad image."""
        client, path = self._open(url)

        def attempt() -> bytes:
            data: bytes = client.cat_file(path, start=offset, end=offset + size)
            if len(data) < size:
                raise ConnectionError(f"{len(data)} of {size} bytes arrived")
            return data

        try:
            data = _retried(url, attempt) if size else b""
        except (FileNotFoundError, PermissionError) as error:
            raise ConnectionError(str(error)) from error
        if len(data) > size:
            raise ConnectionError(f"{shown_url(url)}: the server ignores range requests; download the file")
        return data

    def _open(self, url: str) -> tuple[Any, str]:
        chain, _, path = url.rpartition("::") if re.match(r"\w+::", url) else ("", "", url)
        key = os.getpid(), chain + "/".join(path.split("/")[:3])
        with self._locks.setdefault(key[0], threading.Lock()):
            if key not in self._clients:
                self._clients[key] = _connect(url, self._options)
        return self._clients[key], path


def _connect(url: str, options: dict[str, Any]) -> Any:
    core = require("fsspec.core", "remote", f"reading {shown_url(url)}")
    if is_http(url):
        timeout = require("aiohttp", "remote", "reading over HTTP").ClientTimeout(
            sock_connect=_SILENCE_SECONDS, sock_read=_SILENCE_SECONDS
        )
        options = {**options, "client_kwargs": {"timeout": timeout, **(options.get("client_kwargs") or {})}}
    elif url.startswith(("s3://", "s3a://")):
        # botocore's retries would multiply those of s3fs and ours, and it allows only ten connections.
        config = {"max_pool_connections": 2 * CONCURRENT_REQUESTS, "retries": {"total_max_attempts": 1}}
        options = {**options, "config_kwargs": {**config, **(options.get("config_kwargs") or {})}}
    try:
        client, _ = core.url_to_fs(url, **options)
    except ImportError as error:
        hint = f"; {install_hint('remote')}" if url.startswith("s3") else ""
        raise ImportError(f"reading {shown_url(url)}: {error}{hint}") from error
    client.invalidate_cache()  # fsspec reuses clients, with the listings they have seen
    return client


def _retried(url: str, attempt: Callable[[], _T]) -> _T:
    return until_exit(lambda: _first_success(url, attempt))


def _first_success(url: str, attempt: Callable[[], _T]) -> _T:
    delays, attempts, deadline = iter(RETRY_DELAYS), 0, None
    while True:
        attempts += 1
        try:
            return attempt()
        except (TypeError, ImportError, MemoryError):
            raise
        except Exception as error:  # each client has exceptions of its own
            if refusal := _refusal(error):
                what = "no such file" if refusal is FileNotFoundError else f"access was refused ({_text(error, url)})"
                raise refusal(f"{shown_url(url)}: {what}") from None
            deadline = deadline or time.monotonic() + RETRY_SECONDS
            if not (delay := next(delays, 0)) or time.monotonic() > deadline:
                raise ConnectionError(
                    f"{shown_url(url)}: gave up after {attempts} tries ({_text(error, url)})"
                ) from None
        time.sleep(delay * _jitter.uniform(0.5, 1))


def _refusal(error: BaseException) -> type[OSError] | None:
    """The kind of a failure that asking again will not mend."""
    causes = list(_causes(error))
    if status := next(filter(None, (getattr(cause, "status", None) for cause in causes)), None):
        if status not in range(400, 500) or status in _TRY_AGAIN:
            return None
        return FileNotFoundError if status in _ABSENT else PermissionError
    # fsspec reports any failure to ask an HTTP server about a file as that file's absence.
    if any(isinstance(cause, TimeoutError) or type(cause).__module__.startswith("aiohttp") for cause in causes):
        return None
    if type(error).__name__ in ("NoCredentialsError", "PartialCredentialsError"):
        return PermissionError
    return next((kind for kind in (FileNotFoundError, PermissionError) if isinstance(error, kind)), None)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__


def _text(error: BaseException, url: str) -> str:
    *_, cause = _causes(error)
    if status := getattr(cause, "status", None):
        return f"HTTP {status}"
    return f"{type(cause).__name__}: {cause}".replace(url, shown_url(url))
