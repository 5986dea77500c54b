"""Datasets that can only be iterated."""

import gc
import itertools
import json
import tarfile
import weakref

import numpy as np
import pytest

import pixfeed as pf
from tests.loader.support import contents, damage, labels_of
from tests.support import textured


class Again:
    def __init__(self, items):
        self.items, self.reads = items, 0

    def __iter__(self):
        for item in self.items:
            self.reads += 1
            yield item


class Stateful(Again):
    """It forgets its place at the end, as many do."""

    place = 0

    def __iter__(self):
        while self.place < len(self.items):
            self.place, self.reads = self.place + 1, self.reads + 1
            yield self.items[self.place - 1]
        self.place = 0

    def state_dict(self):
        return {"place": self.place}

    def load_state_dict(self, state):
        self.place = state["place"]


def assert_resumes(make):
    loader = make()
    batches, states = zip(*[(batch, loader.state_dict()) for batch in loader], strict=True)
    following = contents(loader)
    for done, state in enumerate(states, 1):
        resumed = make()
        resumed.load_state_dict(json.loads(json.dumps(state)))
        assert contents(resumed) == contents(batches[done:])
        assert contents(resumed) == following


def test_a_stream_gives_the_batches_of_a_list(photos, augment):
    listed, streamed = (pf.Loader(dataset, augment, batch_size=4) for dataset in (photos, Again(photos)))
    assert [contents(streamed), contents(streamed)] == [contents(listed), contents(listed)]
    with pytest.raises(TypeError, match="dataset has none"):
        len(streamed)


def test_a_generator_of_rows_gives_one_pass(photos, plain):
    rows = ({"file": path, "class": label, "other": 0} for path, label in photos)
    loader = pf.Loader(rows, plain, batch_size=4, image="file", label="class", drop_last=True)
    assert labels_of(loader) == list(range(20))
    with pytest.raises(ValueError, match="used up"):
        list(loader)


@pytest.mark.parametrize("kind", [Again, Stateful])
@pytest.mark.parametrize("ranks", [{}, {"shard": "pad", "rank": 1, "world_size": 2}], ids=str)
@pytest.mark.parametrize("step", [pf.RandomResizedCrop(8), pf.Buckets([(8, 16), (8, 8)])], ids=str)
def test_it_resumes_from_every_batch(photos, kind, ranks, step):
    assert_resumes(lambda: pf.Loader(kind(photos), pf.Pipeline([step]), batch_size=5, **ranks))


def test_its_own_state_spares_reading_it_again(photos, plain):
    loader, resumed = (pf.Loader(Stateful(photos), plain, batch_size=4) for _ in range(2))
    list(itertools.islice(loader, 2))
    resumed.load_state_dict(loader.state_dict())
    assert (labels_of(resumed), resumed.dataset.reads) == (list(range(8, 23)), 15)


def test_a_stream_that_begins_otherwise_is_not_resumed(photos, plain):
    loader, resumed = (pf.Loader(Again(items), plain, batch_size=4) for items in (photos, photos[::-1]))
    next(iter(loader))
    resumed.load_state_dict(loader.state_dict())
    with pytest.raises(ValueError, match="stream's first items"):
        list(resumed)
    resumed.load_state_dict(loader.state_dict(), check_dataset=False)
    assert labels_of(resumed) == list(range(18, -1, -1))


@pytest.mark.parametrize("step", [pf.Resize((8, 8)), pf.Buckets([(8, 16), (8, 8)])], ids=str)
@pytest.mark.parametrize("lost", [slice(6, 7), slice(6, None)])
def test_a_stream_that_lost_later_items_is_not_resumed(photos, step, lost):
    items = list(photos)
    loader, resumed = (pf.Loader(Again(items), pf.Pipeline([step]), batch_size=4) for _ in range(2))
    list(itertools.islice(loader, 3))
    resumed.load_state_dict(json.loads(json.dumps(loader.state_dict())))
    del items[lost]
    with pytest.raises(ValueError, match="stream's first items"):
        next(iter(resumed))


def test_a_short_stream_of_bad_files_is_an_error(plain):
    with pytest.raises(pf.DecodeError, match=r"most files fail \(9 of 9"):
        list(pf.Loader(Again([(b"no image", 0)] * 9), plain, batch_size=4, on_error="skip"))


def test_ranks_share_a_stream_by_whole_batches_and_stay_in_step(photos, plain):
    def run(shard):
        options = {"batch_size": 4, "on_error": "skip", "shard": shard, "world_size": 2}
        return [labels_of(pf.Loader(Again(photos[:18]), plain, rank=rank, **options)) for rank in range(2)]

    assert run("exact") == [[0, 1, 2, 3, 8, 9, 10, 11, 16, 17], [4, 5, 6, 7, 12, 13, 14, 15]]
    damage(photos, 4, 5, 6, 7)
    assert run("pad") == [[0, 1, 2, 3, 8, 9, 10, 11, 16, 17, 16, 17], [0, 1, 2, 3, 12, 13, 14, 15, 16, 17, 16, 17]]


@pytest.mark.parametrize("ranks", [{}, {"shard": "exact", "rank": 1, "world_size": 2}], ids=str)
def test_items_are_let_go(plain, ranks):
    alive = weakref.WeakValueDictionary()
    endless = (alive.setdefault(index, textured(20, 20).copy()) for index in itertools.count())
    batches = iter(pf.Loader(endless, plain, batch_size=4, threads=1, **ranks))
    list(itertools.islice(batches, 30))
    gc.collect()
    assert len(alive) <= 28


@pytest.mark.parametrize("options", [{"shuffle": True}, {"sampler": [0]}, {"repeats": 2}], ids=str)
def test_a_stream_cannot_be_reordered(photos, plain, options):
    with pytest.raises(ValueError, match="shuffle the stream itself"):
        pf.Loader(iter(photos), plain, batch_size=2, **options)


@pytest.mark.frameworks
def test_a_hugging_face_stream(photos, augment, monkeypatch):
    import datasets
    from datasets.distributed import split_dataset_by_node

    paths, labels = zip(*photos, strict=True)
    rows = datasets.Dataset.from_dict({"image": paths, "label": labels}).cast_column("image", datasets.Image())
    monkeypatch.delattr("PIL.Image.open")  # the images must stay encoded

    def make(epoch=0, format=None):
        stream = rows.to_iterable_dataset(num_shards=4).with_format(format)
        stream.set_epoch(epoch)
        return pf.Loader(stream, augment, batch_size=4)

    for format in None, "torch":
        streamed, listed = make(format=format), pf.Loader(photos, augment, batch_size=4)
        assert [contents(streamed), contents(streamed)] == [contents(listed), contents(listed)]
    assert_resumes(make)
    untyped = datasets.Dataset.from_dict({"image": paths, "label": labels}).to_iterable_dataset(2).map(lambda row: row)
    assert_resumes(lambda: pf.Loader(untyped, augment, batch_size=8))
    loader, resumed = make(), make()
    loader.set_epoch(2)  # which shuffles its shards
    first = labels_of([next(batches := iter(loader))])
    resumed.load_state_dict(loader.state_dict())
    assert first + labels_of(resumed) == first + labels_of(batches) == labels_of(make(2)) != list(range(23))
    part = split_dataset_by_node(rows.to_iterable_dataset(num_shards=4), 0, 2)
    with pytest.raises(ValueError, match="shard=False"):
        pf.Loader(part, augment, batch_size=4, shard="pad", rank=0, world_size=2)


@pytest.mark.frameworks
def test_a_webdataset(photos, plain, tmp_path):
    import webdataset

    with tarfile.open(path := tmp_path / "shard.tar", "w") as shard:
        for photo, label in photos:
            (tmp_path / "label").write_text(str(label))
            shard.add(photo, f"{label}.jpg"), shard.add(tmp_path / "label", f"{label}.cls")
    stream = webdataset.WebDataset(str(path), shardshuffle=False).decode()
    expected = contents(pf.Loader(photos, plain, batch_size=4))
    assert contents(pf.Loader(stream, plain, batch_size=4)) == expected
    assert contents(pf.Loader(stream.to_tuple("jpg", "cls"), plain, batch_size=4)) == expected


def test_a_generator_may_reuse_its_row_and_its_array():
    def rows():
        row = {"image": np.zeros((4, 4, 3), np.uint8)}
        for number in range(6):
            row["image"][...] = row["label"] = number
            yield row

    batches = list(pf.Loader(rows(), pf.Pipeline([]), batch_size=3))
    assert [(images[:, 0, 0, 0].tolist(), labels.tolist()) for images, labels in batches] == [
        ([0, 1, 2], [0, 1, 2]),
        ([3, 4, 5], [3, 4, 5]),
    ]
