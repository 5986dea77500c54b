"""What a type checker makes of a user's script."""

import dataclasses
import os
import re
from pathlib import Path
from typing import get_args

import pytest

import pixfeed as pf
from pixfeed._util import names
from pixfeed.ops import conventions
from pixfeed.pipeline.single import _Fields
from pixfeed.steps.presets import PRESETS
from tests.support import run_python

CORRECT = """
from pathlib import Path

import numpy as np
import pixfeed as pf

steps = [pf.Resize(256, interpolation="cubic"), pf.Pad(4, mode="edge"), pf.CenterCrop(224), pf.Normalize([0.5], 1)]
pipe = pf.Pipeline(steps, like="opencv", layout="HWC").replace(like="torch", dtype=np.float16)
tensor, geometry = pipe({"bytes": b"", "path": None}, return_geometry=True)
print(tensor.shape, geometry.pixel_mask(), pipe.batch(Path().glob("*.jpg"), on_error="skip").shape)
image = pf.read("photo.jpg", "BGR", truncated="pad", containers=["jpg"])
pf.write("small.png", pf.resize(image, (8, 8), like="opencv", interpolation="nearest_exact"))
loader = pf.Loader(pf.ImageFolder("train"), pf.Pipeline.preset("imagenet"), batch_size=8, shard=False, to="torch")
print(pf.Classifier(scores="raw")(image)[0].label)
"""
MISTAKES = [
    'pf.Pipeline(steps, like="cv2")',
    'pipe.replace(like="cv2")',
    'pipe.replace(layuot="HWC")',
    'pf.Resize(8, like="cv2")',
    'pf.resize(image, 8, like="cv2")',
    'pf.Resize(8, interpolation="bilnear")',
    "pf.Resize(224, 224)",
    'pf.Pad(4, mode="mirror")',
    'pf.Pipeline.preset("imagnet")',
    'pipe.batch([image], on_error="ignore")',
    'pipe(image, source_layout="NCHW")',
    'pf.read(image, source_channels="bgr")',
    'pf.Loader([image], pipe, batch_size=1, shard="even")',
    'pf.Classifier(engine="tensorrt")',
]


@pytest.mark.frameworks  # the test extra has no mypy
def test_mypy_finds_the_mistakes_and_nothing_else(tmp_path):
    (tmp_path / "script.py").write_text(CORRECT + "\n".join(MISTAKES))
    # Reading the frameworks, where they are installed, would take minutes.
    (tmp_path / "mypy.ini").write_text(
        "[mypy]\nstrict = True\nfollow_imports = skip\n[mypy-pixfeed.*,numpy.*]\nfollow_imports = silent\n"
    )
    environment = {**os.environ, "MYPYPATH": str(Path(pf.__file__).parent.parent)}
    environment.pop("MYPY_CACHE_DIR", None)
    if Path(pf.__file__).parent.parent.name == "site-packages":
        del environment["MYPYPATH"]
    run = "from mypy.main import main; main()"
    result = run_python(run, "script.py", cwd=tmp_path, env=environment, timeout=600)
    found = {int(line) for line in re.findall(r"^script\.py:(\d+): error", result.stdout, re.MULTILINE)}
    first = CORRECT.count("\n") + 1
    assert found == set(range(first, first + len(MISTAKES))), result.stdout + result.stderr


@pytest.mark.parametrize(("names", "table"), [(names.Like, conventions.CONVENTIONS), (names.Preset, PRESETS)])
def test_the_types_list_what_the_tables_hold(names, table):
    assert set(get_args(names)) == set(table)


def test_every_spelling_of_a_filter_is_typed():
    spellings = {*conventions.INTERPOLATIONS, *conventions._OTHER_SPELLINGS}
    assert set(get_args(names.Interpolation)) == spellings | {name.replace("-", "_") for name in spellings}


def test_replace_is_typed_with_every_field():
    assert _Fields.__annotations__ == {
        field.name: field.type for field in dataclasses.fields(pf.Pipeline) if field.init
    }
