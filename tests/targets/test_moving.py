import io
import pickle
import tracemalloc

import numpy as np
import png
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import pixfeed as pf
from tests.support import encode, textured
from tests.targets.support import assert_same_target, bounds, scene

NEAREST = {"interpolation": "nearest"}
UPRIGHT = [
    [],
    [pf.RandomResizedCrop(150, **NEAREST), pf.RandomFlip(), pf.RandomFlip(direction="vertical")],
    [pf.RandomCrop(50), pf.Pad(9, 0, 30, 4), pf.Letterbox(140, **NEAREST)],
    [pf.RandomZoomOut(), pf.RandomCrop(60), pf.PadTo(90), pf.Flip()],
    [pf.RandomResize(100, 200, **NEAREST), pf.RandomCrop(160, pad_if_needed=True)],
    [pf.ScaleJitter((200, 200), scale_range=(1, 2), **NEAREST), pf.CenterCrop(150)],
    [pf.RandomShortestSize([120, 160], **NEAREST), pf.Apply(lambda image, rng: image, moves_pixels=False), pf.Flip()],
]
WARPED = [
    [pf.RandomRotation(180)],
    [pf.RandomCrop(60), pf.RandomAffine(30, translate=(0.2, 0.2), scale=(0.8, 1.5), shear=10), pf.Pad(5, 6, 7, 8)],
    [pf.Flip(), pf.RandomRotation(40), pf.Resize((150, 170), **NEAREST), pf.RandomRotation(10), pf.RandomCrop(99)],
]
scenes = st.builds(scene, st.integers(60, 100), st.integers(60, 100), st.integers(0, 999))


def run(steps, image, target, seed=0, **options):
    return pf.Pipeline(steps, layout="HWC", **options).transform(image, target, seed=seed)


@given(st.sampled_from(UPRIGHT + WARPED), scenes, st.integers(0, 999), st.sampled_from(["pillow", "torch", "opencv"]))
def test_painted_objects_are_found_where_the_target_says(steps, sample, seed, like):
    image, target = run(steps, *sample, seed, like=like, mask_fill=255)
    np.testing.assert_array_equal(image, pf.Pipeline(steps, layout="HWC", like=like)(sample[0], seed=seed))
    painted = image[:, :, 0]
    np.testing.assert_array_equal(target.class_map, np.where(image[:, :, 1] == 255, painted, 255))
    np.testing.assert_array_equal(target.masks, painted == target.labels[:, None, None])
    assert target.fields["name"].tolist() == [f"object {label}" for label in target.labels]
    assert (target.size, target.source_size) == (painted.shape, sample[0].shape[:2])
    # Where a crop passes through the edge of a source pixel, nearest rules may differ by that pixel.
    slack = 0.51 if like == "pillow" and steps in UPRIGHT else 2
    for label in set(painted[painted > 0].tolist()) - set(target.labels.tolist()):
        assert slack > 1
        assert (np.diff(bounds(painted == label).reshape(2, 2), axis=0) <= slack).any()
    for box, mask, ((x, y, visibility),) in zip(target.boxes, target.masks, target.points, strict=True):
        if mask.any():
            spare = (bounds(mask) - box) * (1, 1, -1, -1)
            assert (spare > -slack).all()
            assert steps in WARPED or (spare < slack).all()
        if visibility and 2 <= x < painted.shape[1] - 2 and 2 <= y < painted.shape[0] - 2:
            assert mask[int(y) - 2 : int(y) + 3, int(x) - 2 : int(x) + 3].any()


def test_a_warp_takes_all_four_corners():
    target = pf.Target(boxes=[(40, 40, 60, 60), (0, 0, 5, 5)], labels=[1, 2])
    moved = run([pf.RandomRotation((45, 45))], textured(100, 100), target)[1]
    np.testing.assert_allclose(moved.boxes, [[50 - 200**0.5] * 2 + [50 + 200**0.5] * 2])
    assert moved.labels.tolist() == [1]


def test_a_box_cut_to_a_line_is_not_revived_by_a_warp():
    steps = [pf.Crop((0, 0, 50, 100)), pf.PadTo(100), pf.RandomRotation((30, 30))]
    assert len(run(steps, textured(100, 100), pf.Target(boxes=[(60, 20, 90, 80)]))[1]) == 0


@pytest.mark.parametrize("columns", [2, 3])
def test_points_that_leave_stay_invisible_and_pairs_swap(columns):
    points = np.array([[(10, 5, 2), (20, 5, 1), (50, 5, 2), (0, 5, 2), (np.nan, 0, 0)]])[:, :, :columns]
    target, steps = pf.Target(points=points, flip_pairs=[(1, 2)]), [pf.Crop((0, 0, 50, 50)), pf.PadTo(100)]
    moved = run([*steps, pf.Flip(), pf.Pad(0, 1, 0, 0)], textured(100, 100), target)[1]
    assert moved.points[0, :4, :2].tolist() == [[90, 6], [50, 6], [80, 6], [100, 6]]
    assert moved.visible.tolist() == [[True, False, True, True, False]]
    assert moved.points[0, :, 2:].ravel().tolist() == ([2, 0, 1, 2, 0] if columns == 3 else [])
    turned = run([pf.Flip(), pf.Flip(direction="vertical")], textured(100, 100), target)[1]
    assert turned.points[0, :3, 0].tolist() == [90, 80, 50]


def test_without_boxes_an_object_goes_with_its_mask():
    image, full = scene(60, 80, 0)
    target = run([pf.Crop((40, 0, 80, 60))], image, pf.Target(masks=full.masks, labels=full.labels))[1]
    assert (target.labels.tolist(), target.masks.shape) == ([3, 4], (2, 60, 40))


@pytest.mark.parametrize("steps", UPRIGHT + WARPED)
def test_an_image_may_have_no_objects(steps):
    image, target = run(steps, textured(70, 80), pf.Target(boxes=[], labels=[], masks=[], points=[]))
    assert (target.boxes.shape, target.labels.dtype, target.masks.shape) == ((0, 4), np.int64, (0, *image.shape[:2]))


def test_colour_steps_leave_the_target_alone_and_inputs_are_not_shared():
    image, target = scene(60, 80, 1)
    before = pickle.loads(pickle.dumps(target))
    moved = run([pf.RandomPhotometricDistort(p=1), pf.Normalize()], image, target)[1]
    assert_same_target(moved, before._with(size=(60, 80)))
    for array in moved.boxes, moved.labels, moved.masks, moved.points, moved.class_map:
        array[...] = 0
    assert_same_target(target, before)


@pytest.mark.parametrize("like", ["pillow", "torch", "opencv", "tensorflow"])
def test_masks_use_the_nearest_rule_of_the_convention(like):
    ids = textured(37, 53)[:, :, 0]
    moved = run([pf.Resize((61, 29), like=like)], textured(37, 53), pf.Target(class_map=ids))[1]
    np.testing.assert_array_equal(moved.class_map, pf.resize(ids, (61, 29), like=like, **NEAREST))
    released = pf.Pipeline([pf.Resize((61, 29), like=like)]).geometry((37, 53)).mask_to_output(ids)
    np.testing.assert_array_equal(released, pf.resize(ids, (61, 29), **NEAREST))


@pytest.mark.parametrize(("bits", "palette"), [(1, False), (4, False), (8, False), (16, False), (2, True), (8, True)])
def test_a_class_map_file_gives_its_stored_ids(bits, palette):
    ids = np.random.default_rng(0).integers(0, 2**bits, (9, 12))
    kind = {"palette": [(255 - k, 7, k) for k in range(2**bits)]} if palette else {"greyscale": True}
    png.Writer(12, 9, bitdepth=bits, **kind).write(file := io.BytesIO(), ids.tolist())
    moved = run([pf.Pad(1, 0, 0, 0)], textured(9, 12), pf.Target(class_map=file.getvalue()), mask_fill=-100)[1]
    np.testing.assert_array_equal(moved.class_map, np.pad(ids, ((0, 0), (1, 0)), constant_values=-100))


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ({"boxes": [(0, 0, 5, 5), (9, 0, 5, 5)]}, r"boxes\[1\] must be finite .* got \(9.0, 0.0, 5.0, 5.0\)"),
        ({"boxes": [(0, 0, np.nan, 5)]}, r"boxes\[0\] must be finite"),
        ({"boxes": [(0, 0, np.inf, 5)]}, r"boxes\[0\] must be finite"),
        ({"masks": np.ones((1, 20, 31))}, "the image is 20 high and 30 wide, but .* masks is 20 high and 31 wide"),
        ({"class_map": encode(np.zeros((5, 5), np.uint8))}, "class_map is 5 high"),
        ({"class_map": encode(textured(20, 30))}, "palette or grey image, but .* holds RGB8"),
    ],
)
def test_a_bad_target_names_its_sample_and_is_never_skipped(tmp_path, target, message):
    (path := tmp_path / "photo.png").write_bytes(encode(textured(20, 30)))
    with pytest.raises(ValueError, match=f"photo.png: .*{message}"):
        run([], path, pf.Target(**target))
    with pytest.raises(ValueError, match=f"photo.png: .*{message}"):
        list(pf.Loader([(path, pf.Target(**target))], pf.Pipeline([]), batch_size=1, on_error="skip"))


def test_a_recorded_size_catches_annotations_made_on_the_stored_picture():
    exif = Image.Exif()
    exif[0x112] = 6
    file, target = encode(textured(20, 30), "JPEG", exif=exif), pf.Target(boxes=[(0, 0, 9, 9)], size=(20, 30))
    with pytest.raises(ValueError, match="EXIF orientation .* pass orient=False"):
        run([], file, target)
    assert run([pf.Flip()], file, target, orient=False)[1].boxes.tolist() == [[21, 0, 30, 9]]


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ({"boxes": [1, 2, 3, 4]}, r"shape \(N, 4\)"),
        ({"boxes": [(1, 2, 3, 4)], "fields": {"area": [1, 2]}}, r"boxes has 1, fields\['area'\] has 2"),
        ({"masks": np.ones((4, 4))}, "is a class_map"),
        ({"points": np.ones((4, 2))}, r"\(N, K, 2\)"),
        ({"points": np.ones((1, 2, 2)), "flip_pairs": [(0, 2)]}, "names keypoint 2"),
        ({"flip_pairs": [(0, 1), (1, 2)]}, "at most once"),
        ({"class_map": np.ones((2, 4, 4, 3))}, "class_map must be"),
    ],
)
def test_a_wrong_shape_is_refused_at_once(target, message):
    with pytest.raises(ValueError, match=message):
        pf.Target(**target)


def test_an_apply_that_may_move_pixels_cannot_take_a_target():
    with pytest.raises(ValueError, match="moves_pixels"):
        run([pf.Apply(lambda image, rng: image)], *scene(60, 60, 0))


@pytest.mark.parametrize("axis", [0, 2])
def test_a_class_map_may_have_a_channel_axis(axis):
    ids = np.arange(12).reshape(3, 4)
    np.testing.assert_array_equal(pf.Target(class_map=np.expand_dims(ids, axis)).class_map, ids)


def test_a_one_bit_tiff_gives_the_ids_0_and_1(tmp_path):
    ids = np.arange(12).reshape(3, 4) % 3 == 0
    Image.fromarray(ids).save(path := tmp_path / "mask.tif")
    assert run([], textured(3, 4), pf.Target(class_map=path))[1].class_map.tolist() == ids.astype(int).tolist()


def test_many_masks_take_about_the_memory_of_the_input_and_the_output():
    steps = [pf.RandomZoomOut(side_range=(4, 4), p=1), pf.RandomRotation((20, 20)), pf.Resize((100, 100))]
    masks = np.random.default_rng(0).random((200, 100, 100)) < 0.5
    tracemalloc.start()
    moved = run(steps, textured(100, 100), pf.Target(masks=masks))[1].masks
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * masks.nbytes
    alone = run(steps, textured(100, 100), pf.Target(class_map=masks[7]), mask_fill=0)[1].class_map
    np.testing.assert_array_equal(moved[7], alone)
