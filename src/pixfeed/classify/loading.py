"""Chooses the engine for a model, and starts it."""

import functools
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, get_args

from pixfeed._util import checks
from pixfeed._util.names import EngineName
from pixfeed._util.threads import thread_count
from pixfeed.classify import resnet, torch_models
from pixfeed.classify.engine import Engine, not_a_classifier
from pixfeed.classify.label_files import Label
from pixfeed.classify.labels import config_labels
from pixfeed.classify.onnx_engine import OnnxEngine, Provider
from pixfeed.classify.repository import Repository
from pixfeed.classify.torch_engine import TorchEngine, torch_device

ENGINES = get_args(EngineName)


@dataclass(frozen=True)
class EngineOptions:
    engine: str | None
    device: object
    providers: Sequence[Provider] | None
    threads: int | None
    output_name: str | None

    def wanted(self) -> str | None:
        """The engine that these options call for, if they leave no choice."""
        checks.choice("engine", self.engine, (None, *ENGINES))
        for_torch = self.engine == "torch" or (self.device is not None and str(self.device) != "cpu")
        for_onnx = self.engine == "onnx" or self.providers is not None or self.output_name is not None
        if for_torch and for_onnx:
            raise ValueError("device is for the torch engine, and providers and output_name are for the onnx engine")
        return "torch" if for_torch else "onnx" if for_onnx else None


@dataclass(frozen=True)
class Model:
    """A running engine, and what its source says about it."""

    name: str
    engine: Engine
    config: dict[str, Any] = field(default_factory=dict)
    repository: Repository | None = None  # where its preprocessing may be described
    onnx_name: str | None = None

    def labels(self, count: int) -> list[Label]:
        if labels := config_labels(self.config, count, f"the config of {self.name}"):
            return labels
        # timm's configs leave ImageNet's names out, and the library supplies them.
        from_timm = isinstance(self.engine, TorchEngine) and torch_models.is_timm_config(self.config)
        if from_timm and (classes := torch_models.timm_imagenet_classes(count)):
            return [Label(*names) for names in classes]
        return [Label(str(index)) for index in range(count)]


def load_model(model: Any, options: EngineOptions, *, revision: str | None, onnx_file: str | None) -> Model:
    wanted = options.wanted()
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(model, torch.nn.Module):
        if wanted == "onnx" or revision is not None or onnx_file is not None:
            raise ValueError("a torch.nn.Module runs on the torch engine, and has no providers, revision or ONNX file")
        return _from_module(model, options)

    repository = Repository(model, revision=revision, onnx_file=onnx_file)
    name, config = repository.name, repository.config
    _check_task(config, name)
    start_onnx = functools.partial(
        OnnxEngine,
        name=name,
        providers=options.providers,
        threads=thread_count(options.threads),
        output=options.output_name,
    )
    if wanted == "torch" and (repository.chosen_onnx or not _has_weights(repository)) and repository.onnx_name():
        raise ValueError(f"{name} is an ONNX model: choose its hardware with providers, not device or the torch engine")
    if wanted != "torch" and (onnx_name := repository.onnx_name()):
        return Model(name, start_onnx(*repository.onnx_paths(onnx_name)), config, repository, onnx_name)
    if not config:
        repository.weights()
        raise ValueError(f"{name} has no config.json to say what its weights are for")
    if wanted != "torch" and resnet.is_convertible(config):
        return Model(name, resnet.load_converted(config, repository.weights(), name, start_onnx), config, repository)
    if wanted == "onnx":
        raise ValueError(f"{name} has no ONNX file, and only transformers ResNets are converted; use the torch engine")

    if not _has_weights(repository):
        repository.weights()  # says what is wrong, before anyone installs PyTorch for nothing
    device = torch_device("cpu" if options.device is None else options.device, name)
    build = torch_models.timm_model if torch_models.is_timm_config(config) else torch_models.transformers_model
    module = build(config, repository.weights(), name).to(device)
    return Model(name, TorchEngine(module, name, device=device, threads=options.threads), config, repository)


def _has_weights(repository: Repository) -> bool:
    return any(name.endswith(".safetensors") for name in repository.files)


def _check_task(config: dict[str, Any], name: str) -> None:
    """Refuses a detector, a backbone or a text model before its weights are downloaded."""
    classes = [str(each) for each in config.get("architectures") or ()]
    if classes and not any("ImageClassification" in each for each in classes):
        raise not_a_classifier(name, f"it is a {classes[0]}")
    if torch_models.is_timm_config(config) and config.get("num_classes") == 0:
        raise not_a_classifier(name, "it has no classification head (num_classes is 0)")


def _from_module(module: Any, options: EngineOptions) -> Model:
    name = type(module).__name__
    engine = TorchEngine(module, name, device=options.device, threads=options.threads)
    if isinstance(recipe := getattr(module, "pretrained_cfg", None), dict):  # timm
        return Model(name, engine, {"architecture": recipe.get("architecture", name), "pretrained_cfg": recipe})
    if hasattr(getattr(module, "config", None), "to_dict"):  # transformers
        origin = getattr(module, "name_or_path", None)
        try:
            repository = Repository(origin, revision=None, onnx_file=None) if origin else None
        except FileNotFoundError:
            repository = None
        return Model(name, engine, module.config.to_dict(), repository)
    return Model(name, engine)
