"""Compose as users call it, in their own datasets and in a loader."""

import pickle

import numpy as np
import pytest

import pixfeed as pf
import pixfeed.albumentations as A
from pixfeed import _core

RNG = np.random.default_rng(0)
IMAGE = RNG.integers(0, 256, (70, 101, 3), np.uint8)
MASK = RNG.integers(0, 4, (70, 101), np.uint8)
MOVES = [
    A.RandomResizedCrop((80, 90), scale=(0.5, 1)),
    A.D4(),
    A.Affine(rotate=(-60, 60), scale=(0.6, 1.5), border_mode=4),
    A.HorizontalFlip(),
    A.OneOf([A.ElasticTransform(40, 6), A.GridDistortion(), A.OpticalDistortion(0.4), A.Perspective()], p=0.8),
    A.RandomCrop(31, 70),
    A.VerticalFlip(),
    A.PadIfNeeded(40, 40, border_mode=3),
    A.Rotate(fill=9, fill_mask=9),
    A.RandomScale(),
]


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_folding_changes_no_value(dtype):
    barrier = pf.Apply(lambda image, rng: image, moves_pixels=False)
    folded, apart = (
        pf.Pipeline([step for move in MOVES for step in (move, between)], output_channels="native", layout="HWC")
        for between in (A.NoOp(), barrier)
    )
    for seed in range(40):
        np.testing.assert_array_equal(folded(IMAGE.astype(dtype), seed=seed), apart(IMAGE.astype(dtype), seed=seed))


def test_operations_repeat_the_result():
    pipeline = A.Compose(MOVES).pipeline
    for seed in range(10):
        image = IMAGE
        for name, arguments in pipeline.operations(IMAGE.shape[:2], seed=seed):
            image = getattr(pf, name)(image, **arguments)
        np.testing.assert_array_equal(image, pipeline(IMAGE, seed=seed))


@pytest.mark.parametrize("channels", [2, 3, 4])
@pytest.mark.parametrize("isa", _core.supported_isas())
def test_interleaved_results_are_mirrored_and_normalised(isa, channels):
    mean, active = tuple(np.linspace(0.3, 0.6, channels)), _core.active_isa()
    _core.force_isa(isa)
    try:
        for width in (5, 16, 64, 101):
            image = RNG.integers(0, 256, (3, width, channels), np.uint8)
            np.testing.assert_array_equal(A.HorizontalFlip(p=1)(image=image)["image"], image[:, ::-1])
            got = A.Compose([A.HorizontalFlip(p=1), A.Normalize(mean, 0.2)])(image=image)["image"]
            np.testing.assert_allclose(got, (image[:, ::-1] / 255 - mean) / 0.2, atol=1e-5)
    finally:
        _core.force_isa(active)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
def test_masks_land_where_a_nearest_image_does(dtype):
    steps = [
        A.Resize(50, 77, 0),
        A.D4(),
        A.Rotate(interpolation=0, fill=3, fill_mask=3, p=1),
        A.GridDistortion(interpolation=0),
    ]
    compose, mask = A.Compose(steps, additional_targets={"other": "mask", "twin": "image"}), MASK.astype(dtype)
    for _ in range(5):
        result = compose(image=mask, twin=mask, mask=mask, other=np.dstack([mask] * 3), masks=[mask], name="kept")
        assert (result["name"], result["mask"].dtype) == ("kept", dtype)
        for each in (result["twin"], result["mask"], result["other"][..., 2], *result["masks"]):
            np.testing.assert_array_equal(each, result["image"])


@pytest.mark.parametrize("dtype", [bool, np.int8, np.int64, np.float64])
def test_masks_keep_any_dtype(dtype):
    masks, fill = np.stack([MASK, MASK * 40]).astype(dtype), 1 if dtype is bool else -1
    compose = A.Compose([A.Transpose(p=1), A.PadIfNeeded(103, 70, fill_mask=fill)])
    wanted = np.pad(masks.swapaxes(1, 2), ((0, 0), (1, 1), (0, 0)), constant_values=fill)
    np.testing.assert_array_equal(compose(image=IMAGE, masks=masks)["masks"], wanted, strict=True)
    assert compose(image=IMAGE, masks=masks[:0])["masks"].shape == (0, 103, 70)


def test_files_give_what_their_pixels_give(tmp_path):
    pf.write(tmp_path / "image.png", IMAGE)
    pf.write(tmp_path / "mask.png", MASK)
    steps = [A.CropNonEmptyMaskIfExists(60, 60), *MOVES, pf.Pad(2), A.Normalize()]
    for first in (0, 1):
        wanted = A.Compose(steps[first:], seed=3)(image=IMAGE, mask=MASK)
        for image in (tmp_path / "image.png", str(tmp_path / "image.png"), (tmp_path / "image.png").read_bytes()):
            np.testing.assert_equal(A.Compose(steps[first:], seed=3)(image=image, mask=tmp_path / "mask.png"), wanted)


def test_a_crop_finds_the_mask_after_other_moves():
    mask = np.zeros((70, 101, 2), np.int64)
    mask[5, 90, 1], mask[..., 0] = 7, 1
    compose = A.Compose([A.D4(), A.PadIfNeeded(150, 150), A.CropNonEmptyMaskIfExists(9, 9, ignore_channels=[0])])
    assert all(compose(image=IMAGE, mask=mask)["mask"].max() == 7 for _ in range(20))


@pytest.mark.parametrize(
    ("form", "given", "wanted"),
    [
        ("pascal_voc", [10, 20, 40, 30], [40, 10, 70, 20]),
        ("coco", [10, 20, 30, 10], [40, 10, 30, 10]),
        ("yolo", [0.25, 0.5, 0.3, 0.2], [55 / 80, 15 / 40, 30 / 80, 10 / 40]),
        ("albumentations", [0.1, 0.4, 0.4, 0.6], [0.5, 0.25, 0.875, 0.5]),
    ],
)
def test_boxes_keep_their_form(form, given, wanted):
    compose = A.Compose([A.Crop(0, 10, 80, 50), A.HorizontalFlip(p=1)], {"format": form, "label_fields": ["ids"]})
    result = compose(image=IMAGE[:50, :100], bboxes=[(*given, "cat")], ids=[4])
    assert result["bboxes"] == [[*map(pytest.approx, wanted), "cat"]]
    result = compose(image=IMAGE[:50, :100], bboxes=np.array([[*given, 5]]), ids=np.array([4]))
    np.testing.assert_allclose(result["bboxes"], [[*wanted, 5]])
    assert result["ids"].tolist() == [4]
    assert compose(image=IMAGE, bboxes=[], ids=[])["bboxes"] == []


def test_a_seed_repeats_the_calls_and_pickles_go_on_from_there():
    one, other = (A.Compose(MOVES, A.BboxParams("coco"), seed=5) for _ in range(2))
    first = one(image=IMAGE)["image"]
    np.testing.assert_array_equal(first, other(image=IMAGE)["image"])
    second = pickle.loads(pickle.dumps(one))(image=IMAGE)["image"]
    np.testing.assert_array_equal(second, one(image=IMAGE)["image"])
    assert not np.array_equal(first, second)
    assert pf.Pipeline.from_json(one.pipeline.to_json()) == one.pipeline


def test_p_skips_the_whole_recipe():
    compose = A.Compose([A.CenterCrop(5, 5)], p=0.3, seed=0)
    assert 35 < sum(len(compose(image=IMAGE)["image"]) == 5 for _ in range(200)) < 85
    assert all(len(compose(image=IMAGE, force_apply=True)["image"]) == 5 for _ in range(20))


class Noise:
    def __init__(self):
        self.compose = A.Compose([A.RandomResizedCrop((8, 8)), A.ToTensorV2()], seed=1)

    def __len__(self):
        return 4

    def __getitem__(self, index):
        return self.compose(image=IMAGE, mask=MASK)


@pytest.mark.frameworks
def test_workers_and_epochs_differ_but_runs_repeat():
    import torch

    def run():
        loader = torch.utils.data.DataLoader(Noise(), num_workers=2, generator=torch.Generator().manual_seed(0))
        return torch.cat([batch["image"] for _ in range(2) for batch in loader])

    images = run()
    assert images.unique(dim=0).shape == (8, 3, 8, 8)
    assert torch.equal(images, run())


def test_a_loader_takes_it_with_its_rules():
    steps = [A.Crop(0, 0, 50, 70), A.PadIfNeeded(70, 60, position="top_left", fill_mask=255), A.Normalize()]
    compose = A.Compose(steps, A.BboxParams("coco", min_visibility=0.5))
    target = pf.Target(boxes=[[40, 0, 80, 9], [30, 0, 60, 9]], labels=[1, 2], class_map=MASK)
    images, (moved, _) = next(iter(pf.Loader([(IMAGE, target)] * 2, compose, batch_size=2)))
    wanted = compose(image=IMAGE, mask=MASK)
    np.testing.assert_array_equal(images[0], wanted["image"])
    np.testing.assert_array_equal(moved.class_map, wanted["mask"])
    assert (moved.boxes.tolist(), moved.labels.tolist()) == ([[30, 0, 50, 9]], [2])


def test_geometry_takes_points_through_warps_and_back():
    for step in (A.ElasticTransform(100, 9, p=1), A.OpticalDistortion(0.3, p=1), A.Perspective((0, 0.03), p=1)):
        geometry = A.Compose([A.D4(), step]).pipeline.geometry((70, 101), seed=0)
        points = np.random.default_rng(1).uniform(20, 50, (30, 2))
        np.testing.assert_allclose(geometry.points_to_source(geometry.points_to_output(points)), points, atol=1e-3)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: A.Rotate(border_mode=7), "border_mode"),
        (lambda: A.Affine(scale={"z": 2}), "scale"),
        (lambda: A.PadIfNeeded(pad_height_divisor=32), "min_height and pad_height_divisor"),
        (lambda: A.LongestMaxSize(), "max_size"),
        (lambda: A.Compose([], A.BboxParams("voc")), "format"),
        (lambda: A.Compose([])(IMAGE), "by name"),
        (lambda: A.Compose([])(mask=MASK), "image must be given"),
        (lambda: A.Compose([], strict=True)(image=IMAGE, msk=MASK), "msk"),
        (lambda: A.Compose([])(image=IMAGE, mask=MASK.T), "mask must have"),
        (lambda: A.Compose([])(image=IMAGE, bboxes=[[1, 1, 2, 2]]), "bbox_params"),
        (lambda: A.Compose([], A.BboxParams("yolo"))(image=IMAGE, bboxes=[[9, 9, 5, 5]]), "clip=True"),
        (lambda: A.Compose([], A.BboxParams("coco"))(image=IMAGE, bboxes=[[9, 9, 0, 5]]), "filter_invalid_bboxes"),
        (lambda: A.Compose([], A.BboxParams("coco", ["ids"]))(image=IMAGE, bboxes=[[9, 9, 5, 5]]), "ids"),
        (lambda: A.Compose([], None, A.KeypointParams("xy"))(image=IMAGE, keypoints=[[101, 0]]), "remove_invisible"),
        (lambda: A.RandomCrop(80, 80)(image=IMAGE), "pad_if_needed=True"),
        (lambda: A.Rotate(fill_mask=-1, p=1)(image=IMAGE, mask=MASK), "fill_mask"),
        (lambda: A.BBoxSafeRandomCrop()(image=IMAGE), "bboxes="),
        (lambda: A.CropNonEmptyMaskIfExists(5, 5)(image=IMAGE), "mask="),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


@pytest.mark.parametrize("bands", [2, 4, 5])
def test_a_loader_never_takes_an_arrays_band_for_alpha(bands):
    image = np.random.default_rng(0).integers(0, 256, (9, 11, bands), np.uint8)
    compose = A.Compose([A.HorizontalFlip(p=1)])
    with pytest.raises(ValueError, match="output_channels='native'"):
        next(iter(pf.Loader([(image, 0)], compose, batch_size=1)))
    images, _ = next(iter(pf.Loader([(image, 0)], compose.pipeline.replace(output_channels="native"), batch_size=1)))
    np.testing.assert_array_equal(images[0], image[:, ::-1])


def test_a_mask_follows_a_python_step_that_moves_it():
    def roll(image, target, rng):
        return np.roll(image, 3, 1), pf.Target(class_map=np.roll(target.class_map, 3, 1))

    image = np.random.default_rng(0).integers(0, 256, (9, 11), np.uint8)
    compose = A.Compose([A.VerticalFlip(p=1), pf.Apply(roll, target=True)], A.BboxParams("coco"))
    result = compose(image=image, mask=image.astype(np.int64), name="a")
    for key in "image", "mask":
        np.testing.assert_array_equal(result[key], np.roll(image[::-1], 3, 1))
    assert (result["mask"].dtype, result["name"]) == (np.int64, "a")
    with pytest.raises(ValueError, match=r"not bboxes.*pipeline\.transform"):
        compose(image=image, bboxes=[[1, 1, 2, 2]])


def test_one_channel_has_an_axis_only_where_it_came_with_one():
    image = np.zeros((4, 5, 3), np.uint8)
    assert A.Compose([A.ToGray(1, p=1)], save_applied_params=False)(image=image)["image"].shape == (4, 5)
    assert A.Compose([A.InvertImg(p=1)])(image=image[:, :, :1])["image"].shape == (4, 5, 1)
