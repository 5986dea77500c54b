"""Against Ultralytics itself, in other processes, since importing it changes Pillow and OpenCV."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import pixfeed as pf
from examples.train_yolo import paint_dataset

pytestmark = [pytest.mark.slow, pytest.mark.frameworks]
ROOT = Path(__file__).parents[2]
THEIR_BATCHES = """
import ast, random, sys
import numpy as np
from examples.train_yolo import import_ultralytics_offline
import_ultralytics_offline(sys.argv[1])
from ultralytics.cfg import get_cfg
from ultralytics.data import build_yolo_dataset
from ultralytics.data.utils import check_det_dataset

data, settings = check_det_dataset(sys.argv[1] + "/data.yaml"), ast.literal_eval(sys.argv[2])
dataset = build_yolo_dataset(get_cfg(overrides={"imgsz": 96, "cache": "ram", **settings}), data["train"], 16, data)
steps = dataset.transforms.transforms
steps[:] = [step for step in steps if type(step).__name__ != "Albumentations"]
random.seed(0), np.random.seed(0)
batch = dataset.collate_fn([dataset[index % len(dataset)] for index in range(3000)])
np.savez(sys.argv[1] + "/theirs.npz", **{key: batch[key] for key in ("img", "cls", "bboxes", "batch_idx")})
"""


def run(*arguments):
    result = subprocess.run([sys.executable, *arguments], cwd=ROOT, capture_output=True, text=True, timeout=600)
    assert result.returncode == 0, result.stderr[-3000:]
    return result.stdout


def measures(batch):
    images, boxes = batch["img"][:, :, ::4, ::4], batch["bboxes"]
    return {
        "count": np.bincount(batch["batch_idx"].astype(int), minlength=len(images)),
        **dict(zip(["x", "y", "width", "height"], boxes.T.round(2), strict=True)),
        **dict(zip(["red", "green", "blue"], images.mean((2, 3)).T, strict=True)),
        "chroma": np.ptp(images, axis=1).mean((1, 2)),
    }


def largest_gap(one, other):
    """Between their cumulative distributions."""
    shares = [np.searchsorted(np.sort(each), np.r_[one, other], "right") / len(each) for each in (one, other)]
    return np.abs(shares[0] - shares[1]).max()


WARP = {"degrees": 20.0, "shear": 5.0, "perspective": 0.001, "scale": 0.9, "translate": 0.2}
RICH = [pf.Mosaic(96, p=0.6), pf.YOLOAffine(96, **WARP), pf.DetectionMixUp(p=0.4), pf.RandomHSV(), pf.RandomFlip()]


@pytest.mark.parametrize(("settings", "steps"), [({}, None), ({"mosaic": 0.6, "mixup": 0.4, **WARP}, RICH)])
def test_distributions_are_those_of_its_dataset(tmp_path, settings, steps):
    fit, photos = pf.Pipeline([pf.Resize(None, max_size=150)], layout="HWC"), sorted(ROOT.glob("examples/photos/*.jpg"))
    data = paint_dataset(tmp_path, fit.map(photos[index % len(photos)] for index in range(100)))
    run("-c", THEIR_BATCHES, str(tmp_path), repr(settings))
    pipe = pf.Pipeline.preset("yolo-train", size=96)
    pipe = pipe.replace(steps=steps or pipe.steps[:-1])
    options = {"batch_size": 3000, "sampler": [*range(100)] * 30, "collate": "yolo"}
    ((images, labels),) = pf.Loader(pf.YOLO(data, split="train"), pipe, **options)
    ours, theirs = measures({"img": images, **labels}), measures(np.load(tmp_path / "theirs.npz"))
    gaps = {name: largest_gap(ours[name], theirs[name]) for name in ours}
    assert max(gaps.values()) < 0.05, gaps  # which chance gives once in a thousand times, for 3000 each


def test_the_example_trains_and_closes_the_mosaic():
    assert "p=0.0), YOLOAffine(" in run("examples/train_yolo.py", "--epochs", "2", "--size", "64")
