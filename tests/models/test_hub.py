import json
from pathlib import Path

import pytest

from pixfeed._hub import hub_name, model_file, model_files
from tests.models.builders import linear_model, save_pictures
from tests.support import run_cli, run_python

# The client reads its settings on import, so each conversation with the hub gets a process of its own.
FETCH = """
import json, sys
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


def test_an_onnx_repository_with_external_weights(mock_hub, tmp_path):
    external = {"save_as_external_data": True, "location": "model.onnx_data"}
    local = linear_model(mock_hub.root / "owner/model/onnx/model.onnx", **external)
    config = json.dumps({"id2label": dict(enumerate("abcdefg"))})
    mock_hub.add("owner/model", {"config.json": config, "onnx/model_int8.onnx": "", "pytorch_model.bin": ""})
    (picture,) = save_pictures(tmp_path / "pictures", 1)
    remote = run_cli("classify", picture, "-m", "owner/model", "--format", "jsonl", env=mock_hub.environment)
    assert remote.stdout == run_cli("classify", picture, "-m", local, "--format", "jsonl").stdout, remote.stderr
    assert json.loads(remote.stdout)["predictions"][0]["label"] in "abcdefg"
    assert sorted(mock_hub.downloads()) == ["config.json", "onnx/model.onnx", "onnx/model.onnx_data"]


def test_a_pickle_is_not_even_downloaded(mock_hub, tmp_path):
    mock_hub.add("owner/model", {"config.json": '{"model_type": "vit"}', "pytorch_model.bin": ""})
    result = run_cli("classify", *save_pictures(tmp_path, 1), "-m", "owner/model", env=mock_hub.environment)
    assert result.returncode == 2
    assert "pytorch_model.bin is a pickle" in result.stderr
    assert mock_hub.downloads() == ["config.json"]
