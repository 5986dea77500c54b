"""What the releases gave and stored still holds."""

import json
import pickle
import pickletools

import numpy as np
import pytest

import pixfeed as pf
from tests.released import cases, record
from tests.support import run_python


@pytest.mark.parametrize("like", cases.FILTERS)
def test_outputs_geometry_and_draws_are_the_same(like):
    expected = json.loads(cases.DIGESTS.read_text())[like].split()
    assert expected.count("error") < len(expected) / 3
    differing = [
        cases.case(like, number)[0] for number, each in enumerate(expected) if cases.digest(like, number) != each
    ]
    assert not differing


def stored(version):
    return pickle.loads((cases.STORED / f"pickles-{version}.bin").read_bytes())


def modules_in(data):
    return {text for _, text, _ in pickletools.genops(data) if isinstance(text, str) and text.startswith("pixfeed")}


@pytest.mark.parametrize("version", ["0.1", "0.2"])
def test_stored_objects_do_what_they_did_and_are_pickled_again_by_public_names(version):
    old = {name: pickle.loads(data) for name, data in stored(version).items() if name not in ("layers", "json")}
    again = pickle.dumps(old)
    assert modules_in(again) == {"pixfeed"}
    with np.load(cases.STORED / f"results-{version}.npz") as expected:
        for made in old, pickle.loads(again):
            np.testing.assert_equal(record.results(made), dict(expected))


def test_json_of_version_2_keeps_the_defaults_that_it_left_out():
    pipes = {name: pf.Pipeline.from_json(text) for name, text in stored("0.2")["json"].items()}
    assert pipes == {name: pickle.loads(stored("0.2")[name]) for name in pipes}
    assert (pipes["detection"].background, pipes["detection"].mask_fill, pipes["native"].ycbcr) == (None, 0, True)


@pytest.mark.frameworks
@pytest.mark.parametrize("version", ["0.1", "0.2"])
def test_torch_layers(version):
    import torch

    layers, images = pickle.loads(stored(version)["layers"]), torch.rand(1, 2, 8, 9)
    assert modules_in(pickle.dumps(layers)) == {"pixfeed.torch"}
    for old, new in zip(layers, record.layers(), strict=True):
        boxes = (torch.tensor([[0.1, 0.2, 0.8, 0.9]]), torch.tensor([0])) if old is layers[0] else ()
        assert torch.equal(old(images, *boxes), new(images, *boxes))


@pytest.mark.parametrize("name", ["apply", "views", "target", "mix", "processor"])
def test_a_pickle_loads_in_a_process_that_has_not_imported_pixfeed(name):
    code = "import pickle, sys; pickle.loads(pickle.load(open(sys.argv[1], 'rb'))[sys.argv[2]])"
    result = run_python(code, cases.STORED / "pickles-0.2.bin", name, cwd=cases.STORED.parents[1])
    assert (result.returncode, result.stderr) == (0, "")


def test_a_geometry_is_pickled_by_its_public_name_and_opens_by_its_old_one():
    geometry = pf.Pipeline.preset("yolo").geometry((40, 50))
    assert modules_in(pickle.dumps(geometry)) == {"pixfeed"}
    old = pickle.dumps(geometry, 2).replace(b"pixfeed\nGeometry", b"pixfeed.pipeline.geometry\nGeometry")
    assert b"pipeline.geometry" in old
    assert pickle.loads(old) == geometry
