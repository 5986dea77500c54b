"""What a model's file, folder or hub repository holds."""

import functools
import os
import posixpath
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pixfeed._util import checks, hub
from pixfeed._util.configs import MODEL, ModelFiles
from pixfeed._util.files import PathLike
from pixfeed.classify.onnx_engine import external_locations

_PICKLES = (".bin", ".pt", ".pth", ".ckpt", ".pkl", ".pickle", ".tar")
_SHARD_INDEX = "model.safetensors.index.json"
_CONFIG_MARKS = ("model_type", "architecture", "architectures", "id2label")


class Repository(ModelFiles):
    """The files of one model. A file that is named directly brings the folder around it."""

    def __init__(self, model: PathLike, *, revision: str | None, onnx_file: str | None) -> None:
        is_local = hub.hub_name(model, revision=revision) is None
        self.name = os.fspath(model)
        self._named_file = is_local and not os.path.isdir(os.path.expanduser(model))
        if self._named_file:
            model, onnx_file = _around(Path(os.path.abspath(os.path.expanduser(model))), self.name)
        super().__init__(model, revision)
        self._used: set[Path] = set()
        if onnx_file is not None and not self._named_file:
            checks.choice("onnx_file", onnx_file, self._onnx_files() if self.path(onnx_file) is None else [onnx_file])
        self.chosen_onnx = onnx_file

    def path(self, filename: str) -> Path | None:
        if path := super().path(filename):
            self._used.add(path)
        return path

    def files_used(self) -> Iterator[str]:
        """Those that were asked for so far, with the external data of any ONNX file."""
        for path in self._used:
            external = external_locations(path, self.name) if path.suffix.lower() == ".onnx" else []
            yield from map(str, [path, *(path.parent / each for each in external)])

    @functools.cached_property
    def config(self) -> dict[str, Any]:
        """The model's config.json, or nothing. One that lies beside a named file may belong to something else."""
        config = self.read(MODEL) or {}
        return {} if self._named_file and not any(key in config for key in _CONFIG_MARKS) else config

    def onnx_name(self) -> str | None:
        """The ONNX file to run, if there is any."""
        if self.chosen_onnx is not None:
            return self.chosen_onnx
        found = self._onnx_files()
        for usual in "model.onnx", "onnx/model.onnx":
            if usual in found:
                return usual
        if len(found) > 1:
            raise ValueError(f"{self.name} holds several ONNX files; choose one of {', '.join(found[:20])}")
        return found[0] if found else None

    def onnx_paths(self, filename: str) -> tuple[Path, dict[str, Path]]:
        """The file and, if it lies in the hub's cache, the files of external data by their names in the graph."""
        path = self._required(filename)
        if not (self.hub_name or path.is_symlink()):
            return path, {}
        folder, locations = posixpath.dirname(filename), external_locations(path, self.name)
        return path, {each: self._required(posixpath.normpath(posixpath.join(folder, each))) for each in locations}

    def weights(self) -> list[Path]:
        """The safetensors file, or its shards."""
        is_sharded = _SHARD_INDEX in self.files and "model.safetensors" not in self.files
        if not is_sharded and (path := self.path("model.safetensors")):
            return [path]
        if (index := self.read(_SHARD_INDEX)) is not None:
            if not isinstance(shards := index.get("weight_map"), dict):
                raise ValueError(f"{self.where(_SHARD_INDEX)} has no weight_map")
            return [self._required(shard) for shard in sorted(set(map(str, shards.values())))]
        if pickles := [name for name in self.files if name.endswith(_PICKLES) and "training_args" not in name]:
            raise _pickled(f"{self.name}: {pickles[0]}")
        raise ValueError(f"{self.name} holds no model: neither an ONNX file nor model.safetensors")

    def _onnx_files(self) -> list[str]:
        names = [name for name in self.files if not posixpath.basename(name).startswith(".")]
        return [name for name in names if name.lower().endswith(".onnx")]

    def _required(self, filename: str) -> Path:
        if (path := self.path(filename)) is None:
            raise FileNotFoundError(f"{self.name} lacks the file {filename}")
        return path


def _around(file: Path, name: str) -> tuple[Path, str | None]:
    """The model's folder, and the ONNX file's name in it."""
    if file.suffix.lower() in _PICKLES:
        raise _pickled(name)
    if file.name in ("model.safetensors", "config.json"):
        return file.parent, None
    if file.suffix.lower() == ".safetensors":
        raise ValueError(f"{name} holds only weights; name a folder with config.json and model.safetensors")
    if file.parent.name == "onnx" and not (file.parent / "config.json").exists():  # the hub's layout
        return file.parent.parent, f"onnx/{file.name}"
    return file.parent, file.name


def _pickled(name: str) -> ValueError:
    return ValueError(f"{name} is a pickle, which can run code and is never loaded; use safetensors or ONNX")
