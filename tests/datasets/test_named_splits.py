import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import pixfeed as pf
from tests.datasets.archives import jpeg, members_of, write_tar
from tests.io.test_listing import touch

NAMES = [("train", "val"), ("train2017", "val2017"), ("Training", "Validation"), ("seg_train", "seg_valid")]


@pytest.mark.parametrize(("train", "val"), NAMES)
def test_split_folders_are_no_classes_and_agree_on_their_numbers(tmp_path, train, val):
    touch(tmp_path, *(f"{train}/{c}/1.png" for c in ("ant", "bee", "cat")), f"{val}/ant/1.png", f"{val}/cat/1.png")
    for make in pf.ImageFolder, pf.Images:
        with pytest.raises(ValueError, match="divided into splits.*split='train'"):
            make(tmp_path)
    with pytest.raises(ValueError, match=f"class 1 is 'cat' here, but 'bee' in .*{train}; pass classes="):
        pf.ImageFolder(tmp_path / val)
    classes = pf.ImageFolder(tmp_path, split="train").classes
    assert pf.ImageFolder(tmp_path, split="val").targets == pf.ImageFolder(tmp_path / val, classes=classes).targets
    assert pf.ImageFolder(tmp_path, split=val).targets == [0, 2]
    assert len(pf.Images(tmp_path, split="val")) == 2
    assert len(pf.Images(tmp_path, split=["train", "val"])) == 5
    assert pf.ImageFolder(tmp_path, classes=[train, val]).targets == [0, 0, 0, 1, 1]


def test_splits_inside_each_class_or_above_a_common_folder(tmp_path):
    touch(tmp_path, "a/cat/train/1.png", "a/cat/val/2.png", "a/dog/train/3.png", "a/dog/val/4.png")
    with pytest.raises(ValueError, match="cat is divided into splits"):
        pf.ImageFolder(tmp_path / "a")
    assert [(path[-5], label) for path, label in pf.ImageFolder(tmp_path / "a", split="val")] == [("2", 0), ("4", 1)]
    touch(tmp_path, "b/train/images/ant/1.png", "b/train/images/bee/1.png", "b/test/images/bee/1.png")
    with pytest.raises(ValueError, match="class 0 is 'bee' here"):
        pf.ImageFolder(tmp_path / "b/test/images")


def test_classes_that_sound_like_splits_and_parts_that_cannot_disagree(tmp_path):
    touch(tmp_path, *(f"train/{name}/1.png" for name in ("bullet_train", "test_tube", "train")))
    touch(tmp_path, "val/bullet_train/1.png", "test/unknown/1.png")
    assert [len(pf.ImageFolder(tmp_path / name)) for name in ("train", "val", "test")] == [3, 1, 1]


def test_folders_that_differ_only_in_case(tmp_path):
    touch(tmp_path, "a/cat/1.png", "a/Cat/1.png", "b/Cat/1.png", "b/dog/1.png")
    with pytest.raises(ValueError, match="'Cat' and 'cat' differ only in case"):
        pf.ImageFolder(tmp_path / "a")
    with pytest.raises(ValueError, match="'cat' and 'Cat' differ only in case"):
        pf.ImageFolder(tmp_path / "b", classes=["cat", "dog"])


@pytest.mark.parametrize("name", ["{}.csv", "{}/labels.csv", "labels_{}.tsv"])
def test_a_table_agrees_with_the_training_table(tmp_path, name):
    touch(tmp_path, "a.png", name.format("train"), name.format("valid"))
    for split, kinds in ("train", "abc"), ("valid", "ac"):
        (tmp_path / name.format(split)).write_text("f\ty\n" + "".join(f"a.png\t{kind}\n" for kind in kinds))
    options = {"image": "f", "label": "y", "root": tmp_path}
    with pytest.raises(ValueError, match="class 1 is 'c' here, but 'b' in"):
        pf.Table(tmp_path / name.format("valid"), **options)
    assert pf.Table(tmp_path / name.format("valid"), classes=list("abc"), **options).labels.tolist() == [0, 2]


def test_a_tables_column_of_splits(tmp_path):
    touch(tmp_path, "a.png")
    (path := tmp_path / "t.csv").write_text("f,y,Split\na.png,ant,train\na.png,bee,valid\na.png,cat,test\n")
    with pytest.raises(ValueError, match="column 'split', is divided into splits"):
        pf.Table(path, image="f", label="y")
    for split, labels in ("val", [1]), (["train", "test"], [0, 2]):
        assert pf.Table(path, image="f", label="y", split=split).labels.tolist() == labels


@pytest.mark.parametrize("name", ["{}-00000-of-00001", "{}/part-0", "train_test_{}2017", "split={}/0"])
@pytest.mark.parametrize("kind", ["tar", "parquet"])
def test_a_wildcard_or_folder_does_not_merge_split_files(tmp_path, name, kind):
    files = [tmp_path / f"{name.format(split)}.{kind}" for split in ("train", "validation")]
    for label, path in enumerate(files):
        path.parent.mkdir(exist_ok=True)
        if kind == "tar":
            write_tar(path, members_of([(jpeg(0), label)]))
        else:
            pq.write_table(pa.table({"image": [jpeg(0)], "label": [label]}), path)
    make = pf.Shards if kind == "tar" else pf.Parquet
    for paths in tmp_path, tmp_path / f"**/*.{kind}":
        with pytest.raises(ValueError, match="divided into splits"):
            make(paths)
        assert [make(paths, split=split).labels.tolist() for split in ("train", "val")] == [[0], [1]]
    assert len(make(files)) == len(make(tmp_path, split=["train", "val"])) == 2
    with pytest.raises(ValueError, match="has no split 'extra'"):
        make(tmp_path, split="extra")


def test_packs_must_number_their_classes_alike(tmp_path):
    for folder, classes in {"train": "abc", "more": "ab", "val": "ac"}.items():
        (tmp_path / folder).mkdir()
        write_tar(tmp_path / folder / "0.tar", members_of([(jpeg(0), 1)]))
        (tmp_path / folder / "classes.json").write_text(json.dumps(list(classes)))
    assert pf.Shards([tmp_path / "more", tmp_path / "train"]).classes == ["a", "b", "c"]
    with pytest.raises(ValueError, match="number their classes differently"):
        pf.Shards([tmp_path / "more", tmp_path / "val"])
    with pytest.raises(ValueError, match="class 1 is 'c' here, but 'b' in"):
        pf.Shards(tmp_path / "val")


@pytest.mark.parametrize(("train", "val"), [("train", "val_blurred"), ("traindata", "testdata"), ("train", "holdout")])
def test_any_evaluation_folder_agrees_with_the_training_folder(tmp_path, train, val):
    touch(tmp_path, *(f"{train}/{name}/1.png" for name in "Aab"), f"{val}/a/1.png")
    with pytest.raises(ValueError, match="class 0 is 'a' here, but 'A' in"):
        pf.ImageFolder(tmp_path / val)


def test_hugging_face_splits_of_any_name_stay_apart(tmp_path):
    for label, name in enumerate(["test", "test_hard", "extra"]):
        pq.write_table(pa.table({"image": [jpeg(0)], "label": [label]}), tmp_path / f"{name}-00000-of-00001.parquet")
    with pytest.raises(ValueError, match="divided into splits"):
        pf.Parquet(tmp_path)
    for split, labels in ("test", [0]), ("test_hard", [1]), (["extra", "test"], [2, 0]):
        assert pf.Parquet(tmp_path, split=split).labels.tolist() == labels


def test_images_of_several_splits_are_not_merged_by_a_wildcard_or_from_above(tmp_path):
    touch(tmp_path, "images/train/1.png", "images/val/1.png", "labels/train/1.txt")
    for paths in tmp_path, tmp_path / "images/*/*.png":
        with pytest.raises(ValueError, match="images is divided into splits"):
            pf.Images(paths)
    assert len(pf.Images(tmp_path / "images/{train,val}/*.png")) == 2


def test_lists_that_the_samples_would_not_follow_cannot_be_assigned(tmp_path):
    class Relabelled(pf.Shards):
        def __getitem__(self, index):
            return super().__getitem__(index)[0], self.labels[index]

    touch(tmp_path, "1.png")
    write_tar(tmp_path / "0.tar", members_of([(jpeg(0), 1), (jpeg(1), 2)]))
    shards, own = pf.Shards(tmp_path), Relabelled(tmp_path)
    for dataset, name in (pf.Images(tmp_path), "paths"), (shards, "labels"), (pf.split(shards, 1)[0], "labels"):
        with pytest.raises(AttributeError, match=f"{name} cannot be assigned"):
            setattr(dataset, name, getattr(dataset, name)[:1])
    own.labels = [5, 6]
    assert [label for _, label in own] == [5, 6]
