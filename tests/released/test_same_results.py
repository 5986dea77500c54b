"""What version 0.1 gave and stored still holds."""

import json
import pickle

import numpy as np
import pytest

import pixfeed as pf
from tests.released import cases
from tests.support import run_python

PICKLES = pickle.loads(cases.PICKLES.read_bytes())


@pytest.mark.parametrize("like", cases.FILTERS)
def test_outputs_geometry_and_draws_are_the_same(like):
    expected = json.loads(cases.DIGESTS.read_text())[like].split()
    assert expected.count("error") < len(expected) / 3
    differing = [
        cases.case(like, number)[0] for number, each in enumerate(expected) if cases.digest(like, number) != each
    ]
    assert not differing


def test_pickles_load_and_work():
    old, new = {name: pickle.loads(data) for name, data in PICKLES.items()}, cases.stored_objects()
    for name in "pipeline", "steps", "geometry":
        assert old[name] == new[name]
    image = cases.pattern(20, 30)
    np.testing.assert_array_equal(pf.Pipeline(old["steps"])(image), pf.Pipeline(new["steps"])(image))
    np.testing.assert_array_equal(old["match"].pipeline(image), new["match"].pipeline(image))
    np.testing.assert_equal(list(old["loader"]), list(new["loader"]))
    assert old["loader"].epoch == 2


@pytest.mark.parametrize("name", PICKLES)
def test_a_pickle_loads_in_a_process_that_has_not_imported_pixfeed(name):
    result = run_python(
        "import pickle, sys; pickle.loads(pickle.load(open(sys.argv[1], 'rb'))[sys.argv[2]])", cases.PICKLES, name
    )
    assert (result.returncode, result.stderr) == (0, "")
