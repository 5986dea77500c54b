"""Batches from one bucket each, and the sizes that they are formed from."""

import itertools
import json
import os
import pickle
import tarfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import pixfeed as pf
from pixfeed.loader.order import buckets
from tests.loader.support import contents, damage, labels_of
from tests.support import encode, textured

PIPE = pf.Pipeline([pf.Buckets([(8, 16), (12, 12), (16, 8)]), pf.RandomFlip()])


@pytest.fixture
def cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("PIXFEED_CACHE", str(folder := tmp_path_factory.mktemp("cache")))
    return folder


@pytest.fixture
def headers_read(monkeypatch):
    read = []
    monkeypatch.setattr(buckets, "info", lambda source, **options: read.append(source) or pf.info(source, **options))
    return read


@pytest.mark.parametrize("order", [{}, {"shuffle": True}], ids=str)
def test_every_sample_comes_once_as_it_would_alone(photos, order):
    loader, seen = pf.Loader(photos, PIPE, batch_size=4, **order), []
    batches = list(loader)
    for images, labels in batches:
        seen += zip(labels.tolist(), (image.tobytes() for image in images), strict=True)
    alone = pf.Loader(photos, PIPE, batch_sampler=[[index] for index in range(23)])
    assert sorted(seen) == [(labels[0], images.tobytes()) for images, labels in alone]
    assert len(batches) == len(loader) == 6
    assert len({images.shape[2:] for images, _ in batches}) == 2
    assert (labels_of(loader) != labels_of(batches)) == bool(order)


@pytest.mark.parametrize(("ranks", "batch_size"), [(2, 5), (3, 5), (4, 4), (5, 1)])
def test_ranks_stay_in_step(photos, ranks, batch_size):
    def run(**options):
        options |= {"batch_size": batch_size, "shuffle": True, "world_size": ranks}
        loaders = [pf.Loader(photos, PIPE, rank=rank, **options) for rank in range(ranks)]
        batches = list(map(list, loaders))
        assert list(map(len, batches)) == list(map(len, loaders))
        return set(map(len, batches)), sorted(labels_of(itertools.chain(*batches)))

    assert run(shard="exact")[1] == list(range(23))
    counts, labels = run(shard="pad")
    assert (len(counts), set(labels), len(labels)) == (1, set(range(23)), 25 if batch_size == 1 else 23)
    (count,), labels = run(shard="pad", drop_last=True)
    assert len(set(labels)) == len(labels) == count * ranks * batch_size


@pytest.mark.parametrize(
    "order",
    [
        {"shuffle": True},
        {"shuffle": True, "shard": "pad", "rank": 1, "world_size": 2},
        {"sampler": [k * 5 % 23 for k in range(30)]},
        {"sampler": pf.EndlessSampler(23)},
        {"shuffle": True, "repeats": 2},
    ],
    ids=str,
)
def test_a_resume_is_exact(photos, order):
    loader = pf.Loader(photos, PIPE, batch_size=4, **order)
    batches, states = zip(*[(batch, loader.state_dict()) for batch in itertools.islice(loader, 9)], strict=True)
    for done, state in enumerate(states, 1):
        resumed = pickle.loads(pickle.dumps(pf.Loader(photos, PIPE, batch_size=4, **order)))
        resumed.load_state_dict(json.loads(json.dumps(state)))
        assert contents(itertools.islice(resumed, 9 - done)) == contents(batches[done:])
    for pipe, batch_size in (PIPE, 3), (pf.Pipeline([pf.Resize((8, 8))]), 4):
        other = pf.Loader(photos, pipe, batch_size=batch_size, **order)
        other.load_state_dict(states[0])
        with pytest.raises(ValueError, match="buckets, image sizes or batch size"):
            next(iter(other))


def test_a_header_is_read_again_only_when_its_file_changes(photos, headers_read, cache):
    list(pf.Loader(photos, PIPE, batch_size=4))
    assert len(headers_read) == 23
    Path(photos[3][0]).write_bytes(encode(textured(50, 20)))
    shapes = {labels[0]: images.shape for images, labels in pf.Loader(photos, PIPE, batch_size=4)}
    assert (headers_read[23:], shapes[3]) == ([photos[3][0]], (1, 3, 16, 8))
    next(cache.rglob("*.npy")).write_bytes(b"damaged")
    assert sorted(labels_of(pf.Loader(photos, PIPE, batch_size=4))) == list(range(23))


def test_sizes_that_the_dataset_states_are_used(photos, headers_read):
    class Stated(list, pf.Dataset):
        def image_sizes(self):
            return np.array([(30 + index, 60 - index) for index in range(23)])

    assert sorted(labels_of(pf.Loader(Stated(photos), PIPE, batch_size=4))) == list(range(23))
    assert not headers_read


@pytest.mark.parametrize("orient", [True, False])
def test_sources_of_every_kind_and_turned_photos(tmp_path, orient):
    exif, wide = Image.Exif(), textured(20, 40)
    exif[274] = 6
    Image.fromarray(wide).save(turned := tmp_path / "turned.jpg", exif=exif)
    sources = [turned, turned.read_bytes(), wide, Image.fromarray(wide), {"bytes": encode(wide), "path": None}]
    for dataset in list(zip(sources, range(5), strict=True)), dict(enumerate(zip(sources, range(5), strict=True))):
        batches = [labels.tolist() for _, labels in pf.Loader(dataset, PIPE.replace(orient=orient), batch_size=8)]
        assert batches == ([[0, 1], [2, 3, 4]] if orient else [[0, 1, 2, 3, 4]])


def test_an_unreadable_header_is_a_bad_file_like_any_other(photos):
    Path(photos[2][0]).write_bytes(b"junk")
    os.remove(photos[20][0])
    with pytest.raises(pf.DecodeError, match="photo"):
        list(pf.Loader(photos, PIPE, batch_size=4))
    loader = pf.Loader(photos, PIPE, batch_size=4, on_error="skip")
    assert sorted(labels_of(loader)) == sorted(set(range(23)) - {2, 20})
    assert len(loader.skipped) == 2


def test_views_and_a_new_pipe_regroup_the_samples(photos):
    loader = pf.Loader(photos, pf.Pipeline([pf.Resize((8, 8))]), batch_size=23)
    loader.pipe = pf.Views([pf.Pipeline([pf.Resize((4, 4))]), PIPE])
    assert sorted(large.shape[2:] for (_, large), _ in loader) == [(8, 16), (12, 12)]


def test_aligned_pictures_fall_in_the_bucket_of_the_first(photos):
    pair = pf.Aligned(PIPE.steps, {"image": pf.Pipeline([]), "condition": pf.Pipeline([])})
    rows = [{"image": path, "condition": path, "label": label} for path, label in photos]
    for (both, labels), (alone, expected) in zip(
        *(pf.Loader(*each, batch_size=4) for each in ((rows, pair), (photos, PIPE))), strict=True
    ):
        assert labels.tolist() == expected.tolist()
        assert both["condition"].shape == both["image"].shape == alone.shape


@pytest.mark.parametrize("kind", ["Shards", "Parquet"])
def test_the_sizes_in_shards_and_parquet_files_are_read_once(photos, headers_read, tmp_path, kind):
    import pyarrow.parquet

    table = pyarrow.table({"image": [Path(path).read_bytes() for path, _ in photos], "label": list(range(23))})
    pyarrow.parquet.write_table(table, tmp_path / "Parquet.parquet", row_group_size=5)
    with tarfile.open(tmp_path / "Shards.tar", "w") as shard:
        for photo, label in photos:
            (tmp_path / "label").write_text(str(label))
            shard.add(photo, f"{label}.jpg"), shard.add(tmp_path / "label", f"{label}.cls")
    for _ in range(2):
        dataset = getattr(pf, kind)(next(tmp_path.glob(f"{kind}.[tp]a*")))
        assert contents(pf.Loader(dataset, PIPE, batch_size=4)) == contents(pf.Loader(photos, PIPE, batch_size=4))
    assert len(headers_read) == 2 * 23


def test_a_rare_bucket_does_not_keep_its_blocks_in_memory(tmp_path, monkeypatch):
    import pyarrow.parquet

    usual, rare = encode(textured(12, 12), "PNG"), encode(textured(8, 16), "PNG")
    table = pyarrow.table({"image": ([rare] + [usual] * 39) * 15, "label": list(range(600))})
    pyarrow.parquet.write_table(table, tmp_path / "rows.parquet", row_group_size=40)
    dataset = pf.Parquet(tmp_path / "rows.parquet", window_bytes=1000)
    loader, cache, seen = pf.Loader(dataset, PIPE, batch_size=16, threads=1), dataset.get_blocks().cache, []
    monkeypatch.setattr(cache, "loaded_item", None)  # no block is read twice
    for _, labels in loader:
        seen += labels.tolist()
        blocks = [each.result() for each in list(cache.passes[0].held.values())]
        assert sum(item is not None for block in blocks for item in block) <= 200
    assert sorted(seen) == list(range(600))


@pytest.mark.frameworks
def test_a_dataset_with_its_own_to_tensor_is_told_so():
    import torch

    with pytest.raises(ValueError, match="its own ToTensor"):
        list(pf.Loader([(torch.rand(3, 20, 30), 0)] * 3, PIPE, batch_size=2, on_error="skip"))


def test_a_batch_that_fails_whole_is_replaced_from_one_bucket(photos):
    damage(photos, *range(4, 8))
    loader = pf.Loader(photos, PIPE, batch_size=4, on_error="skip", shard=False, rank=0, world_size=2)
    assert labels_of(loader)[:8] == [0, 1, 2, 3, 0, 0, 0, 0]
