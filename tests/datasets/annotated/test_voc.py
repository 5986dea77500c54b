import pickle

import numpy as np
import pytest
from PIL import Image

import pixfeed as pf
from tests.datasets.annotated.test_yolo_and_pairs import PICTURE, tree

HAND = "<part><name>hand</name><bndbox><xmin>1</xmin><ymin>1</ymin><xmax>2</xmax><ymax>2</ymax></bndbox></part>"


def xml(*names, box=(11, 6, 30, 20), extra=""):
    corners = "".join(
        f"<{tag}>{value}</{tag}>" for tag, value in zip(("xmin", "ymin", "xmax", "ymax"), box, strict=True)
    )
    objects = "".join(f"<object>{extra}<name> {name} </name><bndbox>{corners}</bndbox></object>" for name in names)
    return f"<annotation><size><width>80</width><height>40</height></size>{objects}</annotation>"


@pytest.fixture
def devkit(tmp_path):
    files = {f"JPEGImages/{stem}.jpg": PICTURE for stem in "abc"}
    files |= {"Annotations/a.xml": xml("person", extra=HAND), "Annotations/b.xml": xml()}
    files |= {"Annotations/c.xml": xml("cat", extra="<difficult>1</difficult>"), "SegmentationClass/a.png": ""}
    lists = {"Main/train": "b\r\na\r\n", "Main/val": "c", "Main/cat_train": "a -1", "Segmentation/train": "a"}
    top = tree(tmp_path / "VOCdevkit/VOC2012", files | {f"ImageSets/{name}.txt": text for name, text in lists.items()})
    ids = Image.fromarray(np.pad(np.full((15, 20), 15, np.uint8), ((5, 20), (10, 50))))
    ids.putpalette(np.random.default_rng(0).integers(0, 256, 768).tolist())
    ids.save(top / "SegmentationClass/a.png")
    return top


def test_boxes_cover_their_masks(devkit, tmp_path):
    ((path, target),) = pickle.loads(pickle.dumps(pf.VOC(tmp_path, split="train", masks=True)))
    moved = pf.Pipeline([pf.Flip()]).transform(path, target)[1]
    assert (moved.boxes.tolist(), moved.labels.tolist(), moved.image_id) == ([[50, 5, 70, 20]], [15], "a")
    assert (moved.class_map[5:20, 50:70] == 15).sum() == (moved.class_map > 0).sum() == 300


def test_splits_follow_their_lists(devkit):
    with pytest.raises(ValueError, match=r"holds the splits \['train', 'val'\]"):
        pf.VOC(devkit)
    assert [(each.image_id, each.class_map) for _, each in pf.VOC(devkit, split="train")] == [("b", None), ("a", None)]
    target = pf.VOC(devkit, split="val")[0][1]
    assert (target.labels.tolist(), target.fields["difficult"].tolist()) == ([8], [1])
    assert len(pf.VOC(devkit, split="val", difficult=False)[0][1]) == 0
    with pytest.raises(FileNotFoundError, match="c.jpg: it has no mask"):
        pf.VOC(devkit, split="val", masks=True)


def test_own_classes_are_numbered_alike_in_every_split(tmp_path):
    files = {
        "train/a.png": PICTURE,
        "train/a.xml": xml("ant", "cat"),
        "valid/b.png": PICTURE,
        "valid/b.xml": xml("cat"),
    }
    for data in pf.VOC(tree(tmp_path, files), split="val"), pf.VOC(tmp_path / "valid"):
        assert (data.classes, data[0][1].labels.tolist()) == ({1: "ant", 2: "cat"}, [2])
    with pytest.raises(ValueError, match="a.xml: the class 'ant' is not in classes"):
        pf.VOC(tmp_path / "train", classes=["cat"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (xml("cat", box=(9, 1, 5, 5)), "a.xml, object 0: .* xmin <= xmax"),
        (xml("cat", box=(1, 1, "", 5)), "a.xml, object 0"),
        (xml("cat", box=(0.1, 0.1, 0.5, 0.5)), "fractions"),
        (xml("cat", "Cat"), "differ only in case"),
        (xml("red fox", "red  fox"), "differ only in case or spacing"),
        (xml("cat")[:-9], "a.xml: not a valid annotation"),
    ],
)
def test_faults_are_found_on_opening(tmp_path, text, message):
    with pytest.raises(ValueError, match=message):
        pf.VOC(tree(tmp_path, {"a.png": PICTURE, "a.xml": text}))
