"""What the loader needs to know of samplers and batch samplers from other libraries."""

import collections
import copy
import itertools
import pickle
import random
import sys
from collections.abc import Iterator, Sized
from typing import Any

import numpy as np

from pixfeed._util.extras import imported
from pixfeed._util.pickling import part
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
    return _iterates_as(sampler, "DistributedSampler")


def is_shuffled(sampler: Any) -> bool:
    """Whether it is known that any of its samples may come first in an epoch."""
    if _iterates_as(sampler, "DistributedSampler"):
        return bool(sampler.shuffle)
    return isinstance(sampler, BalancedSampler) or _iterates_as(sampler, *_TORCH_RANDOM)


def lacks_generator(sampler: Any) -> bool:
    """Whether it is or holds one of torch's samplers that would use the global generator."""
    return any(map(_uses_global_generator, layers(sampler)))


def seeded(sampler: Any, key: Key, *, replace_own: bool) -> Any:
    """A copy with generators for this key where it lacks one, and with `replace_own` also where it has one."""
    if not (lacks_generator(sampler) or (replace_own and with_epochs(sampler) is None and _generators(sampler))):
        return sampler
    copies, seed = list(map(copy.copy, layers(sampler))), int(random_words(key, "sampler", 1)[0])
    for outer, inner in itertools.pairwise(copies):
        outer.sampler = inner
    for each in copies:
        if _uses_global_generator(each):
            each.generator = sys.modules["torch"].Generator().manual_seed(seed)
        elif replace_own:
            own = {name: value for name, value in getattr(each, "__dict__", {}).items() if _is_generator(value)}
            for name, generator in own.items():
                setattr(each, name, _of_same_kind(generator, seed))
    return copies[0]


@part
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
    return isinstance(generator, imported("torch", "Generator"))


def _uses_global_generator(sampler: Any) -> bool:
    return getattr(sampler, "generator", 0) is None and isinstance(sampler, tuple(_torch_classes(*_TORCH_RANDOM)))


def _is_generator(value: Any) -> bool:
    return isinstance(value, random.Random | np.random.Generator | np.random.RandomState) or _is_torchs(value)


def _of_same_kind(generator: Any, seed: int) -> Any:
    if _is_torchs(generator):
        return type(generator)(generator.device).manual_seed(seed)
    return type(generator)(seed if isinstance(generator, random.Random) else np.random.PCG64(seed))


def _generators(sampler: Any) -> list[Any]:
    attributes = (value for each in layers(sampler) for value in getattr(each, "__dict__", {}).values())
    return list(filter(_is_generator, attributes))


def _generator_states(sampler: Any) -> list[bytes]:
    generators = (each for each in _generators(sampler) if not isinstance(each, random.SystemRandom))
    return [each.get_state().numpy().tobytes() if _is_torchs(each) else pickle.dumps(each) for each in generators]


def _is_as_seeded(generator: Any) -> bool:
    return bool(_of_same_kind(generator, generator.initial_seed()).get_state().equal(generator.get_state()))
