import json
import shutil
from pathlib import Path

import onnx
import pytest

import pixfeed as pf
from pixfeed._hub import hub_name, model_file, model_files
from tests.models.builders import linear_model, save_pictures
from tests.support import run_cli, run_python

# The client reads its settings on import, so each conversation with the hub gets a process of its own.
FETCH = """
import json, sys, time
time.sleep = lambda seconds: None  # between the client's retries
from pixfeed._hub import model_file
for name, filename, revision in json.loads(sys.argv[1]):
    try:
        path = model_file(name, filename, revision=revision)
        print(path and path.read_text())
    except OSError as error:
        print(type(error).__name__, error)
"""


def fetch(hub, *requests):
    result = run_python(FETCH, json.dumps(requests), env=hub.environment, timeout=30)
    assert result.returncode == 0, result.stderr
    return result.stdout.splitlines()


def test_a_folder_needs_no_client(tmp_path):
    (tmp_path / "config.json").write_text("here")
    code = "import sys; sys.modules['huggingface_hub'] = None\n" + FETCH
    requests = [(str(tmp_path), "config.json", None), (str(tmp_path), "absent.json", None)]
    assert run_python(code, json.dumps(requests)).stdout.splitlines() == ["here", "None"]
    assert model_files(tmp_path) == ["config.json"]


@pytest.mark.parametrize("typo", ["./a/b", "/a/b", "a/b/c", "a", "a/b.onnx", "~/a", "models/typo", "a\\b", Path("a/b")])
def test_a_mistyped_path_is_not_taken_for_a_name(typo, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "models").mkdir()
    with pytest.raises(FileNotFoundError, match="no such model file or folder"):
        hub_name(typo)
    assert hub_name("hf-hub:models/typo") == "models/typo"


def test_wrong_arguments(tmp_path):
    with pytest.raises(TypeError, match="hub name or a path, got 3"):
        model_file(3, "config.json")
    with pytest.raises(ValueError, match="revision is for models on the hub"):
        model_file(tmp_path, "config.json", revision="v1")


def test_files_are_fetched_once_and_serve_offline(mock_hub):
    mock_hub.add("owner/model", {"config.json": "one"})
    requests = [("owner/model", "config.json", None), ("owner/model", "absent.json", None)]
    assert fetch(mock_hub, *requests) == fetch(mock_hub, *requests) == ["one", "None"]
    assert mock_hub.downloads() == ["config.json"]
    mock_hub.stop()
    cached, absent, never_seen = fetch(mock_hub, *requests, ("owner/other", "config.json", None))
    assert (cached, absent) == ("one", "None")
    assert never_seen.startswith("ConnectionError owner/other is not in the cache")


def test_the_hubs_refusals_are_explained(mock_hub):
    for name in "owner/model", "gated/model":
        mock_hub.add(name, {"config.json": "one"})
    asked = {
        ("owner/model", "v1"): "one",
        ("owner/model", "v9"): "FileNotFoundError owner/model has no revision 'v9'",
        ("owner/typo", None): "FileNotFoundError owner/typo: no such model folder, and not found on the hub",
        ("gated/model", None): "PermissionError gated/model is a gated model",
        ("broken/model", None): "ConnectionError broken/model is not in the cache",
    }
    answers = fetch(mock_hub, *((name, "config.json", revision) for name, revision in asked))
    for answer, expected in zip(answers, asked.values(), strict=True):
        assert answer.startswith(expected)


LOAD = """
import sys, time
time.sleep = lambda seconds: None
import huggingface_hub, pixfeed as pf
for step in sys.argv[1:]:
    try:
        if step == "load":
            print(pf.Classifier("owner/model").pipeline.steps[-1].std)
        else:
            huggingface_hub.hf_hub_download("owner/model", step)
    except ConnectionError:
        print("ConnectionError")
"""


@pytest.fixture
def partly_cached(mock_hub):
    """Runs LOAD, after another library has cached all of a model but its preprocessing."""
    linear_model(mock_hub.root / "owner/model/model.onnx")
    processor = {"image_processor_type": "ViTImageProcessor", "size": 16, "image_std": 0.25}
    mock_hub.add("owner/model", {"config.json": "{}", "preprocessor_config.json": json.dumps(processor)})

    def run(*steps, **environment):
        result = run_python(LOAD, *steps, env=mock_hub.environment | environment)
        assert result.returncode == 0, result.stderr
        return ["right" if "0.25" in line else line for line in result.stdout.splitlines()]

    run("config.json", "model.onnx")
    return run


def test_a_partly_cached_model_is_never_taken_for_whole(mock_hub, partly_cached):
    assert partly_cached("load", HF_HUB_OFFLINE="1") == ["ConnectionError"]
    mock_hub.refusals = 2  # the hub is then back, and the process must have forgotten the failure
    assert partly_cached("load", "load") == ["ConnectionError", "right"]
    mock_hub.refusals = 1000
    assert partly_cached("load") == ["right"]


def test_one_refusal_is_survived(mock_hub, partly_cached):
    mock_hub.refusals = 1
    assert partly_cached("load") == ["right"]


def test_a_cache_that_another_library_filled_serves_offline(partly_cached):
    partly_cached("preprocessor_config.json")
    assert partly_cached("load", HF_HUB_OFFLINE="1") == ["right"]


@pytest.mark.parametrize("location", ["model.onnx_data", "weights/part.bin"])
def test_external_weights_are_fetched_by_the_graph_and_load_from_shared_blobs(mock_hub, tmp_path, location):
    (mock_hub.root / "owner/model/onnx/weights").mkdir(parents=True)
    local = linear_model(mock_hub.root / "owner/model/onnx/model.onnx", save_as_external_data=True, location=location)
    config = json.dumps({"id2label": dict(enumerate("abcdefg"))})
    unwanted = dict.fromkeys(["onnx/model_int8.onnx", "onnx/model.metadata", "pytorch_model.bin"], "")
    mock_hub.add("owner/model", {"config.json": config, **unwanted})
    (picture,) = save_pictures(tmp_path / "pictures", 1)
    arguments = "classify", picture, "--preset", "imagenet", "--format", "jsonl", "-m", "owner/model"
    remote = run_cli(*arguments, env=mock_hub.environment)
    expected = pf.Classifier(local, pipeline="imagenet")(picture)
    assert json.loads(remote.stdout)["predictions"] == list(map(vars, expected)), remote.stderr
    assert sorted(mock_hub.downloads()) == ["config.json", "onnx/model.onnx", f"onnx/{location}"]

    # The client keeps large files in a store that all models share, each in a folder named by its hash.
    cache = tmp_path / "hub-cache/hub"
    for blob in list(cache.glob("models--*/blobs/*")):
        shared = cache / "blobs" / blob.name[:2] / blob.name
        shared.parent.mkdir(parents=True, exist_ok=True)
        blob.symlink_to(shutil.move(blob, shared))
    again = run_cli(*arguments, env=mock_hub.environment)
    assert again.stdout == remote.stdout, again.stderr


def test_external_data_must_lie_in_the_models_folder(tmp_path):
    path = linear_model(tmp_path / "real/model.onnx", save_as_external_data=True, location="weights")
    model = onnx.load(path, load_external_data=False)
    model.graph.initializer[-1].external_data[0].value = "../real/weights"
    path.write_bytes(model.SerializeToString())
    (tmp_path / "linked").mkdir()
    (tmp_path / "linked/model.onnx").symlink_to(path)
    with pytest.raises(ValueError, match="external data outside its folder"):
        pf.Classifier(tmp_path / "linked")


def test_a_pickle_is_not_even_downloaded(mock_hub, tmp_path):
    mock_hub.add("owner/model", {"config.json": '{"model_type": "vit"}', "pytorch_model.bin": ""})
    result = run_cli("classify", *save_pictures(tmp_path, 1), "-m", "owner/model", env=mock_hub.environment)
    assert result.returncode == 2
    assert "pytorch_model.bin is a pickle" in result.stderr
    assert mock_hub.downloads() == ["config.json"]
