"""The video examples, on tiny datasets."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow.parquet
import pytest

import pixfeed as pf
from tests.video.making import decoded, video_bytes

EXAMPLES = Path(__file__).parents[2] / "examples"


def run(script, *arguments):
    result = subprocess.run(
        [sys.executable, EXAMPLES / script, *arguments], capture_output=True, text=True, timeout=300
    )
    assert result.returncode == 0, result.stderr
    return result.stdout


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, dict):
        pyarrow.parquet.write_table(pyarrow.table(content), path)
    else:
        path.write_bytes(content)


@pytest.mark.parametrize("version", [2, 3])
def test_reading_lerobots_layout(version, tmp_path, monkeypatch):
    """Two episodes of 25 steps. Version 3 has both in one file, and version 2 a file for each."""
    cameras = {"observation.images.top": 0, "observation.images.wrist": 1}
    info = {
        "chunks_size": 1000,
        "features": {name: {"dtype": "video"} for name in cameras} | {"action": {"dtype": "float32"}},
    }
    steps = {"episode_index": [0] * 25 + [1] * 25, "timestamp": np.arange(50, dtype=np.float32) % 25 / 30}
    write(tmp_path / "data/chunk-000/file-000.parquet", steps | {"action": [[n, -n] for n in range(50)]})
    episodes = {"episode_index": [0, 1]}
    for name, seed in cameras.items():
        data = video_bytes("av1", seed=seed)
        if version == 3:
            info["video_path"] = "videos/{video_key}/chunk-{chunk_index:03d}/file-{file_index:03d}.mp4"
            write(tmp_path / f"videos/{name}/chunk-000/file-000.mp4", data)
            places = {"chunk_index": [0, 0], "file_index": [0, 0], "from_timestamp": [0, 25 / 30]}
            episodes |= {f"videos/{name}/{key}": value for key, value in places.items()}
            write(tmp_path / "meta/episodes/chunk-000/file-000.parquet", episodes)
        else:
            info["video_path"] = "videos/chunk-{episode_chunk:03d}/{video_key}/episode_{episode_index:06d}.mp4"
            for episode in 0, 1:
                write(tmp_path / f"videos/chunk-000/{name}/episode_00000{episode}.mp4", data)
    write(tmp_path / "meta/info.json", json.dumps(info).encode())

    assert "observation.images.wrist (8, 2, 3, 224, 224)\naction (8, 2)" in run("read_lerobot.py", tmp_path)
    monkeypatch.syspath_prepend(EXAMPLES)
    frames, action = __import__("read_lerobot").Robot(tmp_path, [-0.1, 0])[32]
    expected = decoded(video_bytes("av1", seed=1))[[29, 32] if version == 3 else [4, 7]]
    assert np.array_equal(pf.Pipeline(layout="THWC")(frames["observation.images.wrist"]), expected)
    assert action.tolist() == [32, -32]


@pytest.mark.slow
@pytest.mark.frameworks
def test_fine_tuning_learns(tmp_path):
    import transformers

    transformers.set_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = transformers.VideoMAEConfig(image_size=32, num_frames=4, **sizes)
    transformers.VideoMAEForVideoClassification(config).save_pretrained(tmp_path / "model")
    transformers.VideoMAEVideoProcessor().save_pretrained(tmp_path / "model")
    for name in "cat", "coffee":
        (tmp_path / "train" / name).mkdir(parents=True)
        for number in range(4):
            shutil.copy(EXAMPLES / f"videos/{name}.mp4", tmp_path / "train" / name / f"{number}.mp4")
    options = "--model", tmp_path / "model", "--epochs=15", "--rate=1e-3", "--device=cpu"
    assert run("finetune_video.py", tmp_path / "train", *options).endswith("accuracy 100.00%\n")
