import pickle

import numpy as np
import pytest

import pixfeed as pf
from tests.support import textured
from tests.targets.support import assert_same_target, scene

STEPS = [
    pf.RandomShortestSize([40, 50], max_size=70),
    pf.RandomResize(40, 90, interpolation="bicubic"),
    pf.ScaleJitter((90, 70), scale_range=(0.5, 1.5)),
    pf.RandomZoomOut((1, 2, 3), side_range=(1, 2), p=0.9),
    pf.RandomIoUCrop(0.4, sampler_options=[0.1, 1]),
    pf.RandomPhotometricDistort(hue=(-0.1, 0.1), p=0.8),
    pf.SanitizeBoundingBoxes(9, min_area=200),
]


@pytest.mark.parametrize("step", STEPS, ids=repr)
def test_a_step_survives_json_pickle_and_its_repr(step):
    pipe, sample = pf.Pipeline([step], mask_fill=255), scene(60, 80, 0)
    written = eval(f"pf.{step!r}")
    for twin in pf.Pipeline.from_json(pipe.to_json()), pickle.loads(pickle.dumps(pipe)), pipe.replace(steps=[written]):
        assert twin == pipe
        image, target = twin.transform(*sample, seed=3)
        np.testing.assert_array_equal(image, pipe.transform(*sample, seed=3)[0])
        assert_same_target(target, pipe.transform(*sample, seed=3)[1])


def sizes(step, size, count=200):
    return {pf.Pipeline([step]).geometry(size, seed=seed).output_size for seed in range(count)}


def test_the_sizes_that_are_drawn():
    assert sizes(pf.RandomShortestSize([30, 40, 90], max_size=100), (60, 120)) == {(30, 60), (40, 80), (50, 100)}
    assert sizes(pf.RandomResize(10, 13), (60, 30)) == {(20, 10), (22, 11), (24, 12)}
    assert sizes(pf.ScaleJitter((100, 20), scale_range=(2, 2)), (10, 20)) == {(40, 80)}
    assert sizes(pf.RandomZoomOut(side_range=(2, 2)), (10, 20)) == {(10, 20), (20, 40)}
    assert sizes(pf.ScaleJitter((8, 8), scale_range=(0.1, 0.1)), (3, 900)) == {(1, 1)}


def test_an_iou_crop_keeps_exactly_the_objects_whose_centre_it_holds():
    y, x = np.mgrid[:100, :120]
    image, boxes = np.dstack([x, y, x]).astype(np.uint8), scene(100, 120, 0)[1].boxes
    # The crop must see the boxes as the earlier steps left them, across an Apply too.
    before = [pf.Flip(), pf.Apply(lambda image, rng: image, moves_pixels=False), pf.Flip()]
    pipe = pf.Pipeline([*before, pf.RandomIoUCrop(sampler_options=[0.3])], layout="HWC")
    for seed in range(50):
        crop, target = pipe.transform(image, pf.Target(boxes=boxes, labels=range(4)), seed=seed)
        near, far = crop[0, 0, :2].astype(int), crop[-1, -1, :2].astype(int) + 1
        centres = boxes.reshape(-1, 2, 2).mean(1)
        assert target.labels.tolist() == ((near < centres) & (centres < far)).all(1).nonzero()[0].tolist()
        shared = (target.boxes[:, 2:] - target.boxes[:, :2]).prod(1)
        whole = (boxes[:, 2:] - boxes[:, :2]).prod(1)[target.labels]
        assert (shared / (whole + (far - near).prod() - shared)).max() >= 0.3


@pytest.mark.parametrize("boxes", [[], [(0, 0, 1, 1)]])
def test_an_iou_crop_that_cannot_be_met_leaves_the_image(boxes):
    pipe = pf.Pipeline([pf.RandomIoUCrop(sampler_options=[0.9])])
    assert pipe.transform(textured(50, 60), pf.Target(boxes=boxes))[0].shape == (3, 50, 60)


def test_an_iou_crop_without_boxes_is_a_mistake_that_is_never_skipped():
    pipe, image = pf.Pipeline([pf.RandomApply([pf.RandomIoUCrop()], p=0.01)]), textured(50, 60)
    for call in (
        lambda: pipe(image, seed=0),
        lambda: pipe.transform(image, pf.Target(class_map=image[:, :, 0]), seed=0),
        lambda: list(pf.Loader([(image, 1)], pipe, batch_size=1, on_error="skip")),
    ):
        with pytest.raises(ValueError, match="RandomIoUCrop draws from a target's boxes"):
            call()


def test_sanitizing_judges_boxes_at_its_own_step():
    target = pf.Target(boxes=[(0, 0, 3, 20), (0, 0, 8, 8), (0, 0, 10, 20)], labels=[0, 1, 2])

    def kept(*steps):
        return pf.Pipeline(steps).transform(textured(20, 20), target)[1].labels.tolist()

    assert kept(pf.SanitizeBoundingBoxes(4), pf.Resize(80)) == [1, 2]
    assert kept(pf.Resize(80), pf.SanitizeBoundingBoxes(4)) == [0, 1, 2]
    assert kept(pf.SanitizeBoundingBoxes(min_area=65)) == [2]
    assert kept(pf.RandomRotation((90, 90)), pf.Crop((0, 0, 20, 14)), pf.SanitizeBoundingBoxes(3)) == [2]


@pytest.mark.parametrize(
    ("make", "name"),
    [
        (lambda: pf.RandomShortestSize([]), "min_size"),
        (lambda: pf.RandomResize(9, 8), "max_size"),
        (lambda: pf.ScaleJitter((9, 9), scale_range=(2, 1)), "scale_range"),
        (lambda: pf.RandomZoomOut(side_range=(0.5, 2)), "side_range"),
        (lambda: pf.RandomIoUCrop(max_scale=1.5), "max_scale"),
        (lambda: pf.RandomIoUCrop(sampler_options=[]), "sampler_options"),
        (lambda: pf.RandomPhotometricDistort(hue=(-1, 1)), "hue"),
        (lambda: pf.SanitizeBoundingBoxes(-1), "min_size"),
        (lambda: pf.Pipeline([], mask_fill=0.5), "mask_fill"),
    ],
)
def test_a_bad_argument_is_named(make, name):
    with pytest.raises((ValueError, TypeError), match=name):
        make()


@pytest.mark.parametrize("interpolation", ["bilinear", "bicubic", "lanczos", "box"])
def test_resizing_a_zoomed_out_image_gives_what_resizing_all_of_its_canvas_does(interpolation):
    image, rng = textured(23, 31), np.random.default_rng(0)
    zoom = [pf.RandomZoomOut((255, 0, 77), side_range=(1, 9), p=1), pf.RandomFlip(), pf.RandomCrop(22)]
    for seed in range(60):
        first = zoom[: 2 + seed % 2]
        rest = [pf.Resize(rng.integers(1, 150, 2), interpolation=interpolation), pf.Flip(), pf.Pad(1, 0, 2, 0)]
        canvas = pf.Pipeline(first, layout="HWC")(image, seed=seed)
        expected = pf.Pipeline([*rest, pf.Normalize(0.4, 0.3)])(canvas)
        np.testing.assert_array_equal(pf.Pipeline([*first, *rest, pf.Normalize(0.4, 0.3)])(image, seed=seed), expected)


def is_mixed(ids, ignored):
    classes, counts = np.unique(ids, return_counts=True)
    counts = counts[classes != ignored]
    return len(counts) > 1 and counts.max() / counts.sum() < 0.75


@pytest.mark.parametrize(("dtype", "ignored"), [(np.uint8, 255), (np.uint8, -100), (np.int64, 3), (np.uint16, 255)])
@pytest.mark.parametrize(
    "before",
    [
        [],
        [pf.RandomResize(50, 120), pf.Flip(), pf.Pad(9)],
        [pf.RandomRotation(30), pf.Apply(lambda image, rng: image, moves_pixels=False), pf.Resize((30, 150))],
    ],
    ids=len,
)
def test_cat_max_ratio_keeps_a_mixed_window_and_draws_again_for_others(before, dtype, ignored):
    ids = np.zeros((80, 120), dtype)
    ids[:, 70:], ids[:25, :50] = 1, 3
    sample, results = (np.zeros((80, 120, 3), np.uint8), pf.Target(class_map=ids)), []
    for ratio in 1, 0.75:
        crop = pf.RandomCrop(40, pad_if_needed=True, cat_max_ratio=ratio, ignore_index=ignored)
        pipe = pf.Pipeline([*before, crop], like="torch", mask_fill=ignored)
        results.append([pipe.transform(*sample, seed=seed)[1].class_map for seed in range(60)])
    for first_draw, chosen in zip(*results, strict=True):
        assert not is_mixed(first_draw, ignored) or (first_draw == chosen).all()
    plain, redrawn = (np.mean([is_mixed(each, ignored) for each in maps]) for maps in results)
    assert plain < 0.7
    assert redrawn > 0.85 * (1 - (1 - plain) ** 11)


def test_cat_max_ratio_needs_a_class_map_of_the_images_size():
    pipe, image = pf.Pipeline([pf.RandomCrop(9, cat_max_ratio=0.5)]), np.zeros((20, 30, 3), np.uint8)
    with pytest.raises(ValueError, match="class_map"):
        pipe(image)
    with pytest.raises(ValueError, match="class_map is 5 high"):
        pipe.transform(image, pf.Target(class_map=np.zeros((5, 5))))
