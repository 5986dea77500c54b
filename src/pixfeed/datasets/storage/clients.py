"""One attempt at a request, for each kind of store. A read also tells which version of the file it came from."""

import contextlib
import datetime
import re
import threading
import urllib.parse
from collections.abc import Mapping
from importlib import import_module
from typing import Any, NamedTuple

from pixfeed._util.extras import install_hint, require
from pixfeed._util.pickling import part
from pixfeed._util.urls import is_http, shown_url

CONCURRENT_REQUESTS = 24
_SILENCE_SECONDS = 30
_TAGS = ("etag", "generation", "blob_id")
_DATES = ("last-modified", "lastmodified", "last_modified", "mtime", "modify", "created")
_CONTENT_RANGE = re.compile(r"bytes (?:(\d+)-\d+|\*)/(\d+)")
_NOT_SATISFIABLE = 416


class Unusable(ConnectionError):
    """The server answered, but cannot serve a dataset. Asking again would not help."""


@part
class Version(NamedTuple):
    """What a store says of a file's contents. None where it does not say."""

    size: int | None
    tag: str | None
    modified: float | None  # in seconds since 1970

    @classmethod
    def of(cls, size: int | None, fields: Mapping[str, Any]) -> "Version":
        known = {name.lower(): value for name, value in fields.items() if value}
        tag = next((str(known[name]).removeprefix("W/").strip('"') for name in _TAGS if name in known), "")
        return cls(size, tag or None, next((seconds(known[name]) for name in _DATES if name in known), None))

    def agrees_with(self, other: "Version") -> bool:
        """A tag outranks a date, which changes when the same bytes are uploaded again."""
        pairs = list(zip(self, other, strict=True))[: 2 if self.tag and other.tag else 3]
        return all(first == second or first is None or second is None for first, second in pairs)


def seconds(date: Any) -> float | None:
    """A date in any of the stores' forms. S3 gives milliseconds in a listing but not in a header."""
    if isinstance(date, datetime.datetime):
        return int(date.timestamp())
    with contextlib.suppress(ValueError):
        return float(date)
    with contextlib.suppress(ValueError):
        from email.utils import parsedate_to_datetime  # slow to import

        return parsedate_to_datetime(date).timestamp()
    return None


class Client:
    """Any of fsspec's file systems."""

    def __init__(self, url: str, options: dict[str, Any]) -> None:
        # These have one connection, or one file in a cache, which threads cannot share.
        is_serial = bool(re.match(r"\w+::|s?ftp:|ssh:", url))
        core = require("fsspec.core", "remote", f"reading {shown_url(url)}")
        try:
            self._system, _ = core.url_to_fs(url, **options, **({"skip_instance_cache": True} if is_serial else {}))
        except ImportError as error:
            hint = f"; {install_hint('remote')}" if url.startswith("s3") else ""
            raise ImportError(f"reading {shown_url(url)}: {error}{hint}") from error
        self._system.invalidate_cache()  # fsspec reuses clients, with the listings they have seen
        self._turn = threading.Lock() if is_serial else contextlib.nullcontext()

    def entries(self, path: str) -> dict[str, bool]:
        """The names in a folder, and whether each is a folder."""
        with self._turn:
            found = self._system.ls(path, detail=True)
        own = self._system._strip_protocol(path).rstrip("/")
        kinds = {each["name"].rstrip("/"): each["type"] == "directory" for each in found}
        return {name.rpartition("/")[2]: is_folder for name, is_folder in kinds.items() if name != own}

    def is_folder(self, path: str) -> bool:
        with self._turn:
            return bool(self._system.info(path)["type"] == "directory")

    def stat(self, path: str) -> Version:
        with self._turn:
            info = self._system.info(path)
        return Version.of(info.get("size"), info)

    def read(self, path: str, offset: int, size: int) -> tuple[bytes, Version]:
        # Those that read through a file object would fetch megabytes ahead.
        options = {} if self._system.async_impl else {"cache_type": "none"}
        with self._turn:
            data = self._system.cat_file(path, start=offset, end=offset + size, **options)
            self._system.invalidate_cache()
        return data, self.stat(path)

    def _run(self, request: Any, *arguments: Any) -> Any:
        return import_module("fsspec.asyn").sync(self._system.loop, request, *arguments)


class _S3Client(Client):
    def __init__(self, url: str, options: dict[str, Any]) -> None:
        # The retries of botocore and s3fs would multiply ours, and botocore allows only ten connections.
        config = {"max_pool_connections": 2 * CONCURRENT_REQUESTS, "retries": {"total_max_attempts": 1}}
        super().__init__(url, {**options, "config_kwargs": {**config, **(options.get("config_kwargs") or {})}})
        self._system.retries = 1

    def read(self, path: str, offset: int, size: int) -> tuple[bytes, Version]:
        bucket, key, _ = self._system.split_path(path)
        request = {"Bucket": bucket, "Key": key, "Range": f"bytes={offset}-{offset + size - 1}", **self._system.req_kw}
        try:
            answer = self._system.call_s3("get_object", **request)
        except OSError as error:
            if "InvalidRange" not in str(error.__cause__):
                raise
            return b"", Version(offset, None, None)
        return self._run(self._body, answer["Body"]), Version.of(_span(answer.get("ContentRange"))[1], answer)

    @staticmethod
    async def _body(stream: Any) -> bytes:
        with contextlib.closing(stream):
            return bytes(await stream.read())


class _HttpClient(Client):
    """fsspec's own reads hide the answer's status and headers, and download a whole file if ranges are ignored."""

    def __init__(self, url: str, options: dict[str, Any]) -> None:
        aiohttp = require("aiohttp", "remote", "reading over HTTP")
        timeout = aiohttp.ClientTimeout(sock_connect=_SILENCE_SECONDS, sock_read=_SILENCE_SECONDS)
        session = {"timeout": timeout, "requote_redirect_url": False, **(options.get("client_kwargs") or {})}
        super().__init__(url, {**options, "client_kwargs": session})

    def stat(self, path: str) -> Version:
        # Not HEAD at first: a URL is signed for one method.
        version: Version = self._run(self._request, "GET", path, 0, 1, False)[1]
        return self._run(self._request, "HEAD", path, 0, 0, False)[1] if version.size is None else version

    def read(self, path: str, offset: int, size: int) -> tuple[bytes, Version]:
        return self._run(self._request, "GET", path, offset, size, True)  # type: ignore[no-any-return]

    async def _request(self, method: str, url: str, offset: int, size: int, reads: bool) -> tuple[bytes, Version]:
        import yarl

        headers = {**self._system.kwargs.get("headers", {}), "Accept-Encoding": "identity"}
        headers |= {"Range": f"bytes={offset}-{offset + size - 1}"} if size else {}
        # A signature covers the URL as it is spelled, so only what cannot be sent is quoted.
        address = yarl.URL(urllib.parse.quote(url, "%/:?#[]@!$&'()*+,;="), encoded=True) if "?" in url else url
        session = await self._system.set_session()
        options = {"allow_redirects": True, **self._system.kwargs, "headers": headers}
        async with session.request(method, address, **options) as answer:
            start, total = _span(answer.headers.get("Content-Range"))
            if answer.status == _NOT_SATISFIABLE:
                return b"", Version(offset, None, None)
            answer.raise_for_status()
            if answer.headers.get("Content-Encoding", "identity") not in ("identity", ""):
                raise Unusable("the server compresses it though asked not to; download the file")
            if answer.status != 206:
                start, total = 0, answer.content_length
            if reads and (start not in (offset, None) or (answer.content_length or 0) > size):
                raise Unusable("the server ignores range requests; download the file")
            return await answer.read() if reads or answer.status == 206 else b"", Version.of(total, answer.headers)


def _span(content_range: str | None) -> tuple[int | None, int | None]:
    """The first byte of an answer, and the size of the whole file."""
    match = _CONTENT_RANGE.match(content_range or "")
    return (int(match[1] or 0), int(match[2])) if match else (None, None)


def connect(url: str, options: dict[str, Any]) -> Client:
    return (_HttpClient if is_http(url) else _S3Client if url.startswith(("s3://", "s3a://")) else Client)(url, options)
