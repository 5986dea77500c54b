"""timm and transformers models from their config and safetensors weights.

The libraries are handed a checked config and tensors, never a name or a folder. That way nothing in a repository can
make them unpickle a file or fetch code.
"""

import contextlib
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from pixfeed._util.extras import require
from pixfeed.classify.engine import summary

# Settings that name more files to load, or kernels to download.
_LOADING_SETTING = re.compile("pretrained|checkpoint_path|auto_map|implementation|transformers_weights|kernel_config")


def is_timm_config(config: Mapping[str, Any]) -> bool:
    return isinstance(config.get("architecture"), str)


def timm_model(config: Mapping[str, Any], weights: Sequence[Path], name: str) -> Any:
    timm = require("timm", "torch", f"{name}, a timm model,")
    architecture = config["architecture"].partition(".")[0]
    if not timm.is_model(architecture):
        raise ValueError(f"{name}: timm {timm.__version__} has no architecture {architecture!r}")
    with _explaining(name):
        stated = {**(config.get("pretrained_cfg") or {}), **config}
        recipe = {key: stated[key] for key in ("input_size", "fixed_input_size", "num_classes") if key in stated}
        # Given as a state dict, the weights still pass through timm's renaming of older checkpoints.
        recipe["state_dict"] = {key.removeprefix("timm_model."): value for key, value in _tensors(weights).items()}
        arguments = _without_loading_settings(config.get("model_args") or {})
        arguments.setdefault("in_chans", recipe.get("input_size", [3])[0])
        module = timm.create_model(architecture, pretrained=True, pretrained_cfg=recipe, **arguments)
    module.pretrained_cfg.pop("state_dict", None)
    return module.eval()


def timm_imagenet_classes(count: int) -> list[tuple[str, str]] | None:
    """(name, WordNet id) for each class, if timm knows an ImageNet variant of this size."""
    data = require("timm.data", "torch", "naming a timm model's classes")
    if subset := data.infer_imagenet_subset({"num_classes": count}):
        info = data.ImageNetInfo(subset)
        return list(zip(info.label_descriptions(), info.label_names(), strict=True))
    return None


def transformers_model(config: Mapping[str, Any], weights: Sequence[Path], name: str) -> Any:
    transformers = require("transformers", "torch", f"{name}, a transformers model,")
    if config.get("quantization_config"):
        raise ValueError(f"{name}: quantised PyTorch weights are not supported; use the model's ONNX export")
    model_class = _transformers_class(transformers, config, name)
    with _explaining(name), _quiet(transformers.logging):
        settings = model_class.config_class.from_dict(_without_loading_settings(config))
        module, report = model_class.from_pretrained(
            None, config=settings, state_dict=_tensors(weights), output_loading_info=True
        )
    if report["missing_keys"]:  # the library would fill them with random numbers
        raise ValueError(f"{name}: the weights lack {min(report['missing_keys'])}, which its config.json calls for")
    return module.eval()


def _transformers_class(transformers: Any, config: Mapping[str, Any], name: str) -> Any:
    for class_name in config.get("architectures") or ():
        if "ForImageClassification" in class_name and hasattr(transformers, class_name):
            return getattr(transformers, class_name)
    if not config.get("auto_map") and config.get("model_type") in transformers.CONFIG_MAPPING:
        config_class = transformers.CONFIG_MAPPING[config["model_type"]]
        if found := transformers.MODEL_FOR_IMAGE_CLASSIFICATION_MAPPING.get(config_class, None):
            return found[0] if isinstance(found, tuple) else found
    raise ValueError(
        f"{name}: transformers {transformers.__version__} has no image classifier of type "
        f"{config.get('model_type')!r}, and a repository's own code is never run"
    )


def _without_loading_settings(config: Mapping[str, Any]) -> dict[str, Any]:
    return {
        key: _without_loading_settings(value) if isinstance(value, dict) and key != "label2id" else value
        for key, value in config.items()
        if key == "pretrained_window_sizes" or not _LOADING_SETTING.search(key)  # the former shapes Swin V2's layers
    }


def _tensors(paths: Sequence[Path]) -> dict[str, Any]:
    load_file = require("safetensors.torch", "torch", "reading a model's weights").load_file
    return {key: tensor for path in paths for key, tensor in load_file(path).items()}


@contextlib.contextmanager
def _explaining(name: str) -> Iterator[None]:
    try:
        yield
    except (ImportError, MemoryError):
        raise
    except Exception as error:  # a config can be wrong in any way, and each library has its own errors
        raise ValueError(f"{name} cannot be built from its config.json and weights: {summary(error)}") from error


@contextlib.contextmanager
def _quiet(logging: Any) -> Iterator[None]:
    """Without transformers' progress bar, which it draws even when standard error is a file."""
    shown = logging.is_progress_bar_enabled()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        if shown:
            logging.enable_progress_bar()
