import os
import pickle
import tracemalloc

import numpy as np
import pytest

import pixfeed as pf
from tests.io.test_listing import touch


def samples(dataset):
    return [(os.path.relpath(path, dataset.root), label) for path, label in dataset]


@pytest.fixture
def pets(tmp_path):
    touch(tmp_path, "dog/1.jpg", "cat/2.PNG", "cat/1.jpg", "cat/kittens/0.jpg", "cat/notes.txt", "cover.jpg")
    return tmp_path


def test_classes_and_samples_are_sorted(pets):
    dataset = pf.ImageFolder(pets)
    assert dataset.classes == ["cat", "dog"]
    assert samples(dataset) == [("cat/1.jpg", 0), ("cat/2.PNG", 0), ("cat/kittens/0.jpg", 0), ("dog/1.jpg", 1)]
    assert dataset.labels.tolist() == [0, 0, 0, 1]


def test_indexing_works_like_a_list(pets):
    dataset = pf.ImageFolder(pets)
    assert dataset[-1] == dataset[np.int32(3)] == (str(pets / "dog/1.jpg"), 1)
    for outside in 4, -5:
        with pytest.raises(IndexError, match="4 samples"):
            dataset[outside]
    with pytest.raises(TypeError, match="integer, got 1.0"):
        dataset[1.0]


@pytest.mark.frameworks
def test_order_equals_torchvisions(tmp_path):
    from torchvision.datasets import ImageFolder

    rng = np.random.default_rng(0)
    folders = ["a", "a b", "a-b", "a.b", "ab", "B", "_c", "10", "9", "é", "猫"]
    for number in range(400):
        parts = rng.choice(folders, rng.integers(1, 5))
        touch(tmp_path, "/".join(parts) + f"/{rng.choice(folders)}{number}.{rng.choice(['jpg', 'JPEG', 'png', 'txt'])}")
    ours, theirs = pf.ImageFolder(tmp_path), ImageFolder(tmp_path)
    assert ours.classes == theirs.classes
    assert list(ours) == ours.samples == theirs.samples
    assert (ours.targets, ours.class_to_idx) == (theirs.targets, theirs.class_to_idx)


def test_torchvisions_attributes(pets):
    dataset = pf.ImageFolder(pets, classes=["dog", "fish", "cat"])
    assert dataset.class_to_idx == {"dog": 0, "fish": 1, "cat": 2}
    assert dataset.targets == [2, 2, 2, 0]
    assert dataset.samples == list(dataset)
    assert pf.ImageFolder(pets, classes={"dog": "barks"}.get).class_to_idx == {"dog": "barks"}


def test_changing_samples_changes_the_dataset(pets):
    dataset = pf.ImageFolder(pets)
    whole, before = list(dataset), dataset.fingerprint()
    assert (dataset.samples, dataset.targets, dataset.fingerprint()) == (whole, [0, 0, 0, 1], before)
    dataset.samples = whole[2:]
    assert (list(dataset), dataset.targets, dataset.labels.tolist()) == (whole[2:], [0, 1], [0, 1])
    assert dataset.fingerprint() != before
    del dataset.samples[0]
    assert (len(dataset), dataset.get_batch(np.array([0]))) == (1, ([whole[3][0]], [1]))


@pytest.mark.parametrize("classes", [None, str.upper])
def test_a_batch_of_samples_equals_them_one_by_one(pets, classes):
    touch(pets, "猫/é.jpg")
    dataset = pf.ImageFolder(pets, classes=classes)
    indices = np.array([4, 0, 3, 3, 2])
    assert list(zip(*dataset.get_batch(indices), strict=True)) == [dataset[index] for index in indices]


def test_litter_makes_no_class(pets):
    touch(pets, ".ipynb_checkpoints/1.jpg", "__MACOSX/cat/._1.jpg", ".git/x.png", "cat/._1.jpg")
    dataset = pf.ImageFolder(pets)
    assert (dataset.classes, len(dataset)) == (["cat", "dog"], 4)


def test_an_empty_class_keeps_its_number(pets):
    (pets / "cow").mkdir()
    dataset = pf.ImageFolder(pets)
    assert (dataset.classes, dataset[-1][1]) == (["cat", "cow", "dog"], 2)


def test_a_link_to_the_root_brings_no_other_class_in(tmp_path):
    touch(tmp_path, "train/dog/1.jpg", "store/cats/1.jpg", "val/cat/1.jpg")
    (tmp_path / "train/cat").symlink_to("../store/cats")
    (tmp_path / "store/cats/back").symlink_to("../../train")
    (tmp_path / "train/dog/up").symlink_to("../..")
    (tmp_path / "train/again").symlink_to(".")
    assert samples(pf.ImageFolder(tmp_path / "train")) == [("cat/1.jpg", 0), ("dog/1.jpg", 1)]


def test_a_list_fixes_the_labels_of_a_split_that_lacks_a_class(pets):
    dataset = pf.ImageFolder(pets, classes=["dog", "bird", "cat"])
    assert dataset.classes == ["dog", "bird", "cat"]
    assert dataset.labels.tolist() == [2, 2, 2, 0]


def test_a_folder_outside_the_list_is_left_out_with_a_warning(pets):
    with pytest.warns(UserWarning, match="not in classes: 'cat'"):
        assert samples(pf.ImageFolder(pets, classes=["dog"])) == [("dog/1.jpg", 0)]


def test_a_function_gives_labels_or_skips(pets):
    dataset = pf.ImageFolder(pets, classes={"dog": 0}.get)
    assert (dataset.classes, samples(dataset)) == (["dog"], [("dog/1.jpg", 0)])
    assert pf.ImageFolder(pets, classes=str.upper).labels == ["CAT", "CAT", "CAT", "DOG"]


@pytest.mark.parametrize("classes", ["cat", {"cat", "dog"}, {"cat": 1}, 2, [0, 1], ["cat", "dog", "cat"]])
def test_classes_that_cannot_be_numbered_are_refused(pets, classes):
    with pytest.raises((TypeError, ValueError), match="classes must"):
        pf.ImageFolder(pets, classes=classes)


@pytest.mark.parametrize(
    ("files", "classes", "found"),
    [
        ([], None, "must end in one of .jpg"),
        (["cat/a.txt"], None, "must end in one of .jpg"),
        (["a.jpg", "b.jpg"], None, "2 directly inside"),
        (["cat/a.jpg"], ["Cat"], "leaves out all of its folders: 'cat'"),
    ],
)
def test_no_images_says_what_was_expected(tmp_path, files, classes, found):
    touch(tmp_path, *files)
    with pytest.raises(FileNotFoundError, match=f"one subfolder for each class.*{found}"):
        pf.ImageFolder(tmp_path, classes=classes)


def test_a_root_that_is_no_folder_is_named(pets):
    for name, error in ("missing", FileNotFoundError), ("cover.jpg", NotADirectoryError):
        with pytest.raises(error, match=name):
            pf.ImageFolder(pets / name)


def test_odd_names_survive_packing_and_pickling(tmp_path):
    names = sorted(["naïve 猫.jpg", "line\nbreak.jpg", os.fsdecode(b"latin\xe9.jpg")])
    touch(tmp_path, *(f"é/{name}" for name in names))
    dataset = pickle.loads(pickle.dumps(pf.ImageFolder(tmp_path)))
    assert samples(dataset) == [(f"é/{name}", 0) for name in names]


def test_paths_outlive_a_change_of_directory(pets, monkeypatch):
    monkeypatch.chdir(pets)
    dataset = pf.ImageFolder(".")
    monkeypatch.chdir(pets / "dog")
    assert os.path.exists(dataset[0][0])


def test_a_file_takes_under_100_bytes(tmp_path):
    touch(tmp_path, *(f"n{c:08}/n{c:08}_{i}.JPEG" for c in range(20) for i in range(150)))
    pf.ImageFolder(tmp_path)
    tracemalloc.start()
    dataset = pf.ImageFolder(tmp_path)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 100 * len(dataset)
