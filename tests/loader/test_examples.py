import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.support import encode, textured

EXAMPLES = Path(__file__).parents[2] / "examples"


def output(script, *arguments):
    command = [sys.executable, EXAMPLES / script, *arguments]
    result = subprocess.run(
        command, capture_output=True, text=True, timeout=600, env={**os.environ, "OMP_NUM_THREADS": "1"}
    )
    assert result.returncode == 0, result.stderr
    return result.stdout


def last_accuracy(script, *arguments):
    return float(re.findall(r"accuracy ([\d.]+)%", output(script, *arguments))[-1])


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


@pytest.mark.frameworks
def test_a_diffusion_model_learns_from_buckets_and_captions(tmp_path):
    for index in range(9):
        (tmp_path / f"{index}.jpg").write_bytes(encode(textured(30 + 5 * index, 70 - 5 * index, seed=index), "JPEG"))
        (tmp_path / f"{index}.txt").write_text(f"Pattern number {index}")
    losses = re.findall(r"loss ([\d.]+)", output("train_diffusion.py", tmp_path, "--side=24", "--epochs=15"))
    assert float(losses[-1]) < float(losses[0]) / 2
