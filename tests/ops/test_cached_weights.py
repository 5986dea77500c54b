"""A thread keeps the weights of recent resizes, which must never serve a different one."""

import itertools
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import pixfeed as pf
from pixfeed.ops.conventions import CONVENTIONS
from tests.support import textured

RULES = [
    {"like": like, "interpolation": name, "antialias": antialias}
    for like, convention in CONVENTIONS.items()
    for name, allowed in convention.interpolations.items()
    for antialias in allowed
]


@pytest.mark.parametrize("side", [17, 90])
def test_a_resize_does_not_depend_on_those_before_it(side):
    # Square, so that every axis of every case competes for one place in the cache.
    image = textured(41, 41)
    crops = [[], [pf.CenterCrop(9)], [pf.Crop((0, 0, 9, 9))], [pf.Crop((0, 0, 12, 12))]]
    cases = list(itertools.product(RULES, crops))
    for rule, crop in cases + sorted(cases, key=lambda case: crops.index(case[1])):
        pipeline = pf.Pipeline([pf.Resize((side, side), **rule), *crop])
        with ThreadPoolExecutor(1) as new_thread:
            expected = new_thread.submit(pipeline, image).result()
        for _ in range(3):  # weights are kept the second time, and used the third
            np.testing.assert_array_equal(pipeline(image), expected, err_msg=f"{rule} {crop}")
