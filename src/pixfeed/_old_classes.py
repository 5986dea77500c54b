"""What stands now for each class and function that a pickle from 0.1 or 0.2 names."""

import os
import pickle
from collections.abc import Callable
from typing import Any

import numpy as np

import pixfeed
from pixfeed._util.pickling import part_named
from pixfeed.ops import moves


def successor(name: str) -> Any:
    if name == "Loader":
        raise pickle.UnpicklingError("this Loader is from an earlier release; make it again, and load its state_dict()")
    if name in _UPGRADES:
        return _upgrading(part_named(name) if name == "Objects" else getattr(pixfeed, name), _UPGRADES[name])
    if name in ("Features", "Strings", "Subset", "_Ragged", "_Strings"):
        return part_named("Strings" if name == "_Strings" else name)
    return _STAND_INS.get(name) or getattr(pixfeed, name)


def _upgrading(kind: type, upgrade: Callable[[Any, dict[str, Any]], None]) -> type:
    """A subclass whose instances become plain ones when they get their old attributes."""

    def set_state(instance: Any, old: dict[str, Any]) -> None:
        instance.__class__ = kind
        upgrade(instance, old)

    return type(kind.__name__, (kind,), {"__setstate__": set_state})


def _pipeline(steps: Any, **options: Any) -> Any:
    from pixfeed.pipeline.storage import with_earlier_defaults

    return pixfeed.Pipeline(steps, **with_earlier_defaults(options))


def _apply(function: Callable[..., Any], kind: Any, moves_pixels: bool) -> Any:
    return pixfeed.Apply(function, input=kind, moves_pixels=moves_pixels)


def _processor(version: int, name: str, settings: dict[str, Any], like: str, dtype: Any, pixel_limit: int) -> Any:
    state = {"name": name, "settings": settings, "like": like, "dtype": dtype, "pixel_limit": pixel_limit}
    processor = object.__new__(pixfeed.Processor)
    processor.__setstate__(state)
    return processor


def _folder(folder: Any, old: dict[str, Any]) -> None:
    tops = (old["_folders"][number].partition(os.sep)[0] for number in range(len(old["_folders"])))
    labels = {name: label for label, name in enumerate(old["classes"])} | dict(
        zip(tops, old["_folder_labels"], strict=True)
    )
    vars(folder).update(old, class_to_idx=old.get("_label_of") or labels)


def _objects(objects: Any, old: dict[str, Any]) -> None:
    """An object had at most one run-length mask."""
    runs = part_named("_Ragged")("B")
    for row in range(len(old["_run_lengths"])):
        runs.append(b"[%b]" % text if (text := old["_run_lengths"][row].tobytes()) else b"")
    vars(objects).update(old, _flags=old["_crowds"], _run_lengths=runs)


def _table(table: Any, old: dict[str, Any]) -> None:
    """It did not keep its columns' names, so its other columns cannot be read."""
    rows, names = np.arange(len(old["_names"])), old["_names"]
    files = names.take(rows) if old["_has_absolute"] else names
    vars(table).update(old, _image="", _label_columns=[], _table=None, _rows=rows, _sources={"": files})


def _shards(shards: Any, old: dict[str, Any]) -> None:
    label = list(old["_labels"]) if old["_is_dict"] else next(iter(old["_labels"]), None)
    _reopen(shards, old, ";".join(old["_images"]) or None, label)


def _parquet(parquet: Any, old: dict[str, Any]) -> None:
    _reopen(parquet, old, old["_image"], old["_labels"] if old["_is_dict"] else next(iter(old["_labels"]), None))


def _reopen(dataset: Any, old: dict[str, Any], image: Any, label: Any) -> None:
    """With the window that it had, and so in the same shuffled order."""
    stores = (store for _, _, _, store in (file.state for file in old["_files"]) if store)
    options = next((store.arguments[0] for store in stores), None)
    window = old["_blocks"] and old["_blocks"].state["cache"].state["window_bytes"]
    dataset.__init__(
        old["paths"], image=image, label=label, storage_options=options, window_bytes=window, check_mixing=False
    )


class _Record:
    """A part that its dataset or step makes again, which holds what it was pickled with."""

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: Any) -> None:
        self.state = state


_UPGRADES = {"ImageFolder": _folder, "Objects": _objects, "Table": _table, "Shards": _shards, "Parquet": _parquet}
_STAND_INS = {
    "Pipeline": _pipeline,
    "_rebuilt": _apply,
    "_unpickled": _processor,
    "Scaled": moves.Scaled,
    "Framed": moves.Framed,
    "Mirrored": moves.Mirrored,
    **dict.fromkeys(("BlockCache", "Blocks", "Column", "DataFile", "Keys", "Sizing", "Store"), _Record),
}
