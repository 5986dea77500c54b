import os

import pytest

from pixfeed.io.listing import walk_images


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


def listed(root):
    return [os.path.relpath(path, root) for path in walk_images(str(root))]


def test_folders_come_in_the_order_of_their_paths(tmp_path):
    names = ["B.png", "z.jpg", "a/10.jpg", "a/9.jpg", "a b/1.jpg", "a-b/1.jpg", "a/b/1.jpg", "ab/1.jpg"]
    touch(tmp_path, *reversed(names))
    assert listed(tmp_path) == names


def test_extensions_match_in_any_case(tmp_path):
    touch(tmp_path, "a.JPG", "b.JpEg", "c.WEBP", "d.txt", "e.jpg.bak", "jpg", "f.jpg:Zone.Identifier")
    assert listed(tmp_path) == ["a.JPG", "b.JpEg", "c.WEBP"]


@pytest.mark.parametrize(
    "litter",
    [
        "._a.jpg",
        ".jpg",
        "Thumbs.db",
        "desktop.ini",
        ".ipynb_checkpoints/a-checkpoint.jpg",
        "__MACOSX/a.jpg",
        "x/@eaDir/a.jpg/SYNOPHOTO_THUMB_M.jpg",
        "$Recycle.Bin/a.jpg",
        "PaxHeaders.4411/a.jpg",
        "lost+found/a.jpg",
    ],
)
def test_litter_is_ignored(tmp_path, litter):
    touch(tmp_path, "a.jpg", "b.jpg", litter)
    assert listed(tmp_path) == ["a.jpg", "b.jpg"]


def test_a_hidden_folder_is_walked_when_it_is_named(tmp_path):
    touch(tmp_path, ".cache/a.jpg")
    assert listed(tmp_path / ".cache") == ["a.jpg"]


def test_only_files_count_whatever_the_name(tmp_path):
    touch(tmp_path, "album.jpg/inner.jpg", "real.jpg")
    os.mkfifo(tmp_path / "pipe.jpg")
    (tmp_path / "link.jpg").symlink_to("real.jpg")
    (tmp_path / "broken.jpg").symlink_to("gone.jpg")
    (tmp_path / "self.jpg").symlink_to("self.jpg")
    assert listed(tmp_path) == ["broken.jpg", "link.jpg", "real.jpg", "self.jpg", "album.jpg/inner.jpg"]


def test_links_are_followed_but_never_upward(tmp_path):
    touch(tmp_path, "top/a/1.jpg", "elsewhere/2.jpg", "beside/3.jpg")
    for name, target in {"out": "../../elsewhere", "here": ".", "up": "..", "above": "../.."}.items():
        (tmp_path / "top/a" / name).symlink_to(target)
    assert listed(tmp_path / "top") == ["a/1.jpg", "a/out/2.jpg"]


def test_folders_that_all_link_to_each_other_are_entered_once(tmp_path):
    touch(tmp_path, *(f"{i}/{i}.jpg" for i in range(15)))
    for i in range(15):
        for j in range(15):
            (tmp_path / f"{i}/to{j}").symlink_to(f"../{j}")
    assert sorted(map(os.path.basename, listed(tmp_path))) == sorted(f"{i}.jpg" for i in range(15))


def test_the_walk_is_lazy(tmp_path):
    touch(tmp_path, "a/1.jpg", "b/1.jpg")
    paths = walk_images(str(tmp_path))
    next(paths)
    touch(tmp_path, "b/2.jpg")
    assert [os.path.basename(path) for path in paths] == ["1.jpg", "2.jpg"]
