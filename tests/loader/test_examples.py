import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.support import encode, textured

EXAMPLES = Path(__file__).parents[2] / "examples"


def last_accuracy(script, *arguments):
    command = [sys.executable, EXAMPLES / script, *arguments]
    result = subprocess.run(
        command, capture_output=True, text=True, timeout=600, env={**os.environ, "OMP_NUM_THREADS": "1"}
    )
    assert result.returncode == 0, result.stderr
    return float(re.findall(r"accuracy ([\d.]+)%", result.stdout)[-1])


def test_mnist_reaches_90_percent_on_held_out_digits(corpus):
    assert last_accuracy("train_mnist.py", corpus / "mnist") > 90


@pytest.mark.frameworks
def test_finetuning_learns_to_tell_two_classes_apart(tmp_path):
    for split, count in ("train", 16), ("val", 4):
        for name, tint in ("red", [1, 0.3, 0.3]), ("blue", [0.3, 0.3, 1]):
            (tmp_path / split / name).mkdir(parents=True)
            for index in range(count):
                image = (textured(40, 50, seed=count + index) * tint).astype(np.uint8)
                (tmp_path / split / name / f"{index}.jpg").write_bytes(encode(image, "JPEG"))
    small = ["--model=test_resnet", "--from-scratch", "--size=32", "--batch-size=8", "--epochs=10", "--rate=0.003"]
    assert last_accuracy("finetune.py", tmp_path / "train", "--val", tmp_path / "val", *small) == 100
