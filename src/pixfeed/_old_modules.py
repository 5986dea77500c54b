"""Where pickles from earlier releases find the classes that have moved since."""

import sys
from importlib import import_module
from types import ModuleType

# Old module: {old name: "new module:new name"}
_MOVED = {
    "data.feeding": {"Feeder": "data.batches:BatchMaker"},
    "ops.plan": {name: f"ops.moves:{name}" for name in ("Scaled", "Framed", "Mirrored")},
    "pipeline.diagnosis.matching": {"Match": "diagnosis.match:Match"},
    "pipeline.diagnosis.writing": {"_GreyInThreeChannels": "diagnosis.pipeline_code:_GreyInThreeChannels"},
}


class _OldModule(ModuleType):
    def __getattr__(self, name: str) -> object:
        if not (home := _MOVED[self.__name__.removeprefix("pixfeed.")].get(name)):
            raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}")
        module, _, new_name = home.partition(":")
        return getattr(import_module(f"pixfeed.{module}"), new_name)


# When the first thing that a process imports is such a pickle's module, each package above it is imported too.
_MOVED["pipeline.diagnosis"] = {}
for _name in _MOVED:
    sys.modules[f"pixfeed.{_name}"] = _OldModule(f"pixfeed.{_name}")
