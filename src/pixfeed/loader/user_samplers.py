"""What the loader needs to know of samplers from other libraries."""

import collections
import pickle
import random
import sys
from collections.abc import Iterator, Sequence, Sized
from typing import Any

import numpy as np


def is_fixed(sampler: Any) -> bool:
    """Whether reading it is sure to change nothing."""
    return isinstance(sampler, Sequence | np.ndarray)


def keeps_ranks_apart(sampler: Any) -> bool:
    """Whether it is known to give no two ranks the same sample, apart from padding."""
    known = getattr(sys.modules.get("torch.utils.data"), "DistributedSampler", None)
    return known is not None and type(sampler).__iter__ is known.__iter__


def lacks_a_seed(sampler: Any) -> bool:
    """Whether it is one of torch's random samplers, drawing from the global generator."""
    return getattr(sampler, "generator", False) is None and not hasattr(sampler, "set_epoch")


class SamplerReplay:
    """For a sampler that has a generator and no `set_epoch`, such as WeightedRandomSampler: epoch n is its nth pass."""

    def __init__(self, sampler: Any) -> None:
        can_replay = isinstance(sampler, Sized) and not isinstance(sampler, Iterator)
        self._unused = _generator_states(sampler) if can_replay and not hasattr(sampler, "set_epoch") else []

    def catch_up(self, sampler: Any, epoch: int, *, from_state: bool) -> None:
        """Before a loader's first pass, draws the earlier ones, unless the user has set the generator already."""
        unused, self._unused = self._unused, []
        if not (epoch and unused and unused == _generator_states(sampler)):
            return
        # Only a torch generator can tell whether it was used before this loader was built.
        if all(_is_as_seeded(each) if _is_torchs(each) else from_state for each in _generators(sampler)):
            for _ in range(epoch):
                collections.deque(sampler, maxlen=0)


def _is_torchs(generator: Any) -> bool:
    return isinstance(generator, getattr(sys.modules.get("torch"), "Generator", ()))


def _generators(sampler: Any) -> list[Any]:
    kinds = random.Random, np.random.Generator, np.random.RandomState
    return [each for each in getattr(sampler, "__dict__", {}).values() if isinstance(each, kinds) or _is_torchs(each)]


def _generator_states(sampler: Any) -> list[bytes]:
    generators = (each for each in _generators(sampler) if not isinstance(each, random.SystemRandom))
    return [each.get_state().numpy().tobytes() if _is_torchs(each) else pickle.dumps(each) for each in generators]


def _is_as_seeded(generator: Any) -> bool:
    seeded = type(generator)(generator.device).manual_seed(generator.initial_seed())
    return bool(seeded.get_state().equal(generator.get_state()))
