"""What the loader needs to know of samplers and batch samplers from other libraries."""

import collections
import copy
import pickle
import random
import sys
from collections.abc import Iterator, Sized
from typing import Any

import numpy as np

from pixfeed.datasets.samplers import BalancedSampler
from pixfeed.engine.keys import Key, random_words

_TORCH_RANDOM = ("RandomSampler", "WeightedRandomSampler", "SubsetRandomSampler")


def layers(sampler: Any) -> list[Any]:
    """The sampler and those inside it, as a BatchSampler holds one."""
    found: list[Any] = []
    while sampler is not None and not any(sampler is each for each in found):
        found.append(sampler)
        sampler = getattr(sampler, "sampler", None)
    return found


def with_epochs(sampler: Any) -> Any:
    """The outermost layer that has `set_epoch`, or None."""
    return next((each for each in layers(sampler) if hasattr(each, "set_epoch")), None)


def splits_among_ranks(sampler: Any) -> bool:
    return any(getattr(each, "num_replicas", 1) > 1 for each in layers(sampler))


def own_rank(sampler: Any) -> int | None:
    return next((each.rank for each in layers(sampler) if isinstance(getattr(each, "rank", None), int)), None)


def keeps_ranks_apart(sampler: Any) -> bool:
    """Whether it is known to give no two ranks the same sample, apart from padding."""
    return any(_iterates_as(each, "DistributedSampler") for each in layers(sampler))


def is_shuffled(sampler: Any) -> bool:
    """Whether it is known that any of its samples may come first in an epoch."""
    if _iterates_as(sampler, "DistributedSampler"):
        return bool(sampler.shuffle)
    return isinstance(sampler, BalancedSampler) or _iterates_as(sampler, *_TORCH_RANDOM)


def seeded(sampler: Any, key: Key) -> Any:
    """A copy with a generator for this key, if it is or holds a torch sampler that would use the global generator."""
    nested, kinds = layers(sampler), tuple(_torch_classes(*_TORCH_RANDOM))
    depth = next((k for k, each in enumerate(nested) if isinstance(each, kinds) and each.generator is None), None)
    if depth is None:
        return sampler
    sampler = inner = copy.copy(sampler)
    for each in nested[1 : depth + 1]:
        inner.sampler = copy.copy(each)
        inner = inner.sampler
    inner.generator = sys.modules["torch"].Generator().manual_seed(int(random_words(key, "sampler", 1)[0]))
    return sampler


class SamplerReplay:
    """For a sampler that has a generator and no `set_epoch`, such as WeightedRandomSampler: epoch n is its nth pass."""

    def __init__(self, sampler: Any) -> None:
        can_replay = isinstance(sampler, Sized) and not isinstance(sampler, Iterator) and with_epochs(sampler) is None
        self._unused = _generator_states(sampler) if can_replay else []

    def catch_up(self, sampler: Any, passes: int, *, from_state: bool) -> None:
        """Before a loader's first pass, draws the earlier ones, unless the user has set the generator already."""
        unused, self._unused = self._unused, []
        if not (passes and unused and unused == _generator_states(sampler)):
            return
        # Only a torch generator can tell whether it was used before this loader was built.
        if all(_is_as_seeded(each) if _is_torchs(each) else from_state for each in _generators(sampler)):
            for _ in range(passes):
                collections.deque(sampler, maxlen=0)


def _torch_classes(*names: str) -> list[Any]:
    module = sys.modules.get("torch.utils.data")
    return [getattr(module, name) for name in names] if module else []


def _iterates_as(sampler: Any, *names: str) -> bool:
    return any(getattr(type(sampler), "__iter__", None) is kind.__iter__ for kind in _torch_classes(*names))


def _is_torchs(generator: Any) -> bool:
    return isinstance(generator, getattr(sys.modules.get("torch"), "Generator", ()))


def _generators(sampler: Any) -> list[Any]:
    kinds = random.Random, np.random.Generator, np.random.RandomState
    attributes = (value for each in layers(sampler) for value in getattr(each, "__dict__", {}).values())
    return [each for each in attributes if isinstance(each, kinds) or _is_torchs(each)]


def _generator_states(sampler: Any) -> list[bytes]:
    generators = (each for each in _generators(sampler) if not isinstance(each, random.SystemRandom))
    return [each.get_state().numpy().tobytes() if _is_torchs(each) else pickle.dumps(each) for each in generators]


def _is_as_seeded(generator: Any) -> bool:
    seeded = type(generator)(generator.device).manual_seed(generator.initial_seed())
    return bool(seeded.get_state().equal(generator.get_state()))
