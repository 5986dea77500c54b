import contextlib
import json
import os
import pickle
import signal
import socket
import subprocess
import sys
import threading
from types import SimpleNamespace

import pytest

import pixfeed as pf
from pixfeed.datasets.storage import clients, remote
from pixfeed.tools.pack import members_of, write_shards
from tests.datasets import archives, servers
from tests.loader.support import contents, labels_of
from tests.support import run_python

COUNTS = [70, 10, 80]
WINDOW = 100_000  # about a quarter of the shards


@pytest.fixture(scope="module")
def bucket(tmp_path_factory):
    folder = tmp_path_factory.mktemp("store") / "bucket"
    folder.mkdir()
    archives.write_shards(folder, COUNTS)
    archives.write_parquet(folder, COUNTS, rows_per_group=10)
    return folder


@pytest.fixture(scope="module", params=["http", pytest.param("s3", marks=pytest.mark.frameworks)])
def server(request, bucket):
    with contextlib.ExitStack() as stack:
        patch = stack.enter_context(pytest.MonkeyPatch.context())
        for name, value in servers.CLIENT_ENVIRONMENT.items():
            patch.setenv(name, value)
        patch.setattr(remote, "RETRY_DELAYS", (0.01,) * 8)
        if request.param == "s3":
            yield "s3", stack.enter_context(servers.s3_server(bucket.parent))
        else:
            yield "http", stack.enter_context(servers.http_server(bucket.parent)).port


@pytest.fixture
def store(server):
    protocol, port = server
    with servers.Proxy(port) as proxy:
        url = "s3://bucket" if protocol == "s3" else f"http://{servers.HOST}:{proxy.port}/bucket"
        options = servers.s3_options(proxy.port) if protocol == "s3" else {}

        def dataset(kind, pattern="part-{00..02}", **more):
            make = pf.Shards if kind == "tar" else pf.Parquet
            return make(f"{url}/{pattern}.{kind}", **{"storage_options": options, "window_bytes": WINDOW, **more})

        yield SimpleNamespace(protocol=protocol, proxy=proxy, url=url, options=options, dataset=dataset)


kinds = pytest.mark.parametrize("kind", ["tar", "parquet"])


@kinds
def test_an_epoch_fetches_each_byte_once_in_concurrent_blocks(store, bucket, kind, augment):
    dataset = pickle.loads(pickle.dumps(store.dataset(kind)))
    store.proxy.reset()
    store.proxy.delay = 0.03
    batches = list(pf.Loader(dataset, augment, batch_size=8, shuffle=True))
    order = labels_of(batches)
    assert sorted(order) == list(range(160)) != order
    assert contents(batches) == contents(pf.Loader(archives.samples(160), augment, batch_size=8, sampler=order))
    assert store.proxy.bytes < 1.2 * sum(path.stat().st_size for path in bucket.glob(f"*.{kind}"))
    assert store.proxy.requests <= (len(dataset._blocks.starts) - 1) * (1 if kind == "tar" else 2) < 50
    assert store.proxy.most_waiting > 2


@kinds
def test_passing_failures_change_nothing_and_a_resume_is_exact(store, kind, augment, tmp_path, monkeypatch):
    def loader():
        return pf.Loader(store.dataset(kind), augment, batch_size=16, shuffle=True, on_error="skip")

    expected = contents(loader())
    monkeypatch.setenv("PIXFEED_CACHE", str(tmp_path))
    store.proxy.fault = lambda number: {1: "drop", 4: "cut", 7: 503, 10: 429}.get(number % 13)
    first = loader()
    batches = iter(first)
    assert contents(next(batches) for _ in range(4)) == expected[:4]
    resumed = loader()
    resumed.load_state_dict(json.loads(json.dumps(first.state_dict())))
    assert contents(resumed) == expected[4:]
    assert not first.skipped + resumed.skipped


@kinds
@pytest.mark.parametrize("fault", [500, 403, 404])
def test_a_lasting_failure_is_never_a_skipped_file(store, kind, fault, plain):
    dataset = store.dataset(kind, "part-01")
    store.proxy.fault = lambda number: fault
    for order in {"shuffle": True}, {"sampler": [3, 1]}:
        loader = pf.Loader(dataset, plain, batch_size=8, on_error="skip", **order)
        with pytest.raises(ConnectionError, match=f"part-01.{kind}"):
            list(loader)
        assert not loader.skipped
    store.proxy.fault = lambda number: None
    assert labels_of(loader) == [73, 71]


def test_samples_out_of_turn_and_labels_outside_the_index(store, plain):
    dataset = store.dataset("tar", label=["cls"])
    store.proxy.reset()
    assert dataset[75] == (archives.jpeg(75), {"cls": 75})
    assert store.proxy.bytes < 3000
    assert dataset.labels == [{"cls": number} for number in range(160)]
    assert store.proxy.requests < 50
    assert store.dataset("parquet").labels.tolist() == list(range(160))


def test_a_missing_or_cut_file_is_named(store, bucket):
    with pytest.raises(FileNotFoundError, match="part-03.tar"):
        store.dataset("tar", "part-{00..03}")
    (bucket / "cut.tar").write_bytes((bucket / "part-00.tar").read_bytes()[:4200])
    try:
        with pytest.raises(pf.DecodeError, match="bucket/cut.tar: the file is cut short.*k0001"):
            store.dataset("tar", "cut")
    finally:
        (bucket / "cut.tar").unlink()


def test_a_packed_index_saves_reading_the_shard_until_it_changes(store, bucket):
    def pack(offset):
        samples = (members_of(label, "a.jpg", data, "jpg", label + offset) for data, label in archives.samples(60))
        write_shards(samples, folder, classes=["a", "b"], most_bytes=10**9, most_samples=None)

    folder = bucket / f"packed-{store.protocol}"
    pack(0)
    index = (folder / "shard-000000.tar.pfidx").read_bytes()
    dataset = store.dataset("tar", f"{folder.name}/shard-000000")
    assert store.proxy.bytes < 6000
    assert (dataset.classes, list(dataset)) == (["a", "b"], archives.samples(60))
    pack(1)
    (folder / "shard-000000.tar.pfidx").write_bytes(index)
    assert store.dataset("tar", f"{folder.name}/shard-000000").labels.tolist() == list(range(1, 61))


@kinds
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_fork_makes_its_own_connections(store, kind):
    dataset = store.dataset(kind, "part-01")
    expected = list(dataset)
    if not (child := os.fork()):
        try:
            os._exit(list(dataset) != expected)
        finally:
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0
    assert list(dataset) == expected


def test_python_exits_in_the_middle_of_a_pass(store):
    code = """
import json, sys, pixfeed as pf
dataset = pf.Parquet(sys.argv[1], storage_options=json.loads(sys.argv[2]), window_bytes=0)
batches = iter(pf.Loader(dataset, pf.Pipeline([pf.Resize((8, 8))]), batch_size=2, shuffle=True))
print(len(next(batches)[1]))
"""
    result = run_python(code, f"{store.url}/part-00.parquet", json.dumps(store.options))
    assert (result.returncode, result.stdout, result.stderr) == (0, "2\n", "")


STALLING = """
import json, signal, sys, time, pixfeed as pf
signal.signal(signal.SIGINT, signal.default_int_handler)
class SlowToEnd:
    def __del__(self, sleep=time.sleep):
        sleep(1.2)  # fsspec's waiting threads wake every second
def opened():
    return getattr(pf, sys.argv[1])(sys.argv[2], storage_options=json.loads(sys.argv[3]))
ballast, dataset, pipe = SlowToEnd(), opened(), pf.Pipeline([pf.Resize((8, 8))])
input("ready\\n")
"""


@pytest.mark.parametrize(
    ("make", "pattern", "work"),
    [
        ("Shards", "part-{00..01}.tar", "opened()"),
        ("Shards", "part-00.tar", "list(pf.Loader(dataset, pipe, batch_size=4, shuffle=True))"),
        ("Parquet", "part-00.parquet", "list(pf.Loader(dataset, pipe, batch_size=4, shuffle=True))"),
        ("Parquet", "part-00.parquet", "list(pf.Loader(dataset, pipe, batch_size=4, sampler=[3, 1]))"),
    ],
    ids=["opening", "shards", "parquet", "sampler"],
)
def test_ctrl_c_does_not_wait_for_a_stalled_request(store, make, pattern, work):
    stalled, over = threading.Event(), threading.Event()
    command = [sys.executable, "-c", STALLING + work, make, f"{store.url}/{pattern}", json.dumps(store.options)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            store.proxy.fault = lambda number: (stalled.set(), over.wait(), "drop")[-1]
            os.write(process.stdin.fileno(), b"\n")
            assert stalled.wait(30)
            process.send_signal(signal.SIGINT)
            _, errors = process.communicate(timeout=25)  # a client gives a request up after 30 seconds
        finally:
            over.set()
            process.kill()
    assert process.returncode == -signal.SIGINT
    assert errors.rstrip().endswith(b"KeyboardInterrupt")


@pytest.mark.frameworks
@pytest.mark.parametrize("server", ["s3"], indirect=True)
def test_globs_folders_and_wrong_keys_on_s3(store):
    for pattern in "part-*", "", "part-0?.tar":
        assert len(pf.Shards(f"s3://bucket/{pattern}", storage_options=store.options)) == 160
    assert len(pf.Parquet("s3://bucket", storage_options=store.options)) == 160
    with pytest.raises(PermissionError, match="part-00.tar"):
        store.dataset("tar", storage_options={**store.options, "secret": "wrong"})


def test_servers_that_cannot_serve_a_dataset(bucket, monkeypatch):
    monkeypatch.setattr(remote, "RETRY_DELAYS", (0.01,))
    monkeypatch.setattr(clients, "_SILENCE_SECONDS", 0.05)
    with socket.create_server((servers.HOST, 0)) as silent:
        url = f"http://{servers.HOST}:{silent.getsockname()[1]}/a.tar?signature=hidden"
        with pytest.raises(ConnectionError, match="a.tar: gave up after 2 tries") as raised:
            pf.Shards(url)
        assert "hidden" not in str(raised.value)
    monkeypatch.undo()
    with servers.http_server(bucket, ranges=False) as plain, pytest.raises(ConnectionError, match="range requests"):
        pf.Shards(f"http://{servers.HOST}:{plain.port}/part-00.tar")
