import pytest

from pixfeed.classify.evaluation import classes_of_folders
from pixfeed.classify.label_files import Label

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
    assert classes_of_folders([folder], LABELS) == {folder: index}


def test_an_unknown_folder_is_an_error_even_if_the_counts_agree():
    with pytest.raises(ValueError, match="match no class of the model: 'apple', 'pear'"):
        classes_of_folders(["apple", "pear"], [Label("cat"), Label("dog")])


def test_class_order_is_not_guessed():
    with pytest.raises(ValueError, match="give --labels"):
        classes_of_folders(["dog", "cat"], [Label("0"), Label("1")])
    with pytest.raises(ValueError, match=r"'crane' fits the classes \[0, 2\]"):
        classes_of_folders(["crane"], [Label("crane"), Label("x"), Label("crane")])


def test_wordnet_ids_keep_their_order():
    assert classes_of_folders(["n02000000", "n01000000"], [Label("0"), Label("1")]) == {"n01000000": 0, "n02000000": 1}
