import subprocess
import sys
from pathlib import Path

import numpy as np
from PIL import Image

ROOT = Path(__file__).parents[2]


def test_example_makes_the_picture_in_the_docs(tmp_path):
    subprocess.run([sys.executable, ROOT / "examples/draw_boxes.py"], cwd=tmp_path, check=True)
    made, shown = (np.asarray(Image.open(folder / "boxes.jpg"), int) for folder in (tmp_path, ROOT / "docs/images"))
    assert np.abs(made - shown).mean() < 2
