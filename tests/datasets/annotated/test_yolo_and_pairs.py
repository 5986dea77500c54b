import numpy as np
import pytest
from PIL import Image

import pixfeed as pf
from tests.support import encode, textured

PICTURE = encode(textured(40, 80))
BOX = "0 .5 .5 .5 .5\n"


def tree(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return root


@pytest.mark.parametrize(
    ("images", "labels", "root"),
    [
        ("images", "labels", "."),
        ("images/train", "labels/train", "images/train"),
        ("images/train", "labels/train", "."),
        ("train/images", "train/labels", "train"),
        (".", ".", "."),
    ],
)
def test_the_usual_layouts(tmp_path, images, labels, root):
    files = {f"{images}/{name}.png": PICTURE for name in ("a.1", "empty", "none")}
    files |= {f"{labels}/a.1.txt": "1 0.5 0.5 0.25 0.5\n0 0.25 0.25 0.5 0.5\n", f"{labels}/empty.txt": ""}
    data = pf.YOLO(tree(tmp_path, files | {"data.yaml": "names:\n  0: no\n  1: café\n"}) / root)
    assert data[0][0] == str(tmp_path / images / "a.1.png")
    assert data[0][1].boxes.tolist() == [[30, 10, 50, 30], [0, 0, 40, 20]]
    assert [target.labels.tolist() for _, target in data] == [[1, 0], [], []]
    assert (data.classes, data[2][1].boxes.shape, data[0][1].masks) == ({0: "no", 1: "café"}, (0, 4), None)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_labels_as_editors_save_them(tmp_path, encoding):
    text = "\r\n 1.0\t0.5  5e-1 .25 0.5 \r\n\r\n".encode(encoding)
    data = pf.YOLO(
        tree(tmp_path, {"images/a.png": PICTURE, "labels/a.txt": text, "labels/classes.txt": "x\r\ny z\r\n"})
    )
    assert (data[0][1].boxes.tolist(), data.classes) == ([[30, 10, 50, 30]], {0: "x", 1: "y z"})


def test_polygons_and_poses(tmp_path):
    tree(tmp_path, {"a.png": PICTURE, "a.txt": "2 0.25 0.25 0.5 0.25 0.5 0.75 0.25 0.75"})
    target, painted = pf.YOLO(tmp_path)[0][1], np.zeros((1, 40, 80), bool)
    painted[0, 10:30, 20:40] = True
    assert target.boxes.tolist() == [[20, 10, 40, 30]]
    np.testing.assert_array_equal(target.masks, painted)
    target = pf.YOLO(tree(tmp_path, {"data.yaml": "kpt_shape: [2, 2]\nflip_idx: [1, 0]"}))[0][1]
    assert (target.points.tolist(), target.flip_pairs) == ([[[40, 30, 2], [20, 30, 2]]], ((0, 1),))


def test_fractions_are_of_the_upright_picture(tmp_path):
    exif = Image.Exif()
    exif[0x112] = 6
    tree(tmp_path, {"a.jpg": encode(textured(40, 80), "JPEG", exif=exif), "a.txt": "0 0.5 0.5 1 1"})
    assert pf.YOLO(tmp_path)[0][1].boxes.tolist() == [[0, 0, 40, 80]]
    assert pf.YOLO(tmp_path, orient=False)[0][1].boxes.tolist() == [[0, 0, 80, 40]]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("0 40 20 10 10", "fractions"),
        ("0 0,5 0,5 0,1 0,1", "a point before their decimals"),
        ("0 0.5 0.5 0.1", "a box of 4 numbers"),
        ("0 0.5 0.5 0.1 0.1 0.93", "a box of 4 numbers"),
        ("0.5 0.5 0.5 0.1 0.1", "whole number"),
        ("0 0.5 nan 0.1 0.1", "finite"),
        ("0 0.5 0.5 -0.1 0.1", "negative"),
    ],
)
def test_a_bad_line_is_named(tmp_path, line, message):
    with pytest.raises(ValueError, match=f"a.txt, line 2: .*{message}"):
        pf.YOLO(tree(tmp_path, {"a.png": PICTURE, "a.txt": f"0 0.5 0.5 1 1\n{line}"}))


def test_a_wrong_folder_is_noticed(tmp_path):
    tree(tmp_path, {"images/train/a.png": PICTURE, "images/val/a.png": PICTURE})
    with pytest.raises(FileNotFoundError, match="no labels found"):
        pf.YOLO(tmp_path / "images/train")
    with pytest.raises(FileNotFoundError, match="none of the 1 images has a label file"):
        pf.YOLO(tree(tmp_path, {"labels/train/a.png.txt": BOX}) / "images/train")


@pytest.mark.parametrize(
    ("images", "settings"),
    [
        ("images/{}2017", ""),
        ("{}/images", "train: ../train/images\nval: ../val/images"),
        ("images/{}", "path: /another/machine\ntrain: images/train\nval: [images/val]\ntest:  # none"),
        ("images/{0[0]}", "train: images/t\nval: images/v"),
        ("images", "train: train.txt\nval: val.txt"),
    ],
)
def test_splits_are_never_merged(tmp_path, images, settings):
    for split in "train", "val":
        name = f"{images.format(split)}/{split[::-1]}"
        files = {f"{name}.png": PICTURE, f"{name.replace('images', 'labels')}.txt": BOX}
        tree(tmp_path, files | {f"{split}.txt": f"./{name}.png\r\n", "pets.yaml": f"names: [cat]\n{settings}"})
    for root in tmp_path, tmp_path / "pets.yaml":
        with pytest.raises(ValueError, match="holds the splits .* split='train"):
            pf.YOLO(root)
        with pytest.raises(ValueError, match="has no split 'test'"):
            pf.YOLO(root, split="test")
        data = pf.YOLO(root, split="validation", first_label=1)
        assert [(path[-7:], target.labels.tolist()) for path, target in data] == [("lav.png", [1])]
        assert data.classes == {1: "cat"}


def test_one_folder_as_both_splits_needs_no_choice(tmp_path):
    settings = "train: &all images/train\nval: *all\nnc: 1"
    tree(tmp_path, {"images/train/a.png": PICTURE, "labels/train/a.txt": BOX * 2, "data.yaml": settings})
    for root in tmp_path, tmp_path / "data.yaml", tmp_path / "images/train":
        assert [len(target) for _, target in pf.YOLO(root)] == [1]  # and the repeated line counts once


def test_settings_are_found_under_any_name(tmp_path):
    files = {"obj_train_data/a.png": PICTURE, "obj_train_data/a.txt": "0 .5 .5 1 1 .1 .1 .2 .2", "obj.names": "cat"}
    assert pf.YOLO(tree(tmp_path, files) / "obj_train_data").classes == {0: "cat"}
    files = {"hyp.yaml": "lr0: [", "net.yaml": "nc: 9\nbackbone: []"}
    files["eyes.yml"] = "names: [face]\nkpt_shape: [2, 2]\nkpt_names: {0: [eyeR, eyeL]}"
    assert pf.YOLO(tree(tmp_path, files))[0][1].flip_pairs == ((1, 0),)
    with pytest.raises(ValueError, match="eyes.yml.*other.yaml.* give one of them as root"):
        pf.YOLO(tree(tmp_path, {"other.yaml": "names: [dog]"}))


@pytest.mark.parametrize(
    ("labels", "settings", "message"),
    [
        ("2 .5 .5 1 1", "names: [a, b]", "line 1: the class must be one of the 2"),
        ("2 .5 .5 1 1", "nc: 2", "line 1: the class must be one of the 2"),
        (BOX, "nc: 3\nnames: [a, b]", "nc is 3, but there are 2 names"),
        (f"0 0 0 1 0 1 1\n{BOX}", "nc: 1", "line 2: it has only a box.* masks=False"),
        (BOX, "kpt_shape: [3, 2]\nflip_idx: [1, 0]", "flip_idx must give the twin of each of the 3"),
        (BOX, "kpt_shape: [3, 2]\nflip_idx: [1, 2, 0]", "flip_idx must give the twin"),
    ],
)
def test_labels_that_disagree_with_the_settings_are_refused_on_opening(tmp_path, labels, settings, message):
    with pytest.raises(ValueError, match=message):
        pf.YOLO(tree(tmp_path, {"a.png": PICTURE, "a.txt": labels, "data.yaml": settings}))


def test_aliases_that_multiply_are_past_a_limit(tmp_path):
    levels = [f"a{k}: &a{k} [{', '.join([f'*a{k - 1}'] * 9)}]" for k in range(1, 30)]
    tree(tmp_path, {"a.png": PICTURE, "a.txt": BOX, "data.yaml": "\n".join(["a0: &a0 x", *levels, "names: *a29"])})
    with pytest.raises(pf.LimitError, match="aliases"):
        pf.YOLO(tmp_path)


def paired(data, root):
    start = len(str(root)) + 1
    return [(path[start:], target.class_map[start:]) for path, target in data]


def test_pairs_match_by_name_whatever_the_order(tmp_path):
    names = ["i/a.jpg", "i/a-1.jpg", "i/x/a.jpg", "m/0.png", "m/a.png", "m/a-1.png", "m/x/a.png", "m/._a.png"]
    tree(tmp_path, dict.fromkeys(names, PICTURE))
    expected = [("i/a-1.jpg", "m/a-1.png"), ("i/a.jpg", "m/a.png"), ("i/x/a.jpg", "m/x/a.png")]
    assert paired(pf.Pairs(tmp_path / "i", tmp_path / "m"), tmp_path) == expected
    with pytest.raises(ValueError, match="a.jpg has several masks"):
        pf.Pairs(tmp_path / "i", tree(tmp_path, {"m/a.tif": PICTURE}) / "m")
    with pytest.raises(FileNotFoundError, match=r"1 of the 4 images .* no mask .*'b.jpg'"):
        pf.Pairs(tree(tmp_path, {"i/b.jpg": PICTURE}) / "i", tmp_path / "m")


def test_pairs_in_one_folder(tmp_path):
    tree(tmp_path, dict.fromkeys(["a.jpg", "a_mask.png"], PICTURE))
    assert paired(pf.Pairs(tmp_path, tmp_path, mask_suffix="_mask"), tmp_path) == [("a.jpg", "a_mask.png")]
    with pytest.raises(ValueError, match="the same folder"):
        pf.Pairs(tmp_path, tmp_path)


def test_pairs_keep_splits_apart_and_refuse_jpeg_masks(tmp_path):
    tree(tmp_path, dict.fromkeys(["i/train/a.png", "i/val/b.png", "m/train/a.jpg", "m/val/b.png"], PICTURE))
    with pytest.raises(ValueError, match="holds the splits"):
        pf.Pairs(tmp_path / "i", tmp_path / "m")
    assert paired(pf.Pairs(tmp_path / "i", tmp_path / "m", split="val"), tmp_path) == [("i/val/b.png", "m/val/b.png")]
    with pytest.raises(ValueError, match="a.jpg: a class map must not be a JPEG"):
        pf.Pairs(tmp_path / "i", tmp_path / "m", split="train")


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "P"])
def test_colours_become_ids_and_ids_are_remapped(tmp_path, mode):
    colours = np.array([(0, 0, 0), (128, 0, 0), (0, 0, 128), (224, 224, 192)], np.uint8)
    ids = np.random.default_rng(0).integers(0, 4, (40, 80))
    painted = Image.fromarray(colours[ids])
    tree(tmp_path, {"i/a.png": PICTURE, "m/a.png": b""})
    (painted.quantize(4) if mode == "P" else painted.convert(mode)).save(tmp_path / "m/a.png")

    def read(**options):
        return pf.Pairs(tmp_path / "i", tmp_path / "m", **options)[0][1].class_map

    np.testing.assert_array_equal(read(colors=colours), ids)
    np.testing.assert_array_equal(read(colors=colours, remap={3: -100, 1: 2, 2: 1}), np.array([0, 2, 1, -100])[ids])
    merged = dict(zip(map(tuple, colours.tolist()), [0, 1, 1, 255], strict=True))
    np.testing.assert_array_equal(read(colors=merged), np.array([0, 1, 1, 255])[ids])
    with pytest.raises(ValueError, match=r"a.png has the colour \(224, 224, 192\) at x=\d+, y=0"):
        read(colors=colours[:3])
    with pytest.raises(ValueError, match="each colour once"):
        read(colors=colours[[0, 0]])
