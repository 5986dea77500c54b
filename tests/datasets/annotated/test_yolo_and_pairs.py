import numpy as np
import pytest
from PIL import Image

import pixfeed as pf
from tests.support import encode, textured

PICTURE = encode(textured(40, 80))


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
    with pytest.warns(UserWarning, match="holds the splits"):
        assert len(pf.YOLO(tree(tmp_path, {"labels/train/a.txt": ""}))) == 2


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
