import glob
import os

import pytest

import pixfeed as pf
from pixfeed._util.urls import shown_url
from pixfeed.datasets import paths
from tests.io.test_listing import touch


@pytest.fixture
def tree(tmp_path, monkeypatch):
    touch(tmp_path, "a.png", "b.jpg", "c.txt", ".d.jpg", "x/1.jpg", "x/y/2.JPG", "z/[3].jpg", "z/{4}.jpg")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize("pattern", ["*", "**/*.jpg", "**", "*/*", "*/y/?.*", "x/../[ab].*", "./x/**/*", "*/**/*.JPG"])
def test_wildcards_match_as_pythons_do(tree, pattern):
    for each in pattern, str(tree / pattern):
        expected = sorted(path for path in glob.glob(each, recursive=True) if path.lower().endswith(("jpg", "png")))
        assert list(paths.expand_paths(each)) == expected


def test_braces_folders_and_names_that_only_look_like_patterns(tree):
    assert pf.Images("*.{jpg,png,gif}").paths == [str(tree / "a.png"), str(tree / "b.jpg")]
    listed = ["{z,x/y}", "z/[3].jpg", "z/{4}.jpg", "lost [1].jpg"]
    assert list(paths.expand_paths(listed)) == ["z/[3].jpg", "z/{4}.jpg", "x/y/2.JPG", *listed[1:]]
    assert list(paths.expand_paths(".", (".txt",))) == ["./c.txt"]
    with pytest.raises(FileNotFoundError, match="no images found"):
        pf.Images("{x,typo}/*.jpg")


@pytest.mark.parametrize("pattern", ["{a..z}" * 8, "{a,b}" * 40, "{x,{0..999999999999}}", "{a,{b,c}{0..9999}}" * 2])
def test_braces_are_counted_before_they_are_expanded(pattern):
    with pytest.raises(pf.LimitError, match="limit of 4194304"):
        pf.Images(pattern)


def test_a_folder_that_cannot_be_listed_is_an_error(tree, monkeypatch):
    scan = os.scandir

    def failing(folder):
        if folder == "x":
            raise PermissionError(folder)
        return scan(folder)

    monkeypatch.setattr(os, "scandir", failing)
    with pytest.raises(PermissionError):
        pf.Images("*/*.jpg")


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("https://me:word@host:8/a@b.tar?sig=1&x=2", "https://host:8/a@b.tar"),
        ("ftp://me:w/o?r@d@host/*.tar", "ftp://host/*.tar"),
        ("simplecache::https://token@host/a?sig=1", "simplecache::https://host/a"),
        ("pipe:curl -H 'Authorization: word' http://host", "pipe:curl ..."),
        ("could not get http://host/a?sig=1 twice", "could not get http://host/a twice"),
        ("hf://datasets/me/set@main/a.parquet", None),
        ("/data/https:/me:word@host/a.jpg?sig=1", "/data/https://host/a.jpg"),
        ("/photos/what?@home.jpg", None),
    ],
)
def test_a_url_is_shown_without_its_secrets(text, shown):
    assert shown_url(text) == (shown or text)
