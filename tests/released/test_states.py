"""A state that a release saved resumes on what that release went on to give."""

import gzip
import itertools
import json

import pytest

import pixfeed as pf
from tests.released import states


def stored(version, order):
    records = json.loads(gzip.decompress(states.path(version).read_bytes()))
    return [(kind, record) for kind, record in zip(states.kinds(version), records, strict=True) if kind[0] == order]


def resumed(kind, state):
    loader = states.loader(*kind)
    loader.load_state_dict(state)
    return loader


@pytest.mark.parametrize(
    ("version", "order"), [(v, o) for v in ("0.1", "0.2") for o in states.ORDERS if (v, o) != ("0.1", "balanced")]
)
def test_the_rest_of_the_epoch_is_the_same(version, order):
    for kind, record in stored(version, order):
        found, expected = states.summary(resumed(kind, record["state"])), record["then"]
        assert found["labels"] == expected["labels"], kind
        # 0.2 gave each rank's own sampler its own draws, and a state does not say which release saved it.
        if not (version == "0.1" and kind[1] == (False, 1, 2) and "sampler" in states.ORDERS[order]()):
            assert found["pixels"] == expected["pixels"], kind


@pytest.mark.parametrize("order", ["sequential", "list"])
def test_saving_again_within_that_epoch_keeps_its_rules(order):
    for kind, record in stored("0.2", order):
        loader = resumed(kind, record["state"])
        list(itertools.islice(loader, 1))
        if loader.epoch == record["state"]["epoch"]:
            again = states.summary(resumed(kind, loader.state_dict()))
            assert again["labels"] == record["then"]["labels"][1:], kind


def test_later_epochs_follow_the_present_rules():
    for kind, record in stored("0.2", "list"):
        loader, fresh = resumed(kind, record["state"]), states.loader(*kind)
        list(loader)
        fresh.set_epoch(loader.epoch)
        assert states.summary(loader) == states.summary(fresh), kind


@pytest.mark.frameworks
@pytest.mark.parametrize("rank", [0, 1])
def test_an_order_from_torchs_global_generator_needs_that_generator_as_it_was(rank):
    import torch

    def make(sampler):
        options = {"shard": False, "rank": rank, "world_size": 2}
        return pf.Loader(states.SAMPLES, pf.Pipeline([]), batch_size=20, sampler=sampler, **options)

    sampler = torch.utils.data.RandomSampler(states.SAMPLES)
    torch.manual_seed(1)
    first = make(order := list(sampler))
    next(iter(first))
    state = {name: value for name, value in first.state_dict().items() if name not in ("rank", "details")}
    loader = make(sampler)
    loader.load_state_dict(state | {"version": 1})
    torch.manual_seed(2)
    with pytest.raises(ValueError, match="sampler's order is not the one in the loaded state"):
        list(loader)
    torch.manual_seed(1)
    assert states.summary(loader)["labels"] == [order[20:]]


@pytest.mark.frameworks
def test_a_run_that_went_on_from_the_start_of_an_epoch_can_be_resumed_again():
    import torch

    def make():
        sampler = torch.utils.data.RandomSampler(states.SAMPLES)
        return pf.Loader(states.SAMPLES, pf.Pipeline([]), batch_size=4, sampler=sampler)

    first, second = make(), make()
    first.load_state_dict(first.state_dict() | {"version": 1, "epoch": 3})
    next(batches := iter(first))
    second.load_state_dict(first.state_dict())
    assert states.summary(second) == states.summary(batches)
