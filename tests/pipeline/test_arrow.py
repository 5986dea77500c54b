"""Arrow columns in and out. The same files in a list are the oracle."""

import pickle
import tracemalloc

import numpy as np
import pyarrow as pa
import pytest

import pixfeed as pf
from pixfeed.io.sources.arrow import ArrowColumn
from tests.support import encode, textured

PIPE = pf.Pipeline([pf.RandomResizedCrop(16), pf.Normalize()])
FILES = [encode(textured(30 + row, 41, seed=row), kind) for row, kind in enumerate(["JPEG", "PNG", "WEBP", "GIF"] * 3)]
ROWS = [*FILES[:2], None, *FILES[2:6], b"", FILES[0][:700], b"short", None, *FILES[6:]]
KINDS = [pa.binary(), pa.large_binary(), pa.binary_view()]


def as_structs(values, kind):
    paths = pa.array([f"{row}.jpg" if value else None for row, value in enumerate(values)])
    # A null struct may hide a sound file.
    files = pa.array([FILES[0] if value is None else value for value in values], kind)
    return pa.StructArray.from_arrays([paths, files], ["path", "bytes"], mask=pa.array([v is None for v in values]))


@pytest.mark.parametrize("kind", KINDS, ids=str)
@pytest.mark.parametrize("make", [pa.array, as_structs])
@pytest.mark.parametrize("cuts", [None, [0, 3, 3, 9, 17]])
@pytest.mark.parametrize("start", [0, 1, 10])
def test_every_layout_gives_what_a_list_does(kind, make, cuts, start):
    column = make(ROWS, kind)
    if cuts:
        column = pa.chunked_array([column[low:high] for low, high in zip(cuts, cuts[1:], strict=False)])  # noqa: RUF007
    expected = PIPE.batch(ROWS[start:], seed=3, on_error="fill")
    assert expected.ok.tolist() == [row in FILES for row in ROWS[start:]]
    assert not expected.images[~expected.ok].any()

    whole = PIPE.batch(column[start:], seed=3, on_error="fill", threads=2)
    np.testing.assert_array_equal(whole.images, expected.images)
    assert [(row, error.index) for row, error in whole.errors] == [(row, row) for row, _ in expected.errors]
    parts = list(PIPE.stream(column[start:], batch_size=4, seed=3, on_error="skip"))
    np.testing.assert_array_equal(np.concatenate([part.images for part in parts]), expected.images[expected.ok])
    assert np.concatenate([part.indices for part in parts]).tolist() == np.flatnonzero(expected.ok).tolist()


@pytest.mark.parametrize("kind", KINDS, ids=str)
def test_files_are_read_where_they_lie(kind, monkeypatch):
    column = as_structs([encode(textured(300, 400))] * 20, kind)
    monkeypatch.setattr(ArrowColumn, "__getitem__", None)
    tracemalloc.start()
    PIPE.batch(column)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(column[0]["bytes"].as_py())


def test_a_stream_keeps_its_column_alive():
    stream = PIPE.stream(pa.array(FILES * 9), batch_size=5, seed=0)
    np.testing.assert_array_equal(np.concatenate([each.images for each in stream]), PIPE.batch(FILES * 9, seed=0))


def test_paths_and_named_pictures(tmp_path):
    (path := tmp_path / "a.jpg").write_bytes(FILES[0])
    expected = PIPE.batch(FILES[:2], seed=0)
    structs = pa.array([{"bytes": None, "path": str(path)}, {"bytes": FILES[1], "path": None}, {}])
    found = PIPE.batch(structs, seed=0, on_error="fill")
    assert (found.ok.tolist(), "null" in found.errors[0][1].cause) == ([True, True, False], True)
    np.testing.assert_array_equal(found.images[:2], expected)
    np.testing.assert_array_equal(next(PIPE.map(pa.array([str(path)]), seed=0)), expected[0])

    views, rows = pf.Views({"left": PIPE, "right": PIPE}), [{"left": FILES[0], "right": FILES[1]}, None]
    found = views.batch(pa.array(rows), seed=0, on_error="fill", to="arrow")
    assert found.ok.tolist() == [True, False]
    np.testing.assert_array_equal(found.images["right"].to_numpy_ndarray()[:1], views.batch(rows[:1], seed=0)["right"])


def test_errors_name_the_row():
    with pytest.raises(pf.DecodeError, match="item 2 .*null") as caught:
        PIPE.batch(pa.array(ROWS))
    assert pickle.loads(pickle.dumps(caught.value)).index == 2
    with pytest.raises(pf.DecodeError, match=r"^1\.jpg"):
        PIPE.batch(as_structs([FILES[0], b"no picture at all"], pa.binary()))
    with pytest.raises(TypeError, match="NoneType"):
        PIPE.batch([None], on_error="skip")
    with pytest.raises(TypeError, match="got int"):
        PIPE.batch(pa.array([1]), on_error="fill")
    offsets = pa.py_buffer(np.array([0, 900, 50], np.int32))
    with pytest.raises(ValueError, match="outside its buffer"):
        PIPE.batch(pa.Array.from_buffers(pa.binary(), 2, [None, offsets, pa.py_buffer(bytes(50))]))


@pytest.mark.parametrize("buffer", [1, -1, 1 << 28])
def test_a_view_of_a_buffer_that_its_chunk_lacks(buffer):
    sound, damaged = (pa.array([FILES[0] + bytes(99)], pa.binary_view()) for _ in range(2))
    np.frombuffer(damaged.buffers()[1], np.int32, 4)[2] = buffer
    with pytest.raises(ValueError, match="outside its buffer"):
        PIPE.batch(pa.chunked_array([sound, damaged, sound]), on_error="fill")


@pytest.mark.parametrize("dtype", ["uint8", "float16", "float32"])
def test_a_tensor_column(dtype):
    pipe = pf.Pipeline([pf.Resize((5, 7))], dtype=dtype)
    expected, out = pipe.batch(FILES), np.empty((len(FILES), 3, 5, 7), dtype)
    column = pipe.batch(pa.array(FILES), to="arrow", out=out)
    column.validate(full=True)
    assert np.shares_memory(column.to_numpy_ndarray(), out)
    np.testing.assert_array_equal(column.to_numpy_ndarray(), expected, strict=True)
    assert next(pipe.stream(FILES, batch_size=99, to="arrow")).images.equals(column)
    for rows in [], [None]:
        empty = pipe.batch(pa.array(rows, pa.binary()), on_error="fill", to="arrow").images
        assert (empty.type, len(empty)) == (column.type, len(rows))


def test_what_is_no_tensor_column():
    with pytest.raises(ValueError, match="only for batch and stream"):
        PIPE(FILES[0], to="arrow")
    with pytest.raises(ValueError, match="bfloat16"):
        pf.Pipeline([], dtype="bfloat16").batch(FILES[:1], to="arrow")
