import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import pixfeed as pf

EXAMPLES = Path(__file__).parents[2] / "examples"


def run(script, *arguments):
    command, environment = [sys.executable, EXAMPLES / script, *arguments], {**os.environ, "OMP_NUM_THREADS": "1"}
    result = subprocess.run(command, capture_output=True, text=True, timeout=600, env=environment)
    assert result.returncode == 0, result.stderr
    return [float(loss) for loss in re.findall(r"loss (\S+)", result.stdout)]


def test_the_picture_in_the_guide_is_the_examples(tmp_path):
    run("draw_targets.py", tmp_path / "new.png")
    shown = pf.read(EXAMPLES.parent / "docs/images/targets.jpg").astype(int)
    assert np.abs(shown - pf.read(tmp_path / "new.png")).mean() < 4


@pytest.mark.frameworks
@pytest.mark.parametrize(
    ("script", "small"), [("finetune_detector.py", "--tiny"), ("finetune_segmenter.py", "--from-scratch")]
)
def test_training_lowers_the_loss(script, small):
    losses = run(script, small, "--size=64", "--batch-size=4", "--steps=20", "--rate=0.003")
    assert len(losses) == 20
    assert np.mean(losses[-5:]) < 0.9 * np.mean(losses[:3])


@pytest.mark.hub
@pytest.mark.frameworks
@pytest.mark.slow
def test_a_pretrained_detr_takes_a_step():
    assert np.isfinite(run("finetune_detector.py", "--size=160", "--steps=1")).tolist() == [True]
