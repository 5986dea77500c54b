"""Fetching a file of known content from the first mirror that has it."""

import hashlib
import http.client
import os
import time
import urllib.request
from collections.abc import Sequence

from pixfeed._util.files import replacing
from pixfeed._util.urls import shown_url

MAX_BYTES = 64 << 20  # the largest file, Fashion-MNIST's training images, has 26 MB
SILENCE_SECONDS = 30
TOTAL_SECONDS = 1800


def download(path: str, mirrors: Sequence[str], md5: str) -> None:
    """Write `path` whole, from the file of the same name on a mirror, or raise OSError with each mirror's fault."""
    name = os.path.basename(path)
    faults = []
    for mirror in mirrors:
        url = f"{mirror.rstrip('/')}/{name}"
        try:
            data = _fetch(url)
        except (OSError, http.client.HTTPException) as error:
            faults.append(f"{shown_url(url)}: {_cause(error, url)}")
            continue
        # MD5 is what the datasets' makers publish.
        if (found := hashlib.md5(data, usedforsecurity=False).hexdigest()) != md5:
            faults.append(f"{shown_url(url)}: wrong checksum, MD5 {found} in place of {md5}")
            continue
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with replacing(path) as file:
            file.write(data)
        return
    raise OSError(f"could not download {name} ({'; '.join(faults)}); put a copy in {os.path.dirname(path)}")


def _cause(error: Exception, url: str) -> str:
    """urllib's own text may quote any part of a URL, such as a password that it took for a port."""
    return str(error) if shown_url(url) == url or hasattr(error, "status") else type(error).__name__


def _fetch(url: str) -> bytearray:
    deadline = time.monotonic() + TOTAL_SECONDS
    data = bytearray()
    with urllib.request.urlopen(url, timeout=SILENCE_SECONDS) as response:
        while chunk := response.read1(1 << 20):
            data += chunk
            if len(data) > MAX_BYTES:
                raise OSError(f"the answer is longer than {MAX_BYTES} bytes")
            if time.monotonic() > deadline:
                raise TimeoutError(f"not finished after {TOTAL_SECONDS} seconds")
    return data
