import re
import subprocess
import sys
from pathlib import Path

import pytest

import pixfeed as pf

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.frameworks
@pytest.mark.hub
def test_detect_and_classify_finds_the_cup(tmp_path):
    photo = EXAMPLES / "photos/coffee.jpg"
    command = [sys.executable, EXAMPLES / "detect_and_classify.py", photo]
    printed = subprocess.run(command, cwd=tmp_path, check=True, stdout=subprocess.PIPE, text=True).stdout
    *box, name = re.search(r"\[(\d+), (\d+), (\d+), (\d+)\] cup: (\w+)", printed).groups()
    assert list(map(int, box)) == pytest.approx([170, 17, 411, 308], abs=30)
    assert name in ("espresso", "cup")
    assert 0.01 < (pf.read(tmp_path / "detections.png") != pf.read(photo)).any(-1).mean() < 0.2
