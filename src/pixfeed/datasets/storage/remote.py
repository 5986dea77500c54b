"""Object stores and HTTP, through fsspec, with passing failures retried and keys kept out of pickles."""

import os
import random
import re
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar

from pixfeed._util.pickling import part
from pixfeed._util.thread_pool import until_exit
from pixfeed._util.urls import shown_url
from pixfeed.datasets.storage.clients import Client, Unusable, Version, connect, seconds

RETRY_DELAYS = (0.05, 0.1, 0.2, 0.4, 0.8, 1.6, 3.2, 6.4)  # seconds
RETRY_SECONDS = 30  # no attempt starts later than this after the first failure
MOST_ASKED = 300  # seconds of waiting that a server may ask for, which do not count towards that
_ABSENT, _TRY_AGAIN = (404, 410), (408, 425, 429)  # among the HTTP statuses that blame the request
# The storage options that are known to hold no secret. Without its endpoint, a client would ask another service.
_HARMLESS = ("endpoint_url", "endpoint", "region_name", "anon", "profile", "requester_pays", "project", "cache_storage")

_T = TypeVar("_T")
_jitter = random.SystemRandom()  # leaves the user's global generator alone
_pickled: dict[str, Any] = {}  # the values of secrets, by token


@part
class Secret:
    """Keys or a signed URL: `value`, pickled as `public` and a random token by which it is found again in this
    process and its forks.

    multiprocessing's own pickler sends the value itself, since that goes only to a process of the same run.
    """

    def __init__(self, value: Any, public: Any, token: str = "") -> None:
        self.value, self.public, self._token = value, public, token
        if value != public:
            from multiprocessing.reduction import ForkingPickler

            ForkingPickler.register(Secret, lambda each: (Secret, (each.value, each.public, each._token)))
            self._token = token or os.urandom(16).hex()

    @property
    def is_lost(self) -> bool:
        """Whether it came from a pickle of another run."""
        return bool(self._token) and self.value == self.public

    def __getstate__(self) -> tuple[Any, str]:
        if self.value != self.public:
            _pickled[self._token] = self.value
        return self.public, self._token

    def __setstate__(self, state: tuple[Any, str]) -> None:
        public, token = state
        Secret.__init__(self, _pickled.get(token, public), public, token)

    def __repr__(self) -> str:
        return f"Secret({self.public!r})"


@part
class Store:
    """The clients for one dataset's URLs. Each process makes its own."""

    def __init__(self, options: Mapping[str, Any]) -> None:
        self.options = Secret(dict(options), _public_options(options))
        # A parent's clients stay here after a fork: closing them would close its connections.
        self._clients: dict[tuple[int, str], Client] = {}
        self._locks: dict[int, threading.Lock] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {"options": self.options, "_clients": {}, "_locks": {}}

    def entries(self, url: str) -> dict[str, bool]:
        return self._ask(url, lambda client, path: client.entries(path))

    def is_folder(self, url: str) -> bool:
        return url.endswith("/") or ("http" not in url.partition("://")[0] and self._ask(url, Client.is_folder))

    def stat(self, url: str) -> Version:
        if (version := self._ask(url, lambda client, path: client.stat(path))).size is None:
            raise ConnectionError(f"{shown_url(url)}: the server does not give the file's size; download the file")
        return version

    def read(self, url: str, offset: int, size: int, version: Version) -> bytes | None:
        """None if the file is no longer that `version`. A failure is a ConnectionError, and never a bad image."""

        def attempt(client: Client, path: str) -> bytes | None:
            data, found = client.read(path, offset, size)
            if not version.agrees_with(found):
                return None
            if len(data) > size:
                raise Unusable("the server ignores range requests; download the file")
            if len(data) < size:
                raise ConnectionError(f"{len(data)} of {size} bytes arrived")
            return data

        try:
            return self._ask(url, attempt) if size else b""
        except (FileNotFoundError, PermissionError) as error:
            raise ConnectionError(str(error)) from None

    def _ask(self, url: str, request: Callable[[Client, str], _T]) -> _T:
        chain, _, path = url.rpartition("::") if re.match(r"\w+::", url) else ("", "", url)
        key = os.getpid(), chain + "/".join(path.split("/")[:3])

        def attempt() -> _T:
            with self._locks.setdefault(key[0], threading.Lock()):
                if key not in self._clients:
                    self._clients[key] = connect(url, self.options.value)
            return request(self._clients[key], path)

        return until_exit(lambda: _first_success(url, attempt))


def _public_options(options: Mapping[str, Any]) -> dict[str, Any]:
    kept = {name: value for name, value in options.items() if name in _HARMLESS}
    kept |= {name: shown_url(value) for name, value in kept.items() if isinstance(value, str)}
    nested = {name: _public_options(value) for name, value in options.items() if isinstance(value, Mapping)}
    return kept | {name: value for name, value in nested.items() if value}


def _first_success(url: str, attempt: Callable[[], _T]) -> _T:
    delays, attempts, deadline, waited = iter(RETRY_DELAYS), 0, None, 0.0
    while True:
        attempts += 1
        try:
            return attempt()
        except (TypeError, ImportError, MemoryError):
            raise
        except Unusable as error:
            raise ConnectionError(f"{shown_url(url)}: {error}") from None
        except Exception as error:  # each client has exceptions of its own
            if refusal := _refusal(error):
                what = "no such file" if refusal is FileNotFoundError else f"access was refused ({_text(error, url)})"
                raise refusal(f"{shown_url(url)}: {what}") from None
            deadline, asked = deadline or time.monotonic() + RETRY_SECONDS, _retry_after(error)
            if not (delay := next(delays, 0)) or time.monotonic() > deadline + waited or waited + asked > MOST_ASKED:
                cause = _text(error, url) + (f", and it asks for a wait of {asked:.0f} seconds" if asked else "")
                raise ConnectionError(f"{shown_url(url)}: gave up after {attempts} tries ({cause})") from None
        waited += asked
        time.sleep(asked + delay * _jitter.uniform(0.5, 1))


def _retry_after(error: BaseException) -> float:
    """The seconds that the server asked for, in aiohttp's error or botocore's."""
    for cause in _causes(error):
        headers = getattr(cause, "headers", None) or {}
        if isinstance(answer := getattr(cause, "response", None), dict):
            headers = answer.get("ResponseMetadata", {}).get("HTTPHeaders", {})
        if value := headers.get("retry-after", "").strip():
            return int(value) if value.isdecimal() else max(0, (seconds(value) or 0) - time.time())
    return 0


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
    if type(error).__name__ in ("NoCredentialsError", "PartialCredentialsError", "error_perm"):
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
    return shown_url(f"{type(cause).__name__}: {cause}".replace(url.partition("?")[2] or "\0", ""))
