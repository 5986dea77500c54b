import pickle

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import pixfeed as pf
from pixfeed.datasets import parquet
from tests.datasets.archives import jpeg, samples, write_parquet
from tests.loader.support import contents, labels_of
from tests.support import textured, to_pillow


def written(path, columns, **options):
    pq.write_table(pa.table(columns), path, **options)
    return path


def test_rows_in_any_order(tmp_path, augment):
    items = write_parquet(tmp_path, [12, 1, 9])
    dataset = pickle.loads(pickle.dumps(pf.Parquet(tmp_path / "part-{00..02}.parquet")))
    assert list(dataset) == items
    assert [dataset[index] for index in (21, 0, -2, 12)] == [items[index] for index in (21, 0, -2, 12)]
    assert dataset.labels.tolist() == list(range(22))
    assert contents(pf.Loader(dataset, augment, batch_size=4)) == contents(pf.Loader(items, augment, batch_size=4))


@pytest.mark.parametrize("kind", [pa.binary(), pa.large_binary(), pa.dictionary(pa.int32(), pa.binary())], ids=str)
@pytest.mark.parametrize("options", [{}, {"compression": "zstd", "use_dictionary": False}])
def test_plain_columns(tmp_path, monkeypatch, kind, options):
    monkeypatch.setattr(parquet, "_BATCH_BYTES", 2000)
    images = pa.array([jpeg(number) for number in range(7)]).cast(kind)
    path = written(tmp_path / "a.parquet", {"y": range(7), "x": images, "tags": [["a", "b"]] * 7}, **options)
    assert list(pf.Parquet(path, image="x", label="y")) == samples(7)
    assert pf.Parquet(path, image="x", label=None)[6] == (jpeg(6), None)
    assert pf.Parquet(path, image="x", label=["y", "tags"])[3] == (jpeg(3), {"y": 3, "tags": ["a", "b"]})


def test_a_pass_holds_only_a_few_row_groups(tmp_path, monkeypatch, plain):
    monkeypatch.setattr(parquet, "_LEAST_WINDOW_BYTES", 0)
    write_parquet(tmp_path, [100], rows_per_group=20)
    dataset = pf.Parquet([tmp_path] * 12)
    held = [len(dataset._cache.passes[0].held) for _ in pf.Loader(dataset, plain, batch_size=4, shuffle=True)]
    assert 8 <= max(held) <= 16  # of 60: a window of eight, those at its edges, and those read ahead


def test_a_missing_or_wrong_column_names_the_file(tmp_path):
    write_parquet(tmp_path, [3])
    written(tmp_path / "part-01.parquet", {"image": [jpeg(0)], "class": [1]})
    with pytest.raises(ValueError, match="part-01.parquet: it has no column 'label'; label= .* 'class', None"):
        pf.Parquet(tmp_path)
    with pytest.raises(ValueError, match="part-00.parquet: column 'label' holds int64"):
        pf.Parquet(tmp_path, image="label")


def test_nulls_name_the_row_and_a_path_may_stand_for_bytes(tmp_path, plain):
    (tmp_path / "loose.jpg").write_bytes(jpeg(2))
    images = [{"bytes": jpeg(number), "path": "x.jpg"} for number in range(9)]
    images[1:3] = None, {"bytes": None, "path": "loose.jpg"}
    path = written(tmp_path / "a.parquet", {"image": images, "label": [*range(8), None]}, row_group_size=4)
    loader = pf.Loader(pf.Parquet(path), plain, batch_size=4, on_error="skip")
    assert labels_of(loader) == [0, 2, 3, 4, 5, 6, 7]
    assert [str(error) for error in loader.skipped] == [
        f"{path}, row 1: column 'image' is null",
        f"{path}, row 8: column 'label' is null",
    ]


def test_damaged_files(tmp_path):
    write_parquet(tmp_path, [10])
    path = tmp_path / "part-00.parquet"
    whole = path.read_bytes()
    path.write_bytes(whole[:4] + bytes(40) + whole[44:])
    assert pf.Parquet(path)[5] == (jpeg(5), 5)
    with pytest.raises(pf.DecodeError, match="part-00.parquet, row 2: row group 0 is damaged"):
        pf.Parquet(path)[2]
    for data in whole[:-20], b"", jpeg(0):
        path.write_bytes(data)
        with pytest.raises(pf.DecodeError, match="part-00.parquet: not a whole Parquet file"):
            pf.Parquet(path)


def test_damage_to_any_byte_of_the_footer_gives_rows_or_an_error_that_names_the_file(tmp_path):
    path = written(tmp_path / "a.parquet", {"image": [b"a", b"b"], "label": ["x", "y"]}, store_schema=False)
    whole, messages = path.read_bytes(), []
    for place in range(len(whole) - 8 - pq.read_metadata(path).serialized_size, len(whole)):
        path.write_bytes(whole[:place] + b"\0" + whole[place + 1 :])
        try:
            pf.Parquet(path)[1]
        except ValueError as error:
            messages.append(str(error))
    assert len(messages) > 50
    assert all("a.parquet" in message for message in messages)


@pytest.mark.frameworks
def test_reads_what_hugging_face_writes(tmp_path):
    import datasets

    pixels = [textured(9, 7, seed=number) for number in range(6)]
    features = datasets.Features({"image": datasets.Image(), "label": datasets.ClassLabel(names=["no", "yes"])})
    theirs = datasets.Dataset.from_dict({"image": list(map(to_pillow, pixels)), "label": [0, 1] * 3}, features)
    theirs.to_parquet(tmp_path / "train.parquet", batch_size=4)
    ours = pf.Parquet(tmp_path)
    assert (ours.classes, ours.labels.tolist()) == (["no", "yes"], [0, 1] * 3)
    assert all(np.array_equal(pf.read(data), image) for (data, _), image in zip(ours, pixels, strict=True))
    assert sorted(pf.split(theirs, 2, stratify=True)[1].targets) == [0, 1]
