"""Runs vLLM's own input processing on the CPU, and pickles what comes out. in_vllm.py starts it.

python -m tests.hosts.vllm_inputs FOLDER OUTPUT
"""

import base64
import pickle
import sys
import warnings
from importlib import import_module
from pathlib import Path

import numpy as np
from vllm import ModelRegistry, envs
from vllm.config import ModelConfig
from vllm.multimodal import MULTIMODAL_REGISTRY
from vllm.multimodal.media import MEDIA_CONNECTOR_REGISTRY
from vllm.multimodal.media.base import MediaDecodedBudget
from vllm.multimodal.processing import ProcessorInputs, TimingContext
from vllm.plugins import load_general_plugins

from pixfeed.transformers import FallbackWarning

MODULES = {"Qwen2VL": "qwen2_vl", "Qwen3VL": "qwen3_vl", "Llava": "llava", "LlavaNext": "llava_next"}


def fetched(path, backend):
    options = {"media_io_kwargs": {"image": {"image_backend": backend}}, "decoded_budget": MediaDecodedBudget()}
    connector = MEDIA_CONNECTOR_REGISTRY.load(envs.VLLM_MEDIA_CONNECTOR, **options)
    try:
        image = connector.fetch_image("data:image/jpeg;base64," + base64.b64encode(path.read_bytes()).decode())
    except Exception as error:
        return None, (type(error).__name__, str(error).partition("<")[0])
    return image, (np.asarray(image.media), connector.decoded_budget.used)


def processed(processor, image):
    config = processor.info.get_hf_config()
    inputs = ProcessorInputs([0, config.image_token_id, 0], processor.info.parse_mm_data({"image": [image]}))
    result = processor.apply(inputs, TimingContext(enabled=False))
    values = {key: value.data for key, value in result["mm_kwargs"]["image"][0].items()}
    return values | {"tokens": result["prompt_token_ids"], "hashes": result["mm_hashes"]}


def main(folder, output):
    warnings.simplefilter("error", FallbackWarning)
    load_general_plugins()
    models = sorted(Path(folder, "models").iterdir())
    for path in models:  # a class that is given by name is inspected in a process of its own, which is slow
        name = f"{path.name}ForConditionalGeneration"
        ModelRegistry.register_model(
            name, getattr(import_module(f"vllm.model_executor.models.{MODULES[path.name]}"), name)
        )
    configs = {path.name: ModelConfig(str(path), dtype="float32", max_model_len=2048) for path in models}
    processors = {name: MULTIMODAL_REGISTRY.create_processor(config) for name, config in configs.items()}
    results = {}
    for path in sorted(Path(folder, "files").iterdir()):
        for backend in "pil", "torchcodec":
            image, results[path.name, backend] = fetched(path, backend)
            for name, processor in processors.items() if image is not None else ():
                results[path.name, backend, name] = processed(processor, image)
    wrapped = [hasattr(each.info.get_hf_processor().image_processor, "_pixfeed") for each in processors.values()]
    decoder = type(MEDIA_CONNECTOR_REGISTRY.load(envs.VLLM_MEDIA_CONNECTOR)._image_io()).__module__
    Path(output).write_bytes(pickle.dumps((results, wrapped, decoder)))


if __name__ == "__main__":
    main(*sys.argv[1:])
