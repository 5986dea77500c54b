import json
import multiprocessing
import os
import shutil
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from unittest import mock

import onnx
import pytest

import pixfeed as pf
from pixfeed._util.hub import ModelSource, hub_name
from tests.classify.builders import linear_model, save_pictures
from tests.classify.mock_hub import MockHub


def start_client(environment):
    os.environ.clear()
    os.environ.update(environment)
    time.sleep = lambda seconds: None  # between the client's retries
    from huggingface_hub import constants

    assert environment["HF_ENDPOINT"] == constants.ENDPOINT


def in_client(function, *arguments, offline=False):
    with mock.patch("huggingface_hub.constants.HF_HUB_OFFLINE", offline):
        return function(*arguments)


@pytest.fixture(scope="module")
def hub_and_client(tmp_path_factory):
    """The client reads the hub's address on import, so it gets a process of its own."""
    hub = MockHub(tmp_path_factory.mktemp("hub"))
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), start_client, [hub.environment]) as client:
        hub.run = lambda *call, **options: client.submit(in_client, *call, **options).result(120)
        yield hub
    hub.stop()


@pytest.fixture
def hub(hub_and_client):
    """An empty hub and cache. `hub.run(function, *arguments)` calls a function in the client's process."""
    hub = hub_and_client
    hub.requests, hub.refusals, hub.is_down = [], 0, False
    for folder in hub.root, hub.home:
        shutil.rmtree(folder, ignore_errors=True)
    return hub


def fetch(name, filename="config.json", revision=None):
    path = ModelSource(name, revision).path(filename)
    return path and path.read_text()


def download(*filenames):
    """As another library does: nothing is left that says which files the model has."""
    from huggingface_hub import hf_hub_download

    for filename in filenames:
        hf_hub_download("owner/model", filename)


def load(times=1):
    """Whether the model gets its own preprocessing, each time."""
    outcomes = []
    for _ in range(times):
        try:
            outcomes.append("right" if "0.25" in repr(pf.Classifier("owner/model").pipeline) else "wrong")
        except ConnectionError:
            outcomes.append("ConnectionError")
    return outcomes


def classify(model, picture):
    return pf.Classifier(model, pipeline="imagenet")(picture)


def test_a_folder_needs_no_client(tmp_path, monkeypatch):
    (tmp_path / "config.json").write_text("here")
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    assert (fetch(tmp_path), fetch(tmp_path, "absent.json")) == ("here", None)
    assert ModelSource(tmp_path, None).files == ["config.json"]


@pytest.mark.parametrize("typo", ["./a/b", "/a/b", "a/b/c", "a", "a/b.onnx", "~/a", "models/typo", "a\\b", Path("a/b")])
def test_a_mistyped_path_is_not_taken_for_a_name(typo, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "models").mkdir()
    with pytest.raises(FileNotFoundError, match="no such model file or folder"):
        hub_name(typo)
    assert hub_name("hf-hub:models/typo") == "models/typo"


def test_wrong_arguments(tmp_path):
    with pytest.raises(TypeError, match="hub name or a path, got 3"):
        ModelSource(3, None)
    with pytest.raises(ValueError, match="revision is for models on the hub"):
        ModelSource(tmp_path, "v1")


def test_files_are_fetched_once_and_serve_offline(hub):
    hub.add("owner/model", {"config.json": "one"})
    for hub.is_down in False, False, True:
        assert (hub.run(fetch, "owner/model"), hub.run(fetch, "owner/model", "absent.json")) == ("one", None)
    assert hub.downloads() == ["config.json"]
    with pytest.raises(ConnectionError, match="owner/other is not in the cache"):
        hub.run(fetch, "owner/other")


def test_a_mirror_that_gives_no_reasons(hub):
    hub.add("mirror/model", {"config.json": "one"})
    assert (hub.run(fetch, "mirror/model"), hub.run(fetch, "mirror/model", "absent.json")) == ("one", None)


def test_the_hubs_refusals_are_explained(hub):
    for name in "owner/model", "gated/model":
        hub.add(name, {"config.json": "one"})
    assert hub.run(fetch, "owner/model", "config.json", "v1") == "one"
    for name, revision, kind, message in [
        ("owner/model", "v9", FileNotFoundError, "has no revision 'v9'"),
        ("owner/typo", None, FileNotFoundError, "no such model folder, and not found on the hub"),
        ("gated/model", None, PermissionError, "is a gated model"),
        ("broken/model", None, ConnectionError, "is not in the cache"),
    ]:
        with pytest.raises(kind, match=f"{name}:? {message}"):
            hub.run(fetch, name, "config.json", revision)


@pytest.fixture
def partly_cached(hub):
    """The cache holds all of a model but its preprocessing."""
    linear_model(hub.root / "owner/model/model.onnx")
    processor = {"image_processor_type": "ViTImageProcessor", "size": 16, "image_std": 0.25}
    hub.add("owner/model", {"config.json": "{}", "preprocessor_config.json": json.dumps(processor)})
    hub.run(download, "config.json", "model.onnx")


def test_a_partly_cached_model_is_never_taken_for_whole(hub, partly_cached):
    assert hub.run(load, offline=True) == ["ConnectionError"]
    hub.is_down = True
    assert hub.run(load) == ["ConnectionError"]
    hub.is_down, hub.refusals = False, 1000
    assert hub.run(load) == ["ConnectionError"]
    hub.refusals = 2
    assert hub.run(load, 2) == ["right", "right"]
    hub.refusals = 1000
    assert hub.run(load) == ["right"]


def test_one_refusal_is_survived(hub, partly_cached):
    hub.refusals = 1
    assert hub.run(load) == ["right"]


def test_a_cache_that_another_program_filled_serves_offline(hub, partly_cached):
    hub.run(download, "preprocessor_config.json")
    hub.is_down = True
    assert hub.run(load) == hub.run(load, offline=True) == ["right"]


def test_a_silent_hub_is_not_asked_for_each_file(hub, partly_cached):
    hub.run(download, "preprocessor_config.json")
    hub.is_down, hub.requests = True, []
    assert hub.run(load) == ["right"]
    assert [path for _, path in hub.requests if "/resolve/" in path] == []


def test_a_repository_that_changes_is_read_anew(hub):
    for hub.commit, text in ("a" * 40, "old"), ("b" * 40, "new"):
        hub.add("owner/model", {"config.json": text})
        assert hub.run(fetch, "owner/model") == text


@pytest.mark.parametrize("location", ["model.onnx_data", "weights/part.bin"])
def test_external_weights_are_fetched_by_the_graph_and_load_from_shared_blobs(hub, tmp_path, location):
    (hub.root / "owner/model/onnx/weights").mkdir(parents=True)
    local = linear_model(hub.root / "owner/model/onnx/model.onnx", save_as_external_data=True, location=location)
    config = json.dumps({"id2label": dict(enumerate("abcdefg"))})
    unwanted = dict.fromkeys(["onnx/model_int8.onnx", "onnx/model.metadata", "pytorch_model.bin"], "")
    hub.add("owner/model", {"config.json": config, **unwanted})
    (picture,) = save_pictures(tmp_path / "pictures", 1)
    expected = classify(local, picture)
    assert hub.run(classify, "owner/model", picture) == expected
    assert sorted(hub.downloads()) == ["config.json", "onnx/model.onnx", f"onnx/{location}"]

    # The client keeps large files in a store that all models share, each in a folder named by its hash.
    cache = hub.home / "hub"
    for blob in list(cache.glob("models--*/blobs/*")):
        shared = cache / "blobs" / blob.name[:2] / blob.name
        shared.parent.mkdir(parents=True, exist_ok=True)
        blob.symlink_to(shutil.move(blob, shared))
    assert hub.run(classify, "owner/model", picture) == expected


def test_external_data_must_lie_in_the_models_folder(tmp_path):
    path = linear_model(tmp_path / "real/model.onnx", save_as_external_data=True, location="weights")
    model = onnx.load(path, load_external_data=False)
    model.graph.initializer[-1].external_data[0].value = "../real/weights"
    path.write_bytes(model.SerializeToString())
    (tmp_path / "linked").mkdir()
    (tmp_path / "linked/model.onnx").symlink_to(path)
    with pytest.raises(ValueError, match="external data outside its folder"):
        pf.Classifier(tmp_path / "linked")


def test_a_pickle_is_not_even_downloaded(hub):
    hub.add("owner/model", {"config.json": '{"model_type": "vit"}', "pytorch_model.bin": ""})
    with pytest.raises(ValueError, match="pytorch_model.bin is a pickle"):
        hub.run(load)
    assert hub.downloads() == ["config.json"]
