"""Size rules in hand-built pipelines. tests/processors/test_sweep.py compares each with its own model."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

import pixfeed as pf
from pixfeed import CenterCropFraction, PadToMultiple, PadToSquare, Pipeline, Resize
from tests.support import PILLOW_LIKE, textured

CASES = [
    (Resize(None, multiple=28, min_pixels=3136, max_pixels=1003520), (3000, 4000), (840, 1148)),
    (Resize(None, multiple=28, min_pixels=3136), (10, 30), (56, 112)),
    (Resize(None, multiple=32, rounding="down"), (63, 100), (32, 96)),
    (Resize(40, multiple=(16, 7), rounding="up"), (100, 150), (48, 63)),
    (Resize((518, 518), sizing="least-change", multiple=14), (375, 500), (392, 518)),
    (Resize(None, max_size=10, sizing="scale-floor"), (26, 40), (6, 10)),
    (Resize(None, max_size=10, sizing="scale-half-up"), (26, 40), (7, 10)),
    (Resize(None, max_size=10, sizing="scale-half-even"), (26, 40), (6, 10)),
    (Resize(None, max_size=10, sizing="scale-half-even", min_size=4), (2, 40), (4, 10)),
    (Resize((50, 50), sizing="shrink-floor"), (20, 30), (20, 30)),
    (Resize((50, 50), sizing="shrink-floor"), (75, 100), (37, 50)),
    (Resize((60, 40), sizing="thumbnail"), (90, 50), (60, 33)),
    (PadToSquare(), (20, 31), (31, 31)),
    (PadToMultiple(16, center=True), (20, 32), (32, 32)),
    (CenterCropFraction(0.875), (100, 130), (87, 87)),
]


@pytest.mark.parametrize(("step", "source", "result"), CASES, ids=repr)
def test_sizes_and_storage(step, source, result):
    pipe = Pipeline([step])
    assert pipe.output_shape(source) == (3, *result)
    assert Pipeline.from_json(pipe.to_json()) == pipe == pickle.loads(pickle.dumps(pipe))


def test_pixels_and_geometry_follow():
    image = textured(45, 70)
    steps = [PadToSquare(fill=(1, 2, 3)), Resize(None, multiple=16), PadToMultiple(40)]
    result, geometry = Pipeline(steps, like=PILLOW_LIKE, layout="HWC")(image, return_geometry=True)
    square = ImageOps.expand(Image.fromarray(image), (0, 12, 0, 13), (1, 2, 3))
    expected = np.pad(square.resize((64, 64), Image.Resampling.BILINEAR), [(0, 16), (0, 16), (0, 0)])
    assert np.array_equal(result, expected)
    assert geometry.pixel_mask().sum(axis=1).max() == 64


@given(st.integers(40, 9000), st.integers(40, 9000), st.integers(1, 32))
def test_the_area_ends_within_its_limits(height, width, multiple):
    step = Resize(None, multiple=multiple, min_pixels=200_000, max_pixels=900_000)
    _, rows, columns = Pipeline([step]).output_shape((height, width))
    assert rows % multiple == columns % multiple == 0
    assert 200_000 <= rows * columns <= 900_000


@pytest.mark.parametrize("step", [Resize(None, multiple=32, rounding="down"), CenterCropFraction(0.01)], ids=repr)
def test_a_side_of_no_pixels_is_an_error(step):
    with pytest.raises(pf.DecodeError, match="leaves"):
        Pipeline([step])(textured(20, 90))


@pytest.mark.parametrize(
    ("make", "named"),
    [
        (lambda: Resize(8, multiple=0), "multiple"),
        (lambda: Resize(8, rounding="up"), "multiple"),
        (lambda: Resize(8, multiple=4, rounding="floor"), "rounding"),
        (lambda: Resize(None, max_pixels=0), "max_pixels"),
        (lambda: Resize(8, sizing="thumbnail"), "sizing"),
        (lambda: PadToMultiple(-1), "multiple"),
        (lambda: CenterCropFraction(0), "fraction"),
    ],
)
def test_wrong_arguments(make, named):
    with pytest.raises(ValueError, match=named):
        make()
