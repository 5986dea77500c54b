"""The modules that pickles from 0.1 and 0.2 name. Later pickles name only public classes."""

import sys
from importlib import import_module
from types import ModuleType

# The packages above a module are imported too, so they are listed.
_MODULES = """
    data data.annotated data.annotated.coco data.annotated.objects data.annotated.pairs data.annotated.yolo
    data.block_cache data.blocks data.data_files data.folders data.images data.loader data.mix data.mnist data.parquet
    data.remote data.samplers data.shard_columns data.shards data.strings data.subsets data.table data.tar_index
    io.pixel_format models models.results ops.plan ops.sizes
    pipeline.apply pipeline.steps pipeline.detection_steps pipeline.framing_steps pipeline.random_steps
    pipeline.augment pipeline.augment.colour_steps pipeline.augment.containers pipeline.augment.erasing
    pipeline.augment.policies pipeline.augment.timm_policies pipeline.augment.warp_steps
    pipeline.diagnosis pipeline.diagnosis.matching pipeline.geometry pipeline.pipeline
    pipeline.processors pipeline.processors.processor pipeline.processors.results
    pipeline.targets pipeline.targets.target
"""


class _OldModule(ModuleType):
    def __getattr__(self, name: str) -> object:
        if name.startswith("__"):  # asked by tools that go through every loaded module
            raise AttributeError(name)
        return import_module("pixfeed._old_classes").successor(name)


for _name in _MODULES.split():
    sys.modules[f"pixfeed.{_name}"] = _OldModule(f"pixfeed.{_name}")
