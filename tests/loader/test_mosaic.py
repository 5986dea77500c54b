"""The loader draws a mosaic's other samples."""

import collections
import itertools

import numpy as np
import pytest

import pixfeed as pf
from examples.train_yolo import paint_dataset
from tests.datasets.archives import write_parquet

GRID = pf.Pipeline([pf.Mosaic(16, grid=True)])
YOLO = pf.Pipeline([pf.Mosaic(16, p=0.8), pf.YOLOAffine(16), pf.DetectionMixUp(p=0.3), pf.RandomHSV(), pf.Normalize()])


@pytest.fixture
def dataset(tmp_path):
    """Picture i is about 8 i bright, and holds one object of class i."""
    noise = np.random.default_rng(0).integers(0, 4, (32, 32, 3), np.uint8)
    for number in range(24):
        pf.write(tmp_path / f"{number}.jpg", noise + 8 * number)
    return [(str(tmp_path / f"{i}.jpg"), pf.Target(boxes=[(4, 8, 28, 24)], labels=[i])) for i in range(24)]


def rows(batches):
    return [
        (image.tobytes(), target.boxes.tobytes()) for batch in batches for image, target in zip(*batch, strict=True)
    ]


def parts(loader):
    """Each sample's four indices, once its pictures are seen to be those of its objects."""
    found = []
    for images, targets in loader:
        for image, target in zip(images, targets, strict=True):
            assert np.array_equal(image.reshape(3, 2, 16, 2, 16).mean((0, 2, 4)).ravel() // 8, target.labels)
            found.append(target.labels.tolist())
    return found


def test_results_depend_on_the_key_alone(dataset):
    first = pf.Loader(dataset, YOLO, batch_size=4, shuffle=True, threads=1)
    head, state = rows(itertools.islice(first, 2)), first.state_dict()
    whole = rows(pf.Loader(dataset, YOLO, batch_size=7, shuffle=True, threads=3, cache_bytes=1 << 20))
    resumed = pf.Loader(dataset, YOLO, batch_size=5, shuffle=True, threads=2)
    resumed.load_state_dict(state)
    assert head + rows(resumed) == whole
    assert not set(whole) & set(rows(resumed))


def test_partners_are_others_from_the_whole_dataset(dataset):
    loader = pf.Loader(dataset, GRID, batch_size=2)
    found = [each for _ in range(20) for each in parts(loader)]
    counts = collections.Counter(index for each in found for index in each[1:])
    assert [each[0] for each in found] == [*range(24)] * 20
    assert {len(set(each)) for each in found} == {4}
    assert len(counts) == 24
    assert min(counts.values()) > 35
    assert max(counts.values()) < 90
    assert parts(pf.Loader(dataset[:1], GRID, batch_size=2)) == [[0] * 4]


@pytest.mark.parametrize("kind", [list, set, iter])
def test_samples_that_a_sampler_leaves_out_never_come_in(dataset, kind):
    found = parts(pf.Loader(dataset, GRID, batch_size=6, sampler=kind(range(0, 24, 2))))
    assert set(itertools.chain(*found)) == set(range(0, 24, 2))
    assert {len(set(each)) for each in found} == {4}


def test_a_stream_takes_them_from_the_batch(dataset):
    found = parts(pf.Loader(iter(dataset), GRID, batch_size=8))
    assert [{index // 8 for index in each} for each in found] == [{index // 8} for index in range(24)]


def test_no_block_is_read_twice_for_them(tmp_path):
    write_parquet(tmp_path, [300])
    dataset, loads = pf.Parquet(tmp_path, window_bytes=1), []
    loader = pf.Loader(dataset, pf.Pipeline([pf.Mosaic(8)]), batch_size=4, shuffle=True, threads=2)
    cache = dataset.get_blocks().cache
    cache.load = lambda number, load=cache.load: loads.append(number) or load(number)
    whole = [images for images, _ in loader]
    assert sorted(loads) == list(range(60))
    loader.load_state_dict(loader.state_dict() | {"epoch": 0, "position": 200})
    assert np.array_equal([images for images, _ in loader], whole[50:])


@pytest.mark.parametrize("cache_bytes", [0, 1 << 20])
@pytest.mark.parametrize("damage", [lambda data: b"text", lambda data: data[:-20]])
def test_a_bad_partner_is_replaced_or_named(dataset, damage, cache_bytes):
    before = parts(pf.Loader(dataset, GRID, batch_size=4))
    with open(dataset[23][0], "r+b") as file:
        data = damage(file.read())
        file.seek(0), file.truncate(), file.write(data)
    loader = pf.Loader(dataset, GRID, batch_size=4, on_error="skip", cache_bytes=cache_bytes, threads=2)
    before, after = np.array(before[:23]), np.array(parts(loader))
    assert (before == 23).any()
    assert np.array_equal(before != after, before == 23)
    assert [error.name for error in loader.skipped] == [dataset[23][0]]
    with pytest.raises(pf.DecodeError, match=r"23\.jpg"):
        list(itertools.islice(pf.Loader(dataset, GRID, batch_size=1, cache_bytes=cache_bytes), 23))


def test_a_partner_with_a_bad_class_map_is_replaced(dataset):
    maps = [np.full((32, 32), number) for number in range(23)] + [b"text"]
    dataset = [
        (path, pf.Target(labels=target.labels, class_map=ids))
        for (path, target), ids in zip(dataset, maps, strict=True)
    ]
    found = parts(pf.Loader(dataset, GRID.replace(mask_fill=255), batch_size=4, on_error="skip"))
    assert len(found) == 23
    assert np.max(found) == 22


def test_another_pipeline_closes_the_mosaic(dataset):
    loader = pf.Loader(dataset, pf.Pipeline.preset("yolo-train", size=32), batch_size=24)
    assert max(map(len, next(iter(loader))[1])) > 2
    loader.pipe = loader.pipe.replace(steps=[pf.Mosaic(32, p=0), *loader.pipe.steps[1:]])
    assert [target.labels.tolist() for target in next(iter(loader))[1]] == [[index] for index in range(24)]


def test_collate_yolo(dataset):
    crowded = pf.Target(boxes=[(0, 0, 8, 8), (0, 0, 16, 8)], labels=[7, 9], fields={"iscrowd": [1, 0]})
    items = [dataset[3], (dataset[0][0], pf.Target()), (dataset[0][0], crowded)]
    ((_, labels),) = pf.Loader(items, pf.Pipeline([pf.Resize((10, 40))]), batch_size=3, collate="yolo")
    expected = {"cls": [[3], [9]], "bboxes": [[0.5, 0.5, 0.75, 0.5], [0.25, 0.125, 0.5, 0.25]], "batch_idx": [0, 2]}
    assert {key: each.tolist() for key, each in labels.items()} == expected
    assert labels["cls"].dtype == np.float32
    with pytest.raises(ValueError, match=r"needs a Target with boxes and labels, but .*0\.jpg"):
        next(iter(pf.Loader([(dataset[0][0], 1)], pf.Pipeline([]), batch_size=1, collate="yolo")))


def test_collate_yolo_keeps_masks_and_keypoints():
    image, mask = np.zeros((10, 20, 3), np.uint8), np.zeros((1, 10, 20), bool)
    mask[0, 2:8, 5:15] = True
    posed = pf.Target(boxes=[(5, 2, 15, 8)], labels=[1], masks=mask, points=[[(5, 5, 2), (9, 9, 0)]])
    items = [(image, pf.Target()), (image, posed), (image, pf.Target(boxes=posed.boxes, labels=[1]))]
    ((_, labels),) = pf.Loader(items[:2], pf.Pipeline([pf.Resize((20, 40))]), batch_size=2, collate="yolo")
    assert labels["keypoints"].tolist() == [[[0.25, 0.5, 2], [0, 0, 0]]]
    assert np.array_equal(labels["masks"], mask.repeat(2, 1).repeat(2, 2))
    with pytest.raises(ValueError, match=r"must have the same arrays, but dataset\[1\]"):
        list(pf.Loader(items, pf.Pipeline([]), batch_size=3, collate="yolo"))


@pytest.mark.frameworks
@pytest.mark.parametrize("kind", ["RandomSampler", "SequentialSampler"])
def test_a_torch_sampler_over_the_first_samples_brings_in_no_others(dataset, kind):
    import torch

    found = parts(pf.Loader(dataset, GRID, batch_size=6, sampler=getattr(torch.utils.data, kind)(range(12))))
    assert np.max(found) == 11


def test_what_a_trainer_asks_of_the_loader(tmp_path):
    dataset = pf.YOLO(paint_dataset(tmp_path, [np.zeros((64, 96, 3), np.uint8)] * 11))
    ((_, plain),) = pf.Loader(dataset, pf.Pipeline([]), batch_size=11, collate="yolo")
    for key in "cls", "bboxes":
        assert np.allclose(np.concatenate([each[key] for each in dataset.labels]), plain[key], atol=1e-6)
    assert sorted(map(len, pf.split(dataset, 3))) == [3, 8]

    pipe = pf.Pipeline([pf.Mosaic(32), pf.DetectionMixUp()])
    loader = pf.Loader(dataset, pipe, batch_size=5, drop_last=True, collate="yolo")
    assert (len(loader), len(loader.sampler), loader.drop_last, loader.num_workers) == (2, 11, True, 0)
    own = plain["cls"][plain["batch_idx"] < 5]
    assert len(next(iter(loader))[1]["cls"]) > len(own)
    loader.close_mosaic(), loader.reset(), loader.sampler.set_epoch(3)
    assert np.array_equal(next(iter(loader))[1]["cls"], own)
    assert loader.epoch == 3
