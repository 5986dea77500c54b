import contextlib
import dataclasses
import gzip
import hashlib
import http.server
import struct
import threading
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pixfeed as pf
from pixfeed.datasets.mnist import download, mnist
from pixfeed.datasets.mnist.idx import read_idx

IMAGES = np.random.default_rng(0).integers(0, 256, (12, 28, 28), np.uint8)
LABELS = np.arange(12, dtype=np.uint8) % 10
IMAGES_NAME, LABELS_NAME = "train-images-idx3-ubyte", "train-labels-idx1-ubyte"


def idx(array):
    return struct.pack(f">{array.ndim + 1}I", 0x800 + array.ndim, *array.shape) + array.tobytes()


def write(root, pattern="train-{}-idx{}-ubyte", pack=bytes, images=IMAGES):
    for content, array in {"images": images, "labels": LABELS}.items():
        path = root / pattern.format(content, array.ndim)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(pack(idx(array)))


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize(
    "pattern",
    [
        "train-{}-idx{}-ubyte",
        "train-{}-idx{}-ubyte.gz",
        "train-{}.idx{}-ubyte",
        "train_{}_idx{}_ubyte",
        "MNIST/raw/train-{}-idx{}-ubyte.gz",
        "train-{0}-idx{1}-ubyte/train-{0}.idx{1}-ubyte",
    ],
)
def test_usual_spellings_are_read_by_content(tmp_path, pattern, pack):
    write(tmp_path, pattern, pack)
    dataset = pf.MNIST(tmp_path)
    np.testing.assert_array_equal(dataset.images, IMAGES, strict=True)
    np.testing.assert_array_equal(dataset.labels, LABELS.astype(np.int64), strict=True)


def test_splits_and_editions_are_kept_apart(tmp_path):
    write(tmp_path, "FashionMNIST/raw/t10k-{}-idx{}-ubyte", images=255 - IMAGES)
    with pytest.raises(FileNotFoundError, match="t10k-images-idx3-ubyte.*download=True.*fashion=True"):
        pf.MNIST(tmp_path, split="test")
    write(tmp_path, "MNIST/raw/t10k-{}-idx{}-ubyte")
    fashion = pf.MNIST(tmp_path, split="test", fashion=True)
    assert np.array_equal(fashion.images, 255 - IMAGES)
    assert fashion.classes[9] == "Ankle boot"
    assert np.array_equal(pf.MNIST(tmp_path, split="test").images, IMAGES)
    with pytest.raises(FileNotFoundError, match=IMAGES_NAME):
        pf.MNIST(tmp_path)


def test_samples_batches_and_the_flat_form(tmp_path):
    write(tmp_path)
    dataset = pf.MNIST(tmp_path)
    image, label = dataset[-1]
    assert np.array_equal(image, IMAGES[11])
    assert (label, type(label)) == (1, int)
    for rows in [3, 0, 3], slice(2, 9, 3), np.array([-1]), []:
        images, labels = dataset[rows]
        assert np.array_equal(images, IMAGES[rows])
        assert np.array_equal(labels, LABELS[rows])
        assert not np.shares_memory(images, dataset.images)
    flat = IMAGES.reshape(12, 784).astype(np.float32) / 255
    np.testing.assert_array_equal(dataset.flat(), flat, strict=True)
    np.testing.assert_array_equal(dataset.flat([5, 2]), flat[[5, 2]], strict=True)
    with pytest.raises(IndexError):
        dataset[[12]]
    with pytest.raises(TypeError, match="indices must be integers"):
        dataset[[0.5]]


def test_the_real_test_digits(corpus):
    dataset = pf.MNIST(corpus / "mnist", split="test")
    assert dataset.images.shape == (10000, 28, 28)
    assert dataset.labels[:10].tolist() == [7, 2, 1, 0, 4, 1, 4, 9, 5, 9]
    for content, count in ("images", 3), ("labels", 1):
        data = (corpus / f"mnist/t10k-{content}-idx{count}-ubyte.gz").read_bytes()
        assert hashlib.md5(data).hexdigest() == mnist._DIGITS.checksums["test", content]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "cut short"),
        (idx(IMAGES)[:10], "cut short"),
        (idx(IMAGES)[:-1], "cut short.*12 x 28 x 28.*9407"),
        (idx(IMAGES) + b"\0", "holds more"),
        (idx(LABELS), "magic number 0x00000801.*0x00000803"),
        (b"<!DOCTYPE html><html></html>", "magic number"),
        (idx(IMAGES[:11]), "12 labels.*11 images"),
        (idx(IMAGES[:, :0]), "empty images"),
        (gzip.compress(idx(IMAGES))[:-20], "cut short"),
        (gzip.compress(idx(IMAGES))[:-8] + bytes(8), "damaged gzip"),
        (struct.pack(">4I", 0x803, 0, 2**32 - 1, 2**32 - 1), "limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, data, cause):
    write(tmp_path)
    (tmp_path / IMAGES_NAME).write_bytes(data)
    with pytest.raises(pf.DecodeError, match=cause) as caught:
        pf.MNIST(tmp_path)
    assert IMAGES_NAME in str(caught.value)


@pytest.mark.parametrize(
    "data",
    [struct.pack(">4I", 0x803, 5_000_000, 28, 28) + bytes(784), idx(IMAGES) + bytes(20_000_000)],
    ids=["the header promises more", "the data holds more"],
)
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_memory_follows_the_lesser_of_header_and_data(tmp_path, data, pack):
    (tmp_path / "images").write_bytes(pack(data))
    tracemalloc.start()
    with pytest.raises(pf.DecodeError):
        read_idx(str(tmp_path / "images"), 3)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 4_000_000


@given(where=st.integers(0, 40), value=st.integers(0, 255), zipped=st.booleans())
def test_a_changed_byte_is_read_or_refused(tmp_path_factory, where, value, zipped):
    data = bytearray(gzip.compress(idx(IMAGES), mtime=0) if zipped else idx(IMAGES))
    data[where] = value
    path = tmp_path_factory.getbasetemp() / "changed"
    path.write_bytes(data)
    with contextlib.suppress(pf.DecodeError):
        assert read_idx(str(path), 3).shape == IMAGES.shape


FILES = {f"{IMAGES_NAME}.gz": gzip.compress(idx(IMAGES)), f"{LABELS_NAME}.gz": gzip.compress(idx(LABELS))}


@pytest.fixture
def server(monkeypatch):
    """Mirrors on loopback. The first part of an address says how that mirror behaves."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            _, kind, name = self.path.split("/")
            server.requests.append(kind)
            data = {"wrong": b"not the file", "huge": bytes(200_000)}.get(kind, FILES[name])
            self.send_response(404 if kind == "missing" else 200)
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            with contextlib.suppress(ConnectionError):
                self.wfile.write(data[:20] if kind == "cut" else data)

        def log_message(self, *arguments):
            pass

    server = http.server.HTTPServer(("127.0.0.1", 0), Handler)
    server.requests = []
    server.mirrors = lambda *kinds: [f"http://127.0.0.1:{server.server_port}/{kind}" for kind in kinds]
    checksums = {("train", name.split("-")[1]): hashlib.md5(data).hexdigest() for name, data in FILES.items()}
    for name in "_DIGITS", "_FASHION":
        edition = dataclasses.replace(getattr(mnist, name), mirrors=server.mirrors("good"), checksums=checksums)
        monkeypatch.setattr(mnist, name, edition)
    monkeypatch.setattr(download, "MAX_BYTES", 100_000)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    threading.Thread(target=server.serve_forever, args=(0.01,)).start()
    yield server
    server.shutdown()
    server.server_close()


@pytest.mark.parametrize(("fashion", "folder"), [(False, "MNIST/raw"), (True, "FashionMNIST/raw")])
def test_download_fetches_each_missing_file_once(tmp_path, server, fashion, folder):
    for _ in range(2):
        assert np.array_equal(pf.MNIST(tmp_path / "new", download=True, fashion=fashion).images, IMAGES)
    assert {path.name: path.read_bytes() for path in (tmp_path / "new" / folder).iterdir()} == FILES
    (tmp_path / "new" / folder / f"{LABELS_NAME}.gz").unlink()
    pf.MNIST(tmp_path / "new", download=True, fashion=fashion)
    assert len(server.requests) == 3


def test_download_replaces_a_download_that_was_cut_short(tmp_path, server):
    write(tmp_path, "MNIST/raw/train-{}-idx{}-ubyte.gz", lambda data: gzip.compress(data)[:200])
    assert np.array_equal(pf.MNIST(tmp_path, download=True).images, IMAGES)
    assert len(server.requests) == 1


def test_download_moves_on_from_bad_mirrors(tmp_path, server):
    kinds = ["missing", "wrong", "cut", "huge", "good"]
    assert len(pf.MNIST(tmp_path, download=True, mirrors=server.mirrors(*kinds, "unused"))) == 12
    assert server.requests == kinds * 2


def test_a_failed_download_gives_each_fault_and_leaves_nothing(tmp_path, server):
    with pytest.raises(OSError, match="404.*wrong checksum.*longer than"):
        pf.MNIST(tmp_path, download=True, mirrors=server.mirrors("missing", "wrong", "huge"))
    assert not list(tmp_path.iterdir())


def test_nothing_is_fetched_unasked(tmp_path, server):
    with pytest.raises(FileNotFoundError):
        pf.MNIST(tmp_path)
    assert not server.requests
