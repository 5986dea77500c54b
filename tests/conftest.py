"""Tests come in tiers. A plain `pytest` runs the unmarked ones; `--with` adds those that need more."""

import os
from pathlib import Path

import pytest
from hypothesis import settings

from pixfeed import _core

TIERS = ("corpus", "hub", "frameworks", "slow")
# These make their cases with a framework, so they cannot even be collected without it.
IMPORT_FRAMEWORKS = ("test_import_albumentations.py", "test_whole_recipes.py", "test_pixels.py")

os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"
settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")


def pytest_addoption(parser):
    parser.addoption("--with", dest="tiers", default="", help=f"also run these tiers: {','.join(TIERS)}, or all")


def tiers_left_out(config):
    asked = config.getoption("tiers").split(",")
    return set() if "all" in asked else set(TIERS) - set(asked)


def pytest_ignore_collect(collection_path, config):
    return (collection_path.name in IMPORT_FRAMEWORKS and "frameworks" in tiers_left_out(config)) or None


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    left_out = tiers_left_out(config)
    kept, dropped = [], []
    for item in items:
        if "corpus" in item.fixturenames:
            item.add_marker("corpus")
        if item.get_closest_marker("gpu"):
            item.add_marker("frameworks")
        needs = {mark.name for mark in item.iter_markers()}
        (dropped if needs & left_out else kept).append(item)
    config.hook.pytest_deselected(items=dropped)
    items[:] = kept


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu"):
        import torch

        if not torch.cuda.is_available():
            pytest.skip("no CUDA device")


@pytest.fixture(scope="session")
def corpus():
    """The folder of real files. Using it puts a test in the corpus tier."""
    folder = Path(os.environ.get("PIXFEED_CORPUS", ""))
    assert (folder / "photos").is_dir(), "PIXFEED_CORPUS must name the folder of real test files"
    return folder.resolve()


@pytest.fixture(params=_core.supported_isas())
def isa(request):
    """Runs the test once on each instruction set that this CPU has."""
    before = _core.active_isa()
    _core.force_isa(request.param)
    yield request.param
    _core.force_isa(before)


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Shard indexes and converted models stay out of the user's cache folder."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PIXFEED_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield
