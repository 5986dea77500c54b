"""Repeated augmentation, by `repeats=` or by a sampler for each rank."""

import itertools
from collections import Counter

import pytest

import pixfeed as pf
from tests.loader.support import contents, labels_of

CROPS = pf.Pipeline([pf.RandomResizedCrop(8), pf.ColorJitter(0.5)])


def rows(loaders):
    return [image.tobytes() for loader in loaders for images, _ in loader for image in images]


@pytest.mark.parametrize("ranks", [1, 2, 3, 4])
@pytest.mark.parametrize("order", [{"shuffle": True}, {"sampler": range(23)}], ids=str)
def test_each_repeat_differs_and_the_epoch_keeps_its_length(photos, ranks, order):
    options = {"batch_size": 2, "shard": "pad", "world_size": ranks, **order}
    loaders = [pf.Loader(photos, CROPS, rank=rank, repeats=3, **options) for rank in range(ranks)]
    seen = rows(loaders)
    assert len(set(seen)) == len(seen) == 23 + (ranks > 1)
    assert len(loaders[0]) == len(pf.Loader(photos, CROPS, rank=0, **options))
    counts = Counter(label for loader in loaders for label in labels_of(loader))
    assert sorted(counts.values()) == [2, 3, 3, 3, 3, 3, 3, 3 + (ranks > 1)]


@pytest.mark.parametrize("sampler", [None, range(6), dict.fromkeys(range(6))], ids=str)
def test_without_a_shuffle_each_epoch_goes_on_through_the_dataset(photos, sampler):
    loader = pf.Loader(photos[:6], CROPS, batch_size=4, repeats=3, sampler=sampler)
    assert [labels_of(loader) for _ in range(4)] == [[k] * 3 + [k + 1] * 3 for k in (0, 2, 4, 0)]


@pytest.mark.parametrize("order", [{"shuffle": True}, {"sampler": range(23)}, {"sampler": pf.EndlessSampler(23)}])
def test_repeats_resume_from_any_batch(photos, order):
    loader = pf.Loader(photos, CROPS, batch_size=4, repeats=3, **order)
    batches, states = zip(*[(batch, loader.state_dict()) for batch in itertools.islice(loader, 6)], strict=True)
    for done, state in enumerate(states, 1):
        resumed = pf.Loader(photos, CROPS, batch_size=4, repeats=3, threads=3, **order)
        resumed.load_state_dict(state)
        assert contents(itertools.islice(resumed, 6 - done)) == contents(batches[done:])
    with pytest.raises(ValueError, match="3 repeats"):
        pf.Loader(photos, CROPS, batch_size=4, **order).load_state_dict(states[0])


@pytest.mark.parametrize("repeats", [0, 1.5, True])
def test_repeats_out_of_range(repeats):
    with pytest.raises((TypeError, ValueError), match="repeats must"):
        pf.Loader([], CROPS, batch_size=1, repeats=repeats)


def test_ranks_with_their_own_samplers_make_different_copies(photos):
    options = {"batch_size": 2, "sampler": [5, 6, 5]}
    seen = rows(pf.Loader(photos, CROPS, shard=False, rank=rank, world_size=3, **options) for rank in range(3))
    assert len(set(seen)) == 9
    assert seen[:3] == rows([pf.Loader(photos, CROPS, **options)])


@pytest.mark.frameworks
def test_timms_sampler_is_the_model_and_works_too(photos):
    from timm.data.distributed_sampler import RepeatAugSampler

    samples = photos[:22]
    samplers = [RepeatAugSampler(samples, 2, rank, shuffle=False) for rank in range(2)]
    for rank, sampler in enumerate(samplers):
        own = pf.Loader(samples, CROPS, batch_size=4, repeats=3, shard="pad", rank=rank, world_size=2)
        assert labels_of(own) == list(sampler)
    assert len(set(rows(pf.Loader(samples, CROPS, batch_size=4, sampler=each, shard=False) for each in samplers))) == 22


@pytest.mark.frameworks
def test_torchs_distributed_sampler_gives_the_crops_of_one_process(photos):
    from torch.utils.data import DistributedSampler

    sampler = DistributedSampler(range(22), 2, 1, shuffle=False)
    own = pf.Loader(photos, CROPS, batch_size=4, sampler=sampler, shard=False, rank=1, world_size=2)
    assert rows([own]) == rows([pf.Loader(photos, CROPS, batch_size=4)])[1::2]
