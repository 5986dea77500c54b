import json
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

import pixfeed as pf
from pixfeed.cli import group
from pixfeed.diagnosis.report import Report
from tests.support import encode, run_cli

PHOTO = Path(__file__).parents[2] / "examples/photos/cat.jpg"
SMALL = np.asarray(Image.open(PHOTO).resize((150, 100)))
NORMALIZE = pf.Normalize(pf.IMAGENET_MEAN, pf.IMAGENET_STD)
FRAME = [pf.Resize(56), pf.CenterCrop(48)]
WANTED = pf.Pipeline([*FRAME, NORMALIZE])
BACKWARDS = pf.Normalize(pf.IMAGENET_MEAN[::-1], pf.IMAGENET_STD[::-1])


def differences(pipeline, expected=WANTED, source=SMALL):
    return Report(source, pipeline(source)).differences(expected)


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        ({"output_channels": "BGR"}, "channels are BGR, expected RGB"),
        ({"output_channels": "BGR", "steps": [*FRAME, BACKWARDS]}, "channels are BGR, expected RGB"),
        ({"layout": "HWC"}, "layout is HWC, expected CHW"),
        ({"dtype": "float16"}, "dtype is float16, expected float32"),
        (
            {"steps": [pf.Resize((48, 48)), NORMALIZE]},
            "geometry is squashed to 48x48, expected short side resized to 56",
        ),
        ({"steps": [*FRAME, NORMALIZE, pf.Flip()]}, "flipped left to right, expected"),
        ({"like": "opencv"}, "the resize is opencv bilinear without antialiasing, expected pillow bilinear with"),
        ({"steps": [*FRAME, pf.Normalize()]}, "values are 0..1, not normalised, expected mean (0.485, 0.456, 0.406)"),
        ({"steps": [*FRAME, BACKWARDS]}, "the expected numbers, in reverse order"),
        ({"steps": [NORMALIZE, *FRAME], "like": "torch"}, "on floats, expected pillow"),
    ],
)
def test_one_mistake_gives_one_difference(mistake, words):
    (difference,) = differences(WANTED.replace(**mistake))
    assert words in difference


def test_what_does_not_change_the_tensor_is_no_difference():
    square = SMALL[:, :100]
    cropping = pf.Pipeline([pf.Resize(48), pf.CenterCrop(48), NORMALIZE])
    squashing = pf.Pipeline([pf.Resize((48, 48)), NORMALIZE], output_channels="BGR")
    assert differences(squashing, cropping, square) == ["channels are BGR, expected RGB"]
    assert differences(pf.Pipeline([*FRAME, pf.Normalize(NORMALIZE.mean, NORMALIZE.std, arithmetic="fused")])) == []


def test_crop_rounding_is_told_apart():
    even, floor = (pf.Pipeline([pf.Resize(55), pf.CenterCrop(48, rounding=each)]) for each in ("even", "floor"))
    (difference,) = differences(floor, even)
    assert difference.count("showing the box") == 2


def test_fill_size_and_orientation():
    yolo = pf.Pipeline.preset("yolo", size=64)
    black = yolo.replace(steps=[pf.Letterbox(64), pf.Normalize()])
    assert differences(black, yolo) == ["the padding's fill is 0, expected 114 (on 0..255)"]
    assert "size is 48x48, expected 64x64" in differences(WANTED, yolo)
    exif = Image.Exif()
    exif[0x0112] = 6
    sideways = encode(SMALL, "JPEG", exif=exif)
    found = differences(WANTED.replace(orient=False), source=sideways)
    assert found == ["the EXIF orientation is ignored, expected applied"]


@pytest.mark.parametrize(
    ("change", "hint"),
    [
        (lambda tensor: tensor.transpose(1, 2, 0).reshape(tensor.shape), "reshaped from HWC to CHW"),
        (lambda tensor: tensor.reshape(48, 48, 3), "reshaped from CHW to HWC"),
        (lambda tensor: tensor.transpose(0, 2, 1), "height and width axes exchanged"),
        (lambda tensor: tensor[:, ::-1], "upside down"),
        (lambda tensor: np.exp(tensor / 2), "resembles the box (32, 7, 118, 93)"),
        (lambda tensor: np.random.default_rng(0).permuted(tensor), "does not look like this photo"),
        (np.zeros_like, "Every pixel of it is the same"),
    ],
)
def test_hint_when_nothing_matches(change, hint):
    report = Report(SMALL, change(WANTED(SMALL)))
    assert report.verdict().startswith("Nothing matches")
    assert hint in report.verdict()
    assert "values are off by up to" in report.differences(WANTED)[-1]
    assert "not found" not in " ".join(report.differences(WANTED))


MEAN, STD = np.float32(pf.IMAGENET_MEAN), np.float32(pf.IMAGENET_STD)
NORMALISED = pf.Pipeline([pf.Resize((48, 48)), pf.Normalize(pf.IMAGENET_MEAN, pf.IMAGENET_STD)], layout="HWC")


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        (lambda x: (x / 255 - MEAN) / STD, None),
        (lambda x: (x - MEAN) / STD, "not divided by 255"),
        (lambda x: (x[:, :, ::-1] - MEAN) / STD, "not divided by 255"),
        (lambda x: (x - 255 * MEAN) / STD, "the mean is on 0..255, but the std on 0..1"),
        (lambda x: (x / 255 / 255 - MEAN) / STD, "divided by 255 twice"),
        (lambda x: (x / 255 - MEAN) / STD / 255, "divided by 255 twice"),
        (lambda x: x / 255 / 255, "divided by 255 twice"),
        (lambda x: x / 255 - MEAN / STD, "brackets are misplaced: x / 255 - mean / std"),
        (lambda x: (x - MEAN) / 255 / STD, "brackets are misplaced: (x - mean) / 255"),
    ],
)
def test_mistakes_of_arithmetic_are_named(formula, words):
    report = Report(SMALL, formula(np.float32(pf.resize(SMALL, (48, 48)))))
    if words is None:
        assert (report.mistake(), report.differences(NORMALISED)) == (None, [])
    else:
        assert words in report.mistake()
        assert words in report.differences(NORMALISED)[-1]


@pytest.mark.parametrize(
    "formula",
    [
        lambda x: x - np.uint8(128),
        lambda x: (x - np.uint8([124, 116, 104])) / (STD * 255),
        lambda x: (x + np.uint8(90)) / 255,
        lambda x: x.view(np.int8),
        lambda x: ((x / 255 - MEAN) / STD).astype(int).astype(np.uint8),
    ],
)
def test_wrap_around_is_named(formula):
    report = Report(SMALL, formula(pf.resize(SMALL, (48, 48))))
    assert "uint8 wrap-around" in report.verdict()
    assert "uint8 wrap-around" in " ".join(report.differences(NORMALISED))


def test_picture_shows_where_they_differ():
    tensor = WANTED(SMALL)
    tensor[:, :24, :24] = 0
    panel = Report(SMALL, tensor).picture(WANTED)[4:228, -228:-4]
    assert panel[:112, :112].max() == 255
    assert not panel[112:].any()


def test_command_explains_a_hand_written_loader(tmp_path):
    image = cv2.resize(cv2.imread(str(PHOTO)), (224, 224))
    tensor = ((image / 255 - pf.IMAGENET_MEAN) / pf.IMAGENET_STD).transpose(2, 0, 1)[None].astype(np.float32)
    np.save(tmp_path / "input.npy", tensor)
    result = run_cli("diagnose", PHOTO, "input.npy", "--expect", "imagenet", "--diff", "diff.png", cwd=tmp_path)
    assert (result.returncode, result.stderr) == (0, "")
    for words in "channels are BGR, expected RGB", "geometry is squashed to 224x224", "resize is opencv bilinear":
        assert words in result.stdout
    assert max(map(len, result.stdout[: result.stdout.index("import pixfeed")].splitlines())) <= 80
    printed = {}
    exec(result.stdout[result.stdout.index("import pixfeed") : result.stdout.index("Differences")], printed)
    np.testing.assert_allclose(printed["pipe"](PHOTO), tensor[0], atol=1e-6)
    assert pf.info(tmp_path / "diff.png").width > 3 * 224


@pytest.mark.parametrize("terminal", [True, False])
def test_sentences_fit_a_terminal_and_stay_whole_in_a_pipe(terminal, tmp_path, monkeypatch, capsys):
    np.save(tmp_path / "input.npy", WANTED(PHOTO))
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: terminal)
    group.main(["diagnose", str(PHOTO), str(tmp_path / "input.npy"), "--expect", "imagenet"], standalone_mode=False)
    text = capsys.readouterr().out
    assert (max(map(len, text.splitlines())) <= 80) == terminal
    assert ("then centre crop to 48x48, expected short side resized to 256" in text) != terminal


def test_command_expects_a_model_folder_or_a_pipeline_file(tmp_path):
    config = {"image_processor_type": "ViTImageProcessor", "size": 32}
    (tmp_path / "model").mkdir()
    (tmp_path / "model/preprocessor_config.json").write_text(json.dumps(config))
    pipeline = pf.Pipeline.from_pretrained(tmp_path / "model")
    (tmp_path / "pipe.json").write_text(pipeline.to_json())
    np.save(tmp_path / "input.npy", pipeline(PHOTO))
    for name in "model", "pipe.json":
        result = run_cli("diagnose", PHOTO, "input.npy", "--expect", name, cwd=tmp_path)
        assert f"The tensor is what {name} wants." in result.stdout


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ([PHOTO, "noise.npy"], 1, "Nothing matches"),
        ([PHOTO, "missing.npy"], 1, "missing.npy"),
        (["noise.npy", PHOTO], 1, "not a complete .npy file"),
        ([PHOTO, "noise.npy", "--expect", "imagnet"], 2, "imagenet, clip-openai"),
        ([PHOTO, "noise.npy", "--index", 3], 2, "index must be at most 0"),
        (["copy.png", "noise.npy", "--diff", "copy.png"], 2, "would replace one of the inputs"),
    ],
)
def test_command_failures(tmp_path, arguments, status, words):
    np.save(tmp_path / "noise.npy", np.random.default_rng(0).random((3, 32, 32)))
    (tmp_path / "copy.png").write_bytes(encode(SMALL))
    result = run_cli("diagnose", *arguments, cwd=tmp_path)
    assert result.returncode == status
    assert words in result.stdout + result.stderr
