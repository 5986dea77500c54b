import csv
import io
import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import pixfeed as pf
from pixfeed.cli import group
from tests.classify.builders import colour_model, linear_logits, linear_model, save_pictures, tinted
from tests.support import encode, run_cli, run_python

PIPELINE = pf.Pipeline([pf.Resize((16, 16)), pf.Normalize()])


@pytest.fixture
def classify(tmp_path):
    """Runs the command in a folder with three pictures and a model that names their colour."""
    colour_model(tmp_path / "model" / "model.onnx")
    (tmp_path / "model" / "pipeline.json").write_text(PIPELINE.to_json())
    (tmp_path / "model" / "config.json").write_text(json.dumps({"id2label": {0: "red", 1: "green", 2: "blue"}}))
    for channel, name in enumerate(["red", "green", "blue"]):
        (tmp_path / "tree" / name).mkdir(parents=True)
        (tmp_path / "tree" / name / "1.png").write_bytes(encode(tinted(channel)))
    return lambda *arguments, **options: run_cli("classify", "-m", "model", *arguments, cwd=tmp_path, **options)


def test_the_table(classify, tmp_path):
    result = classify("tree/green/1.png", "--top", 2)
    first, second = pf.Classifier(tmp_path / "model")(tinted(1), top=2)
    expected = [
        "tree/green/1.png",
        f"{first.score:.4f}",
        "1",
        "green",
        f"{second.score:.4f}",
        str(second.index),
        second.label,
    ]
    assert (result.returncode, result.stdout.split(), result.stderr) == (0, expected, "")


@pytest.mark.usefixtures("classify")
@pytest.mark.parametrize(("terminal", "output"), [(True, "-"), (False, "-"), (True, "out.txt")])
def test_a_long_label_wraps_only_on_a_terminal(terminal, output, tmp_path, monkeypatch, capsys):
    label = ", ".join(["great white shark"] * 6)
    (tmp_path / "labels.json").write_text(json.dumps([label, "b", "c"]))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: terminal)
    arguments = ["classify", "-m", "model", "tree/red/1.png", "--labels", "labels.json", "-o", output]
    group.main(arguments, standalone_mode=False)
    text = capsys.readouterr().out if output == "-" else (tmp_path / output).read_text()
    wraps = terminal and output == "-"
    assert label in " ".join(text.split())
    assert (max(map(len, text.splitlines())) <= 80, label in text) == (wraps, not wraps)


def test_a_bad_file_gets_a_row_and_the_rest_continue(classify, tmp_path):
    (tmp_path / "tree/green/0.jpg").write_bytes(b"")
    result = classify("tree", "--list", "-", "--format", "jsonl", input="absent.png\n")
    rows = [json.loads(line) for line in result.stdout.splitlines()]
    assert result.returncode == 1
    assert [row["path"] for row in rows] == [
        *(f"tree/{name}" for name in ("blue/1.png", "green/0.jpg", "green/1.png", "red/1.png")),
        "absent.png",
    ]
    assert [row["predictions"][0]["label"] for row in rows if not row["error"]] == ["blue", "green", "red"]
    assert "empty" in rows[1]["error"]

    assert classify("tree", "-k", 1, "-o", "out.csv").returncode == 1
    table = list(csv.DictReader(io.StringIO((tmp_path / "out.csv").read_text())))
    assert [(row["label"], bool(row["error"])) for row in table] == [
        ("blue", False),
        ("", True),
        ("green", False),
        ("red", False),
    ]
    assert float(table[0]["score"]) == pytest.approx(rows[0]["predictions"][0]["score"])


@pytest.mark.parametrize("form", ["table", "csv", "jsonl"])
def test_names_and_labels_stay_text(classify, tmp_path, form):
    name = os.fsdecode(b'=1+1,"\x1b[2J\n\xff.png' if sys.platform == "linux" else b"=1+1.png")
    (tmp_path / name).write_bytes(encode(tinted(0)))
    (tmp_path / "labels.json").write_text(json.dumps(["@SUM(A1)\x1b]0;x\x07\r", "b", "c"]))
    output = classify(name, "--labels", "labels.json", "--format", form, "-k", 1).stdout
    assert output.replace("\n", "").isprintable()
    assert output.count("\n") == (1 if form == "jsonl" else 2)
    if form == "csv":
        (row,) = csv.DictReader(io.StringIO(output))
        assert (row["path"][:5], row["label"][:5]) == ("'=1+1", "'@SUM")
    if form == "jsonl":
        assert json.loads(output)["path"] == name


def test_a_bare_model_asks_for_a_preset_and_verbose_shows_shapes(tmp_path):
    model = linear_model(tmp_path / "model.onnx", (1, 12, 20, 3), last="Softmax")
    (picture,) = save_pictures(tmp_path, 1)
    refused = run_cli("classify", picture, "-m", model)
    assert (refused.returncode, refused.stdout, "give --preset" in refused.stderr) == (2, "", True)
    result = run_cli("classify", picture, "-m", model, "--verbose", "--preset", "imagenet")
    for expected in "input: (1, 12, 20, 3) float32", "output: (1, 7)", "outputs is 1.0000":
        assert expected in result.stderr


@pytest.mark.parametrize(
    "flags",
    ["--size 16 --fit letterbox --mean 0.4 --std 0.1,0.2,0.3 --channels BGR", "--preset yolo --size 16 --like stb"],
)
def test_the_model_gets_the_tensor_that_prepare_makes_of_the_same_flags(tmp_path, flags):
    model, (picture,) = linear_model(tmp_path / "model.onnx"), save_pictures(tmp_path, 1)
    assert run_cli("prepare", picture, *flags.split(), "-o", tmp_path / "batch.npy").returncode == 0
    result = run_cli("classify", picture, *flags.split(), "-m", model, "--scores", "raw", "--format", "jsonl")
    scores = [each["score"] for each in json.loads(result.stdout)["predictions"]]
    np.testing.assert_allclose(scores, np.sort(linear_logits(np.load(tmp_path / "batch.npy")))[:-6:-1], atol=1e-5)


def test_a_flag_changes_the_models_own_pipeline(classify):
    assert classify("tree/red/1.png", "--channels", "BGR", "-k", 1).stdout.split()[-1] == "blue"


def test_annotated_pictures_keep_apart(classify, tmp_path):
    assert classify("tree", "tree/red/../red/1.png", "tree/blue/../blue/1.png", "--annotate", "out").returncode == 0
    assert (
        classify(*(tmp_path / "tree" / name / "1.png" for name in ("red", "blue")), "--annotate", "flat").returncode
        == 0
    )
    assert len(list((tmp_path / "flat").iterdir())) == 2
    for channel, name in enumerate(["red", "green", "blue"]):
        changed = (np.asarray(Image.open(tmp_path / "out" / name / "1.png")) != tinted(channel)).any(axis=2)
        assert changed[:10].any()
        assert not changed[30:].any()


def test_annotate_replaces_nothing_unless_told_to(classify, tmp_path):
    (earlier := tmp_path / "out/red/1.png").parent.mkdir(parents=True)
    earlier.write_text("mine")
    result = classify("tree", "--annotate", "out")
    assert (result.returncode, "--overwrite" in result.stderr, earlier.read_text()) == (2, True, "mine")
    assert classify("tree", "--annotate", "out", "--overwrite").returncode == 0
    assert pf.info(earlier).height == 40


@pytest.mark.parametrize("name", ["list.txt", "names.txt", "model/config.json", "model/pipeline.json", "link"])
def test_the_output_replaces_no_input(classify, tmp_path, name):
    (tmp_path / "list.txt").write_text("")
    (tmp_path / "names.txt").write_text("red\ngreen\nblue\n")
    os.link(tmp_path / "model/model.onnx", tmp_path / "link")
    before = (tmp_path / name).read_bytes()
    result = classify("tree", "--list", "list.txt", "--labels", "names.txt", "--evaluate", "-o", name)
    assert ("would replace one of the inputs" in result.stderr, (tmp_path / name).read_bytes()) == (True, before)


def test_shards_are_classified_evaluated_and_annotated(classify, tmp_path):
    run_cli("pack", "tree", "-o", "shards", "--no-shuffle", cwd=tmp_path)
    output = classify("shards", "--format", "jsonl", "--annotate", "out").stdout
    rows = [json.loads(line) for line in output.splitlines()]
    assert [row["predictions"][0]["label"] for row in rows] == ["blue", "green", "red"]
    assert rows[1]["path"].endswith("shard-000000.tar, sample 00000001_green_1")
    assert len(os.listdir(tmp_path / "out")) == 3
    assert "100.00% (3/3)" in classify("shards", "--evaluate").stdout


def test_evaluate(classify, tmp_path):
    (tmp_path / "tree/red/deeper").mkdir()
    (tmp_path / "tree/red/deeper/misfiled.png").write_bytes(encode(tinted(2)))
    result = classify("tree", "--evaluate", "-k", 1)
    assert result.returncode == 0
    assert result.stdout.endswith("top-1 accuracy  75.00% (3/4)\n")
    (tmp_path / "tree/red/bad.png").write_bytes(b"")
    result = classify("tree", "--evaluate", "--format", "jsonl")
    assert (result.returncode, json.loads(result.stdout)) == (1, {"images": 4, "failed": 1, "top1": 0.75, "top5": 1})
    assert "bad.png" in result.stderr


def test_evaluate_refuses_splits_but_not_classes_named_like_them(classify, tmp_path):
    for split in "train", "val":
        shutil.copytree(tmp_path / "tree", tmp_path / "data" / split)
    assert "would merge the splits train and val" in classify("data", "--evaluate").stderr
    (tmp_path / "tree/red").rename(tmp_path / "tree/bullet train")
    (tmp_path / "tree/green").rename(tmp_path / "tree/test tube")
    (tmp_path / "names.txt").write_text("bullet train\ntest tube\nblue\n")
    assert "100.00% (3/3)" in classify("tree", "--evaluate", "--labels", "names.txt").stdout


def test_evaluate_by_class_with_the_misses(classify, tmp_path):
    (tmp_path / "tree/red/misfiled.png").write_bytes(encode(tinted(2)))
    arguments = "tree", "--evaluate", "--per-class", "--misses"
    lines = [line.split()[:3] for line in classify(*arguments).stdout.splitlines()]
    assert ["red", "50.00%", "(1/2)"] in lines
    assert lines[-1][:2] == ["tree/red/misfiled.png", "blue"]
    report = json.loads(classify(*arguments, "--format", "jsonl").stdout)
    assert {each["class"]: each["top1"] for each in report["classes"]} == {"blue": 1, "green": 1, "red": 0.5}
    best = pf.Classifier(tmp_path / "model")(tinted(2))[0]
    assert report["misses"] == [
        {"path": "tree/red/misfiled.png", "class": "red", "prediction": json.loads(best.to_json())}
    ]
    assert classify(*arguments[:3], "--format", "csv").stdout.splitlines()[-1] == "red,2,0,0.5,1.0"


def test_top_5_is_shown_above_five_classes(classify, tmp_path):
    save_pictures(tmp_path / "numbered/3", 1)
    model = linear_model(tmp_path / "six.onnx", classes=6)
    assert "top-5 accuracy" in classify("numbered", "--evaluate", "-m", model, "--preset", "imagenet").stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["tree", "-m", "absent.onnx"], "no such model file"),
        (["tree", "--labels", "model/pipeline.json"], "must hold a list of names"),
        (["tree", "--layout", "HWC"], "layout must be CHW"),
        (["tree", "--size", "32"], "has its own size"),
        (["tree", "--preset", "imagnet"], "imagenet"),
        (["tree", "--annotate", "tree/out"], "apart from the inputs"),
        (["tree/red/1.png", "--annotate", "tree/red", "--overwrite"], "replace one of the inputs"),
        (["tree/red", "--evaluate"], ".png is in no class folder"),
        (["tree", "--ray"], "needs -o DIR"),
        (["tree", "--ray", "ray://127.0.0.1:10001", "-o", "out"], "cannot use a ray:// address"),
        (["-o", "tree/red/1.png", "tree/blue/1.png"], "says .png"),
        (["tree", "-o", "out.jsonl", "--format", "csv"], "says .jsonl"),
        (["tree", "-o", "out.xlsx"], "says .xlsx"),
        (["model"], "no images found"),
    ],
)
def test_wrong_usage(classify, arguments, message):
    result = classify(*arguments)
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr


def test_rows_come_as_they_are_made_and_a_closed_pipe_ends_the_run(classify, tmp_path):
    (tmp_path / "list.txt").write_text("tree/red/1.png\n" * 1_000_000)
    command = [sys.executable, "-m", "pixfeed", "classify", "-m", "model", "--list", "list.txt", "--format", "jsonl"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert json.loads(process.stdout.readline())["predictions"][0]["label"] == "red"
        process.stdout.close()
        assert (process.wait(60), process.stderr.read()) == (141, b"")


@pytest.mark.hub
def test_the_default_model_needs_no_torch(tmp_path):
    code = "import sys; sys.modules.update(torch=None, transformers=None); from pixfeed.cli import main; main()"
    result = run_python(code, "classify", "examples/photos/cat.jpg", env={**os.environ, "PIXFEED_CACHE": str(tmp_path)})
    assert result.returncode == 0, result.stderr
    assert len(result.stdout.splitlines()) == 6
    assert "cat" in result.stdout.splitlines()[1]


def test_annotated_pictures_composite(classify, tmp_path):
    ink = np.zeros((64, 64, 4), np.uint8)
    ink[40:, 32:, 3] = 255
    (tmp_path / "ink.png").write_bytes(encode(ink))
    for flags, ground in ([], 255), (["--background", "90"], 90):
        assert classify("ink.png", "--annotate", f"out{ground}", *flags).returncode == 0
        assert np.asarray(Image.open(tmp_path / f"out{ground}/ink.png"))[-1, [0, -1], 0].tolist() == [ground, 0]
