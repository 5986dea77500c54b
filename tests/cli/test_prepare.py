import os

import numpy as np
import pyarrow.parquet
import pytest
from click.testing import CliRunner

import pixfeed as pf
from pixfeed.cli import group
from tests.support import encode, run_cli, textured

IMAGENET = pf.Pipeline.preset("imagenet")


@pytest.fixture
def photos(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = ["photos/a.jpg", "photos/b é.JPG", "photos/inner/c.png"]
    (tmp_path / "photos/inner").mkdir(parents=True)
    (tmp_path / "photos/notes.txt").write_text("not an image")
    for index, name in enumerate(names):
        (tmp_path / name).write_bytes(encode(textured(60 + index, 90), "PNG" if name.endswith("png") else "JPEG"))
    return names


def listed():
    with open("batch.files.txt", encoding="utf-8") as file:
        return file.read().splitlines()


def test_a_folder_becomes_an_array_a_list_and_a_preview(photos):
    result = run_cli("prepare", "photos", "--preset", "imagenet", "-o", "batch.npy", "--preview", "sheet.png")
    assert (result.returncode, result.stderr) == (0, "")
    assert "float32 (3, 3, 224, 224)" in result.stdout
    assert listed() == photos
    np.testing.assert_array_equal(np.load("batch.npy"), IMAGENET.batch(photos))
    assert pf.read("sheet.png").std() > 20


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_list_as_people_save_it_and_a_stored_pipeline(photos, tmp_path, encoding):
    pipe = pf.Pipeline([pf.RandomCrop(20)], layout="HWC")
    (tmp_path / "pipe.json").write_text(pipe.to_json(), encoding)
    lines = ["# the set", f'"{photos[1]}"', "", f" {photos[0]} ", *[photos[2]] * 150]
    (tmp_path / "list.txt").write_text("\n".join(lines), encoding, newline="\r\n")
    result = run_cli("prepare", "--list", "list.txt", "--pipeline", "pipe.json", "--seed", 3, "-o", "batch.npy")
    assert result.returncode == 0, result.stderr
    assert listed() == [photos[1], photos[0], *[photos[2]] * 150]
    np.testing.assert_array_equal(np.load("batch.npy"), pipe.batch(listed(), seed=3))


@pytest.mark.parametrize("option", ["--list", "--pipeline"])
def test_the_list_of_rows_replaces_no_input(photos, tmp_path, option):
    text = photos[0] if option == "--list" else IMAGENET.to_json()
    (tmp_path / "mine").write_text(text)
    (tmp_path / "batch.files.txt").symlink_to("mine")
    result = run_cli("prepare", "photos", option, "mine", *["--size", 8] * (option == "--list"), "-o", "batch.npy")
    assert (result.returncode, "would replace one of the inputs: mine" in result.stderr) == (2, True)
    assert (tmp_path / "mine").read_text() == text


@pytest.mark.parametrize("source", ["shards", "shards/shard-{000000..000001}.tar", "*.parquet"])
def test_shards_and_parquet(photos, tmp_path, source):
    if source.startswith("shards"):
        CliRunner().invoke(
            group, ["pack", "photos", "-o", "shards", "--no-labels", "--no-shuffle", "--shard-samples", "2"]
        )
    else:
        images = [{"bytes": (tmp_path / name).read_bytes(), "path": None} for name in photos]
        pyarrow.parquet.write_table(pyarrow.table({"image": [images[0], None, *images[1:]]}), "all.parquet")
    result = run_cli("prepare", source, "--preset", "imagenet", "-o", "batch.npy", "--skip-errors")
    assert "skipped 1 of 4" in result.stderr if "parquet" in source else result.returncode == 0
    np.testing.assert_array_equal(np.load("batch.npy"), IMAGENET.batch(photos))
    assert all(source[-4:] in name for name in listed())


def test_simple_flags(photos):
    flags = "--size 20x30 --fit letterbox --like opencv --mean 0.5 --std 0.1,0.2,0.3 --layout HWC --channels BGR"
    assert run_cli("prepare", *photos, *flags.split(), "-o", "batch.npy").returncode == 0
    steps = [pf.Letterbox((20, 30)), pf.Normalize(0.5, (0.1, 0.2, 0.3))]
    pipe = pf.Pipeline(steps, like="opencv", layout="HWC", output_channels="BGR")
    np.testing.assert_array_equal(np.load("batch.npy"), pipe.batch(photos))


def test_a_bad_file_stops_the_run_or_is_skipped(photos, tmp_path):
    (tmp_path / "photos/b\x1b[2J.jpg").write_bytes(b"<html>")
    (tmp_path / "batch.npy").write_text("earlier work")
    arguments = "prepare", "photos", "--size", 8, "-o", "batch.npy"
    result = run_cli(*arguments)
    assert result.returncode == 1
    assert r"b\x1b[2J.jpg" in result.stderr
    assert (tmp_path / "batch.npy").read_text() == "earlier work"
    assert sorted(os.listdir()) == ["batch.npy", "photos"]

    result = run_cli(*arguments, "--skip-errors")
    assert result.returncode == 1
    assert "skipped 1 of 4" in result.stderr
    assert listed() == photos
    assert np.load("batch.npy").shape == (3, 3, 8, 8)


def test_a_name_with_a_line_break_keeps_to_one_line(photos):
    os.rename(photos[0], "photos/a\nb.jpg")
    assert run_cli("prepare", "photos", "--size", 8, "-o", "batch.npy").returncode == 0
    assert listed() == [r"photos/a\nb.jpg", *photos[1:]]


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("photos", 2, "give one of --preset"),
        ("photos --size 0", 2, "size must be at least 1"),
        ("photos --size big", 2, "such as 224"),
        ("photos --preset yolo --mean 0.5", 2, "go with --size alone"),
        ("photos --pipeline photos/notes.txt", 2, "notes.txt: not valid pipeline JSON"),
        ("photos --pipeline loose.json", 2, "a.jpg gives uint8 (3, 60, 90) and photos/b é.JPG gives"),
        ("photos --size 8 --preview nowhere/sheet.png", 2, "no folder nowhere"),
        ("empty --size 8", 2, "no images found in empty"),
        ("missing.jpg --size 8", 1, "missing.jpg"),
        ("missing.jpg --size 8 --skip-errors", 1, "no input could be read"),
    ],
)
def test_mistakes_leave_nothing_behind(photos, tmp_path, arguments, status, message):
    (tmp_path / "empty").mkdir()
    (tmp_path / "loose.json").write_text(pf.Pipeline([]).to_json())
    result = run_cli("prepare", *arguments.split(), "-o", "batch.npy")
    assert result.returncode == status
    assert message in result.stderr
    assert sorted(os.listdir()) == ["empty", "loose.json", "photos"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-o", "-"], "standard output"),
        (["-o", "list.txt"], "says .txt"),
        (["-o", "batch.npz"], "says .npz"),
        (["--preview", "./photos/a.jpg"], "would replace one of the inputs: photos/a.jpg"),
        (["--size", "100000"], "past the limit"),
        (["--mean", "123,116,103"], "divide --mean and --std by 255"),
    ],
)
def test_mistakes_that_are_refused_before_any_work(photos, tmp_path, arguments, message):
    (tmp_path / "list.txt").write_text("photos/a.jpg\n")
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    result = run_cli("prepare", "--list", "list.txt", "--size", "8", "-o", "batch.npy", *arguments)
    assert result.returncode == 2
    assert message in result.stderr
    assert {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()} == before
