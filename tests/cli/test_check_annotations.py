import json

import numpy as np
import pytest

import pixfeed as pf
from tests.datasets.annotated.test_voc import xml
from tests.datasets.annotated.test_yolo_and_pairs import BOX, PICTURE, tree
from tests.support import encode, run_cli


def checked(folder, *arguments):
    """For each split: the objects or pixels of each class, and the faults."""
    result = run_cli("check", *arguments, "--json", "--preview", "preview.png", cwd=folder)
    assert (result.returncode, result.stderr) == (1, "")
    assert pf.read(folder / "preview.png").std() > 20
    return {
        each["split"]: (
            {row["name"]: row.get("objects", row.get("pixels")) for row in each["classes"]},
            "\n".join(f"{fault['path']}: {fault['cause']}" for fault in each["faults"]),
        )
        for each in json.loads(result.stdout)["annotations"]
    }


def test_yolo_gets_every_fault_of_every_split(tmp_path):
    files = dict.fromkeys(["images/train/a.png", "images/val/b.png"], PICTURE) | {"pets.yaml": "names: [cat, dog]"}
    files |= {"labels/train/a.txt": f"{BOX}7 .5 .5 .1 .1\n1 50 20 9 9\n{BOX}1 1 .5 .4 .4", "labels/train/gone.txt": BOX}
    found = checked(tree(tmp_path, files | {"labels/val/b.txt": BOX}), ".")
    assert found["val"] == ({"cat": 1, "dog": 0}, "")
    counts, faults = found["train"]
    assert (counts, faults.count("\n")) == ({"cat": 1, "dog": 1}, 4)
    for part in (
        "line 2: the class",
        "line 3: coordinates",
        "line 4: it repeats",
        "gone.txt: no image",
        "reaches outside",
    ):
        assert part in faults
    text = run_cli("check", "pets.yaml", "--split", "train", cwd=tmp_path).stdout
    assert "YOLO train: 1 images, 5 faulty annotations" in text


def test_coco(tmp_path):
    objects = [
        {},
        {"bbox": [5, 5, -1, 9]},
        {"category_id": 8},
        {"image_id": 9},
        {"bbox": [5, 5, 0, 9]},
        {"image_id": 2},
    ]
    record = {
        "images": [{"id": k, "file_name": f"{k}.png", "height": 40 * k, "width": 80} for k in (1, 2)],
        "annotations": [{"image_id": 1, "category_id": 1, "bbox": [5, 5, 20, 20]} | each for each in objects],
        "categories": [{"id": 1, "name": "cat"}],
    }
    tree(tmp_path, {"photos/1.png": PICTURE, "photos/2.png": PICTURE, "a.json": json.dumps(record)})
    faults = checked(tmp_path, "photos", "a.json")[None][1]
    for part in "negative", '"categories": 8', '"images": 9', "has no area", "2.png: the image is 40 high":
        assert part in faults


def test_voc(tmp_path):
    files = {"JPEGImages/a.png": PICTURE, "JPEGImages/b.png": PICTURE, "Annotations/a.xml": xml("dog", "dog")}
    counts, faults = checked(tree(tmp_path, files | {"Annotations/b.xml": xml("cat", box=(9, 1, 5, 5))}), ".")[None]
    assert (counts["dog"], counts["cat"]) == (2, 0)
    assert "b.xml, object 0" in faults


def test_pairs(tmp_path):
    ids = np.eye(40, 80, dtype=np.uint8)
    masks = {"a.png": encode(ids), "b.png": encode(ids[1:]), "c.jpg": encode(ids, "JPEG"), "d.png": PICTURE}
    tree(tmp_path, {f"i/{stem}.png": PICTURE for stem in "abcde"} | {f"m/{name}": data for name, data in masks.items()})
    counts, faults = checked(tmp_path, "i", "--masks", "m")[None]
    assert counts == {"0": 3160, "1": 40}
    for part in "is 39 high", "must not be a JPEG", "colors=", "e.png: it has no mask":
        assert part in faults


@pytest.mark.parametrize("output", ["i/a.png", "m/a.png"])
def test_a_preview_replaces_no_input(tmp_path, output):
    tree(tmp_path, {"i/a.png": PICTURE, "m/a.png": PICTURE})
    result = run_cli("check", "i", "--masks", "m", "--preview", output, cwd=tmp_path)
    assert "would replace one of the inputs" in result.stderr
    assert (tmp_path / output).read_bytes() == PICTURE
