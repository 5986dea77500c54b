import threading
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

import pixfeed as pf
from tests.support import encode, textured
from tests.targets.support import assert_same_target, scene

SSD = pf.Pipeline(
    [pf.RandomZoomOut(), pf.RandomIoUCrop(), pf.RandomFlip(), pf.Resize((48, 64)), pf.SanitizeBoundingBoxes(3)],
    mask_fill=255,
)


@pytest.fixture
def samples(tmp_path):
    """Sources of every kind: those that the engine reads itself, and those that it hands to Python."""
    items = []
    for index, container in enumerate(["PNG", "JPEG", "BMP", None, "PNG", "WEBP", None]):
        image, target = scene(60 + 5 * index, 100 - 3 * index, index)
        if container:
            (path := tmp_path / f"{index}.img").write_bytes(encode(image, container))
            target.class_map = encode(target.class_map)
        items.append((path if container else image, target))
    return items


@pytest.mark.parametrize("options", [{"threads": 1}, {"threads": 3}, {"threads": 2, "cache_bytes": 10**7}], ids=str)
def test_the_loader_gives_what_transform_gives(samples, options):
    loader = pf.Loader(samples, SSD, batch_size=3, seed=5, **options)
    for _ in range(2):  # the second pass finds the cache full
        loader.set_epoch(0)
        rows = [row for images, targets in loader for row in zip(images, targets, strict=True)]
        for index, ((image, target), sample) in enumerate(zip(rows, samples, strict=True)):
            expected_image, expected = SSD.transform(*sample, seed=(5, index))
            np.testing.assert_array_equal(image, expected_image)
            assert_same_target(target, expected)


def test_a_padded_batch_has_masks_at_its_size(samples):
    pipe = pf.Pipeline([pf.RandomFlip(), pf.RandomShortestSize([50, 70], interpolation="nearest")], mask_fill=255)
    samples = [sample for index, sample in enumerate(samples) if index not in (1, 5)]  # which are lossy
    ((images, targets, geometries),) = pf.Loader(samples, pipe, batch_size=5, pad_to_multiple=32, return_geometry=True)
    for index, (image, target, geometry) in enumerate(zip(images, targets, geometries, strict=True)):
        alone = pipe.transform(*samples[index], seed=(0, index))[1]
        assert (target.size, target.boxes.tolist()) == (alone.size, alone.boxes.tolist())
        np.testing.assert_array_equal(geometry.pixel_mask(), image[1] == 255)
        np.testing.assert_array_equal(target.class_map, np.where(image[1] == 255, image[0], 255))
        np.testing.assert_array_equal(target.masks, image[0] == target.labels[:, None, None])


def test_a_sample_whose_image_or_class_map_is_unreadable_is_skipped_whole(samples, tmp_path):
    samples[1][0].write_bytes(b"not an image")
    samples[4][1].class_map = tmp_path / "gone.png"
    loader = pf.Loader(samples, SSD, batch_size=7, on_error="skip")
    ((images, targets),) = loader
    for image, target, index in zip(images, targets, [0, 2, 3, 5, 6], strict=True):
        np.testing.assert_array_equal(image, SSD.transform(*samples[index], seed=(0, index))[0])
        assert_same_target(target, SSD.transform(*samples[index], seed=(0, index))[1])
    assert ["1.img" in str(loader.skipped[0]), "gone.png" in str(loader.skipped[1])] == [True, True]


def test_targets_are_moved_on_the_workers():
    readers = set()

    class Watched:
        def __fspath__(self):
            readers.add(threading.current_thread())
            return "examples/annotations/masks/cat.png"

    samples = [("examples/photos/cat.jpg", pf.Target(class_map=Watched()))] * 4
    assert len(list(pf.Loader(samples, pf.Pipeline([pf.RandomCrop(9)]), batch_size=2, threads=2))) == 2
    assert readers
    assert threading.current_thread() not in readers


@pytest.mark.parametrize("collate", [None, "stack", list])
@pytest.mark.parametrize(
    "label",
    [
        {"boxes": [[0, 0, 4, 4]], "labels": [1]},
        {"objects": [{"bbox": [0.1, 0.1, 0.4, 0.4]}]},
        {"annotation": {"object": [{"bndbox": dict.fromkeys(["xmin", "ymin", "xmax", "ymax"], "1")}]}},
        {"keypoints": [3, 4, 2]},
        (3, {"truth": np.array([[1.0, 2, 8, 9]])}),
        np.array([[0, 0.5, 0.5, 0.2, 0.2]]),
        np.array([[3.0, 4], [12, 5]]),
        np.array([[-1.0, 2, 8, 9]]),
        np.array([[1, 2, 8, 9, 0.9, 0]]),
        {"x_min": 1, "y_min": 2, "x_max": 8, "y_max": 9},
        SimpleNamespace(boxes=[[0, 0, 4, 4]]),
        SimpleNamespace(truth=pf.Target(boxes=[[0, 0, 4, 4]])),
        np.zeros((9, 14), np.uint8),
        np.zeros((3, 9, 14), bool),
        Image.new("P", (9, 9)),
    ],
    ids=lambda label: type(label).__name__,
)
def test_annotations_outside_a_target_are_an_error_if_pixels_move(label, collate):
    def first_batch(step, **options):
        loader = pf.Loader([(textured(9, 14), label)], pf.Pipeline([step]), batch_size=1, collate=collate, **options)
        return next(iter(loader))

    for step in pf.RandomFlip(0.001), pf.Resize((9, 14)):
        with pytest.raises(ValueError, match=r"dataset\[0\]: .* would not move with the image.*Target"):
            first_batch(step)
    assert len(first_batch(pf.Resize(5), return_geometry=True)) == 3
    assert len(first_batch(pf.ColorJitter(0.4))) == 2


@pytest.mark.parametrize(
    "label",
    [
        {"caption": "a cat", "mask": 1},
        {"input_ids": np.ones((5, 77), int), "attention_mask": np.ones((5, 77), int)},
        {"action": np.random.default_rng(0).normal(size=(8, 4))},
        np.eye(4),
        np.full((3, 4), 0.25),
        np.array([1.0, 2, 3, 4]),
    ],
    ids=lambda label: type(label).__name__,
)
def test_other_labels_are_not(label):
    ((_, (given,)),) = pf.Loader([(textured(9, 14), label)], pf.Pipeline([pf.RandomFlip()]), batch_size=1)
    assert given is label


def test_a_tables_columns_of_box_corners_are_annotations_too(tmp_path):
    (path := tmp_path / "boxes.csv").write_text("file,x,y,w,h\ncat.jpg,1,2,8,9\n")
    table, mirror = pf.Table(path, image="file", label=list("xywh"), root="examples/photos"), pf.Pipeline([pf.Flip()])
    with pytest.raises(ValueError, match="would not move with the image"):
        list(pf.Loader(table, mirror, batch_size=1))
    assert next(iter(pf.Loader(table, mirror, batch_size=1, return_geometry=True)))[1].tolist() == [[1, 2, 8, 9]]


def test_a_class_map_may_not_be_a_jpeg_inside_a_tiff(tmp_path):
    Image.new("L", (14, 9)).save(tmp_path / "ids.tif", compression="jpeg")
    with pytest.raises(ValueError, match="must not be a JPEG"):
        pf.Pipeline([]).transform(textured(9, 14), pf.Target(class_map=tmp_path / "ids.tif"))


def test_a_target_moves_beside_a_label_for_the_whole_image():
    ids = np.arange(126, dtype=np.uint8).reshape(9, 14)
    target, mirror = pf.Target(class_map=ids), pf.Pipeline([pf.Flip()])
    ((_, labels),) = pf.Loader([(textured(9, 14), {"truth": target, "weather": 2})], mirror, batch_size=1)
    assert (labels[0]["truth"].class_map.tolist(), labels[0]["weather"]) == (ids[:, ::-1].tolist(), 2)
    samples = [(textured(9, 14), target, weather) for weather in (2, 5)]
    ((_, (truth, weather)),) = pf.Loader(samples, mirror, batch_size=2, collate="stack")
    assert (truth.dtype, truth.tolist(), weather.tolist()) == (np.int64, [ids[:, ::-1].tolist()] * 2, [2, 5])
    with pytest.raises(ValueError, match="one Target"):
        list(pf.Loader([(textured(9, 14), target, target)], mirror, batch_size=1))


def test_each_view_gets_its_own_targets(samples):
    views = pf.Views([SSD, SSD.replace(mask_fill=7)])
    ((images, targets),) = pf.Loader(samples, views, batch_size=7)
    for index, sample in enumerate(samples):
        for view, (image, target) in enumerate(zip(*views.transform(*sample, seed=(0, index)), strict=True)):
            np.testing.assert_array_equal(images[view][index], image)
            assert_same_target(targets[view][index], target)
    assert [target.boxes.tolist() for target in targets[0]] != [target.boxes.tolist() for target in targets[1]]


def test_masks_keep_the_batchs_size_when_its_largest_sample_fails_late(samples, tmp_path):
    samples[6][1].class_map = tmp_path / "gone.png"
    ((images, targets),) = pf.Loader(
        samples, pf.Pipeline(mask_fill=0), batch_size=7, pad_to_multiple=1, on_error="skip"
    )
    assert images.shape == (6, 3, 85, 100)
    assert {target.masks.shape[1:] for target in targets} == {(85, 100)}
