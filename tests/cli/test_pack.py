import itertools
import os
import shutil
import signal
import tarfile
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

import pixfeed as pf
from pixfeed.cli import group, pack
from pixfeed.datasets.shards import index as tar_index
from pixfeed.tools import replace_files
from pixfeed.tools.pack import members_of, write_shards
from tests.support import encode, run_python, textured, to_pillow


def run(*arguments, in_order=True):
    return CliRunner().invoke(
        group, ["pack", *["--no-shuffle"] * in_order, *map(str, arguments)], catch_exceptions=False
    )


@pytest.fixture
def pets(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = ["cat/1.jpg", "cat/1.png", "cat/v1.2/é.JPEG", f"dog/{'long' * 40}.jpg", "dog/2.jpg", "dog/3.jpg"]
    for number, name in enumerate(names):
        (path := tmp_path / "pets" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(encode(textured(40 + 10 * number, 60, seed=number), "PNG" if "png" in name else "JPEG"))
    return [(path.read_bytes(), label) for name, label in pf.ImageFolder("pets") if (path := tmp_path / name)]


def test_a_folder_is_copied_unchanged_with_its_index(pets, monkeypatch):
    result = run("pets", "-o", "out", "--shard-samples", 4)
    assert (result.exit_code, result.stdout.startswith("6 images in 2 shards")) == (0, True)
    shutil.copytree("out", "moved")
    monkeypatch.setattr(tar_index, "scan", None)
    dataset = pf.Shards("moved")
    assert (list(dataset), dataset.classes) == (pets, ["cat", "dog"])
    with tarfile.open("out/shard-000000.tar") as archive:
        assert archive.getnames()[:3] == ["00000000_cat_1.jpg", "00000000_cat_1.cls", "00000001_cat_1.png"]


def test_an_index_of_version_1_still_serves(tmp_path, monkeypatch):
    items = [(b"first", 3), (b"second" * 99, -1)]
    samples = [members_of(number, "a.jpg", data, "jpg", label) for number, (data, label) in enumerate(items)]
    write_shards(samples, tmp_path, classes=None, most_bytes=10**6, most_samples=None)
    shutil.copyfile(Path(__file__).parent.parent / "stored/shard-v1.pfidx", tmp_path / "shard-000000.tar.pfidx")
    monkeypatch.setattr(tar_index, "scan", None)
    assert list(pf.Shards(tmp_path)) == items
    assert pf.Shards(tmp_path).sample_name(1).endswith("sample 00000001_a")


def test_an_edit_in_place_outdates_the_index_beside_a_shard(pets):
    run("pets", "-o", "out")
    with tarfile.open("out/shard-000000.tar") as archive, open(archive.name, "r+b") as file:
        file.seek(archive.getmembers()[-1].offset_data)
        file.write(b"7")
    os.utime("out/shard-000000.tar", (later := os.path.getmtime("out/shard-000000.tar") + 1, later))
    assert pf.Shards("out")[5][1] == 7


def test_shard_sizes_shuffling_and_overwriting(pets):
    run("pets", "-o", "out", "--shard-size", "21KB", in_order=False)
    shuffled = pf.Shards("out")
    assert len(shuffled.paths) > 1
    assert max(map(os.path.getsize, shuffled.paths)) <= 21000
    assert sorted(shuffled) == sorted(pets)
    assert list(shuffled) != pets
    assert "--overwrite" in run("pets", "-o", "out").stderr
    run("pets", "-o", "out", "--overwrite")
    assert sorted(os.listdir("out")) == ["classes.json", "shard-000000.tar", "shard-000000.tar.pfidx"]


def test_tables_and_flat_folders(pets, tmp_path):
    (tmp_path / "t.csv").write_text("file,kind,a,b\ndog/3.jpg,dog,0,1\ncat/1.jpg,cat,1,1\n")
    run("t.csv", "-o", "one", "--image", "file", "--label", "kind", "--root", "pets")
    assert list(pf.Shards("one")) == [(pets[4][0], 1), pets[0]]
    result = run("t.csv", "-o", "two", "--image", "file", "--label", "a", "--label", "b", "--root", "pets")
    assert "pf.Shards('two', label='json')" in result.stdout
    assert pf.Shards("two", label="json").labels == [[0, 1], [1, 1]]
    run("pets/dog", "-o", "flat")
    assert list(pf.Shards("flat")) == [(data, None) for data, _ in pets[3:]]


def test_shrinking(tmp_path):
    smooth = pf.resize(textured(10, 20), (100, 200), interpolation="bicubic")
    exif = Image.Exif()
    exif[274] = 6
    (tmp_path / "in").mkdir()
    to_pillow(smooth).save(tmp_path / "in/0-turned.jpg", exif=exif, quality=95)
    pf.write(tmp_path / "in/1-small.png", smooth[:50, :50])
    pf.write(tmp_path / "in/2-grey.png", smooth[:, :, 0])
    pf.write(tmp_path / "in/3-alpha.png", textured(100, 100, 4))
    pf.write(tmp_path / "in/4-deep.png", smooth[:, :, 0] * np.uint16(257))
    with pytest.warns(UserWarning, match="copied unchanged"):
        run(tmp_path / "in", "-o", tmp_path / "out", "--max-side", 50)
    packed = [data for data, _ in pf.Shards(tmp_path / "out")]
    assert [(pf.info(data).container, pf.read(data, "native").shape) for data in packed[:4]] == [
        ("JPEG", (50, 25, 3)),
        ("PNG", (50, 50, 3)),
        ("JPEG", (25, 50, 1)),
        ("PNG", (50, 50, 4)),
    ]
    expected = pf.resize(pf.read(tmp_path / "in/0-turned.jpg"), (50, 25), interpolation="bicubic")
    assert np.abs(pf.read(packed[0]) - expected.astype(int)).mean() < 12
    assert packed[1::3] == [(tmp_path / "in" / name).read_bytes() for name in ("1-small.png", "4-deep.png")]
    (tmp_path / "in/4-deep.png").unlink()
    run(tmp_path / "in", "-o", tmp_path / "low", "--max-side", 50, "--quality", 20)
    assert len(pf.Shards(tmp_path / "low")[0][0]) < len(packed[0])
    assert pf.info(pf.Shards(tmp_path / "low")[1][0]).container == "JPEG"


def test_a_failure_or_an_interruption_leaves_the_folder_as_it_was(pets, tmp_path, monkeypatch):
    run("pets", "-o", "out")
    (tmp_path / "pets/dog/3.jpg").write_bytes(b"not an image")
    options = "pets", "-o", "out", "--overwrite", "--max-side", 20, "--shard-samples", 1
    result = run(*options)
    assert (result.exit_code, "dog/3.jpg" in result.stderr) == (1, True)
    with monkeypatch.context() as patch:
        patch.setattr(pack, "members_of", lambda number, *_: [("a.jpg", b"")] if number < 3 else interrupt())
        assert run(*options).exit_code == 130
    assert (len(os.listdir("out")), list(pf.Shards("out"))) == (3, pets)
    result = run(*options, "--skip-errors")
    assert (result.exit_code, "skipped 1 of 6" in result.stderr, len(pf.Shards("out"))) == (1, True, 5)


# Each child of this program is ended by the signal at another of the calls that change files.
INTERRUPTING = """
import itertools, os, shutil, signal, sys
import pixfeed as pf
from pixfeed.cli import main, pack

signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell's background jobs start with it ignored.

def stop_at(point):
    calls = itertools.count()
    events = {"os.rename", "os.remove", "os.link", "os.mkdir", "os.rmdir", "ctypes.dlsym"}
    sys.addaudithook(lambda event, _: event in events and next(calls) == point and os.kill(os.getpid(), number))

number, sys.argv = int(sys.argv[1]), "pixfeed pack pets -o out --overwrite --shard-samples 2 --threads 1".split()
for point in range(60):
    shutil.rmtree("out", ignore_errors=True)
    shutil.copytree("before", "out")
    if not (child := os.fork()):
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        stop_at(point)
        try:
            main()
        finally:
            os._exit(0)
    os.waitpid(child, 0)
    try:
        dataset = pf.Shards("out")
        print(len(dataset), *dataset.classes, os.path.exists("out/notes"), flush=True)
    except ValueError:
        print("refused", flush=True)
"""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
@pytest.mark.parametrize("make_notes", [Path.touch, Path.mkdir])
def test_overwriting_leaves_all_the_old_shards_or_all_the_new(pets, number, make_notes):
    shutil.copytree("pets/dog", "dogs/hound")
    run("dogs", "-o", "before", "--shard-samples", 2)
    make_notes(Path("before/notes"))
    outcomes = set(run_python(INTERRUPTING, int(number)).stdout.splitlines())
    assert outcomes == {"3 hound True", "6 cat dog True"}


@pytest.mark.parametrize("exchanges", [0, 1, 2])
def test_overwriting_keeps_the_very_subfolders_even_if_an_exchange_fails(pets, exchanges, monkeypatch):
    run("pets", "-o", "out")
    shutil.copytree("pets", "out/kept")
    before, calls, exchange = os.stat("out/kept"), itertools.count(), replace_files._exchange
    monkeypatch.setattr(
        replace_files, "_exchange", lambda one, other: exchange(one, "absent" if next(calls) == exchanges else other)
    )
    assert run("pets/dog", "-o", "out", "--overwrite").exit_code == 0
    assert os.path.samestat(before, os.stat("out/kept"))
    assert (len(pf.Shards("out")), len(pf.ImageFolder("out/kept"))) == (3, 6)
    assert not list(Path().rglob(".pixfeed-*"))


@pytest.mark.parametrize("stray", ["loose.jpg", "cat/upload"])
def test_no_image_is_left_out_silently(pets, stray):
    shutil.copy("pets/dog/2.jpg", f"pets/{stray}")
    result = run("pets", "-o", "out")
    assert (result.exit_code, stray in result.stderr, os.path.exists("out")) == (2, True, False)
    assert (run("pets", "-o", "out", "--skip-errors").exit_code, len(pf.Shards("out"))) == (1, 6)
    if stray == "loose.jpg":
        assert (run("pets", "-o", "all", "--no-labels").exit_code, len(pf.Shards("all"))) == (0, 7)


@pytest.mark.parametrize("classes", ["pets", "first", "first/classes.json", "names.txt"])
def test_classes_are_numbered_like_those_of_another_pack(pets, classes):
    run("pets", "-o", "first")
    Path("names.txt").write_text("cat\r\ndog\r\n\r\n", "utf-8-sig")
    shutil.copytree("pets/dog", "more/dog")
    run("more", "-o", "second", "--classes", classes)
    assert (pf.Shards("second").classes, list(pf.Shards("second"))) == (["cat", "dog"], pets[3:])


def test_splits_are_packed_apart_and_numbered_alike(pets):
    shutil.copytree("pets", "data/train")
    shutil.copytree("pets/dog", "data/val/dog")
    result = run("data", "-o", "out")
    assert (result.exit_code, "--split train" in result.stderr) == (2, True)
    assert run("data", "-o", "out", "--split", "val").exit_code == 0
    assert list(pf.Shards("out")) == pets[3:]
    assert "--classes the training folder" in run("data/val", "-o", "val").stderr
    run("data", "-o", "all", "--no-labels", "--split", "train,val")
    assert len(pf.Shards("all")) == 9


def interrupt():
    raise KeyboardInterrupt


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["pets", "-o", "pets/shards"], "outside SOURCE"),
        (["pets", "-o", "all.tar"], "says .tar"),
        (["pets", "-o", "s3://bucket"], "local folder"),
        (["pets", "-o", "out", "--label", "a"], "go with a table"),
        (["pets/dog/2.jpg", "-o", "out"], "needs --image"),
        (["pets", "-o", "out", "--shard-size", "big"], "500MB"),
    ],
)
def test_wrong_usage(pets, arguments, message):
    result = run(*arguments)
    assert (result.exit_code, message in result.stderr) == (2, True)
    assert os.listdir() == ["pets"]


@pytest.mark.frameworks
def test_webdataset_reads_the_result(pets):
    import webdataset

    run("pets", "-o", "out", "--shard-samples", 4)
    theirs = webdataset.WebDataset("out/shard-{000000..000001}.tar", shardshuffle=False).decode("rgb8")
    for (pixels, label), (data, expected) in zip(theirs.to_tuple("jpg;png", "cls"), pets, strict=True):
        assert (pixels.tobytes(), label) == (pf.read(data).tobytes(), expected)
