"""Keys and signed URLs, which worker processes need and pickles must not hold."""

import os
from collections.abc import Mapping
from typing import Any

from pixfeed._util.pickling import part
from pixfeed._util.urls import shown_url

# The storage options that are known to hold no secret. Without its endpoint, a client would ask another service.
_HARMLESS = ("endpoint_url", "endpoint", "region_name", "anon", "profile", "requester_pays", "project", "cache_storage")

_pickled: dict[str, Any] = {}  # by token


@part
class Secret:
    """`value`, pickled as `public` and a random token by which this process and its forks find the value again.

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


def public_options(options: Mapping[str, Any]) -> dict[str, Any]:
    kept = {name: value for name, value in options.items() if name in _HARMLESS}
    kept |= {name: shown_url(value) for name, value in kept.items() if isinstance(value, str)}
    nested = {name: public_options(value) for name, value in options.items() if isinstance(value, Mapping)}
    return kept | {name: value for name, value in nested.items() if value}
