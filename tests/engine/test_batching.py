import io
import itertools
import tarfile
import threading
import time

import numpy as np
import pytest
from PIL import Image

import pixfeed as pf
from tests.support import encode, textured

PIPE = pf.Pipeline([pf.Resize((12, 16)), pf.Normalize()])
SOURCES = [encode(textured(20 + i, 60 - i), ["PNG", "JPEG"][i % 2]) for i in range(21)]
EXPECTED = np.stack([PIPE(source) for source in SOURCES])


def workers():
    return [thread for thread in threading.enumerate() if thread.name == "pixfeed-worker"]


@pytest.mark.parametrize("threads", [None, 1, 2, 7, 64])
def test_batch_keeps_order_and_leaves_no_thread(threads):
    np.testing.assert_array_equal(PIPE.batch(iter(SOURCES), threads=threads), EXPECTED)
    assert not workers()


def test_batch_fills_out_and_reports_geometry():
    out = np.zeros_like(EXPECTED)
    result, geometries = PIPE.batch(SOURCES, out=out, return_geometry=True)
    assert result is out
    np.testing.assert_array_equal(out, EXPECTED)
    assert [each.source_size for each in geometries] == [(20 + i, 60 - i) for i in range(21)]
    with pytest.raises(ValueError, match=r"out must have shape \(21, 3, 12, 16\)"):
        PIPE.batch(SOURCES, out=out[1:])


def test_no_sources_give_an_empty_batch_and_one_source_is_not_a_list():
    assert PIPE.batch([]).shape == (0, 3, 12, 16)
    for one in "photo.jpg", SOURCES[0], textured(9, 9):
        with pytest.raises(TypeError, match="list of sources"):
            PIPE.batch(one)


@pytest.mark.parametrize("threads", [1, 4])
def test_unequal_shapes_name_both_files(tmp_path, threads):
    paths = [tmp_path / f"{name}.png" for name in "abcde"]
    for path, width in zip(paths, [30, 30, 31, 30, 32], strict=True):
        path.write_bytes(encode(textured(20, width)))
    with pytest.raises(ValueError, match=r"a\.png.*\(3, 20, 30\).*c\.png.*\(3, 20, 31\)"):
        pf.Pipeline([]).batch(paths, threads=threads)


@pytest.mark.parametrize("threads", [1, 4])
def test_the_first_bad_file_in_order_is_the_one_named(threads):
    with pytest.raises(pf.DecodeError, match="first-missing"):
        PIPE.batch([*SOURCES, "first-missing.jpg", "second-missing.jpg", *SOURCES], threads=threads)
    assert not workers()


@pytest.mark.parametrize("threads", [1, 3])
def test_stream_skips_bad_inputs_and_tells_which_row_is_which(threads):
    bad = {0: b"", 5: SOURCES[5][:-200], 8: "missing.jpg", 9: b"<html>", 10: b"", 11: b""}
    sources = (bad.get(i, source) for i, source in enumerate(SOURCES))
    batches = list(PIPE.stream(sources, batch_size=4, on_error="skip", threads=threads))
    good = [i for i in range(21) if i not in bad]
    assert np.concatenate([batch.indices for batch in batches]).tolist() == good
    np.testing.assert_array_equal(np.concatenate([batch.images for batch in batches]), EXPECTED[good])
    errors = dict(pair for batch in batches for pair in batch.errors)
    assert list(errors) == list(bad)
    assert "missing.jpg" in str(errors[8])


def test_a_damaged_file_of_another_size_does_not_spoil_its_batch():
    sources = [encode(textured(64, 64), "JPEG")[:-300], *[textured(5, 6)] * 2]
    (batch,) = pf.Pipeline([]).stream(sources, batch_size=3, on_error="skip", threads=1)
    assert batch.images.shape == (2, 3, 5, 6)


def test_stream_is_lazy_bounded_and_ends_its_threads():
    taken = itertools.count()
    stream = PIPE.stream((SOURCES[next(taken) % 21] for _ in itertools.count()), batch_size=4, threads=2)
    assert repr(taken) == "count(0)"
    first = next(stream)
    for _ in range(9):
        next(stream)
    assert next(taken) <= 4 * 13
    np.testing.assert_array_equal(first.images, EXPECTED[:4])
    del stream
    assert not workers()


def test_errors_reach_the_caller_after_the_good_batches():
    def failing():
        yield from SOURCES[:4]
        raise KeyError("from the iterable")

    for sources, kind in (failing(), KeyError), ([*SOURCES[:4], b""], pf.DecodeError), ([*SOURCES[:4], 7], TypeError):
        stream = PIPE.stream(sources, batch_size=2)
        assert [next(stream).indices.tolist() for _ in range(2)] == [[0, 1], [2, 3]]
        with pytest.raises(kind):
            next(stream)
        assert not workers()


@pytest.mark.parametrize(
    "options", [{"batch_size": 0}, {"batch_size": 1, "threads": 0}, {"batch_size": 1, "on_error": "ignore"}]
)
def test_stream_checks_its_arguments_at_once(options):
    with pytest.raises(ValueError, match=list(options)[-1]):
        PIPE.stream(SOURCES, **options)


@pytest.fixture
def archive(tmp_path):
    with tarfile.open(tmp_path / "shard.tar", "w") as shard:
        for index, data in enumerate(SOURCES * 8):
            member = tarfile.TarInfo(f"{index}.jpg")
            member.size = len(data)
            shard.addfile(member, io.BytesIO(data))
    return tmp_path / "shard.tar"


@pytest.mark.parametrize("mode", ["r", "r|"])
@pytest.mark.parametrize("wrap", [lambda file: file, Image.open])
def test_a_stream_of_tar_members(archive, mode, wrap):
    with tarfile.open(archive, mode) as shard:
        batches = list(PIPE.stream((wrap(shard.extractfile(each)) for each in shard), batch_size=5, threads=4))
    np.testing.assert_array_equal(np.concatenate([batch.images for batch in batches]), np.concatenate([EXPECTED] * 8))


@pytest.mark.parametrize("wrap", [lambda file: file, Image.open])
def test_a_list_of_tar_members(archive, wrap):
    class Yielding(io.FileIO):
        def seek(self, *arguments):
            position = super().seek(*arguments)
            time.sleep(1e-4)  # lets another thread in between the seek and the read
            return position

    with Yielding(archive) as file, tarfile.open(fileobj=file) as shard:
        members = [wrap(shard.extractfile(each)) for each in shard.getmembers()[:21]]
        np.testing.assert_array_equal(PIPE.batch(members, threads=4), EXPECTED)


def test_files_that_their_generator_closes():
    def files():
        for data in [*SOURCES, b"broken"]:
            with io.BytesIO(data) as file:
                yield file

    (batch,) = PIPE.stream(files(), batch_size=30, on_error="skip")
    np.testing.assert_array_equal(batch.images, EXPECTED)
    assert [index for index, _ in batch.errors] == [21]
    np.testing.assert_array_equal(PIPE.batch(itertools.islice(files(), 21)), EXPECTED)


def test_a_file_object_that_fails_while_drawn_is_skipped_in_its_place():
    class Failing:
        def read(self, size):
            raise OSError(13, "Permission denied")

    (batch,) = PIPE.stream([SOURCES[0], Failing(), SOURCES[2]], batch_size=3, on_error="skip")
    assert batch.indices.tolist() == [0, 2]
    assert [(index, str(error)) for index, error in batch.errors] == [(1, "item 1 (<Failing>): Permission denied")]


def test_errors_say_which_nameless_item_failed():
    with pytest.raises(pf.DecodeError, match=r"item 2 \(<bytes>\): not an image"):
        PIPE.batch([*SOURCES[:2], b"broken"])
    with pytest.raises(TypeError, match="NoneType") as caught:
        PIPE.batch([SOURCES[0], None])
    assert caught.value.__notes__ == ["in item 1"]
