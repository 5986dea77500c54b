import pytest

from pixfeed.classify.evaluation import Evaluation, classes_of_folders
from pixfeed.classify.labels import Label
from pixfeed.classify.results import Classification, Prediction
from tests.support import encode, textured

LABELS = [
    Label("tabby, tabby cat", "n02123045"),
    Label("Cardigan, corgi"),
    Label("cardigan"),
    Label("café"),
    Label("0"),
]


@pytest.mark.parametrize(
    ("folder", "index"),
    [
        ("tabby", 0),
        ("Tabby_Cat", 0),
        ("n02123045", 0),
        ("n09999999_corgi", 1),
        ("Cardigan, corgi", 1),
        ("cardigan", 2),
        ("cafe\u0301", 3),
        ("003", 3),
        ("0", 4),
    ],
)
def test_folders_are_matched_by_name(folder, index):
    assert classes_of_folders([folder], LABELS) == {folder: {index}}


def test_an_unknown_folder_is_an_error_even_if_the_counts_agree():
    with pytest.raises(ValueError, match="match no class of the model: 'apple', 'pear'"):
        classes_of_folders(["apple", "pear"], [Label("cat"), Label("dog")])


def test_nameless_classes_follow_the_sorted_folders():
    with pytest.warns(UserWarning, match="sorted order"):
        assert classes_of_folders(["dog", "cat"], [Label("0"), Label("1")]) == {"cat": {0}, "dog": {1}}


def test_a_name_shared_by_two_classes():
    with pytest.warns(UserWarning, match="each counts as right"):
        assert classes_of_folders(["crane"], [Label("crane"), Label("x"), Label("crane")]) == {"crane": {0, 2}}


def test_a_folder_of_pictures_without_extensions_is_a_class_by_content(tmp_path):
    (tmp_path / "tabby").mkdir()
    (picture := tmp_path / "tabby/upload").write_bytes(encode(textured(8, 8)))
    evaluation = Evaluation([str(tmp_path)], LABELS, by_content=True)
    evaluation.add(Classification(str(picture), [Prediction(0, "tabby", 1.0)]))
    assert evaluation.by_folder["tabby"].top1 == 1
