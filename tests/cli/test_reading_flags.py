"""What the commands do about transparency, value ranges, profiles, and images under other names."""

import io
import json
import tarfile
import warnings

import numpy as np
import pyarrow.parquet
import pytest
from click.testing import CliRunner

import pixfeed as pf
from pixfeed.cli import group
from tests.io.makers import deep, inserted, make_profile, tiff
from tests.support import encode, textured

IMAGE = textured(32, 32)
INK = np.zeros((32, 32, 4), np.uint8)
INK[8:24, 8:24, 3] = 255  # a black square on nothing


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(command, status=0, **files):
        for name, data in files.items():
            path = tmp_path / name.replace("__", "/").replace("_", ".")
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(data)
        result = CliRunner().invoke(group, command.split(), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run


def test_check_counts_transparent_and_profiled_files_and_lists_those_that_need_an_option(run):
    files = {
        "ink_png": encode(INK),
        "opaque_png": encode(np.dstack([IMAGE, np.full((32, 32), 255, np.uint8)])),
        "spare_jpg": inserted(encode(IMAGE, "JPEG"), -2, bytes(range(255))),
        "wide_jpg": encode(IMAGE, "JPEG", icc_profile=make_profile("Wide gamut")),
        "float_tif": tiff(IMAGE.astype(np.float32)),
    }
    assert "1 transparent, 1 with a colour profile" in run("check .", 1, **files).stdout
    report = json.loads(run("check . --json", 1).stdout)
    assert (report["transparent"], report["profiles"]) == (["./ink.png"], {"Wide gamut": 1})
    assert [(file["path"], "--value-range" in file["cause"]) for file in report["unreadable"]] == [
        ("./float.tif", True)
    ]
    run("check . --value-range 0,255")
    assert "Wide gamut" in run("info wide.jpg ink.png").stdout


def test_stats_are_over_all_pixels(run):
    files = {"a_png": encode(IMAGE), "b_png": encode(textured(9, 50, 1)), "c_png": encode(INK)}
    bands = deep(8, 8, 5)
    result = run("check . --json --stats --background white", d_tif=tiff(bands, photometric="minisblack"), **files)
    colours = np.concatenate([pf.read(data, background=255).reshape(-1, 3) for data in files.values()]) / 255
    for stats, values in zip(json.loads(result.stdout)["stats"], [colours, bands.reshape(-1, 5) / 65535], strict=True):
        np.testing.assert_allclose([stats["mean"], stats["std"]], [values.mean(0), values.std(0)])
    (line, _) = (line for line in run("check . --stats --background 255").stdout.splitlines() if "Normalize" in line)
    np.testing.assert_allclose(eval(line, {"Normalize": pf.Normalize}).std, colours.std(0), atol=1e-4)


def test_duplicates_within_and_across_classes(run):
    one, two = encode(IMAGE), encode(~IMAGE)
    files = {"cat__a_png": one, "cat__b_png": two, "cat__c_png": two, "dog__d_png": one, "dog__e_png": encode(INK)}
    assert json.loads(run("check . --json --duplicates", **files).stdout)["duplicates"] == [
        {"paths": ["./cat/b.png", "./cat/c.png"], "across_classes": False, "across_splits": False},
        {"paths": ["./cat/a.png", "./dog/d.png"], "across_classes": True, "across_splits": False},
    ]
    assert "across classes\n  ./cat/a.png\n  ./dog/d.png" in run("check . --duplicates").stdout


def test_files_under_other_names_are_counted_or_taken_by_content(run):
    files = {"in__a_png": encode(IMAGE), "in__b": encode(IMAGE, "JPEG"), "in__c_dat": encode(IMAGE, "PPM")}
    files |= {"in__d_bin": b"no image", "in__notes_txt": b"text"}
    assert "passed over 4 files, 3 of them" in run("check in", **files).stdout
    for command in "info in", "show in", "prepare in --size 8 -o out.npy":
        assert run(command).stderr.count("passed over 4 files") == 1
        assert not run(f"{command} --by-content").stderr
    assert len(np.load("out.npy")) == 3
    report = json.loads(run("check in --json --by-content").stdout)
    assert (report["formats"], report["passed_over"]) == ({"PNG": 1, "JPEG": 1, "PPM": 1}, 2)
    assert "--by-content" in run("check only", 2, only__b=encode(IMAGE)).stderr


@pytest.mark.parametrize("flags", ["", "--invert", "--background 200,200,200"])
@pytest.mark.parametrize("ink", [0, 255])
def test_show_keeps_ink_visible(run, flags, ink):
    picture = INK | np.array([ink, ink, ink, 0], np.uint8)
    lines = run(f"show ink.png -w 8 {flags}", ink_png=encode(picture)).stdout.splitlines()
    assert lines[0][0] != lines[2][4]


def test_prepare_composites_on_request(run):
    run("prepare ink.png --size 32 --layout HWC -o out.npy --background #ff8000", ink_png=encode(INK))
    assert np.array_equal(np.load("out.npy")[0], pf.read(INK, background=(255, 128, 0)))
    red = INK | np.array([200, 0, 0, 0], np.uint8)
    red[:4, :, 1] = 90
    run("prepare red.png --size 32 --layout HWC -o out.npy --background none", red_png=encode(red))
    assert np.array_equal(np.load("out.npy")[0], red[:, :, :3])


@pytest.mark.parametrize(
    "command", ["prepare --size 8 -o out.npy", "show", "check", "pack -o ../out --quality 50 --overwrite"]
)
def test_advice_names_flags_that_work(run, command, tmp_path, monkeypatch):
    (tmp_path / "in").mkdir()
    monkeypatch.chdir(tmp_path / "in")
    whole = encode(textured(90, 90), "JPEG")
    message = run(f"{command} .", 1, in__cut_jpg=whole[:-300]).output
    assert "--truncated pad" in message
    assert "truncated=" not in message
    run(f"{command} . --truncated pad")
    assert "--max-pixels" in run(f"{command} . --max-pixels 9", 1, in__cut_jpg=whole).output


def test_advice_that_a_command_cannot_take_is_left_out(run):
    files = {"a_png": encode(IMAGE), "b_png": encode(IMAGE[1:]), "p_json": pf.Pipeline([]).to_json().encode()}
    message = run("prepare . --pipeline p.json -o out.npy", 2, **files).stderr
    assert ("fixed size" in message, "pad_to_multiple" in message) == (True, False)


@pytest.mark.parametrize("command", ["info", "show", "prepare --size 8 -o out.npy", "check", "pack -o out"])
def test_no_secret_of_a_url_is_printed(run, command):
    result = CliRunner().invoke(group, [*command.split(), "https://me:SECRET@127.0.0.1/a.jpg?signature=SECRET"])
    assert (result.exit_code, "a.jpg" in result.output, "SECRET" in result.output) == (2, True, False)


@pytest.mark.parametrize("flag", ["--background 300", "--background 1,2", "--value-range 5", "--value-range 9,1"])
def test_wrong_values_are_wrong_usage(run, flag):
    assert "got" in run(f"check . {flag}", 2, a_png=encode(IMAGE)).stderr


@pytest.mark.parametrize("kind", ["tar", "parquet"])
def test_check_takes_shards_and_parquet(run, kind):
    images, labels = [encode(IMAGE), b"<html>", None, encode(INK), encode(IMAGE)], [0, 0, 0, 1, 1]
    if kind == "parquet":
        pyarrow.parquet.write_table(pyarrow.table({"image": images, "label": labels}), "0.parquet", row_group_size=2)
    else:
        with tarfile.open("0.tar", "w") as archive:
            for number, (image, label) in enumerate(zip(images, labels, strict=True)):
                for extension, data in ("png", image), ("cls", b"%d" % label):
                    if data is not None:
                        member = tarfile.TarInfo(f"{number}.{extension}")
                        member.size = len(data)
                        archive.addfile(member, io.BytesIO(data))
    for source in ".", f"0.{kind}", f"*.{kind}":
        with warnings.catch_warnings(action="ignore"):  # about the missing member
            report = json.loads(run(f"check {source} --json --duplicates", 1).stdout)
        assert (report["files"], report["readable"], report["classes"]) == (5, 3, {"0": 2, "1": 2})
        assert [file["path"][-1] for file in report["unreadable"]] == ["1", "2"]
        assert f"0.{kind}" in report["transparent"][0]
        assert report["duplicates"][0]["across_classes"]


def test_prepare_takes_a_value_range_and_applies_profiles(run):
    run("prepare a.tif --size 32 --layout HWC -o out.npy --value-range -255,0", a_tif=tiff(IMAGE - np.float32(255)))
    assert np.array_equal(np.load("out.npy")[0], IMAGE)
    for container in "JPEG", "PNG":
        data = encode(IMAGE, container, icc_profile=make_profile("Wide gamut"))
        run("prepare wide --size 32 --layout HWC -o out.npy --color srgb", wide=data)
        assert np.array_equal(np.load("out.npy")[0], pf.read(data, color="srgb"))
        assert not np.array_equal(np.load("out.npy")[0], pf.read(data))
