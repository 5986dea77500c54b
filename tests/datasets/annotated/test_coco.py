import gc
import json
import pickle
import tracemalloc

import numpy as np
import pytest
from pycocotools import mask as coco_masks
from pycocotools.coco import COCO

import pixfeed as pf
from tests.support import encode, textured

pytestmark = pytest.mark.filterwarnings("ignore:__array__ implementation")  # the oracle's


def compressed(mask):
    encoded = coco_masks.encode(np.asfortranarray(mask.astype(np.uint8)))
    return {"size": encoded["size"], "counts": encoded["counts"].decode()}


def record():
    speckled = textured(40, 60)[:, :, 0] > 150
    person = {"id": 1, "name": "person", "keypoints": ["nose", "left_eye", "right_eye"]}
    return {
        "annotations": [
            {
                "id": 1,
                "image_id": 7,
                "category_id": 1,
                "bbox": [5, 6, 20.5, 10],
                "segmentation": [[5.1, 6, 25.5, 6.3, 20, 16], [30, 30, 40, 30, 40, 39.9, 30, 38]],
                "keypoints": [10, 8, 2, 0, 0, 0, 12, 9, 1],
            },
            {"id": 2, "image_id": 3, "category_id": 18, "bbox": [0, 0, 9, 9], "segmentation": [[0, 0, 9, 0, 9, 9]]},
            {"id": 3, "image_id": 7, "category_id": 18, "bbox": [0, 0, 60, 40], "segmentation": compressed(speckled)},
            {
                "id": 4,
                "image_id": 7,
                "category_id": 1,
                "iscrowd": 1,
                "bbox": [2, 0, 4, 40],
                "segmentation": {"size": [40, 60], "counts": [95, 50, 30, 41, 2184]},
            },
        ],
        "images": [
            {"id": 7, "file_name": "a.png", "height": 40, "width": 60},
            {"id": 5, "file_name": "empty.png", "height": 20, "width": 30},
            {"id": 3, "file_name": "deep\\b.png", "height": 20, "width": 30},
        ],
        "categories": [{"id": 18, "name": "dog"}, person],
    }


def dataset(folder, content, encoding="utf-8", **options):
    (folder / "coco.json").write_text(json.dumps(content), encoding)
    return pf.COCO(folder, folder / "coco.json", **options)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_boxes_labels_points_and_crowds(tmp_path, encoding):
    data = pickle.loads(pickle.dumps(dataset(tmp_path, record(), encoding)))
    assert [path for path, _ in data] == [str(tmp_path / name) for name in ("a.png", "empty.png", "deep/b.png")]
    assert data.classes == {1: "person", 18: "dog"}
    target = data[0][1]
    assert target.boxes.tolist() == [[5, 6, 25.5, 16], [0, 0, 60, 40], [2, 0, 6, 40]]
    assert (target.labels.tolist(), target.fields["iscrowd"].tolist()) == ([1, 18, 1], [0, 0, 1])
    assert target.points[0].tolist() == [[10, 8, 2], [0, 0, 0], [12, 9, 1]]
    assert not target.points[1:].any()
    assert (target.size, target.image_id, target.flip_pairs) == ((40, 60), 7, ((1, 2),))
    empty = data[1][1]
    assert (empty.boxes.shape, empty.masks.shape, empty.points.shape) == ((0, 4), (0, 20, 30), (0, 3, 3))
    assert empty.labels.dtype == np.int64


def test_masks_equal_pycocotools(tmp_path):
    content, rng = record(), np.random.default_rng(0)
    shapes = [rng.uniform(-10, 70, (2, 2 * count)).round(2).tolist() for count in range(3, 30)]
    shapes += [compressed(rng.random((40, 60)) < share) for share in (0, 0.001, 0.01, 0.5, 0.99, 1)]
    for number, shape in enumerate(shapes, 10):
        content["annotations"].append({"id": number, "image_id": 7, "category_id": 1, "segmentation": shape})
    masks = dataset(tmp_path, content)[0][1].masks
    oracle = COCO(tmp_path / "coco.json")
    np.testing.assert_array_equal(masks, [oracle.annToMask(entry) for entry in oracle.imgToAnns[7]])


def test_options_leave_out_masks_and_crowds_and_renumber(tmp_path):
    data = dataset(tmp_path, record(), masks=False, crowds=False, first_label=1)
    assert (data[0][1].masks, data[0][1].labels.tolist()) == (None, [1, 2])
    assert (data.classes, data.category_ids) == ({1: "person", 2: "dog"}, {1: 1, 2: 18})


def test_a_file_of_the_least_that_exporters_write(tmp_path):
    (tmp_path / "a.png").write_bytes(encode(textured(20, 30)))
    entry = {"image_id": "x", "category_id": 2.0, "segmentation": [2, 3, 12, 3, 12, 9, 2, 9]}
    target = dataset(tmp_path, {"images": [{"id": "x", "file_name": "a.png"}], "annotations": [entry]})[0][1]
    assert (target.boxes.tolist(), target.masks.shape, target.masks.sum()) == ([[2, 3, 12, 9]], (1, 20, 30), 60)
    assert len(dataset(tmp_path, {"images": [{"id": 1, "file_name": "a.png"}]})[0][1]) == 0


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"bbox": [1, 2, 3]}, r'annotations\[1\] \(id 2\): "bbox" must be'),
        ({"image_id": 99}, r"image ids that are not in .*99"),
        ({"category_id": 5}, r"category ids that are not in .*5"),
        ({"keypoints": [1, 2]}, "x, y and visibility"),
        ({"segmentation": [[1, 2, 3]]}, "lists of x, y"),
        ({"segmentation": [[0, 0, 1e9, 0, 5, 5]]}, "b.png: object 0: its polygon"),
        ({"segmentation": {"size": [20, 30], "counts": [5, 3]}}, "b.png: .* add up to the image's 600"),
        ({"segmentation": {"size": [30, 20], "counts": [600]}}, "b.png: .* the image's size"),
        ({"segmentation": {"size": [20, 30], "counts": "0o"}}, "b.png: .* counts must be"),
    ],
)
def test_a_bad_annotation_is_named(tmp_path, change, message):
    content = record()
    content["annotations"][1] |= change
    with pytest.raises(ValueError, match=f"coco.json: .*{message}"):
        list(dataset(tmp_path, content))


def test_other_files_are_refused(tmp_path):
    with pytest.raises(ValueError, match="expected a COCO annotation file"):
        dataset(tmp_path, record()["annotations"])
    with pytest.raises(ValueError, match=r'annotations\[0\] must be an object with "image_id" and "category_id"'):
        dataset(tmp_path, record() | {"annotations": [{"image_id": 7, "caption": "a cat"}]})
    with pytest.raises(FileNotFoundError, match="root must be a folder"):
        pf.COCO(tmp_path / "none", tmp_path / "coco.json")


def test_no_python_object_is_kept_for_an_annotation(tmp_path):
    content = record()
    content["annotations"] = [content["annotations"][1]] * 5000
    dataset(tmp_path, content)
    tracemalloc.start()
    data = pf.COCO(tmp_path, tmp_path / "coco.json")
    gc.collect()
    kept = tracemalloc.take_snapshot().traces
    tracemalloc.stop()
    assert len(data[2][1]) == 5000
    assert len(kept) < 500
    assert sum(block.size for block in kept) < 5000 * 160


def one_image(folder, *objects, image=None, categories=({"id": 1},), **options):
    images = [{"id": 1, "height": 40, "width": 60} | (image or {"file_name": "a.png"})]
    annotations = [{"image_id": 1, "category_id": 1} | each for each in objects]
    return dataset(folder, {"images": images, "annotations": annotations, "categories": list(categories)}, **options)


SQUARE = [5, 5, 25, 5, 25, 25, 5, 25]


@pytest.mark.parametrize(
    "entry",
    [
        {"segmentation": np.reshape(SQUARE, (4, 2)).tolist()},
        {"segmentation": np.reshape(SQUARE, (1, 4, 2)).tolist()},
        {"segmentation": [list(map(str, SQUARE))], "bbox": ["5", "5", "20.0", "20"], "image_id": "1", "iscrowd": "0"},
    ],
)
def test_exporters_spellings_give_the_same_object(tmp_path, entry):
    path, target = one_image(tmp_path, entry, image={"coco_url": "http://host.invalid/val2017/a.png"})[0]
    assert path == str(tmp_path / "val2017/a.png")
    assert (target.boxes.tolist(), target.masks.sum()) == ([[5, 5, 25, 25]], 400)


def test_a_list_of_run_length_masks_is_merged(tmp_path):
    rng = np.random.default_rng(0)
    for share in 0.001, 0.003, 0.5:
        parts = [compressed(rng.random((40, 60)) < share) for _ in range(2)]
        target, merged = one_image(tmp_path, {"segmentation": parts})[0][1], coco_masks.merge(parts)
        np.testing.assert_array_equal(target.masks[0], coco_masks.decode(merged))
        x, y, width, height = coco_masks.toBbox(merged)
        assert target.boxes.tolist() == [[x, y, x + width, y + height]]


@pytest.mark.parametrize(
    ("objects", "message"),
    [
        ([{"bbox": [30, 10, -2, 9]}], r"annotations\[0\]: .* negative"),
        ([{"bbox": [0.1, 0.1, 0.5, 0.5]}], "fractions"),
        ([{"segmentation": [SQUARE]}, {"bbox": [1, 1, 9, 9]}], r"annotations\[1\]: it has only a box.* masks=False"),
        ([{"segmentation": {"size": [4, 6], "counts": [1, 23]}}], "the image's size"),
    ],
)
def test_faults_are_found_on_opening(tmp_path, objects, message):
    with pytest.raises(ValueError, match=message):
        one_image(tmp_path, *objects)


def test_outlines_that_would_take_gigabytes_are_past_a_limit(tmp_path):
    huge, side = {"segmentation": {"size": [2**14] * 2, "counts": [5, 2**28 - 5]}}, 2**14
    tracemalloc.start()
    with pytest.raises(pf.LimitError, match="outline is past the limit"):
        one_image(tmp_path, {"segmentation": [[-900, -900, 900, 900] * 5000]})[0]
    with pytest.raises(pf.LimitError, match="10 masks .* masks=False"):
        one_image(tmp_path, *[huge] * 10, image={"file_name": "a.png", "height": side, "width": side})[0]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**25


def test_each_skeleton_has_its_own_pairs(tmp_path):
    names = [["nose", "L_Ear", "R_Ear"], ["wingR", "wingL", "tail"], ["a", "b", "c"]]
    categories = [{"id": k, "keypoints": each} for k, each in enumerate(names)]
    objects = [{"category_id": k, "keypoints": [10, 5, 2, 20, 6, 2, 30, 7, 2]} for k in range(3)]
    target, mirror = one_image(tmp_path, *objects, categories=categories)[0][1], pf.Pipeline([pf.Flip()])
    moved = mirror.transform(textured(40, 60), target.select([0, 1]))[1]
    assert moved.points[:, :, 0].tolist() == [[50, 30, 40], [40, 50, 30]]
    with pytest.raises(ValueError, match="keypoints of label 2 .* flip_pairs"):
        mirror.transform(textured(40, 60), target)


@pytest.mark.parametrize(
    ("file", "folder"), [("annotations/instances_{}2017.json", "{}2017"), ("{}/_annotations.coco.json", "{}")]
)
def test_a_split_finds_its_file_and_its_images(tmp_path, file, folder):
    for number, split in enumerate(["train", "val"]):
        for name in file, f"{folder}/a.png", "annotations/captions_{}2017.json" if "2017" in file else file:
            (path := tmp_path / name.format(split)).parent.mkdir(exist_ok=True)
            path.write_text(json.dumps({"images": [{"id": number, "file_name": "a.png"}]}))
    with pytest.raises(ValueError, match="holds the splits"):
        pf.COCO(tmp_path)
    path, target = pf.COCO(tmp_path, split="val")[0]
    assert (path, target.image_id) == (str(tmp_path / folder.format("val") / "a.png"), 1)


@pytest.mark.parametrize("key", ["split", "file_name"])
def test_a_file_of_several_splits_needs_one_chosen(tmp_path, key):
    content = record()
    for image, split in zip(content["images"], ["train", "train", "val"], strict=True):
        image[key] = split if key == "split" else f"{split}/a.png"
    with pytest.raises(ValueError, match="holds the splits"):
        dataset(tmp_path, content)
    assert [(each.image_id, len(each)) for _, each in dataset(tmp_path, content, split="val")] == [(3, 1)]


@pytest.mark.parametrize("name", ["instances_{}2017.json", "{}/_annotations.coco.json"])
@pytest.mark.parametrize(("ids", "first_label"), [((1, 2), None), ((1, 7), None), ((1, 3), 1)])
def test_categories_are_numbered_as_in_the_training_file(tmp_path, name, ids, first_label):
    def opened(split, categories, **options):
        (path := tmp_path / name.format(split)).parent.mkdir(exist_ok=True)
        objects = [{"image_id": 1, "category_id": each, "bbox": [1, 1, 5, 5]} for each in categories]
        content = {"categories": [{"id": each, "name": name} for each, name in categories.items()]}
        path.write_text(json.dumps(content | {"images": [{"id": 1, "file_name": "a.png"}], "annotations": objects}))
        return pf.COCO(tmp_path, path, first_label=first_label, **options)

    train, lacking = opened("train", {1: "ant", 2: "bee", 3: "cat"}), dict(zip(ids, ["ant", "cat"], strict=True))
    with pytest.raises(ValueError, match="is 'cat' here, but .* in .*train.*; pass classes="):
        opened("val", lacking)
    val = opened("val", lacking, classes=train.classes)
    assert (val[0][1].labels.tolist(), val.classes, val.category_ids) == ([1, 3], train.classes, {1: 1, 3: ids[1]})
    assert opened("val", {1: "ant", 2: "bee"})[0][1].labels.tolist() == [1, 2]
    with pytest.raises(ValueError, match=r"classes must list .*\['dog'\]"):
        opened("val", {1: "dog"}, classes=train.classes)
