"""What servers may do within their specifications, and what must not leak."""

import contextlib
import copy
import gzip
import http.server
import logging
import multiprocessing.reduction
import os
import pickle
import re
import threading
import traceback
import urllib.parse
from types import SimpleNamespace

import pytest

import pixfeed as pf
from pixfeed.datasets.storage import remote
from pixfeed.tools.pack import members_of, write_shards
from tests.datasets import archives, servers


@pytest.fixture
def site(tmp_path, monkeypatch):
    """Serves `tmp_path` as files and as a bucket's listings. `answer(request)` may give (status, headers, body)."""
    for name, value in servers.CLIENT_ENVIRONMENT.items():
        monkeypatch.setenv(name, value)
    state = SimpleNamespace(answer=lambda request: None, seen=[], sleeps=[], folder=tmp_path / "b")
    monkeypatch.setattr(remote, "time", SimpleNamespace(sleep=state.sleeps.append, monotonic=lambda: 1, time=lambda: 0))
    state.folder.mkdir()

    def usual(request):
        address = urllib.parse.urlsplit(request.path)
        path = tmp_path / address.path.lstrip("/")
        if "list-type" in address.query:
            prefix = urllib.parse.parse_qs(address.query).get("prefix", [""])[0]
            folder, file = (
                "<CommonPrefixes><Prefix>{}/</Prefix></CommonPrefixes>",
                "<Contents><Key>{}</Key><Size>{}</Size></Contents>",
            )
            entries = [
                (folder if p.is_dir() else file).format(prefix + p.name, p.stat().st_size)
                for p in (path / prefix).glob("*")
            ]
            return 200, {}, f"<ListBucketResult>{''.join(entries)}</ListBucketResult>".encode()
        if not path.is_file():
            return 404, {}, b""
        data, modified = path.read_bytes(), path.stat().st_mtime
        headers = {"ETag": f'W/"{hash(data)}"', "Last-Modified": request.date_time_string(modified)}
        if "gzip" in request.headers.get("Accept-Encoding", ""):
            return 200, headers | {"Content-Encoding": "gzip"}, gzip.compress(data)
        if not (asked := re.fullmatch(r"bytes=(\d+)-(\d+)", request.headers.get("Range", ""))):
            return 200, headers, data
        span = {"Content-Range": f"bytes {asked[1]}-{asked[2]}/{len(data)}"}
        return 206, headers | span, data[int(asked[1]) : int(asked[2]) + 1]

    class Handler(http.server.BaseHTTPRequestHandler):
        protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

        def do_GET(self):
            state.seen.append(self.path)
            status, headers, body = state.answer(self) or usual(self)
            self.send_response(status)
            for name, value in (headers | {"Content-Length": len(body)}).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body if self.command == "GET" else b"")

        do_HEAD = do_GET

        def log_message(self, *_):
            pass

    with servers.Server(Handler) as server:
        state.url, state.options = f"http://{servers.HOST}:{server.port}/b", servers.s3_options(server.port)
        yield state


def opened(site, protocol, name):
    make = pf.Shards if name.endswith("tar") else pf.Parquet
    return make(f"s3://b/{name}", storage_options=site.options) if protocol == "s3" else make(f"{site.url}/{name}")


protocols = pytest.mark.parametrize("protocol", ["http", "s3"])


@protocols
@pytest.mark.parametrize("kind", ["tar", "parquet"])
def test_a_file_replaced_by_one_of_its_size_is_refused(site, plain, protocol, kind):
    (archives.write_shards if kind == "tar" else archives.write_parquet)(site.folder, [4])
    dataset, path = opened(site, protocol, f"part-00.{kind}"), site.folder / f"part-00.{kind}"
    assert list(dataset) == archives.samples(4)
    path.write_bytes(path.read_bytes().replace(b"JFIF", b"JFIX"))
    with pytest.raises(ValueError, match=f"part-00.{kind}: it was replaced"):
        list(pf.Loader(dataset, plain, batch_size=2, on_error="skip"))


@pytest.mark.parametrize("status", [500, 503, 403])
def test_a_failed_listing_is_retried_or_raised(site, status):
    for name in "xyz":
        (site.folder / name).mkdir()
        archives.write_shards(site.folder / name, [2])
    faults = [(status, {}, b"<Error><Code>AccessDenied</Code></Error>" if status == 403 else b"")]
    site.answer = lambda request: faults.pop() if faults and "prefix=y" in request.path else None
    with pytest.raises(PermissionError) if status == 403 else contextlib.nullcontext():
        assert len(opened(site, "s3", "*/part-*.tar")) == 6
    assert not faults


@protocols
def test_the_documented_number_of_tries_and_the_waits_that_a_server_asks_for(site, protocol):
    archives.write_shards(site.folder, [2])
    dataset, slow_down = opened(site, protocol, "part-00.tar"), b"<Error><Code>SlowDown</Code></Error>"
    for wait in "20", "Thu, 01 Jan 1970 00:00:20 GMT":
        faults = [(503, {"Retry-After": wait}, slow_down)]
        site.answer = lambda request, faults=faults: faults.pop() if faults else None
        assert dataset[1] == archives.samples(2)[1]
        assert 20 <= site.sleeps.pop() < 21
    for headers, tries in ({}, 9), ({"Retry-After": "86400"}, 1):
        site.answer = lambda request, headers=headers: (503, headers, slow_down)
        site.seen.clear()
        with pytest.raises(ConnectionError, match=f"gave up after {tries} tries"):
            dataset[1]
        assert len(site.seen) == tries


def test_a_signed_url_is_sent_as_given_and_never_shown(site):
    archives.write_shards(site.folder, [2])
    query = "?Credential=a%2Fb%3A&Signature=hidden%2B~%7E"
    site.answer = lambda request: None if request.path.endswith(query) and request.command == "GET" else (403, {}, b"")
    dataset = pf.Shards(f"{site.url}/part-00.tar{query}")
    assert list(dataset) == archives.samples(2)
    shown = [repr(dataset), repr(vars(dataset)), dataset.sample_name(0)]
    site.answer = lambda request: (500, {}, b"")
    url = dataset.paths[0].replace("//", "//me:hidden@")
    for make, paths in (pf.Shards, url), (pf.Parquet, f"pipe:curl {url}"), (pf.Images, [url]), (pf.Shards, {url}):
        with pytest.raises((OSError, ValueError, TypeError)) as raised:
            make(paths)
        shown += traceback.format_exception(raised.value)
    assert "hidden" not in "".join(shown)


def test_pickles_hold_no_secret_but_workers_get_it(site):
    archives.write_shards(site.folder, [2])
    site.answer = lambda request: (
        None if "hidden" in request.path or "Authorization" in request.headers else (403, {}, b"")
    )
    signed = pf.Shards(f"{site.url}/part-00.tar?Signature=hidden")
    with_header = pf.Shards(f"{site.url}/part-00.tar", storage_options={"headers": {"Authorization": "hidden"}})
    for dataset in signed, with_header:
        stored, sent = pickle.dumps(dataset), multiprocessing.reduction.ForkingPickler.dumps(dataset)
        assert b"hidden" not in stored
        assert list(pickle.loads(stored)) == list(copy.deepcopy(dataset)) == archives.samples(2)
        remote._pickled.clear()  # as in another process
        assert list(pickle.loads(sent)) == archives.samples(2)
        with pytest.raises(ConnectionError, match="a pickle holds no keys"):
            pickle.loads(stored)[0]
    stored = pickle.dumps(opened(site, "s3", "part-00.tar"))
    assert servers.SECRET.encode() not in stored
    assert site.options["endpoint_url"].encode() in stored


def test_a_remote_index_that_is_older_than_its_shard_is_not_used(site):
    samples = (members_of(label, "a.jpg", data, "jpg", label) for data, label in archives.samples(3))
    write_shards(samples, site.folder, classes=None, most_bytes=10**9, most_samples=None)
    (shard,) = site.folder.glob("*.tar")
    os.utime(f"{shard}.pfidx", (1000, 1000))
    shard.write_bytes(shard.read_bytes().replace(b"2" + bytes(511), b"7" + bytes(511)))
    with pytest.warns(UserWarning, match="older than its shard"):
        assert opened(site, "http", shard.name).labels.tolist() == [0, 1, 7]


def test_a_cache_in_front_of_a_server(site, tmp_path):
    archives.write_shards(site.folder, [3])
    options = {"simplecache": {"cache_storage": str(tmp_path / "cache")}}
    assert list(pf.Shards(f"simplecache::{site.url}/part-00.tar?a=b", storage_options=options)) == archives.samples(3)


def test_a_file_system_that_reads_ahead_fetches_each_byte_once(tmp_path):
    import fsspec

    fetched = []

    class File(fsspec.spec.AbstractBufferedFile):
        def _fetch_range(self, start, end):
            fetched.append(data[start:end])
            return fetched[-1]

    class Buffered(fsspec.AbstractFileSystem):
        protocol = "buffered"

        def ls(self, path, **_):
            return [{"name": "b/a.tar", "size": len(data), "type": "file", "blob_id": "1"}]

        def _open(self, path, **options):
            return File(self, path, **options)

    fsspec.register_implementation("buffered", Buffered, clobber=True)
    data = archives.write_tar(tmp_path / "a.tar", archives.members_of(archives.samples(40))).read_bytes()
    dataset = pf.Shards("buffered://b/*.tar", window_bytes=50_000)
    fetched.clear()
    assert list(dataset) == archives.samples(40)
    assert sum(map(len, fetched)) < len(data)


@pytest.mark.frameworks
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_ftp_with_a_password(tmp_path, monkeypatch):
    from pyftpdlib.authorizers import DummyAuthorizer
    from pyftpdlib.handlers import FTPHandler
    from pyftpdlib.servers import FTPServer

    items, users, done = archives.write_shards(tmp_path, [5, 4]), DummyAuthorizer(), threading.Event()
    users.add_user("me", "hidden", str(tmp_path))
    monkeypatch.setattr(logging.getLogger("pyftpdlib"), "handlers", [logging.NullHandler()])
    server = FTPServer((servers.HOST, 0), type("Handler", (FTPHandler,), {"authorizer": users}))

    def serve():
        while not done.is_set():
            server.serve_forever(0.02, blocking=False, handle_exit=False)
        server.close_all()

    (thread := threading.Thread(target=serve)).start()
    try:
        dataset = pf.Shards(f"ftp://me:hidden@{servers.HOST}:{server.address[1]}/*.tar", window_bytes=20_000)
        assert list(dataset) == items
        assert "hidden" not in repr(dataset)
    finally:
        done.set()
        thread.join()
