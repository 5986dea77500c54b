import json
import os
import re

import pytest
from PIL import Image

import pixfeed as pf
from tests.support import encode, run_cli, textured


@pytest.fixture
def folder(tmp_path):
    sideways = Image.Exif()
    sideways[0x0112] = 6
    files = {
        "cat/a.jpg": encode(textured(20, 30), "JPEG"),
        "cat/deep/b.JPG": encode(textured(20, 30), "PNG"),
        "cat/._a.jpg": b"litter",
        "dog/sideways.jpg": encode(textured(10, 50), "JPEG", exif=sideways),
        "loose.png": encode(textured(8, 9, 1)),
    }
    for name, data in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(data)
    (tmp_path / "empty").mkdir()
    (tmp_path / "dog/up").symlink_to("..")
    return tmp_path


def test_the_json_report(folder):
    result = run_cli("check", ".", "--json", cwd=folder)
    assert (result.returncode, result.stderr) == (0, "")
    assert json.loads(result.stdout) == {
        "version": 1,
        "folder": ".",
        "files": 4,
        "readable": 4,
        "classes": {"cat": 2, "dog": 1, "empty": 0},
        "outside_classes": 1,
        "sizes": {
            "height": {"min": 8, "median": 20, "max": 50},
            "width": {"min": 9, "median": 10, "max": 30},
            "commonest": [
                {"height": 20, "width": 30, "count": 2},
                {"height": 8, "width": 9, "count": 1},
                {"height": 50, "width": 10, "count": 1},
            ],
        },
        "formats": {"JPEG": 2, "PNG": 2},
        "pixel_formats": {"YCbCr8": 2, "RGB8": 1, "Y8": 1},
        "rotated": [{"path": "./dog/sideways.jpg", "orientation": 6}],
        "unreadable": [],
    }


def test_every_unreadable_file_is_listed_with_its_cause(folder):
    (folder / "cat/cut.jpg").write_bytes(encode(textured(90, 90), "JPEG")[:-300])
    (folder / "dog/gone.png").symlink_to("nowhere")
    for number in range(70):
        (folder / f"dog/zero{number}.jpg").touch()
    result = run_cli("check", folder, "--threads", "3")
    assert result.returncode == 1
    for line in (
        "4 readable, 72 unreadable, 1 rotated",
        "dog +72",
        "sideways.jpg +6",
        "cut.jpg .*short",
        "gone.png +No such",
    ):
        assert re.search(line, result.stdout), line
    assert len(re.findall(r"zero\d+.jpg .*empty", result.stdout)) == 70


def test_near_duplicates_are_found_across_splits(tmp_path):
    cat, dog, other = (pf.resize(textured(12, 16, seed=seed), (120, 160), interpolation="bicubic") for seed in range(3))
    files = {
        "train/cat/a.png": encode(cat),
        "train/dog/b.png": encode(dog),
        "train/dog/c.jpg": encode(dog, "JPEG", quality=60),
        "val/cat/d.jpg": encode(pf.resize(cat, (60, 80)), "JPEG"),
        "val/dog/e.png": encode(other),
    }
    for name, data in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(data)
    report = json.loads(run_cli("check", "train", "val", "--near-duplicates", "--json", cwd=tmp_path).stdout)
    assert report["near_duplicates"] == [
        {"paths": ["train/cat/a.png", "val/cat/d.jpg"], "across_classes": False, "across_splits": True},
        {"paths": ["train/dog/b.png", "train/dog/c.jpg"], "across_classes": False, "across_splits": False},
    ]
    text = run_cli("check", ".", "--near-duplicates", cwd=tmp_path).stdout
    assert "near duplicates, across splits\n  ./train/cat/a.png\n  ./val/cat/d.jpg" in text
    assert re.search("cat +2\ndog +3", text)


def test_names_stay_text_even_when_nothing_is_readable(tmp_path):
    path = tmp_path / "\x1b[2J" / os.fsdecode(b"two\nlines\xff.jpg")
    path.parent.mkdir()
    path.touch()
    text = run_cli("check", tmp_path).stdout
    assert "\x1b" not in text
    assert r"two\nlines" in text
    report = json.loads(run_cli("check", tmp_path, "--json").stdout)
    assert (report["sizes"], report["unreadable"][0]["path"]) == (None, str(path))


@pytest.mark.parametrize(("name", "message"), [(".", "no images found"), ("missing", "does not exist")])
def test_a_folder_without_images_is_wrong_usage(tmp_path, name, message):
    result = run_cli("check", tmp_path / name)
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr
