"""Class names, from a model's config or from a text, JSON or CSV file. docs/classify.md states the rules."""

import json
import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from pixfeed._util import checks
from pixfeed._util.files import read_text
from pixfeed.classify.label_files import INDEX, SYNSET, Label, from_table, from_text, in_order

_LIST_KEYS = ("id2label", "label_names", "labels", "class_names", "classes", "names", "categories", "label2id")
_OTHER_FORMATS = (".yaml", ".yml", ".xml", ".pbtxt", ".toml", ".jsonl", ".html", ".rtf", ".xlsx", ".npy", ".pkl")


def load_labels(labels: object, count: int) -> list[Label]:
    """The checked value of a `labels` argument, for a model with `count` outputs."""
    if isinstance(labels, str | os.PathLike):
        return _counted(_from_file(os.fspath(labels), count), count, os.fspath(labels))
    if isinstance(labels, np.ndarray):
        labels = labels.tolist()
    if isinstance(labels, bytes) or not isinstance(labels, Sequence | Mapping):
        raise TypeError(f"labels must be a file, a list of names or a dict of them, got {checks.shown(labels)}")
    return _counted(_from_data(labels, "labels"), count, "labels")


def config_labels(config: Mapping[str, Any], count: int, where: str) -> list[Label] | None:
    """The labels of a transformers or timm config, if it has any."""
    for part in config, config.get("pretrained_cfg") or {}:
        for key in "id2label", "label_names", "labels":
            if part.get(key):
                labels = _counted(_from_data(part[key], where), count, where)
                words = part.get("label_descriptions")
                if isinstance(words, dict) and all(SYNSET.fullmatch(label.name) for label in labels):
                    return [Label(str(words.get(label.name, label.name)), label.name) for label in labels]
                return labels
    return None


def _counted(labels: list[Label], count: int, where: str) -> list[Label]:
    if len(labels) != count:
        ends = f" (the first is {labels[0].name[:40]!r} and the last {labels[-1].name[:40]!r})" if labels else ""
        raise ValueError(f"{where} has {len(labels)} labels, but the model has {count} outputs{ends}")
    return labels


def _from_file(path: str, count: int) -> list[Label]:
    suffix = os.path.splitext(path)[1].lower()
    if suffix in _OTHER_FORMATS:
        raise ValueError(f"{path}: labels are not read from {suffix} files; save one name a line, or a JSON list")
    if suffix != ".json":
        return (from_table if suffix in (".csv", ".tsv") else from_text)(path, count)
    try:
        return _from_data(json.loads(read_text(path)), path)
    except (json.JSONDecodeError, RecursionError) as error:
        raise ValueError(f"{path} is not valid JSON: {error}") from None


def _from_data(data: Any, where: str) -> list[Label]:
    """A list, a dict from index to name or from name to index, or a config that holds one."""
    if isinstance(data, Mapping):
        for key in _LIST_KEYS:
            if isinstance(data.get(key), list | dict):
                return _from_data(data[key], where)
        name_first = all(isinstance(key, str) and isinstance(value, int) for key, value in data.items())
        for pairs in [data.items()] * (not name_first) + [[(value, key) for key, value in data.items()]]:
            if all(INDEX.fullmatch(str(index)) for index, _ in pairs):
                return in_order([(f"{where}, at {name!r:.40}", index, _entry(name, where)) for index, name in pairs])
        if all(SYNSET.fullmatch(str(key)) for key in data):  # ImageNet's classes are in the order of their ids
            return [Label(_entry(data[key], where).name, key) for key in sorted(data)]
    elif isinstance(data, Sequence) and not isinstance(data, str):
        return [_entry(entry, where) for entry in data]
    raise ValueError(f"{where} must hold a list of names, or map each index to a name; got {checks.shown(data)}")


def _entry(value: Any, where: str) -> Label:
    if isinstance(value, Label):
        return value
    if isinstance(value, str | int) and not isinstance(value, bool):
        return Label(str(value))
    if isinstance(value, list | tuple) and len(value) == 2 and SYNSET.fullmatch(str(value[0])):
        return Label(str(value[1]), value[0])
    raise ValueError(f"{where}: each label must be text, got {checks.shown(value)}")
