import threading
import warnings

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


@pytest.mark.parametrize("label", [{"boxes": [[0, 0, 4, 4]], "labels": [1]}, (3, pf.Target(boxes=[[0, 0, 4, 4]]))])
def test_annotations_that_do_not_move_are_warned_about(label):
    with pytest.warns(UserWarning, match="do not move with the image"):
        list(pf.Loader([(textured(9, 9), label)], pf.Pipeline([pf.RandomFlip()]), batch_size=1))


def test_other_labels_and_still_pictures_are_not():
    with warnings.catch_warnings(action="error"):
        for label, step in ({"caption": "a cat"}, pf.RandomFlip()), ({"boxes": [[0, 0, 4, 4]]}, pf.Normalize()):
            assert next(iter(pf.Loader([(textured(9, 9), label)], pf.Pipeline([step]), batch_size=1)))[1] == [label]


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


def test_a_pillow_mask_as_a_label_is_warned_about():
    with pytest.warns(UserWarning, match="do not move with the image .a Pillow image"):
        list(pf.Loader([(textured(9, 9), Image.new("P", (9, 9)))], pf.Pipeline([pf.RandomFlip()]), batch_size=1))
