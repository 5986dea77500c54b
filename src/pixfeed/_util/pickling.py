"""Pickles name only public classes, so that the modules behind them are free to move."""

from collections.abc import Callable
from importlib import import_module
from typing import Any, TypeVar

_Class = TypeVar("_Class", bound=type)

# Where each class that is marked as a `part` is now. Stored pickles hold these classes' names and attributes.
_PARTS = {
    "datasets.adapters": "Subset _Indexed _List _TorchSubset _HuggingFace",
    "datasets.annotated.objects": "Objects _Ragged",
    "datasets.items": "Selection",
    "datasets.parquet.files": "Footer",
    "datasets.shards.columns": "Column",
    "datasets.shards.index": "Keys",
    "datasets.storage.block_cache": "BlockCache",
    "datasets.storage.blocks": "Blocks",
    "datasets.storage.clients": "Version",
    "datasets.storage.data_files": "DataFile",
    "datasets.storage.remote": "Secret Store",
    "datasets.strings": "Strings",
    "loader.batches": "BatchMaker",
    "loader.order.buckets": "Bucketing",
    "loader.order.order": "Order",
    "loader.order.progress": "Place Progress",
    "loader.order.ranks": "Sharding ShardRequest",
    "loader.order.streams": "Stream",
    "loader.order.user_samplers": "SamplerReplay",
    "processors.results": "Features",
}


def public(module: str = "pixfeed") -> Callable[[_Class], _Class]:
    """Makes a class give `module`, which must export it, as its home."""

    def rename(kind: _Class) -> _Class:
        kind.__module__ = module
        return kind

    return rename


def part(kind: _Class) -> _Class:
    """For a private class that public ones hold or return. Its pickles ask `Dataset` for it by its bare name."""
    kind.__reduce_ex__ = _reduced  # type: ignore[assignment]
    return kind


def part_named(name: str) -> Any:
    home = next(module for module, names in _PARTS.items() if name in names.split())
    return getattr(import_module(f"pixfeed.{home}"), name)


def _reduced(instance: object, protocol: int) -> tuple[Any, ...]:
    usual: Any = object.__reduce_ex__(instance, 2)
    _, (kind, *arguments), *rest = usual
    return import_module("pixfeed").Dataset._new_part, (kind.__name__, *arguments), *rest
