"""What cannot be known about a target is an error, and the error's advice gives the right result."""

import io
import json
import pickle

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

import pixfeed as pf
from tests.support import encode, textured

MIRROR = pf.Pipeline([pf.Flip()])


def marked_file(folder, orientation, upright):
    """A picture stored 40 by 60 with a white square, and the square's box in one frame."""
    stored, exif = np.zeros((40, 60, 3), np.uint8), Image.Exif()
    stored[4:14, 22:32], exif[0x112] = 255, orientation
    Image.fromarray(stored).save(path := folder / "a.png", exif=exif)
    picture = ImageOps.exif_transpose(Image.open(path)) if upright else Image.fromarray(stored)
    return path, picture.getbbox(), picture.size


def assert_on_the_square(pipe, sample):
    image, target = pipe.transform(*sample)
    np.testing.assert_allclose(target.boxes, [Image.fromarray(image[0]).getbbox()])
    assert target.masks is None or (target.masks[0] == (image[0] > 0)).all()


@pytest.mark.parametrize("upright", [True, False])
@pytest.mark.parametrize("orientation", range(2, 9))
def test_a_turned_picture_needs_orient(tmp_path, orientation, upright):
    path, box, (width, height) = marked_file(tmp_path, orientation, upright)
    near, far = np.reshape(box, (2, 2)) / (width, height)
    (tmp_path / "a.txt").write_text(" ".join(map(str, [0, *(near + far) / 2, *(far - near)])))
    for sample in (path, pf.Target(boxes=[box])), pf.YOLO(tmp_path)[0]:
        with pytest.raises(ValueError, match="a.png: .*EXIF .* orient=True .* orient=False"):
            MIRROR.transform(*sample)
    assert_on_the_square(MIRROR.replace(orient=upright), (path, pf.Target(boxes=[box])))
    assert_on_the_square(MIRROR if upright else MIRROR.replace(orient=False), pf.YOLO(tmp_path, orient=upright)[0])
    with pytest.raises(ValueError, match=f"pass orient={upright} to the pipeline"):
        MIRROR.replace(orient=not upright).transform(*pf.YOLO(tmp_path, orient=upright)[0])
    if orientation > 4 and upright:  # the size settles it
        assert_on_the_square(MIRROR, (path, pf.Target(boxes=[box], size=(height, width))))


def test_upright_outlines_under_the_stored_size(tmp_path):
    _, (x1, y1, x2, y2), _ = marked_file(tmp_path, 6, True)
    record = {
        "images": [{"id": 1, "file_name": "a.png", "height": 40, "width": 60}],
        "annotations": [{"image_id": 1, "category_id": 1, "segmentation": [[x1, y1, x2, y1, x2, y2, x1, y2]]}],
    }
    (file := tmp_path / "a.json").write_text(json.dumps(record))
    with pytest.raises(ValueError, match="if the upright picture was annotated, pass orient=True to the dataset"):
        MIRROR.transform(*pf.COCO(tmp_path, file)[0])
    assert_on_the_square(MIRROR, pf.COCO(tmp_path, file, orient=True)[0])


def test_coordinates_that_fit_one_frame_settle_it(tmp_path):
    path, target = marked_file(tmp_path, 6, True)[0], pf.Target(boxes=[(5, 45, 25, 55)], size=(40, 60))
    assert MIRROR.transform(path, target)[1].boxes.tolist() == [[15, 45, 35, 55]]
    with pytest.raises(ValueError, match="fit only the upright picture"):
        MIRROR.replace(orient=False).transform(path, target)


def test_a_loader_finds_a_turned_picture_before_its_first_batch(tmp_path):
    marked_file(tmp_path, 3, True)
    for name in "0123a":
        (tmp_path / f"{name}.txt").write_text("0 .5 .5 .5 .5")
    for name in "0123":
        (tmp_path / f"{name}.png").write_bytes(encode(textured(40, 60)))
    with pytest.raises(ValueError, match="a.png: .*orient"):
        next(iter(pf.Loader(pf.YOLO(tmp_path), MIRROR, batch_size=1)))
    assert len(list(pf.Loader(pf.YOLO(tmp_path), MIRROR.replace(orient=True), batch_size=1, cache_bytes=10**6))) == 5


def test_what_is_unstated_stays_so_when_stored():
    for pipe in MIRROR, MIRROR.replace(orient=True, mask_fill=0, mask_nearest="torch"):
        for copy in pickle.loads(pickle.dumps(pipe)), pf.Pipeline.from_json(pipe.to_json()), pipe.replace():
            assert repr(copy) == repr(pipe)
    assert "orient=True, " in repr(old := pf.Pipeline.from_json('{"version": 2, "steps": []}'))
    assert old.mask_fill == 0


@pytest.mark.parametrize(
    "step", [pf.Pad(1), pf.CenterCrop(50), pf.Letterbox(30), pf.RandomRotation((9, 9)), pf.RandomZoomOut(p=1)], ids=repr
)
def test_padding_a_class_map_needs_its_class(step):
    sample = textured(40, 60), pf.Target(class_map=np.full((40, 60), 3))
    with pytest.raises(ValueError, match="mask_fill"):
        pf.Pipeline([step]).transform(*sample, seed=0)
    assert set(pf.Pipeline([step], mask_fill=-1).transform(*sample, seed=0)[1].class_map.flat) == {-1, 3}
    for steps in [pf.Pad(9, mode="reflect")], [pf.Pad(2), pf.CenterCrop(30)]:
        assert (pf.Pipeline(steps).transform(*sample)[1].class_map == 3).all()


@pytest.mark.parametrize(
    ("step", "target", "argument"),
    [
        (pf.RandomZoomOut(p=0.001), {"class_map": np.ones((40, 60))}, "mask_fill"),
        (pf.RandomCrop(30, pad_if_needed=True), {"class_map": np.ones((40, 60))}, "mask_fill"),
        (pf.RandomApply([pf.Flip()], p=0.001), {"points": [[(9, 9), (20, 9)]]}, "flip_pairs"),
    ],
)
def test_a_loader_does_not_wait_for_the_draw_that_needs_it(step, target, argument):
    with pytest.raises(ValueError, match=argument):
        next(iter(pf.Loader([(textured(40, 60), pf.Target(**target))], pf.Pipeline([step]), batch_size=1)))


def test_a_mirror_needs_the_pairs_of_several_keypoints():
    image, points = textured(40, 60), [[(10, 5), (40, 5)]]
    with pytest.raises(ValueError, match=r"flip_pairs=\(\)"):
        MIRROR.transform(image, pf.Target(points=points))
    assert MIRROR.transform(image, pf.Target(points=points, flip_pairs=()))[1].points[0, :, 0].tolist() == [50, 20]
    assert MIRROR.transform(image, pf.Target(points=[[(10, 5)]]))[1].points.tolist() == [[[50, 5]]]


@pytest.mark.parametrize(
    ("names", "pairs"),
    [
        ("nose LeftEye RightEye", ((1, 2),)),
        ("right-hip left-hip pelvis", ((1, 0),)),
        ("LShoulder RShoulder lwrist rwrist tail", ((0, 1), (2, 3))),
        ("forelegL1 forelegL2 forelegR1 forelegR2", ((0, 2), (1, 3))),
        ("L_F_Paw R_F_Paw eye.l eye.r", ((0, 1), (2, 3))),
        ("tl tr br bl", ((0, 1), (3, 2))),
        ("left_eye right_eye left_ear", None),
        ("links rechts", None),
        ("1 2 3", None),
    ],
)
def test_pairs_are_found_from_names(tmp_path, names, pairs):
    record = {"images": [{"id": 1, "file_name": "a.png"}], "categories": [{"id": 1, "keypoints": names.split()}]}
    (file := tmp_path / "a.json").write_text(json.dumps(record))
    assert pf.COCO(tmp_path, file)[0][1].flip_pairs == pairs


def test_an_object_without_area_stays_while_its_point_does():
    target = pf.Target(boxes=[(9, 9, 9, 9), (50, 9, 50, 9)], points=[[(9, 9, 2)], [(50, 9, 2)]], labels=[1, 2])
    assert pf.Pipeline([pf.Crop((0, 0, 30, 30))]).transform(textured(40, 60), target)[1].labels.tolist() == [1]


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ({"boxes": [(0.1, 0.1, 0.9, 0.9)]}, "boxes must be in pixels"),
        ({"boxes": [(0.5, 0.5, 0.2, 0.2)]}, "boxes must be in pixels"),
        ({"points": [[(0.5, 0.5, 2)]]}, "points must be in pixels"),
        ({"class_map": encode(np.zeros((40, 60), np.uint8), "JPEG")}, "must not be a JPEG"),
        ({"class_map": encode(np.zeros((40, 60, 3), np.uint8), "WEBP", quality=90)}, "lossy"),
        ({"class_map": np.zeros((3, 40, 60))}, "planes last"),
    ],
)
def test_values_that_cannot_be_meant_are_refused(target, message):
    with pytest.raises(ValueError, match=message):
        MIRROR.transform(textured(40, 60), pf.Target(**target))


@pytest.mark.parametrize(("count", "container"), [(3, None), (7, None), (2, "PNG"), (5, "TIFF")])
def test_every_plane_of_a_class_map_moves(count, container):
    planes = np.random.default_rng(0).integers(0, 9, (40, 60, count), np.uint8)
    pipe, image = pf.Pipeline([pf.RandomRotation(30), pf.Resize(50)], mask_fill=255), textured(40, 60)
    if container == "TIFF":
        tifffile.imwrite(file := io.BytesIO(), planes, photometric="minisblack", planarconfig="contig")
    source = file.getvalue() if container == "TIFF" else encode(planes) if container else planes
    moved = pipe.transform(image, pf.Target(class_map=source), seed=1)[1]
    each = [pipe.transform(image, pf.Target(class_map=planes[:, :, k]), seed=1)[1].class_map for k in range(count)]
    np.testing.assert_array_equal(moved.class_map, np.dstack(each))
