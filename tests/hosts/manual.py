"""Runs the code that docs/serving.md shows."""

from pathlib import Path

import numpy as np
import pyarrow as pa

import pixfeed as pf
from tests.support import encode, textured
from tests.test_docs import BLOCK

PAGE = Path(__file__).parents[2] / "docs/serving.md"
PIPE = pf.Pipeline([pf.Resize((6, 8)), pf.Normalize()])
FILES = [encode(textured(30, 40), "JPEG"), None, b"not a picture", encode(textured(20, 50, seed=1))]


def run_block(words, **names):
    """The names that the block with these words leaves."""
    (code,) = [code for *_, code in BLOCK.findall(PAGE.read_text("utf-8")) if words in code]
    exec(code, names := {"__name__": "__main__", "pa": pa, **names})
    return names


def prepared(words, **names):
    return run_block(words, prepare=run_block("def prepare", pipe=PIPE)["prepare"], **names)["prepared"]


def assert_rows(pixels, ok):
    assert list(ok) == [True, False, False, True]
    expected = PIPE.batch(FILES, on_error="fill").images
    np.testing.assert_array_equal(np.reshape(pixels, expected.shape), expected)
