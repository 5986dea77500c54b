"""The plug-in inside vLLM's own input processing. `.ci/full hosts` installs vLLM and runs this."""

import os
import pickle
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from PIL import Image

from tests.processors.oracle import assert_same, original
from tests.support import encode, textured

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
OFFLINE = dict.fromkeys(["VLLM_NO_USAGE_STATS", "VLLM_DO_NOT_TRACK", "HF_HUB_OFFLINE", "HF_HUB_DISABLE_TELEMETRY"], "1")


def save_models(folder):
    """Configs and processors, with no weights."""
    import tokenizers
    import transformers as tf

    def tokenizer(*special, **named):
        words = {word: number for number, word in enumerate(["?", *special, *named.values()])}
        model = tokenizers.Tokenizer(tokenizers.models.WordLevel(words, unk_token="?"))
        return tf.PreTrainedTokenizerFast(
            tokenizer_object=model, bos_token="?", pad_token="?", extra_special_tokens=named or list(special)
        )

    def images(name, **settings):
        return original({"image_processor_type": f"{name}ImageProcessor", **settings})

    qwen = tokenizer("<|image_pad|>", "<|video_pad|>", "<|vision_start|>", "<|vision_end|>")
    ids = {"image_token_id": 1, "video_token_id": 2, "vision_start_token_id": 3, "vision_end_token_id": 4}
    llava = {"patch_size": 14, "vision_feature_select_strategy": "default", "num_additional_image_tokens": 1}
    clip = {"size": 336, "crop_size": 336}
    for name, config, processor in [
        ("Qwen2VL", tf.Qwen2VLConfig(**ids), tf.Qwen2VLProcessor(images("Qwen2VL"), qwen, tf.Qwen2VLVideoProcessor())),
        (
            "Qwen3VL",
            tf.Qwen3VLConfig(**ids),
            tf.Qwen3VLProcessor(images("Qwen2VL", patch_size=16), qwen, tf.Qwen3VLVideoProcessor()),
        ),
        (
            "Llava",
            tf.LlavaConfig(image_token_index=1),
            tf.LlavaProcessor(images("CLIP", **clip), tokenizer("<image>"), **llava),
        ),
        (
            "LlavaNext",
            tf.LlavaNextConfig(image_token_index=1),
            tf.LlavaNextProcessor(images("LlavaNext", **clip), tokenizer("<image>"), **llava),
        ),
    ]:
        config.architectures = [f"{name}ForConditionalGeneration"]
        config.save_pretrained(folder / name)
        processor.save_pretrained(folder / name)


def test_vllm_gives_the_same_inputs_and_refusals(tmp_path):
    save_models(tmp_path / "models")
    exif = Image.Exif()
    exif[0x0112] = 6
    photo = encode(textured(97, 131), "JPEG", exif=exif)
    (tmp_path / "files").mkdir()
    for name, data in {
        "turned": photo,
        "grey": encode(textured(70, 90, 1)),
        "transparent": encode(textured(61, 83, 4)),
        "cut short": photo[:1500],
        "too large": encode(textured(300, 400)),
        "text": b"no picture",
    }.items():
        (tmp_path / "files" / name).write_bytes(data)
    # The entry point, as an installation would declare it.
    points = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["entry-points"]
    (tmp_path / "plugin-0.dist-info").mkdir()
    (tmp_path / "plugin-0.dist-info/METADATA").write_text("Name: plugin\nVersion: 0\n")
    (tmp_path / "plugin-0.dist-info/entry_points.txt").write_text(
        f"[vllm.general_plugins]\npixfeed = {points['vllm.general_plugins']['pixfeed']}\n"
    )

    def run(connector):
        settings = {
            "VLLM_MEDIA_CONNECTOR": connector,
            "VLLM_MAX_IMAGE_PIXELS": "100000",
            "VLLM_TARGET_DEVICE": "cpu",
            "VLLM_HOST_IP": "127.0.0.1",
            "VLLM_CACHE_ROOT": str(tmp_path.parent / "vllm"),
            "PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path]),
        }
        command = [sys.executable, "-m", "tests.hosts.vllm_inputs", tmp_path, tmp_path / connector]
        subprocess.run(command, env=os.environ | OFFLINE | settings, cwd=ROOT, check=True, timeout=900)
        return pickle.loads((tmp_path / connector).read_bytes())

    ours, wrapped, decoder = run("pixfeed")
    assert (all(wrapped), decoder) == (True, "pixfeed.vllm")
    theirs, wrapped, _ = run("http")
    assert not any(wrapped)
    assert "VLLM_MAX_IMAGE_PIXELS" in ours["too large", "pil"][1]
    assert ours["turned", "pil", "Qwen2VL"]["image_grid_thw"].tolist() == [1, 10, 6]
    assert_same(ours, theirs)
