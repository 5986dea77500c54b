import pickle

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import pixfeed as pf
from pixfeed.datasets.parquet import files, parquet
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
    monkeypatch.setattr(files, "_BATCH_BYTES", 2000)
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


@pytest.mark.parametrize("labels", [["x", "y"], [[1, 2], [3]]])
def test_damage_to_any_byte_of_the_footer_gives_rows_or_an_error_that_names_the_file(tmp_path, labels):
    path = written(tmp_path / "a.parquet", {"image": [b"a", b"b"], "label": labels}, store_schema=False)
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


def test_a_file_that_is_replaced_before_or_during_a_pass(tmp_path, plain):
    write_parquet(tmp_path, [200])
    dataset = pf.Parquet(tmp_path, window_bytes=0)
    batches = iter(pf.Loader(dataset, plain, batch_size=2, on_error="skip"))
    next(batches)
    written(tmp_path / "new", {"image": [jpeg(0)], "label": [1]}).replace(tmp_path / "part-00.parquet")
    for rest in batches, pf.Loader(dataset, plain, batch_size=2, on_error="skip"):
        with pytest.raises(ValueError, match="part-00.parquet: it was replaced"):
            list(rest)


def test_hive_partitions(tmp_path):
    rows = {"image": [jpeg(k) for k in range(3)], "label": [0, 1, 2], "place": ["a b", "a b", "c"]}
    pq.write_to_dataset(pa.table(rows), tmp_path, partition_cols=["label", "place"])
    assert list(pf.Parquet(tmp_path)) == samples(3)
    assert pf.Parquet(tmp_path, label="place").labels == rows["place"]


def test_a_path_may_start_from_the_current_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "p.jpg").write_bytes(jpeg(0))
    (tmp_path / "out").mkdir()
    images = [{"bytes": None, "path": "p.jpg"}, {"bytes": b"", "path": None}]
    assert pf.Parquet(written("out/a.parquet", {"image": images, "label": [0, 1]}))[0] == (str(tmp_path / "p.jpg"), 0)


def test_small_files_that_expand(tmp_path, monkeypatch):
    with pytest.raises(pf.LimitError, match="rows, past the limit"):
        pf.Parquet(written(tmp_path / "a.parquet", {"image": pa.nulls(2**20, pa.binary())}), label=None)
    one_list = pa.ListArray.from_arrays([0, 10**7], pa.nulls(10**7))
    with pytest.raises(pf.LimitError, match="its lists hold 10000000 values"):
        pf.Parquet(written(tmp_path / "a.parquet", {"image": [b""], "label": one_list}))
    monkeypatch.setattr(files, "FREE_BYTES", 2**20)
    repeated = pa.DictionaryArray.from_arrays(np.zeros(20_000, np.int32), [np.random.default_rng(0).bytes(200_000)])
    with pytest.raises(pf.LimitError, match="row 5: row group 0 expands"):
        pf.Parquet(written(tmp_path / "a.parquet", {"image": repeated}, store_schema=False), label=None)[5]


def test_several_images_and_stated_sizes(tmp_path):
    rows = {"a": [jpeg(0), jpeg(1)], "b": [jpeg(2), None], "label": [0, 1], "height": [24, 25], "width": [32, 31]}
    dataset = pf.Parquet(written(tmp_path / "a.parquet", rows), image=["a", "b"])
    assert dataset[0] == ({"a": jpeg(0), "b": jpeg(2)}, 0)
    assert dataset.image_sizes().tolist() == [[24, 32], [25, 31]]
    with pytest.raises(pf.DecodeError, match="row 1: column 'b' is null"):
        dataset[1]


def test_rows_sorted_by_class_are_mixed_or_refused(tmp_path, monkeypatch, plain):
    def classes_in_a_batch(**options):
        batches = pf.Loader(pf.Parquet(path, **options), plain, batch_size=64, shuffle=True)
        return np.mean([len(set(labels.tolist())) for _, labels in batches])

    monkeypatch.setattr(parquet, "_LEAST_WINDOW_BYTES", 0)
    rows = {"image": [jpeg(0)] * 1280, "label": np.arange(1280) // 32}
    path = written(tmp_path / "a.parquet", rows, row_group_size=32)
    assert classes_in_a_batch(check_mixing=False) < 15 < 29 < classes_in_a_batch()
    with pytest.raises(ValueError, match=r"sorted by class.*window_bytes=(\d+)") as raised:
        classes_in_a_batch(window_bytes=1)
    assert classes_in_a_batch(window_bytes=int(str(raised.value).split("window_bytes=")[1].split(",")[0])) > 29
    assert len(list(pf.Loader(pf.Parquet(path, window_bytes=1), plain, batch_size=640))) == 2
    for window in 1, None:
        datasets = (pf.Parquet(path, window_bytes=window, check_mixing=check) for check in (False, True))
        begun, resumed = (pf.Loader(dataset, plain, batch_size=640, shuffle=True) for dataset in datasets)
        next(batches := iter(begun))
        resumed.load_state_dict(begun.state_dict())
        assert labels_of(resumed) == labels_of(batches)
