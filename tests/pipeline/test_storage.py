import copy
import hashlib
import json
import pickle
from pathlib import Path

import numpy as np
import pytest

import pixfeed as pf
from pixfeed.steps.presets import PRESETS

STORED = Path(__file__).parent.parent / "stored" / "pipeline-1.json"
EVERY_STEP = pf.Pipeline(
    [
        pf.Resize(50, max_size=70, interpolation="bicubic", sizing="short-side-rounded"),
        pf.RandomResizedCrop((40, 44), scale=(0.5, 0.9), ratio=(0.5, 2), like="pillow"),
        pf.Letterbox(64, fill=(1, 2, 3), stride=8, upscale=False, antialias=False),
        pf.CenterCrop((41, 60), rounding="floor-pad-ceil", fill=9),
        pf.Crop((1, 2, 58, 40)),
        pf.Pad(1, 2, 3, 4, mode="reflect"),
        pf.Flip(),
        pf.RandomCrop(50, pad_if_needed=True, fill=5),
        pf.RandomFlip(0.25),
        pf.Normalize(pf.IMAGENET_MEAN, 0.25),
        pf.PadTo((52, 56), fill=-1.5),
    ],
    like="torch",
    layout="HWC",
    output_channels="BGR",
    dtype=np.float16,
    shrink_on_load=True,
    orient=False,
    background=(255, 0, 9),
    truncated="pad",
    max_pixels=10**6,
    containers=["PNG", "JPEG"],
)


@pytest.mark.parametrize("pipe", [EVERY_STEP, pf.Pipeline([]), *map(pf.Pipeline.preset, PRESETS)])
def test_round_trips(pipe):
    text = pipe.to_json()
    for again in pf.Pipeline.from_json(text), pickle.loads(pickle.dumps(pipe)), copy.deepcopy(pipe):
        assert again == pipe
        assert again.to_json() == text
        assert again.replace(like="tensorflow") == pipe.replace(like="tensorflow")
    assert pf.Pipeline.from_json(text.encode("utf-16")) == pipe


def test_version_1_opens_and_gives_the_values_it_gave_when_stored():
    """The stored file and this digest never change; a new format adds a file."""
    pipe = pf.Pipeline.from_json(STORED.read_text())
    assert pipe == EVERY_STEP
    image = np.frombuffer(hashlib.shake_128().digest(60 * 90 * 3), np.uint8).reshape(60, 90, 3)
    assert hashlib.sha256(pipe.batch([image] * 4, seed=1)).hexdigest()[:16] == "12220de90685a01a"


def test_a_stored_rule_wins_over_the_convention():
    record = json.loads(pf.Pipeline.preset("imagenet").to_json())
    record["steps"][1]["rounding"] = "floor"
    record["like"] = "opencv"
    resize, crop, _ = pf.Pipeline.from_json(json.dumps(record)).steps
    assert (resize.like, resize.antialias, crop.rounding) == ("pillow", True, "floor")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "Expecting value"),
        ("[]", "expected an object"),
        ("[" * 100_000, "recursion|Stack"),
        ('{"steps": []}', '"version" must be an integer'),
        ('{"version": 4, "steps": []}', "version 4.*upgrade"),
        ('{"version": 4, "stages": []}', "version 4.*upgrade"),
        ('{"version": 1, "steps": 4}', '"steps" must be a list'),
        ('{"version": 1, "steps": [], "colour": 1}', "no setting 'colour'"),
        ('{"version": 1, "steps": [], "like": "torch", "like": "stb"}', "twice"),
        ('{"version": 1, "steps": [{"step": "Blur"}]}', r'steps\[0\]: "step" must be the name of a step'),
        ('{"version": 1, "steps": [{"step": "Resize"}]}', r"steps\[0\].*'size'"),
        ('{"version": 1, "steps": [{"step": "Resize", "size": true}]}', "size must be an integer"),
        ('{"version": 1, "steps": [{"step": "Normalize", "std": NaN}]}', "std must be finite"),
    ],
    ids=lambda value: value[:30],
)
def test_malformed_json_gets_a_clear_error(text, message):
    with pytest.raises(ValueError, match=f"not valid pipeline JSON: .*({message})"):
        pf.Pipeline.from_json(text)


def test_code_is_not_stored_as_json():
    with pytest.raises(ValueError, match="Apply"):
        pf.Pipeline([pf.Apply(print)]).to_json()
