"""Albumentations' transforms, as objects or as the records that it saves. pixfeed's take the same arguments."""

import dataclasses
import json
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any, ClassVar

from pixfeed._util import checks
from pixfeed._util.configs import blaming
from pixfeed._util.files import read_text
from pixfeed.importers.conversion import Conversion
from pixfeed.steps.albumentations import colour, containers, crops, dropout, filters, framing, in_python, values, warps
from pixfeed.steps.albumentations.base import Transform

_NAME = "__class_fullname__"
# What a record holds beside the arguments, none of which has any effect.
_DERIVED = {"RGBShift": ("approximation", "noise_params", "noise_type", "spatial_mode"), "PadIfNeeded": ("padding",)}
_BOX_RULES = ("min_area", "min_visibility", "min_width", "min_height", "max_accept_ratio")


def _arguments(transform: Any) -> dict[str, Any]:
    if isinstance(transform, Mapping):
        return {name: value for name, value in transform.items() if name != _NAME}
    if hasattr(transform, "get_transform_init_args"):
        return _arguments(transform.to_dict_private())
    # A container's own record would lose those of its transforms that cannot be saved.
    return {name: getattr(transform, name) for name in ("transforms", "p", "n", "replace") if hasattr(transform, name)}


def _alike(kind: Any) -> Callable[[Conversion, Any], None]:
    def convert(conversion: Conversion, transform: Any) -> None:
        name, given = conversion.name(transform), _arguments(transform)
        if name == "Compose":
            given = {"transforms": given.get("transforms"), "p": given.get("p", 1)}
        if given.pop("always_apply", False):
            given["p"] = 1
        given = {key: value for key, value in given.items() if key not in _DERIVED.get(str(name), ())}
        if others := given.keys() - {each.name for each in dataclasses.fields(kind)}:
            raise ValueError(f"{min(others)} is not among its arguments in Albumentations 2.0")
        if "transforms" in given:
            branches = [conversion.branch([each]).steps for each in given["transforms"]]
            given["transforms"] = [each[0] if len(each) == 1 else containers.Sequential(each, p=1) for each in branches]
        conversion.steps.append(kind(**given))

    return convert


@dataclass(kw_only=True)
class _Albumentations(Conversion):
    library: ClassVar[str] = "Albumentations"
    table: ClassVar[Mapping[str, Callable[[Any, Any], None]]] = {"Compose": _alike(containers.Sequential)} | {
        name: _alike(kind)
        for module in (colour, containers, crops, dropout, filters, framing, in_python, values, warps)
        for name, kind in vars(module).items()
        if isinstance(kind, type) and issubclass(kind, Transform) and dataclasses.is_dataclass(kind)
    }

    box_rules: dict[str, Any] = field(default_factory=dict)

    def name(self, transform: Any) -> str | None:
        if isinstance(transform, Mapping):
            home = str(transform.get(_NAME))
        else:
            home = f"{type(transform).__module__}.{type(transform).__name__}"
        return home.rpartition(".")[2] if home.startswith("albumentations.") or "." not in home else None

    def label(self, transform: Any) -> str:
        name = str(transform.get(_NAME)) if isinstance(transform, Mapping) else type(transform).__name__
        return name if name.replace(".", "").isidentifier() else checks.shown(name)

    def parts(self, transform: Any) -> Iterable[Any] | None:
        given: Any = _arguments(transform) if self.name(transform) in ("Compose", "Sequential") else {"p": 0}
        return given.get("transforms") if given.get("p", 1) == 1 else None

    def run_as_it_is(self, transform: Any, is_known: bool) -> None:
        albumentations = import_module("albumentations")
        if isinstance(transform, Mapping):
            try:
                transform = albumentations.from_dict({"transform": transform})
            except KeyError:
                raise ValueError("Albumentations does not know it either; import the module that defines it") from None
        p = transform.p if isinstance(transform, albumentations.BasicTransform) else 1  # a container keeps its own
        self.steps.append(in_python.Original(transform, p, box_rules=self.box_rules))


def from_albumentations(source: Any, *, unknown: str = "raise") -> dict[str, Any]:
    """The arguments of pixfeed's Compose."""
    if isinstance(source, str | os.PathLike):
        text = read_text(source)
        with blaming(os.fspath(source)):
            return from_albumentations(_parsed(text), unknown=unknown)
    if isinstance(source, containers.Nestable):
        return {name: vars(source)[name] for name in ("transforms", "p", "bbox_params", "keypoint_params")}
    compose = source.get("transform", source) if isinstance(source, Mapping) else source
    if not (_NAME in compose if isinstance(compose, Mapping) else hasattr(compose, "to_dict_private")):
        raise TypeError(
            f"source must be an Albumentations Compose, or what A.save made of one; got {checks.shown(source)}"
        )
    conversion = _Albumentations(unknown=unknown)
    if conversion.name(compose) not in ("Compose", "ReplayCompose"):
        conversion.convert([compose])
        return {"transforms": conversion.steps}
    given = _arguments(compose)
    if not isinstance(compose, Mapping):
        for name, kind in ("bbox_params", "bboxes"), ("keypoint_params", "keypoints"):
            given[name] = compose.processors[kind].params.to_dict_private() if kind in compose.processors else None
    conversion.box_rules = {
        name: value for name, value in (given.get("bbox_params") or {}).items() if name in _BOX_RULES
    }
    conversion.convert(given.get("transforms") or ())
    return {"transforms": conversion.steps} | {
        name: given[name] for name in given.keys() & {"p", "bbox_params", "keypoint_params"}
    }


def _parsed(text: str) -> Any:
    """A.save writes JSON unless it is told otherwise, whatever the file is called."""
    import yaml

    try:
        record = json.loads(text) if text.lstrip().startswith("{") else yaml.safe_load(text)
    except (ValueError, yaml.YAMLError, RecursionError) as error:
        raise ValueError(f"it is neither JSON nor YAML: {error}") from None
    return record if isinstance(record, Mapping) else [record]  # text would be taken for another path
